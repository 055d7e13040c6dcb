#include "select/chunk_tree.hpp"

#include <algorithm>
#include <limits>

namespace stipple::inline select {
namespace {

float roundedUp(double length) {
    return static_cast<float>(length * (1 + 1e-6));
}

Ball posed(const Ball& ball, const ChunkTree::Pose& pose) {
    return {pose.linear * ball.centre + pose.translation, roundedUp(ball.radius * pose.stretch),
            roundedUp(ball.reach * pose.reachScale)};
}

} // namespace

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
    const glm::dvec3 centre = extent.centre();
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

void ChunkTree::walk(const Pose& pose, const Frusta& frusta, std::vector<ChunkRun>& runs) const {
    const std::size_t earlierRuns = runs.size();
    for (std::size_t index = 0; index < nodes_.size();) {
        const Node& node = nodes_[index];
        const Overlap overlap = frusta.overlapOf(posed(node.ball, pose));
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
