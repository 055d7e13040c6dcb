#include "support/mesh_shapes.hpp"

#include "core/math.hpp"

#include <numbers>

namespace stipple::test {
namespace {

void addFace(Model::Primitive& mesh, glm::vec3 centre, glm::vec3 right, glm::vec3 up) {
    const auto first = static_cast<std::uint32_t>(mesh.vertices.size());
    const glm::vec3 normal = glm::normalize(glm::cross(right, up));
    for (const auto& [u, v] : {std::pair{0.0F, 1.0F}, {1, 1}, {1, 0}, {0, 0}})
        mesh.vertices.push_back(
            {toArray(centre + (2 * u - 1) * right + (1 - 2 * v) * up), toArray(normal), {u, v}});
    mesh.indices.insert(mesh.indices.end(), {first, first + 1, first + 2, first, first + 2, first + 3});
}

} // namespace

Model::Primitive quadMesh(float halfWidth, float halfHeight) {
    Model::Primitive mesh;
    addFace(mesh, {}, {halfWidth, 0, 0}, {0, halfHeight, 0});
    return mesh;
}

Model::Primitive boxMesh(const std::array<float, 3>& halfExtent) {
    const std::array<glm::vec3, 3> axes{
        {{halfExtent[0], 0, 0}, {0, halfExtent[1], 0}, {0, 0, halfExtent[2]}}};
    Model::Primitive mesh;
    for (std::size_t axis = 0; axis < 3; ++axis)
        for (const float side : {1.0F, -1.0F})
            addFace(mesh, side * axes[axis], side * axes[(axis + 1) % 3], axes[(axis + 2) % 3]);
    return mesh;
}

Model::Primitive sphereMesh(float radius, std::uint32_t rings) {
    constexpr float kPi = std::numbers::pi_v<float>;
    const std::uint32_t segments = 2 * rings;
    Model::Primitive mesh;
    for (std::uint32_t ring = 0; ring <= rings; ++ring) {
        for (std::uint32_t segment = 0; segment <= segments; ++segment) {
            const float u = static_cast<float>(segment) / static_cast<float>(segments);
            const float v = static_cast<float>(ring) / static_cast<float>(rings);
            const glm::vec3 normal{std::sin(kPi * v) * std::sin(2 * kPi * u), std::cos(kPi * v),
                                   std::sin(kPi * v) * std::cos(2 * kPi * u)};
            const auto here = static_cast<std::uint32_t>(mesh.vertices.size());
            const std::uint32_t below = here + segments + 1;
            mesh.vertices.push_back({toArray(radius * normal), toArray(normal), {u, v}});
            if (segment < segments && ring + 1 < rings)
                mesh.indices.insert(mesh.indices.end(), {here, below, below + 1});
            if (segment < segments && ring > 0 && ring < rings)
                mesh.indices.insert(mesh.indices.end(), {here, below + 1, here + 1});
        }
    }
    return mesh;
}

Model modelOf(std::vector<Model::Primitive> primitives, const Transform& transform) {
    Model model{.primitives = std::move(primitives), .nodes = {{transform}}};
    for (std::uint32_t i = 0; i < model.primitives.size(); ++i)
        model.nodes[0].primitives.push_back(i);
    return model;
}

} // namespace stipple::test
