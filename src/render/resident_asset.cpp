#include "render/resident_asset.hpp"

#include "core/math.hpp"
#include "core/parallel.hpp"
#include "render/frame_data.h"
#include "render/shader_address.hpp"

#include <algorithm>
#include <cstring>
#include <string_view>

namespace stipple {
namespace {

using shader::kChunkSplats;

/// Chunks are allocated and uploaded this many at a time: all their records, then all their SH.
constexpr std::size_t kSegmentChunks = 1024;

std::uint64_t bytesPerSplat(int shDegree) {
    return sizeof(WideRecord) + sizeof(std::uint32_t) * wideShWords(shDegree);
}

std::uint64_t poolBytes(std::uint64_t splats, int shDegree) {
    const std::uint64_t chunks = (splats + kChunkSplats - 1) / kChunkSplats;
    return RangeAllocator::roundUp(splats * bytesPerSplat(shDegree)) +
           RangeAllocator::roundUp(chunks * sizeof(shader::Chunk));
}

template <typename T>
std::size_t hashOf(std::span<T> values) {
    return std::hash<std::string_view>{}({reinterpret_cast<const char*>(values.data()), values.size_bytes()});
}

/// Lays a segment out in `staging` as it will lie at `address`, and fills in its entries of the chunk table.
/// Returns a hash of its splats.
std::size_t stageSegment(const ChunkedSplats& splats, std::size_t firstChunk, std::size_t count,
                         std::byte* staging, std::uint64_t address, std::span<shader::Chunk> table) {
    const std::size_t words = wideShWords(splats.facts().shDegree);
    const std::span records(reinterpret_cast<WideRecord*>(staging), count);
    const std::span sh(reinterpret_cast<std::uint32_t*>(staging + records.size_bytes()), count * words);
    std::vector<std::size_t> hashes((count + kChunkSplats - 1) / kChunkSplats);
    parallelBlocks(count, kChunkSplats, [&](std::size_t begin, std::size_t end) {
        const std::size_t chunk = begin / kChunkSplats;
        const std::span ownRecords = records.subspan(begin, end - begin);
        const std::span ownSh = sh.subspan(begin * words, (end - begin) * words);
        const ChunkedSplats::Extent extent = splats.gather(firstChunk + chunk, ownRecords, ownSh);
        table[firstChunk + chunk] = {
            .low = {toGlm(extent.low), extent.reach},
            .high = {toGlm(extent.high), static_cast<float>(end - begin)},
            .records = toShaderAddress(address + begin * sizeof(WideRecord)),
            .sh = toShaderAddress(address + records.size_bytes() + begin * words * sizeof(std::uint32_t))};
        hashes[chunk] = hashOf(ownRecords) ^ hashOf(ownSh);
    });
    return hashOf(std::span(hashes));
}

} // namespace

std::uint64_t ResidentAsset::bytesFor(const StreamHeader& header) {
    return poolBytes(std::min<std::uint64_t>(header.maxCount, std::uint64_t{1} << 48),
                     std::min(header.shDegree, kMaxDrawnShDegree));
}

ResidentAsset::ResidentAsset(SplatReader& reader, const gpu::Device& device, Pool& pool, const Job& job) {
    const ChunkedSplats splats(reader, kChunkSplats, job.part(0, 0.85));
    facts_ = splats.facts();
    chunkCount_ = static_cast<std::uint32_t>(splats.chunkCount());
    if (chunkCount_ == 0)
        return;

    std::vector<shader::Chunk> table(chunkCount_);
    const std::uint64_t tableBytes = std::span(table).size_bytes();
    const std::uint64_t splatBytes = bytesPerSplat(facts_.shDegree);
    const std::uint64_t segmentSplats = std::min<std::uint64_t>(facts_.count, kSegmentChunks * kChunkSplats);
    const gpu::Buffer staging(device, std::max(segmentSplats * splatBytes, tableBytes), gpu::Memory::host);
    gpu::Commands commands(device);
    std::uint64_t bytesToCome = poolBytes(facts_.count, facts_.shDegree);
    const auto upload = [&](std::uint64_t bytes, const auto& stage) {
        const Pool::Allocation& allocation = allocations_.emplace_back(pool.allocate(bytes, bytesToCome));
        bytesToCome -= RangeAllocator::roundUp(bytes);
        stage(allocation.address());
        commands.begin();
        commands.copy({staging}, allocation.location(), bytes);
        commands.run();
    };

    const Job uploading = job.part(0.85, 1, "upload");
    for (std::uint64_t first = 0; first < facts_.count; first += segmentSplats) {
        const std::uint64_t count = std::min(segmentSplats, facts_.count - first);
        upload(count * splatBytes, [&](std::uint64_t address) {
            fingerprint_ = 31 * fingerprint_ + stageSegment(splats, first / kChunkSplats, count,
                                                            staging.mapped().data(), address, table);
        });
        uploading.progress(static_cast<double>(first + count) / static_cast<double>(facts_.count));
    }
    upload(tableBytes,
           [&](std::uint64_t) { std::memcpy(staging.mapped().data(), table.data(), tableBytes); });
}

} // namespace stipple
