#pragma once

#include "viewer/platform/vulkan.hpp"

// OpenXR's header must follow Vulkan's, whose types it uses.
#define XR_NO_PROTOTYPES
#define XR_USE_GRAPHICS_API_VULKAN
#include <openxr/openxr_platform.h>

#include <memory>
#include <vector>

#define STIPPLE_XR_FUNCTIONS(EACH)                                                                           \
    EACH(AcquireSwapchainImage)                                                                              \
    EACH(AttachSessionActionSets)                                                                            \
    EACH(BeginFrame)                                                                                         \
    EACH(BeginSession)                                                                                       \
    EACH(CreateAction)                                                                                       \
    EACH(CreateActionSet)                                                                                    \
    EACH(CreateReferenceSpace)                                                                               \
    EACH(CreateSession)                                                                                      \
    EACH(CreateSwapchain)                                                                                    \
    EACH(CreateVulkanDeviceKHR)                                                                              \
    EACH(CreateVulkanInstanceKHR)                                                                            \
    EACH(DestroyInstance)                                                                                    \
    EACH(DestroySession)                                                                                     \
    EACH(EndFrame)                                                                                           \
    EACH(EndSession)                                                                                         \
    EACH(EnumerateSwapchainFormats)                                                                          \
    EACH(EnumerateSwapchainImages)                                                                           \
    EACH(EnumerateViewConfigurationViews)                                                                    \
    EACH(GetActionStateVector2f)                                                                             \
    EACH(GetSystem)                                                                                          \
    EACH(GetVulkanGraphicsDevice2KHR)                                                                        \
    EACH(GetVulkanGraphicsRequirements2KHR)                                                                  \
    EACH(LocateViews)                                                                                        \
    EACH(PollEvent)                                                                                          \
    EACH(ReleaseSwapchainImage)                                                                              \
    EACH(RequestExitSession)                                                                                 \
    EACH(StringToPath)                                                                                       \
    EACH(SuggestInteractionProfileBindings)                                                                  \
    EACH(SyncActions)                                                                                        \
    EACH(WaitFrame)                                                                                          \
    EACH(WaitSwapchainImage)

namespace stipple::viewer {

/// Holds the system's OpenXR runtime, and the headset that it has.
struct Runtime {
    /// Throws ErrorKind::device, saying what is missing, if there is no runtime or no headset.
    Runtime();
    Runtime(const Runtime&) = delete;
    Runtime& operator=(const Runtime&) = delete;
    ~Runtime();

    XrInstance instance = XR_NULL_HANDLE;
    XrSystemId system = XR_NULL_SYSTEM_ID;

    /// A runtime that takes depth uses it to reproject a late picture.
    bool takesDepth = false;

#define STIPPLE_DECLARE(name) PFN_xr##name xr##name = nullptr;
    STIPPLE_XR_FUNCTIONS(STIPPLE_DECLARE)
#undef STIPPLE_DECLARE
};

/// Throws if the result is a failure. `doing` completes "while ...".
void check(XrResult result, const char* doing);

/// Returns what one of OpenXR's functions lists. `list` takes their last three arguments.
template <typename Item, typename List>
std::vector<Item> listOf(const Item& blank, const List& list) {
    std::uint32_t count = 0;
    check(list(0, &count, nullptr), "listing what it has");
    std::vector<Item> items(count, blank);
    check(list(count, &count, items.data()), "listing what it has");
    return items;
}

} // namespace stipple::viewer
