#include "demo_scene.hpp"
#include "draw.hpp"
#include "draw_outputs.hpp"
#include "draw_reports.hpp"

#include <stipple/error.hpp>
#include <stipple/film.hpp>
#include <stipple/orthophoto.hpp>

#include <fmt/format.h>
#include <glm/geometric.hpp>
#include <glm/vec3.hpp>

#include <algorithm>
#include <cmath>
#include <deque>
#include <filesystem>
#include <future>
#include <numeric>
#include <thread>

namespace stipple::cli {
namespace {

/// A picture takes about three times its own size while it is saved.
constexpr std::size_t kMostSavingBytes = 256 << 20;

constexpr double kTurntableSeconds = 8;
constexpr int kPanoramaWidth = 4096;

bool placesCamera(const DrawArguments& arguments) {
    return !arguments.camerasPath.empty() || arguments.eye || arguments.target;
}

/// A camera that was framed on the scene must see some of it.
void checkFramedStill(const FrameStats& still, const DrawArguments& arguments, const Stage& stage,
                      Console& console) {
    if (!isBlank(still))
        return;
    const std::string message =
        stage.streamsEntities
            ? "nothing was drawn: what is streamed loads only within its radius, which may need --cameras"
            : "nothing was drawn: the scene has no splat that is opaque enough to be seen from this camera";
    if (!arguments.view.allowLoss)
        throw Error(ErrorKind::loss, message + ". To save the blank picture, pass --allow-loss");
    console.warn(message);
}

/// Takes the frames of a command, and writes them as pictures or as a film, and their depth.
class FrameSink {
public:
    /// Throws at once if the names cannot take `count` frames.
    FrameSink(const RenderArguments& arguments, std::size_t count, const DrawOutputs& outputs,
              Console& console)
        : arguments_(arguments), outputs_(outputs), console_(console),
          threads_(console.threads > 0 ? console.threads : std::thread::hardware_concurrency()) {
        nameFiles(count);
        // This temporary Film only finds out, before the scene is loaded, whether there is an encoder.
        if (!pictures_)
            Film(arguments.out, {arguments.framesPerSecond(), outputs.options()});
    }

    /// Throws if a file is protected. Call it once the scene has been read.
    void begin(const std::vector<Camera>& cameras) {
        // A clip may have made many frames of one camera.
        nameFiles(cameras.size());
        for (const std::optional<PicturePaths>& paths : {pictures_, depths_})
            if (paths)
                outputs_.checkPictures(*paths, cameras.size());
        if (pictures_)
            return;
        const auto differs = [](const Camera& a, const Camera& b) {
            return a.width != b.width || a.height != b.height;
        };
        if (std::ranges::adjacent_find(cameras, differs) != cameras.end())
            throw Error(ErrorKind::invalidArgument,
                        "the cameras differ in size, and a film's frames cannot; give --size");
        JobControl control = Console::interruption();
        control.threads = console_.threads;
        film_.emplace(arguments_.out, Film::Options{arguments_.framesPerSecond(), outputs_.options()},
                      control);
    }

    /// Pictures are saved while the next are drawn.
    void add(const View& view) {
        Image picture = pictureOf(view, arguments_);
        std::vector<float> depth = depths_ ? view.depth() : std::vector<float>();
        const std::size_t most = std::min(threads_, kMostSavingBytes / picture.rgba.size());
        if (film_)
            film_->add(picture);
        saving_.push_back(std::async(
            std::launch::async, [this, own = std::move(picture), depth = std::move(depth), index = count_++] {
                if (pictures_)
                    writeImage(own, (*pictures_)[index], outputs_.options());
                if (depths_)
                    writeDepth(depth, own.width, own.height, (*depths_)[index], outputs_.options());
            }));
        waitUntil(threads_ > 1 ? most : 0);
    }

    void finish() {
        waitUntil(0);
        if (film_)
            film_->finish();
        if (std::error_code ignored;
            pictures_ && pictures_->isNumbered() && std::filesystem::exists((*pictures_)[count_], ignored))
            console_.warn((*pictures_)[count_] + " and any after it are left from before");
    }

    void summarise(const Device& device, const std::vector<SavedFrame>& frames) const {
        if (frames.size() == 1 && pictures_)
            console_.summary(fmt::format("{}: {} splats, drawn by {}", (*pictures_)[0],
                                         withCommas(frames[0].stats.drawn), device.name()));
        else
            console_.summary(fmt::format("{}: {} {}, drawn by {}", arguments_.out, frames.size(),
                                         pictures_ ? "pictures" : "frames", device.name()));
    }

private:
    void nameFiles(std::size_t count) {
        if (!namesFilm(arguments_.out))
            pictures_.emplace(arguments_.out, count);
        if (!arguments_.depthPath.empty())
            depths_.emplace(arguments_.depthPath, count, ".tif");
        if (pictures_ && depths_ &&
            std::filesystem::absolute((*pictures_)[0]).lexically_normal() ==
                std::filesystem::absolute((*depths_)[0]).lexically_normal())
            throw Error(ErrorKind::invalidArgument, "the picture and its depth need files of their own");
    }

