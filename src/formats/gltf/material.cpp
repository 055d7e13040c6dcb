#include "formats/gltf/material.hpp"

#include "core/rounded.hpp"
#include "formats/mesh/glass.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace stipple::inline formats::gltf {
namespace {

template <std::size_t N>
std::array<float, N> floatsOr(const Json& object, const std::string& key, std::array<float, N> values) {
    if (const auto json = object.find(key))
        std::ranges::transform(json->numbers<N>(), values.begin(),
                               [](double value) { return static_cast<float>(value); });
    return values;
}

float floatOr(const Json& object, const std::string& key, float fallback) {
    const auto json = object.find(key);
    return json ? static_cast<float>(json->number()) : fallback;
}

Model::Alpha alphaOf(const Json& mode) {
    const std::string name = mode.text();
    if (name == "MASK")
        return Model::Alpha::mask;
    if (name == "BLEND")
        return Model::Alpha::blend;
    if (name != "OPAQUE")
        mode.refuse("must be OPAQUE, MASK or BLEND");
    return Model::Alpha::opaque;
}

Model::Wrap wrapOf(const Json& sampler, const std::string& key) {
    constexpr std::uint64_t kClampToEdge = 33071;
    constexpr std::uint64_t kMirroredRepeat = 33648;
    const std::uint64_t code = sampler.countOr(key, 0);
    if (code == kClampToEdge)
        return Model::Wrap::clamp;
    return code == kMirroredRepeat ? Model::Wrap::mirror : Model::Wrap::repeat;
}

void addTexture(Surface& surface, Document& document, const Json& use, TextureSet& textures) {
    const Json texture = document.item("textures", use["index"]);
    if (const auto index = extensionOf(texture, "EXT_texture_webp").value_or(texture).find("source")) {
        const Json image = document.item("images", *index);
        surface.material.texture = textures.add(image.place(), [&] {
            return image.has("bufferView") ? document.bufferView(image["bufferView"])
                                           : document.openUri(image["uri"]);
        });
    }
    if (const auto index = texture.find("sampler")) {
        const Json sampler = document.item("samplers", *index);
        surface.material.wrap = {wrapOf(sampler, "wrapS"), wrapOf(sampler, "wrapT")};
    }
    std::uint64_t set = use.countOr("texCoord", 0);
    if (const auto transform = extensionOf(use, "KHR_texture_transform")) {
        set = transform->countOr("texCoord", set);
        const auto [x, y] = floatsOr<2>(*transform, "offset", {0, 0});
        const auto [width, height] = floatsOr<2>(*transform, "scale", {1, 1});
        const float angle = floatOr(*transform, "rotation", 0);
        surface.uvTransform = {{{width * rounded::cos(angle), height * rounded::sin(angle), x},
                                {-width * rounded::sin(angle), height * rounded::cos(angle), y}}};
    }
    surface.uvAttribute = fmt::format("TEXCOORD_{}", set);
}

/// Metal lets nothing through. Where a texture says which parts are metal, all is taken for glass.
float transmissionOf(const Json& material) {
    const auto glass = extensionOf(material, "KHR_materials_transmission");
    const auto model = material.find("pbrMetallicRoughness");
    if (!glass || !model)
        return 0;
    const float metal = model->has("metallicRoughnessTexture") ? 0 : floatOr(*model, "metallicFactor", 1);
    return floatOr(*glass, "transmissionFactor", 0) * (1 - metal);
}

} // namespace

Surface parseSurface(Document& document, const Json& material, TextureSet& textures) {
    Surface surface;
    Model::Material& parsed = surface.material;
    const auto addColor = [&](const Json& model, const std::string& name) {
        parsed.baseColor = floatsOr(model, name + "Factor", parsed.baseColor);
        if (const auto use = model.find(name + "Texture"))
            addTexture(surface, document, *use, textures);
    };
    if (const auto glossy = extensionOf(material, "KHR_materials_pbrSpecularGlossiness"))
        addColor(*glossy, "diffuse");
    else if (const auto metallic = material.find("pbrMetallicRoughness"))
        addColor(*metallic, "baseColor");

    // With a texture the factor is mostly white, and the texture mostly black.
    if (!material.has("emissiveTexture"))
        parsed.emissive = floatsOr(material, "emissiveFactor", parsed.emissive);
    if (const auto strength = extensionOf(material, "KHR_materials_emissive_strength"))
        for (float& channel : parsed.emissive)
            channel *= floatOr(*strength, "emissiveStrength", 1);

    if (const auto mode = material.find("alphaMode"))
        parsed.alpha = alphaOf(*mode);
    parsed.alphaCutoff = floatOr(material, "alphaCutoff", parsed.alphaCutoff);
    applyTransmission(parsed, transmissionOf(material));
    parsed.isDoubleSided = material.has("doubleSided") && material["doubleSided"].boolean();
    parsed.isUnlit = extensionOf(material, "KHR_materials_unlit").has_value();
    return surface;
}

} // namespace stipple::inline formats::gltf
