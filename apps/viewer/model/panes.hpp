#pragma once

#include "viewer/camera/navigator.hpp"
#include "viewer/model/studio.hpp"

namespace stipple::viewer {

enum class Layout { single, split, stereo };

/// Shares the window between pictures, and holds the camera and options of each.
class Panes {
public:
    struct Pane {
        ViewOptions options;
        Navigator navigator;
        std::optional<Pose> frozenAt;
    };

    explicit Panes(const cli::DrawArguments& arguments);

    Layout layout() const { return layout_; }

    /// The second half of a split starts with the first one's camera.
    void setLayout(Layout layout);

    std::size_t pictureCount() const { return layout_ == Layout::single ? 1 : 2; }
    Size pictureSize(Size window) const;

    /// Both pictures of a stereo pair are of one pane.
    const Pane& paneOf(std::size_t picture) const { return panes_[layout_ == Layout::split ? picture : 0]; }

    /// The active pane is the one that input and the panels act on.
    std::size_t activeIndex() const { return active_; }
    Pane& active() { return panes_[active_]; }
    void activate(std::size_t picture) { active_ = layout_ == Layout::split ? picture : 0; }

    /// Starts every camera afresh.
    void reset(const Pose& pose);
    void setScene(const glm::dvec3& up, double reach);

    void advance(double seconds);
    bool isGliding() const;

    /// Returns a request for pictures at `scale` of their size in the window.
    Request request(Size window, double scale = 1) const;

    void setCrop(const Crop& crop) { panes_[0].options.crop = panes_[1].options.crop = crop; }
    void setTime(double time) { panes_[0].options.time = panes_[1].options.time = time; }

    Lens lens;
    bool linksCameras = true;

    /// By default the separation suits the size of the scene.
    std::optional<double> eyeSeparation;
    double eyeSeparationInUse() const;

private:
    std::array<Pane, 2> panes_;
    Layout layout_;
    std::size_t active_ = 0;
    double reach_ = 1;
};

} // namespace stipple::viewer
