#include "formats/scene/tile_manifest.hpp"
#include "support/errors.hpp"
#include "support/files.hpp"
#include "support/warnings.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <gmock/gmock.h>

namespace stipple::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

std::string tile(std::string_view more = {}, std::string_view path = "t/a.untold") {
    return fmt::format(R"({{"tile_id": "a", "path_relative_to_manifest": "{}", "file_size_bytes": 1,
        "bounds": {{"min": [0, 0, 0], "max": [1, 2, 3]}}, "center": [0, 0, 0]{}}})",
                       path, more);
}

/// Each is in a file named by its distance.
std::string levels(std::string_view key, const std::vector<int>& distances) {
    std::vector<std::string> items;
    for (const int distance : distances)
        items.push_back(fmt::format(R"({{"path": "{0}", "switch_distance": {0}}})", distance));
    return fmt::format(R"(, "{}": [{}])", key, fmt::join(items, ","));
}

std::vector<double> distancesOf(const Tile& tile) {
    std::vector<double> distances;
    for (const Tile::Level& level : tile.levels)
        distances.push_back(level.from);
    return distances;
}

struct Tiles : testing::Test {
    std::vector<Tile> read(std::string_view tiles, std::string_view more = {}) {
        const std::string path = folder.write("a.json", fmt::format(R"({{"version": 3, "tiles": [{}],
            "streaming_defaults": {{"streaming_radius": 20, "unload_radius": 50, "priority": 3}}{}}})",
                                                                    tiles, more));
        std::vector<Tile> result;
        Job::run(warnings.control(), [&](const Job& job) { result = readTiles(path, job); });
        return result;
    }

    TempFolder folder;
    Warnings warnings;
};

TEST_F(Tiles, DefaultsFillInWhatATileLeavesOut) {
    const Tile plain = read(tile()).at(0);
    EXPECT_EQ(plain.levels.at(0).source, folder / "t/a.untold");
    EXPECT_EQ(plain.bounds.max, (Vec3{1, 2, 3}));
    EXPECT_EQ(std::tie(plain.loadRadius, plain.unloadRadius, plain.priority), std::tuple(20, 50, 3));
    EXPECT_FALSE(plain.proxy || plain.gate || plain.isShared);
    const Tile own = read(tile(R"(, "streaming_radius": 60, "priority": -1, "unload_radius": null)")).at(0);
    EXPECT_EQ(std::tie(own.loadRadius, own.unloadRadius, own.priority), std::tuple(60, 64, -1));
}

TEST_F(Tiles, TheFirstProxyIsKeptBetweenTheRadii) {
    const auto proxyAt = [&](int distance) {
        return read(tile(levels("hlod_levels", {distance, 30}))).at(0).proxy;
    };
    EXPECT_EQ(proxyAt(1).value().from, 24);
    EXPECT_EQ(proxyAt(40).value().from, 40);
    EXPECT_EQ(proxyAt(99).value().from, 49);
    EXPECT_EQ(proxyAt(99).value().source, folder / "99");
    EXPECT_FALSE(proxyAt(0));
}

TEST_F(Tiles, LevelsAreSortedAndSpacedAndDroppedIfThereIsNoRoom) {
    const Tile spaced = read(tile(levels("lod_levels", {99, 2, 1, 98}))).at(0);
    EXPECT_THAT(distancesOf(spaced), ElementsAre(0, 7, 11, 42, 46));
    EXPECT_EQ(spaced.levels.at(3).source, folder / "98");
    EXPECT_THAT(
        distancesOf(read(tile(levels("lod_levels", {1, 2, 3, 4, 5}) + levels("hlod_levels", {1}))).at(0)),
        ElementsAre(0, 7, 11, 15, 19));
}

TEST_F(Tiles, OnlyInteriorTilesAreGatedAndOnlyByAZone) {
    const std::string both = tile(R"(, "interior": true)") + "," + tile();
    const std::vector<Tile> tiles = read(both, R"(, "interior_zone": {"min": [0, 0, 0], "max": [5, 5, 5]})");
    EXPECT_EQ(tiles.at(0).gate.value().max, (Vec3{5, 5, 5}));
    EXPECT_FALSE(tiles.at(1).gate);
    EXPECT_FALSE(read(both).at(0).gate);
}

TEST_F(Tiles, TheSharedBucketHasNoLevelsAndNoDefaultRadii) {
    const auto bucket = [&](const std::string& more) {
        return read("", R"(, "shared_bucket": )" + tile(more)).at(0);
    };
    const Tile shared = bucket(levels("lod_levels", {10}) + levels("hlod_levels", {30}));
    EXPECT_TRUE(shared.isShared && !shared.proxy);
    EXPECT_THAT(distancesOf(shared), ElementsAre(0));
    EXPECT_EQ(shared.loadRadius, Bounds::kInfinity);
    EXPECT_EQ(bucket(R"(, "streaming_radius": 10, "unload_radius": 11)").unloadRadius, 11);
}

TEST_F(Tiles, AShortPointSkipsItsTileAndOtherMistakesFailTheManifest) {
    EXPECT_EQ(read(tile(R"(, "center": [0, 0])") + "," + tile()).size(), 1);
    EXPECT_THAT(warnings.text, HasSubstr("tiles[0]: skipped"));
    EXPECT_TRUE(throwsError(ErrorKind::corrupt, "priority must be a whole",
                            [&] { read(tile(R"(, "priority": 0.5)")); }));
    EXPECT_TRUE(
        throwsError(ErrorKind::unsupported, "must be a relative path", [&] { read(tile("", "/a.untold")); }));
}

TEST_F(Tiles, ARealManifestIsRead) {
    SKIP_WITHOUT_SHARED_DATA();
    const std::vector<Tile> tiles = readTiles(sharedData("untold/LowPolyCity.json"), {});
    ASSERT_EQ(tiles.size(), 49);
    EXPECT_THAT(distancesOf(tiles[0]), ElementsAre(0, 44.15, 48.15));
    EXPECT_EQ(tiles[0].proxy.value().from, 53.8);
    EXPECT_TRUE(tiles.back().isShared);
}

} // namespace
} // namespace stipple::test
