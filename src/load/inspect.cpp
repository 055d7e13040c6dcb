#include "core/fail.hpp"
#include "core/math.hpp"
#include "core/parallel.hpp"
#include "formats/dot_stipple/file.hpp"
#include "formats/geo/reprojection.hpp"
#include "formats/geo/streams.hpp"
#include "formats/mesh/model_reader.hpp"
#include "formats/open.hpp"
#include "formats/output/earlier_output.hpp"
#include "formats/sample.hpp"
#include "formats/scene/entities.hpp"
#include "formats/scene/scene.hpp"
#include "formats/sequence/reader.hpp"
#include "formats/splat_streams.hpp"
#include "io/file_system.hpp"
#include "io/opener.hpp"
#include "load/chunked_splats.hpp"
#include "load/cooked_pages.hpp"
#include "load/first_view.hpp"
#include "load/open_chunks.hpp"

#include <algorithm>
#include <deque>
#include <filesystem>
#include <map>

namespace stipple {
namespace {

void includeCentres(Bounds& bounds, const Splats& splats, const Mat3& linear) {
    const glm::dmat3 matrix = toGlm(linear);
    glm::dvec3 low = toGlm(bounds.min);
    glm::dvec3 high = toGlm(bounds.max);
    const auto include = [&](const glm::dvec3& position) {
        const glm::dvec3 centre = matrix * (toGlm(splats.origin) + position);
        low = glm::min(low, centre);
        high = glm::max(high, centre);
    };
    for (std::size_t i = 0; i < splats.size(); ++i) {
        const Splat& splat = splats.items[i];
        if (!splats.clip || isMotionless(splats.motions[i])) {
            include(toGlm(splat.position));
            continue;
        }
        const Extent path =
            pathOf(splat, splats.motions[i], lifeOf(splat, splats.motions[i], periodOf(*splats.clip)));
        for (int corner = 0; corner < 8; ++corner)
            include(glm::mix(path.low, path.high, glm::bvec3(corner & 1, corner & 2, corner & 4)));
    }
    bounds = {toArray(low), toArray(high)};
}

/// Returns the bounds of all placements of one source, which is read once. Sets `isBlank` if none of its
/// splats can be seen.
Bounds boundsOfPlacements(SplatReader& reader, const std::vector<Transform>& placements, bool& isBlank,
                          SplatSample& sample, const Job& job) {
    isBlank = true;
    std::map<Mat3, Bounds> byLinear;
    std::vector<decltype(byLinear)::pointer> distinct;
    for (const Transform& placement : placements)
        if (const auto [entry, isNew] = byLinear.try_emplace(placement.linear); isNew)
            distinct.push_back(&*entry);
    forEachBatch(reader, job, [&](const Splats& batch) {
        sample.add(batch.items);
        isBlank = isBlank && std::ranges::none_of(
                                 batch.items, [](const Splat& splat) { return splat.opacity >= 1.0F / 255; });
        parallelTasks(distinct.size(),
                      [&](std::size_t i) { includeCentres(distinct[i]->second, batch, distinct[i]->first); });
    });
    Bounds bounds;
    for (const Transform& placement : placements)
        bounds.include(Transform{.translation = placement.translation}.apply(byLinear[placement.linear]));
    return bounds;
}

/// Readers check every checksum of what they read, so verifying is reading what the bounds did not.
void verifyTheRest(const DetectedSource& source, const StreamHeader& header, ReadOptions options,
                   const Job& job) {
    if (source.format == Format::dotStipple) {
        dot_stipple::File(*source.bytes).verify(*source.bytes, job);
        return;
    }
    const auto readThrough = [](SplatReader& reader, const Job& stretch) {
        forEachBatch(reader, stretch, [](const Splats&) {});
    };
    const int alreadyRead = options.maxShDegree == kMaxShDegree ? options.level : -1;
    options.maxShDegree = kMaxShDegree;
    const auto count = static_cast<double>(std::max<std::size_t>(header.levels.size(), 1));
    for (options.level = 0; options.level < count; ++options.level)
        if (options.level != alreadyRead)
            readThrough(*openAsset(source, options, job).reader,
                        job.part(options.level / count, (options.level + 1) / count));
    for (const StreamPart& sky : header.capture.environment)
        readThrough(*sky.open(), job.part(1, 1));
}

SourceInfo describe(const std::string& format, const StreamHeader& header) {
    SourceInfo info{.format = format,
                    .levels = header.levels.empty() ? std::vector{header.maxCount} : header.levels,
                    .shDegree = header.shDegree,
                    .model = header.capture.model,
                    .up = header.capture.up,
                    .clip = header.capture.clip,
                    .georeference = header.capture.georeference};
    for (const StreamPart& sky : header.capture.environment)
        info.environmentSplats += sky.header.maxCount;
    return info;
}

/// Holds what a scene would know of each source, so that the first view comes out as a scene's does.
class Samples {
public:
    /// `read` is a sample of the stream that `header` describes.
    void add(const std::string& source, const StreamHeader& header, const SplatSample& read,
             const std::vector<Transform>& placements, const ReadOptions& options, const Job& job) {
        constexpr std::uint64_t kCacheBytes = 64 << 20;
        Sampled& own = sampled_.emplace_back(Sampled{ChunkedSplats::factsOf(header), surfelsOf(read, {})});
        own.facts.count = read.count();
        try {
            if (const Format format = detectSource(source, job).format;
                format != Format::sequence && (!header.levels.empty() || format == Format::untoldgs)) {
                const auto opened = AssetOpener(kCacheBytes).open(source, options, job);
                const auto* const chunks = std::get_if<OpenedChunks>(&opened);
                if (const std::shared_ptr<StreamSource> streamed = !chunks ? std::get<1>(opened)
                                                                   : chunks->page
                                                                       ? chunks->page(job)
                                                                       : std::shared_ptr<StreamSource>())
                    own = {streamed->facts(), visibleOf(streamed->sample(job))};
            }
        } catch (const Error&) {
            // Damage in a level that was not asked for is for `verify` to find.
            job.throwIfCancelled();
        }
        for (const Transform& placement : placements)
            framer.add(own.facts, placement * Transform{.translation = own.facts.origin},
                       [&own] { return std::span<const Surfel>(own.surfels); });
    }

