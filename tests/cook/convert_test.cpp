#include "core/bake.hpp"
#include "core/covariance.hpp"
#include "core/eigen.hpp"
#include "core/splat_arrays.hpp"
#include "support/caps.hpp"
#include "support/errors.hpp"
#include "support/files.hpp"
#include "support/random_splats.hpp"
#include "support/save_ply.hpp"
#include "support/splat_errors.hpp"
#include "support/system.hpp"
#include "support/warnings.hpp"

#include <stipple/convert.hpp>

#include <gmock/gmock.h>

#include <random>

namespace stipple {
namespace {

using test::inOrderOf;
using test::sameSplats;
using test::throwsError;
using testing::HasSubstr;

struct Convert : testing::Test {
    std::string save(const Splats& source, std::string_view name = "source.ply") const {
        return test::savePly(source, folder / name);
    }

    Splats through(std::string_view name, ConvertOptions options = {}) {
        options.overwrite |= !test::keepsLabels();
        convert({save(splats)}, folder / name, options, warnings.control());
        return readSplats(folder / name);
    }

    test::TempFolder folder;
    test::Warnings warnings;
    Splats splats = test::randomSplats({.count = 600, .shDegree = 3});
};

struct Output {
    std::string label;
    std::string name;
    test::Tolerance step;
    ConvertOptions options;
    int maxShDegree = 3;
    bool storesOrigin = false;
};

void PrintTo(const Output& output, std::ostream* stream) {
    *stream << output.label;
}

struct EveryOutput : Convert, testing::WithParamInterface<Output> {
    Splats roundTrip() { return through(GetParam().name, GetParam().options); }

