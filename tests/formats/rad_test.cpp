#include "formats/detect.hpp"
#include "formats/rad/reader.hpp"
#include "support/caps.hpp"
#include "support/errors.hpp"
#include "support/files.hpp"
#include "support/packed.hpp"
#include "support/rad_files.hpp"
#include "support/splat_errors.hpp"

#include <stipple/read.hpp>

#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>
#include <numbers>

namespace stipple::test {
namespace {

using testing::ElementsAre;
using testing::FloatNear;
using testing::Pointwise;
using Floats = std::vector<float>;

std::string bytes(std::initializer_list<int> values) {
    std::string text;
    for (const int value : values)
        text += static_cast<char>(value);
    return text;
}

std::string floats(const Floats& values) {
    return {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(float)};
}

/// The values count up from `first`.
std::string ramp(std::size_t count, float first) {
    Floats values(count);
    for (float& value : values)
        value = first++;
    return floats(values);
}

/// The splats lie along x, from `firstX` onwards. Arrays in `own` replace the plain ones, or are added.
RadChunk chunkOf(std::size_t count, const std::vector<RadArray>& own = {}, float firstX = 0) {
    RadChunk chunk{count,
                   {{"center", "f32", ramp(count, firstX) + floats(Floats(2 * count, 0))},
                    {"alpha", "f32", floats(Floats(count, 0.5F))},
                    {"rgb", "f32", floats(Floats(3 * count, 0.5F))},
                    {"scales", "f32", floats(Floats(3 * count, 1))},
                    {"orientation", "f32", floats(Floats(3 * count, 0))}}};
    for (const RadArray& array : own) {
        std::erase_if(chunk.arrays, [&](const RadArray& plain) { return plain.property == array.property; });
        chunk.arrays.push_back(array);
    }
    return chunk;
}

std::string replaced(std::string text, std::string_view old, std::string_view with) {
    return text.replace(text.find(old), old.size(), with);
}

Floats xOf(const Splats& splats) {
    Floats values;
    for (const Splat& splat : splats.items)
        values.push_back(splat.position[0]);
    return values;
}

auto near(const Floats& values) {
    return Pointwise(FloatNear(1e-5F), values);
}

struct Rad : testing::Test {
    Splats read(const std::string& file, const ReadOptions& options = {}) const {
        return readSplats(folder.write("scene", file), options);
    }

    testing::AssertionResult refused(ErrorKind kind, std::string_view text, const std::string& file) const {
        return throwsError(kind, text, [&] { read(file); });
    }

