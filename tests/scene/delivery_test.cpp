// Panoramas, orthophotos and the live crop.

#include "core/math.hpp"
#include "scene/scene_fixture.hpp"
#include "support/made_scenes.hpp"
#include "support/random_splats.hpp"

#include <stipple/convert.hpp>
#include <stipple/orthophoto.hpp>

#include <numbers>

namespace stipple::test {
namespace {

using Delivery = SceneTest;

Splat dot(const std::array<float, 3>& position, int channel, float size) {
    Splat splat{position, {std::log(size), std::log(size), std::log(size)}, {1, 0, 0, 0}, {-2, -2, -2}};
    splat.dc[channel] = 2;
    return splat;
}

/// Returns the mean place of a channel's light, with the picture's corner at 0.
glm::dvec2 centroidOf(const Image& image, int channel) {
    glm::dvec3 sum(0);
    for (int y = 0; y < image.height; ++y)
        for (int x = 0; x < image.width; ++x)
            if (const double light = image.rgba[4 * (y * image.width + x) + channel]; light > 0)
                sum += light * glm::dvec3(x + 0.5, y + 0.5, 1);
    return glm::dvec2(sum) / sum.z;
}

TEST_F(Delivery, APanoramaHasEachDirectionInItsPlaceAndDistanceAsDepth) {
    scene.add(scene.upload(
        {.items = {dot({0, 0, 4}, 0, 0.1F), dot({3, 0, 0}, 1, 0.1F), dot({-2, -2, 0}, 2, 0.1F)}}));
    View view(scene, {.keepDepth = true});
    const Camera camera{.width = 128, .height = 64, .projection = Projection::equirect};
    view.settle(camera);
    for (int channel = 0;
         const glm::dvec2& wanted : {glm::dvec2(64, 32), glm::dvec2(96, 32), glm::dvec2(32, 16)})
        EXPECT_LT(glm::distance(centroidOf(view.image(), channel++), wanted), 0.2) << channel;
    EXPECT_NEAR(view.depth()[32 * 128 + 96], 3, 0.02);
    EXPECT_NEAR(view.depth()[16 * 128 + 32], 2 * std::numbers::sqrt2, 0.02);
    EXPECT_TRUE(throwsError(ErrorKind::invalidArgument, "only as a still", [&] { view.draw(camera); }));
    EXPECT_TRUE(throwsError(ErrorKind::invalidArgument, "stereo", [&] { view.settle(camera, camera); }));
}

TEST_F(Delivery, APanoramaOfLargeSplatsHasNoStep) {
    Splats shell = randomSplats({.count = 60, .minLogScale = -1.2F, .maxLogScale = -0.8F});
    for (Splat& splat : shell.items) {
        splat.position = toArray(2.0F * glm::normalize(toGlm(splat.position)));
        splat.opacity = 0.5F;
    }
    scene.add(scene.upload(shell));
    View view(scene);
    constexpr int kWidth = 384;
    view.settle(Camera{.width = kWidth, .height = kWidth / 2, .projection = Projection::equirect});
    // A seam is a difference between neighbours that the one beside it does not foretell. The rows wrap
    // around.
    const Image image = view.image();
    int worst = 0;
    for (int y = 0; y < image.height; ++y) {
        const auto at = [&](int x) { return image.rgba[4 * (y * kWidth + x % kWidth) + 1]; };
        for (int x = 0; x < kWidth; ++x)
            worst = std::max(worst, std::abs(at(x) - 2 * at(x + 1) + at(x + 2)));
    }
    EXPECT_LE(worst, 4);
    EXPECT_GT(std::ranges::count_if(image.rgba, [](int value) { return value > 30; }),
              std::ssize(image.rgba) / 2);
}

TEST_F(Delivery, AnOrthophotoMeasuresRightAcrossItsTilesAndBeyondTheLargestFrame) {
    const TempFolder folder;
    scene.add(scene.upload({.items = {dot({-80, 0.02F, 0}, 0, 0.02F), dot({90, -0.03F, 1}, 1, 0.02F)}}));
    Camera camera = scene.topDown(0.01, Vec3{0, 0, 1});
    EXPECT_GT(camera.width, kMaxImageSide);
    camera.height = 24;
    EXPECT_TRUE(throwsError(ErrorKind::limit, "write a .tif",
                            [&] { writeOrthophoto(scene, camera, {folder / "a.webp"}); }));
    writeOrthophoto(scene, camera, {folder / "a.png"});
    EXPECT_EQ(readFile(folder / "a.png").substr(18, 2),
              (std::string{static_cast<char>(camera.width >> 8), static_cast<char>(camera.width)}));

    camera = scene.topDown(0.025, Vec3{0, 0, 1});
    camera.height = 24;
    writeOrthophoto(scene, camera, {folder / "a.png"});
    const Image image = readPng(folder / "a.png");
    EXPECT_LT(glm::distance(centroidOf(image, 1) - centroidOf(image, 0), glm::dvec2(170, 0.05) / 0.025), 0.1);
    EXPECT_TRUE(throwsError(ErrorKind::invalidArgument, "pixels a side",
                            [&] { writeOrthophoto(scene, scene.topDown(1e-6), {folder / "a.tif"}); }));
}

TEST_F(Delivery, AClipShowsWhatTheCropLeaves) {
    const TempFolder folder;
    const Bounds box{{-0.5, -2, -2}, {2, 0.4, 2}};
    const Sphere sphere{{0, 0, -1}, 0.8};
    scene.add(scene.upload(globe()));
    const std::vector<float> whole = layerOf(kAsTrained);
    for (const auto& [crop, options] :
         {std::pair{Crop{box, sphere, false, true}, ConvertOptions{.crop = box, .cutSpheres = {sphere}}},
          {Crop{box, {}, true}, ConvertOptions{.cutBoxes = {box}}},
          {Crop{{}, sphere}, ConvertOptions{.cropSphere = sphere}}}) {
        ViewOptions previewed = kAsTrained;
        previewed.crop = crop;
        const std::vector<float> live = layerOf(previewed);
        writeSplats(globe(), folder / "a.ply", options);
        Scene cropped(testDevice());
        cropped.addSource(folder / "a.ply");
        View view(cropped, kAsTrained);
        view.settle(kGlobeCamera);
        EXPECT_GT(psnrOf(live, view.layer()), 60);
        EXPECT_LT(psnrOf(live, whole), 25);
    }
}

TEST_F(Delivery, AScenesFirstViewIsTheOneThatInspectGivesAndAnOrbitStaysInTheRoom) {
    const TempFolder folder;
    for (const char* name : {"a.ply", "a/lod-meta.json", "a.untoldgs", "a.stipple"}) {
        writeSplats(madeRoom(), folder / name, {.effort = 0});
        Scene own(testDevice());
        own.addSource(folder / name);
        const FirstView first = own.firstView();
        EXPECT_EQ(first.camera, inspect(folder / name).firstView.value().camera) << name;
        EXPECT_EQ(own.load(folder / name).firstView().camera, first.camera) << name;
        EXPECT_EQ(first.kind, SubjectKind::interior) << name;
        EXPECT_EQ(own.orbit({.count = 4})[2].position, first.camera.position) << name;
        EXPECT_NEAR(own.topDown(0.1).position[2], first.camera.position[2], 1e-9) << name;
    }
}

} // namespace
} // namespace stipple::test
