#pragma once

#include "formats/gltf/document.hpp"

#include <stipple/geometry.hpp>

namespace stipple::inline formats::gltf {

/// A primitive counts once for each node that shows it.
inline constexpr std::size_t kMaxPrimitives = 1 << 20;

struct PlacedMesh {
    std::size_t mesh = 0;
    Transform transform;
};

/// Returns what the nodes of the default scene show, depth first, with `root` as the parent of them all. A
/// file without scenes shows each mesh once.
std::vector<PlacedMesh> placedMeshes(const Document& document, const Transform& root);

} // namespace stipple::inline formats::gltf
