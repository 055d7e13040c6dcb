// The commands that open a window.

#include "demo_scene.hpp"
#include "draw.hpp"

#include <stipple/convert.hpp>
#include <stipple/error.hpp>

#ifdef STIPPLE_HAS_VIEWER
#include "viewer/viewer.hpp"
#endif

namespace stipple::cli {

#ifdef STIPPLE_HAS_VIEWER

namespace {

constexpr const char* kDemoFile = "stipple-demo.untoldgs";

std::string cookDemo(JobControl control, bool overwrite) {
    // All that the cook has to say is that Untold Engine would show it upside down.
    control.onWarning = nullptr;
    writeSplats(makeDemoScene(), kDemoFile, {.overwrite = overwrite}, control);
    return kDemoFile;
}

} // namespace

void view(const DrawArguments& arguments, Console& console) {
    viewer::run(arguments, console);
}

bool showDemo(DrawArguments arguments, Console& console) {
    if (!viewer::canOpenWindow())
        return false;
    // A file this small would be read whole.
    arguments.scene.pageAbove = arguments.scene.pageAbove.value_or(0);
    viewer::run(arguments, console,
                [&](const JobControl& control) { return cookDemo(control, arguments.overwrite); });
    return true;
}

#else

void view(const DrawArguments& /*arguments*/, Console& /*console*/) {
    throw Error(ErrorKind::unsupported,
                "this build has no viewer, which needs GLFW and Dear ImGui (Debian and "
                "Ubuntu: apt install libglfw3-dev libimgui-dev)");
}

bool showDemo(DrawArguments /*arguments*/, Console& /*console*/) {
    return false;
}

#endif

} // namespace stipple::cli
