#include "load/built_levels.hpp"

#include "cook/dot_stipple_cook.hpp"
#include "core/fail.hpp"
#include "formats/detect.hpp"
#include "formats/open.hpp"
#include "io/cache_folder.hpp"
#include "io/file_system.hpp"
#include "io/output_set.hpp"
#include "io/paths.hpp"
#include "load/dot_stipple_tree.hpp"

#include <stipple/text.hpp>

#include <random>

namespace stipple::inline loading {
namespace {

namespace fs = std::filesystem;

/// Only files that end so are the cache's own to remove.
constexpr std::string_view kEnding = ".stipple-levels";

/// Returns all that the cooked file depends on, or nothing if a change to the source might go unnoticed.
std::optional<std::string> keyOf(const DetectedSource& source, const StreamHeader& header,
                                 const ReadOptions& options) {
    const Resource::Description& file = source.file->description();
    const bool mayNameFiles = ((source.json || source.format == Format::gltf) && !source.isArchived) ||
                              source.format == Format::sequence;
    if (file.identity.empty() || file.isPiped || mayNameFiles)
        return std::nullopt;
    return fmt::format("{} {} {} {} {} {} {} {} {} {} {} {}", dot_stipple::kVersion, file.size, file.identity,
                       options.level, header.shDegree, options.spzFrame == SpzFrame::rdf, options.environment,
                       header.capture.trainingPixel.value_or(0), options.time.value_or(NAN),
                       options.duration.value_or(0), header.capture.georeference.crs,
                       file.isRemote ? file.location : absolutePathOf(file.location).string());
}

void requireDisk(const fs::path& folder, const StreamHeader& header, const Workspace& workspace,
                 const std::string& name) {
    const auto count = static_cast<double>(header.maxCount);
    const auto coefficients = static_cast<double>(3 * shCoefficientCount(header.shDegree));
    const double waiting =
        count * (sizeof(Splat) + sizeof(float) * coefficients + (header.capture.clip ? sizeof(Motion) : 0)) -
        static_cast<double>(workspace.memory) / 2;
    // The finished nodes are on the disk twice while they are put in order.
    const double bytes = std::max(waiting, 2 * count * (20 + coefficients / 2));
    std::error_code unknown;
    if (const auto free = static_cast<double>(fs::space(folder, unknown).available); bytes > free)
        fail(ErrorKind::limit,
             "{}: building levels for its {} splats takes about {:.0f} MiB of disk in {}, and {:.0f} MiB are "
             "free; "
             "name another cache folder (--cache), or convert it to .stipple",
             name, header.maxCount, bytes / (1 << 20), folder.string(), free / (1 << 20));
}

} // namespace

std::shared_ptr<TreeSource> withBuiltLevels(const std::string& source, const ReadOptions& options,
                                            const Job& job) {
    const std::shared_ptr<Opener> opener = Opener::of(job);
    const fs::path folder = makeCacheFolder(opener->options().cacheFolder);
    const std::unique_ptr<SplatReader> reader = openMerged({source}, options, job);
    const std::optional<std::string> key = keyOf(detectSource(source, job), reader->header(), options);
    const std::size_t name = key ? std::hash<std::string>{}(*key) : std::size_t{std::random_device{}()} << 32;
    const std::string path = (folder / fmt::format("{:016x}{}", name, kEnding)).string();

    // The cooked file is not one of the application's sources, so AccessOptions::open is not asked for it.
    const auto open = [&] {
        return std::make_shared<DotStippleTree>(Opener({}).open(path, job), options, job);
    };
    std::error_code ignored;
    if (key && fs::exists(path, ignored)) {
        try {
            markAsUsed(path);
            std::shared_ptr<TreeSource> tree = open();
            if (const std::uint64_t kept = tree->facts().count;
                kept < reader->header().maxCount && !reader->header().capture.clip && !options.time)
                job.warn(fmt::format(
                    "{}: {} of its {} splats were dropped as unusable when its levels were built",
                    withoutSecrets(source), reader->header().maxCount - kept, reader->header().maxCount));
            return tree;
        } catch (const Error&) {
            job.throwIfCancelled();
        }
    }
    const Workspace workspace(0, path);
    requireDisk(folder, reader->header(), workspace, withoutSecrets(source));
    OutputSet outputs;
    writeDotStipple(*reader, outputs.create(path), 2, workspace, job);
    trimCache(folder, kEnding, opener->options().cacheBytes);
    outputs.commit();
    const std::shared_ptr<TreeSource> tree = open();
    // A file without a key cannot be reused, so it is removed now. It stays readable while it is open.
    if (!key)
        fs::remove(path, ignored);
    return tree;
}

} // namespace stipple::inline loading
