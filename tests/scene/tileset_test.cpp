// 3D Tiles as views stream them.

#include "core/splat_arrays.hpp"
#include "scene/streaming_fixture.hpp"
#include "support/random_splats.hpp"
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

TEST_F(StreamedTilesets, ALostLeafGivesWayToItsOwnPartOfItsParent) {
    writeSplats(randomSplats({.count = 48'000, .minLogScale = -6, .maxLogScale = -5}),
                folder / "tileset.json", {.effort = 0});
    const SourceInfo whole = inspect(folder / "tileset.json");
    // The root and its child come first, and then the three leaves.
    const std::uint64_t lost = inspect(folder / "tiles/0/3.glb").levels[0];
    std::filesystem::remove(folder / "tiles/0/3.glb");
    scene.addSource(folder / "tileset.json");
    const Camera camera = cameraAt({0, 0, -5}, 96, 96);
    EXPECT_TRUE(throwsError(ErrorKind::io, "3.glb", [&] { layerOf(kAsTrained, camera); }));
    ViewOptions lenient = kAsTrained;
    lenient.allowLoss = true;
    const std::uint64_t drawn = statsOf(lenient, camera).drawn;
    EXPECT_TRUE(isWithin(drawn, whole.levels[0] - lost + lost / 8, whole.levels[0] - lost / 2))
        << drawn << ", " << lost;
}

TEST_F(StreamedTilesets, ACameraAtEarthCentredCoordinatesDoesNotJitter) {
    const Vec3 far{4200988.41, 168325.209, 4780273.289};
    const std::string source = tilesetOfGlobe(false);
    const Entity entity = scene.add(scene.load(source));
    for (const double step : {0.0, 0.001, 0.002}) {
        Camera camera = kGlobeCamera;
        camera.position[0] += step;
        scene.setOptions(entity, {});
        const std::vector<float> near = layerOf(kAsTrained, camera);
        scene.setOptions(entity, {.transform = movedBy(far)});
        camera.position = movedBy(far).apply(camera.position);
        EXPECT_GT(psnrOf(near, layerOf(kAsTrained, camera)), 70) << step;
    }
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