    Splats expected() const {
        Splats wanted = splats;
        setShDegree(wanted, std::min(wanted.shDegree, GetParam().maxShDegree));
        return wanted;
    }
};

constexpr test::Tolerance kSpzStep{1.3e-4, 0.032, 0.002, 0.002, 0.014, 0.063};

/// A palette has no step, so its SH is left to the SOG writer's own tests.
constexpr test::Tolerance kSogStep{1e-4, 0.02, 0.012, 0.005, 0.015, 0};

INSTANTIATE_TEST_SUITE_P(
    Formats, EveryOutput,
    testing::Values(
        Output{"Ply", "a.ply", {}, {}, 4, true}, Output{"Glb", "a.GLB", {}, {}, 3, true},
        Output{"CompressedPly", "a.compressed.ply", {1e-3, 0.0013, 0.002, 0.002, 0.007, 0.016}, {}, 3, true},
        Output{"Spz4", "a.spz", kSpzStep, {}, 4},
        Output{"Spz3", "a.spz", kSpzStep, {.read = {.spzFrame = SpzFrame::rdf}, .spzVersion = 3}, 4},
        Output{"Sog2", "a.sog", kSogStep, {.read = {.maxShDegree = 0}}, 0, true},
        Output{"Sog3", "a.sog", kSogStep, {.read = {.maxShDegree = 0}, .sogVersion = 3}, 0, true},
        Output{"UnbundledSog", "a/meta.json", kSogStep, {.read = {.maxShDegree = 0}}, 0, true},
        Output{"StreamedSog",
               "a/lod-meta.json",
               kSogStep,
               {.read = {.maxShDegree = 0}, .lodLevels = 2, .effort = 0},
               0,
               true},
        Output{"Untoldgs", "a.untoldgs", {1e-3, 0.003, 0.002, 0.002, 0.007, 0.004}},
        Output{"DotSplat", "a.splat", {0, 1e-6, 0.006, 0.002, 0.007, 0}, {}, 0}),
    testing::PrintToStringParamName());

TEST_P(EveryOutput, IsTheSameFromMemoryAsFromAFile) {
    splats = readSplats(save(splats));
    ConvertOptions options = GetParam().options;
    options.read.maxShDegree = std::min(1, options.read.maxShDegree);
    options.minOpacity = 0.3F;
    const test::TempFolder other;
    const ConvertReport report = writeSplats(splats, other / GetParam().name, options);
    const Splats fromMemory = readSplats(other / GetParam().name);
    EXPECT_TRUE(sameSplats(fromMemory, through(GetParam().name, options)));
    EXPECT_EQ(fromMemory.shDegree, std::min(1, GetParam().maxShDegree));
    EXPECT_EQ(report.splatsRead, splats.size());
    EXPECT_EQ(report.splatsWritten, fromMemory.size());
}

TEST_F(Convert, ChecksSplatsThatComeFromMemory) {
    splats.items[7].position[1] = NAN;
    EXPECT_EQ(writeSplats(splats, folder / "out.ply", {}, warnings.control()).splatsWritten, 599);

    splats.sh.pop_back();
    EXPECT_TRUE(throwsError(ErrorKind::invalidArgument, "do not suit 600 splats",
                            [&] { writeSplats(splats, folder / "out.ply"); }));
    EXPECT_EQ(readSplats(folder / "out.ply").size(), 599);
}

TEST_P(EveryOutput, AnAsymmetricSceneComesBackWithinAStepAtEachDegree) {
    for (const int degree : {0, 1, 4}) {
        splats = test::randomSplats({.count = 600, .shDegree = degree});
        const Splats back = roundTrip();
        EXPECT_EQ(back.size(), splats.size());
        EXPECT_TRUE(sameSplats(inOrderOf(back, splats), expected(), GetParam().step)) << "degree " << degree;
    }
}

TEST_P(EveryOutput, NeedlesTurnedByNearlyHalfATurnKeepTheirCovariance) {
    splats = test::randomSplats({.count = 600});
    for (Splat& splat : splats.items) {
        splat.logScale = {-1, -6, -6};
        splat.rotation[0] *= 1e-3F;
        splat.rotation = toWxyz(glm::normalize(toQuat(splat.rotation)));
    }
    const Splats back = inOrderOf(roundTrip(), splats);
    const double allowed = 2 * GetParam().step.logScale + 4 * GetParam().step.rotation;
    for (std::size_t i = 0; i < splats.size(); ++i) {
        const glm::dmat3 wanted = covarianceOf(splats.items[i]);
        ASSERT_LE(largestStretch(covarianceOf(back.items[i]) - wanted), allowed * largestStretch(wanted));
    }
}

TEST_P(EveryOutput, FlatSplatsStayFlatAndUnusableOnesHarmNoOthers) {
    splats = test::randomSplats({.count = 600});
    splats.items[0].logScale[1] = -INFINITY;
    splats.items[1].opacity = 1;
    splats.items[2].position[2] = NAN;
    splats.items[3].rotation = {};
    Splats back = roundTrip();
    removeSplats(splats, [](std::size_t i) { return i == 2 || i == 3; });
    ASSERT_EQ(back.size(), splats.size());
    EXPECT_THAT(warnings.text, HasSubstr("dropped 2 of 600"));

    back = inOrderOf(back, splats);
    EXPECT_LE(std::exchange(back.items[0].logScale[1], -INFINITY), -10);
    test::Tolerance step = GetParam().step;
    step.logScale = std::max(step.logScale, 0.01);
    EXPECT_TRUE(sameSplats(back, splats, step));
}

TEST_P(EveryOutput, GeoreferencedPositionsAreKeptOrRefusedWithTheFlagThatKeepsThem) {
    splats = test::randomSplats({.count = 600});
    splats.origin = {500000, 5678000, 0};
    if (GetParam().storesOrigin) {
        EXPECT_TRUE(sameSplats(inOrderOf(roundTrip(), splats), splats, GetParam().step));
        return;
    }
    EXPECT_TRUE(throwsError(ErrorKind::loss, "--translate=-500000,-5678000,0", [&] { roundTrip(); }));
    EXPECT_FALSE(std::filesystem::exists(folder / GetParam().name));
    ConvertOptions options = GetParam().options;
    options.allowLoss = true;
    EXPECT_NEAR(boundsOf(through(GetParam().name, options)).max[1], 5678001, 1);
    EXPECT_THAT(warnings.text, HasSubstr("steps of 0.5"));

    options.allowLoss = false;
    options.transform.translation = {-500000, -5678000, 0};
    const Splats moved = through(GetParam().name, options);
    splats.origin = {};
    EXPECT_TRUE(sameSplats(inOrderOf(moved, splats), splats, GetParam().step));
}

TEST_P(EveryOutput, BytesDependOnNeitherThreadsNorMemory) {
    const std::string source = save(test::randomSplats({.count = 2 * kBatchSize + 300, .shDegree = 1}));
    const std::string output = folder / GetParam().name;
    ConvertOptions options = GetParam().options;
    convert({source}, output, options);
    const auto first = test::filesIn(folder.path());
    options.memory = 1 << 20;
    convert({source}, output, options, {.threads = 1});
    EXPECT_TRUE(test::filesIn(folder.path()) == first);
    EXPECT_EQ(readSplats(output).size(), 2 * kBatchSize + 300);
}

TEST_P(EveryOutput, TheOutputMayBeTheInputAndCancellingLeavesIt) {
    roundTrip();
    const std::string path = folder / GetParam().name;
    const auto before = test::filesIn(folder.path());
    double reached = 0;
    const JobControl cancelLate{.onProgress = [&](const Progress& progress) { reached = progress.fraction; },
                                .isCancelled = [&] { return reached > 0.9; }};
    EXPECT_TRUE(throwsError(ErrorKind::cancelled, "",
                            [&] { convert({path, path}, path, GetParam().options, cancelLate); }));
    EXPECT_TRUE(test::filesIn(folder.path()) == before);
    convert({path, path}, path, GetParam().options);
    EXPECT_EQ(readSplats(path).size(), 2 * splats.size());
}

TEST_P(EveryOutput, AFullDiskLeavesTheEarlierOutput) {
    SKIP_UNLESS_POSIX("a limit on files");
    roundTrip();
    const std::string larger = save(test::randomSplats({.count = 3000}));
    const auto before = test::filesIn(folder.path());
    const test::FullDisk disk(20'000);
    EXPECT_TRUE(throwsError(ErrorKind::io, "cannot write",
                            [&] { convert({larger}, folder / GetParam().name, GetParam().options); }));
    EXPECT_TRUE(test::filesIn(folder.path()) == before);
}

/// Every truncation must be refused, and random damage must give splats or an Error.
void checkDamagedCopies(const std::string& bytes, const test::TempFolder& folder, const std::string& name) {
    const auto reads = [&](std::string_view damaged) {
        try {
            // A new file each time, since some file systems flush one that is overwritten.
            std::filesystem::remove(folder / name);
            readSplats(folder.write(name, damaged));
            return true;
        } catch (const Error& error) {
            EXPECT_THAT(error.what(), HasSubstr(folder.path().string()));
            return false;
        }
    };
    const std::size_t stride = 1 + bytes.size() / 1000;
    for (std::size_t size = 0; size < bytes.size(); size += stride) {
        // Nothing in a .splat tells that whole records are missing.
        const bool wholeRecords = name.ends_with(".splat") && size > 0 && size % 32 == 0;
        ASSERT_EQ(reads(std::string_view(bytes).substr(0, size)), wholeRecords)
            << size << " of " << bytes.size();
    }
    std::mt19937 random(1);
    for (int round = 0; round < 300; ++round) {
        std::string damaged = bytes;
        damaged[random() % std::min<std::size_t>(bytes.size(), 4200)] = static_cast<char>(random());
        reads(damaged);
    }
}

TEST_P(EveryOutput, DamagedFilesAreRefusedCleanly) {
    splats = test::randomSplats({.count = 3, .shDegree = 1});
    roundTrip();
    checkDamagedCopies(test::readFile(folder / GetParam().name), folder, GetParam().name);
}

TEST_F(Convert, ErrorsAreNoLargerThanSplatTransforms) {
    SKIP_WITHOUT_SHARED_DATA();
    splats = readSplats(test::sharedData("conformance/source.ply"));
    EXPECT_TRUE(sameSplats(inOrderOf(through("a.compressed.ply"), splats), splats,
                           {8.5e-4, 0.0016, 0.00153, 0.002, 0.00733, 0.016}));
    EXPECT_TRUE(sameSplats(through("a.spz"), splats, {1.23e-4, 0.0313, 0.0014, 0.002, 0.0131, 0.066}));
}

TEST_F(Convert, DamagedKsplatFilesAreRefusedCleanly) {
    SKIP_WITHOUT_SHARED_DATA();
    checkDamagedCopies(test::readFile(test::sharedData("conformance/legacy/level2.ksplat")), folder,
                       "a.ksplat");
}

TEST_F(Convert, PlyHasTheTrainersLayoutAndTheTrueCount) {
    splats = test::randomSplats({.count = 12});
    for (std::size_t i = 0; i < splats.size(); ++i)
        splats.items[i].opacity = i == 5 ? 0.5F : 0.1F;
    EXPECT_EQ(through("a.ply", {.minOpacity = 0.5F}).items, std::vector{splats.items[5]});
    std::string header =
        "ply\nformat binary_little_endian 1.0\ncomment Generated by Stipple\nelement vertex 1\n";
    for (const std::string name : {"x", "y", "z", "nx", "ny", "nz", "f_dc_0", "f_dc_1", "f_dc_2", "opacity",
                                   "scale_0", "scale_1", "scale_2", "rot_0", "rot_1", "rot_2", "rot_3"})
        header += "property float " + name + "\n";
    const std::string file = test::readFile(folder / "a.ply");
    EXPECT_EQ(file.substr(0, file.size() - 17 * sizeof(float)), header + "end_header\n");
}

TEST_F(Convert, CreditsAreKeptAndTheUpAxisFollowsARotation) {
    const std::string bytes = test::readFile(save(splats));
    const std::string source =
        folder.write("b.ply", "ply\ncomment CC BY Zoë\ncomment Vertical Axis: z\n" + bytes.substr(4));
    convert({source}, folder / "a.compressed.ply",
            {.transform = Transform::compose({}, Quaternion::fromEulerDegrees({-90, 0, 0}))});
    EXPECT_THAT(test::readFile(folder / "a.compressed.ply"), HasSubstr("\ncomment CC BY Zoë\n"));
    EXPECT_EQ(inspect(folder / "a.compressed.ply").up, (Vec3{0, 1, 0}));
}

TEST_F(Convert, AFarSplatCostsSpzFractionBitsAndNeverWraps) {
    splats.items[0].position[0] = 2500;
    test::Tolerance step = kSpzStep;
    step.position *= 2;
    EXPECT_TRUE(sameSplats(through("a.spz"), splats, step));
    EXPECT_THAT(warnings.text, HasSubstr("steps of 0.00049"));
    splats.items[0].position[0] = -1e7;
    EXPECT_TRUE(throwsError(ErrorKind::limit, "--translate", [&] { through("a.spz", {.allowLoss = true}); }));
}

TEST_F(Convert, MoreSplatsThanAFormatHoldsAreRefusedBeforeAnyIsRead) {
    SKIP_UNLESS_POSIX("sparse files");
    if (!test::underCaps())
        return;
    const std::string source = folder.write("zeros.splat", "");
    for (const auto& [name, most] : {std::pair<std::string, std::uint64_t>{"a.sog", 33'554'432},
                                     {"meta.json", 33'554'432},
                                     {"a.glb", 71'581'695},
                                     {"a.spz", INT32_MAX},
                                     {"a.untoldgs", UINT32_MAX}}) {
        std::filesystem::resize_file(source, 32 * (most + 1));
        EXPECT_TRUE(throwsError(ErrorKind::limit, "at most " + std::to_string(most),
                                [&, &output = name] { convert({source}, folder / output); }));
    }

    // What counts is what a filter lets through.
    folder.write("zeros.splat", std::string(32, '\0').replace(27, 1, "\xFF"));
    std::filesystem::resize_file(source, 32 * std::uint64_t{33'554'433});
    EXPECT_EQ(convert({source}, folder / "a.sog", {.minOpacity = 0.5F, .allowLoss = true}).splatsWritten, 1);
}

TEST_F(Convert, SplatsInFloatsFarFromZeroCanBeMovedThere) {
    for (Splat& splat : splats.items)
        splat.position[0] += 500'000;
    const Splats moved = through("a.ply", {.transform = {.translation = {-500'000, 0, 0}}});
    EXPECT_EQ(moved.origin, Vec3{});
    EXPECT_EQ(moved.items[9].position[0], splats.items[9].position[0] - 500'000);
}

TEST_F(Convert, WhatIsDroppedOnTheWayIsNotCountedAsWritten) {
    for (const char* name : {"a.sog", "a.ply", "a/lod-meta.json"})
        EXPECT_TRUE(throwsError(ErrorKind::unsupported, "leaves no usable splats", [&] {
            through(name, {.transform = Transform::compose({}, {}, {1e30, 1e30, 1e30})});
        }));
    splats.items[0].position[0] = 1e13F;
    EXPECT_EQ(writeSplats(splats, folder / "a.untoldgs").splatsWritten, 599);
}

TEST_F(Convert, AnOutputIsNoUrlAndNoSecondSogInAFolder) {
    for (const char* name : {"a.meta.json", "small-lod-meta.json"})
        EXPECT_TRUE(throwsError(ErrorKind::invalidArgument, "a folder of its own", [&] { through(name); }));
    EXPECT_TRUE(throwsError(ErrorKind::invalidArgument, "is a URL",
                            [&] { writeSplats(splats, "http://localhost/a.spz"); }));
}

TEST_F(Convert, SpzTellsOfSizesBeyondItsRangeButNotOfThinSplats) {
    splats.items[0].logScale = {8, 0, 0};
    splats.items[1].logScale = {-13, -13, -13};
    splats.items[2].logScale = {-13, 0, 0};
    through("a.spz");
    EXPECT_THAT(warnings.text, HasSubstr("clamped the size of 2 splats"));
}

TEST_F(Convert, WhatAFormatCannotHoldIsReported) {
    splats.model = SplatModel::antialiased;
    splats.items[0].dc[1] = 3;
    splats.sh[5] = -2;
    EXPECT_EQ(through("a.compressed.ply").model, SplatModel::antialiased);
    EXPECT_EQ(warnings.text, "");
    EXPECT_EQ(through("a.spz").model, SplatModel::antialiased);
    EXPECT_EQ(warnings.text, "clamped the SH of 1 splats to what this format can store\n");
    through("a.splat");
    for (const char* loss : {"SH up to degree 0", "antialiased", "base colour of 1 splats"})
        EXPECT_THAT(warnings.text, HasSubstr(loss));
}

TEST_F(Convert, SourcesMergeAtTheHighestDegreeThenAreTransformedThenCropped) {
    Splats plain = test::randomSplats({.count = 100, .seed = 2});
    const ConvertOptions options{
        .transform = Transform::compose({5, 0, 0}, Quaternion::fromEulerDegrees({10, 20, 30}), {-2, 1, 0.5}),
        .crop = Bounds{{5, -9, -9}, {9, 9, 9}}};
    const ConvertReport report =
        convert({save(splats), save(plain, "plain.ply")}, folder / "new/a.ply", options);

    setShDegree(plain, 3);
    appendSplats(splats, plain);
    bakeTransform(splats, options.transform);
    removeSplats(splats, [&](std::size_t i) { return splats.items[i].position[0] < 5; });
    EXPECT_TRUE(sameSplats(readSplats(folder / "new/a.ply"), splats));
    EXPECT_EQ(std::pair(report.splatsRead, report.splatsWritten),
              std::pair(std::uint64_t{700}, splats.size()));
}

TEST_F(Convert, WrongRequestsAreRefusedAndWriteNothing) {
    for (const auto& [text, options] : std::vector<std::pair<std::string, ConvertOptions>>{
             {"SH degree", {.read = {.maxShDegree = 5}}},
             {"no level 1", {.read = {.level = 1}}},
             {"least opacity", {.minOpacity = 50}},
             {"crop box", {.crop = Bounds{{1, 0, 0}, {0, 1, 1}}}},
             {"holds one level", {.lodLevels = 3}},
             {"SPZ version", {.spzVersion = 2}},
         })
        EXPECT_TRUE(
            throwsError(ErrorKind::invalidArgument, text, [&, wrong = options] { through("a.ply", wrong); }));
    EXPECT_TRUE(throwsError(ErrorKind::invalidArgument, ".compressed.ply, .ply", [&] { through("a.obj"); }));
    EXPECT_TRUE(throwsError(ErrorKind::unsupported, "600 outside the crop box",
                            [&] { through("a.ply", {.crop = Bounds{{7, 7, 7}, {8, 8, 8}}}); }));
    EXPECT_FALSE(std::filesystem::exists(folder / "a.ply"));
}

} // namespace
} // namespace stipple
