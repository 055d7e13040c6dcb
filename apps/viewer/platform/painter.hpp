#pragma once

#include "viewer/model/picture.hpp"

#include <array>
#include <memory>
#include <optional>
#include <string>

struct ImDrawData;

namespace stipple::viewer {

class Window;

/// A draw list may show these pictures. A picture is copied when its pointer changes.
using Textures = std::array<std::shared_ptr<const Picture>, 3>;

inline constexpr std::size_t kFontTexture = 0;
inline constexpr std::size_t kFirstPictureTexture = 1;

/// Draws Dear ImGui's lists in a window.
class Painter {
public:
    /// `deviceName` is as in DeviceOptions.
    Painter(const Window& window, const std::string& deviceName);
    ~Painter();

    /// Returns the GPU that shows the window, if it can take pictures in shared memory.
    std::optional<GpuId> importingGpu() const;

    /// Does nothing, and returns false, if the window shows just this already. After ErrorKind::deviceLost
    /// only a new painter can go on.
    bool paint(const ImDrawData& lists, const Textures& textures, Size size);

    /// Forgets what the window shows.
    void invalidate();

private:
    class Implementation;

    std::unique_ptr<Implementation> implementation_;
};

} // namespace stipple::viewer
