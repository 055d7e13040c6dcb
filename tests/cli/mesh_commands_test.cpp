// The commands that draw, on meshes and twins.

#include "support/mesh_files.hpp"
#include "support/program.hpp"
#include "support/random_splats.hpp"
#include "support/save_ply.hpp"

#include <gmock/gmock.h>
#include <nlohmann/json.hpp>

namespace stipple::test {
namespace {

using nlohmann::json;
using testing::HasSubstr;

class MeshCommands : public testing::Test {
protected:
    MeshCommands() {
        savePly(randomSplats({.count = 500}), folder / "cloud.ply");
        succeed({"convert", folder / "cloud.ply", folder / "cloud.untoldgs"});
    }

    static void succeed(const std::vector<std::string>& arguments) {
        const Outcome outcome = runProgram(arguments);
        EXPECT_EQ(outcome.status, 0) << outcome.err;
    }

    std::string camerasAt(const std::vector<double>& distances) const {
        json cameras;
        for (const double distance : distances)
            cameras.push_back({{"width", 48},
                               {"height", 32},
                               {"fx", 30},
                               {"fy", 30},
                               {"position", {0, 0, -distance}},
                               {"rotation", kIdentity}});
        return folder.write("cameras.json", cameras.dump());
    }

    json framesOf(const std::string& source, std::vector<std::string> flags) const {
        flags.insert(flags.begin(),
                     {"render", source, "--out", folder / "frames", "--stats", folder / "stats.json"});
        succeed(flags);
        return json::parse(readFile(folder / "stats.json"))["frames"];
    }

    double litShareOf(const std::string& frame) const {
        const Image image = readPng(folder / ("frames/" + frame + ".png"));
        int lit = 0;
        for (std::size_t i = 0; i < image.rgba.size(); i += 4)
            lit += image.rgba[i] > 0;
        return static_cast<double>(lit) / (image.width * image.height);
    }

    void link(const std::string& scene, const std::string& entity) const {
        succeed({"gaussian-link", "--untold", scene, "--entity", entity, "--payload",
                 folder / "cloud.untoldgs", "--swap-distance", "8", "--in-place"});
    }

    const TempFolder folder;
};

TEST_F(MeshCommands, ALinkedSceneRunsItsTwins) {
    const std::string room = saveModel(modelOf({boxMesh({0.5F, 0.5F, 0.5F})}), folder, "room.untold");
    link(room, "0");
    const json stills = framesOf(room, {"--cameras", camerasAt({9, 7, 8.2})});
    EXPECT_TRUE(stills[0]["drawn"] == 0 && stills[1]["drawn"] > 100 && stills[2]["drawn"] == 0) << stills;
    EXPECT_GT(stills[0]["meshMs"], 0);
    EXPECT_GT(litShareOf("00000"), 0.005);

    std::vector<double> path{7, 8.2};
    path.resize(17, 9);
    const json live = json::parse(
        runProgram({"bench", room, "--live", "--json", "--cameras", camerasAt(path)}).out)["views"];
    EXPECT_TRUE(live[1]["drawn"] > 100 && live[4]["drawn"] > 100 && live[16]["drawn"] == 0) << live;
}

TEST_F(MeshCommands, AMissingPayloadFailsOnlyAPictureThatNeedsIt) {
    const std::string room = saveModel(modelOf({boxMesh()}), folder, "room.untold");
    link(room, "0");
    std::filesystem::remove(folder / "cloud.untoldgs");
    succeed({"render", room, "--cameras", camerasAt({9}), "--out", folder / "far.png"});
    const Outcome near =
        runProgram({"render", room, "--cameras", camerasAt({7}), "--out", folder / "near.png"});
    EXPECT_EQ(near.status, 1);
    EXPECT_THAT(near.err, HasSubstr("cloud.untoldgs"));
}

// The cook and the reader of tiles meet only in a whole program, so .ci/strict runs this under sanitizers.
TEST_F(MeshCommands, ATiledSceneOfCookedSplatsIsDrawn) {
    savePly(randomSplats({.count = 2000, .shDegree = 1}), folder / "large.ply");
    succeed({"export", "--input", folder / "large.ply", "--output", folder / "large.untoldgs", "--lod-levels",
             "2", "--splat-coarse-levels", "2"});
    saveModel(modelOf({boxMesh({0.5F, 0.5F, 0.5F})}), folder, "tile.untold");
    folder.write("tiles.json", R"({"version": 3,
        "streaming_defaults": {"streaming_radius": 10, "unload_radius": 12, "priority": 0},
        "tiles": [{"tile_id": "a", "path_relative_to_manifest": "tile.untold", "file_size_bytes": 1,
                   "center": [0, 0, 0], "bounds": {"min": [-1, -1, -1], "max": [1, 1, 1]}}]})");
    const std::string scene = folder.write("tiled.scene.json", R"({"tiles": "tiles.json", "entities": [
        {"splat": "large_lod0.untoldgs", "maxDistances": [5, null], "streaming": {"streamingRadius": 10, "unloadRadius": 12}}]})");
    const json frames = framesOf(scene, {"--cameras", camerasAt({4, 8, 40}), "--debug", "page-all"});
    EXPECT_TRUE(frames[0]["drawn"] > 100 && frames[1]["drawn"] > 100 && frames[2]["drawn"] == 0) << frames;
    EXPECT_GT(frames[0]["meshMs"], 0);
    EXPECT_EQ(litShareOf("00002"), 0);
}

TEST_F(MeshCommands, TheRealFloorPlanIsFramed) {
    SKIP_WITHOUT_SHARED_DATA();
    framesOf(sharedData("untold/FloorPlan.untold"), {"--orbit", "2", "--size", "96x64"});
    for (const char* frame : {"00000", "00001"})
        EXPECT_THAT(litShareOf(frame), testing::AllOf(testing::Gt(0.15), testing::Lt(0.6)));
}

} // namespace
} // namespace stipple::test
