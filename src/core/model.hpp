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

        /// Texture coordinates start at the texture's top left corner.
        std::array<float, 2> uv{};

        /// The colour is in linear light.
        std::array<std::uint8_t, 4> color{255, 255, 255, 255};
    };

    enum class Alpha { opaque, mask, blend };
    enum class Wrap { repeat, mirror, clamp };

    struct Material {
        /// Both colours are in linear light.
        std::array<float, 4> baseColor{1, 1, 1, 1};
        std::array<float, 3> emissive{};

        std::optional<std::uint32_t> texture;
        std::array<Wrap, 2> wrap{};
        Alpha alpha = Alpha::opaque;
        float alphaCutoff = 0.5F;
        bool isDoubleSided = false;
        bool isUnlit = false;
    };

    /// Front faces wind counter-clockwise. A primitive has at least one triangle.
    struct Primitive {
        std::vector<Vertex> vertices;
        std::vector<std::uint32_t> indices;
        Material material;
    };

    struct Node {
        /// The transform maps the node's frame to the model's.
        Transform transform;

        /// Nodes may share primitives.
        std::vector<std::uint32_t> primitives;

        /// The link's payload is a source that can be opened, if the file exists.
        std::optional<SplatLink> link;

        /// The link's entity has this id in the file.
        std::uint32_t linkId = 0;
    };

    std::vector<Image> textures;
    std::vector<Primitive> primitives;

    /// Only nodes that have primitives or a link are listed.
    std::vector<Node> nodes;
};

} // namespace stipple::inline core
