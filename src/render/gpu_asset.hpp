#pragma once

#include "core/job.hpp"
#include "load/chunk_source.hpp"
#include "render/shared/pool.h"
#include "select/tree.hpp"

namespace stipple::inline render {

/// A GpuAsset is an asset as a frame sees it: tables of chunks in the pool.
class GpuAsset {
public:
    enum class Kind : std::uint8_t {
        resident,
        /// A paged asset's chunks may lack splats, and a frame says which it would have drawn.
        paged,
        /// A tree has no table of its own. A Cut chooses among its nodes, each of which has one.
        tree,
    };

    virtual ~GpuAsset() = default;

    Kind kind() const { return kind_; }
    const AssetFacts& facts() const { return facts_; }
    const ChunkTree& chunkTree() const { return chunkTree_; }

    /// The root is null unless the asset is a tree.
    const std::shared_ptr<NodePage>& root() const { return root_; }

    /// Returns the id by which the scheduler knows the asset, or 0 if it is resident.
    std::uint64_t streamId() const { return streamId_; }

    /// chunks() returns the address of the chunk table, and format() tells shaders how to read the splats.
    std::uint64_t chunks() const { return table_; }
    std::uint32_t format() const;

    /// Returns a hash of the splats, which orders assets whatever order they were loaded in.
    std::size_t fingerprint() const { return fingerprint_; }

    /// A streamed asset reads its sample when it is first asked.
    virtual const std::vector<Surfel>& sample(const Job& job) const = 0;

    virtual std::uint64_t bytesHeld() const = 0;
    virtual std::uint64_t failedParts() const { return 0; }

protected:
    explicit GpuAsset(Kind kind) : kind_(kind) {}

    Kind kind_;
    AssetFacts facts_;
    ChunkTree chunkTree_;
    std::shared_ptr<NodePage> root_;
    std::uint64_t streamId_ = 0;
    std::uint64_t table_ = 0;
    std::size_t fingerprint_ = 0;
};

// A table has every chunk, and then the levels of every chunk.

std::uint64_t levelsOf(const AssetFacts& facts);
std::uint64_t tableBytes(const AssetFacts& facts);

/// Returns where a chunk's first level lies in the table.
std::uint64_t levelsOffset(const AssetFacts& facts, std::uint64_t chunk);

/// `held` is what the pool has of `counts`: all or none of a coarse level, and the first of the fine splats.
shader::Chunk chunkEntry(const ChunkShape& shape, const LevelCounts& counts, const LevelCounts& held,
                         std::uint64_t levels);

shader::Level levelEntry(const ChunkShape& shape, std::size_t level, std::uint64_t records, std::uint64_t sh);

} // namespace stipple::inline render
