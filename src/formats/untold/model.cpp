#include "formats/untold/model.hpp"

#include "core/fail.hpp"
#include "core/parallel.hpp"
#include "formats/mesh/glass.hpp"
#include "formats/mesh/model_checks.hpp"
#include "formats/scene/node_transform.hpp"
#include "formats/untold/file.hpp"
#include "formats/untold/named_file.hpp"
#include "io/opener.hpp"

#include <glm/common.hpp>
#include <glm/packing.hpp>

#include <cmath>
#include <ranges>

namespace stipple::inline formats::untold {
namespace {

/// Returns a transform for each row of the entity table. A parent may come after its child.
std::vector<Transform> worldTransforms(const File& file) {
    enum class State { unseen, waiting, done };
    const std::vector<EntityRecord>& entities = file.entities();
    std::vector<Transform> transforms(entities.size());
    std::vector<State> states(entities.size());
    const auto parentOf = [&](std::size_t row) -> std::optional<std::size_t> {
        const EntityRecord& entity = entities[row];
        if (entity.parent == kNone)
            return std::nullopt;
        const EntityRecord* const parent = file.findEntity(entity.parent);
        if (!parent)
            fail(ErrorKind::corrupt, "{}: the parent of entity {} does not exist", file.name(), entity.id);
        return parent - entities.data();
    };
    for (std::size_t first = 0; first < entities.size(); ++first) {
        std::vector<std::size_t> line;
        std::optional<std::size_t> row = first;
        for (; row && states[*row] != State::done; row = parentOf(*row)) {
            if (states[*row] == State::waiting)
                fail(ErrorKind::corrupt, "{}: entity {} is its own ancestor", file.name(), entities[*row].id);
            states[*row] = State::waiting;
            line.push_back(*row);
        }
        Transform world =
            row ? transforms[*row] : transformOfColumns(file.container().header().rootTransform);
        for (const std::size_t each : std::views::reverse(line)) {
            world = transforms[each] = world * transformOfColumns(entities[each].transform);
            states[each] = State::done;
        }
    }
    return transforms;
}

Model::Vertex decodeVertex(const VertexRecord& record) {
    const auto axis = [&](int shift) {
        return static_cast<float>(static_cast<std::int32_t>(record.normal << (22 - shift)) >> 22) / 511;
    };
    const glm::vec2 uv = glm::unpackHalf2x16(record.uv);
    return {record.position, {axis(0), axis(10), axis(20)}, {uv.x, 1 - uv.y}, record.color};
}

void decodeMesh(const File& file, const MeshRecord& mesh, Model::Primitive& primitive) {
    primitive.vertices.resize(mesh.vertexCount);
    for (std::size_t i = 0; i < primitive.vertices.size(); ++i)
        primitive.vertices[i] = decodeVertex(file.vertex(mesh, i));
    primitive.indices.resize(mesh.indexCount - mesh.indexCount % 3);
    for (std::size_t i = 0; i < primitive.indices.size(); ++i)
        primitive.indices[i] = file.index(mesh, i);
}

/// The fourth mode has no meaning.
Model::Alpha alphaOf(const MaterialRecord& record) {
    using enum Model::Alpha;
    return std::array{opaque, mask, blend, opaque}[record.flags % 4];
}

/// Returns the share of its transmission that a material shows. Untold Engine sees through neither metal nor
/// rough glass. Where a texture varies either, it is taken to be absent.
float clarityOf(const MaterialRecord& record) {
    const auto [normal, metallic, roughness] = record.surfaceTextures;
    return (metallic == kNone ? 1 - record.metallic : 1) *
           (roughness == kNone ? 1 - glm::smoothstep(0.05F, 0.5F, record.roughness) : 1);
}

/// Untold Engine accepts numbers that are not finite here, but they cannot be drawn with.
void makeFinite(SplatLink& link) {
    for (float* distance : {&link.occluderShrink, &link.swapDistance})
        *distance = std::min(*distance, std::numeric_limits<float>::max());
    if (!std::isfinite(link.exposureOffsetEv))
        link.exposureOffsetEv = 0;
    for (SplatLink::Level& level : link.levels)
        if (!std::isfinite(level.switchHeight))
            level.switchHeight = 0;
}

class ModelMaker {
public:
    ModelMaker(const File& file, const Referrer& referrer, TextureSet& textures, Job job)
        : file_(file), referrer_(referrer), textures_(textures), job_(std::move(job)), links_(file.links()),
          tally_(file.name()), primitiveOfMesh_(file.meshes().size(), kNone) {}

