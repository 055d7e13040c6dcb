#pragma once

#include <stipple/entity.hpp>
#include <stipple/geometry.hpp>
#include <stipple/job.hpp>
#include <stipple/output.hpp>

#include <string>
#include <vector>

namespace stipple {

struct SceneFileEntity {
    /// The source of its splats, resolved against the scene file's folder. Never itself a scene file. Empty
    /// if it has only a mesh.
    std::string splat;

    /// As in EntityOptions.
    Transform transform;
    float opacityScale = 1;
    Transform splatToEntity;
    float exposureOffsetEv = 0;

    /// If there are any, `splat` ends in `_lod0.untoldgs` and stands for a TierSet.
    std::vector<double> maxDistances;

    /// Set if it is loaded only while a view is near.
    std::optional<ProximityOptions> streaming;

    /// A `.glb`, `.gltf` or `.untold`, resolved like the splats, or nothing. With both it is a twin.
    std::string mesh;

    /// As in SplatLink.
    float swapDistance = 0;
    float occluderShrink = 0.02F;

    /// For people.
    std::string name;

    /// The keys that Stipple has no use for, as the text of a JSON object, or nothing. Only those of the
    /// outermost file are kept.
    std::string otherKeys;

    /// Makes `splat` stand for a TierSet without distances, whose tiers mix by region.
    bool tiersByRegion = false;

    /// As in EntityOptions.
    EntityClock clock;

    /// These take the place of ReadOptions' own, for this entity's source.
    std::optional<double> sourceFps;
    std::optional<double> duration;
};

struct SceneFile {
    std::vector<SceneFileEntity> entities;

    /// The tile manifest that it names, resolved like the splats, or nothing.
    std::string tiles;

    /// As an entity's.
    std::string otherKeys;

    /// These take the place of what its sources say, and of any estimate.
    std::optional<Vec3> up;
    std::optional<StartCamera> start;
};

/// The entities that a source stands for: those of a scene file, with nested scene files flattened, or a
/// single untransformed one for any other source. That one has only a mesh if the source is a `.untold`, or
/// glTF with triangles and no splats. Neither splats nor meshes are read.
SceneFile readScene(const std::string& source, const JobControl& control = {});

/// Replaces the file whole or not at all. Sources are written relative to it, and URLs as they are. Throws
/// ErrorKind::invalidArgument for what a scene file cannot say, such as a transform that shears.
void writeScene(const SceneFile& scene, const std::string& path, const OutputOptions& options = {});

} // namespace stipple
