// Reading 3D Tiles. tests/scene has their streaming.

#include "core/bake.hpp"
#include "core/earth.hpp"
#include "core/math.hpp"
#include "formats/tiles3d/tileset.hpp"
#include "io/opener.hpp"
#include "support/errors.hpp"
#include "support/files.hpp"
#include "support/random_splats.hpp"
#include "support/splat_errors.hpp"

#include <stipple/convert.hpp>

#include <fmt/format.h>
#include <gmock/gmock.h>

#include <set>

namespace stipple::test {
namespace {

namespace fs = std::filesystem;

/// A rotation may come back as another that gives the same ellipsoid.
constexpr Tolerance kSpzErrors{
    .position = 3e-4, .logScale = 0.04, .rotation = 2, .opacity = 0.003, .dc = 0.02, .sh = 0.07};

class Tilesets : public testing::Test {
protected:
    /// `members` go into the root tile.
    std::string tileset(const std::string& members, const std::string& name = "tileset.json") const {
        return folder.write(
            name, fmt::format(R"({{"asset": {{"version": "1.1"}}, "geometricError": 9, "root": {}}})",
                              tile(R"("refine": "REPLACE", )" + members)));
    }

    static std::string tile(const std::string& members) {
        return R"({"boundingVolume": {"sphere": [0, 0, 0, 2]}, "geometricError": 1, )" + members + "}";
    }

    /// Saves one splat at glTF's (x, 2, 3), and returns the member that names it.
    std::string content(const std::string& name, float x = 1) const {
        writeSplats({.items = {{.position = {-x, -2, 3}, .logScale = {-3, -3, -3}, .opacity = 1}}},
                    folder / name);
        return fmt::format(R"("content": {{"uri": "{}"}})", name);
    }

    static std::multiset<float> eastingsOf(const std::string& source) {
        std::multiset<float> eastings;
        for (const Splat& splat : readSplats(source).items)
            eastings.insert(splat.position[0]);
        return eastings;
    }

