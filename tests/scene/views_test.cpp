// Several views, stereo pairs, and colour.

#include "scene/scene_fixture.hpp"
#include "support/random_splats.hpp"

#include <cmath>

namespace stipple::test {
namespace {

using Views = SceneTest;

Camera shifted(Camera camera, double right, double yawDegrees = 0) {
    const Transform pose =
        Transform{camera.rotation, camera.position} *
        Transform::compose({right, 0, 0}, Quaternion::fromEulerDegrees({0, yawDegrees, 0}));
    camera.rotation = pose.linear;
    camera.position = pose.translation;
    return camera;
}

TEST_F(Views, ShareTheSplatsAndKeepTheirOwnChoices) {
    scene.addSource(globeFile());
    const std::uint64_t pool = scene.memory().pool;
    View alone(scene, withBudget(4000));
    View accompanied(scene, withBudget(4000));
    View other(scene, withBudget(900, BudgetRule::density));
    for (int frame = 0; frame < 10; ++frame)
        alone.draw(shifted(kGlobeCamera, 0.05 * frame));
    for (int frame = 0; frame < 10; ++frame) {
        accompanied.draw(shifted(kGlobeCamera, 0.05 * frame));
        EXPECT_LE(other.draw(cameraAt({0, 0.1 * frame, 4})).drawn, 900);
    }
    EXPECT_TRUE(accompanied.layer() == alone.layer());
    EXPECT_EQ(scene.memory().pool, pool);
}

TEST_F(Views, EachEyeOfAPairGetsItsOwnPicture) {
    // Large and small splats, some of which only one eye sees.
    const std::string file = cooked(randomSplats({.count = 9000, .maxLogScale = -2}), {.chunkSplats = 32});
    scene.addSource(file);
    Camera left = shifted(cameraAt({0, 0, -1.6}, 150, 100, 35), -0.4);
    const Camera right = shifted(left, 0.8);
    left.cx = 60;
    View view(scene, {.filter = Filter::trained,
                      .sortKey = SortKey::depth,
                      .detail = {.quality = Quality::full},
                      .keepLayer = true,
                      .keepDepth = true});
    const FrameStats pair = view.draw(left, right);
    for (const auto& [eye, camera] : {std::pair{0, left}, {1, right}}) {
        const Picture expected = drawOracle({{readSplats(file)}}, camera);
        EXPECT_GT(psnrOf(view.layer(eye), expected.layer), 55) << eye;
        EXPECT_GT(compareImages(view.image(eye), expected.image).psnr, 50) << eye;
        EXPECT_NEAR(view.depth(eye)[50 * 150 + 75], expected.depth[50 * 150 + 75], 1e-3) << eye;
        EXPECT_GT(pair.budget.visibleChunks, statsOf(kFullQuality, camera).budget.visibleChunks);
    }
    EXPECT_LE(pair.drawn, 9000);
}

TEST_F(Views, APairTakesOrderAndColourFromBetweenItsEyes) {
    // The right eye is turned so far that by itself it would put the green splat in front.
    Splats splats{
        .items = {ball({0.02F, 0, 0}, 0.1F, 1, {0.5F, 0, 0}), ball({-0.02F, 0, 0.005F}, 0.1F, 1, {0, 1, 0})},
        .sh = std::vector<float>(18),
        .shDegree = 1};
    splats.sh[6] = 1;
    scene.add(scene.upload(splats));
    const Camera middle = cameraAt({0, 0, -2}, 101, 101);
    View view(scene, kFullQuality);
    view.draw(shifted(middle, -0.73, 20), shifted(middle, 0.73, -20));
    for (const int eye : {0, 1})
        EXPECT_NEAR(view.layer(eye)[std::size_t{4} * (50 * 101 + 50)], 0.485, 0.015) << eye;
}

TEST_F(Views, APairSortsByDistanceUnlessToldOtherwise) {
    // The red splat has the lesser depth, and the green one is the nearer.
    scene.add(
        scene.upload({.items = {ball({0.5F, 0, 0}, 2, 1, {1, 0, 0}), ball({0, 0, 0.01F}, 2, 1, {0, 1, 0})}}));
    const Camera camera = cameraAt({0, 0, -2}, 11, 11);
    const auto isRed = [&](const ViewOptions& options, bool isPair) {
        View view(scene, options);
        isPair ? view.draw(camera, camera) : view.draw(camera);
        return view.image().rgba[std::size_t{4} * 60] > 128;
    };
    EXPECT_TRUE(isRed({}, false));
    EXPECT_FALSE(isRed({}, true));
    EXPECT_TRUE(isRed({.sortKey = SortKey::depth}, true));
}

TEST_F(Views, APairSharesOneBudgetAndEachEyeHasItsOccluders) {
    scene.addSource(globeFile());
    View view(scene, withBudget(5000));
    const Camera right = shifted(kGlobeCamera, 0.1);
    const FrameStats stats = view.settle(kGlobeCamera, right);
    EXPECT_PRED3(isWithin, stats.drawn, 4700, 4900);
    EXPECT_GT(psnrOf(view.layer(1), layerOf(kFullQuality, right)),
              psnrOf(layerOf(withBudget(5000)), layerOf(kFullQuality)) - 2);

    const std::vector<float> blind(160UL * 128, 0.1F);
    const std::vector<float> clear(160UL * 128, 0);
    view.setOptions(kFullQuality);
    view.draw({kGlobeCamera, blind}, {right, clear});
    EXPECT_TRUE(view.layer(0) == std::vector<float>(4UL * 160 * 128));
    EXPECT_GT(psnrOf(view.layer(1), layerOf(kFullQuality, right)), 45);
}

TEST_F(Views, EyesThatMakeNoPairAreRefused) {
    View view(scene);
    const std::vector<float> tooFew(10);
    EXPECT_TRUE(throwsError(ErrorKind::invalidArgument, "agree",
                            [&] { view.draw(kGlobeCamera, cameraAt({0, 0, 1})); }));
    EXPECT_TRUE(
        throwsError(ErrorKind::invalidArgument, "160x128", [&] { view.draw({kGlobeCamera, tooFew}); }));
    view.draw(kGlobeCamera);
    EXPECT_TRUE(throwsError(ErrorKind::invalidArgument, "no eye 1", [&] { view.image(1); }));
}

double decoded(double v) {
    return v <= 0.04045 ? v / 12.92 : std::pow((v + 0.055) / 1.055, 2.4);
}

double encoded(double v) {
    return v <= 0.0031308 ? 12.92 * v : 1.055 * std::pow(v, 1 / 2.4) - 0.055;
}

/// One wide splat of a known colour and an alpha of 0.6, on one pixel.
class Colour : public SceneTest {
protected:
    static constexpr std::array kStored{0.8F, 0.4F, 0.2F};
    static constexpr float kAlpha = 0.6F;

