#include "support/random_splats.hpp"

#include "core/math.hpp"

#include <random>

namespace stipple::test {

Splats randomSplats(const RandomSplats& recipe) {
    std::mt19937 engine(recipe.seed);
    const auto fill = [&](std::span<float> values, float low, float high) {
        for (float& value : values)
            value = std::lerp(low, high, static_cast<float>(engine() >> 8) * 0x1p-24F);
    };
    Splats splats;
    splats.shDegree = recipe.shDegree;
    splats.resize(recipe.count);
    for (Splat& splat : splats.items) {
        fill(splat.position, -1, 1);
        fill(splat.logScale, recipe.minLogScale, recipe.maxLogScale);
        fill(splat.rotation, -1, 1);
        splat.rotation = toWxyz(glm::normalize(toQuat(splat.rotation)));
        fill(splat.dc, -1.7F, 1.7F);
        fill({&splat.opacity, 1}, 0.05F, 1);
    }
    fill(splats.sh, -0.25F, 0.25F);
    return splats;
}

} // namespace stipple::test
