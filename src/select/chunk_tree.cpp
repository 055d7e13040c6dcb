#include "select/chunk_tree.hpp"

#include "core/camera.hpp"

#include <algorithm>
#include <limits>

namespace stipple::inline select {
namespace {

Extent joined(const Extent& a, const Extent& b) {
    return {glm::min(a.low, b.low), glm::max(a.high, b.high), std::max(a.reach, b.reach)};
}

Overlap overlapOf(const Frustum& frustum, const Ball& ball) {
    Overlap overlap = Overlap::all;
    for (const Frustum::Side& side : frustum.sides) {
        const double inside =
            glm::dot(side.normal, ball.centre) + side.offset + ball.reach * side.reachFactor;
        if (inside < -ball.radius)
            return Overlap::none;
        if (inside < ball.radius)
            overlap = Overlap::some;
    }
    return overlap;
}

float roundedUp(double length) {
    return static_cast<float>(length * (1 + 1e-6));
}

Ball posed(const Ball& ball, const ChunkTree::Pose& pose) {
    return {pose.linear * ball.centre + pose.translation, roundedUp(ball.radius * pose.stretch),
            roundedUp(ball.reach * pose.reachScale)};
}

} // namespace

Overlap overlapOf(std::span<const Frustum> frusta, const Ball& ball) {
    Overlap overlap = Overlap::none;
    for (const Frustum& frustum : frusta)
        overlap = std::max(overlap, overlapOf(frustum, ball));
    return overlap;
}

// The same test as in render/passes/chunk_view.glsl, which gives the reasons.
Frustum::Frustum(const Camera& camera, const glm::dvec3& origin, double filterPixels) {
    const Lens lens = lensOf(camera);
    const glm::dvec2 first = (-filterPixels - lens.centre) / lens.focal;
    const glm::dvec2 last = (lens.size + filterPixels - lens.centre) / lens.focal;
    const glm::dvec2 slope = glm::max(glm::abs(lens.leastSlope), glm::abs(lens.greatestSlope));
    const bool orthographic = camera.projection == Projection::orthographic;
    const glm::dvec2 factor = orthographic ? glm::dvec2(1) : glm::sqrt(1.0 + slope * slope);

    const glm::dmat3 normalToWorld = glm::transpose(worldToCamera(camera));
    const auto side = [&](const glm::dvec3& normal, double offset, double reachFactor) {
        const glm::dvec3 turned = normalToWorld * normal;
        const double length = glm::length(turned);
        return Side{turned / length, (offset + glm::dot(turned, origin - toGlm(camera.position))) / length,
                    reachFactor / length};
    };
    const auto edge = [&](const glm::dvec2& inward, double place, double reachFactor) {
        return orthographic ? side({inward, 0}, place, reachFactor) : side({inward, place}, 0, reachFactor);
    };
    sides = {side({0, 0, 1}, -0.999 * camera.nearPlane, 0), edge({1, 0}, -first.x, factor.x),
             edge({-1, 0}, last.x, factor.x), edge({0, 1}, -first.y, factor.y),
             edge({0, -1}, last.y, factor.y)};
}

ChunkTree::ChunkTree(std::span<const Extent> chunks) {
    if (!chunks.empty())
        build(chunks, {0, static_cast<std::uint32_t>(chunks.size())});
}

Extent ChunkTree::build(std::span<const Extent> chunks, ChunkRun run) {
    const std::size_t index = nodes_.size();
    nodes_.emplace_back();
    Extent extent = chunks[run.first];
    if (run.count <= kLeafChunks) {
        for (const Extent& chunk : chunks.subspan(run.first, run.count))
            extent = joined(extent, chunk);
    } else {
        const std::uint32_t half = run.count / 2;
        extent = build(chunks, {run.first, half});
        extent = joined(extent, build(chunks, {run.first + half, run.count - half}));
    }
    // A centre that a float holds can serve as an anchor.
    const glm::dvec3 centre = extent.low / 2.0F + extent.high / 2.0F;
    const double radius =
        glm::length(glm::max(glm::dvec3(extent.high) - centre, centre - glm::dvec3(extent.low)));
    nodes_[index] = {
        {centre, roundedUp(radius), extent.reach}, run, static_cast<std::uint32_t>(nodes_.size())};
    return extent;
}

Ball ChunkTree::ball(const Pose& pose) const {
    return nodes_.empty() ? Ball{.radius = std::numeric_limits<float>::infinity()}
                          : posed(nodes_[0].ball, pose);
}

void ChunkTree::walk(const Pose& pose, std::span<const Frustum> frusta, std::vector<ChunkRun>& runs) const {
    const std::size_t earlierRuns = runs.size();
    for (std::size_t index = 0; index < nodes_.size();) {
        const Node& node = nodes_[index];
        const Overlap overlap = overlapOf(frusta, posed(node.ball, pose));
        if (overlap == Overlap::some && node.run.count > kLeafChunks) {
            ++index;
            continue;
        }
        index = node.next;
        if (overlap == Overlap::none)
            continue;
        if (runs.size() > earlierRuns && runs.back().first + runs.back().count == node.run.first)
            runs.back().count += node.run.count;
        else
            runs.push_back(node.run);
    }
}

} // namespace stipple::inline select
