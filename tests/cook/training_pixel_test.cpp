// Where a capture's training pixel comes from, and that conversions keep it.

#include "support/files.hpp"
#include "support/random_splats.hpp"
#include "support/save_ply.hpp"
#include "support/warnings.hpp"

#include <stipple/camera.hpp>
#include <stipple/convert.hpp>

#include <gmock/gmock.h>

namespace stipple::test {
namespace {

TEST(TrainingPixel, SurvivesEveryFormatWithCommentsAndScalesWithTheSplats) {
    const TempFolder folder;
    Splats splats = randomSplats({});
    splats.trainingPixel = 0.002;
    const std::string source = savePly(splats, folder / "source.ply");
    for (const char* name : {"a.ply", "a.compressed.ply", "a.sog", "a.glb", "lod-meta.json"}) {
        convert({source}, folder / name, {.transform = Transform::compose({}, {}, {3, 3, 3})});
        const Splats read = readSplats(folder / name);
        EXPECT_NEAR(read.trainingPixel.value_or(0), 0.006, 1e-8) << name;
        EXPECT_THAT(read.comments, testing::IsEmpty()) << name;
    }
    const std::string scene =
        folder.write("a.scene.json", R"({"entities": [{"splat": "source.ply", "scale": [5, 5, 5]}]})");
    EXPECT_NEAR(readSplats(scene).trainingPixel.value_or(0), 0.01, 1e-8);
}

class TrainersFolder : public testing::Test {
protected:
    TrainersFolder() {
        std::filesystem::create_directories(folder / "point_cloud/iteration_7000");
        savePly(randomSplats({}), ply);
    }

    /// The splats lie about 100 away.
    void photograph(int width, double x = 0) const {
        writeCameras({{.width = width, .height = width, .fx = 4000, .fy = 4000, .position = {x, 0, -100}}},
                     folder / "cameras.json");
    }

    double trainingPixel() { return readSplats(ply, {}, warnings.control()).trainingPixel.value_or(0); }

    const TempFolder folder;
    const std::string ply = folder / "point_cloud/iteration_7000/point_cloud.ply";
    Warnings warnings;
};

TEST_F(TrainersFolder, GivesTheTrainingPixelAtTheSizeThatTheTrainerUsed) {
    EXPECT_EQ(trainingPixel(), 0);
    photograph(1000);
    EXPECT_NEAR(trainingPixel(), 0.025, 1e-4);
    photograph(3200);
    EXPECT_NEAR(trainingPixel(), 0.05, 2e-4);
    for (const auto& [resolution, expected] :
         {std::pair{"1", 0.025}, {"4", 0.1}, {"400", 0.2}, {"-1", 0.05}}) {
        folder.write("cfg_args",
                     std::string("Namespace(eval=False, resolution=") + resolution + ", sh_degree=3)");
        EXPECT_NEAR(trainingPixel(), expected, expected / 200) << resolution;
    }
    EXPECT_EQ(warnings.text, "");
}

TEST_F(TrainersFolder, CamerasThatAreDamagedOrOfSomethingElseAreNotUsed) {
    photograph(1000, 500);
    EXPECT_EQ(trainingPixel(), 0);

    photograph(1000);
    EXPECT_FALSE(readSplats(savePly(randomSplats({}), folder / "point_cloud.ply")).trainingPixel);

    folder.write("cameras.json", "[{");
    EXPECT_EQ(trainingPixel(), 0);
    EXPECT_THAT(warnings.text, testing::HasSubstr("estimated without these cameras"));
}

} // namespace
} // namespace stipple::test
