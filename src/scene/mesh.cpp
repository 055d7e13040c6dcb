#include "scene/mesh.hpp"

#include "core/math.hpp"
#include "formats/mesh/model_reader.hpp"

namespace stipple::inline scene {
namespace {

constexpr double kOutlinePoints = 1024;

/// A mesh's outline is sampled from at most this many of its triangles.
constexpr std::uint64_t kMostTrianglesSeen = 1 << 16;

using Triangle = std::array<glm::dvec3, 3>;

double areaOf(const Triangle& corners) {
    return glm::length(glm::cross(corners[1] - corners[0], corners[2] - corners[0])) / 2;
}

std::vector<Triangle> someTrianglesOf(const Mesh::State& mesh, const Model& model) {
    const std::uint64_t stride = 3 * (mesh.triangles / kMostTrianglesSeen + 1);
    std::vector<Triangle> triangles;
    std::uint64_t next = 0;
    for (const auto& [transform, index] : mesh.shape.parts) {
        const Model::Primitive& primitive = model.primitives[index];
        for (; next < primitive.indices.size(); next += stride) {
            Triangle& triangle = triangles.emplace_back();
            for (std::size_t corner = 0; corner < 3; ++corner) {
                const auto [x, y, z] = primitive.vertices[primitive.indices[next + corner]].position;
                triangle[corner] = toGlm(transform.apply(Vec3{x, y, z}));
            }
        }
        next -= primitive.indices.size();
    }
    return triangles;
}

std::vector<Vec3> outlineOf(const std::vector<Triangle>& triangles) {
    double total = 0;
    for (const Triangle& triangle : triangles)
        total += areaOf(triangle);
    std::vector<Vec3> points;
    double due = 0;
    for (const Triangle& corners : triangles) {
        due += std::isnormal(total) ? kOutlinePoints * areaOf(corners) / total : 0;
        while (static_cast<double>(points.size()) < due) {
            // The points follow Roberts's sequence, folded into the triangle.
            glm::dvec2 at =
                glm::fract(static_cast<double>(points.size()) * glm::dvec2(0.7548776662, 0.5698402910));
            at = at.x + at.y > 1 ? 1.0 - at : at;
            points.push_back(
                toArray(corners[0] + at.x * (corners[1] - corners[0]) + at.y * (corners[2] - corners[0])));
        }
    }
    return points;
}

class Loader {
public:
    Loader(const std::shared_ptr<SceneCore>& core, const std::string& source, const Job& job) : core_(core) {
        const DetectedSource detected = detectSource(source, job);
        model_ = readModel(detected, Textures::read, job);
        uploaded_ = core->upload(model_, detected.bytes->name(), job);
        const Transform axisChange = axisChangeOf(detected);
        for (Model::Node& node : model_.nodes)
            node.transform = axisChange * node.transform;
        up_ = axisChange.apply(Vec3{0, 1, 0});
    }

    const std::vector<Model::Node>& nodes() const { return model_.nodes; }

    void add(const Model::Node& node, const Transform& transform) {
        for (const std::uint32_t primitive : node.primitives)
            parts_.push_back({transform, primitive});
    }

    /// Returns a mesh of the parts that have been added since the last call.
    MeshPtr take() {
        const auto mesh =
            std::make_shared<Mesh::State>(core_, MeshShape{uploaded_, std::exchange(parts_, {})});
        for (const auto& [transform, primitive] : mesh->shape.parts) {
            mesh->bounds.include(transform.apply(uploaded_->primitive(primitive).bounds));
            mesh->triangles += uploaded_->primitive(primitive).indexCount / 3;
        }
        mesh->outline = outlineOf(someTrianglesOf(*mesh, model_));
        mesh->up = up_;
        return mesh;
    }

private:
    std::shared_ptr<SceneCore> core_;
    Model model_;
    Vec3 up_{};
    std::shared_ptr<const GpuModel> uploaded_;
    std::vector<MeshShape::Part> parts_;
};

} // namespace

MeshPtr loadWholeMesh(const std::shared_ptr<SceneCore>& core, const std::string& source, const Job& job) {
    Loader loader(core, source, job);
    for (const Model::Node& node : loader.nodes())
        loader.add(node, node.transform);
    return loader.take();
}

std::vector<MeshPiece> loadMeshPieces(const std::shared_ptr<SceneCore>& core, const std::string& source,
                                      const Job& job) {
    Loader loader(core, source, job);
    for (const Model::Node& node : loader.nodes())
        if (!node.link)
            loader.add(node, node.transform);
    std::vector<MeshPiece> pieces;
    if (const MeshPtr rest = loader.take(); rest->triangles > 0)
        pieces.push_back({rest});
    for (const Model::Node& node : loader.nodes()) {
        if (node.link) {
            loader.add(node, {});
            pieces.push_back(
                {node.primitives.empty() ? nullptr : loader.take(), node.transform, node.link, node.linkId});
        }
    }
    return pieces;
}

} // namespace stipple::inline scene

namespace stipple {

Bounds Mesh::bounds() const {
    return state_->bounds;
}

std::uint64_t Mesh::triangleCount() const {
    return state_->triangles;
}

std::uint64_t Mesh::gpuBytes() const {
    return state_->shape.model->bytes();
}

} // namespace stipple
