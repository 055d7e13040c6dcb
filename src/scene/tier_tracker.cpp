#include "scene/tier_tracker.hpp"

#include "render/frame_setup.hpp"

#include <algorithm>

namespace stipple::inline scene {
namespace {

Sighting sightingOf(const Roster::Member& member, std::span<const Eye> eyes) {
    const Bounds box = member.bounds();
    if (box.empty())
        return {};
    const Vec3 centre = member.options.transform.apply(toArray((toGlm(box.min) + toGlm(box.max)) / 2.0));
    const double distance = glm::distance(toGlm(centre), midpointOf(eyes));

    const Bounds& own = member.placement->asset().facts().bounds;
    const double radius = glm::distance(toGlm(own.min), toGlm(own.max)) / 2;
    const double stretch = member.placement->stretch();
    const Camera& camera = eyes.front().camera;
    const double depth = camera.projection == Projection::orthographic ? 1 : distance - radius * stretch;
    return {distance, radius, depth > 0 ? camera.fy * stretch / depth : Bounds::kInfinity};
}

std::size_t wantedTier(const Roster::Member& member, std::span<const Eye> eyes, const DetailOptions& detail,
                       std::optional<std::size_t>& byDistance, std::optional<std::size_t>& clamped) {
    const std::span tiers = member.asset->tiers();
    if (member.options.forcedTier)
        return std::min<std::size_t>(*member.options.forcedTier, tiers.size() - 1);
    if (detail.quality == Quality::full)
        return 0;
    const Sighting sighting = sightingOf(member, eyes);
    byDistance = tierByDistance(tiers, sighting.distance * detail.tierBias, byDistance);
    clamped = clampedByOverdraw(tiers, *byDistance, sighting, detail.maxOverdraw, clamped);
    return *clamped;
}

} // namespace

void TierTracker::forget() {
    for (auto& [attachedAt, track] : tracks_)
        track = {.claim = std::move(track.claim)};
}

/// A streamed tier may hold nothing, being new or evicted, so the old one stays until it has a coarse
/// picture.
std::size_t TierTracker::readyTier(Track& track, Asset::State& asset, std::size_t tier) {
    if (!track.shown || tier == track.tier) {
        if (track.framesLeft == 0)
            track.warming.reset();
        return tier;
    }
    track.warming = asset.warm(tier);
    if (!track.warming || track.warming->status().isSettled)
        return tier;
    isSettled_ = false;
    return track.tier;
}

void TierTracker::follow(Track& track, const Roster::Member& member, std::size_t tier, bool fades) {
    const bool wasFading = track.framesLeft > 0;
    track.framesLeft = wasFading && fades ? track.framesLeft - 1 : 0;
    const bool switches = !track.shown || (tier != track.tier && track.framesLeft == 0);
    if (switches) {
        track.framesLeft = track.shown && fades ? shader::kFadeFrames - 1 : 0;
        track.oldTier = std::exchange(track.tier, tier);
    }
    if (switches || track.changedAt != member.changedAt) {
        track.changedAt = member.changedAt;
        track.shown = member.placementOf(track.tier);
        if (track.framesLeft > 0)
            track.fading = member.placementOf(track.oldTier);
    }

    const float fadingOut =
        glm::smoothstep<float>(0, shader::kFadeFrames, static_cast<float>(track.framesLeft));
    track.shown->setPresence(1 - fadingOut);
    placements_.push_back(&*track.shown);
    if (track.framesLeft > 0) {
        track.fading->setPresence(fadingOut);
        placements_.push_back(&*track.fading);
        isSettled_ = false;
    }
    revision_ += switches || wasFading;
}

std::span<const Placement* const> TierTracker::advance(Roster& roster, std::span<const Eye> eyes,
                                                       const ViewOptions& options, Workers& workers) {
    placements_.clear();
    missing_.clear();
    isSettled_ = true;
    ++frames_;
    bool claimsChanged = false;
    const bool fades = !options.debug.noFades && options.detail.quality != Quality::full;
    for (const Roster::Member* member : roster.inDrawOrder()) {
        // Asking each of thousands of members would wait for its memory.
        if (!roster.hasProgressive() || !member->isProgressive) {
            placements_.push_back(&*member->placement);
            continue;
        }
        if (member->options.opacityScale == 0)
            continue;
        Track& track = tracks_[member->attachedAt];
        track.seenAt = frames_;
        const std::size_t wanted = wantedTier(*member, eyes, options.detail, track.byDistance, track.clamped);
        const std::size_t tier = bestResident(wanted, member->asset->residentTiers(),
                                              track.shown ? std::optional(track.tier) : std::nullopt);
        follow(track, *member, readyTier(track, *member->asset, tier), fades);
        const std::size_t finest =
            std::min({wanted, tier, track.tier, track.framesLeft > 0 ? track.oldTier : tier});
        if (const Asset::State::Claim& claim = member->asset->claim(finest); claim != track.claim) {
            track.claim = claim;
            claimsChanged = true;
        }
        if (tier != wanted)
            missing_.push_back({member->asset, wanted, sightingOf(*member, eyes).distance});
    }
    // Workers take them in this order.
    std::ranges::stable_sort(missing_, {}, &Load::distance);
    for (const Load& load : missing_)
        isSettled_ = !load.asset->request(load.tier, workers) && isSettled_;

    const auto isUnseen = [&](const auto& entry) { return entry.second.seenAt != frames_; };
    if (std::erase_if(tracks_, isUnseen) > 0 || claimsChanged)
        roster.closeIdleTiers(Roster::Keep::some);
    return placements_;
}

} // namespace stipple::inline scene
