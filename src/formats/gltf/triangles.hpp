#pragma once

#include "formats/gltf/material.hpp"

namespace stipple::inline formats::gltf {

bool isSplats(const Json& primitive);
bool isTriangles(const Json& primitive);

/// Reads a primitive of triangles, a strip or a fan, whose size is known before it is read.
class Triangles {
public:
    Triangles(Document& document, const Json& primitive, Surface surface);

    std::uint64_t count() const;
    std::uint64_t maxVertices() const;

    /// Without normals each triangle gets vertices of its own, whose normals are left zero. Several threads
    /// may read at once.
    Model::Primitive read(const Job& job) const;

private:
    std::uint64_t storedCorners() const { return (indices_ ? *indices_ : position_).count(); }
    std::vector<std::uint32_t> readCorners() const;
    void readVertices(std::span<const std::uint32_t> numbers, Model::Vertex* into) const;

    Json json_;
    Surface surface_;
    std::uint64_t mode_;
    Accessor position_;
    std::optional<Accessor> indices_, normal_, uv_, color_;
};

} // namespace stipple::inline formats::gltf
