#pragma once

#include <vulkan/vulkan_core.h>

// This must come after Vulkan's header, or GLFW leaves out its functions for Vulkan.
#define GLFW_INCLUDE_NONE
#include <GLFW/glfw3.h>

// On Linux GLFW is opened at run time, as the Vulkan loader is. Linking it would link X11, and then no
// command would start on a machine that has no desktop installed.

#define STIPPLE_GLFW_FUNCTIONS(EACH)                                                                         \
    EACH(CreateWindow)                                                                                       \
    EACH(CreateWindowSurface)                                                                                \
    EACH(GetClipboardString)                                                                                 \
    EACH(GetCursorPos)                                                                                       \
    EACH(GetError)                                                                                           \
    EACH(GetFramebufferSize)                                                                                 \
    EACH(GetKeyName)                                                                                         \
    EACH(GetRequiredInstanceExtensions)                                                                      \
    EACH(GetWindowAttrib)                                                                                    \
    EACH(GetWindowContentScale)                                                                              \
    EACH(GetWindowSize)                                                                                      \
    EACH(GetWindowUserPointer)                                                                               \
    EACH(HideWindow)                                                                                         \
    EACH(InitHint)                                                                                           \
    EACH(Init)                                                                                               \
    EACH(PostEmptyEvent)                                                                                     \
    EACH(RestoreWindow)                                                                                      \
    EACH(SetCharCallback)                                                                                    \
    EACH(SetClipboardString)                                                                                 \
    EACH(SetCursorPosCallback)                                                                               \
    EACH(SetDropCallback)                                                                                    \
    EACH(SetFramebufferSizeCallback)                                                                         \
    EACH(SetKeyCallback)                                                                                     \
    EACH(SetMouseButtonCallback)                                                                             \
    EACH(SetScrollCallback)                                                                                  \
    EACH(SetWindowCloseCallback)                                                                             \
    EACH(SetWindowRefreshCallback)                                                                           \
    EACH(SetWindowTitle)                                                                                     \
    EACH(SetWindowUserPointer)                                                                               \
    EACH(Terminate)                                                                                          \
    EACH(WaitEventsTimeout)                                                                                  \
    EACH(WindowHint)                                                                                         \
    EACH(WindowHintString)

namespace stipple::viewer {

struct Glfw {
#define STIPPLE_DECLARE(name) decltype(&glfw##name) name = nullptr;
    STIPPLE_GLFW_FUNCTIONS(STIPPLE_DECLARE) // NOLINT(readability-identifier-naming): GLFW's own names
#undef STIPPLE_DECLARE
};

/// Throws ErrorKind::device, saying what to install, if the library is missing.
const Glfw& glfw();

} // namespace stipple::viewer
