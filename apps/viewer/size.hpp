#pragma once

namespace stipple::viewer {

/// A size is in the pixels of the display.
struct Size {
    int width = 0;
    int height = 0;

    bool empty() const { return width <= 0 || height <= 0; }
    bool operator==(const Size&) const = default;
};

} // namespace stipple::viewer
