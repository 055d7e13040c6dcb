#pragma once

#include "cook/workspace.hpp"
#include "formats/sample.hpp"
#include "formats/splat_reader.hpp"
#include "io/temp_file.hpp"

namespace stipple::inline cooking {

/// A recording is a stream that has been read to its end, for a step that must see all of it before it can
/// pass any on. What exceeds the workspace's memory waits on disk.
class Recording final : public SplatReader {
public:
    Recording(SplatReader& reader, const Workspace& workspace, const Job& job);

    /// The header's `maxCount` is exact.
    const StreamHeader& header() const override { return header_; }

    /// Gives the batches back, once.
    bool read(Splats& batch) override;

    /// Shows each batch without its SH and columns. It may be called any number of times before read().
    void scan(const Job& job, const std::function<void(std::span<const Splat>)>& visit) const;

    /// The sample has up to kMostSurfels of the splats.
    const SplatSample& sample() const { return sample_; }

private:
    struct Batch {
        /// A batch that waits on disk has no splats here.
        Splats splats;
        std::size_t count = 0;
        std::optional<std::uint64_t> offset;
    };

    StreamHeader header_;
    SplatSample sample_{kMostSurfels};
    std::vector<Batch> batches_;
    std::optional<TempFile> spill_;
    std::size_t next_ = 0;
};

} // namespace stipple::inline cooking
