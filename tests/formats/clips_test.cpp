// Files of moving splats: each dialect, its clock, and what is said of damaged ones.

#include "core/covariance.hpp"
#include "support/clip_files.hpp"
#include "support/errors.hpp"
#include "support/files.hpp"
#include "support/splat_errors.hpp"
#include "support/warnings.hpp"

#include <stipple/read.hpp>

#include <gmock/gmock.h>

#include <numbers>
#include <set>

namespace stipple::test {
namespace {

using enum ClipDialect;
using testing::HasSubstr;

constexpr double kSeconds = 2.5;

class Clips : public testing::Test {
protected:
    Splats read(const std::string& bytes, const ReadOptions& options = {}) {
        warnings.text.clear();
        return readSplats(folder.write("a.ply", bytes), options, warnings.control());
    }

    /// A grey, round splat at (1, 2, 3) with an opacity of a half, and these further properties.
    static PlyFile oneSplat(const std::map<std::string, double>& values,
                            std::vector<std::string> comments = {}) {
        PlyFile file(Splats{.items = {{.position = {1, 2, 3}, .opacity = 0.5}}});
        for (const auto& [name, value] : values) {
            std::erase_if(file.columns, [&](const PlyFile::Column& column) { return column.name == name; });
            file.columns.push_back({name, {value}});
        }
        for (const std::string& comment : comments)
            file.linesBefore.push_back("comment " + comment);
        return file;
    }

