// The palette comes from weighted k-means, grown by splitting its worst clusters (Linde, Buzo and Gray,
// 1980). A splat is compared only with the entries near its own, so a round takes no longer as the palette
// grows. Each entry learns which are near from the lists of its neighbours (Dong, Moses and Li, NN-Descent,
// 2011).

#include "formats/sog/sh_palette.hpp"

#include "core/parallel.hpp"
#include "core/radix_sort.hpp"
#include "core/rounded.hpp"
#include "formats/sog/nearest_vectors.hpp"

#include <algorithm>
#include <bit>
#include <bitset>
#include <cmath>
#include <numbers>
#include <numeric>

namespace stipple::inline formats {
namespace {

/// Sizes count little: small splats are those that get looked at from close by. The mean is 1.
std::vector<float> weightsOf(const Splats& splats) {
    std::vector<float> weights(splats.size());
    for (std::size_t i = 0; i < weights.size(); ++i) {
        std::array logScale = splats.items[i].logScale;
        std::ranges::sort(logScale);
        const float logArea = std::clamp(logScale[1] + logScale[2], -40.0F, 40.0F);
        weights[i] = std::clamp(splats.items[i].opacity, 1e-3F, 1.0F) * rounded::exp(logArea / 4);
    }
    const double mean =
        std::accumulate(weights.begin(), weights.end(), 0.0) / static_cast<double>(weights.size());
    for (float& weight : weights)
        weight = static_cast<float>(weight / mean);
    return weights;
}

std::vector<float> vectorsOf(const Splats& splats, std::size_t width) {
    // The limit is far beyond any trained value, and safe to square.
    constexpr float kMaxCoefficient = 1e4F;
    std::vector<float> vectors(splats.size() * width);
    for (std::size_t i = 0; i < splats.size(); ++i)
        for (std::size_t k = 0; k < width; ++k)
            vectors[i * width + k] = std::clamp(splats.shOf(i)[k], -kMaxCoefficient, kMaxCoefficient);
    return vectors;
}

class Clustering {
public:
    Clustering(const Splats& splats, int degree)
        : width_(3 * shCoefficientCount(degree)), vectors_(vectorsOf(splats, width_)),
          weights_(weightsOf(splats)), labels_(splats.size()), members_(splats.size()), centres_(width_),
          clusters_{{.neighbours = {0}}} {
        recentre();
    }

    std::size_t size() const { return clusters_.size(); }

    /// Returns the weighted mean square error of one coefficient.
    double meanSquareError() const {
        double sum = 0;
        for (const Cluster& cluster : clusters_)
            sum += cluster.error;
        return sum / static_cast<double>(labels_.size() * width_);
    }

    /// Halves up to `count` clusters, those with the most error.
    void splitWorst(std::size_t count) {
        const std::vector<std::uint16_t> parents = addTwins(count, &Cluster::error);
        parallelBlocks(parents.size(), 4, [&](std::size_t begin, std::size_t end) {
            for (std::size_t i = begin; i < end; ++i)
                halve(parents[i]);
        });
    }

    /// Gives up to `count` splats, those furthest from their entries, entries of their own.
    void isolateStrays(std::size_t count) {
        for (Cluster& cluster : clusters_)
            cluster.strayError = 0;
        for (std::uint32_t i = 0; i < labels_.size(); ++i) {
            Cluster& cluster = clusters_[labels_[i]];
            for (std::size_t k = 0; k < width_; ++k) {
                if (const double error = std::abs(vectorOf(i)[k] - centreOf(labels_[i])[k]);
                    error > cluster.strayError) {
                    cluster.stray = i;
                    cluster.strayError = error;
                }
            }
        }
        for (const std::uint16_t parent : addTwins(count, &Cluster::strayError))
            std::ranges::copy(vectorOf(clusters_[parent].stray), centreOf(clusters_[parent].twin).begin());
    }

    /// Runs one round of Lloyd's algorithm.
    void refine(const Job& job) {
        std::vector<Neighbours> found(size());
        parallelBlocks(size(), 1 + size() / 256, [&](std::size_t begin, std::size_t end) {
            job.throwIfCancelled();
            for (std::size_t c = begin; c < end; ++c) {
                found[c] = findNeighbours(c);
                NearestVectors table(centres_, width_, found[c]);
                const auto members = membersOf(c);
                for (std::size_t i = 0; i < members.size(); ++i) {
                    prefetch(members, i);
                    labels_[members[i]] = found[c][table.nearest(vectorOf(members[i]).data())];
                }
            }
        });
        for (std::size_t c = 0; c < size(); ++c) {
            clusters_[c].neighbours = std::move(found[c]);
            clusters_[c].twin = 0;
        }
        ++round_;
        recentre();
    }