    Framer framer;

private:
    struct Sampled {
        AssetFacts facts;
        std::vector<Surfel> surfels;
    };

    std::deque<Sampled> sampled_;
};

/// An index stands for all of its files, also those of the levels that were not read.
std::uint64_t bytesOf(const DetectedSource& source, const Job& job) {
    const Resource::Description& own = source.file->description();
    std::vector<std::string> paths = Opener::of(job)->openedFiles();
    if (source.format == Format::streamedSog && !own.isRemote)
        std::ranges::move(partsOf(own.location), std::back_inserter(paths));
    std::ranges::copy(source.frames, std::back_inserter(paths));
    std::map<FileId, std::uint64_t> others;
    for (const std::string& path : paths)
        if (const std::optional<FileId> id = fileIdOf(path); id && id != fileIdOf(own.location))
            if (std::error_code unknown; std::filesystem::is_regular_file(path, unknown))
                others[*id] = std::filesystem::file_size(path, unknown);
    std::uint64_t bytes = own.size;
    for (const auto& [id, size] : others)
        bytes += size;
    return bytes;
}

/// Returns some frames from all over a sequence, one after another. They give its boxes without the wait for
/// all.
std::unique_ptr<SplatReader> someFramesOf(const std::vector<std::string>& frames, const ReadOptions& options,
                                          const Job& job) {
    constexpr std::size_t kMostFrames = 8;
    const std::size_t count = std::min(frames.size(), kMostFrames);
    std::vector<StreamPart> parts;
    for (std::size_t i = 0; i < count; ++i) {
        const std::string& frame = frames[i * (frames.size() - 1) / std::max<std::size_t>(count - 1, 1)];
        const auto open = [=] { return openFrame(frame, options, job); };
        parts.push_back({open()->header(), open});
    }
    return concatenated(std::move(parts), job);
}

/// The placements apply once the source is in its place in `frame`.
SourceInfo inspectAsset(const std::string& path, std::vector<Transform> placements, const Georeference& frame,
                        const InspectOptions& options, Samples& samples, const Job& job) {
    const DetectedSource source = detectSource(path, job);
    auto [format, reader] = openAsset(source, options.read, job);
    SourceInfo info = describe(format, reader->header());
    if (source.format == Format::sequence && info.clip && !options.verify)
        reader = someFramesOf(source.frames, options.read, job);
    if (!frame.empty()) {
        const Transform intoFrame = placementIn(frame, info.georeference, centreOf(reader));
        for (Transform& placement : placements)
            placement = placement * intoFrame;
    }
    const double share = options.verify && info.levels.size() > 1 ? 0.5 : 1;
    bool isBlank = false;
    SplatSample sample(kMostSurfels);
    info.bounds = boundsOfPlacements(*reader, placements, isBlank, sample, job.part(0, share, "read"));
    if (options.verify && isBlank)
        fail(ErrorKind::corrupt, "{}: {}", source.bytes->name(),
             info.bounds.empty() ? "holds no splats" : "all of its splats are transparent");
    if (options.verify)
        verifyTheRest(source, reader->header(), options.read, job.part(share, 1, "verify"));
    samples.add(path, reader->header(), sample, placements, options.read, job.part(1, 1));
    return info;
}

SourceInfo inspectScene(const std::string& source, const InspectOptions& options, Samples& samples,
                        const Job& job) {
    const SceneFile file = splatSceneOf(source, job);
    const std::vector<SceneFileEntity>& entities = file.entities;
    samples.framer.choose(file.up, file.start);
    MergedEntities merged(entities, options.read, job);
    const std::optional<Clip> timeline = options.read.time ? std::nullopt : merged.timeline();
    SourceInfo info = describe("scene", merged.open(timeline ? 0 : options.read.time)->header());
    info.clip = timeline;
    info.up = file.up ? file.up : info.up;
    if (options.verify && entities.empty())
        if (const SceneFile scene = sceneOf(source, job); scene.entities.empty() && scene.tiles.empty())
            fail(ErrorKind::corrupt, "{}: has no entities", source);
    // Entities share a reading if they have the same source, moment, frame rate and duration.
    std::map<std::tuple<std::string, std::optional<double>, double, std::optional<double>>,
             std::vector<Transform>>
        placements;
    for (const SceneFileEntity& entity : entities) {
        const ReadOptions own = optionsFor(entity, options.read);
        placements[{entity.splat, merged.secondsAt(own.time, entity), own.sourceFps, own.duration}].push_back(
            entity.transform * entity.splatToEntity);
    }
    const double share = 1 / static_cast<double>(placements.size());
    double done = 0;
    std::uint64_t ofAllMoments = 0;
    for (InspectOptions own = options; const auto& [reading, transforms] : placements) {
        std::string path;
        std::tie(path, own.read.time, own.read.sourceFps, own.read.duration) = reading;
        const SourceInfo part =
            inspectAsset(path, transforms, merged.frame(), own, samples, job.part(done, done + share));
        info.bounds.include(part.bounds);
        ofAllMoments += part.levels[0] * transforms.size();
        done += share;
    }
    if (timeline)
        info.levels = {ofAllMoments};
    return info;
}

SourceInfo inspectModel(const DetectedSource& source, const InspectOptions& options, const Job& job) {
    const Model model = readModel(source, options.verify ? Textures::read : Textures::skip, job);
    std::vector<Bounds> boxes(model.primitives.size());
    for (std::size_t i = 0; i < boxes.size(); ++i)
        for (const Model::Vertex& vertex : model.primitives[i].vertices)
            boxes[i].include(Vec3{vertex.position[0], vertex.position[1], vertex.position[2]});
    const char* const container = source.json ? "gltf" : "glb";
    const Transform axisChange = axisChangeOf(source);
    SourceInfo info{.format = source.format == Format::untold ? "untold" : container,
                    .levels = {0},
                    .up = axisChange.apply(Vec3{0, 1, 0})};
    for (const Model::Node& node : model.nodes)
        for (const std::uint32_t primitive : node.primitives)
            info.bounds.include((axisChange * node.transform).apply(boxes[primitive]));
    return info;
}

} // namespace

SourceInfo inspect(const std::string& source, const InspectOptions& options, const JobControl& control) {
    checkReadOptions(options.read);
    SourceInfo info;
    Job::run(control, [&](const Job& lenient) {
        const Job job = options.verify ? lenient.refusing(Severity::damage, ErrorKind::corrupt) : lenient;
        const DetectedSource detected = detectSource(source, job);
        Samples samples;
        if (detected.format == Format::scene)
            info = inspectScene(source, options, samples, job);
        else if (isMeshFile(detected))
            info = inspectModel(detected, options, job);
        else
            info = inspectAsset(source, {Transform{}}, {}, options, samples, job);
        info.bytes = bytesOf(detected, job);
        if (info.levels[0] > 0) {
            info.firstView = samples.framer.firstView({}, job);
            info.bulk = samples.framer.bulk();
        }
    });
    checkLevel(options.read, info.levels.size(), source);
    return info;
}

} // namespace stipple
