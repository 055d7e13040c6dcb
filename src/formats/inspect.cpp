#include "core/math.hpp"
#include "core/parallel.hpp"
#include "formats/mesh/model_reader.hpp"
#include "formats/open.hpp"
#include "formats/scene/scene.hpp"
#include "formats/sog/streamed_sog_index.hpp"
#include "formats/splat_streams.hpp"

#include <map>

namespace stipple {
namespace {

void includeCentres(Bounds& bounds, const Splats& splats, const Mat3& linear) {
    const glm::dmat3 matrix = toGlm(linear);
    glm::dvec3 low = toGlm(bounds.min);
    glm::dvec3 high = toGlm(bounds.max);
    for (const Splat& splat : splats.items) {
        const glm::dvec3 centre = matrix * (toGlm(splats.origin) + glm::dvec3(toGlm(splat.position)));
        low = glm::min(low, centre);
        high = glm::max(high, centre);
    }
    bounds = {toArray(low), toArray(high)};
}

/// The bounds of all placements of one source, which is read once.
Bounds boundsOfPlacements(SplatReader& reader, const std::vector<Transform>& placements, const Job& job) {
    std::map<Mat3, Bounds> byLinear;
    std::vector<decltype(byLinear)::pointer> distinct;
    for (const Transform& placement : placements)
        if (const auto [entry, isNew] = byLinear.try_emplace(placement.linear); isNew)
            distinct.push_back(&*entry);
    forEachBatch(reader, job, [&](const Splats& batch) {
        parallelTasks(distinct.size(),
                      [&](std::size_t i) { includeCentres(distinct[i]->second, batch, distinct[i]->first); });
    });
    Bounds bounds;
    for (const Transform& placement : placements)
        bounds.include(Transform{.translation = placement.translation}.apply(byLinear[placement.linear]));
    return bounds;
}

/// Readers check every checksum of what they read, so verifying is reading what the bounds did not.
void verifyTheRest(const DetectedSource& source, std::size_t levels, ReadOptions options, const Job& job) {
    const auto readThrough = [&](const DetectedSource& part, const Job& stretch) {
        forEachBatch(*openAsset(part, options, job).reader, stretch, [](const Splats&) {});
    };
    const int alreadyRead = options.maxShDegree == kMaxShDegree ? options.level : -1;
    options.maxShDegree = kMaxShDegree;
    const auto count = static_cast<double>(std::max<std::size_t>(levels, 1));
    for (options.level = 0; options.level < count; ++options.level)
        if (options.level != alreadyRead)
            readThrough(source, job.part(options.level / count, (options.level + 1) / count));
    if (source.format == Format::streamedSog)
        if (const auto environment = parseStreamedSogIndex(*source.json).environment)
            readThrough(detectSource(source.bytes->sibling(*environment)), job.part(1, 1));
}

SourceInfo describe(const std::string& format, const StreamHeader& header) {
    return {.format = format,
            .levels = header.levels.empty() ? std::vector{header.maxCount} : header.levels,
            .shDegree = header.shDegree,
            .model = header.model,
            .up = header.up};
}

SourceInfo inspectAsset(const DetectedSource& source, const std::vector<Transform>& placements,
                        const InspectOptions& options, const Job& job) {
    const auto [format, reader] = openAsset(source, options.read, job);
    SourceInfo info = describe(format, reader->header());
    const double share = options.verify && info.levels.size() > 1 ? 0.5 : 1;
    info.bounds = boundsOfPlacements(*reader, placements, job.part(0, share, "read"));
    if (options.verify)
        verifyTheRest(source, info.levels.size(), options.read, job.part(share, 1, "verify"));
    return info;
}

SourceInfo inspectScene(const std::string& source, const InspectOptions& options, const Job& job) {
    const std::vector<SceneFileEntity> entities = splatEntitiesOf(source, job);
    SourceInfo info = describe("scene", openEntities(entities, options.read, job)->header());
    std::map<std::string, std::vector<Transform>> placements;
    for (const SceneFileEntity& entity : entities)
        placements[entity.splat].push_back(entity.transform);
    const double share = 1 / static_cast<double>(placements.size());
    double done = 0;
    for (const auto& [path, transforms] : placements) {
        info.bounds.include(
            inspectAsset(detectSource(path, job), transforms, options, job.part(done, done + share)).bounds);
        done += share;
    }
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
    Job::run(control, [&](const Job& job) {
        const DetectedSource detected = detectSource(source, job);
        if (detected.format == Format::scene)
            info = inspectScene(source, options, job);
        else if (isMeshFile(detected))
            info = inspectModel(detected, options, job);
        else
            info = inspectAsset(detected, {Transform{}}, options, job);
    });
    checkLevel(options.read, info.levels.size(), source);
    return info;
}

} // namespace stipple
