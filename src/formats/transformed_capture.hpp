#pragma once

#include "formats/splat_reader.hpp"

// These functions update a stream's header when its splats are moved.

namespace stipple::inline formats {

/// Returns the median of the centres along each axis, or zero if there are none.
Vec3 medianOf(std::span<const Splat> splats);

/// Makes a capture true of splats that have been through `transform`, but for its origin. It loses its
/// georeference.
void transformCapture(Capture& capture, const Transform& transform);

} // namespace stipple::inline formats
