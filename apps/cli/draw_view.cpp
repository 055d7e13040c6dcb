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

constexpr const char* kDemoFile = "stipple-demo.stipple";

std::string cookDemo(const JobControl& control, bool overwrite) {
    // From here the sun is behind the camera, and the petals fall in front of the tree.
    const StartCamera start{{2.6, -1.7, -4.4}, {0, -0.25, 0}};
    writeSplats(makeDemoScene(), kDemoFile, {.start = start, .overwrite = overwrite}, control);
    return kDemoFile;
}

} // namespace

void view(const DrawArguments& arguments, Console& console) {
    viewer::run(arguments, console);
}

bool showDemo(const DrawArguments& arguments, Console& console) {
    if (!viewer::canOpenWindow())
        return false;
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

bool showDemo(const DrawArguments& /*arguments*/, Console& /*console*/) {
    return false;
}

#endif

} // namespace stipple::cli
