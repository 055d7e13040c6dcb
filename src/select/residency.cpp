#include "select/residency.hpp"

#include <glm/geometric.hpp>

#include <algorithm>
#include <cmath>

namespace stipple::inline select {
namespace {

// Priorities are base-2 logarithms of pixels per byte. These lift whole classes above all others.
constexpr float kCoarsestInView = 400;
constexpr float kCoarsestOutOfView = 200;
constexpr float kStillShown = 200;

/// A newcomer must be worth half as much again, or two parts would keep changing places.
constexpr float kIncumbency = 0.6F;

/// The coarsest parts out of view are kept, for quick turns, if they are this cheap.
constexpr std::uint64_t kMostOutOfViewBytes = 256 << 20;
constexpr std::uint64_t kCacheBytesPerOutOfViewByte = 4;

// A step that no view wants loses this many octaves of pixels per byte for each radian that the view must
// turn to it, and for each octave of age. Both costs are fitted to synthetic paths through a grid of
// captures.
constexpr float kCostOfAngle = 2;
constexpr float kCostOfAge = 0.06F;

/// A coarsest step outlasts all others, even in an asset that no view looks at.
constexpr float kCoarsestCredit = 100;
constexpr float kLeastUnwantedLog2Pixels = -60;

/// When parts compete for room, one that is due in this many seconds is worth a quarter of one that is on
/// show.
constexpr float kSoonSeconds = 0.1F;

/// On a slow link, a part's priority grows with the time that it is shown for, up to so many seconds.
constexpr float kLongShowing = 2;

/// What a clip has left behind is evicted before what a turn of the camera might need.
constexpr float kCostOfPassing = 20;

/// One step of one part, which competes for room.
struct Bid {
    float priority;
    std::uint32_t asset;
    PartState* state;
    int step;
    std::uint64_t bytes;
};

void sortByPriority(std::vector<Bid>& bids) {
    std::ranges::stable_sort(bids, std::greater(), &Bid::priority);
}

float log2BytesOf(const Residency& asset, const PartState& state, int steps) {
    return std::log2(static_cast<float>(asset.catalogue.bytesOf(state.part, steps) + 1));
}

std::uint64_t bytesOfStep(const Residency& asset, const PartState& state, int step) {
    return asset.catalogue.bytesOf(state.part, step + 1) - asset.catalogue.bytesOf(state.part, step);
}

bool isUrgent(const PartState& state) {
    return state.showing.dueIn > 0 ? state.isCheapCoarsest() : state.isCoarsest;
}

float priorityOf(const Residency& asset, const PartState& state, int step) {
    // A linked asset takes nothing of the cache, but is as long in coming as its splats are many.
    const float bytes = state.part.kind == Part::Kind::linkedAsset
                            ? std::log2(static_cast<float>(state.part.node().splats + 1))
                            : log2BytesOf(asset, state, step + 1);
    return state.log2Pixels - bytes + (step == 0 && isUrgent(state) ? kCoarsestInView : 0);
}

/// With too little room, a clip gives up its look-ahead before its picture.
float claimToRoom(const Showing& showing) {
    return showing.dueIn > 0 ? -2 * std::log2(1 + showing.dueIn / kSoonSeconds) : 0;
}

/// A clip's coarsest parts come as they are due. Its detail comes by what it is worth, so that a link too
/// slow for all of it still brings the same level for every moment.
float claimToLink(const PartState& state) {
    constexpr float kOctavesPerSecond = 40;
    constexpr float kTieBreak = 0.1F;
    const auto [dueIn, lasts, expires] = state.showing;
    if (state.isCoarsest)
        return -kOctavesPerSecond * dueIn;
    return (lasts < kLongShowing ? std::log2(lasts / kLongShowing) : 0) - kTieBreak * dueIn;
}

float valueOfUnwanted(const Residency& asset, const PartState& state, int step, Eviction eviction) {
    const float distance = std::log2(asset.distanceOf(state.part));
    if (eviction == Eviction::farthest)
        return -distance;
    return std::max(state.nearLog2Pixels - 2 * distance, kLeastUnwantedLog2Pixels) -
           log2BytesOf(asset, state, step + 1) - kCostOfAngle * asset.angleTo(state.part) -
           kCostOfAge * std::log2(1 + static_cast<float>(asset.frame - state.wantedAt)) +
           (state.showing != Showing{} && !state.isCheapCoarsest() ? -kCostOfPassing
            : step == 0 && state.isCoarsest                        ? kCoarsestCredit
                                                                   : 0);
}

/// Views ask for a clip's coarsest parts themselves, for as long as their moments are near.
bool isOfClip(const Part& part) {
    return part.page != nullptr && part.node().period != Period{};
}

std::vector<Bid> bidsOf(std::span<Residency* const> assets, std::uint64_t cacheBytes) {
    std::uint64_t outOfViewRoom = std::min(cacheBytes / kCacheBytesPerOutOfViewByte, kMostOutOfViewBytes);
    std::vector<Bid> bids;
    for (std::uint32_t index = 0; index < assets.size(); ++index) {
        Residency& asset = *assets[index];
        const bool keepsCoarsest = asset.isLive && asset.catalogue.coarsestBytes() <= outOfViewRoom;
        if (keepsCoarsest) {
            outOfViewRoom -= asset.catalogue.coarsestBytes();
            for (const Part& part : asset.catalogue.coarsestParts())
                asset.stateOf(part).isCoarsest = true;
        }
        for (PartState& state : asset.parts()) {
            state.granted = 0;
            state.isReplaced = false;
            for (int step = 0; step < std::min(state.wanted, state.failedStep); ++step)
                bids.push_back({priorityOf(asset, state, step) + claimToRoom(state.showing) +
                                    (step < std::max(state.held, state.coming) ? kIncumbency : 0),
                                index, &state, step, bytesOfStep(asset, state, step)});
            if (keepsCoarsest && state.isCoarsest && state.wanted == 0 && state.failedStep > 0 &&
                !isOfClip(state.part))
                bids.push_back({kCoarsestOutOfView, index, &state, 0, bytesOfStep(asset, state, 0)});
        }
    }
    return bids;
}

/// Calls `body` for each stand-in that a part replaces, from the finest.
template <typename Body>
void forEachStandIn(Residency& asset, const PartState& state, const Body& body) {
    for (PartState* standIn = asset.find(state.replaces); standIn; standIn = asset.find(standIn->replaces))
        if (standIn->isOnlyStandIn)
            body(*standIn);
}

/// Returns the room that is left.
std::uint64_t grant(std::span<Residency* const> assets, std::uint64_t room) {
    std::vector<Bid> bids = bidsOf(assets, room);
    sortByPriority(bids);
    for (const auto& [priority, index, state, step, bytes] : bids) {
        Residency& asset = *assets[index];
        std::uint64_t freed = 0;
        forEachStandIn(asset, *state, [&](const PartState& standIn) {
            freed += asset.catalogue.bytesOf(standIn.part, standIn.granted);
        });
        if (state->granted != step || state->isReplaced || bytes > room + freed)
            continue;
        room = room + freed - bytes;
        ++state->granted;
        forEachStandIn(asset, *state, [](PartState& standIn) {
            standIn.granted = 0;
            standIn.isReplaced = true;
        });
    }
    return room;
}

/// The coarsest parts out of view come last, and the nearest of them first.
std::vector<Plan::Move> loadsOf(std::span<Residency* const> assets) {
    std::vector<Bid> missing;
    for (std::uint32_t index = 0; index < assets.size(); ++index) {
        const Residency& asset = *assets[index];
        for (PartState& state : assets[index]->parts())
            if (const int next = std::max(state.held, state.coming); next < state.granted)
                missing.push_back({state.wanted > 0
                                       ? priorityOf(asset, state, next) + claimToLink(state)
                                       : -kCoarsestOutOfView - std::log2(asset.distanceOf(state.part)),
                                   index, &state});
    }
    sortByPriority(missing);
    std::vector<Plan::Move> loads;
    for (const Bid& bid : missing)
        loads.push_back({bid.asset, bid.state->part.id, bid.state->granted});
    return loads;
}

/// Evicts all but the best of `bids` that fit in `room`. A part loses its steps from the first that goes.
void evictBeyond(std::vector<Bid>& bids, std::uint64_t room, std::vector<Plan::Move>& evictions) {
    std::uint64_t total = 0;
    for (const Bid& bid : bids)
        total += bid.bytes;
    if (total <= room)
        return;
    sortByPriority(bids);
    std::size_t kept = 0;
    for (; bids[kept].bytes <= room; ++kept)
        room -= bids[kept].bytes;
    std::unordered_map<const PartState*, std::size_t> places;
    for (const Bid& bid : std::span(bids).subspan(kept)) {
        const auto [place, isNew] = places.try_emplace(bid.state, evictions.size());
        if (isNew)
            evictions.push_back({bid.asset, bid.state->part.id, bid.step});
        evictions[place->second].steps = std::min(evictions[place->second].steps, bid.step);
    }
}

} // namespace

void Residency::beginRequests(std::uint32_t now) {
    for (PartState& state : parts_) {
        state.wantedAt = state.wanted > 0 || state.isShown ? now : state.wantedAt;
        state.wanted = 0;
        state.isShown = false;
        state.replaces = kNoPart;
    }
    frame = now;
    rays.clear();
    isLive = false;
}

PartState& Residency::add(const Request& request) {
    PartState& state = stateOf(request.part);
    state.wantedAt = frame;
    if (request.need == Need::shown) {
        state.isShown = true;
        return state;
    }
    const bool isFirst = state.wanted == 0;
    state.log2Pixels = isFirst ? request.log2Pixels : std::max(state.log2Pixels, request.log2Pixels);
    state.isOnlyStandIn = request.need == Need::standIn && (isFirst || state.isOnlyStandIn);
    state.showing = isFirst ? request.showing
                            : Showing{std::min(state.showing.dueIn, request.showing.dueIn),
                                      std::max(state.showing.lasts, request.showing.lasts),
                                      state.showing.expires && request.showing.expires};
    state.wanted = std::max(state.wanted, request.steps);
    state.isCoarsest = request.isCoarsest;
    state.replaces = request.replaces == kNoPart ? state.replaces : request.replaces;
    // A coarsest step is wanted at any size, so its request says little.
    if (request.steps > 1 || !request.isCoarsest)
        state.nearLog2Pixels =
            std::max(state.nearLog2Pixels, request.log2Pixels + 2 * std::log2(distanceOf(request.part)));
    return state;
}

PartState& Residency::stateOf(const Part& part) {
    const auto [place, isNew] = places_.try_emplace(part.id, static_cast<std::uint32_t>(parts_.size()));
    if (isNew) {
        const Extent extent = catalogue.extentOf(part);
        parts_.push_back(
            {.part = part,
             .page = part.page ? part.page->shared_from_this() : nullptr,
             .wantedAt = frame,
             .nearLog2Pixels = 2 * std::log2(std::max(glm::distance(extent.low, extent.high) / 2, 1e-30F))});
    }
    return parts_[place->second];
}

PartState* Residency::find(PartId id) {
    const auto found = id == kNoPart ? places_.end() : places_.find(id);
    return found == places_.end() ? nullptr : &parts_[found->second];
}

void Residency::forgetUnused() {
    for (std::size_t place = parts_.size(); place-- > 0;) {
        const PartState& state = parts_[place];
        if (state.held > 0 || state.wanted > 0 || state.granted > 0 || state.isBusy ||
            state.failedStep != PartState::kNotFailed)
            continue;
        std::swap(parts_[place], parts_.back());
        places_[parts_[place].part.id] = static_cast<std::uint32_t>(place);
        places_.erase(parts_.back().part.id);
        parts_.pop_back();
    }
}

float Residency::distanceOf(const Part& part) const {
    const Extent extent = catalogue.extentOf(part);
    float nearest = 1e30F;
    for (const ViewRay& ray : rays)
        nearest = std::min(nearest, glm::distance(ray.eye, extent.centre()));
    return std::min(std::max({1e-30F, nearest, glm::length(extent.half())}), 1e30F);
}

float Residency::angleTo(const Part& part) const {
    const Extent extent = catalogue.extentOf(part);
    float cosine = -1;
    for (const ViewRay& ray : rays) {
        const glm::vec3 way = extent.centre() - ray.eye;
        cosine = std::max(cosine, glm::dot(way, ray.forward) /
                                      std::max(glm::length(way), glm::length(extent.half())));
    }
    return std::acos(std::min(cosine, 1.0F));
}

Plan planResidency(std::span<Residency* const> assets, const ResidencyLimits& limits) {
    const std::uint64_t room = grant(assets, limits.cacheBytes);
    Plan plan{.loads = loadsOf(assets)};
    std::vector<Bid> unwanted;
    std::vector<Bid> idleLinked;
    for (std::uint32_t index = 0; index < assets.size(); ++index) {
        const Residency& asset = *assets[index];
        for (PartState& state : assets[index]->parts()) {
            for (int step = state.granted; step < std::max(state.held, state.coming); ++step) {
                if (state.part.kind == Part::Kind::nodePage)
                    plan.evictions.push_back({index, state.part.id});
                else if (state.part.kind != Part::Kind::linkedAsset)
                    unwanted.push_back({0, index, &state, step, bytesOfStep(asset, state, step)});
                else if (!state.isShown)
                    idleLinked.push_back({-static_cast<float>(asset.frame - state.wantedAt), index, &state, 0,
                                          asset.catalogue.linkedBytesOf(state.part)});
            }
        }
    }
    // A cache that has room holds many more parts than are wanted, and valuing them is most of a plan's time.
    std::uint64_t total = 0;
    for (const Bid& bid : unwanted)
        total += bid.bytes;
    if (total > room)
        for (Bid& bid : unwanted)
            bid.priority = valueOfUnwanted(*assets[bid.asset], *bid.state, bid.step, limits.eviction) +
                           (bid.state->isShown || bid.state->wanted > 0 ? kStillShown : 0);
    evictBeyond(unwanted, room, plan.evictions);
    evictBeyond(idleLinked, limits.idleLinkedBytes, plan.evictions);
    return plan;
}

} // namespace stipple::inline select
