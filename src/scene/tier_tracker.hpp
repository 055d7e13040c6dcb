#pragma once

#include "scene/roster.hpp"

#include <stipple/view.hpp>

#include <unordered_map>
#include <utility>

namespace stipple::inline scene {

/// One view's choice of a tier for each progressive entity, and its fades from one to the next.
class TierTracker {
public:
    struct Load {
        std::shared_ptr<Asset::State> asset;
        std::size_t tier;
        double distance;
    };

    /// Moves on by one frame and returns what to draw, which is valid until the roster changes.
    std::span<const Placement* const> advance(Roster& roster, std::span<const Eye> eyes,
                                              const ViewOptions& options, Workers& workers);

    /// The next frame goes straight to the tiers that it wants. Until then the last frame's stay open.
    void forget();

    /// The tiers that the last frame wanted and had to do without. Until taken, they keep their assets alive.
    std::vector<Load> takeMissing() { return std::exchange(missing_, {}); }

    /// Whether the last frame had no fade, and waited for no tier that may yet come.
    bool isSettled() const { return isSettled_; }

    /// Counts the frames in which any entity changed its tier or faded.
    std::uint64_t revision() const { return revision_; }

private:
    struct Track {
        std::uint64_t changedAt = 0;
        std::uint64_t seenAt = 0;
        std::optional<std::size_t> byDistance;
        std::optional<std::size_t> clamped;
        std::size_t tier = 0;
        std::size_t oldTier = 0;
        std::uint32_t framesLeft = 0;
        std::optional<Placement> shown;
        std::optional<Placement> fading;

        /// A streamed tier that it is about to change to, or fading to.
        std::shared_ptr<const Streamer::Client> warming;

        /// On the finest tier that it shows or waits for.
        Asset::State::Claim claim;
    };

    std::size_t readyTier(Track& track, Asset::State& asset, std::size_t tier);
    void follow(Track& track, const Roster::Member& member, std::size_t tier, bool fades);

    /// By the revision at which their assets were attached.
    std::unordered_map<std::uint64_t, Track> tracks_;

    std::vector<const Placement*> placements_;
    std::vector<Load> missing_;
    std::uint64_t frames_ = 0;
    std::uint64_t revision_ = 0;
    bool isSettled_ = true;
};

} // namespace stipple::inline scene
