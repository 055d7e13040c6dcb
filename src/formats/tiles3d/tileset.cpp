#include "formats/tiles3d/tileset.hpp"

#include "core/bake.hpp"
#include "core/earth.hpp"
#include "core/eigen.hpp"
#include "core/fail.hpp"
#include "core/math.hpp"
#include "core/parallel.hpp"
#include "formats/concatenation.hpp"
#include "formats/detect.hpp"
#include "formats/gltf/document.hpp"
#include "formats/gltf/gltf.hpp"
#include "formats/splat_streams.hpp"
#include "formats/tiles3d/implicit.hpp"
#include "formats/tiles3d/names.hpp"
#include "formats/view_json.hpp"

#include <algorithm>
#include <numbers>

namespace stipple::inline formats::tiles3d {
namespace {

/// The transform takes glTF's y up to a tileset's z up.
constexpr Transform kZUp{.linear = {{{1, 0, 0}, {0, 0, -1}, {0, 1, 0}}}};

/// No number of a volume or a transform is larger, so that boxes can be squared in floats.
constexpr double kLargest = 1e12;

constexpr std::array<std::string_view, 6> kKnownExtensions{
    "3DTILES_content_gltf", "3DTILES_implicit_tiling", "3DTILES_multiple_contents",
    "3DTILES_metadata",     gltf::kExtension,          gltf::kSpzExtension};

template <std::size_t N>
std::array<double, N> numbersOf(const Json& json) {
    const std::array<double, N> numbers = json.numbers<N>();
    if (!std::ranges::all_of(numbers, [](double number) { return std::abs(number) <= kLargest; }))
        json.refuse(fmt::format("must be within {} of zero", kLargest));
    return numbers;
}

float lengthOf(const Json& json) {
    if (!(json.number() >= 0))
        json.refuse("cannot be negative");
    return static_cast<float>(std::min(json.number(), kLargest));
}

std::optional<Json> ownExtrasOf(const Json& json) {
    const auto extras = json.find("extras");
    return extras && extras->isObject() ? extras->find(gltf::kOwnExtras) : std::nullopt;
}

Volume volumeOf(const Json& json, const Transform& toWorld) {
    if (const auto box = json.find("box")) {
        const auto b = numbersOf<12>(*box);
        return {toWorld * Transform{{{{b[3], b[6], b[9]}, {b[4], b[7], b[10]}, {b[5], b[8], b[11]}}},
                                    {b[0], b[1], b[2]}}};
    }
    if (const auto region = json.find("region")) {
        auto sides = numbersOf<6>(*region);
        // A region may cross the date line.
        sides[2] += sides[2] < sides[0] ? 2 * std::numbers::pi : 0;
        return {.region = sides};
    }
    if (!json.has("sphere"))
        json.refuse("is no box, region or sphere", ErrorKind::unsupported);
    const auto [x, y, z, radius] = numbersOf<4>(json["sphere"]);
    return {toWorld * Transform::compose({x, y, z}, {}, {radius, radius, radius})};
}

/// Returns the volume's box in the frame that `fromWorld` leads to.
Bounds boundsOf(const Volume& volume, const Transform& fromWorld) {
    if (!volume.region)
        return (fromWorld * volume.box).apply(Bounds{{-1, -1, -1}, {1, 1, 1}});
    // The Earth bulges between a region's corners.
    constexpr int kSteps = 4;
    const auto [west, south, east, north, low, high] = *volume.region;
    Bounds bounds;
    for (double across = 0; across <= kSteps; ++across)
        for (double along = 0; along <= kSteps; ++along)
            for (const double height : {low, high})
                bounds.include(fromWorld.apply(
                    earthFrameAt({glm::degrees(std::lerp(south, north, along / kSteps)),
                                  glm::degrees(std::lerp(west, east, across / kSteps)), height})
                        .translation));
    return bounds;
}

/// Returns the URI of each content, under the names of version 1.1, of 1.0 and of the drafts before.
std::vector<Json> urisOf(const Json& tile) {
    const auto several = gltf::extensionOf(tile, "3DTILES_multiple_contents");
    const auto list = tile.has("contents") ? tile.find("contents")
                      : several            ? several->find(several->has("content") ? "content" : "contents")
                                           : std::nullopt;
    std::vector<Json> uris = list                  ? list->items()
                             : tile.has("content") ? std::vector{tile["content"]}
                                                   : std::vector<Json>();
    for (Json& each : uris)
        each = each[each.has("url") && !each.has("uri") ? "url" : "uri"];
    return uris;
}

/// `file` is the tileset that holds the tile.
Tile tileOf(const Json& json, const Tile& parent, const std::string& file, const OpenFile& open) {
    if (parent.depth == kMaxDepth)
        fail(ErrorKind::limit,
             "{:.200}: tiles nest deeper than the limit of {}, or tilesets name each other in a cycle",
             json.place(), kMaxDepth);
    Tile tile{.adds = parent.adds,
              .toWorld = parent.toWorld,
              .json = json,
              .file = file,
              .depth = parent.depth + 1};
    if (const auto transform = json.find("transform")) {
        const auto m = numbersOf<16>(*transform);
        tile.toWorld =
            tile.toWorld *
            Transform{{{{m[0], m[4], m[8]}, {m[1], m[5], m[9]}, {m[2], m[6], m[10]}}}, {m[12], m[13], m[14]}};
    }
    const double stretch = allFinite(tile.toWorld) ? largestStretch(toGlm(tile.toWorld.linear)) : INFINITY;
    if (!(stretch <= kLargest))
        json["transform"].refuse("stretches too far");
    tile.volume = volumeOf(json["boundingVolume"], tile.toWorld);
    tile.geometricError = stretch * lengthOf(json["geometricError"]);
    if (const auto refine = json.find("refine")) {
        tile.adds = hasEnding(refine->text(), "add");
        if (!tile.adds && !hasEnding(refine->text(), "replace"))
            refine->refuse("must be ADD or REPLACE");
    }

    const std::vector<Json> uris = urisOf(json);
    if (const auto tiling = json.has("implicitTiling") ? json.find("implicitTiling")
                                                       : gltf::extensionOf(json, "3DTILES_implicit_tiling")) {
        startImplicit(tile, *tiling, uris, open);
        return tile;
    }
    for (const Json& uri : uris) {
        std::string name = nameOf(uri.text(), file, uri);
        (namesTileset(name) ? tile.externals : tile.contents).push_back(std::move(name));
    }
    tile.hasChildren = !tile.externals.empty() || (json.has("children") && json["children"].size() > 0);
    // Lengths that were noted no longer hold where another tileset scales this one.
    if (const auto own = ownExtrasOf(json); own && std::abs(stretch - 1) < 1e-6) {
        const Json filter = (*own)["filter"];
        tile.facts = {(*own)["splats"].count(UINT32_MAX),
                      static_cast<int>((*own)["level"].count(kMaxDepth)),
                      lengthOf((*own)["error"]),
                      lengthOf((*own)["reach"]),
                      {lengthOf(filter.at(0)), lengthOf(filter.at(1)), lengthOf(filter.at(2))}};
    }
    return tile;
}

Tile rootOf(const Json& tileset, const Tile& parent, const std::string& file, const OpenFile& open) {
    const Json version = tileset["asset"]["version"];
    if (!version.text().starts_with("1.") && !version.text().starts_with("0."))
        version.refuse(fmt::format("is {:.20?}; only 3D Tiles 1.0 and 1.1 can be read", version.text()),
                       ErrorKind::unsupported);
    if (const auto required = tileset.find("extensionsRequired"))
        for (const Json& name : required->items())
            if (std::ranges::count(kKnownExtensions, name.text()) == 0)
                name.refuse(fmt::format("is {:.100?}, an extension that cannot be read", name.text()),
                            ErrorKind::unsupported);
    return tileOf(tileset["root"], parent, file, open);
}

/// Returns the place whose frame the splats are given in, if the tileset lies on the Earth. That is the
/// root's own zero if it is near, so that a capture which was placed comes back as it was.
std::optional<Place> placeFor(const Tile& root) {
    constexpr double kNearest = 6.2e6;
    constexpr double kFarthest = 6.6e6;
    constexpr double kNear = 1e5;
    const Bounds box = boundsOf(root.volume, {});
    const glm::dvec3 centre = (toGlm(box.min) + toGlm(box.max)) / 2.0;
    if (!(glm::length(centre) > kNearest && glm::length(centre) < kFarthest))
        return std::nullopt;
    return placeOf(glm::distance(centre, toGlm(root.toWorld.translation)) < kNear ? root.toWorld.translation
                                                                                  : toArray(centre));
}

/// Refuses content that is not glTF, and calls its format by the name that its users know.
DetectedSource contentIn(const ByteSourcePtr& file) {
    const Bytes head = file->head(4);
    for (const std::string_view magic : {"b3dm", "i3dm", "pnts", "cmpt", "vctr", "geom"})
        if (asText(head) == magic)
            fail(ErrorKind::unsupported,
                 "{}: is a {} tile, of meshes or points; only tiles of Gaussian splats can be read",
                 file->name(), magic);
    DetectedSource content = detectSource(file);
    if (content.format != Format::gltf)
        fail(ErrorKind::unsupported, "{}: is no glTF, so it cannot be the content of a tile", file->name());
    return content;
}

} // namespace

Tileset::Tileset(const Json& json, const OpenFile& open)
    : place_(json.place()), root_(rootOf(json, {}, "", open)) {
    if (const auto own = ownExtrasOf(json["asset"])) {
        interpretComments((*own)["comments"].texts(), capture_);
        splats_ = (*own)["splats"].count();
        shDegree_ = static_cast<int>((*own)["shDegree"].count(gltf::kMaxShDegree));
        if (const auto estimate = own->find("estimate"))
            capture_.view.estimate = parseEstimate(*estimate);
    } else if (const auto copyright = json["asset"].find("copyright"); copyright && copyright->isText()) {
        capture_.comments.push_back(copyright->text());
    }
    std::optional<Place>& place = capture_.georeference.place;
    const std::optional<Place> found = placeFor(root_);
    // A place that was noted has all its digits, but the tileset may have been moved since.
    constexpr double kSamePlace = 1e-4;
    if (!place || !found ||
        glm::distance(toGlm(earthFrameAt(*place).translation), toGlm(earthFrameAt(*found).translation)) >
            kSamePlace)
        place = found;
    fromWorld_ = inverseOfRigid((place ? earthFrameAt(*place) : Transform{}) * kToEastNorthUp);
    const Bounds box = boundsOf(root_.volume, fromWorld_);
    const glm::dvec3 centre = glm::clamp((toGlm(box.min) + toGlm(box.max)) / 2.0, -kLargest, kLargest);
    capture_.origin = originNear(toArray(centre));
    capture_.up = capture_.up.value_or(kUsualUp);
    capture_.view.isUpConfirmed = capture_.view.isUpConfirmed || place.has_value();
}

std::vector<Tile> Tileset::childrenOf(const Tile& tile, const OpenFile& open) const {
    if (tile.implicit)
        return implicitChildrenOf(tile, open);
    std::vector<Tile> children;
    for (const std::string& name : tile.externals)
        children.push_back(rootOf(Json::parse(*open(name)), tile, name, open));
    const auto list = tile.json ? tile.json->find("children") : std::nullopt;
    if (list && list->size() > kMaxTiles)
        list->refuse(fmt::format("has more than the limit of {} tiles", kMaxTiles), ErrorKind::limit);
    for (std::size_t i = 0; list && i < list->size(); ++i)
        children.push_back(tileOf(list->at(i), tile, tile.file, open));
    return children;
}

Extent Tileset::extentOf(const Tile& tile) const {
    // Some writers draw their volumes around the centres alone.
    constexpr float kReachPerDiagonal = 0.125F;
    const Bounds box = boundsOf(tile.volume, fromWorld_);
    const auto narrowed = [&](const Vec3& corner) {
        return glm::vec3(glm::clamp(toGlm(corner) - toGlm(capture_.origin), -kLargest, kLargest));
    };
    const glm::vec3 low = narrowed(box.min);
    const glm::vec3 high = narrowed(box.max);
    return {low, high, tile.facts ? tile.facts->reach : kReachPerDiagonal * glm::distance(low, high)};
}

std::unique_ptr<SplatReader> Tileset::openContents(const Tile& tile, const OpenFile& open, int maxShDegree,
                                                   const Job& job) const {
    std::vector<StreamPart> parts;
    for (const std::string& name : tile.contents) {
        const DetectedSource content = contentIn(open(name));
        const auto reader = std::make_shared<std::unique_ptr<SplatReader>>(
            cleaned(openGltf(content.bytes, content.json, {.maxShDegree = maxShDegree}, job,
                             fromWorld_ * tile.toWorld * kZUp),
                    content.bytes->name(), job));
        parts.push_back({(*reader)->header(), [reader] { return std::move(*reader); }});
    }
    auto all = parts.size() == 1 ? parts[0].open() : concatenated(std::move(parts), job);
    StreamHeader header = all->header();
    const SplatModel model = capture_.model == SplatModel::standard ? header.capture.model : capture_.model;
    header.capture = capture_;
    header.capture.model = model;
    return changed(std::move(all), header, [model, origin = capture_.origin](Splats& batch) {
        bakeTransform(batch, {}, origin);
        batch.model = model;
    });
}

void Tileset::walk(const OpenFile& open, const Job& job,
                   const std::function<void(const Tile&)>& visit) const {
    // Opening a file takes far longer than visiting a tile, so it counts as several tiles. A few files that
    // are named over and over then reach the limit as soon.
    constexpr std::size_t kTilesPerFile = 16;
    std::size_t count = 1;
    const OpenFile counted = [&](const std::string& name) {
        count += kTilesPerFile;
        return open(name);
    };
    for (std::vector<Tile> waiting{root_}; !waiting.empty();) {
        job.throwIfCancelled();
        const Tile tile = std::move(waiting.back());
        waiting.pop_back();
        visit(tile);
        std::vector<Tile> children = childrenOf(tile, counted);
        if ((count += children.size()) > kMaxTiles)
            fail(ErrorKind::limit, "{} has more than the limit of {} tiles", place_, kMaxTiles);
        std::move(children.rbegin(), children.rend(), std::back_inserter(waiting));
    }
}

std::unique_ptr<SplatReader> openTileset(const ByteSourcePtr& source, const Json& json,
                                         const ReadOptions& options, const Job& job) {
    const OpenFile open = [source](const std::string& name) { return source->sibling(name); };
    const auto tileset = std::make_shared<const Tileset>(json, open);
    std::vector<StreamPart> parts;
    tileset->walk(open, job, [&](const Tile& tile) {
        if (!tile.contents.empty() && (tile.adds || !tile.hasChildren))
            parts.push_back({.open = [=, own = Tile{.contents = tile.contents, .toWorld = tile.toWorld},
                                      degree = options.maxShDegree] {
                return tileset->openContents(own, open, degree, job);
            }});
    });
    if (parts.empty())
        fail(ErrorKind::unsupported, "{}: is a tileset without content", source->name());
    parallelTasks(parts.size(), [&](std::size_t i) { parts[i].header = parts[i].open()->header(); });
    auto reader = concatenated(std::move(parts), job);
    StreamHeader header = reader->header();
    header.capture.view = tileset->capture().view;
    header.capture.georeference = tileset->capture().georeference;
    return described(std::move(reader), header);
}

} // namespace stipple::inline formats::tiles3d
