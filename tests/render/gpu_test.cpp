#include "render/gpu_test.hpp"

#include "formats/splat_streams.hpp"
#include "load/open_chunks.hpp"
#include "render/renderer.hpp"
#include "render/resident_asset.hpp"

#include <cstdlib>
#include <deque>

namespace stipple::test {
namespace {

/// Closes the shared device while validation messages can still fail the run.
class SharedDevice : public testing::Environment {
public:
    void TearDown() override { device.reset(); }

    std::optional<gpu::Device> device;
};

SharedDevice* const sharedDevice =
    static_cast<SharedDevice*>(testing::AddGlobalTestEnvironment(new SharedDevice));

TEST(TestDevice, HasTheSubgroupSizeThatWasAskedFor) {
    const char* expected = std::getenv("STIPPLE_TEST_SUBGROUP_SIZE");
    if (!expected)
        GTEST_SKIP() << testGpu().traits().name << " chose subgroups of " << testGpu().traits().subgroupSize;
    EXPECT_EQ(std::to_string(testGpu().traits().subgroupSize), expected);
}

TEST(TestDevice, IsTheSmallGpuIfThatWasAskedFor) {
    if (!std::getenv("STIPPLE_SIMULATED_GPU"))
        GTEST_SKIP() << testGpu().traits().name << " is as it is";
    EXPECT_EQ(testGpu().traits().maxSharedBytes, 16 << 10);
    EXPECT_FALSE(gpu::Commands(testGpu()).hasTimestamps());
}

TEST(TestDevice, ReportsMisuse) {
    std::string messages;
    const gpu::Device device(
        {.onValidationMessage = [&](const std::string& message) { messages += message; }});
    const gpu::Buffer buffer(device, 256, gpu::Memory::device);
    gpu::Commands commands(device);
    commands.begin();
    commands.clear({buffer}, 256);
    commands.clear({buffer}, 256);
    EXPECT_NE(messages.find("WRITE_AFTER_WRITE"), std::string::npos) << messages;
}

} // namespace

DeviceOptions validatedDevice() {
    // A program under Wine cannot ask for a layer. It runs outside, and its messages are found in the output.
    if (std::getenv("STIPPLE_TEST_OUTER_VALIDATION"))
        return {};
    return {.onValidationMessage = [](const std::string& message) { ADD_FAILURE() << message; }};
}

gpu::Device& testGpu() {
    if (!sharedDevice->device)
        sharedDevice->device.emplace(validatedDevice());
    return *sharedDevice->device;
}

Tuning GpuTest::tuning() const {
    gpu::DeviceTraits traits = testGpu().traits();
    traits.isSoftware = GetParam() == TunedFor::software;
    return Tuning::forDevice(traits);
}

Drawn GpuTest::draw(const std::vector<Placed>& scene, const Camera& camera,
                    const ViewOptions& options) const {
    return draw(scene, camera, options, tuning());
}

Drawn GpuTest::draw(const std::vector<Placed>& scene, const Camera& camera, ViewOptions options,
                    const Tuning& tuning, std::uint64_t ceiling) {
    Ledger ledger(ceiling);
    Pool pool(testGpu(), ledger);
    std::deque<ResidentAsset> assets;
    std::deque<Placement> placements;
    std::vector<Drawable> order;
    for (const Placed& placed : scene) {
        assets.emplace_back(*openChunks(readerOver(placed.splats), "splats").prepare({}), testGpu(), pool,
                            Job());
        order.push_back({&placements.emplace_back(assets.back(), placed.options)});
    }
    options.keepLayer = options.keepDepth = true;
    if (std::ranges::none_of(scene,
                             [](const Placed& placed) { return placed.splats.trainingPixel.has_value(); }))
        options.filter = Filter::trained;
    Renderer renderer(testGpu(), ledger, tuning);
    const Eye eye(camera);
    const FrameRequest request{.drawables = order, .eyes = {&eye, 1}, .options = options};
    renderer.gather(request);
    FrameStats stats = renderer.draw(request);
    Pictures& pictures = renderer.pictures();
    return {
        {pictures.layer(0), pictures.depth(0), pictures.image(0)}, std::move(stats), renderer.passedLimit()};
}

testing::AssertionResult GpuTest::matchesOracle(const std::vector<Placed>& scene, const Camera& camera,
                                                const ViewOptions& options, double decibels) const {
    const Picture expected = drawOracle(scene, camera, options);
    const Drawn drawn = draw(scene, camera, options);
    const double layer = layerPsnr(expected, drawn);
    const double image = compareImages(expected.image, drawn.image).psnr;
    // Rounding both to 8 bits costs up to about 10 dB.
    if (layer >= decibels && image >= decibels - 10 && drawn.stats.overflow == 0 &&
        meanCoverage(expected) > 0.005)
        return testing::AssertionSuccess();
    return testing::AssertionFailure() << "layer " << layer << " dB, image " << image << " dB, overflow "
                                       << drawn.stats.overflow << ", coverage " << meanCoverage(expected);
}

Camera cameraAt(const Vec3& eye, int width, int height, double verticalDegrees) {
    Camera camera{.width = width, .height = height};
    camera.setFieldOfView(verticalDegrees);
    camera.lookAt(eye, {}, {0, -1, 0});
    return camera;
}

Splat ball(const std::array<float, 3>& position, float sigma, float opacity,
           const std::array<float, 3>& color) {
    Splat splat{.position = position, .opacity = opacity};
    splat.logScale.fill(std::log(sigma));
    for (int channel = 0; channel < 3; ++channel)
        splat.dc[channel] = (color[channel] - 0.5F) / kShDc;
    return splat;
}

double meanCoverage(const Picture& picture) {
    double sum = 0;
    for (std::size_t i = 3; i < picture.layer.size(); i += 4)
        sum += picture.layer[i];
    return sum / static_cast<double>(picture.depth.size());
}

} // namespace stipple::test
