// Cooking .stipple, and reading it back as splats.

#include "core/bake.hpp"
#include "core/math.hpp"
#include "core/splat_arrays.hpp"
#include "formats/dot_stipple/file.hpp"
#include "io/opener.hpp"
#include "render/oracle.hpp"
#include "support/errors.hpp"
#include "support/files.hpp"
#include "support/random_splats.hpp"
#include "support/save_ply.hpp"
#include "support/splat_errors.hpp"
#include "support/warnings.hpp"

#include <stipple/convert.hpp>
#include <stipple/cook.hpp>

#include <fmt/format.h>
#include <gmock/gmock.h>

#include <cstring>

namespace stipple::test {
namespace {

using dot_stipple::StoredTree;
using testing::ElementsAre;
using testing::HasSubstr;

class DotStipple : public testing::Test {
protected:
    std::string cooked(const Splats& splats, const std::string& name,
                       ConvertOptions options = {.effort = 0}) {
        writeSplats(splats, folder / name, options);
        return folder / name;
    }

    static std::vector<StoredTree> treesOf(const std::string& path) {
        const ByteSourcePtr source = openFile(path);
        return dot_stipple::File(*source).readTrees(*source, {});
    }

    /// Returns a file with part of its manifest replaced, and with right checksums.
    std::string withManifest(const std::string& path, std::string_view from, std::string_view to) {
        const std::string bytes = readFile(path);
        dot_stipple::Header header;
        std::memcpy(&header, bytes.data(), sizeof header);
        std::string manifest = bytes.substr(sizeof header, header.manifestBytes);
        const std::string body = bytes.substr(sizeof header + header.manifestBytes);
        manifest.replace(manifest.find(from), from.size(), to);
        return folder.write("changed.stipple",
                            std::string(asText(dot_stipple::headOf(manifest, body.size()))) + body);
    }

    static bool verifies(const std::string& path) {
        try {
            inspect(path, {.verify = true});
            return true;
        } catch (const Error&) {
            return false;
        }
    }

