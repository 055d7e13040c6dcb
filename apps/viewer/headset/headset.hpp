#pragma once

#include "viewer/headset/controllers.hpp"
#include "viewer/headset/swapchain.hpp"

namespace stipple::viewer {

/// Runs the OpenXR session: it follows the session's state, and submits its frames.
class Headset {
public:
    static constexpr int kFramesInFlight = 2;

    /// A moment describes the frame that the runtime wants next.
    struct Moment {
        XrTime time = 0;
        double periodSeconds = 0;

        /// If this is false, nothing would be seen of a picture, and the eyes are not set.
        bool isSeen = false;

        std::array<XrView, 2> eyes{{{XR_TYPE_VIEW}, {XR_TYPE_VIEW}}};
    };

    /// Each eye has the size that the runtime recommends, unless one is given.
    Headset(const Runtime& runtime, Graphics& graphics, std::optional<Size> size);

    Size size() const { return size_; }
    bool takesDepth() const { return depth_.has_value(); }
    Sticks sticks() const { return controllers_.read(); }

    /// Follows the runtime's events, and waits until it wants a frame, which must then be given or skipped.
    /// Returns nothing, after a short pause, while it wants none.
    std::optional<Moment> waitForMoment();

    bool hasFocus() const { return state_ == XR_SESSION_STATE_FOCUSED; }
    bool hasEnded() const { return state_ == XR_SESSION_STATE_EXITING; }

    /// Asks the session to end, which it does within the next few frames.
    void leave();

    void skip(const Moment& moment);

    /// Draws both eyes, whose depth reaches as far as the Rig says, and returns what EmbeddedView::record()
    /// does. If `pair` is set it gets what the runtime was given, which takes a wait.
    std::optional<FrameStats> show(const Moment& moment, EmbeddedView& view,
                                   const std::array<Camera, 2>& cameras, Image* pair);

private:
    struct Flight {
        vk::raii::CommandBuffer commands;
        vk::raii::Fence done;
    };

    void followEvents();
    void enter(XrSessionState state);
    void waitFor(const Flight& flight) const;
    void endFrame(const Moment& moment, const XrCompositionLayerProjection* layer);
    void handOver(const Moment& moment);

    const Runtime& runtime_;
    Graphics& graphics_;
    Size size_;
    std::unique_ptr<XrSession_T, PFN_xrDestroySession> session_;
    XrSpace room_ = XR_NULL_HANDLE;
    Controllers controllers_;
    std::optional<Swapchain> color_;
    std::optional<Swapchain> depth_;
    vk::raii::CommandPool pool_;
    std::vector<Flight> flights_;
    std::size_t frames_ = 0;
    XrSessionState state_ = XR_SESSION_STATE_IDLE;
    bool isRunning_ = false;
};

} // namespace stipple::viewer
