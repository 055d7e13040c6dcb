#include "select/leaf_tree.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

namespace stipple::inline select {
namespace {

/// Fewer leaves than this are tested one by one.
constexpr std::uint32_t kFewLeaves = 8;

/// In a leaf's half sizes. The nearest point of a box that the eye is in says nothing of its splats.
constexpr float kLeastDistance = 0.25F;

/// More than any other leaf has.
constexpr float kSkyWorth = 24;

Overlap overlapOf(std::span<const LeafTree::Viewer> viewers, const glm::vec3& centre, const glm::vec3& half) {
    Overlap most = Overlap::none;
    for (const LeafTree::Viewer& viewer : viewers) {
        // How far its innermost and outermost corners are inside the side that leaves them least.
        float innermost = 0;
        float outermost = 0;
        for (const auto& [inward, offset, spread] : viewer.sides) {
            const float inside = glm::dot(inward, centre) + offset;
            const float radius = glm::dot(spread, half);
            innermost = std::min(innermost, inside + radius);
            outermost = std::min(outermost, inside - radius);
        }
        most = std::max(most, innermost < 0 ? Overlap::none : outermost < 0 ? Overlap::some : Overlap::all);
    }
    return most;
}

/// Within 0.01, and finite for any bits.
float quickLog2(float value) {
    const auto bits = std::bit_cast<std::uint32_t>(value);
    const float fraction = static_cast<float>(bits & 0x7FFFFF) * 0x1p-23F;
    return static_cast<float>(static_cast<int>(bits >> 23 & 255) - 127) +
           fraction * (1.3466F - 0.3466F * fraction);
}

void setBits(std::vector<std::uint64_t>& words, std::uint32_t first, std::uint32_t count) {
    while (count > 0) {
        const std::uint32_t here = std::min(count, 64 - first % 64);
        words[first / 64] |= ~std::uint64_t{0} >> (64 - here) << first % 64;
        first += here;
        count -= here;
    }
}

} // namespace

LeafTree::Viewer::Viewer(const Camera& camera, const Transform& assetToWorld, double stretch)
    : isOrthographic(camera.projection == Projection::orthographic) {
    constexpr double kFilterPixels = 8;
    const glm::dmat3 linear = toGlm(assetToWorld.linear);
    const glm::dvec3 origin = toGlm(assetToWorld.translation);
    eye = std::isnormal(glm::determinant(linear)) ? glm::inverse(linear) * (toGlm(camera.position) - origin)
                                                  : glm::dvec3(0);
    focalLength = static_cast<float>(camera.fy * (isOrthographic ? stretch : 1));
    const Frustum frustum(camera, origin, kFilterPixels);
    for (std::size_t i = 0; i < sides.size(); ++i) {
        const glm::vec3 normal = frustum.sides[i].normal * linear;
        sides[i] = {normal, static_cast<float>(frustum.sides[i].offset), glm::abs(normal)};
    }
}

LeafTree::LeafTree(std::span<const LeafInput> leaves) {
    for (const LeafInput& leaf : leaves)
        addLeaf(leaf);

    std::vector<Step*> byLevel;
    for (Step& step : steps_)
        byLevel.push_back(&step);
    std::ranges::stable_sort(byLevel, {}, &Step::level);
    for (Step* step : byLevel) {
        step->chunks = {static_cast<std::uint32_t>(chunkCount_), (step->splats - 1) / kChunkSplats + 1};
        chunkCount_ += step->chunks.count;
    }

    const auto bounded = static_cast<std::uint32_t>(
        std::ranges::count_if(leaves, [](const LeafInput& leaf) { return !leaf.bounds.empty(); }));
    if (bounded > 0)
        build(0, bounded);
}

void LeafTree::addLeaf(const LeafInput& input) {
    Leaf leaf{.log2Area = kSkyWorth,
              .firstStep = static_cast<std::uint32_t>(steps_.size()),
              .stepCount = static_cast<std::uint32_t>(input.levels.size())};
    if (!input.bounds.empty()) {
        const glm::dvec3 low = glm::clamp(toGlm(input.bounds.min), -1e15, 1e15);
        const glm::dvec3 high = glm::clamp(toGlm(input.bounds.max), -1e15, 1e15);
        const glm::dvec3 size = high - low;
        const glm::dvec3 sides = glm::max(size, std::max({size.x, size.y, size.z, 1e-9}) / 100);
        leaf.box = {(low + high) / 2.0, sides / 2.0};
        leaf.leastSquaredDistance = kLeastDistance * kLeastDistance * glm::dot(leaf.box.half, leaf.box.half);
        // The mean of a box's outline over all directions.
        leaf.log2Area =
            static_cast<float>(std::log2(glm::dot(sides, glm::dvec3(sides.y, sides.z, sides.x)) / 2));
    }
    leaves_.push_back(leaf);
    float spacing = std::numeric_limits<float>::infinity();
    for (const auto& [level, splats] : input.levels) {
        steps_.push_back({.splats = splats, .level = level, .coarserSpacing = spacing});
        spacing = std::min(spacing, (leaf.log2Area - std::log2(static_cast<float>(splats))) / 2);
    }
}

LeafTree::Node LeafTree::build(std::uint32_t firstLeaf, std::uint32_t leafCount) {
    const std::size_t index = nodes_.size();
    nodes_.emplace_back();
    glm::vec3 low(std::numeric_limits<float>::max());
    glm::vec3 high = -low;
    glm::vec3 largestHalf(0);
    const auto include = [&](const Box& box, const glm::vec3& half) {
        low = glm::min(low, box.centre - box.half);
        high = glm::max(high, box.centre + box.half);
        largestHalf = glm::max(largestHalf, half);
    };
    if (leafCount <= kFewLeaves) {
        for (const Leaf& leaf : std::span(leaves_).subspan(firstLeaf, leafCount))
            include(leaf.box, leaf.box.half);
    } else {
        const std::uint32_t half = leafCount / 2;
        for (const Node& child : {build(firstLeaf, half), build(firstLeaf + half, leafCount - half)})
            include(child.box, child.largestHalf);
    }
    return nodes_[index] = {{(low + high) / 2.0F, (high - low) / 2.0F},
                            largestHalf,
                            firstLeaf,
                            leafCount,
                            static_cast<std::uint32_t>(nodes_.size())};
}

/// In two loops, of which the second runs on vectors.
void LeafTree::findZooms(const Viewer& viewer, std::uint32_t first, std::span<float> zooms) const {
    for (std::size_t i = 0; i < zooms.size(); ++i) {
        const Leaf& leaf = leaves_[first + i];
        float squaredDistance = 0;
        for (int axis = 0; axis < 3; ++axis) {
            const float outside = std::abs(viewer.eye[axis] - leaf.box.centre[axis]) - leaf.box.half[axis];
            // Twice its positive part, without a branch.
            const float gap = outside + std::abs(outside);
            squaredDistance += gap * gap / 4;
        }
        zooms[i] = viewer.isOrthographic ? 1 : std::max(squaredDistance, leaf.leastSquaredDistance);
    }
    const float log2FocalLength = std::log2(viewer.focalLength);
    for (float& zoom : zooms)
        zoom = log2FocalLength - quickLog2(zoom) / 2;
    for (std::size_t sky = std::max(firstSky(), first); sky < first + zooms.size(); ++sky)
        zooms[sky - first] = 0;
}

void LeafTree::walk(std::span<const Viewer> viewers, float margin, std::vector<std::uint64_t>& inView) const {
    inView.assign((size() + 63) / 64, 0);
    for (std::size_t index = 0; index < nodes_.size();) {
        const Node& node = nodes_[index];
        const Overlap overlap =
            overlapOf(viewers, node.box.centre, node.box.half + 2 * margin * node.largestHalf);
        if (overlap == Overlap::some && node.leafCount > kFewLeaves) {
            ++index;
            continue;
        }
        index = node.next;
        if (overlap == Overlap::all)
            setBits(inView, node.firstLeaf, node.leafCount);
        if (overlap != Overlap::some)
            continue;
        for (std::uint32_t leaf = node.firstLeaf; leaf < node.firstLeaf + node.leafCount; ++leaf) {
            const Box& box = leaves_[leaf].box;
            if (overlapOf(viewers, box.centre, (1 + 2 * margin) * box.half) != Overlap::none)
                setBits(inView, leaf, 1);
        }
    }
    setBits(inView, firstSky(), size() - firstSky());
}

} // namespace stipple::inline select
