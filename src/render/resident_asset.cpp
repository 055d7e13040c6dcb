#include "render/resident_asset.hpp"

#include "core/parallel.hpp"
#include "render/shader_address.hpp"
#include "render/uploads.hpp"

#include <algorithm>
#include <numeric>

namespace stipple::inline render {
namespace {

/// Chunks are allocated and uploaded about this much at a time: all their records, then all their SH.
constexpr std::uint64_t kSegmentBytes = 16 << 20;

/// The offsets say where a chunk's records and its SH start among those of its segment.
struct Offsets {
    std::uint64_t records = 0;
    std::uint64_t sh = 0;
};

Offsets after(const Offsets& chunk, const LevelCounts& counts, const AssetFacts& facts) {
    return {chunk.records +
                std::reduce(counts.begin(), counts.end()) * (facts.recordBytes() + facts.motionBytes),
            chunk.sh + (counts[0] * facts.shBytes() + 15) / 16 * 16};
}

} // namespace

class ResidentAsset::Loading {
public:
    Loading(ResidentAsset& asset, ChunkSource& source, gpu::Device& device, Pool& pool)
        : asset_(asset), facts_(source.facts()), source_(source), device_(device), pool_(pool),
          commands_(device), chunks_(facts_.chunkCount), levels_(facts_.chunkCount * levelsOf(facts_)),
          extents_(facts_.chunkCount), hashes_(facts_.chunkCount) {}

    void run(const Job& job) {
        std::vector<std::vector<Offsets>> segments;
        for (std::size_t chunk = 0; chunk < chunks_.size(); ++chunk) {
            if (segments.empty() || bytesOf(segments.back()) >= kSegmentBytes)
                segments.push_back({Offsets{}});
            segments.back().push_back(after(segments.back().back(), source_.counts(chunk), facts_));
        }
        std::uint64_t stagingBytes = 0;
        bytesToCome_ = RangeAllocator::roundUp(tableBytes(facts_));
        for (const std::vector<Offsets>& segment : segments) {
            stagingBytes = std::max(stagingBytes, bytesOf(segment));
            bytesToCome_ += RangeAllocator::roundUp(bytesOf(segment));
        }
        staging_ = gpu::Buffer(device_, stagingBytes, gpu::Memory::host);

        std::size_t done = 0;
        for (const std::vector<Offsets>& segment : segments) {
            uploadSegment(done, segment);
            done += segment.size() - 1;
            job.progress(static_cast<double>(done) / static_cast<double>(chunks_.size()));
        }
        uploadTable();
        asset_.chunkTree_ = ChunkTree(extents_);
        asset_.fingerprint_ = hashOf(std::as_bytes(std::span(hashes_)));
    }

private:
    static std::uint64_t bytesOf(const std::vector<Offsets>& segment) {
        return segment.back().records + segment.back().sh;
    }

    const Pool::Allocation& allocate(std::uint64_t bytes) {
        const Pool::Allocation& allocation =
            asset_.allocations_.emplace_back(pool_.allocate(bytes, bytesToCome_));
        bytesToCome_ -= allocation.size();
        return allocation;
    }

    void stageChunk(std::size_t chunk, Offsets at, std::uint64_t address) {
        const LevelCounts counts = source_.counts(chunk);
        const std::span staged = staging_.mapped();
        const ChunkShape shape =
            source_.read(chunk, staged.subspan(at.records, after({}, counts, facts_).records),
                         staged.subspan(at.sh, counts[0] * facts_.shBytes()));
        chunks_[chunk] = chunkEntry(shape, counts, counts, 0);
        for (std::size_t level = 0; level < levelsOf(facts_); ++level) {
            levels_[chunk * levelsOf(facts_) + level] =
                levelEntry(shape, level, address + at.records, address + at.sh);
            at.records += counts[level] * facts_.recordBytes();
        }
        extents_[chunk] = shape.extent;
        hashes_[chunk] = shape.hash;
    }

    void uploadSegment(std::size_t firstChunk, const std::vector<Offsets>& segment) {
        const Pool::Allocation& allocation = allocate(bytesOf(segment));
        parallelTasks(segment.size() - 1, [&](std::size_t i) {
            stageChunk(firstChunk + i, {segment[i].records, segment.back().records + segment[i].sh},
                       allocation.address());
        });
        commands_.begin();
        commands_.copy({staging_}, allocation.location(), bytesOf(segment));
        commands_.run();
    }

    /// Uploads the chunks' entries, and then those of their levels.
    void uploadTable() {
        const Pool::Allocation& allocation = allocate(tableBytes(facts_));
        asset_.table_ = allocation.address();
        for (std::size_t chunk = 0; chunk < chunks_.size(); ++chunk)
            chunks_[chunk].levels = toShaderAddress(asset_.table_ + levelsOffset(facts_, chunk));
        Uploads uploads(device_);
        uploads.write(allocation.location(), std::as_bytes(std::span(chunks_)));
        uploads.write(allocation.location(levelsOffset(facts_, 0)), std::as_bytes(std::span(levels_)));
        for (std::size_t chunk = 0; chunk < chunks_.size() && facts_.isOrdered; ++chunk)
            uploads.survey(asset_.table_ + chunk * sizeof(shader::Chunk), asset_.format());
        uploads.run();
    }

    ResidentAsset& asset_;
    const AssetFacts& facts_;
    ChunkSource& source_;
    gpu::Device& device_;
    Pool& pool_;
    gpu::Commands commands_;
    gpu::Buffer staging_;
    std::uint64_t bytesToCome_ = 0;

    std::vector<shader::Chunk> chunks_;
    std::vector<shader::Level> levels_;
    std::vector<Extent> extents_;
    std::vector<std::size_t> hashes_;
};

ResidentAsset::ResidentAsset(ChunkSource& chunks, gpu::Device& device, Pool& pool, const Job& job)
    : GpuAsset(Kind::resident) {
    facts_ = chunks.facts();
    if (facts_.chunkCount == 0)
        return;
    Loading(*this, chunks, device, pool).run(job);
    sample_ = visibleOf(chunks.sample());
}

std::uint64_t ResidentAsset::bytesFor(const AssetFacts& facts) {
    return (facts.count + facts.coarseCount) * facts.recordBytes() +
           facts.count * (facts.motionBytes + facts.shBytes()) + tableBytes(facts);
}

std::uint64_t ResidentAsset::bytesHeld() const {
    return std::transform_reduce(allocations_.begin(), allocations_.end(), std::uint64_t{0}, std::plus(),
                                 [](const Pool::Allocation& allocation) { return allocation.size(); });
}

} // namespace stipple::inline render
