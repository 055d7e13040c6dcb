#pragma once

#include "core/job.hpp"
#include "formats/splat_reader.hpp"
#include "load/chunked_splats.hpp"
#include "render/pool.hpp"

#include <vector>

namespace stipple {

/// An asset whose every chunk is in the pool.
class ResidentAsset {
public:
    ResidentAsset(SplatReader& reader, const gpu::Device& device, Pool& pool, const Job& job);

    /// What the pool must hold for such a stream.
    static std::uint64_t bytesFor(const StreamHeader& header);

    const AssetFacts& facts() const { return facts_; }
    std::uint32_t chunkCount() const { return chunkCount_; }

    /// The address of the chunk table.
    std::uint64_t chunks() const { return allocations_.back().address(); }

    /// A hash of the splats, which orders assets whatever order they were loaded in.
    std::size_t fingerprint() const { return fingerprint_; }

private:
    AssetFacts facts_;
    std::uint32_t chunkCount_ = 0;
    std::size_t fingerprint_ = 0;
    std::vector<Pool::Allocation> allocations_;
};

} // namespace stipple
