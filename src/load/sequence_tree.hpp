#pragma once

#include "formats/sample.hpp"
#include "load/tree_source.hpp"

namespace stipple::inline loading {

/// The files of a sequence as they are: each frame is one node, without levels. A part's id is its frame.
class SequenceTree final : public TreeSource {
public:
    /// Reads the header of every frame, and a few frames whole.
    SequenceTree(std::vector<std::string> frames, const ReadOptions& options, const Job& job);

    std::uint64_t largestFrame() const { return largestFrame_; }

    std::uint64_t batchOf(const Part& part, int /*step*/) const override { return part.id; }
    std::vector<Delivery> fetch(std::span<const Slice> slices, const Job& job) override;

    /// Each fetch opens its file anew.
    bool reopen(const Job& /*job*/) override { return false; }

    std::vector<Surfel> sample(const Job& /*job*/) override { return surfelsOf(sample_, {}); }

private:
    /// Returns the frame with the asset's origin and degree.
    std::unique_ptr<SplatReader> open(std::size_t frame, const Job& job) const;

    const std::vector<std::string> frames_;
    const ReadOptions options_;
    const JobControl control_;
    std::uint64_t largestFrame_ = 0;
    SplatSample sample_{kMostSurfels};
};

} // namespace stipple::inline loading
