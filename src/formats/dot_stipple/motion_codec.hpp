#pragma once

#include "formats/dot_stipple/codec.hpp"
#include "formats/dot_stipple/columns.hpp"

// Moving splats have these columns before those of still ones.

namespace stipple::inline formats::dot_stipple {

std::size_t motionColumnsOf(Movement movement);

/// Leaves each splat with the position and the rotation that its own columns are to have, and spoils the
/// motions.
void encodeMotions(Splats& splats, const NodeRecord& node, const Steps& steps, ColumnWriter& columns);

/// decodeMotions() reads the columns of motion. Once a splat's own columns have been read too, finishMotion()
/// combines the two.
void decodeMotions(ColumnReader& columns, const NodeRecord& node, std::span<Motion> motions);
void finishMotion(Splat& splat, Motion& motion);

} // namespace stipple::inline formats::dot_stipple
