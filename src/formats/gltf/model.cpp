#include "formats/gltf/model.hpp"

#include "core/fail.hpp"
#include "core/parallel.hpp"
#include "formats/gltf/gltf.hpp"
#include "formats/gltf/meshopt.hpp"
#include "formats/gltf/scene.hpp"
#include "formats/gltf/triangles.hpp"
#include "formats/mesh/model_checks.hpp"

#include <algorithm>

namespace stipple::inline formats::gltf {
namespace {

/// These extensions are either read, or have no bearing on the triangles.
constexpr auto kKnownExtensions = std::to_array<std::string_view>(
    {"EXT_texture_webp", "KHR_materials_emissive_strength", "KHR_materials_pbrSpecularGlossiness",
     "KHR_materials_transmission", "KHR_materials_unlit", "KHR_mesh_quantization", "KHR_texture_transform",
     "KHR_lights_punctual", kExtension, kSpzExtension, kDraftSpzExtension, kMeshoptExtension,
     kFirstMeshoptExtension});

void checkRequiredExtensions(const Json& json) {
    if (const auto required = json.find("extensionsRequired"))
        for (const Json& name : required->items())
            if (std::ranges::find(kKnownExtensions, name.text()) == kKnownExtensions.end())
                json.refuse(
                    fmt::format("needs the extension {:?}, which cannot be read; export it without that",
                                name.text()),
                    ErrorKind::unsupported);
}

/// Finds the primitives that the nodes show, each once, and measures them.
class MeshPlan {
public:
    MeshPlan(Document& document, TextureSet& textures, Job job)
        : document_(document), textures_(textures), job_(std::move(job)), tally_(document.name()) {}

    Model::Node nodeFor(const PlacedMesh& placed) {
        const auto [mesh, isNew] = meshes_.try_emplace(placed.mesh);
        if (isNew)
            mesh->second = addPrimitives(document_.json()["meshes"].at(placed.mesh));
        for (const std::uint32_t primitive : mesh->second)
            tally_.place(primitives_[primitive].count());
        return {placed.transform, mesh->second};
    }

    const std::vector<Triangles>& primitives() const { return primitives_; }

private:
    std::vector<std::uint32_t> addPrimitives(const Json& mesh) {
        std::vector<std::uint32_t> added;
        for (const Json& primitive : mesh["primitives"].items()) {
            job_.throwIfCancelled();
            if (isTriangles(primitive)) {
                added.push_back(static_cast<std::uint32_t>(primitives_.size()));
                const Triangles& triangles =
                    primitives_.emplace_back(document_, primitive, surfaceOf(primitive));
                tally_.store(triangles.maxVertices(), triangles.count());
            } else if (!isSplats(primitive)) {
                job_.warn(document_.name() + ": its points and lines are left out");
            }
        }
        return added;
    }

    Surface surfaceOf(const Json& primitive) {
        const auto index = primitive.find("material");
        return index ? parseSurface(document_, document_.item("materials", *index), textures_) : Surface{};
    }

    Document& document_;
    TextureSet& textures_;
    Job job_;
    ModelTally tally_;
    std::map<std::size_t, std::vector<std::uint32_t>> meshes_;
    std::vector<Triangles> primitives_;
};

} // namespace

Model readMeshes(const DetectedSource& source, TextureSet& textures, const Job& job) {
    Document document(source.bytes, source.json);
    checkRequiredExtensions(document.json());
    Model model;
    MeshPlan plan(document, textures, job);
    for (const PlacedMesh& placed : placedMeshes(document, {}))
        model.nodes.push_back(plan.nodeFor(placed));
    if (plan.primitives().empty())
        fail(ErrorKind::unsupported, "{}: is glTF with no triangles in its scene", document.name());
    model.primitives.resize(plan.primitives().size());
    parallelTasks(model.primitives.size(),
                  [&](std::size_t i) { model.primitives[i] = plan.primitives()[i].read(job); });
    return model;
}

bool hasTrianglesAndNoSplats(const DetectedSource& source) {
    const Document document(source.bytes, source.json);
    bool hasTriangles = false;
    if (const auto meshes = document.json().find("meshes")) {
        for (const Json& mesh : meshes->items()) {
            const std::vector<Json> primitives = mesh["primitives"].items();
            if (std::ranges::any_of(primitives, isSplats))
                return false;
            hasTriangles |= std::ranges::any_of(primitives, isTriangles);
        }
    }
    return hasTriangles;
}

} // namespace stipple::inline formats::gltf
