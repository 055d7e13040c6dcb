#pragma once

#include <stipple/splats.hpp>

#include <cstddef>
#include <cstdint>

namespace stipple::test {

struct RandomSplats {
    std::size_t count = 1000;
    int shDegree = 0;
    std::uint32_t seed = 1;
    float minLogScale = -5;
    float maxLogScale = -2.5;
};

/// Anisotropic splats of any colour, rotation and opacity, with centres in the cube from -1 to 1.
Splats randomSplats(const RandomSplats& recipe);

} // namespace stipple::test
