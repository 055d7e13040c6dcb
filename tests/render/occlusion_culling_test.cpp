// Splats that others hide are skipped in live frames, and the picture stays the same.

#include "core/math.hpp"
#include "formats/splat_streams.hpp"
#include "load/open_chunks.hpp"
#include "render/gpu_test.hpp"
#include "render/renderer.hpp"
#include "render/resident_asset.hpp"
#include "support/random_splats.hpp"

#include <algorithm>

namespace stipple::test {
namespace {

constexpr std::size_t kCrowd = 30'000;

/// A crowd of small splats behind an opaque wall, which ends at x = 2.
Splats crowdBehindWall() {
    Splats splats = randomSplats({.count = kCrowd, .maxLogScale = -3.5F});
    for (int layer = 0; layer < 4; ++layer)
        for (int x = -16; x <= 8; ++x)
            for (int y = -10; y <= 10; ++y)
                splats.items.push_back(ball(toArray(glm::vec3(x / 4.0, y / 4.0, -2 - layer * 0.01)), 0.2F,
                                            0.9F, {0.2F, 0.5F, static_cast<float>(y + 10) / 20}));
    return splats;
}

/// Draws every frame twice, with and without culling. Lists are not cut into runs, which would round
/// differently.
class Hidden : public GpuTest {
protected:
    struct Both {
        FrameStats culling;
        FrameStats plain;

        bool hasStage(std::string_view name) const {
            return std::ranges::find(culling.stages, name, &FrameStats::Stage::name) != culling.stages.end();
        }
    };

    Tuning eager(std::uint64_t maxSubmittedWork = UINT64_MAX) const {
        Tuning eager = tuning();
        eager.maxSubmittedWork = maxSubmittedWork;
        eager.leastHiddenPairs = 1;
        eager.minRunLength = eager.maxRunLength;
        eager.runTarget = 1;
        return eager;
    }

    /// Fails the test unless the pictures are the same.
    Both step(const std::vector<Camera>& cameras) { return step(cameras, culling); }

    Both step(const std::vector<Camera>& cameras, Renderer& tested) {
        Both both = drawBoth(cameras, tested, placement, Quality::high);
        for (int eye = 0; eye < std::ssize(cameras); ++eye) {
            EXPECT_TRUE(tested.pictures().layer(eye) == plain.pictures().layer(eye));
            EXPECT_TRUE(tested.pictures().depth(eye) == plain.pictures().depth(eye));
        }
        return both;
    }

    Both drawBoth(const std::vector<Camera>& cameras, Renderer& tested, const Placement& placed,
                  Quality quality) {
        const std::vector<Eye> eyes(cameras.begin(), cameras.end());
        const auto drawWith = [&](Renderer& renderer, bool noOcclusionCull) {
            const ViewOptions options{.filter = Filter::trained,
                                      .detail = {.quality = quality},
                                      .debug = {.noOcclusionCull = noOcclusionCull},
                                      .keepLayer = true,
                                      .keepDepth = true,
                                      .timeStages = true};
            const Drawable drawable{&placed};
            const FrameRequest request{.drawables = {&drawable, 1}, .eyes = eyes, .options = options};
            renderer.gather(request);
            return renderer.draw(request);
        };
        Both both{drawWith(tested, false), drawWith(plain, true)};
        EXPECT_EQ(both.culling.overflow + both.plain.overflow, 0);
        return both;
    }

    static Camera from(double x, double z = -5) { return cameraAt({x, 0, z}, 256, 192, 35); }

