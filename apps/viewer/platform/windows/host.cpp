#include "viewer/platform/host.hpp"

#include <io.h>
#include <windows.h>

// GLFW has a function of this name.
#undef CreateWindow
#include "viewer/platform/glfw.hpp"

#ifdef STIPPLE_HAS_HEADSET
#include <openxr/openxr.h>
#endif

#include <algorithm>
#include <cstdlib>

namespace stipple::viewer {

/// Every Windows has what GLFW needs, so it is linked.
const Glfw& glfw() {
#define STIPPLE_NAME(name) &glfw##name,
    static constexpr Glfw kFunctions{STIPPLE_GLFW_FUNCTIONS(STIPPLE_NAME)};
#undef STIPPLE_NAME
    return kFunctions;
}

/// Windows has no OpenXR loader of its own, so one is linked.
AnyFunction entryOf(Loader loader) {
#ifdef STIPPLE_HAS_HEADSET
    if (loader == Loader::openXr)
        return reinterpret_cast<AnyFunction>(&xrGetInstanceProcAddr);
#endif
    const HMODULE library = loader == Loader::vulkan ? LoadLibraryW(L"vulkan-1.dll") : nullptr;
    return library ? reinterpret_cast<AnyFunction>(GetProcAddress(library, "vkGetInstanceProcAddr"))
                   : nullptr;
}

std::string homeFolder() {
    const char* const home = std::getenv("USERPROFILE");
    return home ? home : "";
}

std::vector<std::string> drives() {
    std::vector<std::string> roots;
    for (DWORD present = GetLogicalDrives(), letter = 'A'; present != 0; present >>= 1, ++letter)
        if (present & 1)
            roots.push_back({static_cast<char>(letter), ':', '/'});
    return roots;
}

void closeDescriptor(int descriptor) {
    _close(descriptor);
}

} // namespace stipple::viewer
