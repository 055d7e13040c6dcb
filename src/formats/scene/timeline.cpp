#include "formats/scene/timeline.hpp"

#include "core/fail.hpp"
#include "core/motion.hpp"

#include <utility>

namespace stipple::inline formats {
namespace {

/// Each pass is a copy of the clip's splats.
constexpr double kMostPasses = 1000;

/// Returns the pass in which the clip is at `offset + rate * time`. An end beyond the timeline's is left
/// open.
Pass playing(const Clip& clip, double offset, double rate, const Clip& timeline) {
    const auto [start, end] = std::minmax({-offset / rate, (clip.duration - offset) / rate});
    Pass pass{.scale = 1 / rate, .offset = -offset / rate};
    // Backwards, the moment at which two passes meet still belongs to the earlier.
    const double delay = rate < 0 ? secondsOf(1) : 0;
    if (tickOf(start + delay) > 0)
        pass.start = start + delay;
    if (tickOf(end + delay) < periodOf(timeline).end)
        pass.end = end + delay;
    return pass;
}

} // namespace

bool isInRange(const EntityClock& clock) {
    return std::abs(clock.offset) <= kLatestTime && std::abs(clock.rate) <= kLatestTime;
}

void includeInTimeline(std::optional<Clip>& timeline, const Clip& clip, const EntityClock& clock) {
    const auto& [offset, rate, loops] = clock;
    if (rate == 0)
        return;
    const double end =
        loops ? clip.duration / std::abs(rate) : ((rate > 0 ? clip.duration : 0) - offset) / rate;
    const double frameRate = std::min(clip.frameRate * std::abs(rate), kMaxFrameRate);
    const Clip seen{end > 0 ? std::max(end, 1 / kMaxFrameRate) : 1 / frameRate, frameRate, clip.isSequence};
    const Clip before = timeline.value_or(seen);
    timeline = {std::max(before.duration, seen.duration), std::max(before.frameRate, seen.frameRate),
                before.isSequence && seen.isSequence};
}

void Pass::place(Motion& motion, const Clip& timeline) const {
    retime(motion, scale, offset);
    if (scale < 0) {
        motion.fade = -motion.fade;
        motion.start = std::exchange(motion.end, motion.start + secondsOf(1)) + secondsOf(1);
    }
    motion.start = std::max(motion.start, start);
    motion.end = std::min(motion.end, end);
    // Rounding must not move a window off the tick on which a frame begins.
    for (double* time : {&motion.start, &motion.end})
        if (timeline.isSequence && std::isfinite(*time))
            *time = secondsOf(tickOf(std::round(*time * timeline.frameRate) / timeline.frameRate));
}

std::vector<Pass> passesOf(const Clip& clip, const EntityClock& clock, const Clip& timeline,
                           const std::string& name) {
    const auto& [offset, rate, loops] = clock;
    if (rate == 0)
        return {{.heldSeconds = clipSecondsOf(clock, clip, 0)}};
    std::vector<Pass> passes;
    if (loops) {
        const double begin = clipSecondsOf(clock, clip, 0);
        const auto [least, greatest] = std::minmax({begin, begin + rate * timeline.duration});
        if ((greatest - least) / clip.duration > kMostPasses)
            fail(ErrorKind::limit,
                 "{}: loops more than the limit of {} times before the other clips end, so they cannot be "
                 "merged "
                 "into one; keep the scene file, or write its frames",
                 name, kMostPasses);
        for (double turn = std::floor(least / clip.duration); turn * clip.duration <= greatest; ++turn)
            passes.push_back(playing(clip, begin - turn * clip.duration, rate, timeline));
    } else {
        const Pass own = playing(clip, offset, rate, timeline);
        passes = {{.end = own.start, .heldSeconds = rate > 0 ? 0 : clip.duration},
                  own,
                  {.start = own.end, .heldSeconds = rate > 0 ? clip.duration : 0}};
    }
    std::erase_if(passes, [&](const Pass& pass) {
        return overlapOf({tickOf(pass.start), tickOf(pass.end)}, periodOf(timeline)).empty();
    });
    return passes;
}

bool keepsFramesOf(const Clip& timeline, const Clip& clip, const EntityClock& clock) {
    const double skipped = clock.offset * clip.frameRate;
    return clock.rate == 0 || (clip.isSequence && clip.frameRate * clock.rate == timeline.frameRate &&
                               std::abs(skipped - std::round(skipped)) < 1e-6);
}

} // namespace stipple::inline formats
