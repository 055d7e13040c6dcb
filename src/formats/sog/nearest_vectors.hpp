#pragma once

#include <stipple/splats.hpp>

#include <array>
#include <cstdint>
#include <span>

// These are the inner loops of clustering SH. Results are the same bits at every vector width.

namespace stipple::inline formats {

float squaredDistance(std::span<const float> a, std::span<const float> b);

/// Starts to bring a vector into the cache.
void prefetchVector(std::span<const float> vector);

/// Lays a few vectors out to be compared all at once with many others.
class NearestVectors {
public:
    static constexpr std::size_t kMaxVectors = 64;
    static constexpr std::size_t kMaxWidth = 3 * shCoefficientCount(kMaxShDegree);
    using Row = std::array<float, kMaxVectors>;

    /// Takes the `chosen` (1 to kMaxVectors) of `vectors`, which are `width` long each.
    NearestVectors(std::span<const float> vectors, std::size_t width, std::span<const std::uint16_t> chosen);

    /// Returns the place in `chosen` of the first that is nearest to `vector`.
    std::size_t nearest(const float* vector) const;

private:
    /// The first vector is the origin, so that close ones can be told apart however long they are.
    std::array<float, kMaxWidth> origin_;
    alignas(64) std::array<Row, kMaxWidth> coordinates_;
    alignas(64) Row halfSquares_{};
    std::size_t width_;
};

} // namespace stipple::inline formats