    const TempFolder folder;
};

TEST(Earth, HasTheFrameOfTheStandard) {
    const Transform frame = earthFrameAt({48.8584, 2.2945, 80});
    EXPECT_THAT(frame.translation,
                testing::Pointwise(testing::DoubleNear(1e-3), Vec3{4200988.410, 168325.209, 4780273.289}));
    EXPECT_NEAR(frame.linear[2][1], std::cos(glm::radians(48.8584)), 1e-12);
    for (const Place& place : {Place{48.8584, 2.2945, 80}, Place{-89.999, -170, -400}, Place{0, 179, 8848}}) {
        const Place back = placeOf(earthFrameAt(place).translation);
        EXPECT_NEAR(back.latitude, place.latitude, 1e-11);
        EXPECT_NEAR(back.longitude, place.longitude, 1e-9);
        EXPECT_NEAR(back.height, place.height, 1e-6);
    }
}

TEST_F(Tilesets, EachSampleHoldsTheSplatsOfItsPly) {
    SKIP_WITHOUT_SHARED_DATA();
    const Splats wanted = readSplats(sharedData("tiles/playbot/single/tileset.json"));
    const SourceInfo info = inspect(sharedData("tiles/playbot/single"));
    EXPECT_EQ(info.format, "3dtiles");
    EXPECT_NEAR(info.bounds.min[1], -1.0813, 1e-3);
    EXPECT_NEAR(info.bounds.max[2], 1.0364, 1e-3);
    for (const std::string name : {"add", "external", "implicit"}) {
        const SourceInfo other = inspect(sharedData("tiles/playbot/" + name));
        EXPECT_EQ(other.levels[0], wanted.size()) << name;
        EXPECT_THAT(other.bounds.min, testing::Pointwise(testing::DoubleNear(1e-6), info.bounds.min)) << name;
    }
    EXPECT_TRUE(throwsError(ErrorKind::unsupported, "3D Tiles 2.0",
                            [] { inspect(sharedData("tiles/playbot/draft-2.0/root.tileset.gltf")); }));
}

TEST_F(Tilesets, TheImplicitSamplesYieldExactlyTheirFiles) {
    SKIP_WITHOUT_SHARED_DATA();
    for (const std::string name : {"SparseImplicitOctree", "SparseImplicitQuadtree"}) {
        const fs::path root = sharedData("tiles/implicit-samples/" + name);
        std::multiset<std::string> found;
        const tiles3d::OpenFile open = [&](const std::string& file) {
            found.insert(file);
            return openFile((root / file).string());
        };
        tiles3d::Tileset(Json::parse(*openFile((root / "tileset.json").string())), open)
            .walk(open, {}, [&](const tiles3d::Tile& tile) {
                found.insert(tile.contents.begin(), tile.contents.end());
            });
        std::multiset<std::string> listed;
        for (const auto& [path, bytes] : filesIn(root))
            if (path.ends_with(".glb") || path.ends_with(".subtree"))
                listed.insert(path);
        EXPECT_EQ(found, listed);
        EXPECT_TRUE(throwsError(ErrorKind::unsupported, "meshes", [&] { readSplats(root.string()); }));
    }
}

TEST_F(Tilesets, ChildrenReplaceOrAddToTheirParent) {
    const std::string children = content("a.glb", 1) + R"(, "children": [)" + tile(content("b.glb", 2)) +
                                 "," +
                                 tile(R"("refine": "ADD", )" + content("c.glb", 3) + R"(, "children": [)" +
                                      tile(content("d.glb", 4)) + "]") +
                                 "]";
    EXPECT_THAT(eastingsOf(tileset(children)), testing::ElementsAre(2, 3, 4));
}

TEST_F(Tilesets, TransformsMultiplyThroughExternalTilesetsInDoubles) {
    fs::create_directory(folder / "a b");
    content("a b/c.glb");
    tileset(R"("transform": [2,0,0,0, 0,2,0,0, 0,0,2,0, 0.001,0,0,1], "contents": [{"uri": "c.glb?v=1"}])",
            "a b/inner.json");
    // This frame is at latitude 0 and longitude 90, with its x to the north.
    const Splats splats = readSplats(tileset(
        R"("transform": [0,0,1,0, 1,0,0,0, 0,1,0,0, 0,6378137,0,1], "content": {"uri": "a%20b/inner.json"})"));
    ASSERT_EQ(splats.size(), 1);
    EXPECT_THAT(splats.items[0].position,
                testing::Pointwise(testing::FloatNear(1e-5F), std::array{6.0F, -4.0F, 2.001F}));
    EXPECT_NEAR(splats.items[0].logScale[0], std::log(2) - 3, 1e-5);
}

TEST_F(Tilesets, WhatCannotBeReadIsRefusedByName) {
    const auto refuses = [&](ErrorKind kind, const char* words, const std::string& members) {
        return throwsError(kind, words, [&] { readSplats(tileset(members)); });
    };
    folder.write("a.b3dm", "b3dm" + std::string(40, '\0'));
    EXPECT_TRUE(refuses(ErrorKind::unsupported, "b3dm", R"("content": {"uri": "a.b3dm"})"));
    EXPECT_TRUE(refuses(ErrorKind::limit, "cycle", R"("content": {"uri": "tileset.json"})"));
    EXPECT_TRUE(refuses(ErrorKind::unsupported, "outside", R"("content": {"uri": "../a.glb"})"));
    EXPECT_TRUE(refuses(ErrorKind::unsupported, "without content", R"("children": [])"));
    EXPECT_TRUE(refuses(
        ErrorKind::limit, "subtreeLevels",
        R"("implicitTiling": {"subdivisionScheme": "OCTREE", "subtreeLevels": 20, "availableLevels": 20})"));
}

TEST_F(Tilesets, OurOwnComeBackAsTheyWereWritten) {
    Splats splats = randomSplats({.count = 300, .shDegree = 2});
    std::ranges::transform(splats.sh, splats.sh.begin(),
                           [](float value) { return std::clamp(value, -0.9F, 0.9F); });
    splats.origin = {30'000, 0, -20'000};
    splats.up = kUsualUp;
    splats.comments = {"By <b>someone</b>"};
    for (const bool isPlain : {false, true}) {
        writeSplats(splats, folder / "site/tileset.json", {.plainTiles = isPlain});
        Splats read = readSplats(folder / "site");
        EXPECT_EQ(read.comments, splats.comments);
        bakeTransform(read, {}, splats.origin);
        EXPECT_TRUE(sameSplats(inOrderOf(read, splats), splats, kSpzErrors)) << isPlain;
    }
    EXPECT_THAT(readFile(folder / "site/tileset.json"), testing::HasSubstr(R"("html":"By &#60;b&#62;)"));
}

TEST_F(Tilesets, OurOwnAreReplacedAsAWholeAndOthersAreNot) {
    writeSplats(randomSplats({.count = 20'000}), folder / "site/tileset.json", {.effort = 0});
    folder.write("site/tiles/notes.txt", "mine");
    EXPECT_GT(filesIn(folder / "site").size(), 4);
    convert({folder / "site"}, folder / "site/tileset.json",
            {.crop = Bounds{{0, 0, 0}, {1, 1, 1}}, .effort = 0});
    EXPECT_THAT(filesIn(folder / "site"),
                testing::ElementsAre(testing::Key("tiles/0/0.glb"), testing::Key("tiles/notes.txt"),
                                     testing::Key("tileset.json")));

    const std::string foreign = tileset(content("a.glb"));
    EXPECT_TRUE(
        throwsError(ErrorKind::io, "may be a capture", [&] { writeSplats(randomSplats({}), foreign); }));
}

} // namespace
} // namespace stipple::test
