// The cost of a merge is Runnalls' bound on the divergence of the shapes (Kullback-Leibler Approach to
// Gaussian Mixture Reduction, 2007) plus Ward's measure of the colours. The loops are plain, and free of
// branches and library calls, so that the compiler vectorises them for each instruction set.

#include "cook/merge/partners.hpp"

#include "core/simd_targets.hpp"

#include <algorithm>
#include <bit>
#include <limits>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cook/merge/partners.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace stipple::inline cooking::HWY_NAMESPACE {
namespace {

/// The exact thickness of a thin splat cannot be seen, so each variance gains this share of their sum.
constexpr float kThickening = 0.02F;

/// A squared difference of colour has this weight, against a doubling of the covariance's determinant.
constexpr float kColourWeight = 20;

/// A squared difference of phase has this weight. Time is one more axis of the Gaussian, and this is the
/// slope of its logarithm.
constexpr float kPhaseWeight = 1.44F;

/// The result is continuous, and within 0.001 of the true logarithm.
HWY_INLINE float roughLog2(float value) {
    const auto bits = std::bit_cast<std::int32_t>(value);
    const float fraction = std::bit_cast<float>((bits & 0x007fffff) | 0x3f800000) - 1;
    return static_cast<float>((bits >> 23) - 127) +
           fraction * (1.42286530F + fraction * (-0.58208556F + fraction * 0.15922026F));
}

/// The matrix is scaled first, or its determinant would leave the range of floats.
HWY_INLINE float logDeterminant(const Covariance& c) {
    const float trace = c.xx + c.yy + c.zz;
    const float unit = 1 / trace;
    const float xx = c.xx * unit + kThickening, xy = c.xy * unit;
    const float yy = c.yy * unit + kThickening, xz = c.xz * unit;
    const float zz = c.zz * unit + kThickening, yz = c.yz * unit;
    return roughLog2(xx * (yy * zz - yz * yz) + xy * (2 * yz * xz - xy * zz) - xz * xz * yy) +
           3 * roughLog2(trace);
}

/// A strip holds consecutive clusters, as columns that fit the first-level cache.
template <bool kDrifts>
class Strip {
public:
    static constexpr int kLength = 256;

    /// Loops run over whole vectors, and on into the clusters that follow the strip.
    static constexpr int kPadded = kLength + kMaxPartnerReach;

    /// Takes the first kPadded clusters, or as many as there are.
    void load(std::span<const Cluster> clusters) {
        count_ = static_cast<int>(std::min<std::size_t>(clusters.size(), kPadded));
        const int filled = std::min(kPadded, wholeVectors(count_) + kMaxPartnerReach);
        for (int i = 0; i < filled; ++i) {
            const auto values =
                std::bit_cast<std::array<float, kAllColumns>>(clusters[std::min(i, count_ - 1)]);
            for (int column = 0; column < kColumns; ++column)
                columns_[column][i] = values[column];
        }
        for (int i = 0; i < filled; ++i)
            logDeterminants_[i] = logDeterminant(at(i).covariance);
    }

    /// Tries each of the first kLength clusters with those after it. `partners` starts where the strip does.
    void improve(int reach, std::span<Partner> partners) {
        costs_.fill(kInfinity);
        const int length = wholeVectors(std::min(count_, kLength));
        for (int offset = 1; offset <= reach && offset < count_; ++offset) {
            for (int i = 0; i < length; ++i)
                tried_[i] = cost(i, i + offset);
            std::fill(tried_.begin() + std::min(length, count_ - offset), tried_.begin() + length, kInfinity);
            keepCheaper(0, length, offset);
            keepCheaper(offset, length, -offset);
        }
        for (int i = 0; i < count_; ++i)
            if (costs_[i] < partners[i].cost)
                partners[i] = {std::max(0.0F, costs_[i]), offsets_[i]};
    }

private:
    static constexpr int kAllColumns = sizeof(Cluster) / sizeof(float);
    static constexpr int kColumns = kDrifts ? kAllColumns : offsetof(Cluster, drift) / sizeof(float);
    static constexpr float kInfinity = std::numeric_limits<float>::infinity();

    static int wholeVectors(int count) { return (count + 15) / 16 * 16; }

    HWY_INLINE Cluster at(int i) const {
        const auto& c = columns_;
        Cluster cluster{
            c[0][i],  c[1][i],  c[2][i], c[3][i], {c[4][i], c[5][i], c[6][i], c[7][i], c[8][i], c[9][i]},
            c[10][i], c[11][i], c[12][i]};
        if constexpr (kDrifts)
            cluster.drift = {c[13][i], c[14][i], c[15][i], c[16][i]};
        return cluster;
    }

    HWY_INLINE float cost(int i, int j) const {
        const Cluster a = at(i), b = at(j);
        const Cluster both = unite<kDrifts>(a, b);
        const float merged = logDeterminant(both.covariance);
        const float shape =
            a.weight * (merged - logDeterminants_[i]) + b.weight * (merged - logDeterminants_[j]);
        const float red = a.red - b.red, green = a.green - b.green, blue = a.blue - b.blue;
        const float colour = a.weight * (b.weight / both.weight) * (red * red + green * green + blue * blue);
        float cost = shape + kColourWeight * colour;
        if constexpr (kDrifts) {
            const float apart = a.drift.phase - b.drift.phase;
            cost += kPhaseWeight * a.weight * (b.weight / both.weight) * apart * apart;
        }
        return cost;
    }

    HWY_INLINE void keepCheaper(int first, int length, std::int32_t offset) {
        for (int i = 0; i < length; ++i) {
            const float tried = tried_[i], best = costs_[first + i];
            const std::int32_t cheaper = tried < best ? -1 : 0;
            offsets_[first + i] = (offset & cheaper) | (offsets_[first + i] & ~cheaper);
            costs_[first + i] = std::min(best, tried);
        }
    }

    alignas(64) std::array<std::array<float, kPadded>, kColumns> columns_;
    std::array<float, kPadded> logDeterminants_, tried_, costs_;
    std::array<std::int32_t, kPadded> offsets_{};
    int count_ = 0;
};

template <bool kDrifts>
void improveStrips(std::span<const Cluster> clusters, int reach, std::span<Partner> partners) {
    Strip<kDrifts> strip;
    for (std::size_t first = 0; first < clusters.size(); first += Strip<kDrifts>::kLength) {
        strip.load(clusters.subspan(first));
        strip.improve(reach, partners.subspan(first));
    }
}

} // namespace

void findPartnersInStrips(std::span<const Cluster> clusters, bool drifts, int reach,
                          std::span<Partner> partners) {
    (drifts ? improveStrips<true> : improveStrips<false>)(clusters, reach, partners);
}

} // namespace stipple::inline cooking::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace stipple::inline cooking {

HWY_EXPORT(findPartnersInStrips);

void findPartners(std::span<const Cluster> clusters, bool drifts, int reach, std::span<Partner> partners) {
    std::ranges::fill(partners, Partner{std::numeric_limits<float>::max(), -1});
    partners.front().offset = 1;
    HWY_DYNAMIC_DISPATCH(findPartnersInStrips)(clusters, drifts, reach, partners);
}

} // namespace stipple::inline cooking
#endif
