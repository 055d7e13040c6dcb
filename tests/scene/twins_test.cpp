// The standard swap between a mesh and its splats.

#include "scene/mesh_fixture.hpp"

#include <stipple/twins.hpp>

#include <gmock/gmock.h>

namespace stipple::test {
namespace {

using enum TwinState;
using testing::ElementsAre;

constexpr double kFrameSeconds = 1.0 / 60;
constexpr Vec3 kNear{0, 0, -3};
constexpr Vec3 kFar{0, 0, -30};

/// The mean over all bytes.
double changeBetween(const Image& a, const Image& b) {
    double sum = 0;
    for (std::size_t i = 0; i < a.rgba.size(); ++i)
        sum += std::abs(a.rgba[i] - b.rgba[i]);
    return sum / static_cast<double>(a.rgba.size());
}

class Twin : public MeshTest {
protected:
    Entity addGlobe(const std::string& payload = globeFile()) {
        const Entity entity = addMesh({sphereMesh(1, 32)});
        twins.add(entity, {.payload = payload, .occluderShrink = 0.03F, .swapDistance = 10});
        return entity;
    }

    /// Until the twins are at rest. Loads take no time.
    int framesTo(const Vec3& eye, const std::function<void()>& afterEach = {}) {
        EXPECT_TRUE(eventually([&] {
            twins.update(eye, 0);
            return states.empty() || states.back() != loading;
        }));
        int frames = 0;
        for (bool isAtRest = false; !isAtRest && frames < 100; ++frames) {
            isAtRest = twins.update(eye, kFrameSeconds);
            if (afterEach)
                afterEach();
        }
        return frames;
    }

