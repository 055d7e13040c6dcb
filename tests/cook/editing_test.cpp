#include "support/errors.hpp"
#include "support/files.hpp"
#include "support/made_scenes.hpp"
#include "support/random_splats.hpp"
#include "support/save_ply.hpp"

#include <stipple/convert.hpp>

#include <algorithm>
#include <cmath>
#include <map>

namespace stipple::test {
namespace {

class Editing : public testing::Test {
protected:
    /// Returns the labels that are left, with their counts.
    std::map<int, int> labelsAfter(const Splats& splats, const ConvertOptions& options) const {
        std::filesystem::remove(folder / "out.ply");
        convert({savePly(splats, folder / "in.ply")}, folder / "out.ply", options);
        std::map<int, int> counts;
        const Splats left = readSplats(folder / "out.ply", {.columns = true});
        for (std::size_t i = 0; i < left.size(); ++i)
            ++counts[static_cast<int>(left.columnsOf(i).back())];
        return counts;
    }

    static void add(Splats& splats, int label, const Splat& splat) {
        splats.items.push_back(splat);
        splats.columnValues.push_back(label);
    }

    const TempFolder folder;
};

TEST_F(Editing, ShapesSizesAndConditionsKeepWhatTheySay) {
    // Splat i lies at x = i, and has a size of i + 1.
    Splats row{.columns = {{"label", ColumnType::u8}}};
    for (int i = 0; i < 6; ++i) {
        const auto x = static_cast<float>(i);
        add(row, i, {.position = {x, 0, 0}, .logScale = {0, std::log(x + 1), 0}, .opacity = 0.5F});
    }
    const auto left = [&](const ConvertOptions& options) {
        std::string labels;
        for (const auto& [label, count] : labelsAfter(row, options))
            labels += std::to_string(label);
        return labels;
    };
    EXPECT_EQ(left({.cropSphere = Sphere{{2, 0, 0}, 1}}), "123");
    EXPECT_EQ(left({.cutBoxes = {{{1, -1, -1}, {2, 1, 1}}, {{5, 0, 0}, {5, 0, 0}}},
                    .cutSpheres = {{{0, 0, 0}, 0.5}}}),
              "34");
    EXPECT_EQ(left({.transform = Transform::compose({}, {}, {2, 2, 2}), .maxSize = 6.1}), "012");
    EXPECT_EQ(left({.conditions = {" label != 3 ", "x>=2", "opacity==0.5"}}), "245");
    EXPECT_EQ(left({.conditions = {"size<2.5"}}), "01");
    EXPECT_EQ(convert({folder / "in.ply"}, folder / "out.spz", {.conditions = {"label>3"}}).splatsWritten, 2);

    for (const auto& [condition, words] : {std::pair{"lable>1", "nz, label"},
                                           {"label", "not a condition"},
                                           {"label=>1", "not a condition"},
                                           {"label>one", "not a condition"}})
        EXPECT_TRUE(throwsError(ErrorKind::invalidArgument, words, [&, text = condition] {
            left({.conditions = {text}});
        })) << condition;
    EXPECT_TRUE(throwsError(ErrorKind::unsupported, "6 fail a condition",
                            [&] { left({.conditions = {"label>9"}}); }));
    EXPECT_TRUE(throwsError(ErrorKind::invalidArgument, "radius", [&] { left({.cutSpheres = {{{}, -1}}}); }));
}

TEST_F(Editing, CleaningTakesFloatersHazeAndIslandsAndSparesWiresSkyAndStains) {
    enum Label { site, wire, sky, stain, floater, clump, haze, island };
    Splats splats = madeSite();
    splats.columns = {{"label", ColumnType::u8}};
    splats.columnValues.resize(splats.size(), site);
    const auto ball = [](float size) { return std::array{std::log(size), std::log(size), std::log(size)}; };
    for (int i = 0; i < 60; ++i)
        add(splats, wire, {{0.6F * static_cast<float>(i) - 18, 0, 9}, {-0.7F, -4, -4}});
    for (const Splat& random : randomSplats({.count = 600}).items) {
        const auto [x, y, z] = random.position;
        const float reach = 400 / std::hypot(x, y, z);
        add(splats, sky, {{reach * x, reach * y, reach * std::abs(z)}, ball(35)});
        add(splats, floater, {{30 * x, 20 * y, 24 + 12 * z}, ball(0.2F)});
        add(splats, island, {{150 + 3 * x, 3 * y, z}, ball(0.3F)});
    }
    for (const Splat& random : randomSplats({.count = 30}).items)
        add(splats, clump, {{0.4F * random.position[0], 10 + 0.4F * random.position[1], 6}, ball(0.2F)});
    add(splats, haze, {{0, -10, 5}, ball(3), {1, 0, 0, 0}, {}, 0.05F});
    // A plain yard of a few large discs lies beside the site.
    for (int i = 0; i < 5; ++i)
        add(splats, site, {{34 + 4 * static_cast<float>(i), 0, 0}, {0.9F, 0.9F, -5}});
    add(splats, stain, {{40, 2, 0}, ball(0.2F)});

    std::map<int, int> before = labelsAfter(splats, {});
    std::map<int, int> after = labelsAfter(splats, {.clean = true});
    const std::string bytes = readFile(folder / "out.ply");
    for (const int label : {wire, sky, stain})
        EXPECT_EQ(after[label], before[label]) << label;
    EXPECT_GT(after[site], 0.98 * before[site]);
    EXPECT_LT(after[floater], before[floater] / 20);
    EXPECT_EQ(after[clump] + after[haze] + after[island], 0);

    for (const auto& [label, count] : labelsAfter(splats, {.keepsOnlyFloaters = true}))
        EXPECT_EQ(count + after[label], before[label]) << label;
    convert({folder / "in.ply"}, folder / "spilled.ply", {.clean = true, .memory = 1}, {.threads = 1});
    EXPECT_TRUE(readFile(folder / "spilled.ply") == bytes);
}

TEST_F(Editing, CleaningSparesAPointCloudAndTakesTheSameBallsFromATrainedSurface) {
    enum Label { site, cloud, floater };
    Splats splats = madeSite();
    splats.columns = {{"label", ColumnType::u8}};
    splats.columnValues.resize(splats.size(), site);
    const std::array<float, 3> ball{-0.2F, -0.2F, -0.2F};
    for (int x = 0; x < 20; ++x)
        for (int y = 0; y < 30; ++y)
            add(splats, cloud,
                {{32 + 1.8F * static_cast<float>(x), 1.8F * static_cast<float>(y - 15), 0}, ball});
    for (const float x : {-9.0F, -3.0F, 3.0F, 9.0F})
        add(splats, floater, {{x, 0, 1.5F}, ball});

    std::map<int, int> after = labelsAfter(splats, {.clean = true});
    EXPECT_EQ(after[cloud], 600);
    EXPECT_EQ(after[floater], 0);
}

TEST_F(Editing, CleaningLeavesWhatHasNoSurfaceToJudgeBy) {
    Splats pile = randomSplats({.count = 2000});
    for (Splat& splat : pile.items)
        splat.position = {1, 2, 3};
    for (const Splats& splats : {pile, randomSplats({.count = 20})})
        EXPECT_EQ(writeSplats(splats, folder / "a.ply", {.clean = true, .upright = true}).splatsWritten,
                  splats.size());
}

} // namespace
} // namespace stipple::test
