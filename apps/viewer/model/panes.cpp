#include "viewer/model/panes.hpp"

#include <algorithm>

namespace stipple::viewer {
namespace {

/// This ratio is the stereographers' rule of thumb.
constexpr double kDistancesPerEyeSeparation = 30;

} // namespace

Panes::Panes(const cli::DrawArguments& arguments)
    : eyeSeparation(arguments.eyeSeparation), panes_{{{arguments.view}, {arguments.view}}},
      layout_(eyeSeparation ? Layout::stereo : Layout::single) {}

void Panes::setLayout(Layout layout) {
    if (layout == layout_)
        return;
    panes_[1 - active_].navigator = active().navigator;
    layout_ = layout;
    active_ = layout == Layout::split ? 1 : 0;
    for (Pane& pane : panes_)
        pane.options.debug.freezeCulling = false;
}

Size Panes::pictureSize(Size window) const {
    return {std::max(window.width / static_cast<int>(pictureCount()), 1), std::max(window.height, 1)};
}

void Panes::reset(const Pose& pose) {
    for (Pane& pane : panes_) {
        pane.navigator.jumpTo(pose);
        pane.frozenAt.reset();
    }
}

void Panes::setScene(const glm::dvec3& up, double reach) {
    reach_ = reach;
    for (Pane& pane : panes_)
        pane.navigator.setScene(up, reach);
}

void Panes::advance(double seconds) {
    if (linksCameras)
        panes_[1 - active_].navigator = active().navigator;
    for (Pane& pane : panes_) {
        pane.navigator.advance(seconds);
        if (!pane.options.debug.freezeCulling)
            pane.frozenAt.reset();
        else if (!pane.frozenAt)
            pane.frozenAt = pane.navigator.pose();
    }
}

bool Panes::isGliding() const {
    return std::ranges::any_of(
        panes_, [](const Pane& pane) { return pane.navigator.pose() != pane.navigator.goal(); });
}

double Panes::eyeSeparationInUse() const {
    return eyeSeparation.value_or(reach_ / kDistancesPerEyeSeparation);
}

Request Panes::request(Size window, double scale) const {
    const auto scaled = [&](int side) { return std::max(static_cast<int>(std::lround(side * scale)), 1); };
    const Size whole = pictureSize(window);
    const Size size{scaled(whole.width), scaled(whole.height)};
    const auto cameraAt = [&](const Pose& pose) {
        // Rounding must not change what the picture takes in.
        Camera camera = pose.camera(size, lens);
        camera.fx = pose.camera(whole, lens).fx * (static_cast<double>(size.width) / whole.width);
        return camera;
    };

    Request request;
    for (const Pane& pane : std::span(panes_).first(layout_ == Layout::split ? 2 : 1))
        request.shots.push_back({cameraAt(pane.navigator.pose()), pane.options,
                                 pane.frozenAt ? std::optional(cameraAt(*pane.frozenAt)) : std::nullopt});
    if (layout_ == Layout::stereo)
        request.eyeSeparation = eyeSeparationInUse();
    return request;
}

} // namespace stipple::viewer
