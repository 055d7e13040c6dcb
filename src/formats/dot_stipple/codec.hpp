#pragma once

#include "io/bytes.hpp"

#include <stipple/splats.hpp>

// A node's content: a column of whole numbers for each value of a splat, in planes of bytes, under Zstandard.

namespace stipple::inline formats::dot_stipple {

/// No colour coefficient is stored beyond this.
inline constexpr float kMaxCoefficient = 1e5F;

/// The steps to which values are rounded. They fix the error and not the range, so an outlier costs the other
/// splats nothing.
struct Steps {
    float position = 0;
    float logScale = 0;
    float rotation = 0;
    float rootOfOpacity = 0;
    float dc = 0;
    float sh = 0;

    /// A splat with a longer axis than this shows the rounding of its shape over many pixels, so its scales
    /// and rotation get steps that are a quarter as wide.
    float preciseAboveLogScale = 0;
};

/// Keeps the splats' order, in which neighbours in space should follow each other. Values must be finite, but
/// for the log scales of flat axes.
Bytes encodeContent(const Splats& splats, const Steps& steps);

/// Decodes `count` splats of `storedShDegree` with the degree that `into` has, which is no higher. Any bytes
/// are safe: returns false unless they are such content, and all its values are finite.
[[nodiscard]] bool decodeContent(ByteView bytes, std::size_t count, int storedShDegree, Splats& into);

} // namespace stipple::inline formats::dot_stipple
