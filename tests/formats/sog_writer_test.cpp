#include "formats/sog/codebook.hpp"
#include "formats/sog/sh_palette.hpp"
#include "formats/sog/writer.hpp"
#include "formats/splat_streams.hpp"
#include "support/files.hpp"
#include "support/random_splats.hpp"
#include "support/splat_errors.hpp"

#include <hwy/targets.h>

#include <algorithm>
#include <cmath>
#include <numbers>

namespace stipple {
namespace {

Splats throughSog(const Splats& splats, int version) {
    const test::TempFolder folder;
    OutputSet outputs;
    writeSog(*readerOver(splats), outputs, folder / "a.sog", version, {});
    outputs.commit();
    return test::inOrderOf(readSplats(folder / "a.sog"), splats);
}

TEST(Codebook, KeepsFewValuesExactlyAndRareOnesClosely) {
    const std::vector<float> few{-30, 0, 0, 1e-6F, 2, 1e9F};
    const Codebook exact(few, {});
    for (const float value : few)
        EXPECT_EQ(exact.entries()[exact.nearest(value)], value);

    // Nearly all lie close to zero, and the rest reach to 4.
    std::vector<float> peaked;
    for (int i = 0; i <= 20'000; ++i)
        peaked.push_back(4 * std::pow(static_cast<float>(i) / 20'000, 9.0F));
    const Codebook codebook(peaked, {});
    EXPECT_TRUE(std::ranges::is_sorted(codebook.entries()));
    for (const float value : peaked)
        ASSERT_NEAR(codebook.entries()[codebook.nearest(value)], value, value < 0.01 ? 0.005 : 0.012);
}

TEST(ShPalette, GrowsUntilItsColourErrorIsMet) {
    Splats splats = test::randomSplats({.count = 5000, .shDegree = 1});
    for (Splat& splat : splats.items)
        splat = {};
    const ShPalette palette = findShPalette(splats, 1, {});
    double sum = 0;
    for (std::size_t i = 0; i < splats.size(); ++i)
        for (std::size_t k = 0; k < 9; ++k)
            sum += std::pow(splats.shOf(i)[k] - palette.entries.at(9 * palette.labels[i] + k), 2);
    const double colourError = std::sqrt(sum / (3 * 5000) / (4 * std::numbers::pi));
    EXPECT_LE(colourError, kShPaletteColourError);
    EXPECT_GT(colourError, 0.7 * kShPaletteColourError) << "a larger palette than needed wastes bytes";
}

TEST(ShPalette, IsTheSameAtAnyThreadCountAndVectorWidth) {
    const Splats splats = test::randomSplats({.count = 1000, .shDegree = 3});
    const ShPalette first = findShPalette(splats, 3, {});
    for (const std::int64_t target : hwy::SupportedAndGeneratedTargets()) {
        hwy::SetSupportedTargetsForTest(target);
        Job::run({.threads = 1}, [&](const Job& job) {
            const ShPalette again = findShPalette(splats, 3, job);
            EXPECT_TRUE(again.entries == first.entries && again.labels == first.labels)
                << hwy::TargetName(target);
        });
    }
    hwy::SetSupportedTargetsForTest(0);
}

TEST(SogWriter, EachSplatGetsItsOwnShBackWhenThereAreFewKinds) {
    for (const auto& [version, degree] : {std::pair{2, 1}, {2, 3}, {3, 4}}) {
        Splats splats = test::randomSplats({.count = 900, .shDegree = degree});
        for (std::size_t i = 300; i < splats.size(); ++i)
            std::ranges::copy(splats.shOf(i % 300), splats.shOf(i).begin());
        const Splats back = throughSog(splats, version);
        ASSERT_EQ(back.sh.size(), splats.sh.size());
        double sum = 0;
        for (std::size_t i = 0; i < splats.sh.size(); ++i)
            sum += std::pow(back.sh[i] - splats.sh[i], 2);
        EXPECT_LT(std::sqrt(sum / (3 * 900) / (4 * std::numbers::pi)), kShPaletteColourError)
            << "degree " << degree;
    }
}

TEST(SogWriter, OnlyVersion3KeepsOpacityAboveOneAndBothKeepTheColourOfClearSplats) {
    Splats splats = test::randomSplats({.count = 50});
    splats.items[0].opacity = 1.5F;
    splats.items[1].opacity = 0;
    for (const int version : {2, 3}) {
        const Splats back = throughSog(splats, version);
        EXPECT_NEAR(back.items[0].opacity, version == 2 ? 1 : 1.5, 0.007);
        EXPECT_EQ(back.items[1].opacity, 0);
        EXPECT_EQ(back.items[1].dc, splats.items[1].dc);
    }
}

} // namespace
} // namespace stipple
