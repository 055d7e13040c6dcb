#pragma once

#include <stipple/clip.hpp>

#include <array>
#include <optional>

namespace stipple::viewer {

/// The viewer's clock tells what moment of the scene's clips is shown. Without a clip it stands still.
class Timeline {
public:
    static constexpr std::array kSpeeds{0.1, 0.25, 0.5, 1.0, 2.0, 4.0};

    explicit Timeline(double time = 0) : time_(time) {}

    /// The clip is what Scene::timeline() last gave. The time is kept within it.
    const std::optional<Clip>& clip() const { return clip_; }
    void setClip(const std::optional<Clip>& clip);

    double time() const { return time_; }

    /// Frames are counted from 0, at the clip's own rate.
    std::int64_t frame() const;
    std::int64_t frameCount() const;

    /// At the clip's end, playing starts again from the beginning.
    void play();
    void pause() { isPlaying_ = false; }
    bool isPlaying() const { return isPlaying_; }

    void seek(double time);

    /// Pauses at the start of the frame that is so many further on.
    void step(int frames);

    /// Takes the speed that is so many places further on in kSpeeds.
    void changeSpeed(int places);

    /// Call this when so many seconds have passed on the wall clock.
    void advance(double seconds);

    /// Returns the time that playing would reach after so many seconds.
    double timeAfter(double seconds) const;

    bool loops = true;
    double speed = 1;

    /// While the pointer holds the marker, playing waits.
    bool isHeld = false;

private:
    std::optional<Clip> clip_;
    double time_;
    bool isPlaying_ = false;
};

} // namespace stipple::viewer