    TempFolder folder;
    Warnings warnings;
};

/// The formula, spelled out.
Splats momentOf(const Splats& clip, double time) {
    Splats still{.shDegree = clip.shDegree};
    for (std::size_t i = 0; i < clip.size(); ++i) {
        const Motion& motion = clip.motions[i];
        Splat splat = clip.items[i];
        const auto d = static_cast<float>(time - motion.time);
        splat.opacity *= std::exp(-d * d / (2 * motion.fade * motion.fade));
        for (int k = 0; k < 3; ++k)
            splat.position[k] +=
                motion.velocity[k] * d + motion.acceleration[k] * d * d + motion.jerk[k] * d * d * d;
        splat.rotation = toWxyz(glm::normalize(toQuat(splat.rotation) + d * toQuat(motion.spin)));
        if (time >= motion.start && time < motion.end && splat.opacity >= 1.0F / 255) {
            still.items.push_back(splat);
            std::ranges::copy(clip.shOf(i), std::back_inserter(still.sh));
        }
    }
    return still;
}

TEST_F(Clips, EachDialectGivesTheSplatsOfEachMoment) {
    for (const ClipDialect dialect : kClipDialects) {
        SCOPED_TRACE(fileNameOf(dialect));
        const Splats clip = reducedTo(dialect, randomClip({.count = 60, .shDegree = 1}, kSeconds));
        const std::string path = folder.write(fileNameOf(dialect), clipFile(dialect, clip));
        const SourceInfo info =
            inspect(path, {.read = {.duration = kSeconds}, .verify = true}, warnings.control());
        EXPECT_EQ(info.clip, clip.clip);
        EXPECT_EQ(info.levels[0], 60);
        for (const double time : {0.0, 0.9, 2.4}) {
            const Splats expected = momentOf(clip, time);
            Splats actual = readSplats(path, {.time = time, .duration = kSeconds}, warnings.control());
            ASSERT_FALSE(actual.clip);
            ASSERT_EQ(actual.size(), expected.size());
            // The same ellipsoid may come with its axes in another order.
            for (std::size_t i = 0; i < actual.size(); ++i) {
                const glm::dmat3 wanted = covarianceOf(expected.items[i]);
                for (int k = 0; k < 3; ++k)
                    ASSERT_LT(glm::length(covarianceOf(actual.items[i])[k] - wanted[k]),
                              3e-3 * (wanted[0][0] + wanted[1][1] + wanted[2][2]));
                actual.items[i].rotation = expected.items[i].rotation;
                actual.items[i].logScale = expected.items[i].logScale;
                for (int k = 0; k < 3; ++k)
                    EXPECT_NEAR(actual.items[i].position[k],
                                std::clamp<double>(actual.items[i].position[k], info.bounds.min[k],
                                                   info.bounds.max[k]),
                                1e-5);
            }
            EXPECT_TRUE(sameSplats(actual, expected)) << time;
        }
        EXPECT_EQ(warnings.text, "");
    }
}

TEST_F(Clips, TextAndBigEndianRowsMoveAlike) {
    PlyFile file = clipPly(spacetime, reducedTo(spacetime, randomClip({.count = 9}, 1)));
    const Splats expected = read(file.bytes(), {.time = 0.4});
    for (const char* format : {"ascii", "binary_big_endian"}) {
        file.format = format;
        EXPECT_TRUE(sameSplats(read(file.bytes(), {.time = 0.4}), expected)) << format;
    }
}

TEST_F(Clips, ASpacetimeSplatIsWhereItsPolynomialSays) {
    std::map<std::string, double> values{{"trbf_center", 0.25}, {"trbf_scale", std::log(0.5)}, {"f_dc_0", 1}};
    for (int i = 0; i < 9; ++i)
        values[fmt::format("motion_{}", i)] = i % 4 == 0 ? 8 : 0;
    for (int i = 0; i < 4; ++i)
        values[fmt::format("omega_{}", i)] = i == 3 ? 4 : 0;
    // Three of four seconds are half a unit after its time. The quaternion is saved with a length of 2.
    const Splat splat = read(oneSplat(values).bytes(), {.time = 3, .duration = 4}).items.at(0);
    EXPECT_EQ(splat.position, (std::array<float, 3>{1 + 4, 2 + 2, 3 + 1}));
    EXPECT_NEAR(splat.opacity, 0.5 / std::numbers::e, 1e-6);
    EXPECT_NEAR(splat.rotation[3], std::sqrt(0.5), 1e-6);
    EXPECT_NEAR(0.5 + kShDc * splat.dc[0], 1, 1e-6);
    EXPECT_NEAR(0.5 + kShDc * splat.dc[1], 0, 1e-6);
    values["f_t_0"] = 0;
    read(oneSplat(values).bytes());
    EXPECT_THAT(warnings.text, HasSubstr("colours are approximate"));
}

TEST_F(Clips, ANativeGaussianThatLeansInTimeMoves) {
    // These rotors turn x and t by 45 degrees. Its variances are 4 along the rising diagonal, and 1 across
    // it.
    const double c = std::cos(std::numbers::pi / 8), s = std::sin(std::numbers::pi / 8);
    std::map<std::string, double> values{{"t", 0.5},     {"scale_t", 0}, {"scale_0", std::log(2)},
                                         {"rot_0", c},   {"rot_3", -s},  {"rot_r_0", c},
                                         {"rot_r_1", 0}, {"rot_r_2", 0}, {"rot_r_3", s}};
    for (int i = 0; i < 141; ++i)
        values[fmt::format("f_rest_{}", i)] = i;
    const Splats clip = read(oneSplat(values).bytes());
    EXPECT_NEAR(clip.motions.at(0).fade, std::sqrt(2.5), 1e-6);
    EXPECT_NEAR(clip.motions[0].velocity[0], 1.5 / 2.5, 1e-6);
    EXPECT_NEAR(covarianceOf(clip.items[0])[0][0], 2.5 - 1.5 * 1.5 / 2.5, 1e-6);
    // Green has the values from 47 on, in three sets.
    EXPECT_EQ(clip.items[0].dc[1], (47 + 15) + (47 + 31));
    EXPECT_EQ(clip.shOf(0)[3 * 2 + 1], (47 + 2) + (47 + 18) + (47 + 34));
    EXPECT_THAT(warnings.text, HasSubstr("colours are approximate"));
}

TEST_F(Clips, AClockFromZeroToOneLastsASecondWithAWarning) {
    for (const ClipDialect dialect : {splatv, spacetime, freeTime, ftgs, unity, native4d}) {
        EXPECT_EQ(read(clipFile(dialect, reducedTo(dialect, randomClip({.count = 5}, 3)))).clip, Clip{});
        EXPECT_THAT(warnings.text, HasSubstr("--duration"));
    }
}

TEST_F(Clips, AnUnstatedClockIsJudgedFromAllOverTheFile) {
    PlyFile file = clipPly(freeTime, reducedTo(freeTime, randomClip({.count = 3000}, 1)));
    for (std::size_t row = 0; row < 3000; ++row)
        file["t"].values[row] = static_cast<double>(row) / 300;
    EXPECT_NEAR(read(file.bytes()).clip.value().duration, 10, 0.1);
    EXPECT_THAT(warnings.text, HasSubstr("does not say how long"));
    const Splats clip = read(file.bytes(), {.duration = 12});
    EXPECT_EQ(clip.clip.value().duration, 12);
    EXPECT_EQ(clip.motions[1500].time, 5);
}

TEST_F(Clips, TheHeaderOfAnFtgsCounts) {
    const std::map<std::string, double> values{
        {"time", 0}, {"log_duration", -9}, {"velocity_0", 1}, {"velocity_1", 0}, {"velocity_2", 0}};
    const Splats clip =
        read(oneSplat(values, {"min_duration 0.25", "use_velocity 0", "n_frames 61", "By Zoe"}).bytes(),
             {.duration = 2});
    EXPECT_EQ(clip.clip, (Clip{2, 30}));
    EXPECT_EQ(clip.motions.at(0), Motion{.fade = 0.5});
    EXPECT_EQ(clip.comments, std::vector<std::string>{"By Zoe"});
    EXPECT_EQ(read(oneSplat(values).bytes()).motions.at(0).fade, 0.02F);
    EXPECT_TRUE(throwsError(ErrorKind::unsupported, "ftgs_version 2",
                            [&] { read(oneSplat(values, {"ftgs_version 2"}).bytes()); }));
}

TEST_F(Clips, TheFileBesideASogstWinsOverItsComments) {
    const std::string bytes =
        oneSplat({{"t_center", 5}, {"t_sigma", 1}}, {"sogst.time_min 4", "sogst.time_max 6", "sogst.fps 24"})
            .bytes();
    EXPECT_EQ(read(bytes).clip, (Clip{2, 24}));
    folder.write("a.sogst.json", R"({"time_min": 2, "time_max": 9})");
    EXPECT_EQ(read(bytes).clip, (Clip{7, 24}));
    EXPECT_EQ(read(bytes).motions.at(0).time, 3);
}

TEST_F(Clips, ABadClockOrAMissingPropertyIsNamed) {
    const auto refuses = [&](ErrorKind kind, std::string_view text, const PlyFile& file) {
        return throwsError(kind, text, [&] { read(file.bytes()); });
    };
    const auto sogstWith = [](const std::string& comment) {
        return oneSplat({{"t_center", 0}, {"t_sigma", 1}}, {comment});
    };
    EXPECT_TRUE(refuses(ErrorKind::corrupt, "before it starts", sogstWith("sogst.time_max -1")));
    EXPECT_TRUE(refuses(ErrorKind::corrupt, "sogst.time_max as \"soon\"", sogstWith("sogst.time_max soon")));
    EXPECT_TRUE(refuses(ErrorKind::limit, "86400", sogstWith("sogst.time_max 1e9")));
    EXPECT_TRUE(refuses(ErrorKind::limit, "frame rate", sogstWith("sogst.fps 0")));
    EXPECT_TRUE(refuses(ErrorKind::corrupt, "no property vy", oneSplat({{"time", 0}, {"dt", 1}, {"vx", 1}})));
    EXPECT_TRUE(refuses(ErrorKind::corrupt, "no property rot_r_0", oneSplat({{"t", 0}, {"scale_t_0", 1}})));
}

TEST_F(Clips, MotionOfNoKnownDialectIsNotTakenSilentlyForAStill) {
    read(oneSplat({{"time", 0}, {"vx", 1}}).bytes());
    EXPECT_THAT(warnings.text, HasSubstr("by its property vx it is a clip"));
    EXPECT_FALSE(read(oneSplat({{"time", 0}}).bytes(), {.columns = true}).clip);
    EXPECT_EQ(warnings.text, "");
}

TEST_F(Clips, ASplatvMayLackItsPaddingAndNoMore) {
    Splats clip = reducedTo(splatv, randomClip({.count = 1030}, 1));
    clip.motions[0].fade = INFINITY;
    clip.items[1].position[0] = NAN;
    const std::string whole = clipFile(splatv, clip);
    const std::size_t end = whole.size() - (2048 - 1030) * 64;
    for (const std::string& bytes : {whole, whole.substr(0, end)}) {
        const Splats splats = read(bytes, {.duration = 1});
        EXPECT_EQ(splats.size(), 1029);
        EXPECT_EQ(splats.motions.at(0).fade, INFINITY);
        EXPECT_THAT(warnings.text, HasSubstr("dropped 1 of 1030"));
    }
    for (const std::size_t size : {end - 1, end - 6 * 64, std::size_t{20}})
        EXPECT_TRUE(throwsError(ErrorKind::corrupt, "cut short", [&] { read(whole.substr(0, size)); }))
            << size;
}

TEST_F(Clips, AThirdPartysSplatvHasTheFramesThatItWasMadeOf) {
    SKIP_WITHOUT_SHARED_DATA();
    const Splats clip = readSplats(sharedData("time/fireworks/hanabi2.splatv"));
    const Splats first = readSplats(sharedData("time/fireworks/frames"), {.time = 0});
    ASSERT_EQ(clip.size(), 6 * first.size());
    const auto positionsIn = [](const Splats& splats) {
        std::multiset<std::array<float, 3>> positions;
        for (const Splat& splat : splats.items)
            positions.insert(splat.position);
        return positions;
    };
    EXPECT_TRUE(std::ranges::includes(
        positionsIn(readSplats(sharedData("time/fireworks/hanabi2.splatv"), {.time = 0})),
        positionsIn(first)));
}

} // namespace
} // namespace stipple::test
