// What a capture carries beside its splats is kept, baked, told of or refused.

#include "core/bake.hpp"
#include "core/splat_arrays.hpp"
#include "support/errors.hpp"
#include "support/files.hpp"
#include "support/ply_file.hpp"
#include "support/random_splats.hpp"
#include "support/save_ply.hpp"
#include "support/splat_errors.hpp"
#include "support/warnings.hpp"

#include <stipple/convert.hpp>
#include <stipple/cook.hpp>

#include <gmock/gmock.h>

namespace stipple {
namespace {

using test::inOrderOf;
using test::PlyFile;
using test::readFile;
using test::throwsError;
using testing::HasSubstr;
using testing::Not;

struct Carried : testing::Test {
    std::string source() const { return test::savePly(splats, folder / "source.ply"); }

    Splats through(const std::string& from, std::string_view name, const ConvertOptions& options = {}) {
        convert({from}, folder / name, options, warnings.control());
        return readSplats(folder / name, {.columns = true});
    }

    Splats through(std::string_view name, const ConvertOptions& options = {}) {
        return through(source(), name, options);
    }

    testing::AssertionResult refused(std::string_view name, std::string_view cause) {
        const auto result = throwsError(ErrorKind::loss, cause, [&] { through(name); });
        EXPECT_FALSE(std::filesystem::exists(folder / name));
        EXPECT_EQ(through(name, {.allowLoss = true}).size(), splats.size());
        EXPECT_THAT(warnings.text, HasSubstr(std::string(cause)));
        return result;
    }

    /// The worst distance from a splat to the nearest one of `back`, among the first so many.
    double worstShift(const Splats& back, std::size_t count = 300) const {
        Splats first = emptyLike(splats);
        appendSplats(first, splats, 0, count);
        const Splats nearest = inOrderOf(back, first);
        double worst = 0;
        for (std::size_t i = 0; i < count; ++i)
            for (int axis = 0; axis < 3; ++axis)
                worst = std::max<double>(
                    worst, std::abs(nearest.items[i].position[axis] - first.items[i].position[axis]));
        return worst;
    }

