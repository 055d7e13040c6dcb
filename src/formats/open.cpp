#include "formats/open.hpp"

#include "core/fail.hpp"
#include "formats/dot_stipple/reader.hpp"
#include "formats/geo/streams.hpp"
#include "formats/gltf/gltf.hpp"
#include "formats/merged_sources.hpp"
#include "formats/ply/compressed_ply.hpp"
#include "formats/ply/ply.hpp"
#include "formats/rad/reader.hpp"
#include "formats/scene/scene.hpp"
#include "formats/sequence/reader.hpp"
#include "formats/sog/streamed_sog_index.hpp"
#include "formats/splat/dot_splat.hpp"
#include "formats/splat/ksplat.hpp"
#include "formats/splat/splatv.hpp"
#include "formats/splat_streams.hpp"
#include "formats/spz/spz.hpp"
#include "formats/tiles3d/tileset.hpp"
#include "formats/untoldgs/reader.hpp"

#include <fmt/ranges.h>

namespace stipple::inline formats {
namespace {

OpenedAsset openRaw(const DetectedSource& source, const ReadOptions& options, const Job& job) {
    const ByteSourcePtr& bytes = source.bytes;
    switch (source.format) {
    case Format::dotStipple:
        return {"stipple", openDotStipple(bytes, options, job)};
    case Format::ply: {
        const PlyHeader header = readPlyHeader(*bytes, job);
        if (isCompressedPly(header))
            return {"compressed-ply", openCompressedPly(bytes, header, options)};
        return {"ply", openPly(bytes, header, options, job)};
    }
    case Format::sog:
        return {"sog", openSog(bytes, parseSogMeta(*source.json, *bytes), options)};
    case Format::streamedSog:
        return {"streamed-sog",
                openStreamedSogLevel(bytes, parseStreamedSogIndex(*source.json), options, job)};
    case Format::splat:
        return {"splat", openDotSplat(bytes)};
    case Format::splatv:
        return {"splatv", openSplatv(bytes, options, job)};
    case Format::ksplat:
        return {"ksplat", openKsplat(bytes, options, job)};
    case Format::rad:
        return {"rad", openRad(bytes, options, job)};
    case Format::untoldgs:
        return {"untoldgs", openUntoldgs(bytes, options, job)};
    case Format::spz:
        return {"spz", openSpz(bytes, options, job)};
    case Format::gltf:
        return {source.json ? "gltf" : "glb", openGltf(bytes, source.json, options, job)};
    case Format::tileset:
        return {"3dtiles", tiles3d::openTileset(bytes, *source.json, options, job)};
    case Format::untold:
        fail(ErrorKind::unsupported,
             "{}: is an Untold Engine scene, which holds meshes and no Gaussian splats; name the .untoldgs "
             "that it links to",
             bytes->name());
    case Format::scene:
    case Format::sequence:
        break;
    }
    fail(ErrorKind::unsupported, "{}: cannot be read as a single asset", bytes->name());
}

} // namespace

void checkReadOptions(const ReadOptions& options) {
    if (options.level < 0)
        fail(ErrorKind::invalidArgument, "the level cannot be negative, but is {}", options.level);
    if (options.maxShDegree < 0 || options.maxShDegree > kMaxShDegree)
        fail(ErrorKind::invalidArgument, "the SH degree must be from 0 to {}, but is {}", kMaxShDegree,
             options.maxShDegree);
    if (!std::isfinite(options.time.value_or(0)))
        fail(ErrorKind::invalidArgument, "the time must be a finite number of seconds");
    if (!(options.sourceFps > 0 && options.sourceFps <= kMaxFrameRate))
        fail(ErrorKind::invalidArgument,
             "the frame rate of a source must be above 0 and at most {}, but is {}", kMaxFrameRate,
             options.sourceFps);
    if (const double seconds = options.duration.value_or(1); !(seconds > 0 && seconds <= kMaxClipSeconds))
        fail(ErrorKind::invalidArgument, "the duration must be above 0 and at most {} seconds, but is {}",
             kMaxClipSeconds, seconds);
}

void checkLevel(const ReadOptions& options, std::size_t levels, const std::string& source) {
    if (options.level > 0 && static_cast<std::size_t>(options.level) >= levels)
        fail(ErrorKind::invalidArgument, "{}: has no level {}; its coarsest is level {}", source,
             options.level, std::max<std::size_t>(levels, 1) - 1);
}

OpenedAsset openAsset(const DetectedSource& source, const ReadOptions& options, const Job& job) {
    if (source.format == Format::sequence)
        return {"sequence", openSequence(source.frames, options, job)};
    OpenedAsset asset = openRaw(source, options, job);
    StreamHeader header = asset.reader->header();
    applyCrs(options.crs, header.capture);
    if (header.capture.clip)
        checkClip(*header.capture.clip, source.bytes->name());
    if (!source.file->description().isRemote && !source.file->description().isPiped)
        header.capture.view.photosBeside =
            std::make_shared<const std::string>(source.file->description().location);
    const auto usable = std::make_shared<std::uint64_t>();
    asset.reader = changed(
        cleaned(std::move(asset.reader), source.bytes->name(), job), header,
        [usable](Splats& batch) { *usable += batch.size(); },
        [usable, stored = header.maxCount, name = source.bytes->name()] {
            if (*usable == 0 && stored > 0)
                fail(ErrorKind::unsupported,
                     "{}: holds no usable splats: all {} have a NaN, an infinity or an all-zero rotation",
                     name, stored);
        });
    asset.reader = frozen(std::move(asset.reader), options.time);
    return asset;
}

std::unique_ptr<SplatReader> openMerged(const std::vector<std::string>& sources, const ReadOptions& options,
                                        const Job& job) {
    return MergedSources(sources, options, job).open(options.time);
}

std::unique_ptr<SplatReader> openReader(const std::string& source, const ReadOptions& options,
                                        const Job& job) {
    return withEnvironmentMerged(openMerged({source}, options, job), job);
}

} // namespace stipple::inline formats

namespace stipple {

Splats readSplats(const std::string& source, const ReadOptions& options, const JobControl& control) {
    Splats splats;
    Job::run(control, [&](const Job& job) {
        const auto reader = withGainBaked(openReader(source, options, job));
        const Capture& capture = reader->header().capture;
        std::vector<std::string> unread = capture.unread;
        if (capture.elements)
            std::ranges::copy(capture.elements->names, std::back_inserter(unread));
        if (!unread.empty())
            job.warn(fmt::format("left out these fields of the source: {:.200}",
                                 fmt::to_string(fmt::join(unread, ", "))));
        splats = readAll(*reader, job.part(0, 1, "read"));
    });
    return splats;
}

SceneFile readScene(const std::string& source, const JobControl& control) {
    SceneFile scene;
    Job::run(control, [&](const Job& job) { scene = sceneOf(source, job); });
    return scene;
}

} // namespace stipple
