#include "viewer/platform/host.hpp"

#include "viewer/platform/glfw.hpp"

#include <stipple/error.hpp>

#include <dlfcn.h>
#include <unistd.h>

#include <cstdlib>

namespace stipple::viewer {
namespace {

[[noreturn]] void refuse() {
    throw Error(ErrorKind::device,
                std::string("a window needs GLFW 3.3 (Debian and Ubuntu: apt install libglfw3): ") +
                    dlerror());
}

Glfw load() {
    void* const library = dlopen("libglfw.so.3", RTLD_NOW);
    if (!library)
        refuse();
    Glfw functions;
    const auto find = [&]<typename Function>(Function& function, const char* name) {
        function = reinterpret_cast<Function>(dlsym(library, name));
        if (!function)
            refuse();
    };
#define STIPPLE_FIND(name) find(functions.name, "glfw" #name);
    STIPPLE_GLFW_FUNCTIONS(STIPPLE_FIND)
#undef STIPPLE_FIND
    // GLFW 3.4 tries Wayland first, whose library prints an error where no desktop has set it up. The header
    // of 3.3 lacks these two names, and its library passes over the hint.
    constexpr int kPlatform = 0x50003;
    constexpr int kX11 = 0x60004;
    if (!std::getenv("XDG_RUNTIME_DIR") && !std::getenv("WAYLAND_DISPLAY") && !std::getenv("WAYLAND_SOCKET"))
        functions.InitHint(kPlatform, kX11);
    return functions;
}

} // namespace

const Glfw& glfw() {
    static const Glfw functions = load();
    return functions;
}

AnyFunction entryOf(Loader loader) {
    const bool isVulkan = loader == Loader::vulkan;
    void* const library = dlopen(isVulkan ? "libvulkan.so.1" : "libopenxr_loader.so.1", RTLD_NOW);
    const char* const name = isVulkan ? "vkGetInstanceProcAddr" : "xrGetInstanceProcAddr";
    return library ? reinterpret_cast<AnyFunction>(dlsym(library, name)) : nullptr;
}

std::string homeFolder() {
    const char* const home = std::getenv("HOME");
    return home ? home : "";
}

std::vector<std::string> drives() {
    return {};
}

void closeDescriptor(int descriptor) {
    close(descriptor);
}

} // namespace stipple::viewer
