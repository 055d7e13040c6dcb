#pragma once

#include "support/random_splats.hpp"

namespace stipple::test {

/// Random splats that move, curve, spin and fade in a clip of so many seconds. A tenth of them never fade.
Splats movingSplats(const RandomSplats& recipe, double duration);

/// A patterned, opaque sheet from -1 to 1 in x and y, whose halves slide past each other. Its splats keep
/// giving way to new ones, as a trainer's do.
Splats slidingSheet(std::size_t count, double duration);

/// Returns one moment by the formula of <stipple/clip.hpp>. It shares no code with the product.
Splats momentOf(const Splats& clip, double time);

} // namespace stipple::test
