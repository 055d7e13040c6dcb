#pragma once

#include <compare>
#include <cstdint>
#include <memory>

namespace stipple::gpu {

class Device;

struct Sampling {
    enum class Wrap { repeat, mirror, clamp };

    bool isSmooth = false;
    Wrap across = Wrap::clamp;
    Wrap down = Wrap::clamp;

    auto operator<=>(const Sampling&) const = default;
};

/// An ImageView names an image that shaders may sample, and its VkImageLayout. The image may be the
/// application's.
struct ImageView {
    std::uint64_t handle = 0;
    int layout = 0;
};

/// An ImageLayer names one layer of the application's VkImage, and its VkImageLayout.
struct ImageLayer {
    std::uint64_t image = 0;
    int layout = 0;
    std::uint32_t layer = 0;
    bool isDepth = false;
};

/// In both functions `format` is a VkFormat.
bool isUnorm(int format);
bool isDepth(int format);

/// An Image has an allocation of its own, and is for the graphics queue. Copies share it.
class Image {
public:
    enum class Use {
        texture, ///< Four sRGB bytes a pixel, with all its mip levels.
        color,   ///< Four half floats.
        depth,
    };

    Image() = default;
    Image(const Device& device, std::uint32_t width, std::uint32_t height, Use use);

    std::uint32_t width() const { return width_; }
    std::uint32_t height() const { return height_; }

    /// The image must be a texture that has been filled, or a depth image that has been drawn.
    ImageView view() const;

    struct Handles;
    const Handles& handles() const { return *handles_; }

private:
    std::shared_ptr<Handles> handles_;
    std::uint32_t width_ = 0;
    std::uint32_t height_ = 0;
};

} // namespace stipple::gpu
