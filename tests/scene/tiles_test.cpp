// Meshes that are loaded while a view is near.

#include "scene/mesh_fixture.hpp"

#include <fmt/format.h>
#include <gmock/gmock.h>

namespace stipple::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

/// Which of red, green and blue the middle of the picture is.
using Shown = std::string;

class TiledMeshes : public MeshTest {
protected:
    TiledMeshes() {
        for (const int channel : {0, 1, 2}) {
            Model::Primitive box = boxMesh();
            box.material.baseColor = {0, 0, 0, 1};
            box.material.baseColor[channel] = 1;
            saveModel(modelOf({box}), folder, kNames[channel] + ".untold");
        }
    }

    void loadTile(const std::string& file, const std::string& more = "", const std::string& top = "") {
        scene.loadTiles(folder.write("tiles.json", fmt::format(R"({{"version": 3, {}
            "streaming_defaults": {{"streaming_radius": 10, "unload_radius": 40, "priority": 0}},
            "tiles": [{{"tile_id": "a", "path_relative_to_manifest": "{}", "file_size_bytes": 1, {}
                        "center": [0, 0, 0], "bounds": {{"min": [-1, -1, -1], "max": [1, 1, 1]}}}}]}})",
                                                               top, file, more)));
    }

    static Camera cameraAway(double distance) { return cameraAt({0, 0, -1 - distance}, 16, 16, 5); }

    Shown shown() const {
        const Color color = colorAt(view.image(), 8, 8);
        const auto brightest = std::max_element(color.begin(), color.begin() + 3);
        return *brightest == 0 ? "" : kNames[brightest - color.begin()];
    }

    std::vector<Shown> stillsAt(std::initializer_list<double> distances) {
        std::vector<Shown> all;
        for (const double distance : distances) {
            view.settle(cameraAway(distance));
            all.push_back(shown());
        }
        return all;
    }

    inline static const std::array<std::string, 3> kNames{"red", "green", "blue"};
    View view{scene};
};

TEST_F(TiledMeshes, ComeInsideOneRadiusAndGoBeyondTheOther) {
    loadTile("red.untold");
    EXPECT_THAT(stillsAt({20, 9, 20, 41, 20}), ElementsAre("", "red", "red", "", ""));
    EXPECT_EQ(scene.memory().meshes, 0);
    EXPECT_THAT(stillsAt({5}), ElementsAre("red"));
    loadTile("blue.untold");
    EXPECT_EQ(scene.memory().meshes, 0);
    EXPECT_THAT(stillsAt({5}), ElementsAre("blue"));
}

TEST_F(TiledMeshes, CoarserFilesStandInAtADistanceAndNoneLeavesAHole) {
    loadTile("red.untold", R"("lod_levels": [{"path": "green.untold", "switch_distance": 15}],
                              "hlod_levels": [{"path": "blue.untold", "switch_distance": 30}],)");
    EXPECT_THAT(stillsAt({45, 20, 14.8, 5, 15.2, 20, 35}),
                ElementsAre("blue", "green", "green", "red", "red", "green", "blue"));
    streamUntilSettled(view, cameraAway(5), [&](const FrameStats&) { EXPECT_NE(shown(), ""); });
    EXPECT_EQ(shown(), "red");
}

TEST_F(TiledMeshes, ALevelThatOnlyLingersIsALeftover) {
    loadTile("red.untold", R"("lod_levels": [{"path": "green.untold", "switch_distance": 15}],)");
    EXPECT_THAT(stillsAt({20, 14.8}), ElementsAre("green", "green"));
    view.unloadLeftovers(cameraAway(20));
    EXPECT_GT(scene.memory().meshes, 0);
    view.unloadLeftovers(cameraAway(14.8));
    EXPECT_THAT(stillsAt({14.8}), ElementsAre("red"));
}

TEST_F(TiledMeshes, AnInteriorWaitsForACameraInItsZone) {
    loadTile("red.untold", R"("interior": true,)",
             R"("interior_zone": {"min": [-5, -5, -5], "max": [5, 5, 5]},)");
    EXPECT_THAT(stillsAt({8, 3, 8}), ElementsAre("", "red", ""));
}

TEST_F(TiledMeshes, TilesAndTheirTexturesStayInTheManifestsFolder) {
    Model model = modelOf({boxMesh()});
    model.textures = {{1, 1, {0, 255, 0, 255}}};
    model.primitives[0].material.texture = 0;
    folder.write("textures/0.png", pngOf(model.textures[0]));
    folder.write("tiles/a.untold", untoldOf(model, "../textures/").bytes());
    loadTile("tiles/a.untold");
    EXPECT_THAT(stillsAt({5}), ElementsAre("green"));
    EXPECT_TRUE(
        throwsError(ErrorKind::unsupported, "outside the source's folder", [&] { loadTile("../a.untold"); }));
}

TEST_F(TiledMeshes, AMissingOneIsReportedAndADamagedOneFailsAStill) {
    loadTile("nowhere.untold");
    EXPECT_THAT(stillsAt({5, 5}), ElementsAre("", ""));
    EXPECT_TRUE(eventually([&] { return !reports.messages().empty(); }));
    EXPECT_THAT(reports.messages(), ElementsAre(HasSubstr("nowhere.untold")));

    folder.write("cut.untold", readFile(folder / "red.untold").substr(0, 600));
    loadTile("cut.untold");
    EXPECT_TRUE(throwsError(ErrorKind::corrupt, "cut.untold", [&] { view.settle(cameraAway(5)); }));
}

TEST_F(TiledMeshes, AnEntityOfASceneFileStreamsLikeOne) {
    std::vector<std::string> warnings;
    const Entity entity =
        scene
            .addSource(folder.write("a.scene.json", R"({"entities": [
        {"mesh": "green.untold", "translation": [0, 0, 10],
         "streaming": {"streamingRadius": 15, "unloadRadius": 20, "boundingBoxHalfExtent": [1, 1, 1]}},
        {"mesh": "red.untold", "streaming": {}}]})"),
                       {}, {.onWarning = [&](const std::string& text) { warnings.push_back(text); }})
            .front();
    EXPECT_THAT(warnings, ElementsAre(HasSubstr("half extent")));
    EXPECT_EQ(scene.bounds(entity).max[0], 1);
    EXPECT_THAT(stillsAt({6, 4, 9, 11}), ElementsAre("", "green", "green", ""));
    scene.remove(entity);
    EXPECT_THAT(stillsAt({4}), ElementsAre(""));
}

} // namespace
} // namespace stipple::test
