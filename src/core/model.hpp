#pragma once

#include <stipple/geometry.hpp>
#include <stipple/image.hpp>
#include <stipple/links.hpp>

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

namespace stipple::inline core {

/// The triangles of a mesh file, in the file's own axes. Every index is in range and every number finite.
struct Model {
    struct Vertex {
        std::array<float, 3> position{};
        std::array<float, 3> normal{};

        /// From the texture's top left corner.
        std::array<float, 2> uv{};

        /// Linear.
        std::array<std::uint8_t, 4> color{255, 255, 255, 255};
    };

    enum class Alpha { opaque, mask, blend };
    enum class Wrap { repeat, mirror, clamp };

    struct Material {
        /// Both linear.
        std::array<float, 4> baseColor{1, 1, 1, 1};
        std::array<float, 3> emissive{};

        std::optional<std::uint32_t> texture;
        std::array<Wrap, 2> wrap{};
        Alpha alpha = Alpha::opaque;
        float alphaCutoff = 0.5F;
        bool isDoubleSided = false;
        bool isUnlit = false;
    };

    /// Front faces wind counter-clockwise. It has at least one triangle.
    struct Primitive {
        std::vector<Vertex> vertices;
        std::vector<std::uint32_t> indices;
        Material material;
    };

    struct Node {
        /// From its own frame to the model's.
        Transform transform;

        /// Nodes may share them.
        std::vector<std::uint32_t> primitives;

        /// Its payload is a source that can be opened, if the file exists.
        std::optional<SplatLink> link;

        /// Of the link's entity in the file.
        std::uint32_t linkId = 0;
    };

    std::vector<Image> textures;
    std::vector<Primitive> primitives;

    /// Those that have primitives or a link.
    std::vector<Node> nodes;
};

} // namespace stipple::inline core
