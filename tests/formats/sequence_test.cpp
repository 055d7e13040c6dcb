// Numbered frames: which files they are, and how they become one clip.

#include "core/math.hpp"
#include "core/splat_arrays.hpp"
#include "formats/sequence/frame_names.hpp"
#include "formats/sequence/reader.hpp"
#include "support/clip_files.hpp"
#include "support/errors.hpp"
#include "support/servers.hpp"
#include "support/splat_errors.hpp"

#include <stipple/convert.hpp>

#include <gmock/gmock.h>

#include <numeric>
#include <random>

namespace stipple::test {
namespace {

namespace fs = std::filesystem;
using Names = std::vector<std::string>;

Splats shuffledTogether(const std::vector<Splats>& parts, std::uint32_t seed) {
    Splats all = emptyLike(parts[0]);
    for (const Splats& part : parts)
        appendSplats(all, part);
    std::vector<std::uint32_t> order(all.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::shuffle(order, std::mt19937(seed));
    return gatherSplats(all, order);
}

/// The splats whose windows hold `time`.
Splats shownAt(Splats clip, double time) {
    removeSplats(clip,
                 [&](std::size_t i) { return time < clip.motions[i].start || time >= clip.motions[i].end; });
    return clip;
}

class Sequences : public testing::Test {
protected:
    /// Makes a new folder of empty files, and returns the names of those that `source` stands for in it.
    static Names framesAmong(const Names& names, const std::string& source = "") {
        const TempFolder own;
        for (const std::string& name : names)
            own.write(name, "");
        Names frames = framesOf(own / source, {});
        for (std::string& frame : frames)
            frame = fs::path(frame).lexically_relative(own.path()).generic_string();
        return frames;
    }

    void save(const std::vector<Splats>& frames) const {
        for (std::size_t i = 0; i < frames.size(); ++i)
            folder.write(fmt::format("f{:03}.ply", i + 1), PlyFile(frames[i]).bytes());
    }

    const TempFolder folder;
    const std::string path = folder.path().string();
};

TEST(FramePatterns, HaveOnePlaceInTheLastName) {
    const auto seventh = [](const std::string& text) {
        return FramePattern::of(text) ? FramePattern::of(text)->nameOf(7) : "";
    };
    EXPECT_EQ(seventh("a/f_%04d.ply"), "a/f_0007.ply");
    EXPECT_EQ(seventh("50%/%d.sog"), "50%/7.sog");
    EXPECT_EQ(seventh("f%02d/meta.json"), "f07/meta.json");
    EXPECT_EQ(seventh("http://localhost/%d0%b0%20%2503d.spz?k=%d"), "http://localhost/%d0%b0%20007.spz?k=%d");
    for (const char* text : {"100%done.ply", "%d/a.ply", "a%4d.ply", "a%099d.ply", "a%",
                             "http://localhost/a%20d.ply", "http://localhost/a.ply?%d"})
        EXPECT_EQ(seventh(text), "") << text;
}

TEST_F(Sequences, AFolderIsReadAsPeopleLeaveIt) {
    EXPECT_EQ(framesAmong({"t2_10.ply", "t2_9.PLY", "t2_11.ply", "._t2_12.ply", "t2_12.png", "sky.ply",
                           "x5.stipple"}),
              (Names{"t2_9.PLY", "t2_10.ply", "t2_11.ply"}));
    EXPECT_EQ(framesAmong({"30.compressed.ply", "10.compressed.ply", "20.compressed.ply"}).size(), 3);
    EXPECT_EQ(framesAmong({"f1_v2.spz", "f2_v2.spz"}).size(), 2);
    EXPECT_EQ(framesAmong({"f1/meta.json", "f2/meta.json", "f3/notes.txt"}), (Names{"f1", "f2"}));
    for (const Names& others : {Names{"a1.ply"},
                                {"a_lod0.untoldgs", "a_lod1.untoldgs"},
                                {"a1.ply", "a2.ply", "meta.json"},
                                {"0_0/meta.json", "0_1/meta.json"}})
        EXPECT_EQ(framesAmong(others), Names{}) << others[0];
}

TEST_F(Sequences, APatternChoosesItsFilesUnlessOneHasItsName) {
    const Names names{"a01.ply", "a02.ply", "a3.ply", "a03.sog", "b01.ply", "c%d.ply", "c1.ply"};
    EXPECT_EQ(framesAmong(names, "a%02d.ply"), (Names{"a01.ply", "a02.ply"}));
    EXPECT_EQ(framesAmong(names, "c%d.ply"), Names{});
    EXPECT_TRUE(throwsError(ErrorKind::io, "names no frames", [&] { framesAmong(names, "d%d.ply"); }));
}

TEST_F(Sequences, WhatIsWrongWithAFolderIsNamed) {
    const auto refuses = [&](const Names& names, std::string_view text,
                             ErrorKind kind = ErrorKind::unsupported) {
        return throwsError(kind, text, [&] { framesAmong(names); });
    };
    EXPECT_TRUE(refuses({"f_08.ply", "f_09.ply", "f_11.ply"}, "f_10.ply is missing", ErrorKind::io));
    EXPECT_TRUE(refuses({"f0.ply", "f10.ply", "f15.ply"}, "f5.ply is missing", ErrorKind::io));
    EXPECT_TRUE(refuses({"f1.ply", "f2.ply", "f3.sog"}, "mix formats, as f1.ply and f3.sog"));
    EXPECT_TRUE(refuses({"a01.ply", "a02.ply", "b1.ply", "b2.ply"}, "a%02d.ply or "));
    EXPECT_TRUE(refuses({"f1.ply", "f01.ply", "f2.ply"}, "both f01.ply and f1.ply"));
}

TEST_F(Sequences, WhatStaysIsGivenOnceHoweverTheRowsAreShuffled) {
    const auto some = [](std::size_t count, std::uint32_t seed) {
        return randomSplats({.count = count, .shDegree = 1, .seed = seed});
    };
    const Splats stage = some(100, 1), twin = some(1, 2);
    Splats relit = twin;
    relit.sh[8] += 1e-6F;
    save({shuffledTogether({stage, twin, twin, twin, some(10, 3)}, 1),
          shuffledTogether({stage, twin, twin, some(20, 4)}, 2), shuffledTogether({stage, twin, relit}, 3),
          some(0, 1), stage});

    // At this rate no frame begins on a whole tick.
    constexpr double kRate = 7;
    const Splats clip = readSplats(path, {.sourceFps = kRate});
    EXPECT_EQ(clip.clip, (Clip{5 / kRate, kRate, true}));
    std::map<std::pair<long, long>, int> runs;
    for (const Motion& motion : clip.motions)
        ++runs[{std::lround(motion.start * kRate), std::lround(motion.end * kRate)}];
    EXPECT_EQ(runs, (decltype(runs){
                        {{0, 1}, 11}, {{0, 2}, 1}, {{0, 3}, 101}, {{1, 2}, 20}, {{2, 3}, 1}, {{4, 5}, 100}}));
    for (int frame = 0; frame < 5; ++frame) {
        const Splats expected = readSplats(folder / fmt::format("f{:03}.ply", frame + 1));
        EXPECT_EQ(readSplats(path, {.time = frame / kRate, .sourceFps = kRate}).items, expected.items);
        EXPECT_TRUE(std::ranges::is_permutation(shownAt(clip, frame / kRate).items, expected.items)) << frame;
    }
    const Splats alone = readSplats(path, {.sourceFps = kRate}, {.threads = 1});
    EXPECT_TRUE(alone.items == clip.items && alone.motions == clip.motions);
}

TEST_F(Sequences, WhatOnlyRoundingChangesIsGivenOnce) {
    // Splats of one rotation and opacity can be told apart only by their places.
    Splats stage = randomSplats({.count = 100, .minLogScale = -3, .maxLogScale = -2.5});
    for (Splat& splat : stage.items)
        splat = {splat.position, splat.logScale, {1, 0, 0, 0}, toArray(toGlm(splat.dc) / 4.0F)};
    for (const char* ending : {".sog", ".compressed.ply"}) {
        const TempFolder own;
        std::vector<Splats> frames;
        for (std::uint32_t frame = 0; frame < 3; ++frame) {
            // This splat stretches the ranges by which the others are rounded.
            Splats actor{.items = {stage.items[0]}};
            actor.items[0].position[0] = 1.1F + 0.1F * static_cast<float>(frame);
            const std::string name = own / fmt::format("{}{}", frame, ending);
            writeSplats(shuffledTogether({stage, actor}, frame), name);
            frames.push_back(readSplats(name));
        }
        EXPECT_LT(std::ranges::count_if(
                      frames[0].items,
                      [&](const Splat& splat) { return std::ranges::count(frames[2].items, splat); }),
                  9);
        const Splats clip = readSplats(own.path().string());
        EXPECT_EQ(clip.size(), 100 + 3) << ending;
        EXPECT_TRUE(sameSplats(inOrderOf(shownAt(clip, 0.09), frames[2]), frames[2],
                               {.position = 3e-3, .logScale = 0.03, .dc = 0.03}));
    }
}

TEST_F(Sequences, ASlowChangeDoesNotGoUnnoticed) {
    constexpr float kStep = 0.6F / 255 / kShDc;
    for (int frame = 0; frame < 6; ++frame) {
        const float dc = kStep * static_cast<float>(frame);
        const Splats one{.items = {{.dc = {dc, dc, dc}}}};
        writeSplats(one, folder / fmt::format("lossy/{}.compressed.ply", frame));
        writeSplats(one, folder / fmt::format("exact/{}.ply", frame));
    }
    const Splats clip = readSplats(folder / "lossy");
    ASSERT_EQ(clip.size(), 2);
    EXPECT_NEAR(clip.items[1].dc[0], 3 * kStep, 1e-5);
    EXPECT_EQ(clip.motions[1].start, 0.1);
    EXPECT_EQ(readSplats(folder / "exact").size(), 6);

    // They move by a hundredth of their size, which is still far more than the format rounds.
    for (const float x : {0.0F, 0.01F})
        writeSplats({.items = {{.position = {x, 0, 0}}, {.position = {x + 1, 0, 0}}}},
                    folder / fmt::format("moved/{}.sog", 100 * x));
    EXPECT_EQ(readSplats(folder / "moved").size(), 4);
}

TEST_F(Sequences, AMomentOpensOnlyItsOwnFrame) {
    save({randomSplats({.count = 1}), {}, randomSplats({.count = 3})});
    folder.write("f002.ply", "ply\nformat ascii");
    EXPECT_EQ(readSplats(path, {.time = -1}).size(), 1);
    EXPECT_EQ(readSplats(path, {.time = 2.0 / 30}).size(), 3);
    EXPECT_EQ(readSplats(path, {.time = 99}).size(), 3);
    EXPECT_TRUE(throwsError(ErrorKind::corrupt, "f002.ply", [&] { readSplats(path, {.time = 1.99 / 30}); }));
    EXPECT_TRUE(throwsError(ErrorKind::corrupt, "f002.ply", [&] { readSplats(path); }));
    for (const double rate : {29.97, 30.0, 7.0, 1000.0})
        for (const std::uint64_t frame : {1, 7, 9999, 499'999})
            EXPECT_EQ(frameAt(clipOfSequence(500'000, rate, ""), static_cast<double>(frame) / rate), frame)
                << rate;
}

TEST_F(Sequences, FramesShareAnOriginAndTheHighestDegree) {
    Splats near = randomSplats({.count = 5});
    Splats far = randomSplats({.count = 6, .shDegree = 2, .seed = 2});
    near.origin = {5e6, 0, 0};
    far.origin = {5e6 + 3, 0, 0};
    writeSplats(near, folder / "1.ply");
    writeSplats(far, folder / "2.ply");
    setShDegree(near, 2);
    EXPECT_TRUE(sameSplats(shownAt(readSplats(path), 0), near));
    EXPECT_TRUE(sameSplats(shownAt(readSplats(path), 0.05), far));
}

TEST_F(Sequences, BadFramesAndLengthsAreRefused) {
    save({randomSplats({.count = 1}), randomSplats({.count = 1})});
    EXPECT_TRUE(throwsError(ErrorKind::limit, "86400", [&] { readSplats(path, {.sourceFps = 1e-5}); }));
    // Its header is sound, so only the reading ahead meets the fault.
    PlyFile text(randomSplats({.count = 2}));
    text.format = "ascii";
    text["x"].values = {NAN, NAN};
    folder.write("f003.ply", text.bytes());
    EXPECT_TRUE(throwsError(ErrorKind::unsupported, "f003.ply: holds no usable", [&] { readSplats(path); }));
    folder.write("f003.ply", clipFile(ClipDialect::sogst, randomClip({.count = 1}, 1)));
    EXPECT_TRUE(throwsError(ErrorKind::unsupported, "f003.ply: is a clip itself", [&] { readSplats(path); }));
    EXPECT_TRUE(
        throwsError(ErrorKind::unsupported, "is a clip itself", [&] { readSplats(path, {.time = 9}); }));
}

TEST_F(Sequences, InspectionCountsEveryFrameAndReadsAFew) {
    std::vector<Splats> frames(20, randomSplats({.count = 2}));
    frames[1].items[0].position[0] = 50;
    frames[19].items[0].position[1] = 60;
    save(frames);
    const SourceInfo info = inspect(path, {.read = {.sourceFps = 10}});
    EXPECT_EQ(info.format, "sequence");
    EXPECT_EQ(info.clip, (Clip{2, 10, true}));
    EXPECT_EQ(info.levels[0], 40);
    EXPECT_EQ(info.bytes, 20 * fs::file_size(folder / "f001.ply"));
    EXPECT_EQ(info.bounds.max[1], 60);
    EXPECT_LT(info.bounds.max[0], 50);
    EXPECT_EQ(inspect(path, {.verify = true}).bounds.max[0], 50);
}

TEST_F(Sequences, AServersFramesAreFoundInFewRequests) {
    save(std::vector(37, randomSplats({.count = 1})));
    const FaultyServer server(folder.path());
    EXPECT_EQ(framesOf(server.url("f%03d.ply"), {}).back(), server.url("f037.ply"));
    EXPECT_LE(server.requests().size(), 15);
    EXPECT_EQ(readSplats(server.url("f%2503d.ply"), {.time = 1}).size(), 1);
    EXPECT_TRUE(throwsError(ErrorKind::io, "neither", [&] { framesOf(server.url("g%d.ply"), {}); }));
    // The search passes over the first of these, and ends at the second.
    fs::remove(folder / "f005.ply");
    EXPECT_TRUE(throwsError(ErrorKind::io, "f005.ply",
                            [&] { readSplats(server.url("f%03d.ply"), {.time = 4.0 / 30}); }));
    fs::remove(folder / "f016.ply");
    EXPECT_TRUE(
        throwsError(ErrorKind::io, "f016.ply is missing", [&] { framesOf(server.url("f%03d.ply"), {}); }));
}

TEST_F(Sequences, AStorageThatHasEveryFrameMeetsTheLimit) {
    struct Blank final : Storage {
        std::uint64_t size() const override { return 0; }
        void read(std::uint64_t /*offset*/, std::span<std::byte> /*into*/) const override {}
    };
    const auto open = [](const std::string& name) {
        return FramePattern::of(name) ? nullptr : std::make_shared<Blank>();
    };
    EXPECT_TRUE(throwsError(ErrorKind::limit, "500000 frames",
                            [&] { readSplats(folder / "%d.ply", {}, {.access = {.open = open}}); }));
}

} // namespace
} // namespace stipple::test
