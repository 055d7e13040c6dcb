#pragma once

#include "formats/dot_stipple/file.hpp"
#include "load/ranged_file.hpp"
#include "load/tree_source.hpp"

namespace stipple::inline loading {

/// A .stipple, read by range. A part's id is the offset of its node's record, plus 1 for a page of children.
class DotStippleTree final : public TreeSource {
public:
    /// Reads the header, the manifest and the root page.
    DotStippleTree(const ResourcePtr& opened, const ReadOptions& options, const Job& job);

    std::uint64_t batchOf(const Part& part, int step) const override;
    std::vector<Delivery> fetch(std::span<const Slice> slices, const Job& job) override;
    bool reopen(const Job& job) override;
    std::vector<Surfel> sample(const Job& job) override;

private:
    RangedFile bytes_;
    const dot_stipple::File file_;

    /// The coarsest content lies at this offset of the body.
    std::uint64_t firstContent_ = UINT64_MAX;
};

} // namespace stipple::inline loading
