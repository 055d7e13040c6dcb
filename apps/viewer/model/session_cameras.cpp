// This file has the keyframes, and the moves of the camera that depend on the scene.

#include "viewer/model/session.hpp"

#include <utility>

namespace stipple::viewer {

OrbitOptions Session::framingOptions() {
    const Size size = panes.pictureSize(window_);
    OrbitOptions options{.width = size.width, .height = size.height, .up = up_};
    options.verticalDegrees = isFramed_ ? panes.active().navigator.goal().verticalDegrees()
                                        : arguments_.fieldOfView.value_or(options.verticalDegrees);
    return options;
}

void Session::startFraming() {
    OrbitOptions options = framingOptions();
    const bool hasTurntable = !isFramed_ && namedCameras_.empty() && arguments_.orbit;
    options.count = arguments_.orbit.value_or(1);
    cli::DrawArguments flags = arguments_;
    if (isFramed_) {
        flags.eye = flags.target = std::nullopt;
        flags.fieldOfView = options.verticalDegrees;
    }
    // What is hidden is no part of the subject, so the edits that are on their way come first.
    const std::shared_future<void> edits = studio_->apply({});
    tasks_.start(Tasks::Kind::loading, "Finding the subject",
                 [=, this, scene = studio_->scene()](const JobControl& control) {
                     edits.wait();
                     OrbitOptions placed = options;
                     const FirstView framing = cli::firstViewOf(scene, placed, flags, control);
                     const std::vector<Camera> turntable =
                         hasTurntable ? scene.orbit(placed, control) : std::vector<Camera>();
                     return [=, this] { takeFraming(framing, turntable); };
                 });
}

void Session::takeFraming(const FirstView& framing, std::vector<Camera> keyframes) {
    const glm::dvec3 subject = toGlm(framing.target);
    const Pose pose = Pose::of(framing.camera, subject);
    panes.setScene(toGlm(framing.up), pose.distance);
    kind_ = framing.kind;
    if (!framing.isUpSure)
        notices.post({Notice::Kind::news, "It is not sure which way is up. U turns the scene", "up"});
    stop();
    if (std::exchange(isFramed_, true)) {
        panes.active().navigator.glideTo(pose);
        return;
    }

    if (!namedCameras_.empty())
        keyframes = std::exchange(namedCameras_, {});
    Camera first = keyframes.empty() ? framing.camera : keyframes.front();
    cli::applyLensFlags(first, arguments_);
    panes.lens = {first.projection, first.nearPlane};
    panes.reset(Pose::of(first, subject));
    for (Camera& camera : keyframes)
        cli::applyLensFlags(camera, arguments_);
    path = CameraPath::of(keyframes, subject);
    keyframe_ = 0;
    undoStack_.reset(edits());
    hasOpenEdit_ = false;
}

Bounds Session::boundsOf(std::span<const Item> items) const {
    Bounds box;
    for (const Item& item : items)
        for (const Piece& piece : item.pieces)
            if (item.isLoaded)
                box.include(
                    (item.listed.transform * piece.transform).apply(studio_->scene().bounds(piece.entity)));
    return box;
}

void Session::frameItem(const Item& item) {
    Navigator& navigator = panes.active().navigator;
    if (const Bounds box = boundsOf({&item, 1}); !box.empty())
        navigator.glideTo(frameBox(navigator.goal(), box));
}

void Session::setUp(const std::optional<Vec3>& up) {
    up_ = up;
    hasOpenEdit_ = true;
    frameAll();
}

void Session::focusAt(std::size_t picture, double x, double y) {
    if (studio_)
        pick_ = studio_->pick(picture, x, y);
    pickMeasures_ = false;
}

void Session::measureAt(std::size_t picture, double x, double y) {
    focusAt(picture, x, y);
    pickMeasures_ = true;
}

void Session::takePick() {
    if (!isReady(pick_))
        return;
    notices.attempt([&] {
        const std::optional<Pick> pick = pick_.get();
        if (pick && pickMeasures_) {
            measured.resize(measured.size() % 2);
            measured.push_back(MeasuredPoint::at(pick->position, studio_->scene().georeference()));
        } else if (pick) {
            panes.active().navigator.focus(toGlm(pick->position), panes.lens.projection);
        }
    });
}

void Session::openCameraPath(const std::string& file) {
    tasks_.start(Tasks::Kind::checking, "Opening " + nameOf(file), [=, this](const JobControl& control) {
        return [this, cameras = readCameras(file, control)] {
            path = CameraPath::of(cameras, panes.active().navigator.goal().pivot());
            hasOpenEdit_ = true;
            isPathUnsaved_ = false;
            goToKeyframe(0);
        };
    });
}

void Session::addKeyframe() {
    keyframe_ = path.keyframes.size();
    path.keyframes.push_back(panes.active().navigator.goal());
    notePathEdit();
    notices.post({Notice::Kind::news, "Added keyframe " + std::to_string(keyframe_ + 1), "keyframe"});
}

void Session::removeKeyframe(std::size_t index) {
    stop();
    path.keyframes.erase(path.keyframes.begin() + static_cast<std::ptrdiff_t>(index));
    keyframe_ = index > 0 ? index - 1 : 0;
    notePathEdit();
}

void Session::goToKeyframe(std::size_t index) {
    stop();
    keyframe_ = index;
    panes.active().navigator.glideTo(path.keyframes[index]);
}

void Session::play() {
    if (path.keyframes.size() < 2) {
        notices.tell("A path needs two keyframes: K adds one");
        return;
    }
    playedSeconds_ = 0;
    timeline.play();
}

void Session::advancePlayback(double seconds) {
    if (!playedSeconds_)
        return;
    panes.active().navigator.jumpTo(path.at(*playedSeconds_));
    if (*playedSeconds_ >= path.seconds())
        stop();
    else
        *playedSeconds_ += seconds;
}

} // namespace stipple::viewer
