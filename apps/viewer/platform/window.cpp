#include "viewer/platform/window.hpp"

#include <stipple/error.hpp>

#include <utility>

namespace stipple::viewer {
namespace {

constexpr Size kDefaultSize{1280, 720};

Error lastError(const std::string& what) {
    const char* description = nullptr;
    glfw().GetError(&description);
    return {ErrorKind::device, what + ": " + (description ? description : "GLFW gave no reason")};
}

Events& eventsOf(GLFWwindow* window) {
    return *static_cast<Events*>(glfw().GetWindowUserPointer(window));
}

/// Returns the code of the Latin letter that a key bears in the user's layout, or else its own.
int labelOf(int code) {
    const char* const name = glfw().GetKeyName(code, 0);
    return name && name[0] >= 'a' && name[0] <= 'z' ? GLFW_KEY_A + name[0] - 'a' : code;
}

/// Some desktops count a window in points, which are several pixels each.
void notePointer(GLFWwindow* window, double x, double y) {
    Size points;
    Size pixels;
    glfw().GetWindowSize(window, &points.width, &points.height);
    glfw().GetFramebufferSize(window, &pixels.width, &pixels.height);
    const double ratio = points.empty() ? 1 : static_cast<double>(pixels.width) / points.width;
    eventsOf(window).inputs.push_back(
        {.kind = Input::Kind::move, .x = static_cast<float>(x * ratio), .y = static_cast<float>(y * ratio)});
}

} // namespace

Window::Window(std::optional<Size> size) {
    if (!glfw().Init())
        throw lastError("there is no display for a window; `stipple render` needs none");
    glfw().WindowHint(GLFW_CLIENT_API, GLFW_NO_API);
    glfw().WindowHint(GLFW_SCALE_TO_MONITOR, !size);
    glfw().WindowHintString(GLFW_X11_CLASS_NAME, "Stipple");
    glfw().WindowHintString(GLFW_X11_INSTANCE_NAME, "stipple");
    const auto [width, height] = size.value_or(kDefaultSize);
    handle_ = glfw().CreateWindow(width, height, title_.c_str(), nullptr, nullptr);
    if (!handle_) {
        const Error error = lastError("cannot open a window");
        glfw().Terminate();
        throw Error(error);
    }
    listen();
}

Window::~Window() {
    glfw().Terminate();
}

bool Window::canOpen() {
    try {
        const bool hasDisplay = glfw().Init();
        glfw().Terminate();
        return hasDisplay;
    } catch (const Error&) {
        return false;
    }
}

void Window::listen() {
    using enum Input::Kind;
    glfw().SetWindowUserPointer(handle_, &events_);
    glfw().SetCursorPosCallback(handle_, notePointer);
    glfw().SetScrollCallback(handle_, [](GLFWwindow* window, double x, double y) {
        eventsOf(window).inputs.push_back(
            {.kind = wheel, .x = static_cast<float>(x), .y = static_cast<float>(y)});
    });
    glfw().SetCharCallback(handle_, [](GLFWwindow* window, unsigned character) {
        eventsOf(window).inputs.push_back({text, static_cast<int>(character)});
    });
    glfw().SetMouseButtonCallback(handle_, [](GLFWwindow* window, int code, int action, int) {
        eventsOf(window).inputs.push_back({button, code, action == GLFW_PRESS});
    });
    glfw().SetKeyCallback(handle_, [](GLFWwindow* window, int code, int, int action, int) {
        if (code == GLFW_KEY_UNKNOWN)
            return;
        eventsOf(window).inputs.push_back({key, labelOf(code), action != GLFW_RELEASE});
        if (code >= GLFW_KEY_A && code <= GLFW_KEY_Z)
            eventsOf(window).inputs.push_back({key, placeOf(code), action != GLFW_RELEASE});
    });
    glfw().SetDropCallback(handle_, [](GLFWwindow* window, int count, const char** paths) {
        eventsOf(window).droppedFiles.assign(paths, paths + count);
    });
    glfw().SetWindowCloseCallback(handle_, [](GLFWwindow* window) { eventsOf(window).asksToClose = true; });
    glfw().SetWindowRefreshCallback(handle_,
                                    [](GLFWwindow* window) { eventsOf(window).needsRepaint = true; });
    glfw().SetFramebufferSizeCallback(
        handle_, [](GLFWwindow* window, int, int) { eventsOf(window).needsRepaint = true; });

    // The window may have opened under a pointer that has yet to move.
    double x = 0;
    double y = 0;
    glfw().GetCursorPos(handle_, &x, &y);
    notePointer(handle_, x, y);
}

void Window::wait(double seconds) {
    glfw().WaitEventsTimeout(seconds);
}

void Window::wake() {
    glfw().PostEmptyEvent();
}

Size Window::size() const {
    Size size;
    if (!glfw().GetWindowAttrib(handle_, GLFW_ICONIFIED))
        glfw().GetFramebufferSize(handle_, &size.width, &size.height);
    return size;
}

float Window::scale() const {
    float scale = 1;
    glfw().GetWindowContentScale(handle_, &scale, nullptr);
    return scale;
}

void Window::setTitle(const std::string& title) {
    if (std::exchange(title_, title) != title)
        glfw().SetWindowTitle(handle_, title.c_str());
}

void Window::restore() {
    glfw().RestoreWindow(handle_);
}

void Window::hide() {
    glfw().HideWindow(handle_);
}

std::span<const char* const> Window::vulkanExtensions() {
    std::uint32_t count = 0;
    const char* const* const names = glfw().GetRequiredInstanceExtensions(&count);
    if (!names)
        throw lastError("no Vulkan driver can draw in a window (Debian and Ubuntu: apt install libvulkan1 "
                        "mesa-vulkan-drivers)");
    return {names, count};
}

VkSurfaceKHR Window::createSurface(VkInstance instance) const {
    VkSurfaceKHR surface = VK_NULL_HANDLE;
    if (glfw().CreateWindowSurface(instance, handle_, nullptr, &surface) != VK_SUCCESS)
        throw lastError("cannot draw in the window");
    return surface;
}

} // namespace stipple::viewer
