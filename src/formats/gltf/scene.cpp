#include "formats/gltf/scene.hpp"

#include "core/fail.hpp"
#include "core/math.hpp"
#include "formats/scene/node_transform.hpp"

namespace stipple::inline formats::gltf {
namespace {

Transform localTransform(const Json& node) {
    return node.has("matrix") ? transformOfColumns(node["matrix"].numbers<16>()) : parseNodeTransform(node);
}

} // namespace

std::vector<PlacedMesh> placedMeshes(const Document& document, const Transform& root) {
    const Json& json = document.json();
    std::vector<PlacedMesh> placed;
    std::size_t primitives = 0;
    const auto place = [&](std::size_t mesh, const Transform& transform) {
        primitives += json["meshes"].at(mesh)["primitives"].size();
        if (primitives > kMaxPrimitives)
            fail(ErrorKind::limit, "{}: has more than the limit of {} primitives", document.name(),
                 kMaxPrimitives);
        placed.push_back({mesh, transform});
    };
    if (!json.has("scenes")) {
        for (std::size_t mesh = 0; json.has("meshes") && mesh < json["meshes"].size(); ++mesh)
            place(mesh, root);
        return placed;
    }

    std::vector<std::pair<Json, Transform>> waiting;
    const auto push = [&](const std::optional<Json>& nodes, const Transform& parent) {
        for (std::size_t i = nodes ? nodes->size() : 0; i-- > 0;)
            waiting.emplace_back(nodes->at(i), parent);
    };
    push(json["scenes"].at(json.countOr("scene", 0)).find("nodes"), root);
    std::vector<bool> visited(waiting.empty() ? 0 : json["nodes"].size());
    while (!waiting.empty()) {
        const auto [index, parent] = waiting.back();
        waiting.pop_back();
        const Json node = document.item("nodes", index);
        if (visited[index.count()])
            node.refuse("is reached twice; nodes must form a tree");
        visited[index.count()] = true;
        const Transform transform = parent * localTransform(node);
        if (!allFinite(transform))
            node.refuse("has a transform that is not finite, or becomes so with its parents'");
        if (const auto mesh = node.find("mesh"))
            place(mesh->count(), transform);
        push(node.find("children"), transform);
    }
    return placed;
}

} // namespace stipple::inline formats::gltf