    test::TempFolder folder;
    test::Warnings warnings;
    Splats splats = test::randomSplats({.count = 600});
};

TEST_F(Carried, CreditsAreKeptOrTheUserIsToldToPassThemOn) {
    splats.comments = {"CC BY 4.0 \"Zoë's\" Survey", "second line"};
    for (const char* name : {"a.ply", "a.compressed.ply", "a.sog", "s/lod-meta.json", "a.glb"})
        EXPECT_EQ(through(name).comments, splats.comments) << name;
    EXPECT_THAT(readFile(folder / "a.glb"),
                HasSubstr(R"("copyright":"CC BY 4.0 \"Zoë's\" Survey\nsecond line")"));
    EXPECT_EQ(warnings.text, "");
    for (const char* name : {"a.spz", "a.splat", "a.untoldgs"}) {
        warnings.text.clear();
        through(name);
        EXPECT_THAT(warnings.text, HasSubstr("credit on with the file yourself: CC BY 4.0")) << name;
    }
}

TEST_F(Carried, AKnownUpIsKeptAndFormatsWithASkyStandUpright) {
    for (const Vec3& up : {Vec3{0, 0, 1}, Vec3{0, 1, 0}, Vec3{0, 0.6, 0.8}}) {
        splats.up = up;
        for (const char* name : {"a.ply", "a.compressed.ply", "a.sog", "s/lod-meta.json", "a.glb"}) {
            const Splats back = through(name);
            EXPECT_THAT(back.up.value(), testing::Pointwise(testing::DoubleNear(1e-8), up)) << name;
            EXPECT_LT(worstShift(back), 2e-3) << name;
        }

        // Other readers see neither our notes nor a turn in the node.
        std::string glb = readFile(folder / "a.glb");
        glb.replace(glb.find("\"stipple\""), 9, "\"unknown\"");
        for (const Splats& upright : {readSplats(folder.write("foreign.glb", glb)), through("a.spz")})
            for (std::size_t i = 0; i < splats.size(); ++i) {
                const auto [x, y, z] = splats.items[i].position;
                ASSERT_NEAR(-upright.items[i].position[1], x * up[0] + y * up[1] + z * up[2], 2e-4);
            }
        EXPECT_THAT(warnings.text, HasSubstr("turned to stand upright"));
    }
}

TEST_F(Carried, ACookThatStoodTheCaptureUprightKnowsItsUp) {
    for (const auto& [degrees, up] :
         std::vector<std::pair<Vec3, std::optional<Vec3>>>{{{-90, 30, 0}, Vec3{0, 1, 0}},
                                                           {{180, 0, 0}, Vec3{0, 1, 0}},
                                                           {{0, 30, 0}, {}},
                                                           {{90, 0, 0}, {}}}) {
        cook(source(), folder / "a.untoldgs",
             {.transform = Transform::compose({}, Quaternion::fromEulerDegrees(degrees), {2, 2, 2})});
        EXPECT_EQ(inspect(folder / "a.untoldgs").up, up) << degrees[0];
    }
}

TEST_F(Carried, PartsThatStandDifferentlyAreToldOf) {
    splats.up = Vec3{0, 0, 1};
    const std::string other = test::savePly(splats, folder / "other.ply");
    splats.up = kUsualUp;
    convert({other, source()}, folder / "a.ply", {}, warnings.control());
    EXPECT_THAT(warnings.text, HasSubstr("differ in which way is up"));
}

TEST_F(Carried, ASkyAroundZeroIsPutAroundASurvey) {
    const std::string sky = test::savePly(splats, folder / "sky.ply");
    splats.origin = {500000, 5e6, 0};
    EXPECT_NEAR(boundsOf(through("a.ply", {.environment = sky})).min[1], 5e6 - 1, 0.1);
}

TEST_F(Carried, RowsBeyondTheCountAreNotLostInPlace) {
    const PlyFile ply(splats);
    const std::string path = folder.write("a.ply", ply.header(100) + ply.rows());
    EXPECT_TRUE(throwsError(ErrorKind::loss, "too few rows", [&] { through(path, "a.ply"); }));
    EXPECT_EQ(through(path, "b.ply").size(), 100);
}

TEST_F(Carried, WhatTheUserTurnedIsNotTurnedBack) {
    splats.up = kUsualUp;
    const Transform turn = Transform::compose({}, Quaternion::fromEulerDegrees({180, 0, 0}));
    for (const char* name : {"a.spz", "a.glb"}) {
        warnings.text.clear();
        EXPECT_NEAR(through(name, {.transform = turn}).items[0].position[1], -splats.items[0].position[1],
                    2e-4);
        EXPECT_THAT(warnings.text, HasSubstr("will show it tilted"));
    }
}

TEST_F(Carried, OurSpzHasNoExtensionUnlessItsAxesNeedOneAndReadsWithoutAHint) {
    through("a.spz");
    EXPECT_EQ(readFile(folder / "a.spz").substr(14, 3), std::string("\0\5\x20", 3));
    through("b.spz", {.spzVersion = 3});
    const std::string gzip = readFile(folder / "b.spz");
    EXPECT_EQ(load<std::uint32_t>(asBytes(gzip).last(4).data()), 16 + 20 * splats.size());
    for (const char* name : {"a.spz", "b.spz"})
        readSplats(folder / name, {}, warnings.control());
    EXPECT_EQ(warnings.text, "");
    EXPECT_LT(worstShift(through("c.spz", {.read = {.spzFrame = SpzFrame::rdf}})), 2e-4);
}

TEST_F(Carried, TheFilterIsKeptAndSplatsThatNeedItAreNotWrittenWithout) {
    splats = test::randomSplats({.count = 20000, .minLogScale = -6.5F, .maxLogScale = -6});
    splats.model = SplatModel::antialiased;
    for (const float variance : {0.1F, 0.3F}) {
        splats.filterVariance = variance;
        for (const char* name : {"a.ply", "a.compressed.ply", "a.sog", "a.glb"}) {
            const Splats back = through(name);
            EXPECT_EQ(std::pair(back.model, back.filterVariance), std::pair(splats.model, variance)) << name;
        }
    }
    EXPECT_TRUE(refused("a.splat", "cannot mark splats as antialiased"));

    // A merge takes the filter of most splats, and refuses only if the others would suffer.
    const std::string few = test::savePly(test::randomSplats({.count = 5}), folder / "few.ply");
    convert({few, source()}, folder / "merged.ply");
    EXPECT_EQ(inspect(folder / "merged.ply").model, SplatModel::antialiased);
    const std::string many = test::savePly(test::randomSplats({.count = 30000}), folder / "many.ply");
    EXPECT_TRUE(throwsError(ErrorKind::loss, "different filters",
                            [&] { convert({many, source()}, folder / "both.ply"); }));
}

TEST_F(Carried, ExposureAndWhiteBalanceAreBakedWhereTheyCannotBeRecorded) {
    // Linear 0.25 is 0.5371 in sRGB; 0.125 is 0.3886, and 0.5 is 0.7354.
    for (Splat& splat : splats.items)
        splat.dc.fill((0.5371F - 0.5F) / kShDc);
    const auto colourOf = [](const Splats& back) {
        std::array<float, 3> colour = back.items[0].dc;
        std::ranges::for_each(colour, [](float& value) { value = 0.5F + kShDc * value; });
        return colour;
    };
    const auto near = [](float r, float g, float b) {
        return testing::Pointwise(testing::FloatNear(0.004F), std::array{r, g, b});
    };
    cook(source(), folder / "a.untoldgs", {.exposureEv = 1, .whiteBalance = std::array{4.0F, 2.0F, 1.0F}});
    for (const char* name : {"b.ply", "b.untoldgs"})
        EXPECT_THAT(colourOf(through(folder / "a.untoldgs", name)), near(0.7354F, 0.5371F, 0.3886F)) << name;

    const std::string scene =
        folder.write("a.scene.json", R"({"entities": [{"splat": "source.ply", "exposureOffsetEV": -1}]})");
    for (const char* name : {"c.ply", "c.untoldgs"})
        EXPECT_THAT(colourOf(through(scene, name)), near(0.3886F, 0.3886F, 0.3886F)) << name;

    convert({folder / "a.untoldgs", source()}, folder / "merged.untoldgs");
    const Splats merged = readSplats(folder / "merged.untoldgs");
    EXPECT_EQ(std::ranges::count_if(merged.items, [](const Splat& splat) { return splat.dc[0] > 0.5F; }),
              splats.size());
}

TEST_F(Carried, ColourBeyondAFormatsRangeIsToldOfAndMuchOfItRefused) {
    splats.items[0].dc[0] = -4;
    through("a.untoldgs");
    EXPECT_THAT(warnings.text, HasSubstr("base colour of 1 splats"));
    for (Splat& splat : splats.items)
        splat.dc.fill(5);
    EXPECT_TRUE(refused("a.splat", "base colour"));
}

TEST_F(Carried, AnEnvironmentStaysOneInAStreamedSogAndIsMergedElsewhere) {
    Splats sky = test::randomSplats({.count = 200, .seed = 5, .minLogScale = 0, .maxLogScale = 1});
    bakeTransform(sky, Transform::compose({}, {}, {20, 20, 20}));
    sky.comments = {"Sky by someone else"};
    const std::string first = folder / "first/lod-meta.json";
    convert({source()}, first, {.environment = test::savePly(sky, folder / "sky.ply")});
    EXPECT_THAT(readFile(first), HasSubstr(R"("environment":"env/meta.json")"));
    EXPECT_EQ(readSplats(first).comments, sky.comments);

    const Transform move{.translation = {3, 0, 0}};
    through(first, "second/lod-meta.json", {.transform = move, .decimateCount = 100, .effort = 0});
    const SourceInfo info = inspect(folder / "second", {.verify = true});
    EXPECT_EQ(std::pair(info.levels[0], info.environmentSplats),
              std::pair(std::uint64_t{100}, std::uint64_t{200}));
    bakeTransform(sky, move);
    EXPECT_NEAR(boundsOf(readSplats(folder / "second/env")).max[0], boundsOf(sky).max[0], 0.01);

    for (const char* name : {"a.ply", "a.untoldgs", "a.spz"})
        EXPECT_EQ(through(first, name).size(), 800) << name;
    EXPECT_EQ(cook(first, folder / "b.untoldgs", {.minOpacity = 0}).tiers[0].splats, 800);
    EXPECT_EQ(
        through(first, "second/lod-meta.json", {.read = {.environment = false}, .overwrite = true}).size(),
        600);
    EXPECT_FALSE(std::filesystem::exists(folder / "second/env"));
}

TEST_F(Carried, FloatersCostACompressedPlyNothingAndAreNamedForSpz) {
    splats = test::randomSplats({.count = 3000, .shDegree = 1});
    for (std::size_t i = 0; i < 6; ++i)
        splats.items[2990 + i].position[i % 3] = i < 3 ? 1e6F : -1e6F;
    const Splats back = through("a.compressed.ply");
    EXPECT_EQ(back.size(), splats.size());
    EXPECT_EQ(inspect(folder / "a.compressed.ply").levels.at(0), splats.size());
    EXPECT_THAT(back.comments, testing::IsEmpty());
    Splats bulk = emptyLike(splats);
    appendSplats(bulk, splats, 0, 2990);
    EXPECT_TRUE(test::sameSplats(inOrderOf(back, bulk), bulk, {2e-3, 0.002, 0.002, 0.002, 0.007, 0.016}));
    EXPECT_EQ(boundsOf(back).max, boundsOf(splats).max);
    EXPECT_TRUE(refused("a.spz", "far floaters stretch the range, so drop them with --crop=-"));

    // Floaters on one side do not make the rest lie far from zero.
    splats.items[2990].position[0] = 3e6F;
    EXPECT_TRUE(refused("b.spz", "--crop=-"));
}

TEST_F(Carried, AWideSceneGetsMoreFilesInAStreamedSogAndIsRefusedAsOneSog) {
    splats = test::randomSplats({.count = 8000, .minLogScale = -5, .maxLogScale = -4});
    for (std::size_t i = 0; i < splats.size(); ++i)
        splats.items[i].position[0] += 100 * static_cast<float>(i % 11) - 500;
    EXPECT_LT(worstShift(through("s/lod-meta.json")), 0.01);
    EXPECT_EQ(warnings.text, "");
    EXPECT_TRUE(refused("a.sog", "too wide for this format"));
}

TEST_F(Carried, ACloudOfPointsIsJudgedByItsGapsAndNotByItsSplats) {
    splats = test::randomSplats({.count = 3000, .minLogScale = -9.5F, .maxLogScale = -9.5F});
    for (const char* name : {"a.compressed.ply", "a.untoldgs", "a.spz", "a.sog", "s/lod-meta.json"})
        EXPECT_LT(worstShift(through(name)), 2e-3) << name;
    EXPECT_THAT(warnings.text, Not(HasSubstr("precision")));
}

TEST_F(Carried, DetailsTooFarApartForAChunksBitsAreRefused) {
    for (std::size_t i = 0; i < splats.size(); i += 2) {
        std::ranges::for_each(splats.items[i].position, [](float& value) { value *= 3000; });
        splats.items[i + 1].position = splats.items[i].position;
        splats.items[i + 1].position[0] += 0.05F;
    }
    for (const char* name : {"a.compressed.ply", "a.untoldgs"})
        EXPECT_TRUE(refused(name, "far apart")) << name;
}

TEST_F(Carried, ATinySceneGetsMoreFractionBitsInSpz) {
    bakeTransform(splats, Transform::compose({}, {}, {0.004, 0.004, 0.004}));
    EXPECT_LT(worstShift(through("a.spz")), 4e-5);
}

TEST_F(Carried, PartsTooFarApartForFloatsAreNotMerged) {
    const std::string near = test::savePly(splats, folder / "near.ply");
    splats.origin = {500000, 5e6, 0};
    EXPECT_TRUE(throwsError(ErrorKind::loss, "a scene file can show them",
                            [&] { convert({near, source()}, folder / "a.ply"); }));
}

TEST_F(Carried, AnUnfinishedCopyIsNotConverted) {
    splats = test::randomSplats({.count = 600, .shDegree = 1});
    for (const std::string name : {"half.ply", "half.compressed.ply", "half.splat"}) {
        through(name);
        std::string bytes = readFile(folder / name);
        std::fill(bytes.end() - std::ssize(bytes) / 4, bytes.end(), '\0');
        EXPECT_TRUE(throwsError(ErrorKind::loss, "unfinished copy", [&] {
            through(folder.write(name, bytes), "a.ply");
        })) << name;
        EXPECT_THROW(inspect(folder / name, {.verify = true}), Error) << name;
    }
}

struct CarriedByPly : Carried {
    CarriedByPly() {
        std::vector<double> labels(splats.size());
        for (std::size_t i = 0; i < labels.size(); ++i)
            labels[i] = static_cast<double>(2'000'000'001 + i);
        ply.columns.push_back({"label", labels, "int"});
        for (const auto& [name, value] : {std::pair{"nx", 1.0}, {"ny", 0.0}, {"nz", 0.0}})
            ply.columns.push_back({name, std::vector(splats.size(), value)});
        ply.linesBefore = {"obj_info EPSG:32633"};
    }

    static double valueOf(const Splats& back, std::size_t splat, const std::string& name) {
        return back.columnValues.at(
            splat * back.columns.size() +
            (std::ranges::find(back.columns, name, &SplatColumn::name) - back.columns.begin()));
    }

    PlyFile ply{splats};
};

TEST_F(CarriedByPly, ColumnsNormalsAndElementsSurviveInEveryEncoding) {
    for (const char* format : {"binary_little_endian", "binary_big_endian", "ascii"}) {
        SCOPED_TRACE(format);
        ply.format = format;
        const std::string end = ply.format == "ascii" ? "\n" : "";
        ply.linesBefore = {"obj_info EPSG:32633", "element extrinsic 1", "property double value"};
        ply.bodyBefore = ply.encode("double", 0.1) + end;
        ply.linesAfter = {"element face 1", "property list uchar int vertex_indices"};
        ply.bodyAfter = ply.encode("uchar", 2) + ply.encode("int", 7) + ply.encode("int", 9) + end;
        const std::string path = folder.write("a.ply", ply.bytes());
        const Splats back = through(path, "a.ply",
                                    {.transform = Transform::compose(
                                         {1, 0, 0}, Quaternion::fromEulerDegrees({0, 0, 90}), {3, 3, 3})});
        EXPECT_EQ(valueOf(back, 599, "label"), 2'000'000'600);
        EXPECT_NEAR(valueOf(back, 5, "ny"), 1, 1e-6);
        const std::string bytes = readFile(path);
        EXPECT_THAT(bytes, HasSubstr("\nobj_info EPSG:32633\n"));
        EXPECT_THAT(bytes,
                    HasSubstr("property int label\nelement extrinsic 1\nproperty double value\nelement face "
                              "1\nproperty list uchar int vertex_indices\nend_header\n"));
        const PlyFile binary(splats);
        EXPECT_TRUE(bytes.ends_with(binary.encode("double", 0.1) + "\2" + binary.encode("int", 7) +
                                    binary.encode("int", 9)));
        EXPECT_EQ(warnings.text, "");
    }
}

TEST_F(CarriedByPly, ColumnsFollowTheirSplatsThroughFiltersAndMerges) {
    convert({source(), folder.write("labelled.ply", ply.bytes())}, folder / "out.ply", {.minOpacity = 0.5F});
    const Splats back = readSplats(folder / "out.ply", {.columns = true});
    ASSERT_GT(back.size(), 100);
    for (std::size_t i = 0; i < back.size() / 2; ++i) {
        EXPECT_EQ(valueOf(back, i, "label"), 0);
        const std::size_t second = back.size() / 2 + i;
        const auto row = static_cast<std::size_t>(valueOf(back, second, "label") - 2'000'000'001);
        ASSERT_EQ(back.items[second].position, splats.items.at(row).position);
    }
}

TEST_F(CarriedByPly, WhatCannotBeCarriedIsNamedAndNeverLostInPlace) {
    ply.linesAfter = {"element face 1", "property list uchar int vertex_indices"};
    ply.bodyAfter = ply.encode("uchar", 1) + ply.encode("int", 599);
    const std::string path = folder.write("a.ply", ply.bytes());
    through(path, "b.sog");
    EXPECT_THAT(warnings.text, HasSubstr("label, nx, element face"));
    through(path, "cropped.ply", {.minOpacity = 0.5F});
    EXPECT_THAT(warnings.text, HasSubstr("no longer there: element face"));
    EXPECT_THAT(readFile(folder / "cropped.ply"), Not(HasSubstr("element face")));

    EXPECT_TRUE(
        throwsError(ErrorKind::loss, "element face", [&] { through(path, "a.ply", {.minOpacity = 0.5F}); }));
    EXPECT_TRUE(
        throwsError(ErrorKind::loss, "label", [&] { through(path, "a.ply", {.decimateCount = 10}); }));
    EXPECT_EQ(readFile(path), ply.bytes());
}

TEST_F(Carried, AColumnCannotTakeTheNameOfAPartOfTheSplat) {
    for (const char* name : {"opacity", "filter_3D", "a\nend_header"}) {
        splats.columns = {{name}};
        splats.resize(splats.size());
        EXPECT_TRUE(throwsError(ErrorKind::invalidArgument, "cannot be named",
                                [&] { writeSplats(splats, folder / "a.ply"); }));
    }
}

TEST_F(Carried, AUntoldgsThatSaysItsColoursAreLinearIsConverted) {
    for (Splat& splat : splats.items)
        splat.dc.fill(0);
    through("a.untoldgs");
    const Splats back =
        readSplats(folder.write("b.untoldgs", readFile(folder / "a.untoldgs").replace(13, 2, "\1\1")));
    EXPECT_NEAR(0.5 + kShDc * back.items[0].dc[0], 0.7354, 0.003);
    EXPECT_EQ(back.up, kUsualUp);
}

TEST_F(Carried, NoRealCaptureIsRefusedByAnyFormat) {
    SKIP_WITHOUT_SHARED_DATA();
    for (const char* capture :
         {"captures/yashica-t4/yashica-t4-top8192.ply", "captures/yashica-t4/yashica-t4-top8192.spz",
          "captures/guitar/guitar-9k.opacity-linear.ply", "captures/playbot/4_0", "conformance/streamed-v3",
          "time/monkey/monkey_0001.sog", "time/fireworks/frames/frame_003.ply"}) {
        const test::TempFolder outputs;
        for (const char* name : {"a.ply", "a.compressed.ply", "a.spz", "a.sog", "s/lod-meta.json",
                                 "a.untoldgs", "a.splat", "a.glb"})
            EXPECT_NO_THROW(convert({test::sharedData(capture)}, outputs / name,
                                    {.read = {.maxShDegree = 0}, .effort = 0}))
                << capture << " as " << name;
    }
}

} // namespace
} // namespace stipple
