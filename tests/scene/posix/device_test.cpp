// Choosing a device, and coping with one that is small, slow, short of memory or lost.

#include "formats/splat_streams.hpp"
#include "load/open_chunks.hpp"
#include "render/renderer.hpp"
#include "render/resident_asset.hpp"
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
        sim.allocated = sim.refusals = 0;
        const char* const layers = std::getenv("VK_ADD_LAYER_PATH");
        set("VK_ADD_LAYER_PATH", std::string(kSimulationFolder) + ":" + (layers ? layers : ""));
        set("VK_INSTANCE_LAYERS", kSimulationLayer);
        set("NODEVICE_SELECT", "1");
    }

    /// The shared devices may be simulated too.
    ~Simulated() override {
        sim.gpus = formerGpus_;
        sim.capacity = UINT64_MAX;
        sim.tellsBudget = sim.timesOut = false;
        sim.submissionsUntilReset = 0;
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
    std::vector<SimulatedGpu> formerGpus_ = std::exchange(sim.gpus, {SimulatedGpu{}});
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
    sim.gpus = {{.maxThreads = 128}};
    constexpr const char* kLack = "Simulated 0 lacks workgroups of 256 threads (it allows 128)";
    EXPECT_THAT(open().name(), HasSubstr("llvmpipe"));
    EXPECT_THAT(warnings.text, AllOf(HasSubstr(kLack), HasSubstr("on the CPU")));
    EXPECT_TRUE(throwsError(ErrorKind::device, kLack, [&] { open("simulated"); }));

    warnings.text.clear();
    EXPECT_THAT(open("0").name(), HasSubstr("llvmpipe"));
    EXPECT_EQ(warnings.text, "");

    sim.gpus.push_back(sim.gpus[0]);
    EXPECT_TRUE(throwsError(ErrorKind::device, std::string(kLack) + "; Simulated 1 lacks", [&] { open(); }));
}

TEST_F(DeviceChoice, BelowVulkan13TheExtensionsAreNeeded) {
    sim.gpus = {{.minorVersion = 1}, {.minorVersion = 2, .lackedExtension = "VK_KHR_dynamic_rendering"}};
    EXPECT_TRUE(throwsError(
        ErrorKind::device,
        "Simulated 0 lacks Vulkan 1.2 (its driver has 1.1); Simulated 1 lacks VK_KHR_dynamic_rendering",
        [&] { open(); }));
}

