#pragma once

#include "viewer/platform/glfw.hpp"
#include "viewer/size.hpp"

#include <deque>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace stipple::viewer {

/// Input has a letter's key twice: under the letter that it bears, and under this code for its place. The
/// argument is the letter that an American keyboard has there.
constexpr int placeOf(int letter) {
    return GLFW_KEY_LAST + 1 + letter - GLFW_KEY_A;
}

struct Input {
    enum class Kind { move, wheel, text, button, key };

    Kind kind;

    /// This is GLFW's code for a button or a key, or a character's in Unicode.
    int code = 0;
    bool isDown = false;

    /// These say where the pointer is, in pixels, or how far the wheel has turned.
    float x = 0;
    float y = 0;
};

/// This holds what has happened to a window, and is yet to be acted on.
struct Events {
    std::deque<Input> inputs;
    std::vector<std::string> droppedFiles;
    bool asksToClose = false;
    bool needsRepaint = true;
};

/// This is the program's only window. Use it on the main thread.
class Window {
public:
    /// Throws ErrorKind::device if there is no display. Without a size it takes one that suits the monitor.
    explicit Window(std::optional<Size> size);
    ~Window();
    Window(const Window&) = delete;
    Window& operator=(const Window&) = delete;

    static bool canOpen();

    /// Adds to events(). Returns when something has happened, at wake(), or after so many seconds.
    void wait(double seconds);

    /// Any thread may call this.
    static void wake();

    Events& events() { return events_; }

    /// The size is empty while the window is minimised.
    Size size() const;

    /// Returns how much larger than on a monitor of 96 dots an inch things should be drawn.
    float scale() const;

    void setTitle(const std::string& title);
    void restore();
    void hide();

    static std::span<const char* const> vulkanExtensions();
    VkSurfaceKHR createSurface(VkInstance instance) const;

private:
    void listen();

    GLFWwindow* handle_ = nullptr;
    Events events_;
    std::string title_ = "Stipple";
};

} // namespace stipple::viewer
