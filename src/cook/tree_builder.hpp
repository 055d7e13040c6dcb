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
};

using OpenNodes = std::vector<OpenNode>;

/// A format says how large the nodes of a tree are, and what is stored for them. By default they are those of
/// a .stipple.
struct NodeFormat {
    /// A full leaf has this many splats. A parent has about as many, and a quarter of its children's.
    std::size_t splats = 4096;

    std::function<Bytes(Splats, const dot_stipple::NodeRecord&, const dot_stipple::Steps&)> encode =
        dot_stipple::encodeContent;

    /// Three full nodes get a parent, and two do not.
    std::size_t leastChildSplats() const { return splats * 5 / 2; }
};

/// Makes the nodes of a tree from the leaves up. Their content waits in a scratch file, which is source 0
/// of their trees. Any number of threads may use it, and no node depends on their order.
class TreeBuilder {
public:
    /// A root of no more splats than this is all that a scene needs from very far.
    static constexpr std::size_t kMostRootSplats = 16;

    /// Still splats are there for `period`. Moving ones may live for less.
    TreeBuilder(const MergeOptions& merging, TempFile& scratch, const Period& period, Job job,
                NodeFormat format = {})
        : format_(std::move(format)), merging_(merging), scratch_(scratch), period_(period),
          job_(std::move(job)) {}

    OpenNode leafOf(const Splats& splats);

    /// Returns the nodes, or their parent if they have enough splats for one.
    OpenNodes gather(OpenNodes nodes);

    /// Works like gather(), on the nodes of two neighbouring regions.
    OpenNodes join(OpenNodes front, OpenNodes back);

    /// Adds parents up to one root of at most `mostSplats` splats.
    dot_stipple::StoredTree finish(OpenNodes tops, std::size_t mostSplats = kMostRootSplats);

private:
    OpenNode nodeOf(const Splats& splats, const Period& period, bool isMerged);

    /// Returns one node.
    OpenNodes parentOf(OpenNodes children);

    NodeFormat format_;
    MergeOptions merging_;
    TempFile& scratch_;
    Period period_;
    Job job_;
};

/// Widens a parent's box, period and level to hold a child.
void cover(dot_stipple::NodeRecord& parent, const dot_stipple::NodeRecord& child);

/// Gives each node that has no filter scale that of its median child.
void inheritFilterScales(dot_stipple::StoredTree& tree);

} // namespace stipple::inline cooking
