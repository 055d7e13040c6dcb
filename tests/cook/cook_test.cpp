#include "core/covariance.hpp"
#include "core/sh.hpp"
#include "core/splat_arrays.hpp"
#include "formats/splat_streams.hpp"
#include "formats/untoldgs/file.hpp"
#include "io/opener.hpp"
#include "support/errors.hpp"
#include "support/files.hpp"
#include "support/random_splats.hpp"
#include "support/save_ply.hpp"
#include "support/system.hpp"
#include "support/untoldgs_rules.hpp"

#include <stipple/convert.hpp>
#include <stipple/cook.hpp>

#include <gmock/gmock.h>

namespace stipple {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

struct Cook : testing::Test {
    /// Saves the splats as the source, outside the folder that is cooked into.
    std::string from(Splats splats) const { return test::savePly(std::move(splats), source); }

    auto files() const { return test::filesIn(folder.path()); }

    std::vector<std::string> names() const {
        std::vector<std::string> found;
        for (const auto& [name, bytes] : files())
            found.push_back(name);
        return found;
    }

    static untoldgs::Index indexOf(const std::string& path) { return untoldgs::readIndex(*openFile(path)); }

    test::TempFolder sourceFolder;
    test::TempFolder folder;
    std::string source = sourceFolder / "in.ply";
    std::string output = folder / "a.untoldgs";
    std::vector<std::string> warnings;
    JobControl watched{.onWarning = [this](const std::string& message) { warnings.push_back(message); }};
};

std::size_t nearestTo(const Splats& splats, const glm::vec3& position) {
    const auto distance = [&](const Splat& splat) { return glm::distance(toGlm(splat.position), position); };
    return std::ranges::min_element(splats.items, {}, distance) - splats.items.begin();
}

TEST_F(Cook, BakesTheTransformIntoEverySplatAndRecordsIt) {
    const Splats splats = test::randomSplats({.count = 600, .shDegree = 3});
    const Transform transform =
        Transform::compose({5, 6, 7}, Quaternion::fromEulerDegrees({20, 170, 40}), {2, 2, 2});
    cook(from(splats), output,
         {.transform = transform,
          .chunkSplats = 64,
          .environment = true,
          .exposureEv = 1.5,
          .whiteBalance = {{1, 2, 3}}});
    EXPECT_TRUE(test::isWellMadeUntoldgs(test::readFile(output)));
    const untoldgs::Header header = indexOf(output).header;
    EXPECT_EQ(header.flags, untoldgs::kHasSh | untoldgs::kEnvironment);
    EXPECT_EQ(header.captureExposureEv, 1.5);
    EXPECT_THAT(header.captureWhiteBalance, ElementsAre(1, 2, 3));
    EXPECT_FLOAT_EQ(header.splatToMesh[4], static_cast<float>(transform.linear[0][1]));
    EXPECT_EQ(header.splatToMesh[14], 7);

    const Splats cooked = readAll(*openReader(output, {}, {}), {});
    ASSERT_EQ(cooked.size(), splats.size());
    const glm::dmat3 linear = toGlm(transform.linear);
    const glm::dvec3 view(0.6, 0, 0.8);
    for (std::size_t i = 0; i < splats.size(); ++i) {
        const Splat& splat = splats.items[i];
        const glm::vec3 moved = toGlm(transform.apply(toArray(glm::dvec3(toGlm(splat.position)))));
        const std::size_t j = nearestTo(cooked, moved);
        ASSERT_LT(glm::distance(toGlm(cooked.items[j].position), moved), 3e-3);
        ASSERT_NEAR(cooked.items[j].opacity, splat.opacity, 0.002);
        ASSERT_LT(glm::distance(colourSeenAlong(cooked.items[j], cooked.shOf(j), linear * view / 2.0),
                                colourSeenAlong(splat, splats.shOf(i), view)),
                  0.02);
        const glm::dmat3 error =
            covarianceOf(cooked.items[j]) - linear * covarianceOf(splat) * glm::transpose(linear);
        ASSERT_LT(glm::length(error[0]) + glm::length(error[1]) + glm::length(error[2]),
                  0.015 * 4 * std::exp(2 * std::ranges::max(splat.logScale)));
    }
}

TEST_F(Cook, ReportAccountsForEverySplat) {
    Splats splats = test::randomSplats({.count = 1000, .shDegree = 2});
    for (std::size_t i = 0; i < 10; ++i)
        splats.items[i].opacity = 0.004F;
    for (std::size_t i = 10; i < 13; ++i)
        splats.items[i].position[1] = NAN;
    splats.items[13].dc[0] = INFINITY;
    for (std::size_t i = 20; i < 120; ++i)
        splats.items[i].position[0] += 3;
    const CookReport report = cook(
        from(splats), output, {.crop = Bounds{{-1, -1, -1}, {1, 1, 1}}, .shDegree = 1, .maxSplats = 700});
    EXPECT_EQ(report.inputSplats, 1000U);
    EXPECT_EQ(report.droppedByOpacity, 10U);
    EXPECT_EQ(report.droppedAsUnusable, 4U);
    EXPECT_EQ(report.droppedByCrop, 100U);
    EXPECT_EQ(report.mergedForBudget, 186U);
    EXPECT_EQ(report.shDegree, 1);
    ASSERT_EQ(report.tiers.size(), 1U);
    EXPECT_EQ(report.tiers[0].path, output);
    EXPECT_EQ(report.tiers[0].bytes, std::filesystem::file_size(output));
    EXPECT_THAT(inspect(output, {.verify = true}).levels, ElementsAre(700));
}

TEST_F(Cook, MeasuresBoxesToOneDeviationAndTheMeanSquaredExtent) {
    const Splats two{.items = {{.logScale = {std::log(0.5F), -3, -3}},
                               {.position = {4, 0, 0}, .logScale = {-3, -INFINITY, std::log(2.0F)}}}};
    const CookReport report = cook(from(two), output, {.tiers = 2});
    EXPECT_THAT(report.centreBounds.max, ElementsAre(4, 0, 0));
    EXPECT_THAT(report.assetBounds.min, testing::Pointwise(testing::DoubleNear(1e-3), {-0.5, -2.0, -2.0}));
    EXPECT_THAT(report.assetBounds.max, testing::Pointwise(testing::DoubleNear(1e-3), {6.0, 2.0, 2.0}));
    EXPECT_NEAR(report.tiers[0].meanSquaredSplatExtent, (0.25 + 4) / 2, 1e-3);
    EXPECT_EQ(indexOf(report.tiers[1].path).header.assetBox, indexOf(report.tiers[0].path).header.assetBox);
}

TEST_F(Cook, CoarseLevelsFollowTheEnginesPolicy) {
    const auto levelsWith = [&](std::size_t count, const CookOptions& options) {
        cook(from(test::randomSplats({.count = count})), output, options);
        EXPECT_TRUE(test::isWellMadeUntoldgs(test::readFile(output)));
        return inspect(output, {.verify = true}).levels;
    };
    EXPECT_THAT(levelsWith(63 * 64, {.chunkSplats = 64}), ElementsAre(4032));
    EXPECT_THAT(levelsWith(64 * 64, {.chunkSplats = 64}), ElementsAre(4096, 512, 64));
    EXPECT_THAT(levelsWith(64 * 64, {.chunkSplats = 64, .coarseLevels = 0}), ElementsAre(4096));
    EXPECT_THAT(levelsWith(64 * 16, {.chunkSplats = 16}), ElementsAre(1024, 128, 64));
    EXPECT_THAT(levelsWith(64 * 16, {.chunkSplats = 16, .coarseRatioLog2 = {5, 6}}), ElementsAre(1024, 64));
    EXPECT_THAT(levelsWith(64 * 8, {.chunkSplats = 8}), ElementsAre(512));
    EXPECT_THAT(levelsWith(200, {.coarseLevels = 1}), ElementsAre(200, 25));
    EXPECT_THAT(levelsWith(20, {.coarseLevels = 2}), ElementsAre(20, 2, 1));
    EXPECT_THAT(levelsWith(1, {.coarseLevels = 2}), ElementsAre(1, 1, 1));
}

/// Walks two trees together: the coarser must stop first, and hold its splats where the finer does.
void expectCutOfSameTree(const untoldgs::Index& fine, const untoldgs::Index& coarse,
                         std::uint32_t fineNumber = 0, std::uint32_t coarseNumber = 0) {
    const untoldgs::Node& fineNode = fine.nodes[fineNumber];
    const untoldgs::Node& coarseNode = coarse.nodes[coarseNumber];
    for (int axis = 0; axis < 3; ++axis) {
        EXPECT_GE(coarseNode.box.min[axis], fineNode.box.min[axis] - 0.02);
        EXPECT_LE(coarseNode.box.max[axis], fineNode.box.max[axis] + 0.02);
    }
    EXPECT_GT(coarseNode.geometricError, 0);
    EXPECT_GE(coarseNode.geometricError, fineNode.geometricError);
    if (coarseNode.children[0] == untoldgs::kNoChild)
        return;
    ASSERT_NE(fineNode.children[0], untoldgs::kNoChild);
    for (int side = 0; side < 2; ++side)
        expectCutOfSameTree(fine, coarse, fineNode.children[side], coarseNode.children[side]);
}

TEST_F(Cook, TiersAreCutsOfOneTreeDownToOneChunk) {
    const CookReport report =
        cook(from(test::randomSplats({.count = 40'001, .maxLogScale = -4})), output, {.tiers = 0});
    std::vector<std::uint64_t> counts;
    for (std::size_t tier = 0; tier < report.tiers.size(); ++tier) {
        const std::string path = folder / ("a_lod" + std::to_string(tier) + ".untoldgs");
        EXPECT_TRUE(test::isWellMadeUntoldgs(test::readFile(path)));
        counts.push_back(inspect(path, {.verify = true}).levels[0]);
        if (tier > 0)
            expectCutOfSameTree(indexOf(report.tiers[tier - 1].path), indexOf(path));
    }
    EXPECT_THAT(counts, ElementsAre(40'001, 20'001, 10'001, 5001, 2501, 1251, 626));
    EXPECT_GT(indexOf(report.tiers[1].path).nodes.size(), 3U);
    EXPECT_EQ(report.tiers.back().chunks, 1U);
    EXPECT_GT(report.tiers.back().meanSquaredSplatExtent, 4 * report.tiers[0].meanSquaredSplatExtent)
        << "merged splats grow, where thinned ones would not";
}

TEST_F(Cook, BytesAreTheSameAtAnyThreadCountAndMemory) {
    Splats splats = test::randomSplats({.count = 133'000, .shDegree = 1, .maxLogScale = -4});
    for (std::size_t i = 0; i < splats.size(); i += 1000)
        splats.items[i].position[i % 3] *= 500;
    cook(from(splats), output, {.tierFractions = {1, 0.05}, .effort = 0}, {.threads = 1});
    const auto first = files();
    ASSERT_EQ(first.size(), 2U);
    for (const auto& [name, bytes] : first)
        EXPECT_TRUE(test::isWellMadeUntoldgs(bytes)) << name;
    cook(source, output, {.tierFractions = {1, 0.05}, .effort = 0, .memory = 1});
    EXPECT_TRUE(files() == first);
}

TEST_F(Cook, ExtremeSplatsLeaveASoundFile) {
    Splats splats = test::randomSplats({.count = 3000});
    splats.items[0].position = {3e38F, -3e38F, 0};
    splats.items[1].position = {-9e11F, 9e11F, 1e-40F};
    splats.items[2].logScale = {80, 80, 80};
    splats.items[3].logScale.fill(-INFINITY);
    splats.items[4].dc = {3e38F, -3e38F, 0};
    splats.items[5].logScale = {27, 27, -3};
    for (const CookedTier& tier :
         cook(from(splats), output, {.tiers = 4, .coarseLevels = 2}, watched).tiers) {
        EXPECT_TRUE(test::isWellMadeUntoldgs(test::readFile(tier.path))) << tier.path;
        EXPECT_NO_THROW(inspect(tier.path, {.verify = true}));
        const Splats cooked = readSplats(tier.path);
        EXPECT_EQ(cooked.size(), tier.splats);
        const auto inPlace = std::ranges::count_if(
            cooked.items, [](const Splat& splat) { return glm::length(toGlm(splat.position)) < 2; });
        EXPECT_GE(inPlace + 2, std::ssize(cooked.items)) << tier.path;
    }
    EXPECT_THAT(warnings, testing::Contains(HasSubstr("splats that reach further than 1e+12")));
}

TEST_F(Cook, RemovesOnlyTheStaleTiersOfTheSameOutput) {
    from(test::randomSplats({.count = 100}));
    cook(source, output);
    cook(source, folder / "b.untoldgs", {.tiers = 3});
    cook(source, output, {.tiers = 4});
    cook(source, output, {.tiers = 2}, watched);
    EXPECT_THAT(warnings,
                testing::IsSupersetOf({HasSubstr("a_lod2.untoldgs"), HasSubstr("a_lod3.untoldgs")}));
    const std::string scene =
        sourceFolder.write("s.json", R"({"entities": [{"splat": ")" + folder / "b_lod2.untoldgs" + R"("}]})");
    EXPECT_EQ(convert({scene}, folder / "b.untoldgs", {.lodLevels = 2}).path, folder / "b_lod0.untoldgs");
    convert({source}, folder / "b.untoldgs");
    EXPECT_THAT(names(), ElementsAre("a.untoldgs", "a_lod0.untoldgs", "a_lod1.untoldgs", "b.untoldgs",
                                     "b_lod0.untoldgs", "b_lod1.untoldgs", "b_lod2.untoldgs"));
}

TEST_F(Cook, LabelsOutliveAnotherCookUnlessTheyAreGivenAnew) {
    from(test::randomSplats({.count = 100}));
    cook(source, output, {.environment = true, .exposureEv = 2, .whiteBalance = {{1, 2, 3}}});
    convert({output, output}, output);
    EXPECT_EQ(indexOf(output).header.captureExposureEv, 2);
    cook(output, output, {.exposureEv = 0});
    const untoldgs::Header header = indexOf(output).header;
    EXPECT_TRUE(header.flags & untoldgs::kEnvironment);
    EXPECT_EQ(header.captureExposureEv, 0);
    EXPECT_THAT(header.captureWhiteBalance, ElementsAre(1, 2, 3));
    convert({output}, folder / "a.ply", {}, watched);
    EXPECT_THAT(warnings, ElementsAre(HasSubstr("environment label")));
}

TEST_F(Cook, TellsOfTheShThatItCannotHold) {
    Splats splats = test::randomSplats({.count = 100, .shDegree = 4});
    splats.sh[0] = 2.5F;
    cook(from(splats), output, {}, watched);
    EXPECT_THAT(warnings,
                testing::IsSupersetOf({HasSubstr("up to degree 3"), HasSubstr("the SH of 1 splats")}));
}

TEST_F(Cook, ProgressRisesThroughThePhasesToOne) {
    std::vector<std::string> phases;
    double fraction = 0;
    cook(from(test::randomSplats({})), output, {.tiers = 2}, {.onProgress = [&](const Progress& progress) {
             EXPECT_GE(progress.fraction, std::exchange(fraction, progress.fraction));
             if (phases.empty() || phases.back() != progress.phase)
                 phases.emplace_back(progress.phase);
         }});
    EXPECT_THAT(phases, ElementsAre("read", "sort", "cook", "commit"));
    EXPECT_EQ(fraction, 1);
}

TEST_F(Cook, CancellingAtAnyPointLeavesTheEarlierCook) {
    cook(from(test::randomSplats({.count = 100})), output, {.tiers = 4});
    const auto before = files();
    from(test::randomSplats({.count = 3000}));
    for (const double when : {0.0, 0.09, 0.3, 0.8, 0.98}) {
        double fraction = 0;
        const JobControl control{
            .onProgress = [&](const Progress& progress) { fraction = progress.fraction; },
            .isCancelled = [&] { return fraction >= when; }};
        EXPECT_TRUE(test::throwsError(ErrorKind::cancelled, "cancelled",
                                      [&] { cook(source, output, {.tiers = 2, .memory = 1}, control); }));
        EXPECT_TRUE(files() == before) << when;
    }
}

TEST_F(Cook, AFullDiskLeavesTheEarlierCook) {
    SKIP_UNLESS_POSIX("a limit on files");
    const CookOptions options{.tiers = 2, .chunkSplats = 256, .coarseLevels = 2, .memory = 1};
    const std::uint64_t needed =
        cook(from(test::randomSplats({.count = 3000})), output, options).tiers[0].bytes;
    cook(source, output, {.tiers = 4});
    const auto before = files();
    // In the spill, in the chunks, and in the very last byte.
    for (const std::uint64_t room : {std::uint64_t{1000}, needed / 2, needed - 1}) {
        const test::FullDisk disk(room);
        EXPECT_TRUE(test::throwsError(ErrorKind::io, "cannot write", [&] { cook(source, output, options); }));
        EXPECT_TRUE(files() == before) << room;
    }
}

TEST_F(Cook, NamesTheFlagThatStandsACaptureUpright) {
    // A floor with a pillar on its +z side.
    Splats splats = test::randomSplats({.count = 3000});
    for (std::size_t i = 0; i < splats.size(); ++i) {
        auto& [x, y, z] = splats.items[i].position;
        splats.items[i].position =
            i % 3 == 0 ? std::array{x / 9, y / 9, z / 2 + 0.5F} : std::array{x, y, z / 99};
    }
    cook(from(splats), output, {}, watched);
    EXPECT_THAT(warnings, ElementsAre(HasSubstr("--splat-up-axis=z or convert --rotate=-90,0,0")));
    warnings.clear();
    convert({source}, folder / "turned.untoldgs",
            {.transform = Transform::compose({}, Quaternion::fromEulerDegrees({-90, 0, 0}))}, watched);
    EXPECT_THAT(warnings, testing::IsEmpty());
}

TEST_F(Cook, RefusesWhatCannotBeDoneAndWritesNothing) {
    from(test::randomSplats({.count = 10, .shDegree = 1}));
    const std::vector<std::pair<CookOptions, std::string_view>> refusals{
        {{.tiers = -1}, "tiers"},
        {{.tiers = 41}, "tiers"},
        {{.tierFractions = {0.5}}, "start with 1"},
        {{.tierFractions = {1, 0.2, 0.3}}, "fall"},
        {{.tierFractions = {1, NAN}}, "fall"},
        {{.effort = 3}, "effort"},
        {{.chunkSplats = 1000}, "power of two"},
        {{.chunkSplats = 32768}, "power of two"},
        {{.coarseLevels = 3}, "0, 1 or 2"},
        {{.coarseLevels = 2, .coarseRatioLog2 = {3}}, "2 ratios"},
        {{.chunkSplats = 32, .coarseLevels = 2}, "too great"},
        {{.coarseRatioLog2 = {}}, "rising"},
        {{.coarseRatioLog2 = {4, 4}}, "rising"},
        {{.exposureEv = NAN}, "exposure"},
        {{.whiteBalance = {{1, 0, 1}}}, "white balance"},
    };
    for (const auto& refusal : refusals)
        EXPECT_TRUE(test::throwsError(ErrorKind::invalidArgument, refusal.second,
                                      [&] { cook(source, output, refusal.first); }));
    EXPECT_TRUE(
        test::throwsError(ErrorKind::invalidArgument, ".untoldgs", [&] { cook(source, folder / "a.ply"); }));
    EXPECT_TRUE(test::throwsError(ErrorKind::unsupported, "degree 1",
                                  [&] { cook(source, output, {.shDegree = 2}); }));
    EXPECT_TRUE(test::throwsError(ErrorKind::unsupported, "10 outside the crop",
                                  [&] { cook(source, output, {.crop = Bounds{{5, 5, 5}, {6, 6, 6}}}); }));
    EXPECT_THAT(names(), testing::IsEmpty());
}

} // namespace
} // namespace stipple
