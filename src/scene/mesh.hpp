#pragma once

#include "render/gpu_model.hpp"
#include "scene/scene_core.hpp"

namespace stipple::inline scene {

using MeshPtr = std::shared_ptr<const Mesh::State>;

/// What one entity takes from a mesh file.
struct MeshPiece {
    /// Null for a link without triangles.
    MeshPtr mesh;

    Transform transform;
    std::optional<SplatLink> link;
    std::uint32_t linkId = 0;
};

/// All of a file, whatever its links.
MeshPtr loadWholeMesh(const std::shared_ptr<SceneCore>& core, const std::string& source, const Job& job);

/// First all that has no link, and then a piece for each link.
std::vector<MeshPiece> loadMeshPieces(const std::shared_ptr<SceneCore>& core, const std::string& source,
                                      const Job& job);

} // namespace stipple::inline scene

namespace stipple {

struct Mesh::State {
    /// First, so that it outlives the model.
    std::shared_ptr<SceneCore> core;

    MeshShape shape;
    Bounds bounds;
    std::uint64_t triangles = 0;

    /// An even sample of its surface, and the direction of the sky.
    std::vector<Vec3> outline;
    Vec3 up{};
};

} // namespace stipple
