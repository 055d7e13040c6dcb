#include "formats/mesh/model_checks.hpp"

#include "core/fail.hpp"
#include "core/math.hpp"
#include "core/parallel.hpp"

#include <algorithm>

namespace stipple::inline formats {
namespace {

using Direction = std::array<float, 3>;

constexpr Direction kNoDirection{};

Direction unitOrNone(const glm::dvec3& vector) {
    const double length = glm::length(vector);
    return length > 0 && std::isfinite(length) ? toArray(glm::vec3(vector / length)) : kNoDirection;
}

/// Drops the triangles that have a vertex with no finite position, and returns whether there were any.
bool dropUnplacedTriangles(Model::Primitive& primitive) {
    auto& [vertices, indices, material] = primitive;
    const auto isPlaced = [](const Model::Vertex& vertex) { return allFinite(vertex.position); };
    if (std::ranges::all_of(vertices, isPlaced))
        return false;
    std::vector<std::uint32_t> kept;
    for (auto first = indices.begin(); first != indices.end(); first += 3)
        if (std::all_of(first, first + 3, [&](std::uint32_t index) { return isPlaced(vertices[index]); }))
            kept.insert(kept.end(), first, first + 3);
    // Bad vertices move onto a good vertex, where they cannot widen the bounds.
    const Model::Vertex standIn = kept.empty() ? Model::Vertex{} : vertices[kept[0]];
    std::ranges::replace_if(vertices, std::not_fn(isPlaced), standIn);
    std::swap(indices, kept);
    return indices.size() != kept.size();
}

void mendAttributes(Model::Primitive& primitive) {
    auto& [vertices, indices, material] = primitive;
    bool lacksNormals = false;
    for (Model::Vertex& vertex : vertices) {
        vertex.normal = unitOrNone(toGlm(vertex.normal));
        lacksNormals |= vertex.normal == kNoDirection;
        if (!allFinite(vertex.uv))
            vertex.uv = {};
    }
    if (!lacksNormals)
        return;
    const auto corner = [&](std::size_t i) { return glm::dvec3(toGlm(vertices[indices[i]].position)); };
    for (std::size_t first = 0; first < indices.size(); first += 3) {
        const Direction face =
            unitOrNone(glm::cross(corner(first + 1) - corner(first), corner(first + 2) - corner(first)));
        for (std::size_t i = first; i < first + 3; ++i)
            if (Direction& normal = vertices[indices[i]].normal; normal == kNoDirection)
                normal = face;
    }
    for (Model::Vertex& vertex : vertices)
        if (vertex.normal == kNoDirection)
            vertex.normal = {0, 1, 0};
}

void dropWhatIsEmpty(Model& model) {
    std::vector<std::uint32_t> renumbered;
    std::uint32_t kept = 0;
    for (const Model::Primitive& primitive : model.primitives)
        renumbered.push_back(primitive.indices.empty() ? kept : kept++);
    for (Model::Node& node : model.nodes) {
        std::erase_if(node.primitives, [&](std::uint32_t i) { return model.primitives[i].indices.empty(); });
        for (std::uint32_t& primitive : node.primitives)
            primitive = renumbered[primitive];
    }
    std::erase_if(model.primitives, [](const Model::Primitive& each) { return each.indices.empty(); });
    std::erase_if(model.nodes, [](const Model::Node& node) { return node.primitives.empty() && !node.link; });
}

} // namespace

void ModelTally::store(std::uint64_t vertices, std::uint64_t triangles) {
    add(vertices_, vertices, kMaxModelVertices, "vertices");
    add(triangles_, triangles, kMaxModelTriangles, "triangles");
}

void ModelTally::place(std::uint64_t triangles) {
    add(placedPrimitives_, 1, kMaxPlacedPrimitives, "primitives, instances included");
    add(placedTriangles_, triangles, kMaxPlacedTriangles, "triangles, instances included");
}

void ModelTally::add(std::uint64_t& total, std::uint64_t count, std::uint64_t limit,
                     std::string_view what) const {
    total += count;
    if (total > limit)
        fail(ErrorKind::limit, "{}: has more than the limit of {} {}", file_, limit, what);
}

void mend(Model& model, const std::string& file, const Job& job) {
    parallelTasks(model.primitives.size(), [&](std::size_t i) {
        Model::Primitive& primitive = model.primitives[i];
        const Model::Material& material = primitive.material;
        if (!allFinite(material.baseColor) || !allFinite(material.emissive) ||
            !std::isfinite(material.alphaCutoff))
            fail(ErrorKind::corrupt, "{}: a material has a number that is not finite", file);
        if (dropUnplacedTriangles(primitive))
            job.warn(file + ": triangles with a corner that is not finite are left out");
        mendAttributes(primitive);
    });
    dropWhatIsEmpty(model);
    for (const Model::Node& node : model.nodes)
        if (!allFinite(node.transform))
            fail(ErrorKind::corrupt, "{}: a transform has a number that is not finite", file);
}

} // namespace stipple::inline formats
