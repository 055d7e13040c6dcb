#pragma once

#include "formats/dot_stipple/layout.hpp"
#include "io/bytes.hpp"

#include <stipple/splats.hpp>

// A node's content has a column for each value of a splat.

namespace stipple::inline formats::dot_stipple {

/// No colour coefficient is stored beyond this.
inline constexpr float kMaxCoefficient = 1e5F;

/// Values are rounded to these steps. They fix the error and not the range, so an outlier costs the other
/// splats nothing.
struct Steps {
    float position = 0;
    float logScale = 0;
    float rotation = 0;
    float rootOfOpacity = 0;
    float dc = 0;
    float sh = 0;

    /// These steps are for what a term of motion adds to a position, and to a rotation, while the splat
    /// shows.
    float displacement = 0;
    float spin = 0;

    /// A splat with a longer axis than this shows its rounding over many pixels, so its scales, rotation and
    /// SH get finer steps.
    float preciseAboveLogScale = 0;

    /// Packing thoroughly saves about 3%, and loses nothing but time.
    bool packsThoroughly = false;
};

/// Keeps the splats' order, in which neighbours in space should follow each other. Values must be finite, but
/// for the log scales of flat axes. `node` gives the movement and the period.
Bytes encodeContent(Splats splats, const NodeRecord& node, const Steps& steps);

/// Decodes the node's splats of `storedShDegree` with the degree that `into` has, which is no higher. `into`
/// must be a clip if they move. Any bytes are safe: returns false unless they are such content, and all its
/// values are finite.
[[nodiscard]] bool decodeContent(ByteView bytes, const NodeRecord& node, int storedShDegree, Splats& into);

} // namespace stipple::inline formats::dot_stipple
