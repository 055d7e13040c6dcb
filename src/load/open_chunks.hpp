#pragma once

#include "core/job.hpp"
#include "formats/splat_reader.hpp"
#include "load/chunk_source.hpp"

#include <functional>
#include <memory>

namespace stipple {

class CookedPages;
struct DetectedSource;

/// A source whose size is known, so that it can be refused before any work is spent on it.
struct OpenedChunks {
    std::string name;

    /// The counts are upper bounds.
    AssetFacts facts;

    /// The share of a whole load that `prepare` takes.
    double preparation = 0;

    std::function<std::unique_ptr<ChunkSource>(const Job&)> prepare;

    /// Set if it can be paged instead.
    std::function<std::shared_ptr<CookedPages>(const Job&)> page;
    bool isRemote = false;
};

/// Any source: a cooked file as it is stored, and anything else cut into chunks.
OpenedChunks openChunks(const std::string& source, const ReadOptions& options, const Job& job);
OpenedChunks openChunks(const std::string& source, const DetectedSource& detected, const ReadOptions& options,
                        const Job& job);

OpenedChunks openChunks(std::unique_ptr<SplatReader> reader, const std::string& name);

/// `source` itself unless it names nothing and has no extension, and a .untoldgs or a .ply of that name
/// exists.
std::string withImpliedExtension(const std::string& source);

} // namespace stipple
