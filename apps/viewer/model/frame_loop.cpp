#include "viewer/model/frame_loop.hpp"

#include "viewer/clock.hpp"

#include <algorithm>
#include <utility>

namespace stipple::viewer {
namespace {

/// Input that pauses for less than this still counts as movement.
constexpr double kRestSeconds = 0.25;

/// Frames that only wait for a server are drawn this far apart.
constexpr double kPollSeconds = 0.1;

/// Data comes in bursts, so its rate is taken over this long.
constexpr double kRateSeconds = 1;

} // namespace

void FrameLoop::restart() {
    lowersResolution = std::exchange(*this, {}).lowersResolution;
}

void FrameLoop::take(Frame frame) {
    latest_ = std::move(frame);
    resolution_.noteFrame(scale_, latest_.seconds);
    if (scale_ == 1)
        wholeSplats_ = std::ranges::max(latest_.stats, {}, &FrameStats::drawn).drawn;

    Sample sample{.time = now(),
                  .bytesRead = static_cast<double>(latest_.bytesRead),
                  .seconds = latest_.seconds,
                  .poolBytes = static_cast<double>(latest_.memory.pool)};
    for (const FrameStats& stats : latest_.stats)
        sample.splats += static_cast<double>(stats.drawn);
    if (!samples_.empty()) {
        const Sample& earlier = *std::find_if(samples_.begin(), samples_.end() - 1, [&](const Sample& each) {
            return sample.time - each.time <= kRateSeconds;
        });
        sample.bytesPerSecond = (sample.bytesRead - earlier.bytesRead) / (sample.time - earlier.time);
    }
    if (samples_.size() == kSamplesKept)
        samples_.pop_front();
    samples_.push_back(sample);
}

/// Returns whether a frame is due even though nothing has changed.
bool FrameLoop::isNextDue() const {
    if (scale_ < 1)
        return now() - changedAt_ >= kRestSeconds;
    return !latest_.isSettled && (!latest_.waitsForData || now() - samples_.back().time >= kPollSeconds);
}

void FrameLoop::update(Studio& studio, const Panes& panes, const Document& document, Size window) {
    if (isReady(drawing_)) {
        try {
            take(drawing_.get());
        } catch (...) {
            scale_ = 1;
            latest_.isSettled = true;
            throw;
        }
    }
    if (drawing_.valid() || window.empty())
        return;

    Request wanted = panes.request(window);
    const bool hasChanged = std::exchange(isSceneChanged_, false) || wanted != request_;
    if (!hasChanged && !isNextDue())
        return;
    changedAt_ = hasChanged ? now() : changedAt_;
    // What frozen culling chose would not outlast a change of budget.
    const bool isFrozen =
        std::ranges::any_of(wanted.shots, [](const Shot& shot) { return shot.frozenCamera.has_value(); });
    scale_ = hasChanged && lowersResolution && !isFrozen ? resolution_.scale() : 1;
    request_ = std::move(wanted);

    Request request = panes.request(window, scale_);
    for (Shot& shot : request.shots) {
        if (std::uint64_t& budget = shot.options.detail.budget; scale_ < 1)
            budget = std::min(budget > 0 ? budget : UINT64_MAX,
                              resolution_.budget(wholeSplats_, document.uncutSplats()));
    }
    drawing_ = studio.draw(std::move(request));
}

} // namespace stipple::viewer
