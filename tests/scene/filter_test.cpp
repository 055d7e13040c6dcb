// Minified pictures of sources that state no training pixel.

#include "core/bake.hpp"
#include "core/splat_arrays.hpp"
#include "scene/scene_fixture.hpp"
#include "support/random_splats.hpp"

#include <stipple/convert.hpp>

#include <cmath>

namespace stipple::test {
namespace {

/// Bright needles on a dark ball. Like a trainer's, they are visible only through its filter.
Splats burr() {
    Splats splats = globe();
    setShDegree(splats, 0);
    for (Splat needle : randomSplats({.count = 8000}).items) {
        const float length = std::hypot(needle.position[0], needle.position[1], needle.position[2]);
        for (float& coordinate : needle.position)
            coordinate *= 1.06F / length;
        needle.logScale = {-4, -8, -8};
        needle.dc.fill(1.7F);
        splats.items.push_back(needle);
    }
    return splats;
}

/// Eight times as large, this sees the burr at about the size that it stands for.
const Camera kSmallCamera = cameraAt({0.6, -0.8, -2.8}, 80, 80);

Camera enlarged(Camera camera, int factor) {
    camera.resize(factor * camera.width, factor * camera.height);
    return camera;
}

std::vector<float> stillOf(const Scene& scene, const Camera& camera, ViewOptions options = kFullQuality) {
    options.keepLayer = true;
    View view(scene, options);
    view.settle(camera);
    return view.layer();
}

std::vector<float> trainedOf(const Scene& scene, const Camera& camera, int supersample = 1) {
    return stillOf(
        scene, camera,
        {.filter = Filter::trained, .supersample = supersample, .detail = {.quality = Quality::full}});
}

Scene sceneOf(const Splats& splats) {
    Scene scene(testDevice());
    scene.add(scene.upload(splats));
    return scene;
}

TEST(Minified, EveryKindOfSourceLooksLikeItsLargePictureAveragedDown) {
    const TempFolder folder;
    const Splats splats = burr();
    const Scene plain = sceneOf(splats);
    const std::vector<float> reference = trainedOf(plain, kSmallCamera, 8);
    const double trained = psnrOf(reference, trainedOf(plain, kSmallCamera));
    const std::vector<float> automatic = stillOf(plain, kSmallCamera);
    EXPECT_GT(psnrOf(reference, automatic), trained + 12);

    const std::string file = cooked(splats, {.effort = 0});
    writeSplats(splats, folder / "lod-meta.json", {.effort = 0});
    const auto stillOfSource = [](const std::string& source, std::uint64_t pageAbove) {
        Scene scene(testDevice(), {.pageAbove = pageAbove});
        scene.addSource(source);
        return stillOf(scene, kSmallCamera);
    };
    EXPECT_GT(psnrOf(automatic, stillOfSource(file, UINT64_MAX)), 42);
    EXPECT_TRUE(stillOfSource(file, 0) == stillOfSource(file, UINT64_MAX));
    EXPECT_GT(psnrOf(reference, stillOfSource(folder / "lod-meta.json", 0)), trained + 12);
}

TEST(Minified, ACoarseTierIsMinifiedWhenTheFinestIs) {
    const std::string base =
        std::filesystem::path(cooked(globe(), {.tierFractions = {1, 0.125}, .effort = 0}))
            .replace_extension()
            .string();
    const Camera camera = cameraAt({0.6, -0.8, -2.8}, 128, 128);
    const auto likenessToTrained = [&](const Scene& scene) {
        const DetailOptions everySplat{.maxSplatsPerPixel = 0};
        return psnrOf(stillOf(scene, camera, {.filter = Filter::trained, .detail = everySplat}),
                      stillOf(scene, camera, {.detail = everySplat}));
    };
    Scene tiered(testDevice());
    tiered.add(tiered.load(TierSet{base, {0, HUGE_VAL}}), {.forcedTier = 1});
    EXPECT_LT(likenessToTrained(tiered), 45);
    // By itself, the tier passes for a sparser capture that is seen from nearer.
    Scene alone(testDevice());
    alone.addSource(base + "_lod1.untoldgs");
    EXPECT_GT(likenessToTrained(alone), 60);
}

TEST(Minified, TheUnitOfLengthDoesNotMatter) {
    const std::vector<float> expected = stillOf(sceneOf(burr()), kSmallCamera);
    for (const double scale : {1e-3, 1e3}) {
        const Transform scaling = Transform::compose({}, {}, {scale, scale, scale});
        Camera camera = kSmallCamera;
        camera.position = scaling.apply(camera.position);
        camera.nearPlane *= scale;
        Splats baked = burr();
        bakeTransform(baked, scaling);
        EXPECT_GT(psnrOf(expected, stillOf(sceneOf(baked), camera)), 55) << scale;
        Scene placed(testDevice());
        placed.add(placed.upload(burr()), {scaling});
        EXPECT_GT(psnrOf(expected, stillOf(placed, camera)), 55) << scale;
    }
}

TEST(Minified, AnObjectAndItsFarBackgroundEachHaveTheirOwnTrainingPixel) {
    // The copy is 60 times as far and as large, so a trainer would have seen both alike.
    const Camera camera = cameraAt({0, 0, -3}, 160, 80);
    Splats splats = burr();
    bakeTransform(splats, movedBy({-1.2, 0, 0}));
    Splats background = burr();
    bakeTransform(background, Transform::compose({72, 0, 177}, {}, {60, 60, 60}));
    appendSplats(splats, background, 0, background.size());
    const Scene scene = sceneOf(splats);

    const Camera large = enlarged(camera, 8);
    EXPECT_GT(psnrOf(trainedOf(scene, large), stillOf(scene, large)), 50);
    const std::vector<float> reference = trainedOf(scene, camera, 8);
    EXPECT_GT(psnrOf(reference, stillOf(scene, camera)), psnrOf(reference, trainedOf(scene, camera)) + 12);
}

TEST(Minified, NothingDimsOrPopsAlongADolly) {
    const Scene scene = sceneOf(burr());
    View view(scene, {.keepLayer = true});
    std::vector<double> lights;
    for (double distance = 30; distance < 1000; distance *= 1.06) {
        const int side = static_cast<int>(12'000 / distance) + 4;
        Camera camera = cameraAt({0, 0, -distance}, side, side);
        camera.fx = camera.fy = 5000;
        view.settle(camera);
        const std::vector<float> layer = view.layer();
        double light = 0;
        for (std::size_t i = 0; i < layer.size(); i += 4)
            light += layer[i] * distance * distance;
        lights.push_back(light);
    }
    for (std::size_t step = 1; step < lights.size(); ++step) {
        EXPECT_NEAR(lights[step] / lights[0], 1, 0.2) << step;
        EXPECT_NEAR(lights[step] / lights[step - 1], 1, 0.05) << step;
    }
}

TEST(Minified, ASmallPictureIsMinifiedEvenFromCloseBy) {
    Splats splats = burr();
    appendSplats(splats, burr(), 0, splats.size());
    const Scene scene = sceneOf(splats);
    const Camera camera = cameraAt({0, 0, -1.3}, 96, 96, 30);
    const std::vector<float> reference = trainedOf(scene, camera, 6);
    EXPECT_GT(psnrOf(reference, stillOf(scene, camera)), psnrOf(reference, trainedOf(scene, camera)) + 10);
}

TEST(Minified, RealCapturesStayRightFromAfarAndAsTrainedFromNear) {
    SKIP_WITHOUT_SHARED_DATA();
    Scene scene(testDevice());
    scene.addSource(sharedData("captures/guitar/guitar.compressed.ply"));
    Camera camera = readCameras(sharedData("bench/guitar-small.cameras.json")).front();
    camera.nearPlane = 0.2;
    const auto imageOf = [&](Filter filter, int supersample) {
        View view(scene, {.filter = filter, .supersample = supersample});
        view.settle(camera);
        return view.image();
    };
    EXPECT_GT(compareImages(imageOf(Filter::trained, 1), imageOf(Filter::automatic, 1)).psnr, 44);
    camera.resize(136, 176);
    EXPECT_GT(compareImages(imageOf(Filter::trained, 8), imageOf(Filter::automatic, 1)).psnr, 45);
}

} // namespace
} // namespace stipple::test
