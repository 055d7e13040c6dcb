#pragma once

#include "render/tallies.hpp"
#include "render/tuning.hpp"

#include <stipple/camera.hpp>

#include <vector>

namespace stipple::inline render {

/// OcclusionCulling decides, frame by frame, whether a view skips the splats that others hide. That needs a
/// last frame to guess from, and has a cost of its own which only many hidden splats repay.
class OcclusionCulling {
public:
    explicit OcclusionCulling(const Tuning& tuning) : leastPairs_(tuning.leastHiddenPairs) {}

    /// Leaves the next frame no earlier one to guess from.
    void forget() { lastCameras_.clear(); }

    /// Sets kCullHidden and the last eyes in a frame that should use them, and remembers it in turn.
    void advance(shader::Frame& frame, std::vector<Camera> cameras, const glm::dvec3& origin);

    /// Takes note of how a frame went. It need not be the last.
    void review(const Tallies& tallies, const shader::Frame& frame);

private:
    std::uint64_t leastPairs_;
    std::vector<Camera> lastCameras_;
    std::uint64_t lastSaturations_ = 0;
    bool moves_ = false;

    /// The frames that drew everything had this many pairs for each slot.
    double pairsPerSlot_ = 0;

    /// The profit is a running mean of the pairs that were saved beyond the cost. Culling is on while it is
    /// positive.
    double profit_ = 0;

    std::uint64_t cullingFrames_ = 0;
    int framesToRest_ = 0;
};

} // namespace stipple::inline render
