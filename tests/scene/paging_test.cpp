// Cooked files that are read as views want them.

#include "formats/untoldgs/file.hpp"
#include "io/file_system.hpp"
#include "io/opener.hpp"
#include "scene/streaming_fixture.hpp"

#include <gmock/gmock.h>

#include <cstring>
#include <fstream>

namespace stipple::test {
namespace {

namespace fs = std::filesystem;
using testing::ElementsAre;
using testing::HasSubstr;

constexpr std::uint64_t kGlobeBytes = kGlobeSplats * (16 + 9);

/// From here the coarsest level will do.
const Camera kVeryFarCamera = cameraAt({0, 0, -400}, 160, 128);

/// A file in memory, whose reads can be made to fail.
struct FlakyStorage : Storage {
    std::uint64_t size() const override { return bytes.size(); }

    void read(std::uint64_t offset, std::span<std::byte> into) const override {
        if (failuresLeft > 0 && failuresLeft-- > 0)
            throw std::runtime_error("the disk is tired");
        std::memcpy(into.data(), &bytes[offset], into.size());
    }

    const std::string bytes = readFile(pagedGlobeFile());
    mutable std::atomic<int> failuresLeft = 0;
};

class Paging : public testing::Test {
protected:
    void damageChunk(std::size_t chunk, std::size_t level = 0) const {
        const std::uint64_t offset = untoldgs::readIndex(*openFile(copy)).levels[level][chunk].payloadOffset;
        std::string bytes = readFile(copy);
        bytes[offset + 5] ^= 1;
        folder.write("globe.untoldgs", bytes);
    }

