#pragma once

#include "cook/merge.hpp"
#include "formats/dot_stipple/codec.hpp"
#include "formats/dot_stipple/file.hpp"
#include "io/temp_file.hpp"

namespace stipple::inline cooking {

/// An open node has no parent yet, and keeps the splats of which the parent will be made.
struct OpenNode {
    dot_stipple::StoredTree tree;
    Splats splats;

    /// The residual is the sum of those of all the merges that led to the splats.
    double residual = 0;
};

using OpenNodes = std::vector<OpenNode>;

/// A format says how large the nodes of a tree are, and what is stored for them. By default they are those of
/// a .stipple.
struct NodeFormat {
    /// A full leaf has this many splats. A parent has a quarter of its children's, and about as many.
    std::size_t splats = 4096;

    /// A level of few splats is cut into smaller nodes, down to about this size, or half of it in a small
    /// capture. In whole ones a small budget would go half unused, and could not favour the parts that need
    /// it.
    std::size_t leastSplats = 512;

    /// An opacity above 1 gives a merged splat a solid core, and so sharper edges than widening it does.
    float maxOpacity = 3;

    std::function<Bytes(Splats, const dot_stipple::NodeRecord&, const dot_stipple::Steps&)> encode =
        dot_stipple::encodeContent;
};

/// Returns the fewest splats that get a parent of about `parentSplats`: three such nodes do, and two do not.
constexpr std::size_t leastChildSplats(std::size_t parentSplats) {
    return parentSplats * 5 / 2;
}

/// Makes the nodes of a tree from the leaves up. Their content waits in a scratch file, which is source 0
/// of their trees. Any number of threads may use it, and no node depends on their order.
class TreeBuilder {
public:
    /// A root of no more splats than this is all that a scene needs from very far.
    static constexpr std::size_t kMostRootSplats = 16;

    /// The capture has `splats` in all. Still ones are there for `period`, and moving ones may live for
    /// less.
    TreeBuilder(const MergeOptions& merging, TempFile& scratch, std::uint64_t splats, const Period& period,
                Job job, NodeFormat format = {})
        : format_(std::move(format)), merging_(merging), scratch_(scratch), splats_(splats), period_(period),
          job_(std::move(job)) {}

    OpenNode leafOf(const Splats& splats);

    /// Returns the nodes, or their highest ancestor that they have enough splats for.
    OpenNodes gather(OpenNodes nodes);

    /// Works like gather(), on the nodes of two neighbouring regions.
    OpenNodes join(OpenNodes front, OpenNodes back);

    /// Adds parents up to one root of at most `mostSplats` splats.
    dot_stipple::StoredTree finish(OpenNodes tops, std::size_t mostSplats = kMostRootSplats);

private:
    /// Returns the usual size of a node of that level.
    std::size_t nodeSplatsAt(int level) const;

    OpenNode nodeOf(const Splats& splats, const Period& period, bool isMerged);

    /// Returns one node.
    OpenNodes parentOf(OpenNodes children);

    NodeFormat format_;
    MergeOptions merging_;
    TempFile& scratch_;
    std::uint64_t splats_;
    Period period_;
    Job job_;
};

/// Widens a parent's box, period and level to hold a child.
void cover(dot_stipple::NodeRecord& parent, const dot_stipple::NodeRecord& child);

/// Gives each node that has no filter scale that of its median child.
void inheritFilterScales(dot_stipple::StoredTree& tree);

} // namespace stipple::inline cooking
