#pragma once

#include "viewer/size.hpp"

#include <stipple/image.hpp>
#include <stipple/shared_memory.hpp>

#include <array>
#include <cstdint>
#include <memory>

namespace stipple::viewer {

/// Tells a GPU from all others, as Vulkan does.
using GpuId = std::array<std::uint8_t, 16>;

/// A picture holds pixels for the window. They stay on the GPU that drew them if it shows the window too.
struct Picture {
    Size size;

    /// Nothing else is drawn into this memory while a picture holds it.
    std::shared_ptr<const SharedMemory> memory;
    std::uint64_t offset = 0;

    /// This is empty if there is `memory`.
    Image image;

    static std::shared_ptr<const Picture> of(Image image) {
        return std::make_shared<const Picture>(
            Picture{.size = {image.width, image.height}, .image = std::move(image)});
    }
};

} // namespace stipple::viewer
