#pragma once

#include "viewer/model/panes.hpp"
#include "viewer/model/resolution.hpp"

namespace stipple::viewer {

/// A sample holds the figures of one frame for the plots.
struct Sample {
    double time = 0;
    double bytesRead = 0;

    double seconds = 0;
    double splats = 0;
    double poolBytes = 0;
    double bytesPerSecond = 0;
};

/// Decides when a frame is drawn, and how large: small and coarse while things move on a slow device, whole
/// once they rest, and not at all when the picture has settled. One frame is under way at a time.
class FrameLoop {
public:
    static constexpr std::size_t kSamplesKept = 120;

    /// Takes a frame that has ended, and starts the next if one is due. Throws what drawing threw, and then
    /// waits for a change before it tries again.
    void update(Studio& studio, const Panes& panes, const Document& document, Size window);

    void noteSceneChange() { isSceneChanged_ = true; }

    /// Forgets all frames, so that the loop can serve another studio.
    void restart();

    /// The frame has no pictures until one has been drawn.
    const Frame& latest() const { return latest_; }
    const std::deque<Sample>& samples() const { return samples_; }

    /// Returns whether the latest picture is the last until something changes.
    bool isAtRest() const { return !drawing_.valid() && scale_ == 1 && latest_.isSettled; }

    /// Returns whether a picture that moves would still be good to look at.
    bool isQuick() const { return resolution_.scale() >= 0.5; }

    bool lowersResolution = true;

private:
    void take(Frame frame);
    bool isNextDue() const;

    Resolution resolution_;
    std::future<Frame> drawing_;
    Frame latest_;
    std::deque<Sample> samples_;

    /// The request of the last frame that was started is kept as it would be at full size.
    Request request_;
    double scale_ = 1;

    /// This is the most splats that one view drew in the last frame of full size.
    std::uint64_t wholeSplats_ = 0;

    bool isSceneChanged_ = false;
    double changedAt_ = 0;
};

} // namespace stipple::viewer
