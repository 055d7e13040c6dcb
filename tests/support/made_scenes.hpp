#pragma once

#include <stipple/splats.hpp>

// Scenes that are built as a trainer would leave them, in metres, with z up and the ground at 0.

namespace stipple::test {

/// A closed room of 6 by 4 by 2.6 around the origin, with a table, a cupboard and shelves.
Splats madeRoom();

/// A field of 60 by 40 with houses, poles and leafy trees.
Splats madeSite();

/// A figure of height 1 on a patch of ground. It has stripes on its +x side.
Splats madeStatue();

} // namespace stipple::test