    TempFolder folder;
};

TEST_F(Rad, EachEncodingGivesItsValues) {
    struct Case {
        RadArray centres;
        Floats first, second;
    };
    const float e = std::numbers::e_v<float>;
    // As halves, 1 is 0x3C00, 2 is 0x4000, -0.5 is 0xB800, and 0x3C01 is the next after 1.
    for (auto [centres, first, second] : std::vector<Case>{
             {{"center", "f32", floats({1, 2, 3, 4, 5, 6})}, {1, 3, 5}, {2, 4, 6}},
             {{"center", "f16", bytes({0, 0x3C, 0, 0x40, 0, 0xB8, 0, 0, 1, 0x3C, 0, 0x40})},
              {1, -0.5F, 1 + 0x1p-10F},
              {2, 0, 2}},
             {{"center", "f16_lebytes", bytes({0, 0, 0, 0, 1, 0, 0x3C, 0x40, 0xB8, 0, 0x3C, 0x40})},
              {1, -0.5F, 1 + 0x1p-10F},
              {2, 0, 2}},
             {{"center", "f32_lebytes",
               bytes({0, 0, 0, 0, 0, 0x80}) + bytes({0, 0, 0, 0, 0x80, 0}) +
                   bytes({0x80, 0, 0, 0x40, 0x80, 0}) + bytes({0x3F, 0x40, 0xBF, 0x40, 0x3F, 0x40})},
              {1, -0.5F, 1 + 0x1p-8F},
              {2, 3, 2 + 0x1p-15F}},
             {{"center", "ln_f16", bytes({0, 0x3C, 0, 0x40, 0, 0, 0, 0, 0, 0xBC, 0, 0})},
              {e, 1, 1 / e},
              {e * e, 1, 1}},
             {{"center", "r8", bytes({0, 255, 51, 102, 153, 204}), R"(,"min":-1,"max":4)"},
              {-1, 0, 2},
              {4, 1, 3}},
             {{"center", "r8_delta", bytes({255, 52, 51, 51, 153, 0}), R"(,"min":-1,"max":4)"},
              {4, 0, 2},
              {0, 1, 2}},
             {{"center", "s8", bytes({127, -127, 0, 1, -2, 3}), R"(,"max":254)"}, {254, 0, -4}, {-254, 2, 6}},
             {{"center", "s8_delta", bytes({127, 2, -1, 2, 3, -5}), R"(,"max":254)"},
              {254, -2, 6},
              {-254, 2, -4}},
             {{"center", "ln_0r8", bytes({0, 1, 128, 255, 255, 0}), R"(,"min":-1,"max":1)"},
              {0, 1, e},
              {1 / e, e, 0}},
         }) {
        for (const bool isDeflated : {true, false}) {
            centres.isDeflated = isDeflated;
            const Splats splats = read(radFile({chunkOf(2, {centres})}));
            ASSERT_EQ(splats.size(), 2U);
            EXPECT_THAT(splats.items[0].position, near(first)) << centres.encoding;
            EXPECT_THAT(splats.items[1].position, near(second)) << centres.encoding;
        }
    }
}

TEST_F(Rad, PropertiesHaveTheirMeanings) {
    const std::string file =
        radFile({chunkOf(1, {{"alpha", "f32", floats({0.25F})},
                             {"rgb", "f32", floats({0.5F, 0.5F + kShDc, 0.5F - 2 * kShDc})},
                             {"scales", "f32", floats({1, std::exp(-2.0F), 0})},
                             {"orientation", "f32", floats({0.48F, 0, -0.64F})}})});
    const Splat splat = read(file).items.at(0);
    EXPECT_EQ(splat.opacity, 0.25F);
    EXPECT_THAT(splat.dc, near({0, 1, -2}));
    EXPECT_THAT(splat.logScale, ElementsAre(0, FloatNear(-2, 1e-5F), -INFINITY));
    EXPECT_THAT(splat.rotation, near({0.6F, 0.48F, 0, -0.64F}));
    EXPECT_EQ(inspect(folder / "scene").format, "rad");
}

TEST_F(Rad, OctahedralRotationsCoverBothHalvesOfTheSphere) {
    // The first axis is (0.2, -0.6, 0.2), and the second folds from (0.6, -1, -0.6) to (0, -0.4, -0.6).
    const Splats splats =
        read(radFile({chunkOf(2, {{"orientation", "oct88r8", bytes({153, 51, 85, 204, 0, 170})}})}));
    const float cosine = std::numbers::sqrt3_v<float> / 2;
    const float first = 0.5F / std::sqrt(11.0F), second = cosine / std::sqrt(13.0F);
    EXPECT_THAT(splats.items.at(0).rotation, near({cosine, first, -3 * first, first}));
    EXPECT_THAT(splats.items.at(1).rotation, near({0.5F, 0, -2 * second, -3 * second}));
}

/// Value `k` of row `row` is `2 * k + row`.
std::vector<RadArray> twoRowsOfSh(const std::string& suffix) {
    return {{"sh1" + suffix, "f32", ramp(18, 0)},
            {"sh2" + suffix, "f32", ramp(30, 18)},
            {"sh3" + suffix, "f32", ramp(42, 48)}};
}

void expectShRows(const Splats& splats, int degree, const std::vector<std::size_t>& rows) {
    ASSERT_EQ(splats.shDegree, degree);
    ASSERT_EQ(splats.size(), rows.size());
    for (std::size_t i = 0; i < rows.size(); ++i)
        for (std::size_t k = 0; k < splats.shStride(); ++k)
            ASSERT_EQ(splats.shOf(i)[k], static_cast<float>(2 * k + rows[i])) << i << " " << k;
}

TEST_F(Rad, ShComeFromTheirOwnArraysOrFromThePaletteOfTheFirstChunk) {
    const std::string plain = radFile({chunkOf(2, twoRowsOfSh(""))}, R"(,"maxSh":3)");
    std::vector<RadArray> first = twoRowsOfSh("_code");
    first.push_back({"sh_label", "u16", bytes({1, 0, 0, 0, 1, 0})});
    const auto withLastLabel = [&](std::uint32_t label) {
        return radFile({chunkOf(3, first), chunkOf(2, {{"sh_label", "u32", packed(0U, label)}})},
                       R"(,"maxSh":3,"shCodeCount":2)");
    };
    for (const int degree : {0, 1, 2, 3}) {
        expectShRows(read(plain, {.maxShDegree = degree}), degree, {0, 1});
        expectShRows(read(withLastLabel(1), {.maxShDegree = degree}), degree, {1, 0, 1, 0, 1});
    }
    EXPECT_TRUE(refused(ErrorKind::corrupt, "splat 4 names row 2 of an SH palette of 2", withLastLabel(2)));
    EXPECT_TRUE(refused(ErrorKind::corrupt, "row 65536", withLastLabel(65536)));
}

TEST_F(Rad, OfATreeOnlyTheSplatsWithoutChildrenAreRead) {
    const std::string file = radFile(
        {chunkOf(1, {{"child_count", "u16", bytes({2, 0})}}),
         chunkOf(2, {{"child_count", "u16", bytes({0, 0, 2, 0})}, {"alpha", "f32", floats({0.75F, 1.5F})}},
                 1),
         chunkOf(2, {{"child_count", "u16", bytes({0, 0, 0, 0})}, {"alpha", "f32", floats({1, 1.25F})}}, 3)},
        R"(,"lodTree":true)");
    const Splats splats = read(file);
    ASSERT_THAT(xOf(splats), ElementsAre(1, 3, 4));
    EXPECT_EQ(splats.items[0].opacity, 0.75F);
    EXPECT_EQ(splats.items[1].opacity, 1);
    EXPECT_NEAR(splats.items[2].opacity, std::exp(3 / std::numbers::e), 1e-5);
    EXPECT_THAT(inspect(folder / "scene").levels, ElementsAre(3));
}

TEST_F(Rad, ChunksMayLieInFilesOfTheirOwn) {
    std::vector chunks{chunkOf(2), chunkOf(1, {}, 2), chunkOf(1, {}, 3)};
    chunks[1].filename = "parts/a-1.radc";
    EXPECT_TRUE(refused(ErrorKind::io, "a-1.radc", radFile(chunks)));
    folder.write("parts/a-1.radc", radChunkFile(chunks[1], 2));
    EXPECT_THAT(xOf(read(radFile(chunks))), ElementsAre(0, 1, 2, 3));
    EXPECT_TRUE(refused(ErrorKind::unsupported, "name the .rad", radChunkFile(chunks[1], 2)));

    folder.write("parts/a-1.radc", radChunkFile(chunks[1], 7));
    EXPECT_TRUE(
        refused(ErrorKind::corrupt, "chunk 1 starts at splat 7, but 2 come before it", radFile(chunks)));

    folder.write("outside.radc", radChunkFile(chunks[1], 2));
    chunks[1].filename = "../outside.radc";
    EXPECT_THROW(readSplats(folder.write("parts/a.rad", radFile(chunks))), Error);
}

TEST_F(Rad, AChunkThatGrowsAfterOpeningIsRefused) {
    RadChunk chunk = chunkOf(1);
    chunk.filename = "a.radc";
    folder.write("a.radc", radChunkFile(chunk, 0));
    const auto reader = openRad(detectSource(folder.write("a.rad", radFile({chunk})), {}).bytes, {}, {});
    folder.write("a.radc", radChunkFile(chunkOf(2), 0));
    Splats batch;
    EXPECT_TRUE(throwsError(ErrorKind::io, "chunk 0 has changed", [&] { reader->read(batch); }));
}

TEST_F(Rad, WhatIsWrongIsNamed) {
    const std::string good = radFile({chunkOf(2)});
    const auto with = [](const RadArray& array) { return radFile({chunkOf(2, {array})}); };
    EXPECT_TRUE(
        refused(ErrorKind::unsupported, "only RAD version 1", replaced(good, "version\":1", "version\":2")));
    EXPECT_TRUE(refused(ErrorKind::unsupported, "\"meshes\"", replaced(good, "gsplat", "meshes")));
    EXPECT_TRUE(refused(ErrorKind::unsupported, "\"f64\"", replaced(good, "f32", "f64")));
    EXPECT_TRUE(refused(ErrorKind::unsupported, "\"xz\"", replaced(good, "\"gz\"", "\"xz\"")));
    EXPECT_TRUE(refused(ErrorKind::corrupt, "the chunks hold 2", replaced(good, "count\":2", "count\":3")));
    EXPECT_TRUE(refused(ErrorKind::corrupt, "signature RADC", replaced(good, "RADC", "RADX")));
    EXPECT_TRUE(refused(ErrorKind::corrupt, "no property \"alpha\"", replaced(good, "alpha", "omega")));
    EXPECT_TRUE(refused(ErrorKind::corrupt, "no property \"sh1\"", radFile({chunkOf(2)}, R"(,"maxSh":1)")));
    EXPECT_TRUE(refused(ErrorKind::corrupt, "does not unpack", with({"alpha", "f32", floats({1})})));
    EXPECT_TRUE(refused(ErrorKind::corrupt, "does not unpack", with({"alpha", "f32", floats({1, 1, 1})})));
    EXPECT_TRUE(refused(ErrorKind::corrupt, "2 rows", with({"alpha", "f32", floats({1}), "", false})));
    EXPECT_TRUE(refused(ErrorKind::corrupt, "not the orientation", with({"alpha", "oct88r8", "ab"})));
    EXPECT_TRUE(refused(ErrorKind::corrupt, "whole numbers", with({"alpha", "u16", "abcd"})));
    EXPECT_TRUE(refused(ErrorKind::corrupt, "has no \"max\"", with({"alpha", "r8", "ab"})));
}

TEST_F(Rad, ASmallFileThatClaimsMuchIsRefused) {
    if (!underCaps(64))
        return;
    RadChunk chunk = chunkOf(1);
    chunk.count = 262'144;
    EXPECT_TRUE(refused(ErrorKind::corrupt, "cannot be those of 262144 rows", radFile({chunk})));
    ++chunk.count;
    EXPECT_TRUE(refused(ErrorKind::limit, "limit of 262144", radFile({chunk})));

    std::vector<RadArray> arrays = twoRowsOfSh("_code");
    arrays.push_back({"sh_label", "u16", bytes({0, 0})});
    EXPECT_TRUE(refused(ErrorKind::corrupt, "cannot be those of 1048576 rows",
                        radFile({chunkOf(1, arrays)}, R"(,"maxSh":3,"shCodeCount":1048576)")));
    EXPECT_TRUE(refused(ErrorKind::limit, "limit of 1048576",
                        radFile({chunkOf(1, arrays)}, R"(,"maxSh":3,"shCodeCount":1048577)")));
}

TEST_F(Rad, ACaptureIsItsPlyWithinTheStepsOfItsEncodings) {
    SKIP_WITHOUT_SHARED_DATA();
    Splats expected = readSplats(sharedData("captures/playbot-31k/playbot-31k.ply"), {.maxShDegree = 1});
    // The sample clamps its values to these ranges.
    for (Splat& splat : expected.items) {
        for (std::size_t axis = 0; axis < 3; ++axis) {
            splat.dc[axis] = std::clamp(splat.dc[axis], -0.5F / kShDc, 0.5F / kShDc);
            splat.logScale[axis] = std::clamp(splat.logScale[axis], -12.0F, 0.0F);
        }
    }
    for (float& value : expected.sh)
        value = std::clamp(value, -1.0F, 1.0F);
    EXPECT_TRUE(sameSplats(
        readSplats(sharedData("tiles/playbot/playbot.rad")), expected,
        {.position = 0, .logScale = 0.024, .rotation = 0.02, .opacity = 3e-4, .dc = 0.007, .sh = 0.004}));
}

} // namespace
} // namespace stipple::test
