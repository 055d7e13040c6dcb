#include "core/camera.hpp"
#include "core/math.hpp"
#include "formats/cameras/cameras.hpp"
#include "formats/mesh/model_reader.hpp"
#include "formats/scene/scene.hpp"
#include "formats/scene/tile_manifest.hpp"
#include "formats/splat_streams.hpp"
#include "io/opener.hpp"
#include "promises.hpp"

#include <algorithm>

namespace stipple::fuzz {
namespace {

ByteSourcePtr bytesOf(const std::string& source, const Job& job) {
    return Opener::of(job)->sourceOver(Opener::of(job)->open(source, job), job);
}

void checkBatch(const Splats& batch, const StreamHeader& header) {
    require(batch.shDegree == header.shDegree && batch.model == header.capture.model &&
            batch.origin == header.capture.origin);
    require(batch.size() <= kBatchSize && batch.sh.size() == batch.size() * batch.shStride());
    require(std::ranges::all_of(batch.sh, [](float value) { return std::isfinite(value); }));
    require(batch.clip == header.capture.clip && batch.motions.size() == (batch.clip ? batch.size() : 0));
    const MotionTerms used = termsOf(batch.motions), stated = header.capture.motionTerms;
    require((stated.curves || !used.curves) && (stated.hasWindows || !used.hasWindows));
    for (const Motion& motion : batch.motions) {
        require(std::isfinite(motion.time) && motion.fade > 0 && !std::isnan(motion.start) &&
                !std::isnan(motion.end));
        require(allFinite(motion.velocity) && allFinite(motion.acceleration) && allFinite(motion.jerk) &&
                allFinite(motion.spin));
    }
    for (const Splat& splat : batch.items) {
        require(allFinite(splat.position) && allFinite(splat.dc));
        require(std::isfinite(splat.opacity) && splat.opacity >= 0);
        require(std::abs(glm::length(toQuat(splat.rotation)) - 1) < 1e-5F);
        for (const float logScale : splat.logScale)
            require(logScale < std::numeric_limits<float>::infinity());
    }
}

/// Returns how many levels the source has.
std::size_t checkLevel(const std::string& source, const ReadOptions& options, Hash& hash, const Job& job) {
    const auto reader = openReader(source, options, job);
    const StreamHeader& header = reader->header();
    require(header.shDegree >= 0 && header.shDegree <= kMaxShDegree);
    const Capture& capture = header.capture;
    require(allFinite(capture.origin));
    require(!capture.up || std::abs(glm::length(toGlm(*capture.up)) - 1) < 1e-5);
    const Clip clip = capture.clip.value_or(Clip{});
    require(clip.duration > 0 && clip.duration <= kMaxClipSeconds && !(options.time && capture.clip));
    hash.add(capture.model, capture.origin, capture.up.value_or(Vec3{}), clip.duration, clip.frameRate);

    std::uint64_t count = 0;
    Splats batch;
    for (int batches = 0; batches < 100 && count < kMostSplats && reader->read(batch); ++batches) {
        checkBatch(batch, header);
        count += batch.size();
        hash.addAll(batch.items);
        hash.addAll(batch.sh);
        hash.addAll(batch.motions);
    }
    require(count <= header.maxCount);
    return header.levels.size();
}

void checkPrimitive(const Model::Primitive& primitive, const Model& model) {
    const auto& [vertices, indices, material] = primitive;
    require(!indices.empty() && indices.size() % 3 == 0 && std::ranges::max(indices) < vertices.size());
    require(allFinite(material.baseColor) && allFinite(material.emissive) &&
            std::isfinite(material.alphaCutoff));
    require(!material.texture || *material.texture < model.textures.size());
    for (const Model::Vertex& vertex : vertices) {
        require(allFinite(vertex.position) && allFinite(vertex.uv));
        require(std::abs(glm::length(toGlm(vertex.normal)) - 1) < 1e-5F);
    }
}

void checkLink(const SplatLink& link) {
    require(!link.payload.empty() && link.levels.size() <= 4);
    require(allFinite(std::array{link.occluderShrink, link.swapDistance, link.exposureOffsetEv}));
    require(link.occluderShrink >= 0 && link.swapDistance >= 0);
    require(!link.alignment || allFinite(link.alignment->toTransform()));
}

} // namespace

std::size_t checkSplats(const std::string& source, const Job& job) {
    Hash hash;
    const std::size_t levels = checkLevel(source, {}, hash, job);
    for (std::size_t level = 1; level < std::min<std::size_t>(levels, 4); ++level)
        checkLevel(source, {.level = static_cast<int>(level)}, hash, job);
    return hash.value();
}

std::size_t checkMoment(const std::string& source, const Job& job) {
    Hash hash;
    checkLevel(source, {.time = 0.4}, hash, job);
    return hash.value();
}

std::size_t checkModel(const std::string& source, const Job& job) {
    const Model model = readModel(source, job);
    Hash hash;
    for (const Image& image : model.textures) {
        require(image.width > 0 && image.height > 0 &&
                image.rgba.size() == std::size_t{4} * image.width * image.height);
        hash.addAll(image.rgba);
    }
    for (const Model::Primitive& primitive : model.primitives) {
        checkPrimitive(primitive, model);
        hash.addAll(primitive.vertices);
        hash.addAll(primitive.indices);
        hash.add(primitive.material.baseColor, primitive.material.emissive, primitive.material.alpha);
    }
    for (const Model::Node& node : model.nodes) {
        require(allFinite(node.transform));
        require(node.primitives.empty() ? node.link.has_value()
                                        : std::ranges::max(node.primitives) < model.primitives.size());
        if (node.link)
            checkLink(*node.link);
        hash.add(node.transform);
        hash.addAll(node.primitives);
    }
    return hash.value();
}

std::size_t checkLinks(const std::string& source, const Job& job) {
    const Bytes file = bytesOf(source, job)->readAll(UINT32_MAX);
    const SplatLinks links = listLinks(file);
    Hash hash;
    for (const auto& [entity, link] : links)
        hash.addAll(link.payload);
    if (links.empty())
        return hash.value();

    // A file that can be read can be edited, and only that link changes.
    const std::uint32_t entity = links.begin()->first;
    const SplatLink link{.payload = "other.untoldgs", .levels = {{7, 0}}, .alignment = Alignment{}};
    try {
        const Bytes without = removeLink(file, entity);
        const SplatLinks fewer = listLinks(without);
        require(fewer.size() == links.size() - 1 && !fewer.contains(entity));
        for (const Bytes* edited : {&file, &without}) {
            const SplatLinks replaced = listLinks(setLink(*edited, entity, link));
            require(replaced.size() == links.size() && replaced.at(entity) == link);
            for (const auto& [other, kept] : fewer)
                require(replaced.at(other).payload == links.at(other).payload &&
                        kept.payload == links.at(other).payload);
        }
    } catch (const Error& error) {
        require(std::string_view(error.what()).find("once edited") == std::string_view::npos);
        throw;
    }
    return hash.value();
}

std::size_t checkScene(const std::string& source, const Job& job) {
    const SceneFile scene = sceneOf(source, job);
    require(scene.entities.size() <= kMaxSceneEntities);
    Hash hash;
    hash.addAll(scene.tiles);
    for (const SceneFileEntity& entity : scene.entities) {
        const std::array numbers{entity.opacityScale, entity.swapDistance, entity.occluderShrink};
        require(!entity.splat.empty() || !entity.mesh.empty());
        require(allFinite(entity.transform) && allFinite(entity.splatToEntity));
        require(allFinite(numbers) && std::ranges::min(numbers) >= 0 &&
                std::isfinite(entity.exposureOffsetEv));
        require(std::ranges::is_sorted(entity.maxDistances));
        const ProximityOptions streaming = entity.streaming.value_or(ProximityOptions{});
        require(streaming.loadRadius >= 0 && streaming.unloadRadius >= 0);

        hash.add(entity.transform, entity.splatToEntity, numbers, entity.exposureOffsetEv,
                 streaming.loadRadius, streaming.unloadRadius, streaming.priority,
                 streaming.halfExtent.value_or(Vec3{}));
        hash.addAll(entity.splat + entity.mesh + entity.name);
        hash.addAll(entity.maxDistances);
        require(std::isfinite(entity.clock.offset * entity.clock.rate));
        hash.add(entity.clock.offset, entity.clock.rate, entity.clock.loops, entity.sourceFps.value_or(0),
                 entity.duration.value_or(0));
    }
    return hash.value();
}

std::size_t checkCameras(const std::string& source, const Job& job) {
    const std::vector<Camera> cameras = parseCameras(*bytesOf(source, job), job);
    require(!cameras.empty());
    Hash hash;
    for (const Camera& camera : cameras) {
        require(!faultOf(camera));
        hash.add(camera.width, camera.height, camera.fx, camera.fy, camera.cx.value_or(0),
                 camera.cy.value_or(0), camera.position, camera.rotation);
        hash.addAll(camera.name);
    }
    return hash.value();
}

std::size_t checkTiles(const std::string& source, const Job& job) {
    Hash hash;
    for (const Tile& tile : readTiles(source, job)) {
        require(allFinite(tile.bounds.min) && allFinite(tile.bounds.max));
        require(tile.unloadRadius >= tile.loadRadius);
        require(!tile.levels.empty() && tile.levels[0].from == 0);
        require(std::ranges::is_sorted(tile.levels, {}, &Tile::Level::from));
        require(!tile.proxy || tile.proxy->from >= tile.loadRadius);

        hash.add(tile.bounds, tile.loadRadius, tile.unloadRadius, tile.priority, tile.gate.value_or(Bounds{}),
                 tile.proxy ? tile.proxy->from : 0.0);
        for (const Tile::Level& level : tile.levels) {
            hash.add(level.from);
            hash.addAll(level.source);
        }
    }
    return hash.value();
}

} // namespace stipple::fuzz
