#include "simulated_gpu/layer.hpp"
#include "support/program.hpp"
#include "support/random_splats.hpp"
#include "support/save_ply.hpp"

#include <gmock/gmock.h>

namespace stipple::test {
namespace {

using testing::HasSubstr;

class OnASimulatedGpu : public testing::Test {
protected:
    TempFolder folder;
    std::string source = savePly(randomSplats({.count = 100}), folder / "a.ply");
};

TEST_F(OnASimulatedGpu, AGpuThatCannotDrawSaysWhatItLacks) {
    if (!std::filesystem::exists(STIPPLE_LAVAPIPE))
        GTEST_SKIP() << "needs Mesa's software driver";
    const std::string drivers =
        STIPPLE_LAVAPIPE ":" + folder.write("second.json", readFile(STIPPLE_LAVAPIPE));
    const Outcome outcome = runProgram({"render", source, "--size", "32x32", "--out", folder / "a.png"},
                                       {"VK_ICD_FILENAMES=" + drivers, "VK_DRIVER_FILES=" + drivers,
                                        std::string("VK_ADD_LAYER_PATH=") + kSimulationFolder,
                                        std::string("VK_INSTANCE_LAYERS=") + kSimulationLayer});
    EXPECT_EQ(outcome.status, 0);
    EXPECT_THAT(outcome.err, HasSubstr("warning: Simulated 0 lacks workgroups of 256 threads"));
}

TEST_F(OnASimulatedGpu, ALostGpuIsAnErrorAndLeavesNoPicture) {
    const Outcome outcome =
        runProgram({"render", source, "--size", "32x32", "--out", folder / "a.png"},
                   {std::string("VK_ADD_LAYER_PATH=") + kSimulationFolder,
                    std::string("VK_INSTANCE_LAYERS=") + kSimulationLayer, "STIPPLE_SIMULATED_GPU=small",
                    "STIPPLE_SIMULATED_RESET=" + folder.write("reset", "1")});
    EXPECT_EQ(outcome.status, 1);
    EXPECT_THAT(outcome.err, HasSubstr("the GPU was lost"));
    EXPECT_FALSE(std::filesystem::exists(folder / "a.png"));
}

} // namespace
} // namespace stipple::test
