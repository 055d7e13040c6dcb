#include "viewer/headset/visit.hpp"

#include "viewer/headset/headset.hpp"
#include "viewer/model/governor.hpp"

#include <stipple/error.hpp>

#include <filesystem>

namespace stipple::viewer {
namespace {

/// Lenses are sharp within about 20 degrees of their axis, and eyes seldom turn farther before the head does.
constexpr float kEdgeFalloff = 1;

/// Levels are built for a larger source that has none, or no budget could keep the frame rate.
constexpr std::uint64_t kMostSplatsWithoutLevels = 1'000'000;

/// After a longer gap the wearer was elsewhere, so they and the clips go on from where they were.
constexpr double kLongestStepSeconds = 0.25;

void tell(cli::Console& console, std::string_view news) {
    if (!console.quiet)
        console.aside(news);
}

RoomPose poseOf(const XrView& eye) {
    const auto& [turn, place] = eye.pose;
    return {{place.x, place.y, place.z}, {turn.w, turn.x, turn.y, turn.z}};
}

cli::Stage loadForHeadset(const Device& device, cli::DrawArguments arguments, cli::Console& console) {
    if (DetailOptions& detail = arguments.view.detail; detail.budget == 0 && detail.quality != Quality::full)
        detail.budget = kMostSplatsWithoutLevels;
    cli::Stage stage = cli::loadStage(device, arguments.sources, cli::FrameKind::live, arguments, console);
    if (stage.scene.memory().meshes > 0)
        console.warn("a headset shows only the splats, and no meshes");
    return stage;
}

FirstView startOf(const Scene& scene, const cli::DrawArguments& arguments, cli::Console& console) {
    OrbitOptions options{.up = arguments.up};
    FirstView first = cli::firstViewOf(scene, options, arguments, console.control());
    if (!first.isUpSure)
        console.warn(cli::doubtAbout(first.up));
    return first;
}

/// A visit holds a scene and the wearer's place within it.
class Visit {
public:
    Visit(Graphics& graphics, Headset& headset, const cli::ViewArguments& arguments, cli::Console& console)
        : graphics_(graphics), headset_(headset), arguments_(arguments), console_(console),
          stage_(loadForHeadset(Device::adopt(graphics.forStipple()), arguments, console)),
          rig_(startOf(stage_.scene, arguments, console), arguments.unitsPerMetre),
          governor_(arguments.view.detail.budget, Headset::kFramesInFlight),
          view_(stage_.scene, Headset::kFramesInFlight, {}, HandOver::copy), options_(arguments.view) {
        options_.detail.edgeFalloff = kEdgeFalloff;
        options_.background[3] = 1;
        options_.keepDepth = headset.takesDepth();
        if (const std::optional<Clip> timeline = stage_.scene.timeline())
            duration_ = timeline->duration;
    }

    Visit(const Visit&) = delete;
    Visit& operator=(const Visit&) = delete;
    ~Visit() { graphics_.waitUntilIdle(); }

    /// Returns the cameras of the eyes.
    std::array<Camera, 2> show(const Headset::Moment& moment, Image* pair) {
        const double gap = static_cast<double>(moment.time - std::exchange(lastTime_, moment.time)) * 1e-9;
        const double seconds =
            std::clamp(gap, moment.periodSeconds, std::max(kLongestStepSeconds, moment.periodSeconds));
        const RoomPose left = poseOf(moment.eyes[0]);
        const RoomPose right = poseOf(moment.eyes[1]);
        rig_.steer(headset_.sticks(), {(left.position + right.position) / 2.0, left.orientation}, seconds);
        const std::array cameras{cameraOf(moment.eyes[0], "left"), cameraOf(moment.eyes[1], "right")};
        stage_.twins.update(cameras[0].position, seconds);

        // A clip waits while the runtime's menu is before it.
        if (duration_ > 0 && headset_.hasFocus())
            options_.time = std::fmod(options_.time + seconds, duration_);
        if (!headset_.hasFocus())
            governor_.forgetPeriod();
        options_.frameSeconds = static_cast<float>(seconds);
        options_.detail.budget = governor_.budget();
        view_.setOptions(options_);
        if (const std::optional<FrameStats> stats = headset_.show(moment, view_, cameras, pair)) {
            governor_.noteFrame(*stats, moment.periodSeconds);
            if (arguments_.printsProfile)
                console_.result(stats->profileLine());
        }
        return cameras;
    }

private:
    Camera cameraOf(const XrView& eye, const char* name) const {
        const auto [left, right, up, down] = eye.fov;
        Camera camera = rig_.camera(poseOf(eye), {left, right, up, down}, headset_.size());
        camera.name = name;
        return camera;
    }

    Graphics& graphics_;
    Headset& headset_;
    const cli::ViewArguments& arguments_;
    cli::Console& console_;
    cli::Stage stage_;
    Rig rig_;
    Governor governor_;
    EmbeddedView view_;
    ViewOptions options_;
    double duration_ = 0;
    XrTime lastTime_ = 0;
};

void runSession(const Runtime& runtime, const cli::ViewArguments& arguments, cli::Console& console) {
    const std::string camerasPath =
        std::filesystem::path(arguments.out).replace_extension(".cameras.json").string();
    const OutputOptions output{arguments.overwrite, arguments.sources};
    if (!arguments.out.empty()) {
        checkPngOutput(arguments.out, output);
        checkCamerasOutput(camerasPath, output);
    }

    Graphics graphics(runtime);
    Headset headset(runtime, graphics,
                    arguments.size ? std::optional(Size{(*arguments.size)[0], (*arguments.size)[1]})
                                   : std::nullopt);
    Visit visit(graphics, headset, arguments, console);
    tell(console,
         "Put the headset on. The left stick moves, and the right one turns and rises. Ctrl-C ends.");
    const auto isInterrupted = cli::Console::interruption().isCancelled;
    Image pair;
    std::array<Camera, 2> cameras;
    for (bool isLeaving = false; !headset.hasEnded();) {
        const bool isLast = !isLeaving && isInterrupted();
        const bool hadFocus = headset.hasFocus();
        const std::optional<Headset::Moment> moment = headset.waitForMoment();
        if (headset.hasFocus() != hadFocus && !isLeaving)
            tell(console,
                 hadFocus ? "The headset has turned to something else." : "The scene has the headset.");
        if (moment && moment->isSeen && !isLeaving)
            cameras = visit.show(*moment, isLast && !arguments.out.empty() ? &pair : nullptr);
        else if (moment)
            headset.skip(*moment);
        if (isLast)
            headset.leave();
        isLeaving = isLeaving || isLast;
    }
    if (arguments.out.empty())
        return;
    if (pair.rgba.empty())
        throw Error(ErrorKind::cancelled,
                    "no picture was saved, as that takes Ctrl-C while the scene is shown");
    writeImage(pair, arguments.out, output);
    writeCameras({cameras.begin(), cameras.end()}, camerasPath, output);
}

} // namespace

void visit(const cli::ViewArguments& arguments, cli::Console& console) {
    const Runtime runtime;
    try {
        runSession(runtime, arguments, console);
    } catch (const vk::SystemError& error) {
        throw Error(ErrorKind::device, std::string("Vulkan failed in the headset: ") + error.what());
    }
}

} // namespace stipple::viewer
