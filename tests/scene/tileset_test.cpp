// 3D Tiles as views stream them.

#include "core/splat_arrays.hpp"
#include "scene/streaming_fixture.hpp"
#include "support/servers.hpp"

#include <stipple/convert.hpp>

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace stipple::test {
namespace {

class StreamedTilesets : public SceneTest {
protected:
    /// Writes the globe in 40 tiles of another program's, each with its own part of the splats. With `adds`,
    /// the root has one of the parts and the others add to it.
    std::string tilesetOfGlobe(bool adds) const {
        constexpr std::size_t kTiles = 40;
        Splats all = globe();
        // A GLB by itself is half a turn from one in a tileset.
        for (Splat& splat : all.items)
            splat.position = {-splat.position[0], splat.position[1], -splat.position[2]};
        std::vector<std::string> tiles;
        for (std::size_t i = 0; i < kTiles; ++i) {
            Splats part = emptyLike(all);
            appendSplats(part, all, i * all.size() / kTiles, (i + 1) * all.size() / kTiles);
            writeSplats(part, folder / fmt::format("{}.glb", i));
            tiles.push_back(fmt::format(
                R"({{"boundingVolume": {{"sphere": [0, 0, 0, 1]}}, "geometricError": 0, "content": {{"uri": "{}.glb"}}}})",
                i));
        }
        return folder.write(
            "tileset.json",
            fmt::format(
                R"({{"asset": {{"version": "1.1"}}, "geometricError": 9, "root": {{"boundingVolume": {{"sphere": [0, 0, 0, 1]}}, "geometricError": 1, {} "children": [{}]}}}})",
                adds ? R"("refine": "ADD", "content": {"uri": "0.glb"},)" : R"("refine": "REPLACE",)",
                fmt::join(std::span(tiles).subspan(adds), ",")));
    }

    const TempFolder folder;
};

TEST_F(StreamedTilesets, AtFullQualityTheyAreWhatIsReadOfThem) {
    writeSplats(globe(), folder / "own/tileset.json", {.effort = 0});
    for (const std::string& source : {tilesetOfGlobe(false), folder / "own"}) {
        const Asset asset = scene.load(source);
        EXPECT_TRUE(asset.isStreamed());
        const Entity entity = scene.add(asset);
        EXPECT_GT(psnrOf(residentLayer(source, kAsTrained), layerOf(kAsTrained)), 60) << source;
        scene.remove(entity);
    }
    scene.addSource(folder / "own");
    EXPECT_GT(psnrOf(drawOracle({{globe()}}, kGlobeCamera).layer, layerOf(kAsTrained)), 40);
    EXPECT_LE(statsOf({}, kFarCamera).drawn, kGlobeSplats / 4);
}

TEST_F(StreamedTilesets, AddedTilesComeOnlyFromNearAndOneThatIsLostCostsOnlyItself) {
    scene.addSource(tilesetOfGlobe(true));
    EXPECT_EQ(statsOf({.filter = Filter::trained}, cameraAt({0, 0, -100}, 160, 128)).drawn,
              kGlobeSplats / 40);

    folder.write("7.glb", "glTF, but damaged");
    EXPECT_TRUE(throwsError(ErrorKind::corrupt, "7.glb", [&] { statsOf({}); }) ||
                throwsError(ErrorKind::unsupported, "7.glb", [&] { statsOf({}); }));
    EXPECT_EQ(statsOf({.filter = Filter::trained, .allowLoss = true}).drawn,
              kGlobeSplats - (8 * kGlobeSplats / 40 - 7 * kGlobeSplats / 40));
}

TEST_F(StreamedTilesets, AKeyInTheQueryReachesEveryFile) {
    tilesetOfGlobe(false);
    FaultyServer server(folder.path());
    server.misbehave([](const FaultyServer::Request& request) {
        return FaultyServer::Fault{.status =
                                       request.query == "?key=secret" ? std::nullopt : std::optional(403)};
    });
    scene.addSource(server.url("tileset.json?key=secret"));
    EXPECT_EQ(statsOf(kAsTrained).drawn, kGlobeSplats);
}

TEST_F(StreamedTilesets, EachSampleDrawsLikeItsPly) {
    SKIP_WITHOUT_SHARED_DATA();
    const Camera camera = cameraAt({1, -1.3, -2.6}, 160, 128);
    const std::vector<float> wanted =
        residentLayer(sharedData("captures/playbot-31k/playbot-31k.ply"), kAsTrained, camera);
    for (const std::string name : {"single", "add", "external", "implicit"}) {
        const Entity entity = scene.add(scene.load(sharedData("tiles/playbot/" + name)));
        EXPECT_GT(psnrOf(wanted, layerOf({.filter = Filter::trained, .keepLayer = true}, camera)), 40)
            << name;
        scene.remove(entity);
    }
}

} // namespace
} // namespace stipple::test
