#include "core/bake.hpp"
#include "core/splat_arrays.hpp"
#include "support/errors.hpp"
#include "support/files.hpp"
#include "support/splat_errors.hpp"
#include "support/warnings.hpp"

#include <stipple/read.hpp>

#include <gmock/gmock.h>

// Other tools' files, against what those tools decode from them.

namespace stipple {
namespace {

using test::sameSplats;
using test::sharedData;

const ReadOptions kPlyAxes{.spzFrame = SpzFrame::rdf};

TEST(Conformance, EveryFileDecodesToItsExpectedValues) {
    SKIP_WITHOUT_SHARED_DATA();
    struct Case {
        std::string input, format, expected;
        int level = 0;
    };
    for (const auto& [input, format, expected, level] : std::vector<Case>{
             {"scene.compressed.ply", "compressed-ply", "compressed-ply"},
             {"scene.splat", "splat", "splat"},
             {"scene-v3.spz", "spz", "spz"},
             {"scene-v4.spz", "spz", "spz"},
             {"scene-v2.sog", "sog", "sog-v2-bundled"},
             {"scene-v3.sog", "sog", "sog-v3-bundled"},
             {"sog-v2", "sog", "sog-v2-unbundled"},
             {"sog-v3/meta.json", "sog", "sog-v3-unbundled"},
             {"scene.glb", "glb", "glb"},
             {"streamed-v2", "streamed-sog", "streamed-v2-lod0"},
             {"streamed-v2", "streamed-sog", "streamed-v2-lod1", 1},
             {"streamed-v2", "streamed-sog", "streamed-v2-lod2", 2},
             {"streamed-v3/lod-meta.json", "streamed-sog", "streamed-v3-lod0"},
             {"streamed-v3", "streamed-sog", "streamed-v3-lod1", 1},
             {"streamed-v3", "streamed-sog", "streamed-v3-lod2", 2},
             {"streamed-v3/env", "sog", "streamed-v3-env"},
             {"legacy/scene-v2.spz", "spz", "legacy-spz-v2"},
             {"legacy/sog-v1", "sog", "legacy-sog-v1"},
             {"legacy/level0.ksplat", "ksplat", "legacy-ksplat-level0"},
             {"legacy/level1.ksplat", "ksplat", "legacy-ksplat-level1"},
             {"legacy/level2.ksplat", "ksplat", "legacy-ksplat-level2"},
         }) {
        SCOPED_TRACE(input + " as " + expected);
        const std::string path = sharedData("conformance/" + input);
        ReadOptions options{.level = level, .spzFrame = SpzFrame::rdf, .environment = false};
        Splats wanted = readSplats(sharedData("conformance/expected/" + expected + ".ply"));
        const Splats whole = readSplats(path, options);
        EXPECT_TRUE(sameSplats(whole, wanted));
        EXPECT_EQ(whole.model, wanted.model);

        const SourceInfo info = inspect(path, {.read = options, .verify = true});
        EXPECT_EQ(info.format, format);
        EXPECT_EQ(info.levels.at(level), wanted.size());
        EXPECT_EQ(info.bounds.max, boundsOf(whole).max);

        options.maxShDegree = std::min(1, wanted.shDegree);
        setShDegree(wanted, options.maxShDegree);
        EXPECT_TRUE(sameSplats(readSplats(path, options), wanted));
    }
}

TEST(Conformance, ABakedTransformMatchesSplatTransforms) {
    SKIP_WITHOUT_SHARED_DATA();
    // Its -s 1.5 -r 20,50,-30 -t 1,2,3 are in axes whose x and y are the file's negated.
    Splats splats = readSplats(sharedData("conformance/source.ply"));
    bakeTransform(splats, Transform::compose({-1, -2, 3}, Quaternion::fromEulerDegrees({-20, -50, -30}),
                                             {1.5, 1.5, 1.5}));
    EXPECT_TRUE(sameSplats(splats, readSplats(sharedData("conformance/expected/transformed.ply"))));
}

TEST(Conformance, OpacityAboveOneIsKept) {
    SKIP_WITHOUT_SHARED_DATA();
    const Splats splats = readSplats(sharedData("conformance/decimated-25.ply"));
    EXPECT_NEAR(std::ranges::max(splats.items, {}, &Splat::opacity).opacity, 4.08, 0.01);
}

TEST(Captures, EveryWritersPlaybotIsTheSameCapture) {
    SKIP_WITHOUT_SHARED_DATA();
    const std::string stem = sharedData("captures/playbot-31k/playbot-31k");
    const Splats reference = readSplats(stem + ".ply");
    Splats sample = emptyLike(reference);
    for (std::size_t i = 0; i < reference.size(); i += 500)
        appendSplats(sample, reference, i, i + 1);
    // Several of these formats clamp colour to the displayable range, or SH to 1.
    removeSplats(sample, [&](std::size_t i) {
        return std::ranges::any_of(sample.items[i].dc, [](float dc) { return std::abs(dc) > 1.77F; }) ||
               std::ranges::any_of(sample.shOf(i), [](float sh) { return std::abs(sh) > 1; });
    });
    ASSERT_GT(sample.size(), 40);
    for (const char* ending : {".compressed.ply", ".v3.spz", ".v4.spz", ".glb", ".level0.ksplat",
                               ".level1.ksplat", ".level2.ksplat", ".splat"}) {
        SCOPED_TRACE(ending);
        const Splats splats = readSplats(stem + ending, kPlyAxes);
        EXPECT_EQ(splats.size(), reference.size());
        Splats wanted = sample;
        setShDegree(wanted, std::string_view(ending) == ".splat" ? 0 : 2);
        EXPECT_TRUE(
            sameSplats(test::inOrderOf(splats, wanted), wanted, {1e-3, 0.032, 0.01, 0.004, 0.03, 0.07}));
    }
}

TEST(Captures, EachReadsWholeWithoutAWarning) {
    SKIP_WITHOUT_SHARED_DATA();
    for (const auto& [path, count, degree] : std::vector<std::tuple<std::string, std::size_t, int>>{
             {"playbot", 500000, 2},
             {"guitar/guitar.compressed.ply", 90854, 0},
             {"guitar/streamed", 90854, 0},
             {"guitar/guitar-9k.opacity-linear.ply", 9085, 0},
             {"playcanvas-logo", 307128, 0},
             {"playbot-31k/playbot-31k.v3.sog", 31000, 2},
             {"playbot-31k/3dtiles/tiles/0/0/0_0.glb", 1938, 2},
             {"yashica-t4/yashica-t4-top8192.ply", 8192, 3},
             {"yashica-t4/yashica-t4-top8192.sog", 8192, 3},
             {"yashica-t4/yashica-t4-top8192.spz", 8192, 3},
         }) {
        test::Warnings warnings;
        const Splats splats =
            readSplats(sharedData("captures/" + path), {.spzFrame = SpzFrame::rub}, warnings.control());
        EXPECT_EQ(std::tuple(splats.size(), splats.shDegree, warnings.text), std::tuple(count, degree, ""))
            << path;
    }
}

TEST(Captures, AnEnvironmentIsReadWithItsSceneAndBelongsToNoLevel) {
    SKIP_WITHOUT_SHARED_DATA();
    const std::string path = sharedData("conformance/streamed-v3");
    const std::size_t sky = readSplats(path + "/env").size();
    EXPECT_THAT(inspect(path).levels, testing::ElementsAre(4000, 2000, 1000));
    EXPECT_EQ(inspect(path).environmentSplats, sky);
    EXPECT_EQ(readSplats(path).size(), 4000 + sky);
    EXPECT_TRUE(test::throwsError(ErrorKind::invalidArgument, "coarsest is level 2",
                                  [&] { readSplats(path, {.level = 3}); }));
}

} // namespace
} // namespace stipple
