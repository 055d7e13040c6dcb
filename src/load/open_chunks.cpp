#include "load/open_chunks.hpp"

#include "formats/open.hpp"
#include "formats/sog/streamed_sog_index.hpp"
#include "formats/untoldgs/checks.hpp"
#include "io/url.hpp"
#include "load/chunked_splats.hpp"
#include "load/cooked_chunks.hpp"
#include "load/cooked_pages.hpp"
#include "load/dot_stipple_tree.hpp"
#include "load/sequence_tree.hpp"
#include "load/sog_tree.hpp"
#include "load/tileset_tree.hpp"

#include <stipple/text.hpp>

#include <filesystem>

namespace stipple::inline loading {
namespace {

/// The pool's encoding for cooked splats holds sRGB, so linear colours go through the reader.
bool isLinear(const ByteSource& cooked) {
    return untoldgs::checkHeader(cooked.head(untoldgs::kHeaderBytes), cooked.name()).colorSpace ==
           untoldgs::kLinear;
}

OpenedChunks chunksOf(const std::string& source, const DetectedSource& detected, const ReadOptions& options,
                      const Job& job, std::uint64_t finestCount = 0) {
    if (detected.format != Format::untoldgs || detected.isArchived || options.level > 0 ||
        isLinear(*detected.bytes))
        return openChunks(openReader(source, options, job), detected.bytes->name(), finestCount);
    return {detected.bytes->name(),
            cookedFacts(*detected.bytes, options.maxShDegree),
            0,
            [bytes = detected.bytes, degree = options.maxShDegree, finestCount](const Job&) {
                return std::make_unique<CookedChunks>(bytes, degree, finestCount);
            },
            [file = detected.file, degree = options.maxShDegree, finestCount](const Job& opening) {
                return std::make_shared<CookedPages>(file, degree, finestCount, opening);
            },
            detected.file};
}

} // namespace

OpenedChunks openChunks(const std::string& source, const ReadOptions& options, const Job& job,
                        std::uint64_t finestCount) {
    checkReadOptions(options);
    return chunksOf(source, detectSource(source, job), options, job, finestCount);
}

OpenedChunks openChunks(std::unique_ptr<SplatReader> reader, const std::string& name,
                        std::uint64_t finestCount) {
    const std::shared_ptr<SplatReader> shared = std::move(reader);
    return {name, ChunkedSplats::factsOf(shared->header()), 0.85, [shared, finestCount](const Job& job) {
                return std::make_unique<ChunkedSplats>(*shared, job, finestCount);
            }};
}

AssetOpener::AssetOpener(std::uint64_t cacheBytes) : cache_(std::make_shared<SogCache>(cacheBytes)) {}

std::variant<OpenedChunks, std::shared_ptr<TreeSource>>
AssetOpener::open(const std::string& source, const ReadOptions& options, const Job& job) const {
    checkReadOptions(options);
    const DetectedSource detected = detectSource(source, job);
    // One moment of a clip is a still without levels.
    if (detected.format == Format::dotStipple && !detected.isArchived && options.level == 0)
        if (auto tree = std::make_shared<DotStippleTree>(detected.file, options, job);
            !(options.time && tree->facts().clip))
            return tree;
    if (detected.format == Format::tileset && !detected.isArchived)
        return std::make_shared<TilesetTree>(detected, options, job);
    if (detected.format == Format::sequence && !options.time)
        return std::make_shared<SequenceTree>(detected.frames, options, job);
    if (detected.format == Format::streamedSog && !detected.isArchived && options.level == 0)
        return std::make_shared<SogTree>(detected, options, cache_, job);
    return chunksOf(source, detected, options, job);
}

std::optional<Bounds> peekBounds(const std::string& source, const Job& job) {
    const DetectedSource detected = detectSource(source, job);
    if (detected.format == Format::untoldgs)
        return cookedFacts(*detected.bytes, 0).bounds;
    if (detected.format == Format::dotStipple && !detected.isArchived) {
        const AssetFacts facts = DotStippleTree(detected.file, {}, job).facts();
        return Transform{.translation = facts.origin}.apply(facts.bounds);
    }
    if (detected.format != Format::streamedSog)
        return std::nullopt;
    const StreamedSogIndex index = parseStreamedSogIndex(*detected.json);
    return Transform{.translation = index.capture.origin}.apply(index.nodes.front().bounds);
}

std::string nameOfSource(const std::string& source) {
    return withoutSecrets(source);
}

std::string withImpliedExtension(const std::string& source) {
    std::error_code unreadable;
    if (!isUrl(source) && !std::filesystem::path(source).has_extension() &&
        !std::filesystem::exists(source, unreadable))
        for (const char* extension : {".untoldgs", ".ply", ".stipple"})
            if (std::filesystem::exists(source + extension, unreadable))
                return source + extension;
    return source;
}

} // namespace stipple::inline loading
