#include "formats/sog/nearest_vectors.hpp"

#include "core/simd_targets.hpp"

#include <algorithm>
#include <cmath>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "formats/sog/nearest_vectors.cpp"
#include <hwy/cache_control.h>
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace stipple::inline formats::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

/// Finds the least of `|v|^2 / 2 - v . (vector - origin)`, which orders the `v` as their distances do.
std::size_t nearestColumn(const NearestVectors::Row* coordinates, const float* halfSquares,
                          const float* origin, const float* vector, std::size_t width) {
    constexpr hn::CappedTag<float, 16> kFloats;
    constexpr std::size_t kAtOnce = 4;
    const std::size_t lanes = hn::Lanes(kFloats);
    alignas(64) NearestVectors::Row scores;
    auto least = hn::Zero(kFloats);
    for (std::size_t first = 0; first < scores.size(); first += kAtOnce * lanes) {
        // Without braces the array's own constructor runs, into which GCC cannot inline those of NEON
        // vectors.
        std::array<hn::Vec<decltype(kFloats)>, kAtOnce> sums{};
        for (std::size_t i = 0; i < kAtOnce; ++i)
            sums[i] = hn::Load(kFloats, halfSquares + first + i * lanes);
        for (std::size_t k = 0; k < width; ++k) {
            const auto component = hn::Set(kFloats, vector[k] - origin[k]);
            for (std::size_t i = 0; i < kAtOnce; ++i)
                sums[i] -= component * hn::Load(kFloats, &coordinates[k][first + i * lanes]);
        }
        for (std::size_t i = 0; i < kAtOnce; ++i) {
            hn::Store(sums[i], kFloats, &scores[first + i * lanes]);
            least = hn::IfThenElse(sums[i] < least, sums[i], least);
        }
    }
    least = hn::MinOfLanes(kFloats, least);
    for (std::size_t first = 0; first < scores.size(); first += lanes)
        if (const auto lane = hn::FindFirstTrue(kFloats, hn::Load(kFloats, &scores[first]) == least);
            lane >= 0)
            return first + lane;
    return 0;
}

} // namespace stipple::inline formats::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace stipple::inline formats {

HWY_EXPORT(nearestColumn);

// The loop keeps four sums side by side on every machine, so that the result is the same.
HWY_ATTR float squaredDistance(std::span<const float> a, std::span<const float> b) {
    namespace hn = hwy::HWY_NAMESPACE;
    constexpr hn::CappedTag<float, 4> kFour;
    std::array<float, 4> sums;
    const std::size_t whole = a.size() / 4 * 4;
    for (std::size_t lane = 0; lane < 4; lane += hn::Lanes(kFour)) {
        auto squares = hn::Zero(kFour);
        for (std::size_t k = lane; k < whole; k += 4) {
            const auto difference = hn::LoadU(kFour, &a[k]) - hn::LoadU(kFour, &b[k]);
            squares += difference * difference;
        }
        hn::StoreU(squares, kFour, &sums[lane]);
    }
    float sum = (sums[0] + sums[2]) + (sums[1] + sums[3]);
    for (std::size_t k = whole; k < a.size(); ++k)
        sum += (a[k] - b[k]) * (a[k] - b[k]);
    return sum;
}

void prefetchVector(std::span<const float> vector) {
    for (std::size_t k = 0; k < vector.size(); k += 16)
        hwy::Prefetch(&vector[k]);
    hwy::Prefetch(&vector.back());
}

// Spare columns repeat the origin, and never win since it comes first.
NearestVectors::NearestVectors(std::span<const float> vectors, std::size_t width,
                               std::span<const std::uint16_t> chosen)
    : width_(width) {
    std::copy_n(&vectors[chosen[0] * width], width, origin_.begin());
    std::fill_n(coordinates_.begin(), width, Row{});
    for (std::size_t i = 1; i < chosen.size(); ++i)
        for (std::size_t k = 0; k < width; ++k)
            coordinates_[k][i] = vectors[chosen[i] * width + k] - origin_[k];
    for (std::size_t k = 0; k < width; ++k)
        for (std::size_t i = 0; i < kMaxVectors; ++i)
            halfSquares_[i] += coordinates_[k][i] * coordinates_[k][i] / 2;
}

std::size_t NearestVectors::nearest(const float* vector) const {
    return HWY_DYNAMIC_DISPATCH(nearestColumn)(coordinates_.data(), halfSquares_.data(), origin_.data(),
                                               vector, width_);
}

} // namespace stipple::inline formats
#endif
