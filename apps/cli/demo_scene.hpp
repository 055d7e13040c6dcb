#pragma once

#include <stipple/splats.hpp>

namespace stipple::cli {

/// Returns a cherry tree by a pond on a floating island, with sunlight and shadow baked in. The sky is toward
/// -y. It is a clip that loops without a seam, in which petals fall and the water glints.
Splats makeDemoScene();

} // namespace stipple::cli
