#pragma once

#include "viewer/platform/window.hpp"

#include <bitset>

namespace stipple::viewer {

/// Holds the keys in one frame of the interface, under the codes that Input gives them. Dear ImGui cannot
/// keep them for us, since it has no codes for the physical positions of letter keys.
class Keyboard {
public:
    void beginFrame() {
        wasDown_ = isDown_;
        isStruck_.reset();
    }

    void apply(const Input& key) { isDown_[key.code] = isStruck_[key.code] = key.isDown; }

    bool isDown(int key) const { return isDown_[key]; }

    /// Returns whether the key has been down since the last frame. One that has just gone down has not.
    bool wasHeld(int key) const { return wasDown_[key]; }

    /// Returns whether the key went down in this frame or, with `repeats`, the desktop repeated it.
    bool isPressed(int key, bool repeats = false) const {
        return isStruck_[key] && (repeats || !wasDown_[key]);
    }

private:
    using Keys = std::bitset<placeOf(GLFW_KEY_Z) + 1>;

    Keys isDown_;
    Keys wasDown_;
    Keys isStruck_;
};

} // namespace stipple::viewer
