#pragma once

#include "cook/training_pixels.hpp"
#include "cook/tree_builder.hpp"
#include "cook/workspace.hpp"

#include <map>
#include <mutex>

namespace stipple::inline cooking {

/// Cooks the trees of one capture: the one of a still, or one for each cohort of a clip. Several may be
/// cooked at a time.
class Forest {
public:
    /// The trees' content goes to `scratch`. Progress counts up to `splats` in all their leaves.
    Forest(TempFile& scratch, int effort, std::uint64_t splats, Job job, NodeFormat format = {})
        : format_(std::move(format)), scratch_(scratch), effort_(effort), splats_(splats),
          job_(std::move(job)) {}

    /// Returns nothing if the stream has no splats. `reading` is told how far it has been read.
    std::optional<dot_stipple::StoredTree> cook(SplatReader& reader, const Period& period,
                                                std::size_t mostRootSplats, const Workspace& workspace,
                                                const Job& reading);

    /// `tree` holds all that has been cooked.
    void setFilterScales(dot_stipple::StoredTree& tree, const Capture& capture) const;

private:
    class TreeCook;

    void noteLeaf(const dot_stipple::NodeRecord& leaf, const Region& region);

    const NodeFormat format_;
    TempFile& scratch_;
    const int effort_;
    const std::uint64_t splats_;
    const Job job_;

    std::mutex mutex_;

    /// Each leaf's region is kept under the offset of its content.
    std::map<std::uint64_t, Region> regions_;
    std::uint64_t done_ = 0;
};

/// Returns the one tree of a still, with its filter scales, or nothing if it has no splats.
std::optional<dot_stipple::StoredTree> cookStill(SplatReader& reader, TempFile& scratch, int effort,
                                                 const Workspace& workspace, const Job& job,
                                                 const NodeFormat& format = {},
                                                 std::size_t mostRootSplats = TreeBuilder::kMostRootSplats);

} // namespace stipple::inline cooking
