#pragma once

#include <stipple/device.hpp>

#include <array>
#include <cstdint>
#include <memory>
#include <optional>

namespace stipple {

/// GPU memory that a View can draw into, and that CUDA, OpenGL or another Vulkan device on the same GPU can
/// import. Copies share it. Like a view's own pictures, it does not count against a scene's ceiling.
class SharedMemory {
public:
    /// Throws ErrorKind::unsupported if the driver cannot export memory, or the device was adopted.
    SharedMemory(const Device& device, std::uint64_t bytes);

    std::uint64_t size() const;

    /// An Export holds what another API needs to import the memory as an opaque file descriptor.
    struct Export {
        /// The caller owns the descriptor until an import succeeds.
        int descriptor = -1;

        /// The whole allocation has this size, and is not a dedicated one.
        std::uint64_t bytes = 0;

        std::array<std::uint8_t, 16> deviceUuid{};

        /// Vulkan must import the memory with this memory type.
        std::uint32_t memoryType = 0;
    };

    Export makeExport() const;

    /// The state is opaque to applications.
    struct State;

private:
    friend class View;

    std::shared_ptr<const State> state_;
};

/// The targets say where a view's pictures go. Those that are not set stay in the view's own memory.
struct PictureTargets {
    struct Place {
        SharedMemory memory;

        /// The offset is in bytes, and must be a multiple of the size of a pixel.
        std::uint64_t offset = 0;
    };

    /// Each is laid out as View's function of the same name returns it, with the left eye first.
    std::optional<Place> image;
    std::optional<Place> layer;
    std::optional<Place> depth;
};

} // namespace stipple