    Reports reports;
    Scene scene{testDevice(), {.pageAbove = 0, .onError = reports.handler()}};
    TempFolder folder;
    std::string copy = folder.write("globe.untoldgs", readFile(pagedGlobeFile()));
};

TEST_F(Paging, OpensFromTheIndexAndSettlesOnTheResidentPicture) {
    const Asset asset = scene.load(pagedGlobeFile());
    EXPECT_TRUE(asset.isStreamed());
    EXPECT_LT(scene.bytesRead(), kGlobeBytes / 20);
    scene.add(asset);
    for (const ViewOptions& options : {withBudget(1'000'000), kFullQuality}) {
        View view(scene, options);
        EXPECT_EQ(view.settle(kGlobeCamera).streaming.shortParts, 0);
        EXPECT_EQ(view.layer(), residentLayer(pagedGlobeFile(), options));
    }
    EXPECT_GT(asset.gpuBytes(), kGlobeBytes);
}

TEST_F(Paging, UnderABudgetItIsAsGoodAsResidentAndReadsLess) {
    scene.addSource(pagedGlobeFile());
    const std::vector<float> full = residentLayer(pagedGlobeFile());
    for (const BudgetRule rule : {BudgetRule::error, BudgetRule::density}) {
        View view(scene, withBudget(5000, rule));
        EXPECT_LE(view.settle(kGlobeCamera).drawn, 5000);
        EXPECT_GT(psnrOf(full, view.layer()),
                  psnrOf(full, residentLayer(pagedGlobeFile(), withBudget(5000, rule))) - 1);
        if (rule == BudgetRule::error) {
            EXPECT_LT(scene.bytesRead(), kGlobeBytes * 3 / 4);
        }
    }
}

TEST_F(Paging, AFarOrNarrowViewReadsLittle) {
    scene.addSource(pagedGlobeFile());
    EXPECT_GT(View(scene).settle(kVeryFarCamera).drawn, 0);
    EXPECT_LT(scene.bytesRead(), kGlobeBytes / 5);
    View view(scene, kFullQuality);
    view.settle(kCornerCamera);
    EXPECT_EQ(view.layer(), residentLayer(pagedGlobeFile(), kFullQuality, kCornerCamera));
    EXPECT_LT(scene.bytesRead(), kGlobeBytes * 3 / 4);
}

TEST_F(Paging, PagesOfAFileWithoutCoarseLevelsJoinUpAndShCanBeLeftUnread) {
    const std::string file = cooked(globe(), {.chunkSplats = 1024, .coarseLevels = 0});
    for (const int degree : {1, 0}) {
        Scene own(testDevice(), {.pageAbove = 0});
        own.addSource(file, {.maxShDegree = degree});
        View view(own);
        for (const std::uint64_t budget : {2000, 6000, 1'000'000}) {
            view.setOptions(withBudget(budget, BudgetRule::uniform));
            const FrameStats stats = view.settle(kGlobeCamera);
            EXPECT_LE(stats.streaming.heldBytes, std::max<std::uint64_t>(2 * budget, 5000) * 25);
        }
        EXPECT_EQ(own.bytesRead() < kGlobeBytes, degree == 0);
        Scene whole(testDevice());
        whole.addSource(file, {.maxShDegree = degree});
        View reference(whole, kEverySplat);
        reference.settle(kGlobeCamera);
        EXPECT_EQ(view.layer(), reference.layer());
    }
}

TEST_F(Paging, LiveFramesComeCoarseFirstNeverThinOutAndEndInNoReads) {
    scene.addSource(pagedGlobeFile());
    const std::vector<float> full = residentLayer(pagedGlobeFile(), kEverySplat);
    View view(scene, withBudget(1'000'000));
    EXPECT_EQ(view.draw(kGlobeCamera).drawn, 0);
    int framesSinceCovered = 0;
    streamUntilSettled(view, kGlobeCamera, [&](const FrameStats& stats) {
        const double holes = shareOfHoles(full, view.layer());
        if (framesSinceCovered > 0 || stats.drawn > 0) {
            EXPECT_LT(holes, 0.1) << framesSinceCovered;
            ++framesSinceCovered;
        }
    });
    EXPECT_EQ(view.layer(), full);
    const std::uint64_t fetches = view.draw(kGlobeCamera).streaming.fetches;
    for (int frame = 0; frame < 10; ++frame) {
        const FrameStats stats = view.draw(kGlobeCamera);
        EXPECT_TRUE(stats.settled && stats.streaming.fetches == fetches);
    }
}

TEST_F(Paging, FourViewsShareOneCopy) {
    scene.addSource(pagedGlobeFile());
    View first(scene, kFullQuality);
    const std::uint64_t held = first.settle(kGlobeCamera).streaming.heldBytes;
    const std::uint64_t read = scene.bytesRead();
    std::vector<View> others;
    for (const Vec3& eye : {Vec3{3, 0, 0}, Vec3{-3, 0, 0}, Vec3{0, 1, 3}})
        EXPECT_EQ(others.emplace_back(scene, kFullQuality).settle(cameraAt(eye)).streaming.heldBytes, held);
    EXPECT_EQ(scene.bytesRead(), read);
}

TEST_F(Paging, ADamagedChunkCostsOnlyItselfAndIsToldOnce) {
    damageChunk(3);
    scene.addSource(copy);
    View view(scene, kFullQuality);
    const FrameStats stats = streamUntilSettled(view, kGlobeCamera).back();
    EXPECT_EQ(stats.streaming.failedParts, 1);
    EXPECT_TRUE(isWithin(stats.drawn, kGlobeSplats - 1024, kGlobeSplats - 500)) << stats.drawn;
    EXPECT_THAT(reports.messages(), ElementsAre(HasSubstr("globe.untoldgs: chunk 3 at offset")));
    EXPECT_TRUE(throwsError(ErrorKind::corrupt, "chunk 3", [&] { view.settle(kGlobeCamera); }));
    EXPECT_LT(shareOfHoles(residentLayer(pagedGlobeFile()), view.layer()), 0.01);
}

TEST_F(Paging, DamageThatShowsAtTheLastPageTakesAllPagesBeforeIt) {
    folder.write("globe.untoldgs", readFile(cooked(globe(), {.chunkSplats = 16384, .coarseLevels = 0})));
    damageChunk(0);
    const Asset asset = scene.load(copy);
    const std::uint64_t table = asset.gpuBytes();
    scene.add(asset);
    View view(scene, withBudget(11'000, BudgetRule::uniform));
    ASSERT_GT(view.settle(kGlobeCamera).drawn, 10'000);
    EXPECT_EQ(asset.failedParts(), 0);

    view.setOptions(kFullQuality);
    EXPECT_EQ(streamUntilSettled(view, kGlobeCamera).back().drawn, 0);
    EXPECT_EQ(asset.gpuBytes(), table);
    EXPECT_EQ(asset.failedParts(), 1);
}

TEST_F(Paging, ADamagedCoarseLevelIsNeverDrawn) {
    damageChunk(0, 2);
    scene.addSource(copy);
    View view(scene, {.debug = {.levelMode = LevelMode::coarseOnly}});
    EXPECT_EQ(streamUntilSettled(view, kGlobeCamera).back().budget.coarseSplats, kGlobeSplats / 64 - 16);
    EXPECT_THAT(reports.messages(), ElementsAre(HasSubstr("level 2 of chunk 0")));
}

TEST_F(Paging, AFileThatChangesStopsBeingReadAndAnIdenticalOneHeals) {
    scene.addSource(copy);
    View view(scene);
    const std::uint64_t coarse = view.settle(kVeryFarCamera).drawn;
    std::ofstream(copy, std::ios::binary) << readFile(globeFile());
    view.setOptions(kFullQuality);
    EXPECT_GE(streamUntilSettled(view, kGlobeCamera).back().drawn, coarse);
    EXPECT_THAT(reports.messages(), testing::Contains(HasSubstr("has changed since it was opened")));

    // Wine lets an open file be renamed, but not replaced.
    ASSERT_FALSE(renameFile(copy, folder / "aside"));
    ASSERT_FALSE(renameFile(folder.write("again", readFile(pagedGlobeFile())), copy));
    EXPECT_TRUE(eventually([&] {
        const FrameStats stats = view.draw(kGlobeCamera);
        return stats.settled && stats.streaming.shortParts == 0;
    }));
    EXPECT_EQ(view.layer(), residentLayer(pagedGlobeFile()));
}

TEST_F(Paging, TheApplicationsOwnStorageIsReadAndTriedAgain) {
    const auto storage = std::make_shared<FlakyStorage>();
    scene.addSource("pak/globe", {}, {.access = {.open = [&](const std::string&) { return storage; }}});
    storage->failuresLeft = 2;
    View view(scene, kFullQuality);
    view.settle(kGlobeCamera);
    EXPECT_LE(storage->failuresLeft, 0);
    EXPECT_EQ(view.layer(), residentLayer(pagedGlobeFile()));
    EXPECT_THAT(reports.messages(), testing::IsEmpty());
}

TEST_F(Paging, FrozenItAsksForNothingAndTheTintShowsWhatIsHeld) {
    scene.addSource(pagedGlobeFile());
    View view(scene, {.debug = {.tint = Tint::residency}, .keepLayer = true});
    const auto greenOverRed = [&] {
        const std::vector<float> layer = view.layer();
        const std::size_t middle = 4 * (64 * 160 + 80);
        return layer[middle + 1] - layer[middle];
    };
    view.settle(kVeryFarCamera);
    const std::uint64_t read = scene.bytesRead();
    ViewOptions options = view.options();
    options.detail.quality = Quality::full;
    options.debug.freezePaging = true;
    view.setOptions(options);
    streamUntilSettled(view, kGlobeCamera);
    EXPECT_EQ(scene.bytesRead(), read);
    EXPECT_LT(greenOverRed(), -0.2);
    view.settle(kGlobeCamera);
    EXPECT_GT(greenOverRed(), 0.2);
}

TEST_F(Paging, APagedTierIsNeverEmptyWhenItTakesOver) {
    scene.add(scene.load(TierSet{globeTiers(), {5, 10, Bounds::kInfinity}}));
    const std::vector<float> full = residentLayer(globeTiers() + "_lod0.untoldgs", kEverySplat);
    ViewOptions options = withBudget(1'000'000, BudgetRule::density);
    options.detail.maxOverdraw = 0;
    View view(scene, options);
    view.settle(kVeryFarCamera);
    streamUntilSettled(view, kGlobeCamera,
                       [&](const FrameStats&) { EXPECT_LT(shareOfHoles(full, view.layer()), 0.1); });
    EXPECT_EQ(view.layer(), full);
}

TEST_F(Paging, APagedTierThatWasEvictedFillsAgainBeforeItTakesOver) {
    Scene small(testDevice(), {.memory = 6 << 20, .pageAbove = 0});
    const Entity entity = small.add(small.load(TierSet{globeTiers(), {5, 10, Bounds::kInfinity}}));
    ViewOptions options = withBudget(20'000, BudgetRule::density);
    options.debug.noFades = true;
    View view(small, options);
    view.settle(kGlobeCamera);
    const std::vector<float> full = view.layer();
    small.setOptions(entity, {.forcedTier = 2});
    view.settle(kGlobeCamera);
    {
        std::vector<Asset> crowd;
        EXPECT_TRUE(throwsError(ErrorKind::limit, "", [&] {
            while (true)
                crowd.push_back(small.upload(globe()));
        }));
    }
    view.settle(kGlobeCamera);
    ASSERT_LT(small.asset(entity)->gpuBytes(), kGlobeBytes / 2);

    small.setOptions(entity, {.forcedTier = 0});
    streamUntilSettled(view, kGlobeCamera,
                       [&](const FrameStats&) { EXPECT_LT(shareOfHoles(full, view.layer()), 0.1); });
}

} // namespace
} // namespace stipple::test
