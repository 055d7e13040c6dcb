#pragma once

#include "gpu/pacing.hpp"

#include <stipple/device.hpp>
#include <stipple/error.hpp>

#include <array>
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
    bool isAdopted = false;

    /// An integrated device shares the host's memory.
    bool isIntegrated = false;

    bool hasGraphics = false;
    bool exportsMemory = false;
    std::array<std::uint8_t, 16> uuid{};

    /// On some devices exp2() gives 0 for every result that is too small for a normal float. Vulkan leaves
    /// that open.
    bool flushesExp2 = false;

    std::uint32_t subgroupSize = 0;
    std::uint32_t leastSubgroupSize = 0; ///< A shader may get any subgroup size from this up.
    std::uint32_t maxGroupSize = 0;
    std::uint32_t maxSharedBytes = 0;
    std::uint64_t maxBufferBytes = 0;

    /// Device buffers come from a heap of this size.
    std::uint64_t memoryBytes = 0;
};

/// OutOfMemory is thrown when the driver refuses memory.
class OutOfMemory : public Error {
public:
    OutOfMemory(const std::string& message, std::uint64_t bytes)
        : Error(ErrorKind::limit, message), bytes_(bytes) {}

    /// Returns the size of the allocation, or 0 if the driver wanted the memory for itself.
    std::uint64_t bytes() const { return bytes_; }

private:
    std::uint64_t bytes_;
};

/// The two are the same queue on most software drivers, and on a device that was adopted.
enum class Queue { compute, graphics };

/// Shaders find their buffers by address. The addresses are in a uniform block or in push constants.
enum class Inputs {
    uniformBlock,             ///< At binding 0.
    constantsAndImage,        ///< In push constants, with a sampled image at binding 0.
    constantsAndStorageImage, ///< In push constants, with a storage image at binding 0.
};

inline constexpr std::size_t kMaxConstantBytes = 128;

/// A kernel is a Vulkan pipeline.
struct Kernel;

/// A Shader describes a compute pipeline.
struct Shader {
    /// The code must have static storage, since pipelines are cached by its address.
    std::span<const std::uint32_t> spirv;

    /// The specialisation constants are listed by their ids. The first, if there are any, is the workgroup's
    /// size along x.
    std::vector<std::uint32_t> constants;

    Inputs inputs = Inputs::uniformBlock;
};

/// These shaders make a pipeline that blends premultiplied triangles. Its inputs are constants and an image.
struct RasterShaders {
    std::span<const std::uint32_t> vertex;
    std::span<const std::uint32_t> fragment;

    /// The target has this VkFormat. With 0 the pipeline draws into an Image of colour and one of depth,
    /// where greater is nearer.
    int hostFormat = 0;

    bool blends = true;
};

/// A device may be used from several threads at once.
class Device {
public:
    explicit Device(const DeviceOptions& options);
    explicit Device(const HostDevice& host);
    ~Device();

    const DeviceTraits& traits() const { return traits_; }
    Pacing& pacing() { return pacing_; }

    /// Returns how much more of the main heap this process can have now, beside all other programs. A driver
    /// without VK_EXT_memory_budget is taken to have all of it free.
    std::uint64_t freeBytes() const;

    /// Each shader is compiled on first use, and those of one call are compiled in parallel.
    std::vector<const Kernel*> kernels(std::span<const Shader> shaders);
    const Kernel& kernel(const Shader& shader) { return *kernels({&shader, 1}).front(); }
    const Kernel& kernel(const RasterShaders& shaders);

    struct Handles;
    Handles& handles() const { return *handles_; }

private:
    std::unique_ptr<Handles> handles_;
    DeviceTraits traits_;
    Pacing pacing_{traits_};
};

} // namespace stipple::gpu
