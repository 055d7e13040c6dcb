// Pictures of busy scenes, against the oracle and against each other.

#include "core/bake.hpp"
#include "core/splat_arrays.hpp"
#include "render/gpu_test.hpp"
#include "render/tuning.hpp"
#include "support/random_splats.hpp"

#include <cmath>
#include <limits>

namespace stipple::test {
namespace {

GPU_TEST_SUITE(Pictures);

const Camera kCamera = cameraAt({1.2, -1, -2.4});

TEST_P(Pictures, EveryShDegreeMatchesTheOracle) {
    for (int degree = 0; degree <= kMaxShDegree; ++degree)
        EXPECT_TRUE(matchesOracle({{randomSplats({.count = 3000, .shDegree = degree})}}, kCamera)) << degree;
}

TEST_P(Pictures, EveryOptionMatchesTheOracle) {
    Splats splats = randomSplats({.count = 3000, .shDegree = 1});
    EXPECT_TRUE(matchesOracle({{splats}}, kCamera, {.background = {0.9F, 0.5F, 0.1F, 0.5F}}));
    EXPECT_TRUE(matchesOracle({{splats}}, kCamera, {.sortKey = SortKey::distance}));
    EXPECT_TRUE(matchesOracle({{splats}}, kCamera,
                              {.background = {0.5F, 0.5F, 0.5F, 1}, .blendSpace = BlendSpace::linear}));
    EXPECT_TRUE(matchesOracle({{splats, {.opacityScale = 0.3F}}}, kCamera));
    EXPECT_TRUE(matchesOracle({{splats, {.opacityScale = 2}}}, kCamera, {}, 55));
    splats.model = SplatModel::antialiased;
    EXPECT_TRUE(matchesOracle({{splats}}, kCamera));
    EXPECT_TRUE(matchesOracle({{splats, {.antialiased = false}}}, kCamera));
}

TEST_P(Pictures, OrthographicAndOffCentreCamerasMatchTheOracle) {
    const std::vector<Placed> scene{{randomSplats({.count = 20'000, .shDegree = 2})}};
    Camera camera = kCamera;
    camera.cx = -40;
    camera.cy = 90;
    camera.fx *= 1.5;
    EXPECT_TRUE(matchesOracle(scene, camera));
    camera.projection = Projection::orthographic;
    EXPECT_TRUE(matchesOracle(scene, camera));
}

TEST_P(Pictures, DepthMatchesTheOracle) {
    const std::vector<Placed> scene{{randomSplats({.count = 30'000})}};
    const Picture expected = drawOracle(scene, kCamera);
    const Drawn drawn = draw(scene, kCamera);
    ASSERT_GT(meanCoverage(expected), 0.3);
    for (std::size_t pixel = 0; pixel < expected.depth.size(); ++pixel) {
        if (expected.layer[4 * pixel + 3] > 0.5) {
            ASSERT_NEAR(drawn.depth[pixel], expected.depth[pixel], 0.02) << pixel;
        }
    }
}

TEST_P(Pictures, CullingLosesNothingFromInsideTheSceneAtAWideAngle) {
    // Faint, so that what is culled wrongly is not hidden by what is not.
    const std::vector<Placed> scene{
        {randomSplats({.count = 20'000, .minLogScale = -6, .maxLogScale = -3}), {.opacityScale = 0.1F}}};
    for (const Vec3& eye : {Vec3{0.3, 0.1, 0.2}, Vec3{-0.7, 0.5, 0.1}})
        for (const double degrees : {15.0, 140.0})
            EXPECT_TRUE(matchesOracle(scene, cameraAt(eye, 96, 64, degrees), {}, 65)) << degrees;
}

TEST_P(Pictures, ChunksOutOfViewAreNotProjected) {
    // With no room for the hidden copy's splats, only the cull can prevent an overflow.
    const Splats splats = randomSplats({.count = 100'000, .maxLogScale = -4});
    const std::vector<Placed> scene{{randomSplats({})}, {splats, {.transform = {.translation = {40, 0, 0}}}}};
    const Drawn drawn = draw(scene, kCamera, {}, tuning(), 5 << 20);
    EXPECT_EQ(drawn.stats.overflow, 0);
    EXPECT_GT(layerPsnr(drawn, drawOracle(scene, kCamera)), 60);
}

TEST_P(Pictures, NeedlesAndDiscsAcrossManyBinsMatchTheOracle) {
    Splats splats = randomSplats({.count = 300, .minLogScale = -9, .maxLogScale = 0});
    for (std::size_t i = 0; i < splats.size(); i += 3)
        splats.items[i].logScale[2] = -std::numeric_limits<float>::infinity();
    // Wide enough that a chunk's bins do not fit one window.
    EXPECT_TRUE(matchesOracle({{splats, {.opacityScale = 0.5F}}}, cameraAt({1.2, -1, -2.4}, 1500, 800)));
}

TEST_P(Pictures, ASquashedFloorSortsRightFromEverySide) {
    const std::vector<Placed> scene{
        {randomSplats({.count = 3000, .shDegree = 1}), {Transform::compose({0, 0.7, 0}, {}, {4, 0.2, 4})}},
        {randomSplats({.count = 1500, .seed = 2}), {Transform::compose({}, {}, {0.7, 0.7, 0.7})}}};
    for (int step = 0; step < 6; ++step)
        EXPECT_TRUE(
            matchesOracle(scene, cameraAt({5 * std::sin(step), step % 2 ? 2.0 : -2.0, 5 * std::cos(step)})))
            << step;
}

TEST_P(Pictures, ABakedTransformLooksLikeTheLiveOne) {
    const Splats splats = randomSplats({.count = 2000, .shDegree = 3});
    const Quaternion turn = Quaternion::fromEulerDegrees({20, 50, -30});
    for (const Vec3& scale : {Vec3{1, 1, 1}, Vec3{-1, 1, 1}, Vec3{1.5, 0.3, 0.8}, Vec3{1, 0, 1}}) {
        const Transform transform = Transform::compose({0.1, 0.2, 0.3}, turn, scale);
        Splats baked = splats;
        bakeTransform(baked, transform);
        const Drawn live = draw({{splats, {transform}}}, kCamera);
        EXPECT_GT(meanCoverage(live), 0.05);
        EXPECT_GT(layerPsnr(live, draw({{baked}}, kCamera)), 58) << scale[0] << ' ' << scale[1];
    }
}

TEST_P(Pictures, SixMillionUnitsAwayLooksLikeTheOrigin) {
    Splats splats = randomSplats({.count = 3000, .shDegree = 1});
    const Drawn home = draw({{splats}}, kCamera);
    const Vec3 offset{6e6, -6e6 + 0.37, 6e6};
    Camera camera = kCamera;
    camera.position = Transform{.translation = offset}.apply(camera.position);
    EXPECT_GT(layerPsnr(home, draw({{splats, {{.translation = offset}}}}, camera)), 80);
    splats.origin = offset;
    EXPECT_GT(layerPsnr(home, draw({{splats}}, camera)), 80);
}

TEST_P(Pictures, WhatIsNearStaysPreciseInAVastAsset) {
    Splats splats = randomSplats({.count = 2000});
    for (Splat& splat : splats.items)
        splat.position[0] += 30'000;
    splats.items.push_back(ball({-30'000, 0, 0}, 1, 1));
    Camera camera = kCamera;
    camera.position[0] += 30'000;
    EXPECT_TRUE(matchesOracle({{splats}}, camera));
}

TEST_P(Pictures, InterleavedObjectsAndTilesLookLikeTheMergedScene) {
    const Splats whole = randomSplats({.count = 4000, .shDegree = 1});
    std::vector<Placed> interleaved(2, {emptyLike(whole)});
    std::vector<Placed> tiles(4, {emptyLike(whole)});
    for (std::size_t i = 0; i < whole.size(); ++i) {
        const auto& [x, y, z] = whole.items[i].position;
        appendSplats(interleaved[i % 2].splats, whole, i, i + 1);
        appendSplats(tiles[(x > 0) + 2 * (z > 0)].splats, whole, i, i + 1);
    }
    const Drawn merged = draw({{whole}}, kCamera);
    EXPECT_GT(layerPsnr(merged, draw(interleaved, kCamera)), 80);
    EXPECT_GT(layerPsnr(merged, draw(tiles, kCamera)), 80);
}

TEST_P(Pictures, HugeAndTinyValuesLeaveTheRestUnharmed) {
    const Splats clean = randomSplats({});
    Splats wild = clean;
    wild.items.push_back(ball({3e38F, 0, 3e38F}, 1, 1));
    wild.items.push_back(ball({-1e20F, 1e20F, 1e20F}, 1e-30F, 1));
    wild.items.push_back(ball({0, 0, 0}, 1e-30F, 1e-30F));
    wild.items.push_back(ball({0, 0, 0}, 1e30F, 0));
    EXPECT_GT(layerPsnr(draw({{clean}}, kCamera), draw({{wild}}, kCamera)), 70);
}

} // namespace
} // namespace stipple::test
