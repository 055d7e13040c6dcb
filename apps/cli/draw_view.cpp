// The commands that open a window.

#include "demo_scene.hpp"
#include "draw.hpp"

#include <stipple/cook.hpp>
#include <stipple/error.hpp>

#ifdef STIPPLE_HAS_VIEWER
#include "viewer/viewer.hpp"
#endif

#include <cstring>

namespace stipple::cli {

#ifdef STIPPLE_HAS_VIEWER

namespace {

constexpr const char* kDemoFile = "stipple-demo.untoldgs";

/// Splats as a source for the cook. A Splat is a row of a PLY as it stands.
class PlyInMemory : public Storage {
public:
    explicit PlyInMemory(const Splats& splats) {
        constexpr std::array kColumns{"x",       "y",      "z",      "scale_0",       "scale_1",
                                      "scale_2", "rot_0",  "rot_1",  "rot_2",         "rot_3",
                                      "f_dc_0",  "f_dc_1", "f_dc_2", "opacity_linear"};
        static_assert(sizeof(Splat) == kColumns.size() * sizeof(float));
        bytes_ =
            "ply\nformat binary_little_endian 1.0\nelement vertex " + std::to_string(splats.size()) + '\n';
        for (const std::string column : kColumns)
            bytes_ += "property float " + column + '\n';
        bytes_ += "end_header\n";
        bytes_.append(reinterpret_cast<const char*>(splats.items.data()), splats.size() * sizeof(Splat));
    }

    std::uint64_t size() const override { return bytes_.size(); }

    void read(std::uint64_t offset, std::span<std::byte> into) const override {
        std::memcpy(into.data(), bytes_.data() + offset, into.size());
    }

private:
    std::string bytes_;
};

std::string cookDemo(JobControl control) {
    const auto ply = std::make_shared<const PlyInMemory>(makeDemoScene());
    control.access.open = [&](const std::string& /*name*/) { return ply; };
    // All that the cook has to say is that Untold Engine would show it upside down.
    control.onWarning = nullptr;
    cook("demo.ply", kDemoFile, {}, control);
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
    viewer::run(arguments, console, cookDemo);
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
