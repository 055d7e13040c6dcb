#pragma once

#include <stipple/clip.hpp>

#include <optional>
#include <string>
#include <vector>

// These functions place the clips of a scene's entities on the one clock of its views.

namespace stipple::inline formats {

/// Returns whether the clock's numbers are small enough to calculate with.
bool isInRange(const EntityClock& clock);

/// Makes `timeline` last until an entity has played its clip through, at a rate that shows each of its
/// frames. A clock that stands still adds nothing.
void includeInTimeline(std::optional<Clip>& timeline, const Clip& clip, const EntityClock& clock);

/// A pass is a stretch of the timeline in which an entity plays its clip at most once, or holds one moment of
/// it.
struct Pass {
    double start = -Motion::kForever;
    double end = Motion::kForever;

    /// The timeline shows `offset + scale * seconds` when the clip is at `seconds`.
    double scale = 1;
    double offset = 0;

    std::optional<double> heldSeconds;

    /// Moves a motion from the clip's clock to the timeline, and limits it to this stretch.
    void place(Motion& motion, const Clip& timeline) const;

    bool operator==(const Pass&) const = default;
};

/// Returns the passes that fill the timeline. Throws ErrorKind::limit, about `name`, if a loop takes too
/// many.
std::vector<Pass> passesOf(const Clip& clip, const EntityClock& clock, const Clip& timeline,
                           const std::string& name);

/// Returns whether the entity shows whole frames that begin and end with those of the timeline.
bool keepsFramesOf(const Clip& timeline, const Clip& clip, const EntityClock& clock);

} // namespace stipple::inline formats
