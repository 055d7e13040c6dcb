#include "scene/leaf_tracker.hpp"

#include "scene/watch.hpp"
#include "select/budget.hpp"

#include <algorithm>

namespace stipple::inline scene {
namespace {

static_assert(LeafChoice::kFadeFrames == shader::kFadeFrames);

/// A leaf's box ends one standard deviation from its splats, and they are seen out to 3.33. Few are large
/// enough for that to matter, so only full quality allows for the worst.
constexpr float kExactMargin = 1.17F;
constexpr float kUsualMargin = 0.1F;

bool hasLeaves(const Placement* placement) {
    return placement->kind() == GpuAsset::Kind::leaves && placement->isDrawn();
}

/// Leaves are never cut on the GPU, so they must leave the other entities in sight their share here.
std::uint64_t budgetOfLeaves(const FrameRequest& request) {
    if (request.options.debug.noBudget || request.budget == kNoLimit)
        return kNoLimit;
    std::uint64_t whole = 0;
    std::uint64_t cooked = 0;
    const Sight sight(camerasOf(request.choosers));
    for (const Placement* placement : request.placements)
        if (placement->isDrawn() && !hasLeaves(placement) &&
            (request.options.debug.noChunkCull || sight.reaches(placement->ballFrom(sight.origin()))))
            (placement->isBudgeted() ? cooked : whole) += placement->asset().facts().count;
    const std::uint64_t left = request.budget - std::min(request.budget, whole);
    return left - std::min(cooked, left / 2);
}

LeafChoice::Rules rulesOf(const FrameRequest& request) {
    const DetailOptions& detail = request.options.detail;
    const DebugOptions& debug = request.options.debug;
    const bool isFull = detail.quality == Quality::full;
    const bool isFinest = isFull || detail.maxSplatsPerPixel == 0 || debug.levelMode == LevelMode::fineOnly;
    constexpr float kCoarsest = 1000;
    return {.tolerance = debug.levelMode == LevelMode::coarseOnly ? kCoarsest
                         : isFinest                               ? -kCoarsest
                                                                  : std::log2(leafSpacingOf(detail)),
            .budget = budgetOfLeaves(request),
            .margin = isFull ? kExactMargin : kUsualMargin,
            .fades = !isFull && !debug.noFades,
            .keepsLevelsApart = debug.tint == Tint::level || debug.tint == Tint::tier};
}

} // namespace

void LeafTracker::addPlacements(const Placement& whole, const LeafChoice& choice) {
    for (const auto& [look, chunks] : choice.drawn()) {
        Placement& placement = shown_.emplace_back(whole);
        placement.choose(chunks, look.level);
        placement.setPresence(
            glm::smoothstep<float>(0, LeafChoice::kFadeFrames, static_cast<float>(look.presence)));
        placements_.push_back(&placement);
    }
}

std::span<const Placement* const> LeafTracker::advance(const FrameRequest& request) {
    inOrder_.clear();
    if (std::ranges::none_of(request.placements, hasLeaves)) {
        tracks_.clear();
        return request.placements;
    }
    Circumstances now{camerasOf(request.choosers), request.sceneRevision, rulesOf(request)};
    bool isStill = now == last_;
    last_ = std::move(now);

    std::vector<LeafChoice*> choices;
    for (const Placement* placement : request.placements) {
        if (!hasLeaves(placement))
            continue;
        const auto& asset = static_cast<const LeafAsset&>(placement->asset());
        const auto [entry, isNew] = tracks_.try_emplace(placement->history().salt, asset);
        Track& track = *inOrder_.emplace_back(&entry->second);
        const std::uint64_t revision = asset.held().revision();
        isStill = isStill && !isNew && track.revision == revision && !track.choice.isFading();
        track.revision = revision;
        track.isUsed = true;
        track.bounds = asset.facts().bounds;
        track.gaze = placement->gazeOf(last_.cameras.front());
        track.choice.viewers.clear();
        for (const Camera& camera : last_.cameras)
            track.choice.viewers.emplace_back(camera, placement->toWorld(), placement->stretch());
        choices.push_back(&track.choice);
    }
    std::erase_if(tracks_, [](auto& entry) { return !entry.second.isUsed; });
    if (!isStill)
        LeafChoice::advance(choices, last_.rules);

    shown_.clear();
    placements_.clear();
    auto track = inOrder_.begin();
    for (const Placement* placement : request.placements) {
        if (hasLeaves(placement)) {
            (*track)->isUsed = false;
            addPlacements(*placement, (*track++)->choice);
        } else {
            placements_.push_back(placement);
        }
    }
    return placements_;
}

void LeafTracker::addWishes(Wishlist& wishlist) const {
    for (const Track* track : inOrder_) {
        wishlist.addGaze(track->id, track->bounds, track->gaze);
        wishlist.addLeaves(track->id, track->choice);
    }
}

bool LeafTracker::isFading() const {
    return std::ranges::any_of(inOrder_, [](const Track* track) { return track->choice.isFading(); });
}

} // namespace stipple::inline scene
