// This file has the commands that open a window, or show a scene in a headset.

#include "demo_scene.hpp"
#include "draw.hpp"

#include <stipple/convert.hpp>
#include <stipple/error.hpp>

#ifdef STIPPLE_HAS_VIEWER
#include "viewer/viewer.hpp"
#endif
#ifdef STIPPLE_HAS_HEADSET
#include "viewer/headset/visit.hpp"
#endif

namespace stipple::cli {

std::string cookDemo(const std::string& path, const JobControl& control, bool overwrite) {
    // From here the sun is behind the camera, and the petals fall in front of the tree.
    const StartCamera start{{2.6, -1.7, -4.4}, {0, -0.25, 0}};
    return writeSplats(makeDemoScene(), path, {.start = start, .overwrite = overwrite}, control).path;
}

#ifdef STIPPLE_HAS_VIEWER

void view(const ViewArguments& arguments, Console& console) {
    if (!arguments.isInHeadset) {
        viewer::run(arguments, console);
        return;
    }
#ifdef STIPPLE_HAS_HEADSET
    viewer::visit(arguments, console);
#else
    throw Error(
        ErrorKind::unsupported,
        "this build cannot use a headset, which needs OpenXR (Debian and Ubuntu: apt install libopenxr-dev)");
#endif
}

bool showDemo(const DrawArguments& arguments, Console& console) {
    if (!viewer::canOpenWindow())
        return false;
    viewer::run(arguments, console, [&](const JobControl& control) {
        return cookDemo("stipple-demo.stipple", control, arguments.overwrite);
    });
    return true;
}

#else

void view(const ViewArguments& /*arguments*/, Console& /*console*/) {
    throw Error(ErrorKind::unsupported,
                "this build has no viewer, which needs GLFW and Dear ImGui (Debian and "
                "Ubuntu: apt install libglfw3-dev libimgui-dev)");
}

bool showDemo(const DrawArguments& /*arguments*/, Console& /*console*/) {
    return false;
}

#endif

} // namespace stipple::cli
