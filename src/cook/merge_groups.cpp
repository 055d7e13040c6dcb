// Agglomerative clustering in rounds (Meister and Bittner, Parallel Locally-Ordered Clustering, 2018): each
// cluster looks for its best partner among its neighbours along a space-filling curve, and the cheapest pairs
// merge.

#include "cook/merge_groups.hpp"

#include "cook/merge_cost.hpp"
#include "cook/merge_moments.hpp"
#include "cook/partition.hpp"
#include "core/covariance.hpp"

#include <limits>
#include <numeric>

namespace stipple {
namespace {

struct Candidate {
    float cost;
    std::uint32_t cluster;
    std::uint32_t partner;
};

Cluster clusterOf(const Splat& splat) {
    const glm::mat3 c(covarianceOf(splat));
    constexpr float kTiny = 1e-24F;
    Cluster cluster{static_cast<float>(coverageOf(splat)) + kTiny,
                    splat.position[0],
                    splat.position[1],
                    splat.position[2],
                    c[0][0] + kTiny,
                    c[1][1] + kTiny,
                    c[2][2] + kTiny,
                    c[0][1],
                    c[0][2],
                    c[1][2],
                    kShDc * splat.dc[0],
                    kShDc * splat.dc[1],
                    kShDc * splat.dc[2]};
    cluster.logVolume = logVolumeOf(cluster);
    return cluster;
}

std::vector<Candidate> findPartners(const std::vector<Cluster>& clusters, std::size_t reach) {
    const auto count = static_cast<std::uint32_t>(clusters.size());
    std::vector<Candidate> best(count);
    for (std::uint32_t i = 0; i < count; ++i)
        best[i] = {std::numeric_limits<float>::max(), i, (i ^ 1) < count ? i ^ 1 : i - 1};
    for (std::uint32_t i = 0; i < count; ++i) {
        for (std::uint32_t j = i + 1; j < count && j <= i + reach; ++j) {
            const float cost = mergeCost(clusters[i], clusters[j]);
            if (cost < best[i].cost)
                best[i] = {cost, i, j};
            if (cost < best[j].cost)
                best[j] = {cost, j, i};
        }
    }
    return best;
}

} // namespace

Grouping groupSplats(const Splats& splats, std::size_t count, int effort, const Job& job) {
    std::vector<IndexedPoint> points(splats.size());
    for (std::uint32_t i = 0; i < points.size(); ++i)
        points[i] = {splats.items[i].position, i};
    partitionIntoRuns(points, 4);
    std::vector<Cluster> clusters;
    std::vector<std::uint32_t> firstSplat;
    for (const IndexedPoint& point : points) {
        clusters.push_back(clusterOf(splats.items[point.index]));
        firstSplat.push_back(point.index);
    }

    Grouping grouping{.groupOf = std::vector<std::uint32_t>(splats.size())};
    std::iota(grouping.groupOf.begin(), grouping.groupOf.end(), 0);
    std::vector<float> costSoFar(splats.size());
    while (clusters.size() > count) {
        job.progress(static_cast<double>(grouping.costs.size()) / static_cast<double>(splats.size() - count));
        std::vector<Candidate> candidates = findPartners(clusters, effort == 0 ? 4 : 24);
        std::ranges::stable_sort(candidates, {}, &Candidate::cost);
        candidates.resize((candidates.size() + 1) / 2);
        enum class Fate : std::uint8_t { single, grown, absorbed };
        std::vector<Fate> fates(clusters.size());
        for (const auto& [cost, a, b] : candidates) {
            if (fates[a] != Fate::single || fates[b] != Fate::single)
                continue;
            const auto [first, second] = std::minmax({firstSplat[a], firstSplat[b]});
            clusters[a] = unite(clusters[a], clusters[b]);
            fates[a] = Fate::grown;
            fates[b] = Fate::absorbed;
            firstSplat[a] = grouping.groupOf[second] = first;
            costSoFar[first] = std::max({cost, costSoFar[first], costSoFar[second]});
            grouping.costs.push_back(costSoFar[first]);
            if (splats.size() - grouping.costs.size() == count)
                break;
        }
        std::size_t kept = 0;
        for (std::size_t i = 0; i < clusters.size(); ++i) {
            clusters[kept] = clusters[i];
            firstSplat[kept] = firstSplat[i];
            kept += fates[i] != Fate::absorbed;
        }
        clusters.resize(kept);
    }

    // Each entry names an earlier splat of its group, or itself.
    std::uint32_t groups = 0;
    for (std::size_t i = 0; i < splats.size(); ++i)
        grouping.groupOf[i] = grouping.groupOf[i] == i ? groups++ : grouping.groupOf[grouping.groupOf[i]];
    return grouping;
}

} // namespace stipple
