#pragma once

#include "select/catalogue.hpp"

#include <unordered_map>

// The planner decides what to load and what to evict. It knows no device, socket or clock, and its cost
// follows the parts that are requested or resident, not those that there are.

namespace stipple::inline select {

struct PartState {
    static constexpr std::uint8_t kNotFailed = UINT8_MAX;

    Part part;

    /// Keeps the part's node alive.
    std::shared_ptr<NodePage> page;

    /// These count steps: those that are resident, those that will be when the fetch under way has come,
    /// those that views want, and those that the last plan has room for.
    std::uint8_t held = 0;
    std::uint8_t coming = 0;
    std::uint8_t wanted = 0;
    std::uint8_t granted = 0;

    /// This step is the first that could not be read.
    std::uint8_t failedStep = kNotFailed;

    /// Whether the part is in a fetch, even one that is no longer wanted.
    bool isBusy = false;

    /// These sum up the present requests.
    bool isShown = false;
    bool isCoarsest = false;
    bool isOnlyStandIn = false;
    PartId replaces = kNoPart;
    Showing showing;

    /// Whether the last plan has room for a finer level in place of this stand-in.
    bool isReplaced = false;

    /// These two date from when the part was last wanted.
    float log2Pixels = 0;
    std::uint32_t wantedAt = 0;

    /// This is log2 of the most pixels that the part has stood for, as if from a distance of 1. A part stands
    /// for fewer while it is hidden or leaves the picture, which is how it is last seen.
    float nearLog2Pixels = 0;

    /// The link keeps a resident page of nodes, or a linked asset, alive.
    std::shared_ptr<void> link;

    /// Whether it is coarsest, and small enough to be worth having for every moment of a clip. A whole frame
    /// of a sequence is not.
    bool isCheapCoarsest() const {
        constexpr std::uint64_t kMostSplats = 16384;
        return isCoarsest && (part.kind != Part::Kind::content || part.node().splats <= kMostSplats);
    }
};

/// The parts of one asset that are requested, on their way, resident or known to have failed.
class Residency {
public:
    explicit Residency(const Catalogue& all) : catalogue(all) {}

    /// Forgets what was wanted. `now` counts frames.
    void beginRequests(std::uint32_t now);

    /// `rays` must be set first.
    PartState& add(const Request& request);

    /// References to states last until a part is added or forgotten.
    PartState& stateOf(const Part& part);
    PartState* find(PartId id);
    const PartState* find(PartId id) const { return const_cast<Residency*>(this)->find(id); }
    std::span<PartState> parts() { return parts_; }

    /// Forgets the parts of which nothing is left to know.
    void forgetUnused();

    /// Returns the distance from the nearest eye, which is never less than the part's radius.
    float distanceOf(const Part& part) const;

    /// Returns the least angle between the part and where a view looks.
    float angleTo(const Part& part) const;

    const Catalogue& catalogue;
    std::uint32_t frame = 0;
    std::vector<ViewRay> rays;

    /// Whether a live view draws the asset. It may turn to any part, so the coarsest of all are loaded.
    bool isLive = false;

private:
    std::vector<PartState> parts_;
    std::unordered_map<PartId, std::uint32_t> places_;
};

/// Parts that no view wants are evicted in one of these orders.
enum class Eviction {
    /// Parts go first if, for each byte, the fewest pixels would wait for them after a turn.
    leastBenefit,
    farthest,
};

struct ResidencyLimits {
    /// At most this many bytes may be held or coming after the plan is carried out.
    std::uint64_t cacheBytes = 0;

    /// The linked assets that no view wants may take this many bytes.
    std::uint64_t idleLinkedBytes = 0;

    Eviction eviction = Eviction::leastBenefit;
};

struct Plan {
    struct Move {
        std::uint32_t asset = 0;
        PartId part = kNoPart;

        /// The part is to have this many steps after the move.
        int steps = 0;
    };

    /// The loads are all that is granted and neither held nor coming, the most urgent first.
    std::vector<Move> loads;

    std::vector<Move> evictions;
};

/// Sets what is granted of each part.
Plan planResidency(std::span<Residency* const> assets, const ResidencyLimits& limits);

} // namespace stipple::inline select
