#include "scene/scene_fixture.hpp"

#include "formats/untoldgs/file.hpp"
#include "io/opener.hpp"
#include "support/random_splats.hpp"
#include "support/save_ply.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace stipple::test {
namespace {

/// Closes the device while validation messages can still fail the run.
class Shared : public testing::Environment {
public:
    void TearDown() override { device.reset(); }

    std::optional<Device> device;
    TempFolder folder;
    int files = 0;
};

Shared* const shared = static_cast<Shared*>(testing::AddGlobalTestEnvironment(new Shared));

} // namespace

const Device& testDevice() {
    if (!shared->device)
        shared->device.emplace(validatedDevice());
    return *shared->device;
}

std::string cooked(const Splats& splats, const CookOptions& options) {
    const std::string stem = shared->folder / std::to_string(++shared->files);
    savePly(splats, stem + ".ply");
    cook(stem + ".ply", stem + ".untoldgs", options);
    return stem + ".untoldgs";
}

Splats globe() {
    Splats splats = randomSplats({.count = kGlobeSplats, .shDegree = 1});
    for (std::size_t i = 0; i < splats.size(); ++i) {
        const float y = 1 - (2 * static_cast<float>(i) + 1) / kGlobeSplats;
        const float turn = std::fmod(static_cast<float>(i) * 2.3999632F, 2 * std::numbers::pi_v<float>);
        const float ring = std::sqrt(1 - y * y);
        const float shade = std::sin(9 * turn) * std::sin(14 * y) > 0 ? 0.9F : 0.15F;
        const float chance = splats.items[i].opacity;
        splats.items[i] = ball({ring * std::cos(turn), y, ring * std::sin(turn)}, 0.008F + 0.014F * chance,
                               0.9F, {shade, 0.5F + 0.4F * y, 0.2F + 0.3F * chance});
    }
    for (float& value : splats.sh)
        value /= 8;
    return splats;
}

const std::string& globeFile() {
    static const std::string path = cooked(globe(), {.chunkSplats = 128, .coarseLevels = 2});
    return path;
}

std::uint64_t globeChunks() {
    return untoldgs::readIndex(*openFile(globeFile())).header.chunkCount;
}

const std::string& globeTiers() {
    static const std::string base =
        std::filesystem::path(
            cooked(globe(), {.tierFractions = {1, 0.25, 0.0625}, .effort = 0, .coarseLevels = 0}))
            .replace_extension()
            .string();
    return base;
}

ViewOptions withBudget(std::uint64_t budget, BudgetRule rule) {
    return {.detail = {.budget = budget, .rule = rule, .maxSplatsPerPixel = 0}, .keepLayer = true};
}

double psnrOf(const std::vector<float>& a, const std::vector<float>& b) {
    return layerPsnr({.layer = a}, {.layer = b});
}

std::vector<FrameStats> drawUntilSettled(View& view, const Camera& camera) {
    std::vector<FrameStats> frames{view.draw(camera)};
    while (!frames.back().settled && frames.size() < 400)
        frames.push_back(view.draw(camera));
    EXPECT_TRUE(frames.back().settled);
    return frames;
}

std::vector<float> SceneTest::layerOf(ViewOptions options, const Eye& eye) const {
    options.keepLayer = true;
    View view(scene, options);
    EXPECT_EQ(view.settle(eye).overflow, 0);
    std::vector<float> layer = view.layer();
    EXPECT_GT(std::ranges::max(layer), 0.2);
    return layer;
}

} // namespace stipple::test
