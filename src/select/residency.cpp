#include "select/residency.hpp"

#include <algorithm>
#include <cmath>

namespace stipple::inline select {
namespace {

// Priorities are base-2 logarithms of pixels per byte. These lift whole classes above all others.
constexpr float kFirstStep = 400;
constexpr float kSurround = 200;
constexpr float kStandIn = 200;

/// A newcomer must be worth half as much again, or two parts would keep changing places.
constexpr float kIncumbency = 0.6F;

/// The first steps of parts out of view are kept, for quick turns, if they are this cheap.
constexpr std::uint64_t kMostSurroundBytes = 256 << 20;
constexpr std::uint64_t kCapacityPerSurroundByte = 4;

// For a step that nobody wants, in octaves of pixels per byte: what a radian to turn costs, an octave of its
// age, and an octave of being too coarse to be wanted again. They are fitted to made-up paths: through a grid
// of captures for chunks, and through a made-up site for leaves.
constexpr float kCostOfChunkAngle = 2;
constexpr float kCostOfLeafAngle = 0.7F;
constexpr float kCostOfAge = 0.06F;
constexpr float kCostOfCoarseness = 3;

/// A first step outlasts all others, even in an asset that no view looks at.
constexpr float kCoarsestCredit = 100;
constexpr float kLeastSpareWorth = -60;

/// A level is fetched on the way if it has this many times the bytes of the one shown, and the one wanted as
/// many times its own. Between closer ones it would only delay the last.
constexpr std::uint64_t kBridgeRatio = 8;

struct Claim {
    float priority;
    std::uint32_t asset;
    std::uint32_t part;
    int step;
    std::uint64_t bytes;
};

void sortByPriority(std::vector<Claim>& claims) {
    std::ranges::stable_sort(claims, std::greater(), &Claim::priority);
}

/// How many of the best claims fit in `room`, which they use up. If all do, they stay in their order.
std::size_t admit(std::vector<Claim>& claims, std::uint64_t& room) {
    std::uint64_t total = 0;
    for (const Claim& claim : claims)
        total += claim.bytes;
    if (total > room)
        sortByPriority(claims);
    std::size_t count = 0;
    for (; count < claims.size() && claims[count].bytes <= room; ++count)
        room -= claims[count].bytes;
    return count;
}

/// Of what is drawn at this step.
float log2BytesAt(const Catalogue& catalogue, std::uint32_t part, int step) {
    const Steps drawn = catalogue.isCumulative() ? stepsBefore(step + 1) : stepBit(step);
    return std::log2(static_cast<float>(catalogue.bytesOf({part, drawn})));
}

bool isFinest(const Catalogue& catalogue, std::uint32_t part, int step) {
    return step + 1 == std::ssize(catalogue.stepBytes(part));
}

float priorityOf(const Holdings& asset, std::uint32_t part, int step) {
    return asset.parts[part].worth -
           std::log2(static_cast<float>(asset.catalogue.bytesOf({part, stepsBefore(step + 1)})));
}

/// The steps by which a part climbs toward what is wanted.
Steps climbOf(const Holdings::Part& part, bool isCumulative) {
    const Steps usable = isCumulative ? stepsBefore(std::countr_zero(part.failed)) : ~part.failed;
    return stepsBefore(finestOf(part.wanted) + 1) & usable;
}

/// What is wanted and, for a live view that is far from having it, one level in between.
Steps stepsToFetch(const Holdings& asset, std::uint32_t number) {
    const Holdings::Part& part = asset.parts[number];
    if (asset.catalogue.isCumulative() || !asset.wantsSurround || part.wanted == 0)
        return part.wanted;
    const std::span bytes = asset.catalogue.stepBytes(number);
    const int finest = finestOf(part.wanted);
    const int shown = finestOf(part.held | 1);
    for (int step = finest - 1; step > shown && (part.coming & stepBit(finest)) == 0; --step)
        if (bytes[step] * kBridgeRatio <= bytes[finest] && (part.failed & stepBit(step)) == 0)
            return part.wanted | (bytes[step] >= kBridgeRatio * bytes[shown] ? stepBit(step) : 0);
    return part.wanted;
}

/// One claim for each step of the climb. A step that nobody wants for itself only stands in for the next,
/// which takes over its room.
void addClaims(const Holdings& asset, std::uint32_t index, std::uint32_t number, std::vector<Claim>& claims) {
    const Holdings::Part& part = asset.parts[number];
    const Steps climb = climbOf(part, asset.catalogue.isCumulative());
    const Steps fetched = stepsToFetch(asset, number);
    std::uint64_t standIn = 0;
    for (Steps left = climb; left != 0; left &= left - 1) {
        const int step = std::countr_zero(left);
        const std::uint64_t bytes = asset.catalogue.stepBytes(number)[step];
        const float bonus =
            (left == climb ? kFirstStep : 0) + (step <= finestOf(part.held | part.coming) ? kIncumbency : 0);
        claims.push_back(
            {priorityOf(asset, number, step) + bonus, index, number, step, bytes - std::min(bytes, standIn)});
        standIn = (fetched & stepBit(step)) != 0 ? 0 : std::max(standIn, bytes);
    }
}

std::vector<Claim> claimsOf(std::span<Holdings* const> assets, std::uint64_t capacity) {
    std::uint64_t surroundRoom = std::min(capacity / kCapacityPerSurroundByte, kMostSurroundBytes);
    std::vector<Claim> claims;
    for (std::uint32_t index = 0; index < assets.size(); ++index) {
        Holdings& asset = *assets[index];
        const bool surrounds = asset.wantsSurround && asset.catalogue.firstStepBytes() <= surroundRoom;
        surroundRoom -= surrounds ? asset.catalogue.firstStepBytes() : 0;
        for (std::uint32_t number = 0; number < asset.parts.size(); ++number) {
            Holdings::Part& part = asset.parts[number];
            part.granted = 0;
            if (part.wanted != 0)
                addClaims(asset, index, number, claims);
            else if (surrounds && (part.failed & 1) == 0)
                claims.push_back({kSurround, index, number, 0, asset.catalogue.stepBytes(number)[0]});
        }
    }
    return claims;
}

/// The coarsest step that is missing decides. The surround comes last, nearest first.
float urgencyOf(const Holdings& asset, const Slice& missing) {
    if (asset.parts[missing.part].wanted == 0)
        return -kSurround - std::log2(asset.distanceOf(missing.part));
    const int step = std::countr_zero(missing.steps);
    return priorityOf(asset, missing.part, step) + (step == 0 ? kFirstStep : 0);
}

} // namespace

Holdings::Holdings(const Catalogue& all) : catalogue(all), parts(all.size()) {
    for (std::uint32_t part = 0; part < all.size(); ++part)
        parts[part].nearWorth = 2 * std::log2(std::max(all.sphere(part).radius, 1e-30F));
}

void Holdings::beginWishes(std::uint32_t now) {
    for (Part& part : parts) {
        part.wantedAt = part.wanted != 0 ? now : part.wantedAt;
        part.wanted = 0;
    }
    frame = now;
    gazes.clear();
    densitySamples = 0;
    wantsSurround = false;
}

void Holdings::add(const Wish& wish) {
    const std::uint32_t number = wish.slice.part;
    Part& part = parts[number];
    part.worth = part.wanted != 0 ? std::max(part.worth, wish.worth) : wish.worth;
    part.wantedAt = frame;
    part.wanted |= wish.slice.steps;

    const int step = finestOf(wish.slice.steps);
    if (step <= 0)
        return;
    const float nearWorth = wish.worth + 2 * std::log2(distanceOf(number));
    if (catalogue.isCumulative()) {
        // A chunk is worth less while it is hidden or leaves the picture, which is how it was last seen.
        part.nearWorth = std::max(part.nearWorth, nearWorth);
        return;
    }
    part.nearWorth = nearWorth;
    if (!isFinest(catalogue, number, step))
        density = std::lerp(density, log2BytesAt(catalogue, number, step) - wish.worth,
                            1 / static_cast<float>(++densitySamples));
}

float Holdings::distanceOf(std::uint32_t part) const {
    const Catalogue::Sphere& sphere = catalogue.sphere(part);
    float nearest = 1e30F;
    for (const Gaze& gaze : gazes)
        nearest = std::min(nearest, glm::distance(gaze.eye, sphere.centre));
    return std::min(std::max({1e-30F, nearest, sphere.radius}), 1e30F);
}

float Holdings::angleTo(std::uint32_t part) const {
    const Catalogue::Sphere& sphere = catalogue.sphere(part);
    float cosine = -1;
    for (const Gaze& gaze : gazes) {
        const glm::vec3 way = sphere.centre - gaze.eye;
        cosine = std::max(cosine, glm::dot(way, gaze.forward) / std::max(glm::length(way), sphere.radius));
    }
    return std::acos(std::min(cosine, 1.0F));
}

float benefitPerByte(const Holdings& asset, std::uint32_t part, int step) {
    const Holdings::Part& state = asset.parts[part];
    const Catalogue& catalogue = asset.catalogue;
    const float pixels = std::max(state.nearWorth - 2 * std::log2(asset.distanceOf(part)), kLeastSpareWorth);
    const float bytes = log2BytesAt(catalogue, part, step);
    const float costOfAngle = catalogue.isCumulative() ? kCostOfChunkAngle : kCostOfLeafAngle;
    const float value = pixels - bytes - costOfAngle * asset.angleTo(part) -
                        kCostOfAge * std::log2(1 + static_cast<float>(asset.frame - state.wantedAt));
    if (step == 0)
        return value + kCoarsestCredit;
    if (catalogue.isCumulative() || isFinest(catalogue, part, step))
        return value;
    return value - kCostOfCoarseness * std::max(pixels + asset.density - bytes, 0.0F);
}

float nearness(const Holdings& asset, std::uint32_t part, int /*step*/) {
    return -std::log2(asset.distanceOf(part));
}

Plan planResidency(std::span<Holdings* const> assets, std::uint64_t capacity, SpareValue valueOf) {
    std::uint64_t room = capacity;
    std::vector<Claim> claims = claimsOf(assets, capacity);
    for (const Claim& claim : std::span(claims).first(admit(claims, room))) {
        Holdings::Part& part = assets[claim.asset]->parts[claim.part];
        part.granted = (part.granted & stepsToFetch(*assets[claim.asset], claim.part)) | stepBit(claim.step);
    }

    std::vector<Claim> missing;
    std::vector<Claim> spares;
    for (std::uint32_t index = 0; index < assets.size(); ++index) {
        const Holdings& asset = *assets[index];
        for (std::uint32_t number = 0; number < asset.parts.size(); ++number) {
            const Holdings::Part& part = asset.parts[number];
            if (const Steps steps = part.granted & ~(part.held | part.coming); steps != 0)
                missing.push_back({urgencyOf(asset, {number, steps}), index, number});
            // It is what the part shows until its own step has come.
            const float bonus = part.wanted != 0 && (part.granted & ~part.held) != 0 ? kStandIn : 0;
            for (Steps left = (part.held | part.coming) & ~part.granted; left != 0; left &= left - 1) {
                const int step = std::countr_zero(left);
                spares.push_back({valueOf(asset, number, step) + bonus, index, number, step,
                                  asset.catalogue.stepBytes(number)[step]});
            }
        }
    }

    Plan plan;
    sortByPriority(missing);
    for (const Claim& claim : missing) {
        const Holdings::Part& part = assets[claim.asset]->parts[claim.part];
        plan.loads.push_back({claim.asset, {claim.part, part.granted & ~(part.held | part.coming)}});
    }
    const std::span dropped = std::span(spares).subspan(admit(spares, room));
    std::ranges::sort(dropped, {}, [](const Claim& claim) { return std::pair(claim.asset, claim.part); });
    for (const Claim& claim : dropped) {
        if (plan.drops.empty() || plan.drops.back().asset != claim.asset ||
            plan.drops.back().slice.part != claim.part)
            plan.drops.push_back({claim.asset, {claim.part}});
        plan.drops.back().slice.steps |= stepBit(claim.step);
    }
    return plan;
}

} // namespace stipple::inline select
