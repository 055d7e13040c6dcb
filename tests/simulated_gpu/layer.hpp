#pragma once

#include <atomic>
#include <cstdint>
#include <string>
#include <vector>

// A Vulkan layer that makes real devices look like other GPUs, with lower limits and with faults. It refuses
// whatever passes those limits.
//
// A program that cannot call simulation() finds one GPU that is too small to draw, unless its environment
// says otherwise. STIPPLE_SIMULATED_GPU=small makes that smallGpu(). STIPPLE_SIMULATED_RESET names a file:
// once that appears it is removed, and the number in it becomes Simulation::submissionsUntilReset.

namespace stipple::test {

struct SimulatedGpu {
    bool isDiscrete = true;
    std::uint32_t minorVersion = 3;
    std::uint32_t sharedBytes = 32 << 10;
    std::uint32_t maxThreads = 1024;
    bool hasTimestamps = true;

    /// Whether it has VK_KHR_portability_subset, as MoltenVK does.
    bool isPortable = false;

    std::string lackedExtension;
    std::uint32_t maxAllocations = 4096;
    std::uint64_t maxBufferBytes = 1 << 30;
    bool opens = true;

    /// Whether a reset loses its devices. Those that tests share must outlast one.
    bool canBeLost = false;
};

/// Returns the least that Stipple draws on.
inline SimulatedGpu smallGpu() {
    return {.isDiscrete = false,
            .minorVersion = 2,
            .sharedBytes = 16 << 10,
            .maxThreads = 256,
            .hasTimestamps = false,
            .isPortable = true,
            .lackedExtension = "VK_KHR_maintenance4"};
}

struct Simulation {
    /// The first devices of each new instance become these, named "Simulated 0" and so on. Any others stay as
    /// they are.
    std::vector<SimulatedGpu> gpus;

    /// Allocations of every type of memory count against the capacity.
    std::atomic<std::uint64_t> capacity = UINT64_MAX;
    std::atomic<std::uint64_t> allocated = 0;
    std::atomic<int> refusals = 0;

    /// Whether the driver tells its capacity, through VK_EXT_memory_budget.
    bool tellsBudget = false;

    /// Whether a wait for a fence says that it timed out.
    std::atomic<bool> timesOut = false;

    std::atomic<int> submissions = 0;

    /// Each submission counts this down, and the GPU is reset during the one that takes it to 0.
    std::atomic<int> submissionsUntilReset = 0;
};

[[gnu::visibility("default")]] Simulation& simulation();

inline constexpr const char* kSimulationLayer = "VK_LAYER_STIPPLE_simulated_gpu";

/// This folder holds the layer's manifest, for VK_ADD_LAYER_PATH.
inline constexpr const char* kSimulationFolder = STIPPLE_SIMULATION_FOLDER;

} // namespace stipple::test
