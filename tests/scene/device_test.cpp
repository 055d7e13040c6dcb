// Choosing a device, and coping with one that is short of memory or stops answering.

#include "render/uploads.hpp"
#include "scene/streaming_fixture.hpp"
#include "simulated_gpu/layer.hpp"
#include "support/random_splats.hpp"
#include "support/warnings.hpp"

#include <gmock/gmock.h>

#include <cstdlib>
#include <utility>

namespace stipple::test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;

constexpr std::uint64_t kMiB = 1 << 20;

/// Devices that are opened during a test are simulated, so none may use the shared one.
class Simulated : public testing::Test {
protected:
    Simulated() {
        sim.gpus = {SimulatedGpu{}};
        sim.capacity = UINT64_MAX;
        sim.allocated = sim.refusals = 0;
        sim.tellsBudget = sim.timesOut = false;
        const char* const layers = std::getenv("VK_ADD_LAYER_PATH");
        set("VK_ADD_LAYER_PATH",
            folder.write("layer.json", simulationManifest()) + ":" + (layers ? layers : ""));
        set("VK_INSTANCE_LAYERS", kSimulationLayer);
        set("NODEVICE_SELECT", "1");
    }

    ~Simulated() override {
        for (const auto& [name, value] : former_)
            value ? setenv(name.c_str(), value->c_str(), 1) : unsetenv(name.c_str());
    }

    void set(const std::string& name, const std::string& value) {
        const char* const old = std::getenv(name.c_str());
        former_.try_emplace(name, old ? std::optional<std::string>(old) : std::nullopt);
        setenv(name.c_str(), value.c_str(), 1);
    }

    Device open(const std::string& name = "") {
        DeviceOptions options = validatedDevice();
        options.name = name;
        options.onWarning = warnings.control().onWarning;
        return Device(options);
    }

    Simulation& sim = simulation();
    const TempFolder folder;
    Warnings warnings;

private:
    std::map<std::string, std::optional<std::string>> former_;
};

/// The software driver is installed twice, which makes two devices.
class DeviceChoice : public Simulated {
protected:
    void SetUp() override {
        if (!std::filesystem::exists(STIPPLE_LAVAPIPE))
            GTEST_SKIP() << "needs Mesa's software driver";
        const std::string driver = readFile(STIPPLE_LAVAPIPE);
        for (const char* variable : {"VK_ICD_FILENAMES", "VK_DRIVER_FILES"})
            set(variable, folder.write("a.json", driver) + ":" + folder.write("b.json", driver));
    }
};

TEST_F(DeviceChoice, AGpuThatIsPassedOverIsNamedWithWhatItLacks) {
    sim.gpus = {{.sharedBytes = 16 << 10}};
    constexpr const char* kLack = "Simulated 0 lacks 32 KiB of shared memory (it has 16 KiB)";
    EXPECT_THAT(open().name(), HasSubstr("llvmpipe"));
    EXPECT_THAT(warnings.text, AllOf(HasSubstr(kLack), HasSubstr("on the CPU")));
    EXPECT_TRUE(throwsError(ErrorKind::device, kLack, [&] { open("simulated"); }));

    warnings.text.clear();
    EXPECT_THAT(open("0").name(), HasSubstr("llvmpipe"));
    EXPECT_EQ(warnings.text, "");

    sim.gpus.push_back(sim.gpus[0]);
    EXPECT_TRUE(throwsError(ErrorKind::device, std::string(kLack) + "; Simulated 1 lacks", [&] { open(); }));
}

TEST_F(DeviceChoice, TheNextIsTriedIfOneCannotBeOpened) {
    sim.gpus = {{.opens = false}, {}};
    EXPECT_EQ(open().name(), "Simulated 1");
    EXPECT_THAT(warnings.text, HasSubstr("Simulated 0 cannot be opened"));
    EXPECT_TRUE(throwsError(ErrorKind::device, "Simulated 0 cannot be opened", [&] { open("0"); }));
}

TEST_F(DeviceChoice, ADiscreteGpuComesFirstUnlessTheEnvironmentSetsAnOrder) {
    sim.gpus = {{.isDiscrete = false}, {}};
    set("DRI_PRIME", "");
    EXPECT_THAT(listDevices(), ElementsAre("Simulated 1", "Simulated 0"));
    set("DRI_PRIME", "1");
    EXPECT_THAT(listDevices(), ElementsAre("Simulated 0", "Simulated 1"));
}

using DeviceFaults = Simulated;

TEST_F(DeviceFaults, LimitsOnBuffersAndAllocationsAreKept) {
    sim.gpus = {{.maxAllocations = 2, .maxBufferBytes = 2 * kMiB}};
    const gpu::Device device(validatedDevice());
    const auto allocate = [&](std::uint64_t bytes) {
        return gpu::Buffer(device, bytes, gpu::Memory::device);
    };
    EXPECT_TRUE(throwsError(ErrorKind::limit, "buffers of 2 MiB", [&] { allocate(3 * kMiB); }));
    std::vector<gpu::Buffer> buffers{allocate(256), allocate(256)};
    EXPECT_TRUE(throwsError(ErrorKind::limit, "2 allocations", [&] { allocate(256); }));
    buffers.pop_back();
    EXPECT_EQ(allocate(256).size(), 256);
}