    /// Drops unused entries, and numbers the rest as the splats first use them, which compresses better.
    ShPalette finish() && {
        ShPalette palette{.rmsError = std::sqrt(meanSquareError())};
        std::vector<int> numbers(size(), -1);
        for (std::uint16_t& label : labels_) {
            if (numbers[label] < 0) {
                numbers[label] = static_cast<int>(palette.entries.size() / width_);
                palette.entries.insert(palette.entries.end(), centreOf(label).begin(), centreOf(label).end());
            }
            label = static_cast<std::uint16_t>(numbers[label]);
        }
        palette.labels = std::move(labels_);
        return palette;
    }

private:
    using Neighbours = std::vector<std::uint16_t>;
    using Vector = std::array<float, 3 * shCoefficientCount(kMaxShDegree)>;

    struct Cluster {
        std::uint32_t firstMember = 0, memberCount = 0;
        Neighbours neighbours;  ///< The nearest clusters include this one.
        std::uint16_t twin = 0; ///< The twin split off since the last round, or is 0.
        double error = 0;
        std::uint32_t stray = 0; ///< This member has the greatest error in one coefficient.
        double strayError = 0;   ///< That member has this error.
    };

    std::span<const float> vectorOf(std::uint32_t splat) const {
        return std::span(vectors_).subspan(splat * width_, width_);
    }
    std::span<float> centreOf(std::size_t c) { return std::span(centres_).subspan(c * width_, width_); }

    std::span<const std::uint32_t> membersOf(std::size_t c) const {
        return std::span(members_).subspan(clusters_[c].firstMember, clusters_[c].memberCount);
    }

    /// Members lie all over memory.
    void prefetch(std::span<const std::uint32_t> members, std::size_t i) const {
        const std::size_t ahead = &members[i] - members_.data() + 6;
        if (ahead < members_.size())
            prefetchVector(vectorOf(members_[ahead]));
    }

    /// Lists each cluster's members, and moves it to their mean.
    void recentre() {
        for (Cluster& cluster : clusters_)
            cluster.memberCount = 0;
        for (const std::uint16_t label : labels_)
            ++clusters_[label].memberCount;
        std::vector<std::uint32_t> next(size());
        for (std::uint32_t c = 0, first = 0; c < size(); first += clusters_[c++].memberCount)
            next[c] = clusters_[c].firstMember = first;
        for (std::uint32_t i = 0; i < labels_.size(); ++i)
            members_[next[labels_[i]]++] = i;
        parallelBlocks(size(), 1 + size() / 256, [&](std::size_t begin, std::size_t end) {
            for (std::size_t c = begin; c < end; ++c)
                measure(c);
        });
    }

    void measure(std::size_t c) {
        Cluster& cluster = clusters_[c];
        const auto members = membersOf(c);
        const auto centre = centreOf(c);
        Vector mean{};
        double weight = 0;
        for (std::size_t i = 0; i < members.size(); ++i) {
            prefetch(members, i);
            weight += weights_[members[i]];
            const auto share = static_cast<float>(weights_[members[i]] / weight);
            const float* vector = vectorOf(members[i]).data();
            for (std::size_t k = 0; k < width_; ++k)
                mean[k] += share * (vector[k] - mean[k]);
        }
        if (!members.empty())
            std::copy_n(mean.begin(), width_, centre.begin());
        cluster.error = 0;
        for (std::size_t i = 0; i < members.size(); ++i) {
            prefetch(members, i);
            cluster.error += weights_[members[i]] * squaredDistance(vectorOf(members[i]), centre);
        }
    }

    /// Copies the clusters with the most `need`, and returns which those were.
    std::vector<std::uint16_t> addTwins(std::size_t count, double Cluster::* need) {
        std::vector<std::uint16_t> parents(size());
        std::iota(parents.begin(), parents.end(), 0);
        std::erase_if(parents,
                      [&](std::size_t c) { return clusters_[c].*need == 0 || clusters_[c].memberCount < 2; });
        std::ranges::stable_sort(parents, std::greater{}, [&](std::size_t c) { return clusters_[c].*need; });
        parents.resize(std::min({parents.size(), count, kMaxShPaletteEntries - size()}));
        centres_.resize((size() + parents.size()) * width_);
        for (const std::uint16_t parent : parents) {
            std::ranges::copy(centreOf(parent), centreOf(size()).begin());
            clusters_[parent].twin = static_cast<std::uint16_t>(size());
            clusters_.push_back({.neighbours = clusters_[parent].neighbours});
        }
        return parents;
    }

