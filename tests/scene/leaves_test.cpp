// Streamed SOG.

#include "scene/streaming_fixture.hpp"

#include <gmock/gmock.h>

namespace stipple::test {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;

class Leaves : public testing::Test {
protected:
    fs::path copied() const {
        // MinGW takes any two folders that exist for the same one.
        fs::remove(folder.path());
        fs::copy(fs::path(leafGlobeIndex()).parent_path(), folder.path(), fs::copy_options::recursive);
        return folder.path();
    }

    Reports reports;
    Scene scene{testDevice(), {.onError = reports.handler()}};
    TempFolder folder;
};

TEST_F(Leaves, AtFullQualityTheyAreTheFinestLevelAndTheSky) {
    const Asset asset = scene.load(leafGlobeIndex());
    EXPECT_EQ(asset.splatCount(), kLeafGlobeSplats);
    EXPECT_LT(asset.gpuBytes(), 10'000);
    EXPECT_NEAR(asset.bounds().max[2], 1.03, 1e-6);
    scene.add(asset);
    View view(scene, kAsTrained);
    for (const Camera& camera : {kCornerCamera, kGlobeCamera, kFarCamera}) {
        view.settle(camera);
        EXPECT_GT(psnrOf(residentLayer(leafGlobeIndex(), kAsTrained, camera), view.layer()), 70);
    }
}

TEST_F(Leaves, FrozenCullingKeepsTheChoiceOfAnEarlierCamera) {
    for (const std::string& source : {leafGlobeIndex(), globeFile()}) {
        const Entity entity = scene.addSource(source).front();
        for (const Camera& frozen : {kCornerCamera, cameraAt({0, 0, -200}, 160, 128)}) {
            View view(scene, {.debug = {.freezeCulling = true}});
            const FrameStats there = view.settle(frozen);
            const FrameStats held = streamUntilSettled(view, kGlobeCamera).back();
            EXPECT_EQ(held.budget.visibleChunks, there.budget.visibleChunks);
            EXPECT_EQ(held.budget.coarseChunks, there.budget.coarseChunks);
            EXPECT_GE(held.drawn, there.drawn);
            view.setOptions({});
            EXPECT_GT(view.settle(kGlobeCamera).drawn, held.drawn * 5 / 4);
        }
        scene.remove(entity);
    }
}

TEST_F(Leaves, DistanceAndQualityChooseTheLevelAndOnlyThatIsFetched) {
    scene.addSource(leafGlobeIndex());
    const auto drawnAt = [&](const Camera& camera, Quality quality) {
        return View(scene, {.detail = {.quality = quality}}).settle(camera);
    };
    const FrameStats far = drawnAt(kFarCamera, Quality::high);
    EXPECT_EQ(far.drawn, kGlobeSplats / 16 + 1);
    EXPECT_EQ(far.streaming.fetches, 5);
    const Camera middling = cameraAt({0, 0, -6}, 160, 128);
    EXPECT_GT(drawnAt(middling, Quality::high).drawn, 2 * drawnAt(middling, Quality::low).drawn);
    EXPECT_GT(drawnAt(kGlobeCamera, Quality::high).drawn, kGlobeSplats * 9 / 10);
}

TEST_F(Leaves, ATransformedEntityChoosesAsItLooks) {
    const Entity entity = scene.addSource(leafGlobeIndex()).front();
    const Camera middling = cameraAt({0, 0, -16}, 160, 128);
    const std::uint64_t drawn = View(scene).settle(middling).drawn;
    scene.setOptions(entity, {Transform::compose({1e6, 0, 0}, {}, {100, 100, 100})});
    Camera moved = middling;
    moved.position = {1e6, 0, -1600};
    EXPECT_EQ(View(scene).settle(moved).drawn, drawn);
    EXPECT_TRUE(isWithin(drawn, kGlobeSplats / 8, kGlobeSplats * 3 / 4)) << drawn;
}

TEST_F(Leaves, OneBudgetHoldsForThemAndForCookedEntitiesThroughEveryFade) {
    scene.addSource(leafGlobeIndex());
    scene.add(scene.load(leafGlobeIndex()), {movedBy({0.5, 0, 2})});
    scene.add(scene.load(globeFile()), {movedBy({-0.5, 0, 2})});
    View view(scene, withBudget(9000, BudgetRule::density));
    view.settle(kFarCamera);
    for (const Camera& camera : {cameraAt({0, 0, -3}, 48, 48), cameraAt({0, 0, 5}, 48, 48)}) {
        const auto check = [](const FrameStats& stats) {
            EXPECT_TRUE(stats.drawn <= 9000 && stats.overflow == 0);
        };
        EXPECT_GT(streamUntilSettled(view, camera, check).back().drawn, 5000);
    }
}

TEST_F(Leaves, EachViewKeepsItsOwnLevels) {
    scene.addSource(leafGlobeIndex());
    View near(scene);
    View far(scene);
    const std::uint64_t many = streamUntilSettled(near, kGlobeCamera).back().drawn;
    EXPECT_EQ(streamUntilSettled(far, kFarCamera).back().drawn, kGlobeSplats / 16 + 1);
    EXPECT_EQ(near.draw(kGlobeCamera).drawn, many);
}

TEST_F(Leaves, TheLevelTintShowsEachLeafsLevel) {
    scene.addSource(leafGlobeIndex());
    View view(scene, {.debug = {.tint = Tint::level}, .keepLayer = true});
    for (const auto& [camera, channel] : {std::pair(kGlobeCamera, 0), std::pair(kFarCamera, 2)}) {
        view.settle(camera);
        const std::vector<float> layer = view.layer();
        const std::span middle = std::span(layer).subspan(4 * (64 * 160 + 80), 3);
        EXPECT_EQ(std::ranges::max_element(middle) - middle.begin(), channel);
    }
}

TEST_F(Leaves, AMissingFileLeavesItsOwnLeavesCoarserUntilItIsBack) {
    const fs::path site = copied();
    fs::rename(site / "0_0", site / "away");
    scene.addSource(site.string());
    View view(scene, kFullQuality);
    const FrameStats stats = streamUntilSettled(view, kGlobeCamera).back();
    EXPECT_EQ(stats.streaming.shortParts, 2);
    EXPECT_NEAR(static_cast<double>(stats.drawn), kGlobeSplats * (6 + 2 / 4.0) / 8, 100);
    EXPECT_THAT(reports.messages(), testing::ElementsAre(HasSubstr("0_0/meta.json")));
    EXPECT_TRUE(throwsError(ErrorKind::io, "0_0/meta.json", [&] { view.settle(kGlobeCamera); }));

    fs::rename(site / "away", site / "0_0");
    EXPECT_TRUE(eventually([&] { return view.draw(kGlobeCamera).drawn >= kGlobeSplats; }));
}

TEST_F(Leaves, AFileThatWasReadHalfWayThroughItsUploadHeals) {
    const fs::path site = copied();
    const std::string whole = readFile(site / "0_0/scales.webp");
    folder.write("0_0/scales.webp", whole.substr(0, whole.size() / 2));
    const Asset asset = scene.load(site.string());
    scene.add(asset);
    View view(scene, kFullQuality);
    EXPECT_TRUE(throwsError(ErrorKind::corrupt, "scales.webp", [&] { view.settle(kGlobeCamera); }));

    folder.write("0_0/scales.webp", whole);
    EXPECT_TRUE(eventually([&] { return view.draw(kGlobeCamera).drawn >= kGlobeSplats; }));
    EXPECT_EQ(asset.failedParts(), 0);
}

TEST_F(Leaves, TheyLeaveNoneOfTheBudgetToWhatIsOutOfSight) {
    scene.addSource(leafGlobeIndex());
    const std::uint64_t alone = View(scene, withBudget(20'000)).settle(kGlobeCamera).drawn;
    scene.add(scene.upload(globe()), {movedBy({0, 0, -20})});
    scene.add(scene.load(globeFile()), {movedBy({0, 0, -30})});
    EXPECT_EQ(View(scene, withBudget(20'000)).settle(kGlobeCamera).drawn, alone);
    EXPECT_GT(alone, kGlobeSplats * 9 / 10);
}

TEST_F(Leaves, AMissingCoarseFileOrSkyDoesNotStopTheRest) {
    const fs::path site = copied();
    fs::remove_all(site / "2_1");
    fs::remove(site / "sky/meta.json");
    scene.addSource(site.string());
    EXPECT_EQ(scene.orbit().size(), 1);
    View view(scene, kFullQuality);
    EXPECT_EQ(streamUntilSettled(view, kGlobeCamera).back().drawn, kGlobeSplats);
    EXPECT_THAT(reports.messages(), testing::UnorderedElementsAre(HasSubstr("2_1"), HasSubstr("sky")));
}

TEST_F(Leaves, RealCapturesSettleOnTheirFinestLevel) {
    SKIP_WITHOUT_SHARED_DATA();
    const std::string source = sharedData("captures/guitar/streamed");
    Scene whole(testDevice());
    whole.add(whole.upload(readSplats(source)));
    scene.addSource(source);
    const Camera camera = whole.orbit({.width = 160, .height = 120}).front();
    View reference(whole, kAsTrained);
    View view(scene, kAsTrained);
    EXPECT_EQ(view.settle(camera).drawn, reference.settle(camera).drawn);
    EXPECT_GT(psnrOf(reference.layer(), view.layer()), 60);
}

} // namespace
} // namespace stipple::test