    std::vector<TwinState> states;
    std::vector<std::string> errors;
    Twins twins{scene,
                {.onChange = [this](Entity, TwinState state) { states.push_back(state); },
                 .onError = [this](Entity, const Error& error) { errors.emplace_back(error.what()); }}};
};

TEST_F(Twin, SwapsInAQuarterOfASecondAndGoesBackALittleFartherOut) {
    const Entity entity = addGlobe();
    framesTo({0, 0, -10.2});
    EXPECT_TRUE(states.empty() && !scene.asset(entity));
    EXPECT_EQ(framesTo({0, 0, -9.9}), 15);
    EXPECT_EQ(scene.options(entity).opacityScale, 1);
    EXPECT_EQ(scene.options(entity).mesh, (MeshLook{.shellShrink = 0.03F, .drawsColor = false}));
    framesTo({0, 0, -10.4});
    EXPECT_EQ(twins.state(entity), swapped);
    EXPECT_EQ(framesTo({0, 0, -10.6}), 15);
    EXPECT_THAT(states, ElementsAre(loading, crossFading, swapped, reverting, armed));
    EXPECT_EQ(scene.options(entity).mesh, MeshLook{});
    EXPECT_EQ(scene.memory().pool, 0);
}

TEST_F(Twin, ThoseOfOnePayloadShareItAndFailTogether) {
    const Entity first = addGlobe();
    twins.settle(kNear);
    const std::array others{addGlobe(), addGlobe()};
    const std::uint64_t once = scene.bytesRead();
    twins.settle(kNear);
    twins.remove(first);
    EXPECT_EQ(scene.bytesRead(), once);
    EXPECT_TRUE(scene.asset(others[0]) && scene.asset(others[1]));
    twins.settle(kFar);
    EXPECT_EQ(scene.memory().pool, 0);
    twins.settle(kNear);
    EXPECT_LT(scene.bytesRead(), once + 3 * std::filesystem::file_size(globeFile()) / 2);

    const std::array lost{addGlobe("nowhere.ply"), addGlobe("nowhere.ply")};
    EXPECT_TRUE(throwsError(ErrorKind::io, "nowhere.ply", [&] { twins.settle(kNear); }));
    EXPECT_TRUE(twins.state(lost[0]) == failed && twins.state(lost[1]) == failed);
}

TEST_F(Twin, AStreamedPayloadIsThereBeforeTheMeshGoes) {
    addGlobe(leafGlobeIndex());
    framesTo(kNear);
    EXPECT_GT(View(scene).draw(kGlobeCamera).drawn, kGlobeSplats / 25);
}

TEST_F(Twin, AnotherThreadsMovesAreNotUndone) {
    const Entity entity = addGlobe();
    constexpr int kMoves = 20'000;
    std::future<void> moving = std::async(std::launch::async, [&] {
        for (int move = 0; move < kMoves; ++move)
            scene.changeOptions(entity, [](EntityOptions& options) { ++options.transform.translation[0]; });
    });
    while (moving.wait_for(std::chrono::seconds(0)) != std::future_status::ready)
        twins.update(kFar, kFrameSeconds);
    EXPECT_EQ(scene.options(entity).transform.translation[0], kMoves);
}

TEST_F(Twin, NoFrameOfASwapPopsOrOpensAHole) {
    addGlobe();
    View view(scene, {.background = {0, 0, 0, 0}});
    const auto picture = [&] {
        view.draw(kGlobeCamera);
        return view.image();
    };
    const auto coverageOf = [](const Image& image) {
        double sum = 0;
        for (std::size_t i = 3; i < image.rgba.size(); i += 4)
            sum += image.rgba[i];
        return sum;
    };
    for (const Vec3& eye : {kNear, kFar}) {
        std::vector<Image> frames{picture()};
        framesTo(eye, [&] { frames.push_back(picture()); });
        double mostChange = 0;
        double leastCoverage = coverageOf(frames.front());
        for (std::size_t i = 1; i < frames.size(); ++i) {
            mostChange = std::max(mostChange, changeBetween(frames[i - 1], frames[i]));
            leastCoverage = std::min(leastCoverage, coverageOf(frames[i]));
        }
        const double cut = changeBetween(frames.front(), frames.back());
        EXPECT_GT(cut, 10);
        EXPECT_LT(mostChange, cut / 5);
        EXPECT_GT(leastCoverage, 0.95 * std::min(coverageOf(frames.front()), coverageOf(frames.back())));
    }
}

TEST_F(Twin, TurnsBackFromAnyState) {
    const Entity entity = addGlobe();
    twins.update(kNear, 0);
    twins.update(kFar, 0);
    EXPECT_EQ(twins.state(entity), armed);

    twins.settle(kNear);
    scene.setOptions(entity, {});
    twins.update(kNear, 0);
    EXPECT_FALSE(scene.options(entity).mesh.drawsColor);
    twins.update(kFar, 0.1);
    const float opacity = scene.options(entity).opacityScale;
    twins.update(kNear, kFrameSeconds);
    EXPECT_EQ(twins.state(entity), crossFading);
    EXPECT_TRUE(scene.options(entity).opacityScale > opacity && scene.options(entity).opacityScale < 1);

    twins.remove(entity);
    EXPECT_TRUE(!scene.asset(entity) && scene.options(entity) == EntityOptions{});
    EXPECT_TRUE(throwsError(ErrorKind::invalidArgument, "not among", [&] { twins.state(entity); }));
}

TEST_F(Twin, AFailedLoadLeavesTheMeshAndIsNotTriedAgain) {
    const Entity entity = addGlobe(folder / "late.untoldgs");
    const Image mesh = imageOf();
    EXPECT_TRUE(throwsError(ErrorKind::io, "late.untoldgs", [&] { twins.settle(kNear); }));
    folder.write("late.untoldgs", readFile(globeFile()));
    twins.settle(kFar);
    framesTo(kNear);
    EXPECT_EQ(twins.state(entity), failed);
    EXPECT_EQ(errors.size(), 1);
    EXPECT_EQ(imageOf(), mesh);
}

TEST_F(Twin, ALinkIsDataUntilThePolicyAppliesItsAlignmentAndExposure) {
    const Alignment alignment{{0.25, 0, 0}, 90, 0.5};
    Model model = modelOf({boxMesh({0.1F, 0.1F, 0.1F})}, movedBy({0, 0.5, 0}));
    model.nodes.push_back({movedBy({50, 0, 0}), {0}});
    model.nodes[0].link = {.payload = "globe.untoldgs", .exposureOffsetEv = -1, .alignment = alignment};
    folder.write("globe.untoldgs", readFile(globeFile()));
    const std::vector<Entity> entities = scene.addSource(saveModel(model, folder, "room.untold"));
    ASSERT_EQ(entities.size(), 2);
    EXPECT_TRUE(!scene.link(entities[0]) && scene.link(entities[1]) && scene.memory().pool == 0);
    twins.add(entities);
    twins.settle(kFar);
    EXPECT_NEAR(scene.bounds(entities[1]).max[0], 0.1, 1e-6);
    const Image linked = imageOf();

    scene.remove(entities[1]);
    scene.add(scene.load(globeFile()),
              {.transform = movedBy({0, 0.5, 0}) * alignment.toTransform(), .exposureOffsetEv = -1});
    EXPECT_GT(compareImages(linked, imageOf()).psnr, 50);
}

TEST_F(Twin, AListingSaysWhereEachEntityCameFrom) {
    Model model = modelOf({boxMesh({0.1F, 0.1F, 0.1F})});
    model.nodes.push_back({movedBy({50, 0, 0}), {0}, SplatLink{.payload = "globe.untoldgs"}});
    saveModel(model, folder, "room.untold");
    folder.write("globe.untoldgs", readFile(globeFile()));
    const auto [file, parts] = scene.addListing(folder.write("a.scene.json", R"({"entities": [
        {"splat": "globe.untoldgs"}, {"mesh": "room.untold", "scale": 2, "name": "Room"}]})"));
    ASSERT_EQ(parts.size(), 3);
    EXPECT_TRUE(parts[0].index == 0 && parts[1].index == 1 && parts[2].index == 1);
    EXPECT_TRUE(!parts[0].linkId && !parts[1].linkId && parts[2].linkId == 1);
    EXPECT_EQ(file.entities.at(1).name, "Room");
    EXPECT_EQ(parts[2].transform, movedBy({50, 0, 0}));
    EXPECT_EQ(scene.options(parts[2].entity).transform, file.entities[1].transform * parts[2].transform);
}

TEST_F(Twin, OneOfASceneFileKeepsItsOpacityAndMayHaveTiers) {
    saveModel(modelOf({sphereMesh()}), folder, "ball.glb");
    const std::string text = R"({"entities": [{"mesh": "ball.glb", "swapDistance": 10, "occluderShrink": 0.1,
        "opacityScale": 0.5, "maxDistances": [5, 9, null], "splat": ")" +
                             globeTiers() + R"(_lod0.untoldgs"}]})";
    const Entity entity = scene.addSource(folder.write("a.scene.json", text)).front();
    twins.add(std::array{entity});
    twins.settle(kNear);
    EXPECT_EQ(scene.options(entity).opacityScale, 0.5F);
    EXPECT_EQ(scene.options(entity).mesh.shellShrink, 0.1F);
    EXPECT_GT(View(scene).settle(kGlobeCamera).drawn, kGlobeSplats / 4);
    twins.settle(kFar);
    EXPECT_TRUE(scene.asset(entity) && View(scene).settle(kGlobeCamera).drawn == 0);
}

TEST_F(Twin, AnApplicationsOwnMeshIsGivenByItsBox) {
    const Entity entity = scene.add({movedBy({0, 0, -20})});
    twins.add(entity, {.payload = globeFile(), .swapDistance = 2}, Bounds{{-1, -1, -11}, {1, 1, -9}});
    twins.settle({0, 0, -20});
    EXPECT_EQ(twins.state(entity), armed);
    twins.settle(kFar);
    EXPECT_FALSE(scene.options(entity).mesh.drawsColor);
}

} // namespace
} // namespace stipple::test
