#include "render/occlusion_culling.hpp"

#include "render/frame_setup.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace stipple::inline render {
namespace {

using namespace shader;

// Savings and costs are counted in pairs, and are fitted to an H100.

/// Limits are coarser than the tiles that stop reading, so they spare about this share of the unread pairs.
/// In motion they must be looser still.
constexpr double kSparedAtRest = 0.9;
constexpr double kSparedInMotion = 0.6;

/// A second sweep has too little work to fill a GPU. For one bin it costs this many times the least saving,
/// and for more that grows with this power of their number.
constexpr double kRepairCost = 8;
constexpr double kRepairPower = 0.2;

/// About this share of the frames of a slow walk need a second sweep.
constexpr double kRepairedInMotion = 0.25;

/// Looking up the limits costs this much for each pair that there would be without them.
constexpr double kLookupCost = 0.09;

/// One frame counts this much in the running mean, so that a single turn or cut does not end the culling.
constexpr double kWeightOfFrame = 0.25;

/// What culling saves is judged against a frame without it, so one in this many goes without.
constexpr std::uint64_t kFramesPerCheck = 48;

/// After a try that did not pay, this many frames go without culling.
constexpr int kRestingFrames = 60;

} // namespace

void OcclusionCulling::advance(Frame& frame, std::vector<Camera> cameras, const glm::dvec3& origin) {
    const auto isAlike = [](const Camera& a, const Camera& b) {
        return a.width == b.width && a.height == b.height && a.projection == b.projection;
    };
    const bool moves = cameras != lastCameras_;
    if (std::exchange(moves_, moves) && !moves)
        framesToRest_ = 0;
    if (profit_ > 0 && ++cullingFrames_ % kFramesPerCheck != 0 && frame.limits != 0 &&
        frame.saturations == lastSaturations_ && std::ranges::equal(cameras, lastCameras_, isAlike)) {
        frame.flags |= kCullHidden;
        for (std::size_t eye = 0; eye < cameras.size(); ++eye)
            frame.lastEyes[eye] = describeCamera(lastCameras_[eye], origin);
    }
    lastCameras_ = std::move(cameras);
    lastSaturations_ = frame.saturations;
}

void OcclusionCulling::review(const Tallies& tallies, const Frame& frame) {
    const bool hides = (frame.flags & kCullHidden) != 0;
    const auto slots = static_cast<double>(tallies[kUsedSlots]);
    const auto pairs = static_cast<double>(pairsIn(tallies));
    const double cost =
        static_cast<double>(leastPairs_) + kLookupCost * std::max(pairs, hides ? pairsPerSlot_ * slots : 0);
    const double repair = kRepairCost * static_cast<double>(leastPairs_);
    if (tallies[kDroppedSplats] > 0 || slots == 0) {
        profit_ = 0;
    } else if (!hides) {
        pairsPerSlot_ = pairs / slots;
        framesToRest_ = std::max(framesToRest_ - 1, 0);
        const double unread = static_cast<double>(tallies[kUnreadPairs] * kUnreadUnit) / kTilesPerBin;
        const double expected =
            moves_ ? kSparedInMotion * unread - kRepairedInMotion * repair : kSparedAtRest * unread;
        profit_ = framesToRest_ > 0 ? 0 : expected - cost;
    } else {
        const double saved = pairsPerSlot_ * slots - pairs -
                             repair * std::pow(static_cast<double>(tallies[kRepairedBins]), kRepairPower);
        profit_ = std::lerp(profit_, saved - cost, kWeightOfFrame);
        framesToRest_ = profit_ > 0 ? 0 : kRestingFrames;
    }
}

} // namespace stipple::inline render
