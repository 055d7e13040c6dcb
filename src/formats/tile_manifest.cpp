#include "formats/tile_manifest.hpp"

#include "formats/json.hpp"
#include "io/opener.hpp"

#include <fmt/core.h>

#include <cmath>

namespace stipple {
namespace {

/// Nothing if it has too few numbers.
std::optional<Vec3> pointOf(const Json& json) {
    std::vector<double> numbers;
    for (const Json& item : json.items())
        numbers.push_back(item.number());
    return numbers.size() < 3 ? std::nullopt : std::optional(Vec3{numbers[0], numbers[1], numbers[2]});
}

std::optional<Bounds> boundsOf(const Json& json) {
    const std::optional<Vec3> min = pointOf(json["min"]);
    const std::optional<Vec3> max = pointOf(json["max"]);
    return min && max ? std::optional(Bounds{*min, *max}) : std::nullopt;
}

void checkInteger(const Json& json) {
    if (json.number() != std::floor(json.number()))
        json.refuse("must be a whole number");
}

void checkLevels(const Json& json) {
    for (const Json& level : json.items()) {
        level["path"].text();
        level["switch_distance"].number();
    }
}

/// `check` throws unless the value is of the right kind.
template <typename Check>
void checkAny(const Json& object, std::initializer_list<const char*> keys, Check check) {
    for (const char* key : keys)
        if (const std::optional<Json> value = object.find(key))
            std::invoke(check, *value);
}

std::optional<Bounds> parseTile(const Json& tile) {
    tile["tile_id"].text();
    tile["path_relative_to_manifest"].text();
    checkInteger(tile["file_size_bytes"]);
    checkAny(tile, {"streaming_radius", "unload_radius", "prefetch_radius"}, &Json::number);
    checkAny(tile, {"priority", "floor_id"}, checkInteger);
    checkAny(tile, {"hlod_levels", "lod_levels"}, checkLevels);
    checkAny(tile, {"interior"}, &Json::boolean);
    checkAny(tile, {"quadtree_node_id", "semantic_tier"}, &Json::text);
    checkAny(tile, {"cell_bounds"}, boundsOf);
    const std::optional<Bounds> bounds = boundsOf(tile["bounds"]);
    return pointOf(tile["center"]) ? bounds : std::nullopt;
}

} // namespace

std::vector<Bounds> readTileBounds(const std::string& location, const Job& job) {
    const std::shared_ptr<Opener> opener = Opener::of(job);
    const Json manifest = Json::parse(*opener->sourceOver(opener->open(location, job), job));
    checkInteger(manifest["version"]);
    const Json defaults = manifest["streaming_defaults"];
    defaults["streaming_radius"].number();
    defaults["unload_radius"].number();
    checkInteger(defaults["priority"]);
    checkAny(defaults, {"prefetch_radius"}, &Json::number);
    checkAny(manifest, {"shared_bucket"}, parseTile);
    checkAny(manifest, {"partitioning_mode"}, &Json::text);
    checkAny(manifest, {"interior_zone"}, boundsOf);

    std::vector<Bounds> tiles;
    for (const Json& tile : manifest["tiles"].items()) {
        if (const std::optional<Bounds> bounds = parseTile(tile))
            tiles.push_back(*bounds);
        else
            job.warn(
                fmt::format("{}: skipped, since a point of it has fewer than three numbers", tile.place()));
    }
    return tiles;
}

} // namespace stipple