    /// Runs two-means on a sample of the members, from the centre and the member that adds most to the error.
    void halve(std::size_t c) {
        constexpr std::size_t kSample = 256;
        const auto members = membersOf(c);
        const std::size_t stride = 1 + members.size() / kSample;
        const std::array halves{centreOf(c), centreOf(clusters_[c].twin)};
        std::uint32_t seed = members[0];
        float greatest = 0;
        for (std::size_t i = 0; i < members.size(); i += stride) {
            const float error = weights_[members[i]] * squaredDistance(vectorOf(members[i]), halves[0]);
            if (error > greatest) {
                seed = members[i];
                greatest = error;
            }
        }
        for (std::size_t k = 0; k < width_; ++k)
            halves[1][k] += (vectorOf(seed)[k] - halves[1][k]) / 16;
        for (int pass = 0; pass < 3; ++pass) {
            std::array<Vector, 2> sums{};
            std::array<float, 2> weights{};
            for (std::size_t i = 0; i < members.size(); i += stride) {
                const auto vector = vectorOf(members[i]);
                const bool side = squaredDistance(vector, halves[1]) < squaredDistance(vector, halves[0]);
                weights[side] += weights_[members[i]];
                for (std::size_t k = 0; k < width_; ++k)
                    sums[side][k] += weights_[members[i]] * vector[k];
            }
            for (int side = 0; side < 2; ++side)
                for (std::size_t k = 0; k < width_ && weights[side] > 0; ++k)
                    halves[side][k] = sums[side][k] / weights[side];
        }
    }

    /// Returns this cluster and its twin, then the nearest among its neighbours, their twins, and the
    /// neighbours of one of them.
    Neighbours findNeighbours(std::size_t c) {
        std::bitset<kMaxShPaletteEntries> seen;
        seen[c] = true;
        std::vector<std::uint64_t> candidates{c};
        const auto consider = [&](std::uint16_t other) {
            if (seen[other])
                return;
            seen[other] = true;
            candidates.push_back(other);
            prefetchVector(centreOf(other));
        };
        consider(clusters_[c].twin);
        const std::size_t offered = candidates.size();
        const Neighbours& known = clusters_[c].neighbours;
        for (const std::uint16_t neighbour : known) {
            consider(neighbour);
            consider(clusters_[neighbour].twin);
        }
        std::ranges::for_each(clusters_[known[(7 * round_ + 1) % known.size()]].neighbours, consider);

        // A twin may lie far off, where it has claimed members; it must be offered to them all the same.
        for (std::uint64_t& entry : std::span(candidates).subspan(offered))
            entry = keyed(std::bit_cast<std::uint32_t>(squaredDistance(centreOf(entry), centreOf(c))) >> 15,
                          entry);
        std::vector<std::uint64_t> spare;
        sortByKey(candidates, spare, 16);
        Neighbours nearest(std::min(candidates.size(), NearestVectors::kMaxVectors));
        for (std::size_t i = 0; i < nearest.size(); ++i)
            nearest[i] = static_cast<std::uint16_t>(valueOf(candidates[i]));
        return nearest;
    }

    std::size_t width_;
    std::vector<float> vectors_;
    std::vector<float> weights_;
    std::vector<std::uint16_t> labels_;
    std::vector<std::uint32_t> members_; ///< They are listed cluster by cluster.
    std::vector<float> centres_;
    std::vector<Cluster> clusters_;
    std::size_t round_ = 0;
};

} // namespace

ShPalette findShPalette(const Splats& splats, int degree, const Job& job) {
    // The basis is orthonormal, so the mean square over the sphere is the sum of squares divided by 4 pi.
    const double allowed = kShPaletteColourError * kShPaletteColourError * 4 * std::numbers::pi /
                           static_cast<double>(shCoefficientCount(degree));
    constexpr std::size_t kLeastEntries = 64;
    constexpr std::size_t kMostBySplitting = kMaxShPaletteEntries * 15 / 16;

    Clustering clustering(splats, degree);
    for (std::size_t size = 0; size < clustering.size() && clustering.size() < kMostBySplitting;) {
        size = clustering.size();
        job.progress(std::log2(size) / std::log2(2 * kMaxShPaletteEntries));
        const double excess = clustering.meanSquareError() / allowed;
        if (excess <= 1 && size >= kLeastEntries)
            break;
        // The square error falls about as the cube root of the size, and faster once clusters are tiny.
        const double shared = 1 - static_cast<double>(size) / static_cast<double>(splats.size());
        const double growth =
            size < kLeastEntries ? 1 : std::clamp((excess * excess - 1) * shared * shared, 0.08, 0.7);
        clustering.splitWorst(
            std::min(static_cast<std::size_t>(growth * static_cast<double>(size)), kMostBySplitting - size));
        clustering.refine(job);
    }
    // A mean that is good enough still leaves a few splats plainly wrong.
    const std::size_t strays =
        std::min(clustering.size() / 12, (kMaxShPaletteEntries - clustering.size()) / 3);
    for (int round = 0; round < 3; ++round) {
        clustering.isolateStrays(strays);
        clustering.refine(job);
    }
    return std::move(clustering).finish();
}

} // namespace stipple::inline formats
