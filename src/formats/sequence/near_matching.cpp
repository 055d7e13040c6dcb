// The formats round a rotation and an opacity in the same way whatever else the file holds. So candidates
// are grouped by those, and within a group they are looked up by their place along one direction.

#include "formats/sequence/near_matching.hpp"

#include "core/math.hpp"
#include "core/parallel.hpp"
#include "core/rounded.hpp"
#include "formats/ply/compressed_ply.hpp"
#include "formats/sog/writer.hpp"
#include "io/crc32.hpp"

#include <algorithm>
#include <numbers>

namespace stipple::inline formats {
namespace {

/// However coarse the format's grid, a splat may move by no more than this share of its longest axis.
constexpr float kMostShift = 0.05F;

/// These limits are about one step of the formats' codes. Tighter limits leave many still splats unmatched.
constexpr float kMostLogScaleChange = 0.02F;
constexpr float kMostColourChange = 1.5F / 255;

/// A SOG's palette is far coarser, but its errors differ from splat to splat and so cancel in a picture.
constexpr float kMostShChange = 12.0F / 255;

/// The candidates are shared among tasks by their hashes.
constexpr std::size_t kShares = 64;

/// This many neighbours are tried on each side.
constexpr std::ptrdiff_t kMostNeighbours = 8;

struct Candidate {
    std::uint32_t hash = 0;
    float place = 0;
    std::uint32_t row = 0;

    auto operator<=>(const Candidate&) const = default;
};

using Shares = std::array<std::vector<Candidate>, kShares>;

Shares candidatesIn(const Splats& splats, const std::function<bool(std::uint32_t row)>& isFree) {
    // No wall or floor is likely to lie across this direction.
    constexpr glm::vec3 kDirection(0.48F, 0.6F, 0.64F);
    Shares shares;
    for (std::uint32_t row = 0; row < splats.size(); ++row) {
        if (!isFree(row))
            continue;
        const Splat& splat = splats.items[row];
        const auto [w, x, y, z] = splat.rotation;
        const std::uint32_t hash = crc32Of(asBytes(std::array{w, x, y, z, splat.opacity}));
        shares[hash % kShares].push_back({hash, glm::dot(toGlm(splat.position), kDirection), row});
    }
    return shares;
}

/// The harmonics are orthonormal, so this is the mean square change of a channel over all directions.
float squaredChangeOfColour(std::span<const float> a, std::span<const float> b) {
    float squares = 0;
    for (std::size_t i = 0; i < a.size(); ++i)
        squares += (a[i] - b[i]) * (a[i] - b[i]);
    return squares * kShDc * kShDc / 3;
}

bool areNear(const IndexedFrame& before, std::size_t first, const IndexedFrame& after, std::size_t second) {
    const Splats& earlier = before.splats;
    const Splats& later = after.splats;
    const Splat& a = earlier.items[first];
    const Splat& b = later.items[second];
    const float reach = std::min(before.positionErrors[first] + after.positionErrors[second],
                                 kMostShift * rounded::exp(std::ranges::max(a.logScale)));
    if (a.rotation != b.rotation || a.opacity != b.opacity ||
        !(glm::distance(toGlm(a.position), toGlm(b.position)) <= reach))
        return false;
    for (int axis = 0; axis < 3; ++axis)
        if (std::abs(a.logScale[axis] - b.logScale[axis]) > kMostLogScaleChange)
            return false;
    return squaredChangeOfColour(a.dc, b.dc) <= kMostColourChange * kMostColourChange &&
           squaredChangeOfColour(earlier.shOf(first), later.shOf(second)) <= kMostShChange * kMostShChange &&
           std::ranges::equal(earlier.columnsOf(first), later.columnsOf(second));
}

Bounds boundsOfCentres(std::span<const Splat> splats) {
    Bounds bounds;
    for (const Splat& splat : splats)
        bounds.include(toArray(glm::dvec3(toGlm(splat.position))));
    return bounds;
}

} // namespace

// The error is at most half the diagonal of a cell of the format's grid.
std::vector<float> positionErrorsOf(const Splats& frame, std::string_view format) {
    std::vector<float> errors;
    if (format == "sog" || format == "streamed-sog") {
        const Bounds bounds = boundsOfCentres(frame.items);
        errors.resize(frame.size());
        parallelBlocks(frame.size(), 4096, [&](std::size_t begin, std::size_t end) {
            for (std::size_t i = begin; i < end; ++i)
                errors[i] =
                    static_cast<float>(sogStep(bounds, frame.items[i].position) * std::numbers::sqrt3 / 2);
        });
    } else if (format == "compressed-ply") {
        for (std::size_t first = 0; first < frame.size(); first += kCompressedPlyChunkSize) {
            const std::size_t count = std::min<std::size_t>(kCompressedPlyChunkSize, frame.size() - first);
            const Bounds box = boundsOfCentres(std::span(frame.items).subspan(first, count));
            const glm::dvec3 steps = (toGlm(box.max) - toGlm(box.min)) / glm::dvec3(2047, 1023, 2047);
            errors.resize(first + count, static_cast<float>(glm::length(steps) / 2));
        }
    }
    return errors;
}

void addNearMatches(const IndexedFrame& earlier, const IndexedFrame& later,
                    std::vector<std::uint32_t>& matches) {
    std::vector<std::uint8_t> isTaken(earlier.splats.size());
    for (const std::uint32_t match : matches)
        if (match != kNoMatch)
            isTaken[match] = 1;
    std::array<Shares, 2> sides;
    bothSides(true, [&](std::size_t side) {
        sides[side] =
            side == 0
                ? candidatesIn(earlier.splats, [&](std::uint32_t row) { return isTaken[row] == 0; })
                : candidatesIn(later.splats, [&](std::uint32_t row) { return matches[row] == kNoMatch; });
    });
    parallelTasks(kShares, [&](std::size_t share) {
        std::vector<Candidate>& candidates = sides[0][share];
        std::sort(candidates.begin(), candidates.end());
        for (const Candidate& wanted : sides[1][share]) {
            const std::ptrdiff_t middle =
                std::lower_bound(candidates.begin(), candidates.end(), wanted) - candidates.begin();
            for (std::ptrdiff_t step = 0; step < 2 * kMostNeighbours; ++step) {
                const std::ptrdiff_t i = step % 2 == 0 ? middle + step / 2 : middle - 1 - step / 2;
                if (i < 0 || i >= std::ssize(candidates) || candidates[i].hash != wanted.hash)
                    continue;
                if (const std::uint32_t row = candidates[i].row;
                    isTaken[row] == 0 && areNear(earlier, row, later, wanted.row)) {
                    isTaken[row] = 1;
                    matches[wanted.row] = row;
                    break;
                }
            }
        }
    });
}

} // namespace stipple::inline formats
