#include "formats/untold/pack.hpp"

#include <fmt/format.h>

namespace stipple::inline formats {
namespace {

/// The matrix is stored as four rows.
Transform transformOfRows(const Json& rows) {
    Transform transform;
    for (std::size_t row = 0; row < 3; ++row) {
        const auto [x, y, z, offset] = rows.at(row).numbers<4>();
        transform.linear[row] = {x, y, z};
        transform.translation[row] = offset;
    }
    return transform;
}

} // namespace

bool isUntoldPack(const Json& json) {
    return json.has("formatVersion") && json.has("models") && !json.has("entities");
}

Json modelsOfUntoldPack(const Json& pack) {
    if (const Json version = pack["formatVersion"]; version.count() != 1)
        version.refuse(fmt::format("is {}, and only version 1 of a .untoldpack can be read", version.count()),
                       ErrorKind::unsupported);
    return pack["models"];
}

SceneFileEntity parseUntoldPackModel(const Json& model, const Referrer& pack, const Job& job) {
    SceneFileEntity entity{.transform = transformOfRows(model["transform"])};
    entity.mesh = pack.locate(model["path"].relativePath(), job);
    if (const auto name = model.find("displayName"))
        entity.name = name->text();
    return entity;
}

} // namespace stipple::inline formats
