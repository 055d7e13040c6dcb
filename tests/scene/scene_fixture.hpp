#pragma once

#include "render/gpu_test.hpp"
#include "support/errors.hpp"
#include "support/files.hpp"

#include <stipple/cook.hpp>
#include <stipple/view.hpp>

namespace stipple::test {

/// One validated device for all tests of the public API.
const Device& testDevice();

/// Cooks into a folder that lasts as long as the tests do, and returns the file's path.
std::string cooked(const Splats& splats, const CookOptions& options = {});

inline constexpr std::uint64_t kGlobeSplats = 16384;

/// An opaque, chequered sphere of radius 1.
Splats globe();

/// That sphere cooked, with two coarse levels.
const std::string& globeFile();
std::uint64_t globeChunks();

/// The base of three tiers of it, with all, a quarter and a sixteenth of its splats.
const std::string& globeTiers();

/// Sees all of the globe.
inline const Camera kGlobeCamera = cameraAt({0.6, -0.8, -2.8}, 160, 128);

inline const ViewOptions kFullQuality{.detail = {.quality = Quality::full}, .keepLayer = true};

/// This draws the same splats at the default quality, whose pixels stop sooner.
inline const ViewOptions kEverySplat{.debug = {.noBudget = true, .levelMode = LevelMode::fineOnly},
                                     .keepLayer = true};

/// For comparisons with the oracle, or between sources whose training pixels are estimated apart.
inline const ViewOptions kAsTrained{
    .filter = Filter::trained, .detail = {.quality = Quality::full}, .keepLayer = true};

/// Options under which only the budget lowers detail.
ViewOptions withBudget(std::uint64_t budget, BudgetRule rule = BudgetRule::error);

inline Transform movedBy(const Vec3& offset) {
    return {.translation = offset};
}

inline bool isWithin(std::uint64_t count, std::uint64_t least, std::uint64_t most) {
    return count >= least && count <= most;
}

double psnrOf(const std::vector<float>& a, const std::vector<float>& b);

/// Draws until the view says that it has settled, and returns each frame's statistics.
std::vector<FrameStats> drawUntilSettled(View& view, const Camera& camera);

class SceneTest : public testing::Test {
protected:
    /// A still, which must not be empty.
    std::vector<float> layerOf(ViewOptions options, const Eye& eye = kGlobeCamera) const;

    FrameStats statsOf(const ViewOptions& options, const Eye& eye = kGlobeCamera) const {
        return View(scene, options).settle(eye);
    }

    Scene scene{testDevice()};
};

} // namespace stipple::test
