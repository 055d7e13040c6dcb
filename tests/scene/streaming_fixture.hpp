#pragma once

#include "scene/scene_fixture.hpp"
#include "support/eventually.hpp"

#include <mutex>

namespace stipple::test {

/// The globe in chunks of 1,024 splats with two coarse levels, so that each has several pages.
const std::string& pagedGlobeFile();

/// The lod-meta.json of the globe as a Streamed SOG: eight leaves with three levels, two leaves to a file in
/// the folders `<level>_<0 to 3>`, and a red sky of one splat behind them.
const std::string& leafGlobeIndex();

/// The same as a hierarchical Streamed SOG without a sky: a root with a sixteenth of the splats, and eight
/// leaves.
const std::string& hierarchicalGlobeIndex();

/// The globe as a .stipple.
const std::string& treeGlobeFile();

inline constexpr std::uint64_t kLeafGlobeSplats = kGlobeSplats + 1;

/// From here the globe takes a few pixels.
inline const Camera kFarCamera = cameraAt({0, 0, -40}, 160, 128);

/// Sees only a corner of it.
inline const Camera kCornerCamera = [] {
    Camera camera = cameraAt({0, 0, -1.3}, 160, 128, 10);
    camera.position = {0.75, 0.65, -1.3};
    return camera;
}();

/// Draws, with pauses for the loads, until the view has settled.
std::vector<FrameStats> streamUntilSettled(View& view, const Camera& camera,
                                           const std::function<void(const FrameStats&)>& afterEach = {});

/// Collects what a scene reports.
class Reports {
public:
    std::function<void(const Error&)> handler() {
        return [this](const Error& error) {
            const std::scoped_lock lock(mutex_);
            messages_.emplace_back(error.what());
        };
    }

    std::vector<std::string> messages() const {
        const std::scoped_lock lock(mutex_);
        return messages_;
    }

private:
    mutable std::mutex mutex_;
    std::vector<std::string> messages_;
};

/// The still of a source that is loaded whole.
std::vector<float> residentLayer(const std::string& source, const ViewOptions& options = kFullQuality,
                                 const Camera& camera = kGlobeCamera);

/// The share of the pixels that `reference` covers well and `layer` hardly does.
double shareOfHoles(const std::vector<float>& reference, const std::vector<float>& layer);

} // namespace stipple::test
