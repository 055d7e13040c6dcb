// Cooking clips to .stipple, and reading them back.

#include "core/math.hpp"
#include "core/splat_arrays.hpp"
#include "formats/dot_stipple/file.hpp"
#include "io/opener.hpp"
#include "render/oracle.hpp"
#include "support/files.hpp"
#include "support/made_clips.hpp"
#include "support/save_ply.hpp"

#include <stipple/convert.hpp>

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <numeric>
#include <random>

namespace stipple::test {
namespace {

using dot_stipple::StoredTree;

class CookedClips : public testing::Test {
protected:
    std::string cooked(const Splats& splats, const std::string& name = "a.stipple") {
        writeSplats(splats, folder / name, {.effort = 1});
        return folder / name;
    }

    static StoredTree treeOf(const std::string& path) {
        const ByteSourcePtr source = openFile(path);
        return dot_stipple::File(*source).readTrees(*source, {}).at(0);
    }

    static double psnrOf(const Splats& a, const Splats& b, int side = 96) {
        Camera camera{.width = side, .height = side};
        camera.setFieldOfView(40);
        camera.lookAt({0, 0, -4}, {}, {0, -1, 0});
        return layerPsnr(drawOracle({{a}}, camera), drawOracle({{b}}, camera));
    }

    const TempFolder folder;
};

/// Returns the splats of the leaves that a moment needs.
std::uint64_t splatsAt(const StoredTree& tree, Tick tick) {
    std::uint64_t splats =
        tree.children.empty() && tree.record.period.contains(tick) ? tree.record.splats : 0;
    for (const StoredTree& child : tree.children) {
        EXPECT_TRUE(tree.record.period.contains(child.record.period));
        splats += splatsAt(child, tick);
    }
    return splats;
}

TEST_F(CookedClips, KeepEveryMomentWhateverTheirLength) {
    for (const double duration : {2.0, kMaxClipSeconds}) {
        const Splats clip = movingSplats({.count = 3000, .shDegree = 1}, duration);
        const std::string path = cooked(clip);
        EXPECT_EQ(inspect(path, {.verify = true}).clip, clip.clip);
        const Splats read = readSplats(path);
        for (const double time : {0.0, 0.37 * duration, 0.999 * duration}) {
            EXPECT_GT(psnrOf(momentOf(clip, time), momentOf(read, time)), 42) << time;
            EXPECT_GT(psnrOf(momentOf(clip, time), readSplats(path, {.time = time})), 42) << time;
        }
    }
}

TEST_F(CookedClips, BoxesCoverThePaths) {
    Splats clip = movingSplats({.count = 1}, 2);
    clip.motions[0] = {.time = 1, .velocity = {50, 0, 0}, .acceleration = {0, -20, 0}};
    const Extent box = treeOf(cooked(clip)).record.extent;
    for (const double time : {0.0, 1.0, 1.999}) {
        const glm::vec3 position = toGlm(momentOf(clip, time).items[0].position);
        EXPECT_EQ(glm::clamp(position, box.low, box.high), position) << time;
    }
}

TEST_F(CookedClips, AMomentNeedsFewSplatsThatAreNotThere) {
    const Splats clip = slidingSheet(20'000, 20);
    const StoredTree tree = treeOf(cooked(clip));
    for (const double time : {0.5, 7.3, 19.0}) {
        const auto alive = std::ranges::count_if(
            momentOf(clip, time).items, [](const Splat& splat) { return splat.opacity >= 1 / 255.0F; });
        EXPECT_GE(splatsAt(tree, tickOf(time)), alive);
        EXPECT_LT(splatsAt(tree, tickOf(time)), 2 * alive);
    }
}

TEST_F(CookedClips, CoarseLevelsMoveAndFadeAsTheFinestDo) {
    const Splats clip = slidingSheet(120'000, 3);
    const std::string path = cooked(clip);
    const std::vector<std::uint64_t> levels = inspect(path).levels;
    ASSERT_GE(levels.size(), 2);
    EXPECT_LT(levels[1], levels[0] / 3);
    const Splats coarse = readSplats(path, {.level = 1});
    for (const double time : {0.1, 1.33, 1.6}) {
        EXPECT_GT(psnrOf(momentOf(clip, time), momentOf(coarse, time), 48), 24) << time;
        EXPECT_LT(psnrOf(momentOf(clip, time + 0.7), momentOf(coarse, time), 48), 21) << time;
    }
}

TEST_F(CookedClips, StoreWhatStandsStillInASequenceOnceAndKeepItsFramesApart) {
    const Splats stage = randomSplats({.count = 3000});
    std::vector<Splats> frames;
    std::mt19937 random(1);
    for (std::uint32_t frame = 0; frame < 12; ++frame) {
        Splats all = stage;
        appendSplats(all, randomSplats({.count = 100, .seed = 10 + frame, .minLogScale = -3}));
        // These stay for three frames, and are too few for a cohort of their own.
        appendSplats(all, randomSplats({.count = 30, .seed = 100 + frame / 3, .minLogScale = -3}));
        std::vector<std::uint32_t> order(all.size());
        std::iota(order.begin(), order.end(), 0);
        std::ranges::shuffle(order, random);
        savePly(frames.emplace_back(gatherSplats(all, order)), folder / fmt::format("f{}.ply", frame));
    }
    convert({folder / "f%d.ply"}, folder / "a.stipple", {.read = {.sourceFps = 29.97}, .effort = 0});
    EXPECT_EQ(inspect(folder / "a.stipple", {.verify = true}).levels[0], 3000 + 12 * 100 + 4 * 30);
    for (std::size_t frame = 0; frame < frames.size(); ++frame) {
        for (const double within : {0.0, 0.99}) {
            const Splats read =
                readSplats(folder / "a.stipple", {.time = (static_cast<double>(frame) + within) / 29.97});
            ASSERT_EQ(read.size(), frames[frame].size());
            EXPECT_GT(psnrOf(frames[frame], read, 48), 45) << frame;
        }
    }
}

TEST_F(CookedClips, AreTheSameWhateverTheThreadsAndTheMemory) {
    const Splats clip = slidingSheet(30'000, 2);
    writeSplats(clip, folder / "b.stipple", {.effort = 1, .memory = 1 << 20}, {.threads = 1});
    EXPECT_TRUE(readFile(cooked(clip)) == readFile(folder / "b.stipple"));
}

TEST_F(CookedClips, ALongOneHasItsIndexInPages) {
    constexpr std::size_t kFrames = 6000;
    Splats clip = randomSplats({.count = kFrames});
    clip.clip = Clip{kFrames / 30.0, 30, true};
    for (double frame = 0; clip.motions.size() < kFrames; ++frame)
        clip.motions.push_back({.start = frame / 30, .end = (frame + 1) / 30});
    const std::string path = cooked(clip);
    EXPECT_LT(dot_stipple::File(*openFile(path)).manifest().rootPage.bytes, 64 << 10);
    const Splats read = readSplats(path, {.time = 4321 / 30.0});
    ASSERT_EQ(read.size(), 1);
    EXPECT_NEAR(read.items[0].position[0], clip.items[4321].position[0], 0.01);
}

TEST_F(CookedClips, CutShortAreRefused) {
    const std::string bytes = readFile(cooked(movingSplats({.count = 3}, 1)));
    for (std::size_t size = 0; size < bytes.size(); size += 7)
        EXPECT_THROW(readSplats(folder.write("b.stipple", bytes.substr(0, size))), Error) << size;
}

} // namespace
} // namespace stipple::test
