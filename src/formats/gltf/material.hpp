#pragma once

#include "formats/gltf/document.hpp"
#include "formats/mesh/texture_set.hpp"

namespace stipple::inline formats::gltf {

/// A surface is a material, and how its texture lies on a primitive.
struct Surface {
    Model::Material material;
    std::string uvAttribute = "TEXCOORD_0";

    /// These two rows take (u, v, 1) to the texture.
    std::array<std::array<float, 3>, 2> uvTransform{{{1, 0, 0}, {0, 1, 0}}};
};

Surface parseSurface(Document& document, const Json& material, TextureSet& textures);

} // namespace stipple::inline formats::gltf
