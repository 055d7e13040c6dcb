#include "viewer/headset/runtime.hpp"

#include <stipple/error.hpp>

#include <openxr/openxr_reflection.h>

#include <algorithm>

namespace stipple::viewer {
namespace {

std::string nameOf(XrResult result) {
    switch (result) {
#define STIPPLE_NAME(name, value)                                                                            \
    case name:                                                                                               \
        return #name;
        XR_LIST_ENUM_XrResult(STIPPLE_NAME)
#undef STIPPLE_NAME
            default : return std::to_string(result);
    }
}

template <typename Function>
void look(Function& function, XrInstance instance, const char* name) {
    const auto find = reinterpret_cast<PFN_xrGetInstanceProcAddr>(entryOf(Loader::openXr));
    if (!find)
        throw Error(ErrorKind::device,
                    "a headset needs OpenXR's loader (Debian and Ubuntu: apt install libopenxr-loader1)");
    check(find(instance, name, reinterpret_cast<PFN_xrVoidFunction*>(&function)),
          "looking for its functions");
}

[[noreturn]] void failWithoutRuntime() {
    throw Error(ErrorKind::device,
                "there is no OpenXR runtime, or it is not running. Start your headset's software, "
                "such as SteamVR, Meta Quest Link, WiVRn or Monado");
}

} // namespace

void check(XrResult result, const char* doing) {
    if (XR_FAILED(result))
        throw Error(ErrorKind::device,
                    std::string("the OpenXR runtime failed while ") + doing + ": " + nameOf(result));
}

Runtime::Runtime() {
    PFN_xrEnumerateInstanceExtensionProperties listExtensions = nullptr;
    PFN_xrCreateInstance create = nullptr;
    look(listExtensions, XR_NULL_HANDLE, "xrEnumerateInstanceExtensionProperties");
    look(create, XR_NULL_HANDLE, "xrCreateInstance");
    if (std::uint32_t count = 0; XR_FAILED(listExtensions(nullptr, 0, &count, nullptr)))
        failWithoutRuntime();
    const std::vector offered = listOf(XrExtensionProperties{XR_TYPE_EXTENSION_PROPERTIES},
                                       [&](auto... rest) { return listExtensions(nullptr, rest...); });
    const auto offers = [&](std::string_view name) {
        return std::ranges::any_of(offered, [&](const auto& each) { return each.extensionName == name; });
    };
    constexpr std::array kExtensions{XR_KHR_VULKAN_ENABLE2_EXTENSION_NAME,
                                     XR_KHR_COMPOSITION_LAYER_DEPTH_EXTENSION_NAME};
    if (!offers(kExtensions[0]))
        throw Error(ErrorKind::device, std::string("the OpenXR runtime lacks ") + kExtensions[0]);
    takesDepth = offers(kExtensions[1]);

    const XrInstanceCreateInfo info{
        .type = XR_TYPE_INSTANCE_CREATE_INFO,
        .applicationInfo = {.applicationName = "Stipple", .apiVersion = XR_MAKE_VERSION(1, 0, 0)},
        .enabledExtensionCount = takesDepth ? 2U : 1U,
        .enabledExtensionNames = kExtensions.data()};
    if (XR_FAILED(create(&info, &instance)))
        failWithoutRuntime();
#define STIPPLE_FIND(name) look(xr##name, instance, "xr" #name);
    STIPPLE_XR_FUNCTIONS(STIPPLE_FIND)
#undef STIPPLE_FIND

    const XrSystemGetInfo wanted{.type = XR_TYPE_SYSTEM_GET_INFO,
                                 .formFactor = XR_FORM_FACTOR_HEAD_MOUNTED_DISPLAY};
    if (XR_FAILED(xrGetSystem(instance, &wanted, &system))) {
        xrDestroyInstance(instance);
        throw Error(ErrorKind::device, "the OpenXR runtime has no headset. Connect one, and turn it on");
    }
}

Runtime::~Runtime() {
    xrDestroyInstance(instance);
}

} // namespace stipple::viewer
