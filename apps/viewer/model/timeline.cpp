#include "viewer/model/timeline.hpp"

#include <algorithm>
#include <cmath>

namespace stipple::viewer {
namespace {

/// The start of a frame, times the rate, may fall this far short of the frame's number.
constexpr double kRounding = 1e-6;

} // namespace

void Timeline::setClip(const std::optional<Clip>& clip) {
    clip_ = clip;
    isPlaying_ = isPlaying_ && clip;
    seek(time_);
}

std::int64_t Timeline::frameCount() const {
    return clip_ ? std::max<std::int64_t>(
                       std::llround(std::ceil(clip_->duration * clip_->frameRate - kRounding)), 1)
                 : 1;
}

std::int64_t Timeline::frame() const {
    return clip_ ? std::min(static_cast<std::int64_t>(time_ * clip_->frameRate + kRounding), frameCount() - 1)
                 : 0;
}

void Timeline::play() {
    if (!clip_)
        return;
    if (time_ >= clip_->duration)
        time_ = 0;
    isPlaying_ = true;
}

void Timeline::seek(double time) {
    if (clip_)
        time_ = std::clamp(time, 0.0, clip_->duration);
}

void Timeline::step(int frames) {
    if (!clip_)
        return;
    pause();
    const std::int64_t count = frameCount();
    const std::int64_t wanted = frame() + frames;
    const std::int64_t reached =
        loops ? (wanted % count + count) % count : std::clamp<std::int64_t>(wanted, 0, count - 1);
    seek(static_cast<double>(reached) / clip_->frameRate);
}

void Timeline::changeSpeed(int places) {
    const std::ptrdiff_t place = std::ranges::lower_bound(kSpeeds, speed) - kSpeeds.begin() + places;
    speed = kSpeeds[std::clamp<std::ptrdiff_t>(place, 0, std::ssize(kSpeeds) - 1)];
}

void Timeline::advance(double seconds) {
    if (!isPlaying_ || isHeld)
        return;
    time_ = timeAfter(seconds);
    isPlaying_ = loops || time_ < clip_.value().duration;
}

double Timeline::timeAfter(double seconds) const {
    if (!clip_ || clip_->duration <= 0)
        return time_;
    const double time = time_ + speed * seconds;
    return loops && time > clip_->duration ? std::fmod(time, clip_->duration)
                                           : std::min(time, clip_->duration);
}

} // namespace stipple::viewer
