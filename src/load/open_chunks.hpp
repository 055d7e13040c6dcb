#pragma once

#include "core/job.hpp"
#include "formats/splat_reader.hpp"
#include "io/resource.hpp"
#include "load/tree_source.hpp"

#include <functional>
#include <memory>
#include <variant>

namespace stipple::inline loading {

class CookedPages;
class SogCache;

/// A source whose size is known, so that it can be refused before any work is spent on it.
struct OpenedChunks {
    std::string name;

    /// The counts are upper bounds.
    AssetFacts facts;

    /// The share of a whole load that `prepare` takes.
    double preparation = 0;

    std::function<std::unique_ptr<ChunkSource>(const Job&)> prepare;

    /// These two are set if the source can be paged instead.
    std::function<std::shared_ptr<CookedPages>(const Job&)> page;
    ResourcePtr file;
};

/// Opens any source: a cooked file as it is stored, and anything else cut into chunks. For a coarse tier,
/// `finestCount` is the splats of the finest, whose training pixel it shares.
OpenedChunks openChunks(const std::string& source, const ReadOptions& options, const Job& job,
                        std::uint64_t finestCount = 0);

OpenedChunks openChunks(std::unique_ptr<SplatReader> reader, const std::string& name,
                        std::uint64_t finestCount = 0);

/// Opens the sources of one scene, whose Streamed SOGs share a cache of decoded files.
class AssetOpener {
public:
    explicit AssetOpener(std::uint64_t cacheBytes);

    /// Opens a source as a tree if it has levels of its own, and else as chunks.
    std::variant<OpenedChunks, std::shared_ptr<TreeSource>>
    open(const std::string& source, const ReadOptions& options, const Job& job) const;

private:
    std::shared_ptr<SogCache> cache_;
};

/// Returns the box of a source, if a header or an index tells it.
std::optional<Bounds> peekBounds(const std::string& source, const Job& job);

/// Returns the name that messages use for a source. A URL loses its password and its query.
std::string nameOfSource(const std::string& source);

/// Returns `source`, unless it has no extension and names nothing while a .untoldgs or a .ply of that name
/// exists. That file's name is then returned.
std::string withImpliedExtension(const std::string& source);

} // namespace stipple::inline loading
