#pragma once

#include "core/extent.hpp"
#include "core/time.hpp"

#include <stipple/splats.hpp>

// These functions evaluate the formula of <stipple/clip.hpp> on the CPU. render/passes/motion.glsl has it for
// the GPU.

namespace stipple::inline core {

/// MotionTerms says which terms of the formula some splats may use, beside a velocity and a fade.
struct MotionTerms {
    /// Some splat has an acceleration, a jerk or a spin.
    bool curves = false;

    /// Some splat has a start or an end.
    bool hasWindows = false;

    MotionTerms operator|(const MotionTerms& other) const {
        return {curves || other.curves, hasWindows || other.hasWindows};
    }
};

MotionTerms termsOf(std::span<const Motion> motions);

/// Throws ErrorKind::limit, about `name`, unless the clip's length and rate are within the limits.
void checkClip(const Clip& clip, const std::string& name);

inline Period windowOf(const Motion& motion) {
    return {tickOf(motion.start), tickOf(motion.end)};
}

/// Whether the splat neither moves nor fades, though it may come and go.
bool isMotionless(const Motion& motion);

/// Returns the part of `period` in which the splat can be seen, which may be empty.
Period lifeOf(const Splat& splat, const Motion& motion, const Period& period);

/// Returns how far the splat has moved at `d` seconds after its own time.
glm::dvec3 displacementOf(const Motion& motion, double d);

/// Returns a box around the splat's centre for all of `life`, without a reach.
Extent pathOf(const Splat& splat, const Motion& motion, const Period& life);

/// Writes the same path and turn around another time. That also moves the middle of the fade, which is for
/// the caller to mind.
void recentre(Splat& splat, Motion& motion, double time);

/// Turns a clip's splats into a still of one moment, without those that cannot be seen then.
void freeze(Splats& splats, const Instant& instant);

/// Turns a motion on one clock into the same on a clock that shows `offset + scale * time`. `scale` is above
/// 0.
void retime(Motion& motion, double scale, double offset);

} // namespace stipple::inline core
