// Grouping is agglomerative clustering in rounds (Meister and Bittner, Parallel Locally-Ordered Clustering,
// 2018): each cluster looks for its best partner among its neighbours along a space-filling curve, and the
// cheapest pairs merge.

#include "cook/merge/groups.hpp"

#include "cook/merge/partners.hpp"
#include "core/radix_sort.hpp"

#include <algorithm>
#include <bit>
#include <numeric>

namespace stipple::inline cooking {
namespace {

struct Search {
    int reach;
    double share;       ///< This share of clusters, cheapest first, may merge in a round.
    int roundsPerCurve; ///< A new curve joins what the last one kept apart. 0 is never.
};

constexpr Search kQuick{.reach = 6, .share = 0.6, .roundsPerCurve = 0};
constexpr Search kThorough{.reach = 24, .share = 0.4, .roundsPerCurve = 2};
static_assert(kThorough.reach <= kMaxPartnerReach);

Cluster clusterOf(const Splat& splat, const Shape& shape) {
    const glm::vec3 position = safePositionOf(splat);
    const glm::vec3 colour = glm::clamp(kShDc * toGlm(splat.dc), -2.0F, 2.0F);
    const auto [xx, yy, zz, xy, xz, yz] = shape.covariance;
    return {shape.importance,
            position.x,
            position.y,
            position.z,
            {xx + shape.blur, yy + shape.blur, zz + shape.blur, xy, xz, yz},
            colour.r,
            colour.g,
            colour.b};
}

class Clustering {
public:
    Clustering(const Splats& splats, std::span<const Shape> shapes, std::span<const Drift> drifts)
        : drifts_(!drifts.empty()), earlierSplat_(splats.size()) {
        std::iota(earlierSplat_.begin(), earlierSplat_.end(), 0);
        clusters_.reserve(shapes.size());
        histories_.reserve(shapes.size());
        costs_.reserve(shapes.size());
        for (const Shape& shape : shapes) {
            clusters_.push_back(clusterOf(splats.items[shape.splat], shape));
            if (drifts_)
                clusters_.back().drift = drifts[shape.splat];
            histories_.push_back({.firstSplat = shape.splat});
        }
    }

    std::size_t size() const { return clusters_.size(); }

    void reorder(const glm::mat3& turn) {
        std::vector<IndexedPoint> points(size());
        for (std::uint32_t i = 0; i < size(); ++i)
            points[i] = {toArray(turn * glm::vec3(clusters_[i].x, clusters_[i].y, clusters_[i].z)), i};
        orderAlongCurve(points);
        std::vector<Cluster> clusters(size());
        std::vector<History> histories(size());
        for (std::size_t i = 0; i < size(); ++i) {
            clusters[i] = clusters_[points[i].index];
            histories[i] = histories_[points[i].index];
        }
        clusters_ = std::move(clusters);
        histories_ = std::move(histories);
    }

    /// Makes at least one merge, and at most `limit`.
    void mergeCheapest(const Search& search, std::size_t limit) {
        partners_.resize(size());
        findPartners(clusters_, drifts_, search.reach, partners_);
        byCost_.resize(size());
        for (std::size_t i = 0; i < size(); ++i)
            byCost_[i] = keyed(std::bit_cast<std::uint32_t>(partners_[i].cost) >> 15, i);
        sortByKey(byCost_, spare_, 16);
        byCost_.resize(1 + static_cast<std::size_t>(search.share * static_cast<double>(size())));

        fates_.assign(size(), Fate::single);
        for (const std::uint64_t entry : byCost_) {
            const std::uint32_t a = valueOf(entry);
            const std::uint32_t b = a + partners_[a].offset;
            if (fates_[a] != Fate::single || fates_[b] != Fate::single)
                continue;
            merge(a, b, partners_[a].cost);
            if (--limit == 0)
                break;
        }
        dropAbsorbed();
    }

    Grouping finish() && {
        std::vector<std::uint32_t>& groupOf = earlierSplat_;
        std::uint32_t groups = 0;
        for (std::size_t i = 0; i < groupOf.size(); ++i)
            groupOf[i] = earlierSplat_[i] == i ? groups++ : groupOf[earlierSplat_[i]];
        return {std::move(groupOf), std::move(costs_)};
    }

private:
    enum class Fate : std::uint8_t { single, grown, absorbed };

    struct History {
        std::uint32_t firstSplat = 0;
        float greatestCost = 0;
    };

    void merge(std::uint32_t a, std::uint32_t b, float cost) {
        const std::uint32_t first = std::min(histories_[a].firstSplat, histories_[b].firstSplat);
        earlierSplat_[std::max(histories_[a].firstSplat, histories_[b].firstSplat)] = first;
        costs_.push_back(std::max({cost, histories_[a].greatestCost, histories_[b].greatestCost}));
        histories_[a] = {first, costs_.back()};
        clusters_[a] =
            drifts_ ? unite<true>(clusters_[a], clusters_[b]) : unite<false>(clusters_[a], clusters_[b]);
        fates_[a] = Fate::grown;
        fates_[b] = Fate::absorbed;
    }

    void dropAbsorbed() {
        std::size_t kept = 0;
        for (std::size_t i = 0; i < fates_.size(); ++i) {
            clusters_[kept] = clusters_[i];
            histories_[kept] = histories_[i];
            kept += fates_[i] == Fate::absorbed ? 0 : 1;
        }
        clusters_.resize(kept);
        histories_.resize(kept);
    }

    bool drifts_;
    std::vector<Cluster> clusters_;
    std::vector<History> histories_;

    /// Each splat points to an earlier one of its cluster, or else to itself.
    std::vector<std::uint32_t> earlierSplat_;
    std::vector<float> costs_;

    // These arrays serve one round, and are members so that their memory is reused.
    std::vector<Partner> partners_;
    std::vector<std::uint64_t> byCost_, spare_;
    std::vector<Fate> fates_;
};

} // namespace

Grouping groupSplats(const Splats& splats, std::span<const Shape> shapes, std::size_t count, int effort,
                     const Job& job, std::span<const Drift> drifts) {
    const Search search = effort == 0 ? kQuick : kThorough;
    const glm::mat3 twist = glm::mat3_cast(glm::normalize(glm::quat(7, 2, 3, 5)));
    glm::mat3 turn(1);
    Clustering clustering(splats, shapes, drifts);
    for (int round = 1; clustering.size() > count; ++round) {
        const std::size_t wanted = clustering.size() - count;
        job.progress(1 - static_cast<double>(wanted) / static_cast<double>(splats.size() - count));
        // Near the end, smaller rounds leave the last merges to clusters that have only just formed.
        const std::size_t limit = effort == 0 ? wanted : std::max(wanted / 2, 1 + count / 16);
        clustering.mergeCheapest(search, std::min(limit, wanted));
        if (search.roundsPerCurve > 0 && round % search.roundsPerCurve == 0)
            clustering.reorder(turn *= twist);
    }
    return std::move(clustering).finish();
}

} // namespace stipple::inline cooking