    Model make() {
        const std::vector<Transform> transforms = worldTransforms(file_);
        for (std::size_t row = 0; row < transforms.size(); ++row)
            addNode(file_.entities()[row], transforms[row]);
        parallelTasks(primitiveOfMesh_.size(), [&](std::size_t mesh) {
            job_.throwIfCancelled();
            if (primitiveOfMesh_[mesh] != kNone)
                decodeMesh(file_, file_.meshes()[mesh], model_.primitives[primitiveOfMesh_[mesh]]);
        });
        return std::move(model_);
    }

private:
    void addNode(const EntityRecord& entity, const Transform& transform) {
        Model::Node node{.transform = transform, .link = linkOf(entity), .linkId = entity.id};
        for (std::size_t i = 0; i < file_.meshCountOf(entity); ++i) {
            const MeshRecord& mesh = file_.meshes()[entity.firstMesh + i];
            tally_.place(mesh.indexCount / 3);
            std::uint32_t& primitive = primitiveOfMesh_[entity.firstMesh + i];
            if (primitive == kNone) {
                primitive = static_cast<std::uint32_t>(model_.primitives.size());
                model_.primitives.push_back({.material = materialOf(mesh)});
            }
            node.primitives.push_back(primitive);
        }
        if (node.link && node.link->isMeshTwin && node.primitives.empty())
            job_.warn(
                fmt::format("{}: entity {} is linked as a twin, but has no mesh", file_.name(), entity.id));
        model_.nodes.push_back(std::move(node));
    }

    std::optional<SplatLink> linkOf(const EntityRecord& entity) {
        const auto found = links_.find(entity.id);
        if (found == links_.end())
            return std::nullopt;
        SplatLink link = std::move(found->second);
        job_.throwIfCancelled();
        try {
            if (!payloads_.contains(link.payload))
                payloads_[link.payload] = locatePayload(referrer_, link.payload, job_);
        } catch (const Error& error) {
            if (error.kind() == ErrorKind::cancelled)
                throw;
            job_.warn(fmt::format("a link is left out: {}", error.what()));
            return std::nullopt;
        }
        link.payload = payloads_[link.payload];
        makeFinite(link);
        return link;
    }

    Model::Material materialOf(const MeshRecord& mesh) {
        if (mesh.material == kNone)
            return {};
        const MaterialRecord& record = file_.materials()[mesh.material];
        const std::uint32_t version = file_.container().header().version;
        const auto [normal, metallic, roughness] = record.surfaceTextures;
        for (const std::uint32_t texture :
             {record.baseColorTexture, normal, metallic, roughness, record.emissiveTexture,
              record.occlusionTexture, version >= 3 ? record.heightTexture : kNone})
            if (texture != kNone && texture >= file_.textures().size())
                fail(ErrorKind::corrupt, "{}: material {}: there is no texture {}", file_.name(),
                     mesh.material, texture);

        Model::Material material{.baseColor = record.baseColor, .alpha = alphaOf(record)};
        if (material.alpha == Model::Alpha::mask)
            material.alphaCutoff = record.alphaCutoff;
        if (const float transmission = file_.transmission(mesh.material);
            transmission == 0 || (std::isnormal(transmission) && transmission > 0 && transmission <= 1))
            applyTransmission(material, transmission * clarityOf(record));
        else
            job_.warn(file_.name() +
                      ": a material's transmission is not a number from 0 to 1, and is ignored");
        // Version 1 often has a white that means nothing, and beside a texture white is only its factor.
        if (version > 1 && record.emissiveTexture == kNone)
            material.emissive = record.emissive;
        if (record.baseColorTexture != kNone)
            material.texture = textureOf(file_.textures()[record.baseColorTexture]);
        return material;
    }

    std::optional<std::uint32_t> textureOf(const TextureRecord& texture) {
        const std::uint32_t string = texture.uri == kNone ? texture.name : texture.uri;
        if (string == kNone)
            return std::nullopt;
        const std::string uri(file_.path(string));
        return textures_.add(fmt::format("{}: {:?}", file_.name(), uri), [&] {
            const std::shared_ptr<Opener> opener = Opener::of(job_);
            return opener->sourceOver(opener->open(locateNamedFile(referrer_, uri, job_), job_), job_);
        });
    }

    const File& file_;
    const Referrer& referrer_;
    TextureSet& textures_;
    Job job_;
    SplatLinks links_;
    ModelTally tally_;
    std::vector<std::uint32_t> primitiveOfMesh_;
    std::map<std::string, std::string> payloads_;
    Model model_;
};

} // namespace

Model readMeshes(const DetectedSource& source, TextureSet& textures, const Job& job) {
    const Bytes bytes = source.bytes->readAll(kMaxFileBytes);
    const File file(bytes, source.bytes->name());
    return ModelMaker(file, *source.referrer, textures, job).make();
}

} // namespace stipple::inline formats::untold
