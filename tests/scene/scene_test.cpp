#include "scene/scene_fixture.hpp"
#include "support/random_splats.hpp"

#include <stipple/view.hpp>

#include <cmath>
#include <limits>
#include <random>

namespace stipple::test {
namespace {

const Camera kCamera = cameraAt({1.2, -1, -2.4});

class SceneApi : public testing::Test {
protected:
    static Image pictureOf(const Scene& scene, const Camera& camera = kCamera) {
        View view(scene);
        view.draw(camera);
        return view.image();
    }
};

TEST_F(SceneApi, FollowsEntitiesAsTheyComeMoveAndGo) {
    const Splats first = randomSplats({.shDegree = 1});
    const Splats second = randomSplats({.count = 700, .seed = 2});
    Scene scene(testDevice());
    View view(scene);
    const auto expectShown = [&](const std::vector<Placed>& expected) {
        view.draw(kCamera);
        EXPECT_GT(compareImages(view.image(), drawOracle(expected, kCamera).image).psnr, 55);
    };

    const Entity a = scene.add(scene.upload(first));
    expectShown({{first}});
    const Entity b = scene.add(scene.upload(second));
    expectShown({{first}, {second}});
    const EntityOptions moved{Transform::compose({0.5, 0, 0}, Quaternion::fromEulerDegrees({0, 70, 0})),
                              0.5F};
    scene.setOptions(a, moved);
    expectShown({{first, moved}, {second}});
    scene.setOptions(b, {.opacityScale = 0});
    expectShown({{first, moved}});
    scene.remove(a);
    expectShown({});
}

TEST_F(SceneApi, OrderOfCreationChangesNothingEvenAtEqualDepths) {
    const Splats red{.items = {ball({0, 0, 0}, 0.3F, 0.9F, {1, 0, 0})}};
    const Splats green{.items = {ball({0, 0, 0}, 0.3F, 0.9F, {0, 1, 0})}};
    Scene forward(testDevice());
    Scene backward(testDevice());
    for (const Splats& splats : {red, green})
        forward.add(forward.upload(splats));
    for (const Splats& splats : {green, red})
        backward.add(backward.upload(splats));
    EXPECT_TRUE(pictureOf(forward) == pictureOf(backward));
}

TEST_F(SceneApi, AnyHistoryOfChangesEndsInThePictureOfAFreshScene) {
    // All stand at one depth and overlap, so that the picture shows their order.
    const Splats dot{.items = {ball({0, 0, 0}, 0.4F, 0.5F)}};
    const Camera camera = cameraAt({0, 0, -3}, 32, 32);
    std::mt19937 random(1);
    const auto anywhere = [&] {
        return EntityOptions{.transform = movedBy({static_cast<double>(random() % 5) / 10, 0, 0}),
                             .exposureOffsetEv = -static_cast<float>(random() % 4)};
    };
    Scene scene(testDevice());
    const Asset asset = scene.upload(dot);
    View view(scene);
    std::vector<Entity> entities;
    for (int step = 0; step < 300; ++step) {
        const std::size_t which = entities.empty() ? 0 : random() % entities.size();
        if (entities.size() < 8 || random() % 4 == 0) {
            entities.push_back(scene.add(asset, anywhere()));
        } else if (random() % 3 == 0) {
            scene.remove(entities[which]);
            std::erase(entities, Entity{entities[which]});
        } else {
            scene.setOptions(entities[which], anywhere());
        }
        if (random() % 10 > 0)
            continue;
        Scene fresh(testDevice());
        const Asset copy = fresh.upload(dot);
        for (const Entity entity : entities)
            fresh.add(copy, scene.options(entity));
        view.draw(camera);
        ASSERT_TRUE(view.image() == pictureOf(fresh, camera)) << step;
    }
}

TEST_F(SceneApi, EntitiesShareTheirAssetsMemoryAndTheLastOneFreesIt) {
    Scene scene(testDevice());
    std::vector<Entity> entities;
    std::uint64_t loaded = 0;
    {
        const Asset asset = scene.upload(randomSplats({.count = 100'000, .shDegree = 2}));
        loaded = scene.memory().pool;
        EXPECT_GE(loaded, 100'000 * 64);
        EXPECT_LT(loaded, 100'000 * 66);
        entities = {scene.add(asset), scene.add(asset)};
    }
    scene.remove(entities[0]);
    EXPECT_EQ(scene.memory().pool, loaded);
    scene.remove(entities[1]);
    EXPECT_EQ(scene.memory().pool, 0);
}

TEST_F(SceneApi, DrawsSeventyThousandEntities) {
    Scene scene(testDevice());
    const Asset dot = scene.upload({.items = {ball({0, 0, 0}, 0.001F, 1)}});
    for (int i = 0; i < 70'000; ++i)
        scene.add(dot, {{.translation = {i % 70 == 0 ? 0 : 1000.0, 0, i * 1e-6}}});
    EXPECT_EQ(View(scene).draw(kCamera).drawn, 1000);
}

TEST_F(SceneApi, OneViewServesPicturesOfAnySize) {
    Scene scene(testDevice());
    scene.add(scene.upload(randomSplats({})));
    View view(scene);
    for (const auto& [width, height] :
         {std::pair{1, 1}, {333, 17}, {31, 257}, {kMaxImageSide, 1}, {64, 64}}) {
        const Camera camera = cameraAt({0, 0, -3}, width, height);
        view.draw(camera);
        EXPECT_TRUE(view.image() == pictureOf(scene, camera)) << width << 'x' << height;
    }
}

TEST_F(SceneApi, AViewAndAnAssetMayOutliveTheirScene) {
    std::optional<Scene> scene(testDevice());
    const Asset asset = scene->upload(randomSplats({}));
    scene->add(asset);
    const Image expected = pictureOf(*scene);
    View view(*scene);
    scene.reset();
    view.draw(kCamera);
    EXPECT_TRUE(view.image() == expected);
    EXPECT_EQ(asset.splatCount(), 1000);
}

TEST_F(SceneApi, UnusableSplatsAreDroppedWithAWarning) {
    Splats splats = randomSplats({.count = 10});
    splats.items[3].position[1] = std::numeric_limits<float>::quiet_NaN();
    splats.items[4].rotation = {};
    std::string warning;
    const Asset asset =
        Scene(testDevice()).upload(splats, {.onWarning = [&](const std::string& text) { warning = text; }});
    EXPECT_EQ(asset.splatCount(), 8);
    EXPECT_NE(warning.find("dropped 2"), std::string::npos) << warning;
}

TEST_F(SceneApi, AFailedLoadLeavesTheSceneAsItWas) {
    const TempFolder folder;
    folder.write("one.splat", std::string(28, '\0').append("\xff\x80\x80\x80"));
    const std::string file =
        folder.write("a.scene.json", R"({"entities": [{"splat": "one.splat"}, {"splat": "two.ply"}]})");
    Scene scene(testDevice(), {.memory = 1 << 20});
    EXPECT_TRUE(throwsError(ErrorKind::io, "two.ply", [&] { scene.addSource(file); }));
    EXPECT_TRUE(throwsError(ErrorKind::limit, "would take 3.1 MiB",
                            [&] { scene.upload(randomSplats({.count = 100'000})); }));
    EXPECT_TRUE(throwsError(ErrorKind::cancelled, "",
                            [&] { scene.upload(randomSplats({}), {.isCancelled = [] { return true; }}); }));
    EXPECT_EQ(scene.memory().pool, 0);
}

TEST_F(SceneApi, RefusesWhatMakesNoSense) {
    Scene scene(testDevice());
    const Asset asset = scene.upload(randomSplats({}));
    const Entity gone = scene.add(asset);
    scene.remove(gone);
    View view(scene);
    const auto refused = [](std::string_view text, const std::function<void()>& call) {
        return throwsError(ErrorKind::invalidArgument, text, call);
    };
    EXPECT_TRUE(refused("no entity", [&] { scene.remove(gone); }));
    EXPECT_TRUE(refused("another scene", [&] { Scene(testDevice()).add(asset); }));
    EXPECT_TRUE(refused("finite", [&] { scene.add(asset, {{.translation = {0, std::nan(""), 0}}}); }));
    EXPECT_TRUE(refused("opacity", [&] { scene.add(asset, {.opacityScale = -1}); }));
    EXPECT_TRUE(refused("SH values", [&] { scene.upload({.items = {Splat{}}, .shDegree = 1}); }));
    EXPECT_TRUE(refused("background", [&] { view.setOptions({.background = {2, 0, 0, 1}}); }));
    EXPECT_TRUE(refused("no frame", [&] { view.image(); }));
    EXPECT_TRUE(refused("16384", [&] { view.draw(Camera{.width = 20'000}); }));
    view.draw(kCamera);
    EXPECT_TRUE(refused("keepDepth", [&] { view.depth(); }));
}

TEST_F(SceneApi, AnOrbitShowsTheSubjectAndNotItsStrays) {
    Splats splats = randomSplats({.count = 5000, .maxLogScale = -4});
    for (int stray = 0; stray < 100; ++stray)
        splats.items[stray].position[stray % 3] += 500;
    Scene scene(testDevice());
    scene.add(scene.upload(splats), {{.translation = {1e6, 20, -7}}});
    View view(scene, {.keepLayer = true});
    for (const Camera& camera : scene.orbit({.width = 160, .height = 120, .count = 5})) {
        EXPECT_GT(view.draw(camera).drawn, 4880);
        EXPECT_GT(meanCoverage({.layer = view.layer(), .depth = std::vector<float>(160UL * 120)}), 0.1);
        EXPECT_GT(camera.rotation[1][1], 0.9) << "the picture's down is +y";
    }
}

TEST(Devices, AreChosenByNameOrNumber) {
    const std::vector<std::string> names = listDevices();
    ASSERT_FALSE(names.empty());
    EXPECT_EQ(Device({.name = "0"}).name(), names[0]);
    EXPECT_EQ(Device({.name = names.back().substr(1)}).name(), names.back());
    EXPECT_TRUE(throwsError(ErrorKind::device, names[0], [] { const Device device({.name = "abacus"}); }));
}

} // namespace
} // namespace stipple::test
