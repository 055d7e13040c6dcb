#pragma once

#include "render/gpu_model.hpp"
#include "scene/scene_core.hpp"

namespace stipple::inline scene {

using MeshPtr = std::shared_ptr<const Mesh::State>;

/// A piece is what one entity takes from a mesh file.
struct MeshPiece {
    /// The mesh is null for a link without triangles.
    MeshPtr mesh;

    Transform transform;
    std::optional<SplatLink> link;
    std::uint32_t linkId = 0;
};

/// Loads all of a file as one mesh, whatever links it has.
MeshPtr loadWholeMesh(const std::shared_ptr<SceneCore>& core, const std::string& source, const Job& job);

/// Returns a piece for all that has no link, and then a piece for each link.
std::vector<MeshPiece> loadMeshPieces(const std::shared_ptr<SceneCore>& core, const std::string& source,
                                      const Job& job);

} // namespace stipple::inline scene

namespace stipple {

struct Mesh::State {
    /// The core is declared first, so that it outlives the model.
    std::shared_ptr<SceneCore> core;

    MeshShape shape;
    Bounds bounds;
    std::uint64_t triangles = 0;

    /// `outline` is an even sample of the surface, and `up` is the direction of the sky.
    std::vector<Vec3> outline;
    Vec3 up{};
};

} // namespace stipple
