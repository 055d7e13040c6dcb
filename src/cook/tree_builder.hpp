#pragma once

#include "cook/merge.hpp"
#include "formats/dot_stipple/file.hpp"
#include "io/temp_file.hpp"

namespace stipple::inline cooking {

/// A node without a parent so far, and its splats, of which the parent will be made.
struct OpenNode {
    dot_stipple::StoredTree tree;
    Splats splats;
};

using OpenNodes = std::vector<OpenNode>;

/// Makes the nodes of a .stipple from the leaves up. Their content waits in a scratch file, which is source 0
/// of their trees. Any number of threads may use it, and no node depends on their order.
class TreeBuilder {
public:
    /// The splats of a full leaf. A parent has about as many, and a quarter of its children's.
    static constexpr std::size_t kNodeSplats = 4096;

    /// Three full nodes get a parent, and two do not.
    static constexpr std::size_t kLeastChildSplats = kNodeSplats * 5 / 2;

    /// The scratch file lies on the disk of `beside`.
    TreeBuilder(const MergeOptions& merging, const std::string& beside, Job job)
        : merging_(merging), scratch_(beside), job_(std::move(job)) {}

    const TempFile& scratch() const { return scratch_; }

    OpenNode leafOf(const Splats& splats);

    /// Returns the nodes of two neighbouring regions, or their parent once they have enough splats for one.
    OpenNodes join(OpenNodes front, OpenNodes back);

    /// Adds parents up to one root of a few splats, which is all that a scene needs from very far.
    dot_stipple::StoredTree finish(OpenNodes tops);

private:
    OpenNode nodeOf(const Splats& splats, bool isMerged);

    /// Returns one node.
    OpenNodes parentOf(OpenNodes children);

    MergeOptions merging_;
    TempFile scratch_;
    Job job_;
};

/// Gives each node that has no filter scale that of its median child.
void inheritFilterScales(dot_stipple::StoredTree& tree);

} // namespace stipple::inline cooking
