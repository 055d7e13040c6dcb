#pragma once

#include "load/chunk_steps.hpp"
#include "load/cooked_index.hpp"
#include "load/ranged_file.hpp"
#include "load/stream_source.hpp"

namespace stipple::inline loading {

/// A .untoldgs file, read by range. Its parts are its chunks, and a slice is of one level.
class CookedPages final : public StreamSource {
public:
    /// Reads the index alone. `finestCount` is as for openChunks().
    CookedPages(const ResourcePtr& file, int maxShDegree, std::uint64_t finestCount, const Job& job);

    ChunkSteps stepsOf(PartId chunk) const { return ChunkSteps(countsOf(index_, chunk)); }
    ChunkShape shape(PartId chunk) const { return shapes_.of(chunk); }

    std::uint64_t bytesOf(const Part& part, int steps) const override;
    Extent extentOf(const Part& part) const override;
    std::uint64_t batchOf(const Part& part, int step) const override;
    std::vector<Delivery> fetch(std::span<const Slice> slices, const Job& job) override;
    bool reopen(const Job& job) override;
    std::vector<Surfel> sample(const Job& job) override;

private:
    /// The CRCs cover a chunk's first `splats` records, and their SH.
    struct Checked {
        std::uint32_t splats = 0;
        std::uint32_t records = 0;
        std::uint32_t sh = 0;
    };

    struct Ranks {
        std::size_t level;
        std::uint32_t begin;
        std::uint32_t end;
    };

    CookedPages(const ResourcePtr& file, const ByteSourcePtr& bytes, int maxShDegree,
                std::uint64_t finestCount, const Job& job);

    Ranks ranksOf(const Slice& slice) const;
    void verify(const Delivery& delivery);

    RangedFile file_;
    const untoldgs::Index index_;
    const CookedShapes shapes_;
    std::vector<Checked> checked_;
};

} // namespace stipple::inline loading
