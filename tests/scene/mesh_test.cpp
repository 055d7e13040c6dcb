// Meshes, and how they hide splats.

#include "scene/mesh_fixture.hpp"

#include <gmock/gmock.h>

#include <thread>

namespace stipple::test {
namespace {

using Meshes = MeshTest;
using testing::ElementsAre;

constexpr std::array<float, 4> kRed{1, 0, 0, 1};
constexpr std::array<float, 4> kBlue{0, 0, 1, 1};
constexpr Color kBlack{0, 0, 0, 255};

int countOf(const Image& image, const Color& color) {
    int count = 0;
    for (int pixel = 0; pixel < image.width * image.height; ++pixel)
        count += colorAt(image, pixel, 0) == color;
    return count;
}

/// A blue wall through the origin, at a slant.
void expectCutLikeTheOracle(Scene& scene, const TempFolder& folder, const Splats& splats,
                            const Camera& camera) {
    const Transform slant =
        Transform{camera.rotation} * Transform::compose({}, Quaternion::fromEulerDegrees({15, 215, 0}));
    const Entity wall = scene.add({slant});
    scene.setMesh(wall,
                  scene.loadMesh(saveModel(modelOf({unlit(quadMesh(50, 50), kBlue)}), folder, "wall.glb")));
    View view(scene, kAsTrained);
    const std::uint64_t drawn = view.settle(camera).drawn;
    scene.remove(wall);

    const Picture expected =
        drawOracle({{splats}}, {camera, depthsOfPlane(slant, camera)}, {.background = kBlue});
    const double decibels = compareImages(expected.image, view.image()).psnr;
    std::cout << "A wall through the splats: " << decibels << " dB\n";
    EXPECT_GT(decibels, 50);
    EXPECT_GT(psnrOf(expected.layer, view.layer()), 50);
    EXPECT_LT(compareImages(expected.image, drawOracle({{splats}}, camera, {.background = kBlue}).image).psnr,
              30);
    EXPECT_LT(drawn, view.settle(camera).drawn * 4 / 5);
}

TEST_F(Meshes, OneThatCutsThroughSplatsMatchesTheOracleUnderEitherProjection) {
    scene.add(scene.upload(globe()));
    Camera camera = kGlobeCamera;
    camera.cx = 70;
    expectCutLikeTheOracle(scene, folder, globe(), camera);
    camera.projection = Projection::orthographic;
    camera.fx = camera.fy = 55;
    expectCutLikeTheOracle(scene, folder, globe(), camera);
}

TEST_F(Meshes, OneThatCutsThroughACaptureMatchesTheOracle) {
    SKIP_WITHOUT_SHARED_DATA();
    Splats splats = readSplats(sharedData("captures/playbot-31k/playbot-31k.ply"));
    for (Splat& splat : splats.items)
        splat.position[1] += 0.3F;
    scene.add(scene.upload(splats));
    expectCutLikeTheOracle(scene, folder, splats, scene.orbit({.width = 320, .height = 240}).front());
}

TEST_F(Meshes, OneOutOfSightChangesNothing) {
    scene.add(scene.load(globeFile()));
    const ViewOptions options{.background = {0.2F, 0.4F, 0.1F, 0.5F}};
    const Image alone = imageOf(kFrontCamera, options);
    addMesh({boxMesh()}, movedBy({0, 0, -9}));
    EXPECT_EQ(imageOf(kFrontCamera, options), alone);
}

TEST_F(Meshes, ATextureStandsUprightAndIsTintedByTheMaterialAndTheVertices) {
    Model model = modelOf({unlit(quadMesh(), {1, 1, 0.2159F, 1})});
    model.textures = {{2, 2, {255, 0, 0, 255, 0, 255, 0, 255, 0, 0, 255, 255, 128, 128, 255, 255}}};
    model.primitives[0].material.texture = 0;
    model.primitives[0].material.wrap = {Model::Wrap::clamp, Model::Wrap::clamp};
    for (Model::Vertex& vertex : model.primitives[0].vertices)
        vertex.color = {255, 55, 255, 255};
    addModel(model, facingFront());
    const Image image = imageOf();
    EXPECT_THAT(colorAt(image, 30, 14), ElementsAre(255, 0, 0, 255));
    EXPECT_THAT(colorAt(image, 66, 14), ElementsAre(0, 128, 0, 255));
    EXPECT_THAT(colorAt(image, 30, 50), ElementsAre(0, 0, 128, 255));
    EXPECT_THAT(colorAt(image, 66, 50), ElementsAre(128, 61, 128, 255));
}

TEST_F(Meshes, AFarTextureIsAveragedInLinearLight) {
    Model model = modelOf({unlit(quadMesh(), {1, 1, 1, 1})});
    Image& chequers = model.textures.emplace_back(512, 512);
    for (int pixel = 0; pixel < 512 * 512; ++pixel)
        chequers.rgba.insert(chequers.rgba.end(), 4, (pixel + pixel / 512) % 2 == 0 ? 255 : 0);
    model.primitives[0].material.texture = 0;
    addModel(model, facingFront());
    EXPECT_NEAR(colorAt(imageOf(), 41, 27)[0], 188, 2);
}

TEST_F(Meshes, OnlyFrontsAreDrawnAlsoInAMirrorUnlessTheMaterialHasTwoSides) {
    const Entity entity = addMesh({quadMesh()}, facingFront());
    const Color front = colorAt(imageOf(), 48, 32);
    EXPECT_GT(front[0], 200);
    scene.setOptions(entity, {facingFront() * Transform::compose({}, {}, {-1, 1, 1})});
    EXPECT_EQ(colorAt(imageOf(), 48, 32), front);
    scene.setOptions(entity, {});
    EXPECT_EQ(colorAt(imageOf(), 48, 32), kBlack);

    Model::Primitive twoSided = quadMesh();
    twoSided.material.isDoubleSided = true;
    addMesh({twoSided});
    EXPECT_EQ(colorAt(imageOf(), 48, 32), front);
}

TEST_F(Meshes, LightFallsFromAboveTheCameraWhateverTheScaleAndThePlace) {
    const Entity entity = addMesh({sphereMesh()});
    const Image image = imageOf();
    EXPECT_GT(colorAt(image, 44, 22)[0], colorAt(image, 54, 48)[0] + 60);

    scene.setOptions(entity, {Transform::compose({6e6, 0, 0}, {}, {1e-3, 1e-3, 1e-3})});
    Camera near = kFrontCamera;
    near.position = {6e6, 0, -3e-3};
    near.nearPlane = 0;
    EXPECT_GT(compareImages(image, imageOf(near)).psnr, 45);
}

TEST_F(Meshes, CutOutsLeaveHolesAndTranslucentOnesBlendFromTheFarthest) {
    const auto withAlpha = [](std::array<float, 4> color, Model::Alpha mode, float alpha) {
        color[3] = alpha;
        Model::Primitive quad = unlit(quadMesh(), color);
        quad.material.alpha = mode;
        return quad;
    };
    addMesh({withAlpha({0, 1, 0, 1}, Model::Alpha::mask, 0.4F)}, facingFront({0, 0, -1}));
    addMesh({withAlpha(kRed, Model::Alpha::blend, 0.5F)}, facingFront());
    addMesh({withAlpha(kBlue, Model::Alpha::blend, 0.5F)}, facingFront({0, 0, 1}));
    EXPECT_THAT(colorAt(imageOf(), 48, 32), ElementsAre(188, 0, 137, 255));
    EXPECT_THAT(colorAt(imageOf(kFrontCamera, {.background = {0, 0, 0, 0}}), 48, 32),
                ElementsAre(213, 0, 156, 191));
    addMesh({withAlpha({0, 1, 0, 1}, Model::Alpha::mask, 0.6F)}, facingFront({0, 0, -1}));
    EXPECT_THAT(colorAt(imageOf(), 48, 32), ElementsAre(0, 255, 0, 255));
}

TEST_F(Meshes, FadingInDrawsExactlyThePixelsThatFadingOutLeaves) {
    const Entity going = addMesh({unlit(quadMesh(9, 9), kRed)}, facingFront());
    const Entity coming = addMesh({unlit(quadMesh(9, 9), kBlue)}, facingFront({0, 0, -1}));
    for (const int sixtyFourths : {0, 1, 16, 37, 64}) {
        const float progress = static_cast<float>(sixtyFourths) / 64;
        setLook(going, {MeshLook::Fade::out, progress});
        setLook(coming, {MeshLook::Fade::in, progress});
        const Image image = imageOf();
        EXPECT_EQ(countOf(image, {0, 0, 255, 255}), 96 * sixtyFourths);
        EXPECT_EQ(countOf(image, {255, 0, 0, 255}), 96 * (64 - sixtyFourths));
    }
    EXPECT_TRUE(
        throwsError(ErrorKind::invalidArgument, "fade", [&] { setLook(going, {.fadeProgress = 2}); }));
}

TEST_F(Meshes, AShellHidesTheFarSideAndLeavesTheNearOne) {
    // A veil, green toward the camera and red behind, some of it a little below the surface.
    Splats veil = globe();
    std::ranges::fill(veil.sh, 0.0F);
    for (std::size_t i = 0; i < veil.size(); ++i) {
        auto [x, y, z] = veil.items[i].position;
        const float radius = 1 - 0.01F * static_cast<float>(i % 3);
        veil.items[i] = ball({radius * x, radius * y, radius * z}, 0.01F, 0.1F,
                             {z > 0 ? 1.0F : 0, z < -0.6F ? 1.0F : 0, 0});
    }
    const Entity entity = addMesh({unlit(sphereMesh(1, 48), kBlue)});
    scene.attach(entity, scene.upload(veil));
    const auto sumsWith = [&](const MeshLook& look) {
        setLook(entity, look);
        const Image image = imageOf();
        std::array<double, 3> sums{};
        for (int pixel = 0; pixel < 30 * 30; ++pixel)
            for (int channel = 0; channel < 3; ++channel)
                sums[channel] += colorAt(image, 33 + pixel % 30, 17 + pixel / 30)[channel];
        return sums;
    };
    const auto bare = sumsWith({.drawsColor = false});
    const auto shelled = sumsWith({.shellShrink = 0.04F, .drawsColor = false});
    EXPECT_GT(bare[0], bare[1] / 4);
    EXPECT_THAT(shelled, ElementsAre(0, testing::DoubleNear(bare[1], bare[1] / 200), 0));
    EXPECT_LT(sumsWith({.shellShrink = 0, .drawsColor = false})[1], 0.8 * bare[1]);
}

TEST_F(Meshes, AShellHidesNothingThatItsMeshWouldNotEvenWhereThatIsThinnerThanTheMargin) {
    scene.add(scene.load(globeFile()));
    const Entity rod = addMesh({sphereMesh()}, Transform::compose({0, 0, -1.6}, {}, {0.05, 0.5, 0.05}));
    const auto coverageWith = [&](const MeshLook& look) {
        setLook(rod, look);
        View view(scene, kFullQuality);
        view.settle(kFrontCamera);
        return view.layer();
    };
    const std::vector<float> behindMesh = coverageWith({});
    const std::vector<float> behindShell = coverageWith({.shellShrink = 0.2F, .drawsColor = false});
    EXPECT_EQ(shareOfHoles(behindMesh, behindShell), 0);
    EXPECT_GT(shareOfHoles(coverageWith({.drawsColor = false}), behindShell), 0.01);

    View unshelled(scene,
                   {.detail = kFullQuality.detail, .debug = {.noOccluderShells = true}, .keepLayer = true});
    setLook(rod, {.shellShrink = 0.2F, .drawsColor = false});
    unshelled.settle(kFrontCamera);
    EXPECT_EQ(unshelled.layer(), coverageWith({.drawsColor = false}));
}

TEST_F(Meshes, TheApplicationsOccludersHideThemAndSplatsTogether) {
    scene.add(scene.load(globeFile()));
    addMesh({unlit(quadMesh(9, 9), kRed)}, facingFront({0, 0, -1.5}));
    std::vector<float> depths(std::size_t{96} * 64, 0);
    depths[32 * 96 + 48] = 1;
    depths[32 * 96 + 49] = 9;
    View view(scene);
    view.settle({kFrontCamera, depths});
    EXPECT_EQ(colorAt(view.image(), 48, 32), kBlack);
    EXPECT_EQ(countOf(view.image(), {255, 0, 0, 255}), 96 * 64 - 1);
    EXPECT_FALSE(view.pick(48, 32));
    EXPECT_TRUE(view.pick(49, 32));
}

TEST_F(Meshes, EachEyeOfAPairSeesThemAsItWouldAlone) {
    scene.add(scene.upload(globe()));
    addMesh({boxMesh({0.2F, 2, 0.2F})}, movedBy({0, 0, -1.5}));
    std::array eyes{kFrontCamera, kFrontCamera};
    eyes[0].position[0] = -0.1;
    eyes[1].position[0] = 0.1;
    View view(scene);
    view.settle(eyes[0], eyes[1]);
    for (const int eye : {0, 1})
        EXPECT_GT(compareImages(view.image(eye), imageOf(eyes[eye])).psnr, 50);
    EXPECT_NE(view.pick(60, 32, 0)->isMesh, view.pick(60, 32, 1)->isMesh);
}

TEST_F(Meshes, TheToneMapTakesThemOnceAndMayLeaveTheSplats) {
    addMesh({unlit(quadMesh(9, 9), {1, 1, 1, 1})}, facingFront({0, 0, 2}));
    scene.add(scene.load(globeFile()));
    const Image kept = imageOf(kFrontCamera, {.toneMap = ToneMap::reinhard, .keepCaptureTones = true});
    EXPECT_EQ(colorAt(kept, 1, 1)[0], 188);
    EXPECT_EQ(colorAt(imageOf(kFrontCamera, {.toneMap = ToneMap::reinhard}), 1, 1)[0], 188);
    EXPECT_NEAR(colorAt(kept, 48, 32)[1], colorAt(imageOf(), 48, 32)[1], 2);
}

TEST_F(Meshes, GltfMeshesLineUpWithGltfSplats) {
    const Model model = modelOf({boxMesh({0.1F, 0.1F, 0.1F})}, movedBy({1, 2, 3}));
    EXPECT_NEAR(scene.loadMesh(saveModel(model, folder, "a.glb")).bounds().min[1], -2.1, 1e-6);
    EXPECT_NEAR(scene.loadMesh(saveModel(model, folder, "a.untold")).bounds().min[1], 1.9, 1e-6);
    scene.addSource(folder / "a.glb");
    EXPECT_LT(scene.orbit().front().position[1], -2.1);
}

TEST_F(Meshes, TheyCountAgainstTheCeilingApartFromTheirSplatsAndGoWithTheirEntities) {
    const Entity entity = addMesh({sphereMesh(2, 64)});
    const std::uint64_t bytes = scene.mesh(entity)->gpuBytes();
    EXPECT_GT(bytes, scene.mesh(entity)->triangleCount() * 12);
    scene.attach(entity, scene.load(globeFile()));
    const std::uint64_t pool = scene.memory().pool;
    EXPECT_EQ(scene.memory().meshes, bytes);
    EXPECT_NEAR(scene.bounds(entity).max[0], 2, 0.01);
    EXPECT_NEAR(scene.splatBounds(entity).max[0], 1, 0.2);

    View view(scene);
    EXPECT_GT(view.draw(kFrontCamera).gpuBytes, bytes + pool);
    scene.setMesh(entity, std::nullopt);
    EXPECT_EQ(scene.memory().meshes, 0);
    EXPECT_EQ(scene.memory().pool, pool);
    EXPECT_FALSE(view.pick(48, 32));

    Scene small(testDevice(), {.memory = bytes / 2});
    EXPECT_TRUE(throwsError(ErrorKind::limit, "mesh.glb", [&] { small.loadMesh(folder / "mesh.glb"); }));
    EXPECT_TRUE(throwsError(ErrorKind::invalidArgument, "another scene",
                            [&] { small.setMesh(small.add(), scene.loadMesh(folder / "mesh.glb")); }));
}

TEST_F(Meshes, OneThatAnotherThreadReplacesIsInEveryFrame) {
    const Entity entity = addMesh({unlit(quadMesh(), kRed)}, facingFront());
    std::jthread replacer([&](const std::stop_token& stop) {
        while (!stop.stop_requested())
            scene.setMesh(entity, scene.loadMesh(folder / "mesh.glb"));
    });
    View view(scene);
    for (int frame = 0; frame < 100; ++frame) {
        view.draw(cameraAt({0, 0, -3}, 8 + frame % 2, 8));
        ASSERT_EQ(colorAt(view.image(), 4, 4)[0], 255);
    }
}

TEST_F(Meshes, APickFindsTheSplatsOrElseTheMeshOrItsShell) {
    const Asset asset = scene.load(globeFile());
    const Entity left = scene.add(asset, {movedBy({-1.2, 0, 0})});
    const Entity right = scene.add(asset, {movedBy({1.2, 0, 1})});
    const Entity wall = addMesh({quadMesh(9, 1)}, facingFront({0, 0, 4}));
    View view(scene);
    EXPECT_TRUE(throwsError(ErrorKind::invalidArgument, "no frame", [&] { view.pick(0, 0); }));
    view.settle(kFrontCamera);
    for (const auto& [x, entity] : {std::pair(15, left), {30, left}, {70, right}}) {
        const Pick pick = view.pick(x, 36).value();
        const Vec3 centre = scene.options(entity).transform.translation;
        EXPECT_EQ(pick.entity, entity);
        EXPECT_NEAR(std::hypot(pick.position[0] - centre[0], pick.position[1], pick.position[2] - centre[2]),
                    1, 0.05);
        EXPECT_TRUE(pick.position[2] < centre[2] && !pick.isMesh);
    }
    const Pick behind = view.pick(94, 31).value();
    EXPECT_TRUE(behind.entity == wall && behind.isMesh);
    EXPECT_THAT(behind.position, ElementsAre(testing::DoubleNear(46.5 * 7 / kFrontCamera.fx, 1e-4),
                                             testing::Lt(0), testing::DoubleNear(4, 1e-4)));
    EXPECT_FALSE(view.pick(48, 0));
    EXPECT_TRUE(throwsError(ErrorKind::invalidArgument, "no pixel", [&] { view.pick(96, 0); }));

    setLook(wall, {.shellShrink = 0.5F, .drawsColor = false});
    view.settle(kFrontCamera);
    EXPECT_NEAR(view.pick(94, 31).value().depth, 7.5, 1e-4);
}

} // namespace
} // namespace stipple::test
