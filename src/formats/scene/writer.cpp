// Writes a scene file, one entity to a line, with only the keys that differ from their defaults.

#include "core/fail.hpp"
#include "core/math.hpp"
#include "formats/detect.hpp"
#include "formats/output/guard.hpp"
#include "formats/scene/scene.hpp"
#include "formats/scene/timeline.hpp"
#include "io/paths.hpp"
#include "io/url.hpp"

#include <stipple/scene_file.hpp>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <nlohmann/json.hpp>

#include <filesystem>
#include <utility>

namespace stipple {
namespace {

namespace fs = std::filesystem;
using Object = nlohmann::ordered_json;

/// Returns the number without the digits that widening a float makes up.
Object numberOf(float value) {
    return Object::parse(fmt::format("{}", value));
}

/// Returns the value without the noise that taking a matrix apart leaves.
double rounded(double value) {
    return Object::parse(fmt::format("{:.14g}", value)).get<double>();
}

std::string sourceFrom(const fs::path& folder, const std::string& source) {
    if (isUrl(source))
        return source;
    // Links in folders are resolved, since `..` follows them. A file that is a link keeps its name.
    const fs::path entry = entryOf(source);
    const fs::path relative = entry.lexically_proximate(folder);
    // On Windows `..` does not lead out of a share.
    return genericTextOf(normalPathOf(folder / relative) == entry ? relative : entry);
}

void addTransform(Object& object, const Transform& transform) {
    const std::optional<Transform::Parts> parts = transform.decompose();
    if (!parts)
        fail(ErrorKind::invalidArgument, "its transform is not a scale, a rotation and a translation");
    if (parts->translation != Vec3{})
        object["translation"] = parts->translation;
    if (const auto [w, x, y, z] = parts->rotation; Vec3{x, y, z} != Vec3{})
        object["rotation"] = {rounded(x), rounded(y), rounded(z), rounded(w)};
    const auto [x, y, z] = parts->scale;
    if (const Vec3 scale{rounded(x), rounded(y), rounded(z)}; scale != Vec3{1, 1, 1})
        object["scale"] = scale;
}

Object alignmentOf(const Transform& splatToEntity) {
    const std::optional<Alignment> alignment = Alignment::of(splatToEntity);
    if (!alignment)
        fail(ErrorKind::invalidArgument, "its splatToEntity is not an alignment");
    return {{"translation", alignment->translation},
            {"yawDegrees", rounded(alignment->yawDegrees)},
            {"scale", rounded(alignment->scale)}};
}

void requireLength(double value, std::string_view key) {
    if (!std::isfinite(value) || value < 0)
        fail(ErrorKind::invalidArgument, "its {} is negative or not finite", key);
}

void checkMaxDistances(const SceneFileEntity& entity) {
    if (!hasEnding(pathOf(entity.splat), kFinestTierEnding))
        fail(ErrorKind::invalidArgument,
             "its tiersByRegion or maxDistances need a splat whose name ends in {}", kFinestTierEnding);
    for (double last = 0; const double distance : entity.maxDistances)
        if (!(distance >= std::exchange(last, distance)))
            fail(ErrorKind::invalidArgument, "its maxDistances are negative or fall");
}

Object streamingOf(const ProximityOptions& options) {
    requireLength(options.loadRadius, "streamingRadius");
    requireLength(options.unloadRadius, "unloadRadius");
    for (const double half : options.halfExtent.value_or(Vec3{}))
        requireLength(half, "boundingBoxHalfExtent");
    Object object{{"streamingRadius", options.loadRadius},
                  {"unloadRadius", options.unloadRadius},
                  {"priority", options.priority}};
    if (options.halfExtent)
        object["boundingBoxHalfExtent"] = *options.halfExtent;
    return object;
}

void addTiming(Object& object, const SceneFileEntity& entity) {
    if (!isInRange(entity.clock))
        fail(ErrorKind::invalidArgument, "its clock has a number that is too large");
    if (const auto& [offset, rate, loops] = entity.clock; entity.clock != EntityClock{})
        object["clock"] = {{"offset", offset}, {"rate", rate}, {"loop", loops}};
    for (const auto& [key, value, most] : {std::tuple{"sourceFps", entity.sourceFps, kMaxFrameRate},
                                           {"duration", entity.duration, kMaxClipSeconds}}) {
        if (!value)
            continue;
        if (!(*value > 0 && *value <= most))
            fail(ErrorKind::invalidArgument, "its {} must be above 0 and at most {}", key, most);
        object[key] = *value;
    }
}

Object parseOtherKeys(const std::string& text) {
    Object object = text.empty() ? Object::object() : Object::parse(text, nullptr, false);
    if (!object.is_object())
        fail(ErrorKind::invalidArgument, "its otherKeys are not a JSON object");
    return object;
}

/// Keys that the object already has keep their values.
void addOtherKeys(Object& object, const Object& others) {
    for (const auto& [key, value] : others.items()) {
        if (!object.contains(key))
            object[key] = value;
        else if (object[key].is_object() && value.is_object())
            addOtherKeys(object[key], value);
    }
}

Object objectOf(const SceneFileEntity& entity, const fs::path& folder) {
    if (entity.splat.empty() && entity.mesh.empty())
        fail(ErrorKind::invalidArgument, "it has no splats and no mesh");
    Object object;
    if (!entity.name.empty())
        object["name"] = entity.name;
    if (!entity.mesh.empty())
        object["mesh"] = sourceFrom(folder, entity.mesh);
    if (!entity.splat.empty())
        object["splat"] = sourceFrom(folder, entity.splat);
    addTransform(object, entity.transform);
    for (const auto& [key, member] : {std::pair{"opacityScale", &SceneFileEntity::opacityScale},
                                      {"exposureOffsetEV", &SceneFileEntity::exposureOffsetEv},
                                      {"swapDistance", &SceneFileEntity::swapDistance},
                                      {"occluderShrink", &SceneFileEntity::occluderShrink}}) {
        if (!std::isfinite(entity.*member))
            fail(ErrorKind::invalidArgument, "its {} is not finite", key);
        if (member != &SceneFileEntity::exposureOffsetEv)
            requireLength(entity.*member, key);
        if (entity.*member != SceneFileEntity{}.*member)
            object[key] = numberOf(entity.*member);
    }
    if (entity.splatToEntity != Transform{})
        object["alignment"] = alignmentOf(entity.splatToEntity);
    // Infinity becomes null, which is how the file spells it.
    if (entity.tiersByRegion) {
        checkMaxDistances(entity);
        object["tiersByRegion"] = true;
    }
    if (!entity.maxDistances.empty()) {
        checkMaxDistances(entity);
        object["maxDistances"] = entity.maxDistances;
    }
    if (entity.streaming)
        object["streaming"] = streamingOf(*entity.streaming);
    addTiming(object, entity);
    addOtherKeys(object, parseOtherKeys(entity.otherKeys));
    return object;
}

/// `place` is kept up to date with what is being written, for the message of an error.
std::string textOf(const SceneFile& scene, const fs::path& folder, std::string& place) {
    Object head = parseOtherKeys(scene.otherKeys);
    head.erase("entities");
    if (!scene.tiles.empty())
        head["tiles"] = sourceFrom(folder, scene.tiles);
    checkChosenView(scene.up, scene.start);
    if (scene.up)
        head["up"] = *scene.up;
    if (scene.start)
        head["start"] = {{"position", scene.start->position}, {"target", scene.start->target}};
    std::string text = "{\n";
    for (const auto& [key, value] : head.items())
        text += fmt::format("  {}: {},\n", Object(key).dump(), value.dump());

    std::vector<std::string> lines;
    for (const SceneFileEntity& entity : scene.entities) {
        place = fmt::format("entity {}", lines.size());
        lines.push_back("\n    " + objectOf(entity, folder).dump());
    }
    return text + fmt::format("  \"entities\": [{}\n  ]\n}}\n", fmt::join(lines, ","));
}

} // namespace

void writeScene(const SceneFile& scene, const std::string& path, const OutputOptions& options) {
    std::string text;
    std::string place = "the scene";
    try {
        text = textOf(scene, entryOf(path).parent_path(), place);
    } catch (const fs::filesystem_error& error) {
        fail(ErrorKind::io, "{}: cannot be written: {}", path, error.what());
    } catch (const Object::type_error&) {
        fail(ErrorKind::invalidArgument, "{}: cannot hold {}: it has text that is not UTF-8", path, place);
    } catch (const Error& error) {
        fail(error.kind(), "{}: cannot hold {}: {}", path, place, error.what());
    }
    writeGuarded(path, Content::scene, asBytes(text), options);
}

} // namespace stipple
