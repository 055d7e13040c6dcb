#pragma once

#include <stipple/entity.hpp>
#include <stipple/geometry.hpp>
#include <stipple/job.hpp>
#include <stipple/output.hpp>

#include <string>
#include <vector>

namespace stipple {

struct SceneFileEntity {
    /// The splats come from this source, which is resolved against the scene file's folder and is never
    /// itself a scene file. It is empty if the entity has only a mesh.
    std::string splat;

    /// These four mean what they do in EntityOptions.
    Transform transform;
    float opacityScale = 1;
    Transform splatToEntity;
    float exposureOffsetEv = 0;

    /// If there are any, `splat` ends in `_lod0.untoldgs` and stands for a TierSet.
    std::vector<double> maxDistances;

    /// These options are set if the entity is loaded only while a view is near.
    std::optional<ProximityOptions> streaming;

    /// The mesh is a `.glb`, `.gltf` or `.untold`, resolved like the splats, or is empty. An entity with both
    /// a mesh and splats is a twin.
    std::string mesh;

    /// These two mean what they do in SplatLink.
    float swapDistance = 0;
    float occluderShrink = 0.02F;

    /// The name is only a label for people.
    std::string name;

    /// Keys that Stipple does not use are kept here as the text of a JSON object, if there are any. Only
    /// those of the outermost file are kept.
    std::string otherKeys;

    /// Makes `splat` stand for a TierSet without distances, whose tiers mix by region.
    bool tiersByRegion = false;

    /// The clock means what it does in EntityOptions.
    EntityClock clock;

    /// These take the place of ReadOptions' own, for this entity's source.
    std::optional<double> sourceFps;
    std::optional<double> duration;
};

struct SceneFile {
    std::vector<SceneFileEntity> entities;

    /// The tile manifest is resolved like the splats. It is empty if the file names none.
    std::string tiles;

    /// The file's own unused keys are kept here, as SceneFileEntity::otherKeys keeps an entity's.
    std::string otherKeys;

    /// These take the place of what its sources say, and of any estimate.
    std::optional<Vec3> up;
    std::optional<StartCamera> start;
};

/// Returns the entities that a source stands for: those of a scene file, with nested scene files flattened,
/// or a single untransformed one for any other source. That one has only a mesh if the source is a `.untold`,
/// or glTF with triangles and no splats. Neither splats nor meshes are read.
SceneFile readScene(const std::string& source, const JobControl& control = {});

/// Replaces the file whole or not at all. Sources are written relative to it, and URLs as they are. Throws
/// ErrorKind::invalidArgument for what a scene file cannot say, such as a transform that shears.
void writeScene(const SceneFile& scene, const std::string& path, const OutputOptions& options = {});

} // namespace stipple
