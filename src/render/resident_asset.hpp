#pragma once

#include "core/job.hpp"
#include "load/open_chunks.hpp"
#include "render/pool.hpp"
#include "render/shared/pool.h"
#include "select/chunk_tree.hpp"

#include <vector>

namespace stipple {

/// An asset whose every chunk is in the pool.
class ResidentAsset {
public:
    ResidentAsset(const OpenedChunks& source, gpu::Device& device, Pool& pool, const Job& job);

    /// About what the pool must hold for such an asset.
    static std::uint64_t bytesFor(const AssetFacts& facts);

    const AssetFacts& facts() const { return facts_; }
    const Outline& outline() const { return outline_; }
    const ChunkTree& tree() const { return tree_; }
    std::uint64_t bytesHeld() const;

    /// The address of the chunk table, and how shaders are to read the splats.
    std::uint64_t chunks() const { return table_; }
    std::uint32_t format() const;

    /// A hash of the splats, which orders assets whatever order they were loaded in.
    std::size_t fingerprint() const { return fingerprint_; }

private:
    class Loading;

    AssetFacts facts_;
    Outline outline_;
    ChunkTree tree_;
    std::uint64_t table_ = 0;
    std::size_t fingerprint_ = 0;
    std::vector<Pool::Allocation> allocations_;
};

} // namespace stipple
