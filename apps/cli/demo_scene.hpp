#pragma once

#include <stipple/splats.hpp>

namespace stipple::cli {

/// A cherry tree by a pond on a floating island, with sunlight and shadow baked in. The sky is toward -y.
Splats makeDemoScene();

} // namespace stipple::cli
