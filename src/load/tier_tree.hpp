#pragma once

#include "load/cooked_index.hpp"
#include "load/ranged_file.hpp"
#include "load/tree_source.hpp"

#include <deque>

namespace stipple::inline loading {

/// A set of .untoldgs tiers that share one tree, as the cook writes them. The leaves of each tier are the
/// parents of the next finer tier's, so a view chooses a tier for each region.
class TierTree final : public TreeSource {
public:
    /// Reads the indexes of `files`, of which the finest is first. Returns null unless they share a tree.
    static std::shared_ptr<TierTree> open(std::span<const ResourcePtr> files, int maxShDegree,
                                          const Job& job);

    std::uint64_t bytesOf(const Part& part, int steps) const override;
    std::uint64_t batchOf(const Part& part, int step) const override;
    std::vector<Delivery> fetch(std::span<const Slice> slices, const Job& job) override;
    bool reopen(const Job& job) override;
    std::vector<Surfel> sample(const Job& job) override;

private:
    struct Tier {
        Tier(const ResourcePtr& opened, std::uint64_t finestCount, const Job& job);

        RangedFile file;
        const untoldgs::Index index;
        const CookedShapes shapes;
    };

    bool addLeaves(std::span<const std::uint32_t> places, int depth, std::vector<DraftNode>& leaves) const;
    Node nodeOf(std::size_t tier, const untoldgs::Node& leaf) const;
    std::span<const untoldgs::ChunkEntry> chunksOf(const Part& part) const;

    std::deque<Tier> tiers_;
};

} // namespace stipple::inline loading
