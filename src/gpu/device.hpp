#pragma once

#include <stipple/device.hpp>

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

// Only this folder's sources include Vulkan's headers, which take seconds to compile.

namespace stipple::gpu {

struct DeviceTraits {
    std::string name;
    bool isSoftware = false;
    std::uint32_t subgroupSize = 0;
    std::uint32_t maxGroupSize = 0;
    std::uint64_t maxBufferBytes = 0;

    /// The size of the heap that device buffers come from.
    std::uint64_t memoryBytes = 0;
};

/// A compute pipeline. All have one layout: a uniform block at binding 0, which holds the addresses of
/// everything else.
struct Kernel;

/// May be used from several threads at once.
class Device {
public:
    explicit Device(const DeviceOptions& options);
    ~Device();

    const DeviceTraits& traits() const { return traits_; }

    /// Compiles on first use. `spirv` must be static; `constants[i]` is specialisation constant i.
    const Kernel& kernel(std::span<const std::uint32_t> spirv, const std::vector<std::uint32_t>& constants);

    struct Handles;
    Handles& handles() const { return *handles_; }

private:
    std::unique_ptr<Handles> handles_;
    DeviceTraits traits_;
};

} // namespace stipple::gpu