TEST_F(DeviceChoice, APortabilityDriverIsFound) {
    std::string driver = readFile(STIPPLE_LAVAPIPE);
    driver.insert(driver.find("\"library_path\""), "\"is_portability_driver\": true, ");
    for (const char* variable : {"VK_ICD_FILENAMES", "VK_DRIVER_FILES"})
        set(variable, folder.write("portable.json", driver));
    sim.gpus = {{.isPortable = true}};
    EXPECT_EQ(open().name(), "Simulated 0");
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

class SmallGpu : public Simulated {
protected:
    SmallGpu() { sim.gpus = {smallGpu()}; }

    /// Half of these lie in one bin, whose list is vast.
    static Splats crowd() {
        Splats splats = randomSplats({.count = 40'000, .minLogScale = -6, .maxLogScale = -3.5F});
        for (std::size_t i = 0; i < splats.size(); ++i) {
            splats.items[i].opacity *= 0.1F;
            for (std::size_t axis = 0; axis < 2 && i % 2 == 0; ++axis)
                splats.items[i].position[axis] *= 0.05F;
        }
        return splats;
    }
};

TEST_F(SmallGpu, RefusesTheShadersOfALargerOne) {
    gpu::Device device(validatedDevice());
    const auto compileFor = [&](const Tuning& tuning) {
        for (const Pass& pass : drawingPasses(tuning, {.eyeCount = 1, .groupCapacity = 100}, {}))
            if (pass.name == "sort")
                device.kernel(pass.shader);
    };
    const auto isRefused = [&](const Tuning& tuning, const char* cause) {
        testing::internal::CaptureStderr();
        EXPECT_TRUE(throwsError(ErrorKind::device, "preparing a shader", [&] { compileFor(tuning); }));
        EXPECT_THAT(testing::internal::GetCapturedStderr(), HasSubstr(cause));
    };
    isRefused({.vastBucketBits = 11}, "1024 threads");
    isRefused({.splitThreads = 256}, "bytes of shared memory");
}

TEST_F(SmallGpu, DrawsTheOraclesPictureAndInSlicesWhileItIsSlow) {
    gpu::Device device(validatedDevice());
    Ledger ledger(UINT64_MAX);
    Pool pool(device, ledger);
    Splats splats = crowd();
    // Each of these reaches all 589 bins, so the frame has over a million pairs.
    for (int i = 0; i < 2000; ++i)
        splats.items.push_back(ball({0, 0, 2 + 0.001F * static_cast<float>(i)}, 20, 0.9F, {0, 0, 1}));
    const ResidentAsset asset(*openChunks(readerOver(splats), "splats").prepare({}), device, pool, Job());
    const Placement placement(asset, {});
    const Drawable drawable{&placement};
    const Eye eye(cameraAt({0.15, 0.05, -3}, 608, 496));
    const ViewOptions options{.filter = Filter::trained, .keepLayer = true, .keepDepth = true};
    const FrameRequest request{.drawables = {&drawable, 1}, .eyes = {&eye, 1}, .options = options};
    Renderer renderer(device, ledger, Tuning::forDevice(device.traits()));
    const auto submissionsAfter = [&](double millisecondsForMillion) {
        device.pacing().noteTime(1'000'000, millisecondsForMillion);
        renderer.cut();
        renderer.gather(request);
        sim.submissions = 0;
        EXPECT_GT(renderer.draw(request).gpuMs, 0);
        return sim.submissions.load();
    };

    // The first frame is drawn twice to find room, and a quick GPU would show its true speed in between.
    submissionsAfter(0.1);
    EXPECT_GT(submissionsAfter(1000), 5);
    const std::vector<float> sliced = renderer.pictures().layer(0);
    EXPECT_EQ(submissionsAfter(0.1), 1);
    EXPECT_TRUE(renderer.pictures().layer(0) == sliced);
    // The first ten of the large splats hide the others.
    splats.items.resize(splats.size() - 1990);
    EXPECT_GT(psnrOf(sliced, drawOracle({{splats}}, eye.camera, options).layer), 55);
}

using LostGpu = Simulated;

TEST_F(LostGpu, FailsEveryLaterCallAndLeavesNothingAndANewDeviceDraws) {
    sim.gpus = {{.canBeLost = true}};
    std::vector<float> before;
    {
        const Device device = open();
        Scene scene(device);
        scene.add(scene.load(globeFile()));
        View view(scene, kFullQuality);
        view.settle(kGlobeCamera);
        before = view.layer();
        EXPECT_FALSE(device.isLost());
        sim.submissionsUntilReset = 1;
        for (const std::function<void()>& call : std::vector<std::function<void()>>{
                 [&] { view.draw(kGlobeCamera); }, [&] { view.settle(kGlobeCamera); },
                 [&] { View(scene).draw(kGlobeCamera); }, [&] { scene.upload(globe()); }})
            EXPECT_TRUE(throwsError(ErrorKind::deviceLost, "the GPU was lost", call));
        EXPECT_TRUE(device.isLost());
    }
    EXPECT_EQ(sim.allocated, 0);

    Scene scene(open());
    scene.add(scene.load(globeFile()));
    View view(scene, kFullQuality);
    view.settle(kGlobeCamera);
    EXPECT_TRUE(view.layer() == before);
}

TEST_F(LostGpu, EndsAStillThatWaitsForStreamedData) {
    sim.gpus = {{.canBeLost = true}};
    for (const std::string& source : {pagedGlobeFile(), treeGlobeFile()}) {
        Scene scene(open(), {.pageAbove = 0});
        scene.add(scene.load(source));
        View view(scene, kFullQuality);
        // The first submission finds what is missing, and the second brings some of it.
        sim.submissionsUntilReset = 2;
        EXPECT_TRUE(throwsError(ErrorKind::deviceLost, "", [&] { view.settle(kGlobeCamera); })) << source;
    }
    EXPECT_EQ(sim.allocated, 0);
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
