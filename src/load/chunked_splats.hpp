#pragma once

#include "cook/partition.hpp"
#include "core/job.hpp"
#include "formats/sample.hpp"
#include "formats/splat_reader.hpp"
#include "load/chunk_source.hpp"
#include "load/wide_record.hpp"

namespace stipple::inline loading {

/// A source that has no chunks of its own, encoded as wide records and cut into compact ones.
class ChunkedSplats final : public ChunkSource {
public:
    /// A chunk is small enough to cull closely, and its splats share few bins.
    static constexpr std::uint32_t kChunkSplats = 256;

    static std::uint64_t chunksFor(std::uint64_t splats) {
        return (splats + kChunkSplats - 1) / kChunkSplats;
    }

    /// The chunks of a tree's node are ordered as AssetFacts::isOrdered says, and need no sample.
    enum class Of { source, node };

    /// Drains `reader`. `finestCount` is as for openChunks().
    ChunkedSplats(SplatReader& reader, const Job& job, std::uint64_t finestCount = 0, Of what = Of::source);

    /// Returns what is known before anything is read. The count is an upper bound.
    static AssetFacts factsOf(const StreamHeader& header);

    /// Returns the host memory that chunking such a source takes.
    static std::uint64_t bytesFor(const AssetFacts& facts);

    const AssetFacts& facts() const override { return facts_; }
    LevelCounts counts(std::size_t chunk) const override;
    ChunkShape read(std::size_t chunk, std::span<std::byte> records, std::span<std::byte> sh) override;
    std::vector<Surfel> sample() const override;

    /// Returns what a chunk would typically have, if these splats were part of a capture with `splats` in
    /// all.
    FilterScale typicalFilterScale(const Capture& capture, std::uint64_t splats) const;

private:
    void append(const Splats& batch);
    void orderChunks();
    std::span<const IndexedPoint> membersOf(std::size_t chunk) const;
    Region regionOf(std::size_t chunk) const;

    AssetFacts facts_;
    std::vector<WideRecord> records_;
    std::vector<std::uint32_t> sh_;

    /// The splats of a clip each have one of these too.
    struct Moving {
        MotionRecord record;
        Extent path;

        /// The splat shows for this share of the clip.
        float share;
    };
    std::vector<Moving> moving_;

    std::vector<IndexedPoint> order_;
    std::uint64_t finestCount_ = 0;
    TrainingPixels trainingPixels_;
    SplatSample sample_{kMostSurfels};
};

} // namespace stipple::inline loading