    Entity add(const EntityOptions& options, const CookOptions& capture = {}) {
        return scene.add(scene.load(cooked({.items = {ball({0, 0, 1}, 1, kAlpha, kStored)}}, capture)),
                         options);
    }

    void expectGain(const ViewOptions& options, const Vec3& gain) {
        const std::vector<float> layer = layerOf(options, camera);
        for (int channel = 0; channel < 3; ++channel) {
            const double light = gain[channel] * decoded(kStored[channel]);
            EXPECT_NEAR(layer[channel] / kAlpha,
                        options.blendSpace == BlendSpace::linear ? light : encoded(light), 0.002)
                << channel;
        }
    }

    double shownRed(const ViewOptions& options) {
        View view(scene, options);
        view.draw(camera);
        return view.image().rgba[0] / 255.0;
    }

    const Camera camera{.width = 1, .height = 1};
};

TEST_F(Colour, GainIsWhiteBalanceAndExposureInLinearLight) {
    const Entity entity = add({}, {.exposureEv = 1, .whiteBalance = {{1, 0.8F, 3}}});
    expectGain({}, {0.5, 0.4, 1.5});
    expectGain({.blendSpace = BlendSpace::linear}, {0.5, 0.4, 1.5});
    scene.setOptions(entity, {.exposureOffsetEv = 2});
    expectGain({}, {2, 1.6, 6});
}

TEST_F(Colour, TheRoomTintsOnlyEntitiesThatTakeItAndOnlyWhenItIsKnown) {
    const Entity entity = add({});
    const ViewOptions room{.roomTint = {{1, 0.5F, 0.25F}}};
    expectGain(room, {1, 1, 1});
    scene.setOptions(entity, {.exposureOffsetEv = -1, .takesRoomTint = true});
    expectGain(room, {0.5, 0.25, 0.125});
    expectGain({}, {0.5, 0.5, 0.5});
}

TEST_F(Colour, AnEntitysOwnMapComesAfterItsGain) {
    const Transform greenToRed{.linear = {{{0, 1, 0}, {0, 1, 0}, {0, 0, 0}}}, .translation = {0, 0, 0.1}};
    add({.exposureOffsetEv = 1, .colorTransform = greenToRed});
    expectGain({}, {2 * decoded(0.4) / decoded(0.8), 2, 0.1 / decoded(0.2)});
}

TEST_F(Colour, SplatsJoinTheBackgroundInLinearLightAndAreMappedOnce) {
    add({});
    const auto reinhard = [](double light) { return light / (1 + light); };
    const double light = kAlpha * decoded(0.8) + (1 - kAlpha) * decoded(0.5);
    ViewOptions options{.background = {0.5F, 0.5F, 0.5F, 1}};
    EXPECT_NEAR(shownRed(options), kAlpha * 0.8 + (1 - kAlpha) * 0.5, 0.003);
    options.toneMap = ToneMap::reinhard;
    EXPECT_NEAR(shownRed(options), encoded(reinhard(light)), 0.003);
    options.keepCaptureTones = true;
    EXPECT_NEAR(shownRed(options), kAlpha * 0.8 + (1 - kAlpha) * encoded(reinhard(decoded(0.5))), 0.003);

    options = {.background = options.background, .blendSpace = BlendSpace::linear, .toneMap = ToneMap::aces};
    EXPECT_NEAR(shownRed(options),
                encoded(light * (2.51 * light + 0.03) / (light * (2.43 * light + 0.59) + 0.14)), 0.003);
}

} // namespace
} // namespace stipple::test
