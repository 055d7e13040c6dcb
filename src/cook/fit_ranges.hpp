#pragma once

#include <stipple/splats.hpp>

namespace stipple::inline cooking {

/// Replaces what a .untoldgs chunk cannot hold by what looks most like it: colour outside 0..1, opacity above
/// 1, and axes so thin that they would take the others' precision. Other splats are left as they are.
void fitToUntoldgs(Splats& chunk);

} // namespace stipple::inline cooking