    void waitUntil(std::size_t left) {
        for (; saving_.size() > left; saving_.pop_front())
            saving_.front().get();
    }

    const RenderArguments& arguments_;
    const DrawOutputs& outputs_;
    Console& console_;
    std::size_t threads_;
    std::optional<PicturePaths> pictures_;
    std::optional<PicturePaths> depths_;
    std::optional<Film> film_;
    std::size_t count_ = 0;

    /// Each future waits for its thread when it is destroyed, so a failure leaves no picture half written.
    std::deque<std::future<void>> saving_;
};

/// Returns how fast a clip plays. Pictures with only --time all show that moment, as views of a still do.
double speedOf(const RenderArguments& arguments, bool followsPath) {
    const bool plays = !arguments.time || arguments.fps || followsPath || namesFilm(arguments.out);
    return arguments.speed.value_or(plays ? 1 : 0);
}

/// Returns how many frames one camera takes: all that is left of the clip, or else one.
std::size_t framesOfOneCamera(const Scene& scene, double speed, const RenderArguments& arguments) {
    const std::optional<Clip> timeline = scene.timeline();
    const bool mayBeNumbered = !namesPicture(arguments.out) || arguments.out.find('%') != std::string::npos;
    const bool takesMany = namesFilm(arguments.out) || (mayBeNumbered && (arguments.fps || arguments.speed));
    if (!timeline || speed == 0 || !takesMany)
        return 1;
    // Without the margin, rounding could add a frame to a sequence that is filmed at its own rate.
    const double count =
        std::ceil((timeline->duration - arguments.view.time) / speed * arguments.framesPerSecond() - 1e-6);
    if (count < 1)
        throw Error(ErrorKind::invalidArgument,
                    fmt::format("--time: nothing is left to play at {:g} s, since the clip ends at {:.6g} s",
                                arguments.view.time, timeline->duration));
    if (count > kMaxSequenceFrames)
        throw Error(ErrorKind::limit, fmt::format("the clip would take {:.0f} frames, and the most is {}; "
                                                  "lower --fps or raise --speed",
                                                  count, withCommas(kMaxSequenceFrames)));
    return static_cast<std::size_t>(count);
}

/// Returns the number of automatic cameras. A film in which nothing moves is a turntable.
int usualCameraCount(const RenderArguments& arguments, bool moves) {
    return namesFilm(arguments.out) && !moves
               ? std::max(static_cast<int>(kTurntableSeconds * arguments.framesPerSecond()), 2)
               : 1;
}

std::vector<SavedFrame> drawFrames(Stage& stage, std::vector<Camera> cameras, double speed,
                                   const RenderArguments& arguments, FrameSink& sink, Console& console) {
    if (cameras.size() == 1)
        cameras.resize(framesOfOneCamera(stage.scene, speed, arguments), Camera(cameras.front()));
    const bool hasClip = stage.scene.timeline().has_value();
    const FrameKind kind = arguments.live ? FrameKind::live : FrameKind::still;
    sink.begin(cameras);
    ViewOptions options = arguments.view;
    options.keepDepth = !arguments.depthPath.empty();
    options.frameSeconds =
        namesFilm(arguments.out) ? static_cast<float>(1 / arguments.framesPerSecond()) : options.frameSeconds;
    View view(stage.scene, options);
    std::vector<SavedFrame> frames;
    for (const Camera& camera : cameras) {
        console.progress("draw", static_cast<double>(frames.size()) / static_cast<double>(cameras.size()));
        const double time =
            options.time + speed * static_cast<double>(frames.size()) / arguments.framesPerSecond();
        setTime(view, time);
        stage.prepare(camera, kind);
        FrameStats stats = drawChecked(view, camera, kind, arguments, console);
        // A clip may rightly begin with nothing to see.
        if (frames.empty() && kind == FrameKind::still && !placesCamera(arguments) && !hasClip)
            checkFramedStill(stats, arguments, stage, console);
        Console::throwIfInterrupted();
        sink.add(view);
        frames.push_back(
            {std::move(stats), stage.scene.bytesRead(), hasClip ? std::optional(time) : std::nullopt});
    }
    sink.finish();
    return frames;
}

/// Viewers of panoramas expect a level horizon, so a camera of our own keeps only its heading.
void makePanoramas(std::vector<Camera>& cameras, const std::optional<Vec3>& up,
                   const RenderArguments& arguments) {
    for (Camera& camera : cameras) {
        camera.projection = Projection::equirect;
        camera.width = arguments.size ? (*arguments.size)[0] : kPanoramaWidth;
        camera.height = arguments.size ? (*arguments.size)[1] : kPanoramaWidth / 2;
        if (!up)
            continue;
        const glm::dvec3 right(camera.rotation[0][0], camera.rotation[1][0], camera.rotation[2][0]);
        const glm::dvec3 ahead = glm::cross(glm::dvec3((*up)[0], (*up)[1], (*up)[2]), right);
        const Vec3 position = camera.position;
        camera.lookAt({}, {ahead.x, ahead.y, ahead.z}, *up);
        camera.position = position;
    }
}

void renderTopDown(const RenderArguments& arguments, const DrawOutputs& outputs, Console& console) {
    if (!namesPicture(arguments.out))
        throw Error(ErrorKind::invalidArgument, "an orthophoto is one picture: a .tif, .png, .jpg or .webp");
    const Device device(arguments.device);
    Stage stage = loadStage(device, arguments.sources, FrameKind::still, arguments, console);
    JobControl control = console.control();
    const FirstView first = stage.scene.firstView({.up = arguments.up}, control);
    if (!first.isUpSure)
        console.warn(doubtAbout(first.up));
    Camera camera = stage.scene.topDown(*arguments.topDown, arguments.up, Console::interruption());
    const auto heightOf = [&](const Vec3& point) {
        return std::inner_product(point.begin(), point.end(), first.up.begin(), 0.0);
    };
    const double rise = heightOf(arguments.eye.value_or(camera.position)) - heightOf(camera.position);
    camera.position = Transform{camera.rotation, camera.position}.apply(Vec3{0, 0, -rise});
    stage.prepare(camera, FrameKind::still);
    tellMoment(stage.scene, arguments, console);
    writeOrthophoto(stage.scene, camera, {arguments.out, arguments.depthPath, outputs.options()},
                    arguments.view, control);
    // The coordinates of a scene with a place are measured from that.
    const double base = stage.scene.georeference().place.value_or(Place{}).height;
    console.summary(fmt::format("{}: {}x{} pixels of {:g}, from a height of {:.10g}, drawn by {}",
                                arguments.out, camera.width, camera.height, *arguments.topDown,
                                base + heightOf(camera.position), device.name()));
}

} // namespace

void render(const RenderArguments& arguments, Console& console) {
    const DrawOutputs outputs(arguments, console);
    if (arguments.topDown)
        return renderTopDown(arguments, outputs, console);
    if (arguments.eyeSeparation && !arguments.depthPath.empty())
        throw Error(ErrorKind::invalidArgument, "--depth is of one eye, and cannot go with --stereo");
    if (arguments.isPanorama && (arguments.orthographicHeight || arguments.fieldOfView))
        throw Error(ErrorKind::invalidArgument,
                    "a panorama shows all around, and takes neither --ortho nor --fov");
    if (!arguments.statsPath.empty())
        outputs.checkReport(arguments.statsPath);
    std::vector<Camera> cameras = storedCameras(arguments, console.control());
    const double speed = speedOf(arguments, std::ranges::any_of(cameras, [](const Camera& camera) {
                                     return camera.keyframeSeconds.has_value();
                                 }));
    cameras = framesOf(cameras, arguments.framesPerSecond());
    FrameSink sink(arguments,
                   cameras.empty() ? arguments.orbit.value_or(usualCameraCount(arguments, false))
                                   : cameras.size(),
                   outputs, console);
    const Device device(arguments.device);
    Stage stage = loadStage(device, arguments.sources, arguments.live ? FrameKind::live : FrameKind::still,
                            arguments, console);
    const bool hasClip = stage.scene.timeline().has_value();
    std::optional<Vec3> up;
    if (cameras.empty()) {
        cameras = automaticCameras(stage.scene, arguments, usualCameraCount(arguments, hasClip && speed > 0),
                                   console);
        if (arguments.isPanorama)
            up = stage.scene.firstView({.up = arguments.up}, Console::interruption()).up;
    }
    if (arguments.isPanorama)
        makePanoramas(cameras, up, arguments);

    const std::vector<SavedFrame> frames = drawFrames(stage, cameras, speed, arguments, sink, console);
    if (frames.size() == 1 || speed == 0)
        tellMoment(stage.scene, arguments, console);
    if (!arguments.live && (placesCamera(arguments) || hasClip) &&
        std::ranges::all_of(frames, isBlank, &SavedFrame::stats))
        console.warn(std::string("nothing was drawn: none of the cameras sees the scene") +
                     (hasClip ? " at its moment" : ""));
    if (!arguments.statsPath.empty())
        outputs.writeReport(statsJson(device.name(), frames), arguments.statsPath);
    sink.summarise(device, frames);
}

void demo(const DemoArguments& arguments, Console& console) {
    if (arguments.out.empty() && showDemo(arguments, console))
        return;
    if (arguments.out.ends_with(".stipple")) {
        console.summary("Wrote " + cookDemo(arguments.out, console.control(), arguments.overwrite));
        return;
    }
    const RenderArguments rendering{arguments, arguments.out.empty() ? "stipple-demo.png" : arguments.out};
    const DrawOutputs outputs(arguments, console);
    std::vector<Camera> cameras = namedCameras(arguments, console);
    FrameSink sink(rendering, arguments.orbit.value_or(cameras.size()), outputs, console);
    const Device device(arguments.device);
    Stage stage{Scene(device, arguments.scene)};
    stage.scene.add(stage.scene.upload(makeDemoScene(), console.control()));
    if (cameras.empty())
        cameras = automaticCameras(stage.scene, arguments, 1, console);
    sink.summarise(device, drawFrames(stage, cameras, speedOf(rendering, false), rendering, sink, console));
}

} // namespace stipple::cli
