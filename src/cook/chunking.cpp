// A chunk's positions are stored as fractions of its box, and it is culled and budgeted by that box, so one
// floater would cost all the other splats of a chunk their precision. Each chunk of a k-d tree therefore
// turns its strays out, and the strays of all chunks are then cut in the same way.

#include "cook/chunking.hpp"

#include "core/parallel.hpp"
#include "core/quantile.hpp"

#include <algorithm>
#include <cmath>

namespace stipple::inline cooking {
namespace {

/// The core of a chunk is this share of its points, nearest its middle. The share is under a half, so that a
/// chunk that spans two clusters has its core in one.
constexpr double kCoreShare = 0.4;

/// A point is a stray beyond this many times the core's radius. An evenly filled chunk reaches 1.4 to 2.5.
constexpr float kStrayDistance = 8;

/// Strays are grouped in shells around the other points, so that near ones do not share a chunk with far
/// ones. The first reaches this many times the median distance of all points from their middle.
constexpr float kFirstShell = 3;
constexpr float kShellRatio = 6;

/// Each shell, and each further round of turning strays out within it, may add a chunk that is almost empty.
constexpr int kMaxShells = 5;
constexpr int kRoundsPerShell = 2;

constexpr std::size_t kMinParallelRun = 1 << 14;

struct Cut {
    ChunkPartition tree;
    std::vector<IndexedPoint> strays;
};

/// Returns the distance along the axis on which it is greatest, since that is what stretches a box.
float distanceBetween(const std::array<float, 3>& a, const std::array<float, 3>& b) {
    return std::max({std::abs(a[0] - b[0]), std::abs(a[1] - b[1]), std::abs(a[2] - b[2])});
}

std::vector<float> distancesFrom(const std::array<float, 3>& centre, std::span<const IndexedPoint> points) {
    std::vector<float> distances(points.size());
    for (std::size_t i = 0; i < points.size(); ++i)
        distances[i] = distanceBetween(points[i].position, centre);
    return distances;
}

float nthSmallest(std::vector<float> values, std::ptrdiff_t n) {
    selectNth(std::span(values), n);
    return values[n];
}

void addChunk(std::span<const IndexedPoint> points, bool keepStrays, Cut& cut) {
    // The middle itself may lie in empty space between clusters.
    const std::array<float, 3> middle = middleOf(points);
    const std::array<float, 3> centre =
        std::ranges::min(points, {}, [&](const IndexedPoint& point) {
            return std::pair(distanceBetween(point.position, middle), point.index);
        }).position;
    const std::vector<float> distances = distancesFrom(centre, points);

    // Most chunks have no stray, which is quicker to count than the core's radius is to find.
    const auto coreSize = static_cast<std::ptrdiff_t>(kCoreShare * static_cast<double>(points.size())) + 1;
    float reach = std::ranges::max(distances);
    if (!keepStrays && coreSize > 1 &&
        std::ranges::count_if(distances, [&](float d) { return d * kStrayDistance < reach; }) >= coreSize)
        reach = kStrayDistance * nthSmallest(distances, coreSize - 1);

    ChunkMembers& members = cut.tree.chunks.emplace_back();
    members.reserve(points.size());
    for (std::size_t i = 0; i < points.size(); ++i) {
        if (distances[i] <= reach)
            members.push_back(points[i].index);
        else
            cut.strays.push_back(points[i]);
    }
    std::ranges::sort(members);
    cut.tree.pointCount += members.size();
}

/// Returns one leaf if both are leaves and their chunks fit in one.
ChunkPartition join(ChunkPartition front, ChunkPartition back) {
    ChunkPartition both{front.pointCount + back.pointCount};
    if (front.children.empty() && back.children.empty() &&
        front.chunks.size() + back.chunks.size() <= ChunkPartition::kMaxLeafChunks) {
        both.chunks = std::move(front.chunks);
        std::ranges::move(back.chunks, std::back_inserter(both.chunks));
    } else {
        both.children.push_back(std::move(front));
        both.children.push_back(std::move(back));
    }
    return both;
}

Cut cutEvenly(std::span<IndexedPoint> points, std::size_t chunkSize, bool keepStrays) {
    std::array<Cut, 2> halves;
    if (points.size() <= chunkSize) {
        addChunk(points, keepStrays, halves[0]);
        return std::move(halves[0]);
    }
    const std::size_t front = (points.size() + chunkSize - 1) / chunkSize / 2 * chunkSize;
    splitOff(points, front);
    bothSides(points.size() >= kMinParallelRun, [&](std::size_t side) {
        halves[side] =
            cutEvenly(side == 0 ? points.first(front) : points.subspan(front), chunkSize, keepStrays);
    });
    std::ranges::copy(halves[1].strays, std::back_inserter(halves[0].strays));
    return {join(std::move(halves[0].tree), std::move(halves[1].tree)), std::move(halves[0].strays)};
}

ChunkPartition cutInRounds(std::span<IndexedPoint> points, std::size_t chunkSize, int roundsLeft) {
    Cut cut = cutEvenly(points, chunkSize, roundsLeft == 0);
    if (cut.strays.empty())
        return std::move(cut.tree);
    return join(std::move(cut.tree), cutInRounds(cut.strays, chunkSize, roundsLeft - 1));
}

/// Cuts the points within `reach` of `centre` apart from those in each wider shell.
ChunkPartition cutInShells(std::span<IndexedPoint> points, std::size_t chunkSize,
                           const std::array<float, 3>& centre, float reach, int shellsLeft) {
    const std::span<IndexedPoint> outer = std::ranges::partition(points, [&](const IndexedPoint& point) {
        return shellsLeft == 0 || distanceBetween(point.position, centre) <= reach;
    });
    const auto cutInner = [&] {
        return cutInRounds(points.first(points.size() - outer.size()), chunkSize, kRoundsPerShell);
    };
    const auto cutOuter = [&] {
        return cutInShells(outer, chunkSize, centre, kShellRatio * reach, shellsLeft - 1);
    };
    if (outer.empty())
        return cutInner();
    return outer.size() == points.size() ? cutOuter() : join(cutInner(), cutOuter());
}

} // namespace

std::vector<ChunkMembers> ChunkPartition::allChunks() && {
    for (ChunkPartition& child : children)
        std::ranges::move(std::move(child).allChunks(), std::back_inserter(chunks));
    return std::move(chunks);
}

ChunkPartition cutIntoChunks(std::vector<IndexedPoint> points, std::size_t chunkSize) {
    Cut cut = cutEvenly(points, chunkSize, false);
    if (cut.strays.empty())
        return std::move(cut.tree);
    const std::array<float, 3> centre = middleOf(points);
    const float reach = kFirstShell * nthSmallest(distancesFrom(centre, points), std::ssize(points) / 2);
    return join(std::move(cut.tree), cutInShells(cut.strays, chunkSize, centre, reach, kMaxShells - 1));
}

} // namespace stipple::inline cooking
