#pragma once

#include "formats/dot_stipple/codec.hpp"
#include "formats/dot_stipple/columns.hpp"

// The columns that moving splats have before those of still ones.

namespace stipple::inline formats::dot_stipple {

std::size_t motionColumnsOf(Movement movement);

/// Leaves each splat with the position and the rotation that its own columns are to have, and spoils the
/// motions.
void encodeMotions(Splats& splats, const NodeRecord& node, const Steps& steps, ColumnWriter& columns);

/// The first reads the columns. Once a splat's own have been read too, the second makes sense of both.
void decodeMotions(ColumnReader& columns, const NodeRecord& node, std::span<Motion> motions);
void finishMotion(Splat& splat, Motion& motion);

} // namespace stipple::inline formats::dot_stipple