    Ledger ledger{UINT64_MAX};
    Pool pool{testGpu(), ledger};
    ResidentAsset asset{*openChunks(readerOver(crowdBehindWall()), "splats").prepare({}), testGpu(), pool,
                        Job()};
    Placement placement{asset, {}};
    Renderer culling{testGpu(), ledger, eager()};
    Renderer plain{testGpu(), ledger, eager()};
};

INSTANTIATE_TEST_SUITE_P(, Hidden, testing::Values(TunedFor::hardware, TunedFor::software),
                         [](const auto& each) { return each.index == 0 ? "hardware" : "software"; });

TEST_P(Hidden, WhatIsBehindAWallIsSkippedFromTheSecondFrameOn) {
    const Both first = step({from(0)});
    EXPECT_EQ(first.culling.drawn, first.plain.drawn);
    EXPECT_GT(first.plain.drawn, kCrowd / 2);
    EXPECT_LT(step({from(0)}).culling.drawn, kCrowd / 10);
    // The wall comes nearer.
    for (const double z : {-4.9, -4.8})
        EXPECT_LT(step({from(0.1, z)}).culling.drawn, kCrowd / 2) << z;
}

TEST_P(Hidden, WhatComesIntoViewIsNeverLate) {
    step({from(0)});
    // The camera goes round the end of the wall, and then jumps through it.
    for (const Camera& camera : {from(0), from(2), from(5), from(0), from(0), from(0, -1.9)})
        step({camera});

    culling.cut();
    step({from(0)});
    const Both foreseen = step({from(0)});
    ASSERT_TRUE(foreseen.hasStage("sift"));
    EXPECT_FALSE(foreseen.hasStage("repair"));
    // Nothing can foresee that the wall goes, as it does when the near plane passes it.
    Camera beyond = from(0);
    beyond.nearPlane = 3.5;
    const Both bare = step({beyond});
    EXPECT_TRUE(bare.hasStage("repair"));
    EXPECT_GE(bare.culling.drawn, bare.plain.drawn);
    for (const PixelOfEye pixel : {PixelOfEye{128, 96}, {100, 80}})
        EXPECT_EQ(culling.pick(pixel).value().depth, plain.pick(pixel).value().depth);
}

TEST_P(Hidden, ABinThatIsNearlyOpaqueIsDrawnAgainOnlyAtFullQuality) {
    // Each veil halves the light, and the near plane takes away the first few.
    constexpr int kVeils = 16;
    constexpr double kGap = 0.004;
    Splats splats = randomSplats({.count = kCrowd, .maxLogScale = -3.5F});
    for (int veil = 0; veil < kVeils; ++veil)
        splats.items.push_back(ball({0, 0, static_cast<float>(-2 + kGap * veil)}, 50, 0.5F, {1, 0, 0}));
    const ResidentAsset veiled{*openChunks(readerOver(splats), "splats").prepare({}), testGpu(), pool, Job()};
    const Placement placed{veiled, {}};

    struct Case {
        Quality quality;
        int veilsLeft;
        bool isRepaired;
    };
    for (const auto& [quality, veilsLeft, isRepaired] :
         {Case{Quality::high, 7, false}, {Quality::high, 5, true}, {Quality::full, 12, true}}) {
        Renderer tested(testGpu(), ledger, eager());
        Camera camera = from(0);
        for (int frame = 0; frame < 2; ++frame)
            drawBoth({camera}, tested, placed, quality);
        camera.nearPlane = 3 + kGap * (kVeils - veilsLeft - 0.5);
        const Both both = drawBoth({camera}, tested, placed, quality);
        ASSERT_TRUE(both.hasStage("sift")) << veilsLeft;
        EXPECT_EQ(both.hasStage("repair"), isRepaired) << veilsLeft;
        const std::vector<float> layer = tested.pictures().layer(0);
        const std::vector<float> whole = plain.pictures().layer(0);
        float worst = 0;
        for (std::size_t i = 0; i < layer.size(); ++i)
            worst = std::max(worst, std::abs(layer[i] - whole[i]));
        EXPECT_LE(worst, isRepaired ? 0 : 0.01) << veilsLeft;
    }
}

TEST_P(Hidden, BinsAreRepairedInSlicesToo) {
    Renderer sliced(testGpu(), ledger, eager(50'000));
    step({from(0)}, sliced);
    EXPECT_LT(step({from(0)}, sliced).culling.drawn, kCrowd / 10);
    Camera beyond = from(0);
    beyond.nearPlane = 3.5;
    EXPECT_TRUE(step({beyond}, sliced).hasStage("repair"));
}

TEST_P(Hidden, ItTurnsItselfOffWhereLittleIsHidden) {
    step({from(0)});
    ASSERT_TRUE(step({from(0)}).hasStage("sift"));
    // All that is left beyond the near plane is the last layer of the wall.
    Camera afar = from(0, 4);
    afar.nearPlane = 6.02;
    for (int frame = 0; frame < 48; ++frame)
        step({afar});
    EXPECT_FALSE(step({afar}).hasStage("sift"));
}

TEST_P(Hidden, EachEyeOfAPairHasLimitsOfItsOwn) {
    step({from(-0.1), from(0.1)});
    EXPECT_LT(step({from(-0.1), from(0.1)}).culling.drawn, kCrowd / 10);
    for (int frame = 0; frame < 2; ++frame)
        step({from(-0.1), from(6)});
}

} // namespace
} // namespace stipple::test
