#pragma once

#include <atomic>
#include <cstdint>
#include <string>
#include <vector>

// A Vulkan layer that makes real devices look like other GPUs, with less memory and with faults. It serves
// one instance and one device at a time.

namespace stipple::test {

struct SimulatedGpu {
    bool isDiscrete = true;
    std::uint32_t sharedBytes = 32 << 10;
    std::uint32_t maxAllocations = 4096;
    std::uint64_t maxBufferBytes = 1 << 30;
    bool opens = true;
};

struct Simulation {
    /// The first devices become these, named "Simulated 0" and so on. Any others stay as they are. A program
    /// that cannot set them finds one that is too small.
    std::vector<SimulatedGpu> gpus{{.sharedBytes = 16 << 10}};

    /// Allocations of every type of memory count against the capacity.
    std::atomic<std::uint64_t> capacity = UINT64_MAX;
    std::atomic<std::uint64_t> allocated = 0;
    std::atomic<int> refusals = 0;

    /// Whether the driver tells its capacity, through VK_EXT_memory_budget.
    bool tellsBudget = false;

    /// Whether a wait for a fence says that it timed out.
    std::atomic<bool> timesOut = false;
};

[[gnu::visibility("default")]] Simulation& simulation();

/// The layer's manifest, which names the library where it was loaded from.
[[gnu::visibility("default")]] std::string simulationManifest();

inline constexpr const char* kSimulationLayer = "VK_LAYER_STIPPLE_simulated_gpu";

} // namespace stipple::test
