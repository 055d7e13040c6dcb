#pragma once

#include "viewer/model/picture.hpp"
#include "viewer/ui/keyboard.hpp"

#include <memory>

namespace stipple::viewer {

/// Owns Dear ImGui's context, with its look, its font and its input. It counts in pixels.
class Gui {
public:
    Gui();
    ~Gui();
    Gui(const Gui&) = delete;
    Gui& operator=(const Gui&) = delete;

    /// ImGui looks at its input once a frame, so this takes only as many inputs as one frame can tell apart.
    /// The rest are for the next, and a click that is quicker than a frame still counts.
    void beginFrame(std::deque<Input>& inputs, Size size, float scale, double seconds);

    const std::shared_ptr<const Picture>& font() const { return font_; }
    const Keyboard& keyboard() const { return keyboard_; }

private:
    void rescale(float scale);
    void feed(std::deque<Input>& inputs);

    Keyboard keyboard_;
    float scale_ = 0;
    std::shared_ptr<const Picture> font_;
};

} // namespace stipple::viewer
