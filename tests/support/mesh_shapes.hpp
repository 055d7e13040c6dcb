#pragma once

#include "core/model.hpp"

// Shapes about the origin, with outward normals and the default material.

namespace stipple::test {

/// In the plane z = 0, facing +z. The texture's top left corner is at (-x, +y).
Model::Primitive quadMesh(float halfWidth = 1, float halfHeight = 1);

/// Each face has the whole texture.
Model::Primitive boxMesh(const std::array<float, 3>& halfExtent = {1, 1, 1});

/// It has `rings` from pole to pole, and twice as many segments.
Model::Primitive sphereMesh(float radius = 1, std::uint32_t rings = 16);

/// One node that shows them all.
Model modelOf(std::vector<Model::Primitive> primitives, const Transform& transform = {});

} // namespace stipple::test
