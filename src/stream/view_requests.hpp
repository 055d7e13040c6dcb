#pragma once

#include "select/residency.hpp"

#include <glm/geometric.hpp>

#include <map>

namespace stipple::inline stream {

/// ChunkDemands holds what the GPU would have drawn of paged assets. It is kept as the GPU wrote it, so that
/// the drawing thread need not decode it.
struct ChunkDemands {
    /// Consecutive chunks of one asset, whose demands are consecutive too.
    struct Run {
        std::uint64_t asset;
        std::uint32_t firstChunk;
        std::uint32_t firstDemand;
        std::uint32_t count;

        bool operator==(const Run&) const = default;
    };

    std::vector<Run> runs;
    std::vector<std::uint32_t> demands;

    bool operator==(const ChunkDemands&) const = default;
};

/// All that one view wants of a scene's streamed assets.
struct ViewRequests {
    struct OfAsset {
        std::optional<ViewRay> ray;
        std::vector<Request> requests;
        std::vector<std::shared_ptr<const LookAhead>> ahead;

        /// Whether the view wants a coarse picture of the whole asset, in view or not.
        bool wantsCoarsest = false;

        /// A new ray alone is no reason to plan again.
        bool operator==(const OfAsset& other) const {
            return requests == other.requests && ahead == other.ahead && wantsCoarsest == other.wantsCoarsest;
        }
    };

    /// Of several entities of one asset, the nearest to the asset's `centre` counts.
    void addRay(std::uint64_t asset, const glm::vec3& centre, const ViewRay& ray) {
        std::optional<ViewRay>& nearest = assets[asset].ray;
        if (!nearest || glm::distance(ray.eye, centre) < glm::distance(nearest->eye, centre))
            nearest = ray;
    }

    /// The map has every streamed asset that the view draws, in sight or not, by its id.
    std::map<std::uint64_t, OfAsset> assets;

    ChunkDemands chunks;

    /// Keeps alive the nodes that are requested.
    std::vector<std::shared_ptr<NodePage>> pages;

    /// Whether further frames will follow from this one.
    bool isLive = false;

    Eviction eviction = Eviction::leastBenefit;

    bool operator==(const ViewRequests&) const = default;
};

} // namespace stipple::inline stream
