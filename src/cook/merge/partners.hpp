#pragma once

#include "cook/merge/shapes.hpp"

namespace stipple::inline cooking {

/// A cluster holds the moments of some splats, each weighted by how much it matters.
struct Cluster {
    float weight;
    float x, y, z;
    Covariance covariance;
    float red, green, blue;
    Drift drift;
};

/// The weights of `a` and `b` must be positive. Without `kDrifts` their drifts are taken to be 0.
template <bool kDrifts>
inline Cluster unite(const Cluster& a, const Cluster& b) {
    const float weight = a.weight + b.weight;
    const float share = b.weight / weight;
    const float rest = 1 - share;
    const auto mix = [=](float ofA, float ofB) { return rest * ofA + share * ofB; };
    const float dx = b.x - a.x, dy = b.y - a.y, dz = b.z - a.z;
    const float spread = share * rest;
    const Covariance &p = a.covariance, &q = b.covariance;
    Cluster both{weight,
                 a.x + share * dx,
                 a.y + share * dy,
                 a.z + share * dz,
                 {mix(p.xx, q.xx) + spread * dx * dx, mix(p.yy, q.yy) + spread * dy * dy,
                  mix(p.zz, q.zz) + spread * dz * dz, mix(p.xy, q.xy) + spread * dx * dy,
                  mix(p.xz, q.xz) + spread * dx * dz, mix(p.yz, q.yz) + spread * dy * dz},
                 mix(a.red, b.red),
                 mix(a.green, b.green),
                 mix(a.blue, b.blue)};
    if constexpr (kDrifts) {
        // Splats that move apart cover the space between them, on average over time.
        const float vx = b.drift.x - a.drift.x, vy = b.drift.y - a.drift.y, vz = b.drift.z - a.drift.z;
        Covariance& c = both.covariance;
        c = {c.xx + spread * vx * vx, c.yy + spread * vy * vy, c.zz + spread * vz * vz,
             c.xy + spread * vx * vy, c.xz + spread * vx * vz, c.yz + spread * vy * vz};
        both.drift = {mix(a.drift.x, b.drift.x), mix(a.drift.y, b.drift.y), mix(a.drift.z, b.drift.z),
                      mix(a.drift.phase, b.drift.phase)};
    }
    return both;
}

struct Partner {
    float cost;          ///< Drawing the two as one Gaussian costs this, at least 0.
    std::int32_t offset; ///< The partner lies this far along the list from the cluster.
};

inline constexpr int kMaxPartnerReach = 32;

/// Finds for each of two or more clusters the cheapest to merge with, among the `reach` before and after it.
void findPartners(std::span<const Cluster> clusters, bool drifts, int reach, std::span<Partner> partners);

} // namespace stipple::inline cooking