TEST_F(DeviceFaults, AfterATimeOutNothingIsRecordedOrFreed) {
    // The device is never closed, and a validation layer would object to that.
    const gpu::Device device(DeviceOptions{});
    gpu::Commands commands(device);
    gpu::Buffer buffer(device, 256, gpu::Memory::device);
    commands.begin();
    commands.clear({buffer}, 256);
    sim.timesOut = true;
    EXPECT_TRUE(throwsError(ErrorKind::device, "did not answer", [&] { commands.run(); }));
    sim.timesOut = false;
    EXPECT_TRUE(throwsError(ErrorKind::device, "did not answer", [&] { commands.begin(); }));
    EXPECT_TRUE(throwsError(ErrorKind::device, "did not answer", [&] { gpu::Commands(device).begin(); }));
    buffer = {};
    EXPECT_GE(sim.allocated, 256);
}

TEST_F(DeviceFaults, AnUploadThatFailsFreesNothingThatATableMayPointTo) {
    gpu::Device device(validatedDevice());
    Ledger ledger(UINT64_MAX);
    Pool pool(device, ledger);
    const gpu::Buffer table(device, 256, gpu::Memory::device);
    Uploads uploads(device);
    uploads.discard(pool.allocate(kMiB, kMiB));
    uploads.writeEntry({table}, 0);
    sim.capacity = 0;
    EXPECT_TRUE(throwsError(ErrorKind::limit, "ran out of memory", [&] { uploads.run(); }));
    EXPECT_GE(ledger.used(), kMiB);
    sim.capacity = UINT64_MAX;
    EXPECT_TRUE(throwsError(ErrorKind::limit, "ran out of memory", [&] { uploads.run(); }));
    EXPECT_GE(ledger.used(), kMiB);
}

class FreeMemory : public Simulated {
protected:
    /// Twenty globes, one behind another, each an asset of its own.
    static void addGlobes(Scene& scene) {
        for (int globe = 0; globe < 20; ++globe)
            scene.add(scene.load(pagedGlobeFile()), {movedBy({0, 0, 2.0 * globe})});
    }

    static ViewOptions unthinned() { return {.detail = {.maxSplatsPerPixel = 0}}; }
};

TEST_F(FreeMemory, SetsTheDefaultCeilingWhichRisesWhenMoreIsFree) {
    sim.tellsBudget = true;
    sim.capacity = 100 * kMiB;
    const Device device = open();
    Scene scene(device);
    EXPECT_EQ(scene.memory().ceiling, 90 * kMiB);
    EXPECT_EQ(Scene(device, {.memory = 200 * kMiB}).memory().ceiling, 200 * kMiB);
    sim.capacity = 500 * kMiB;
    scene.load(globeFile());
    EXPECT_EQ(scene.memory().ceiling, 450 * kMiB);
}

TEST_F(FreeMemory, ARefusalLowersTheCeilingAndTheSceneIsDrawnCoarser) {
    const Device device = open();
    for (const std::uint64_t pageAbove : {UINT64_MAX, std::uint64_t{0}}) {
        sim.capacity = 16 * kMiB;
        sim.refusals = 0;
        Scene scene(device, {.pageAbove = pageAbove});
        addGlobes(scene);
        View view(scene, unthinned());
        const FrameStats stats = view.settle(kGlobeCamera, warnings.control());
        EXPECT_THAT(std::exchange(warnings.text, ""), HasSubstr("drawn coarser"));
        EXPECT_GT(sim.refusals, 0);
        EXPECT_LT(scene.memory().ceiling, 22 * kMiB);
        EXPECT_PRED3(isWithin, stats.drawn, kGlobeSplats / 4, 10 * kGlobeSplats);
        EXPECT_GT(view.image().rgba[4 * (64 * 160 + 80) + 1], 50);

        // A picture cannot be made smaller, so the rest gives way to it.
        EXPECT_GT(view.settle(cameraAt({0.6, -0.8, -2.8}, 640, 480)).drawn, kGlobeSplats / 4);
        EXPECT_EQ(view.image().width, 640);
    }
}

TEST_F(FreeMemory, AFileThatIsRefusedWholeIsPagedAndOtherSplatsFailWithTheCause) {
    Scene scene(open());
    const Splats splats = randomSplats({.count = 50'000});
    sim.capacity = 300'000;
    EXPECT_TRUE(scene.load(pagedGlobeFile()).isStreamed());
    EXPECT_TRUE(throwsError(ErrorKind::limit, "the rest of the GPU's memory is in use",
                            [&] { scene.upload(splats); }));
    sim.capacity = UINT64_MAX;
    EXPECT_EQ(scene.upload(splats).splatCount(), 50'000);
}

} // namespace
} // namespace stipple::test
