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

    /// Whether its memory is the host's.
    bool isIntegrated = false;

    bool hasGraphics = false;
    bool exportsMemory = false;
    std::array<std::uint8_t, 16> uuid{};

    /// Whether exp2() gives 0 for all that is too small for a normal float. Vulkan leaves that open.
    bool flushesExp2 = false;

    std::uint32_t subgroupSize = 0;
    std::uint32_t leastSubgroupSize = 0; ///< The driver may choose any from this on for a shader.
    std::uint32_t maxGroupSize = 0;
    std::uint32_t maxSharedBytes = 0;
    std::uint64_t maxBufferBytes = 0;

    /// The size of the heap that device buffers come from.
    std::uint64_t memoryBytes = 0;
};

/// What is thrown when the driver refuses memory.
class OutOfMemory : public Error {
public:
    OutOfMemory(const std::string& message, std::uint64_t bytes)
        : Error(ErrorKind::limit, message), bytes_(bytes) {}

    /// The size of the allocation, or 0 if the driver wanted the memory for itself.
    std::uint64_t bytes() const { return bytes_; }

private:
    std::uint64_t bytes_;
};

/// They are one queue on most software drivers, and on a device that was adopted.
enum class Queue { compute, graphics };

/// Shaders find their buffers by address. The addresses are in one of two places.
enum class Inputs {
    uniformBlock,      ///< At binding 0.
    constantsAndImage, ///< In push constants, with a sampled image at binding 0.
};

inline constexpr std::size_t kMaxConstantBytes = 128;

/// A pipeline.
struct Kernel;

/// A compute shader.
struct Shader {
    /// It must be static.
    std::span<const std::uint32_t> spirv;

    /// These are its specialisation constants, by their ids. The first, if there are any, is the workgroup's
    /// size along x.
    std::vector<std::uint32_t> constants;

    Inputs inputs = Inputs::uniformBlock;
};

/// One that blends premultiplied triangles. Its inputs are constants and an image.
struct RasterShaders {
    std::span<const std::uint32_t> vertex;
    std::span<const std::uint32_t> fragment;

    /// A VkFormat. With 0 it draws into an Image of colour and one of depth, where greater is nearer.
    int hostFormat = 0;

    bool blends = true;
};

/// May be used from several threads at once.
class Device {
public:
    explicit Device(const DeviceOptions& options);
    explicit Device(const HostDevice& host);
    ~Device();

    const DeviceTraits& traits() const { return traits_; }
    Pacing& pacing() { return pacing_; }

    /// How much more of that heap this process can have now, beside all other programs. A driver without
    /// VK_EXT_memory_budget is taken to have all of it free.
    std::uint64_t freeBytes() const;

    /// Each is compiled on first use, and those of one call side by side.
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
