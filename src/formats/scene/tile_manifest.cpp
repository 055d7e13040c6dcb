#include "formats/scene/tile_manifest.hpp"

#include "formats/json.hpp"
#include "io/referrer.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace stipple::inline formats {
namespace {

/// Untold Engine keeps this gap between the distances of a tile, so that it does not flicker between two
/// states.
constexpr double kGap = 4;

/// Returns nothing if the list has fewer than three numbers.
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

void checkTopLevel(const Json& manifest) {
    checkInteger(manifest["version"]);
    const Json defaults = manifest["streaming_defaults"];
    defaults["streaming_radius"].number();
    defaults["unload_radius"].number();
    checkInteger(defaults["priority"]);
    checkAny(defaults, {"prefetch_radius"}, &Json::number);
    checkAny(manifest, {"shared_bucket"}, parseTile);
    checkAny(manifest, {"partitioning_mode"}, &Json::text);
    checkAny(manifest, {"interior_zone"}, boundsOf);
}

std::optional<Bounds> boundsOrWarning(const Json& tile, const Job& job) {
    const std::optional<Bounds> bounds = parseTile(tile);
    if (!bounds)
        job.warn(fmt::format("{}: skipped, since a point of it has fewer than three numbers", tile.place()));
    return bounds;
}

double numberOr(const Json& object, const std::string& key, double fallback) {
    const std::optional<Json> value = object.find(key);
    return value ? value->number() : fallback;
}

/// Spreads the tile's distances out as Untold Engine does, and drops the levels for which that leaves no
/// room.
void spaceOut(Tile& tile) {
    const double nearestProxy = tile.loadRadius + kGap;
    tile.unloadRadius = std::max(tile.unloadRadius, nearestProxy);
    if (tile.proxy)
        tile.proxy->from =
            std::clamp(tile.proxy->from, nearestProxy, std::max(nearestProxy, tile.unloadRadius - 1));

    const double top = (tile.proxy ? tile.proxy->from : tile.unloadRadius) - kGap;
    double low = std::max(1.0, 0.35 * tile.loadRadius);
    std::ranges::stable_sort(tile.levels.begin() + 1, tile.levels.end(), {}, &Tile::Level::from);
    for (std::size_t i = 1; i < tile.levels.size(); ++i) {
        const auto toCome = static_cast<double>(tile.levels.size() - 1 - i);
        double& from = tile.levels[i].from;
        from = std::clamp(from, low, std::max(low, top - kGap * toCome));
        low = from + kGap;
    }
    while (tile.levels.size() > 1 && tile.levels.back().from >= top + 0.001)
        tile.levels.pop_back();
}

/// Makes tiles of the entries of a manifest, once they have been checked.
struct TileMaker {
    const Referrer& referrer;
    Job job;
    Json defaults;
    std::optional<Bounds> interiorZone;

    std::string locate(const Json& path) const { return referrer.locate(path.relativePath(), job); }

    Tile::Level level(const Json& json) const {
        return {locate(json["path"]), json["switch_distance"].number()};
    }

    Tile whole(const Json& json, const Bounds& bounds, double loadRadius, double unloadRadius) const {
        const double priority = numberOr(json, "priority", defaults["priority"].number());
        return {.bounds = bounds,
                .levels = {{locate(json["path_relative_to_manifest"])}},
                .loadRadius = numberOr(json, "streaming_radius", loadRadius),
                .unloadRadius = numberOr(json, "unload_radius", unloadRadius),
                .priority = static_cast<int>(std::clamp(priority, -1e9, 1e9)),
                .gate = json.has("interior") && json["interior"].boolean() ? interiorZone : std::nullopt,
                .folders = referrer.folders()};
    }

    Tile ordinary(const Json& json, const Bounds& bounds) const {
        Tile tile =
            whole(json, bounds, defaults["streaming_radius"].number(), defaults["unload_radius"].number());
        if (const auto levels = json.find("lod_levels"))
            for (const Json& item : levels->items())
                tile.levels.push_back(level(item));
        if (const auto proxies = json.find("hlod_levels");
            proxies && proxies->size() > 0 && proxies->at(0)["switch_distance"].number() > 0)
            tile.proxy = level(proxies->at(0));
        spaceOut(tile);
        return tile;
    }

    Tile shared(const Json& json, const Bounds& bounds) const {
        Tile tile = whole(json, bounds, Bounds::kInfinity, Bounds::kInfinity);
        tile.unloadRadius = std::max(tile.unloadRadius, tile.loadRadius);
        tile.isShared = true;
        return tile;
    }
};

} // namespace

std::vector<Tile> readTiles(const std::string& location, const Job& job) {
    const std::shared_ptr<Opener> opener = Opener::of(job);
    const ResourcePtr file = opener->open(location, job);
    const Json manifest = Json::parse(*opener->sourceOver(file, job));
    checkTopLevel(manifest);
    const Referrer referrer(opener, file->description());
    const TileMaker make{referrer, job, manifest["streaming_defaults"],
                         manifest.has("interior_zone") ? boundsOf(manifest["interior_zone"]) : std::nullopt};

    std::vector<Tile> tiles;
    for (const Json& tile : manifest["tiles"].items())
        if (const std::optional<Bounds> bounds = boundsOrWarning(tile, job))
            tiles.push_back(make.ordinary(tile, *bounds));
    if (const std::optional<Json> bucket = manifest.find("shared_bucket"))
        if (const std::optional<Bounds> bounds = boundsOrWarning(*bucket, job))
            tiles.push_back(make.shared(*bucket, *bounds));
    return tiles;
}

} // namespace stipple::inline formats
