#pragma once

#include "viewer/size.hpp"

#include <stipple/image.hpp>

#include <array>
#include <memory>

struct ImDrawData;

namespace stipple::viewer {

class Window;

/// What a draw list may show. An ImTextureID is a place in here. An image is uploaded when its pointer
/// changes.
using Textures = std::array<std::shared_ptr<const Image>, 3>;

inline constexpr std::size_t kFontTexture = 0;
inline constexpr std::size_t kFirstPictureTexture = 1;

inline void* textureId(std::size_t place) {
    return reinterpret_cast<void*>(place);
}

/// Draws Dear ImGui's lists in a window.
class Painter {
public:
    explicit Painter(const Window& window);
    ~Painter();

    /// Does nothing, and returns false, if the window shows just this already.
    bool paint(const ImDrawData& lists, const Textures& textures, Size size);

    /// Forgets what the window shows.
    void invalidate();

private:
    class Implementation;

    std::unique_ptr<Implementation> implementation_;
};

} // namespace stipple::viewer