    const TempFolder folder;
};

void expectParentsCoverChildren(const StoredTree& tree) {
    const dot_stipple::NodeRecord& parent = tree.record;
    std::uint64_t below = 0;
    for (const StoredTree& child : tree.children) {
        EXPECT_TRUE(glm::all(glm::lessThanEqual(parent.extent.low, child.record.extent.low)));
        EXPECT_TRUE(glm::all(glm::greaterThanEqual(parent.extent.high, child.record.extent.high)));
        EXPECT_GE(parent.extent.reach, child.record.extent.reach);
        EXPECT_GE(parent.error, child.record.error);
        EXPECT_GE(parent.spacing, child.record.spacing);
        below += child.record.splats;
        expectParentsCoverChildren(child);
    }
    EXPECT_TRUE(tree.children.empty() || (parent.splats == below / 4 && parent.spacing > 0));
}

TEST_F(DotStipple, HoldsItsSplatsAndWhatTheirCaptureSays) {
    Splats splats = randomSplats({.count = 1500, .shDegree = 3});
    splats.origin = {500123, 5400456, 0};
    splats.up = Vec3{0, 0, 1};
    splats.model = SplatModel::antialiased;
    splats.trainingPixel = 0.002;
    splats.comments = {"A \"credit\""};
    splats.items[0].opacity = 3;
    splats.items[1].dc = {40, -40, 0};
    splats.items[2].position = {1e5F, 0, 0};
    const Splats read = readSplats(cooked(splats, "a.stipple"));
    EXPECT_EQ(read.up, splats.up);
    EXPECT_EQ(read.model, splats.model);
    EXPECT_EQ(read.trainingPixel, splats.trainingPixel);
    EXPECT_EQ(read.comments, splats.comments);
    // A rotation is stored as one of four that give the same ellipsoid, so pictures must judge those.
    EXPECT_TRUE(sameSplats(
        inOrderOf(read, splats), splats,
        {.position = 2e-3, .logScale = 0.04, .rotation = 2, .opacity = 0.015, .dc = 0.03, .sh = 0.03}));

    Camera camera{.width = 160, .height = 160};
    camera.setFieldOfView(40);
    camera.lookAt({500123, 5400456, -4}, splats.origin, kUsualUp);
    EXPECT_GT(layerPsnr(drawOracle({{splats}}, camera), drawOracle({{read}}, camera)), 45);
}

TEST_F(DotStipple, HasLevelsOfAQuarterUpToOneSmallRoot) {
    const std::string path = cooked(randomSplats({.count = 40'000, .shDegree = 1}), "a.stipple");
    const std::vector<std::uint64_t> levels = inspect(path, {.verify = true}).levels;
    ASSERT_EQ(levels.size(), 7);
    for (std::size_t level = 0; level < levels.size(); ++level) {
        EXPECT_NEAR(static_cast<double>(levels[level]), 40'000 >> 2 * level, 4);
        const Splats splats = readSplats(path, {.level = static_cast<int>(level)});
        EXPECT_EQ(splats.size(), levels[level]);
        EXPECT_EQ(splats.shDegree, 1);
    }
    expectParentsCoverChildren(treesOf(path).at(0));
}

TEST_F(DotStipple, ALevelsSolidCoresBecomeSizeInAFormatWithoutThem) {
    Splats pile = randomSplats({.count = 64});
    for (Splat& splat : pile.items)
        splat = {.logScale = {}, .opacity = 0.9F};
    const std::string path = cooked(pile, "pile.stipple");
    const Splat solid = std::ranges::max(readSplats(path, {.level = 1}).items, {}, &Splat::opacity);
    EXPECT_GT(solid.opacity, 1.5);

    Warnings warnings;
    convert({path}, folder / "level.ply", {.read = {.level = 1}}, warnings.control());
    EXPECT_EQ(warnings.text, "");
    const Splat widened = std::ranges::max(readSplats(folder / "level.ply").items, {},
                                           [](const Splat& splat) { return splat.logScale[0]; });
    EXPECT_NEAR(widened.opacity, 1, 0.01);
    EXPECT_GT(widened.logScale[0], solid.logScale[0] + 0.1);
}

TEST_F(DotStipple, IsTheSameWhateverTheThreadsAndTheMemory) {
    const std::string ply = savePly(randomSplats({.count = 20'000}), folder / "a.ply");
    convert({ply}, folder / "a.stipple");
    convert({ply}, folder / "b.stipple", {.memory = 1 << 20}, {.threads = 1});
    EXPECT_TRUE(readFile(folder / "a.stipple") == readFile(folder / "b.stipple"));
}

TEST_F(DotStipple, TakesAnyNumberOfSplatsInOnePlace) {
    for (const std::size_t count : {1, 2, 17, 9000}) {
        Splats splats = randomSplats({.count = 1});
        splats.items.resize(count, splats.items[0]);
        const std::string path = cooked(splats, "a.stipple", {});
        EXPECT_EQ(inspect(path, {.verify = true}).levels.front(), count);
        expectParentsCoverChildren(treesOf(path).at(0));
    }
}

TEST_F(DotStipple, KeepsAnEnvironmentApart) {
    const std::string sky = savePly(randomSplats({.count = 50, .seed = 2}), folder / "sky.ply");
    const std::string path = cooked(randomSplats({.count = 100}), "a.stipple", {.environment = sky});
    EXPECT_EQ(inspect(path).environmentSplats, 50);
    EXPECT_THAT(inspect(path, {.verify = true}).levels, ElementsAre(100, 25, 6));
    EXPECT_EQ(readSplats(path).size(), 150);
    EXPECT_EQ(readSplats(path, {.environment = false}).size(), 100);
}

TEST_F(DotStipple, PartsAreJoinedUnderOneRootAsTheyAreStored) {
    constexpr int kParts = 200;
    const std::string part = cooked(randomSplats({.count = 2000}), "part.stipple");
    const Splats own = readSplats(part);
    std::string entities;
    for (int i = 0; i < kParts; ++i)
        entities += fmt::format(R"({}{{"splat": "part.stipple", "translation": [{}, 0, {}]}})",
                                i > 0 ? "," : "", i % 16 * 4, i / 16 * 4);
    const std::string scene = folder.write("site.scene.json", R"({"entities": [)" + entities + "]}");
    EXPECT_EQ(convert({scene}, folder / "site.stipple", {.effort = 0}).splatsWritten, kParts * own.size());

    EXPECT_LE(inspect(folder / "site.stipple", {.verify = true}).levels.back(), 16);
    const StoredTree tree = treesOf(folder / "site.stipple").at(0);
    expectParentsCoverChildren(tree);
    EXPECT_LT(dot_stipple::File(*openFile(folder / "site.stipple")).manifest().rootPage.bytes,
              kParts * sizeof(dot_stipple::NodeRecord));

    convert({folder / "site.stipple"}, folder / "one.ply", {.crop = Bounds{{10, -2, 6}, {14, 2, 10}}});
    Splats moved = own;
    bakeTransform(moved, {.translation = {12, 0, 8}});
    EXPECT_TRUE(sameSplats(readSplats(folder / "one.ply"), moved, {.opacity = 1e-4}));
}

TEST_F(DotStipple, AddingPartsOneByOneDeepensTheTreeNoMoreThanItsSplatsDo) {
    const std::string part = cooked(randomSplats({.count = 900}), "part.stipple");
    const std::string site = cooked(randomSplats({.count = 900}), "site.stipple");
    for (int parts = 1; parts < 70; ++parts)
        convert({site, part}, site, {.effort = 0});
    const std::vector<std::uint64_t> levels = inspect(site, {.verify = true}).levels;
    EXPECT_EQ(levels.front(), 63'000);
    EXPECT_LE(levels.size(), 10);
}

TEST_F(DotStipple, PartsTooFarApartForFloatsAreRefused) {
    Splats far = randomSplats({.count = 2000});
    const std::string near = cooked(far, "near.stipple");
    far.origin = {500'000, 0, 4'000'000};
    EXPECT_TRUE(throwsError(ErrorKind::loss, "apart",
                            [&] { convert({near, cooked(far, "far.stipple")}, folder / "both.stipple"); }));
}

TEST_F(DotStipple, ASkyKeepsItsOwnExposure) {
    const std::string ply = savePly(randomSplats({.count = 100}), folder / "a.ply");
    cook(ply, folder / "a.untoldgs", {.exposureEv = 2});
    Splats sky = randomSplats({.count = 1});
    sky.items[0].position = {50, 0, 0};
    sky.items[0].dc = {0.2F, 0.2F, 0.2F};
    convert({folder / "a.untoldgs"}, folder / "a.stipple", {.environment = savePly(sky, folder / "sky.ply")});
    EXPECT_NEAR(inOrderOf(readSplats(folder / "a.stipple"), sky).items[0].dc[0], 0.2, 0.02);
}

TEST_F(DotStipple, PartsThatAreTurnedAreCookedAnew) {
    const std::string part = cooked(randomSplats({.count = 300}), "part.stipple");
    const Transform turn = Transform::compose({}, Quaternion::fromEulerDegrees({0, 90, 0}));
    convert({part}, folder / "turned.stipple", {.transform = turn});
    Splats wanted = readSplats(part);
    bakeTransform(wanted, turn);
    EXPECT_TRUE(
        sameSplats(inOrderOf(readSplats(folder / "turned.stipple"), wanted), wanted,
                   {.position = 2e-3, .logScale = 0.04, .rotation = 2, .opacity = 0.015, .dc = 0.03}));
}

TEST_F(DotStipple, AnyFlippedBitFailsVerification) {
    const std::string bytes = readFile(cooked(randomSplats({.count = 20}), "a.stipple"));
    ASSERT_TRUE(verifies(folder / "a.stipple"));
    for (std::size_t bit = 0; bit < 8 * bytes.size(); ++bit) {
        std::string flipped = bytes;
        flipped[bit / 8] = static_cast<char>(flipped[bit / 8] ^ 1 << bit % 8);
        ASSERT_FALSE(verifies(folder.write("b.stipple", flipped))) << "byte " << bit / 8;
    }
}

TEST_F(DotStipple, CutShortOrLengthenedIsRefused) {
    const std::string bytes = readFile(cooked(randomSplats({.count = 20}), "a.stipple"));
    for (std::size_t size = 0; size < bytes.size(); ++size)
        EXPECT_THROW(readSplats(folder.write("b.stipple", bytes.substr(0, size))), Error) << size;
    EXPECT_TRUE(throwsError(ErrorKind::corrupt, "sizes do not suit",
                            [&] { readSplats(folder.write("b.stipple", bytes + '\0')); }));
}

TEST_F(DotStipple, WhatCouldNotBeReadIsNotWritten) {
    Splats splats = randomSplats({.count = 20});
    splats.trainingPixel = 1e-35;
    EXPECT_TRUE(throwsError(ErrorKind::limit, "trainingPixel", [&] { cooked(splats, "a.stipple"); }));
    EXPECT_FALSE(std::filesystem::exists(folder / "a.stipple"));
}

TEST_F(DotStipple, WhatALaterVersionAddsIsSkippedOrRefusedByName) {
    const std::string path = cooked(randomSplats({.count = 20}), "a.stipple");
    EXPECT_EQ(readSplats(withManifest(path, "{", R"({"novelty": 1,)")).size(), 20);
    EXPECT_TRUE(throwsError(ErrorKind::unsupported, "needs \"time\"", [&] {
        readSplats(withManifest(path, R"("required":[])", R"("required":["time"])"));
    }));
    Warnings warnings;
    convert(
        {withManifest(path, "{", R"({"sections": [{"name": "notes", "offset": 0, "bytes": 0, "crc": 0}],)")},
        folder / "a.ply", {}, warnings.control());
    EXPECT_THAT(warnings.text, HasSubstr("notes"));
    EXPECT_TRUE(throwsError(ErrorKind::corrupt, "counts are not those of the tree",
                            [&] { readSplats(withManifest(path, "[20,", "[21,")); }));
}

} // namespace
} // namespace stipple::test
