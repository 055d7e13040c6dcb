#include "formats/tiles3d/implicit.hpp"

#include "core/fail.hpp"
#include "core/math.hpp"
#include "formats/tiles3d/names.hpp"

#include <algorithm>
#include <map>

namespace stipple::inline formats::tiles3d {
namespace {

/// A subtree's last level has at most 2^kMostSubtreeBits tiles, and a tile's coordinates fit a word.
constexpr std::uint64_t kMostSubtreeBits = 27;
constexpr std::uint64_t kMostLevels = 32;

struct Tiling {
    Json json;
    std::string file;
    std::vector<Json> contents;

    /// A quadtree has 2 axes, and an octree 3.
    int axes = 2;
    int subtreeLevels = 1;
    int levels = 1;

    /// Returns how many tiles a subtree has above one of its levels.
    std::uint64_t tilesAbove(int level) const {
        return ((std::uint64_t{1} << axes * level) - 1) / ((1U << axes) - 1);
    }
};

/// An availability that is the same throughout has no bits.
struct Availability {
    bool has(std::uint64_t index) const {
        return bits.empty() ? constant : (bits[index / 8] >> index % 8 & 1) != 0;
    }

    bool constant = false;
    Bytes bits;
};

struct Subtree {
    Availability tiles;
    std::vector<Availability> contents;
    Availability children;
};

} // namespace

struct ImplicitPlace {
    std::shared_ptr<const Tiling> tiling;
    std::shared_ptr<const Subtree> subtree;
    int level = 0;
    std::array<std::uint64_t, 3> cell{};

    /// The tile has this Morton code within its subtree.
    std::uint64_t code = 0;

    int levelInSubtree() const { return level % tiling->subtreeLevels; }
    std::uint64_t index() const { return tiling->tilesAbove(levelInSubtree()) + code; }

    /// Returns the place of a child if it is listed. The subtree of one that starts another is not read yet.
    std::optional<ImplicitPlace> child(std::uint64_t number) const {
        ImplicitPlace below{tiling, subtree, level + 1, {}, code << tiling->axes | number};
        for (int axis = 0; axis < tiling->axes; ++axis)
            below.cell[axis] = 2 * cell[axis] + (number >> axis & 1);
        const bool startsSubtree = below.levelInSubtree() == 0;
        if (below.level == tiling->levels ||
            !(startsSubtree ? subtree->children.has(below.code) : subtree->tiles.has(below.index())))
            return std::nullopt;
        if (startsSubtree)
            below = {tiling, nullptr, below.level, below.cell};
        return below;
    }

    std::string nameFrom(const Json& pattern) const {
        std::string uri = pattern.text();
        for (const auto& [mark, value] : std::map<std::string, std::uint64_t>{
                 {"{level}", level}, {"{x}", cell[0]}, {"{y}", cell[1]}, {"{z}", cell[2]}})
            for (std::size_t at = 0; (at = uri.find(mark, at)) != std::string::npos;)
                uri.replace(at, mark.size(), std::to_string(value));
        return nameOf(uri, tiling->file, pattern);
    }
};

namespace {

std::shared_ptr<const Subtree> readSubtree(const ImplicitPlace& place, const OpenFile& open) {
    constexpr std::uint64_t kHeaderBytes = 24;
    const Tiling& tiling = *place.tiling;
    const std::string name = place.nameFrom(tiling.json["subtrees"]["uri"]);
    const ByteSourcePtr file = open(name);
    ByteSourcePtr text = file;
    ByteSourcePtr binary;
    if (asText(file->head(4)) == "subt") {
        const Bytes header = file->read(0, kHeaderBytes);
        if (load<std::uint32_t>(&header[4]) != 1)
            fail(ErrorKind::unsupported, "{}: is a subtree of another version than 1", file->name());
        text = sliceOf(file, kHeaderBytes, load<std::uint64_t>(&header[8]));
        binary = sliceOf(file, kHeaderBytes + text->size(), load<std::uint64_t>(&header[16]));
    }
    const Json json = Json::parse(*text);
    const auto availabilityOf = [&](const Json& own, std::uint64_t count) -> Availability {
        if (const auto constant = own.find("constant"))
            return {constant->count(1) == 1};
        // The extension of 3D Tiles 1.0 said "bufferView" where 1.1 says "bitstream".
        const Json view =
            json["bufferViews"].at(own[own.has("bufferView") ? "bufferView" : "bitstream"].count());
        const Json buffer = json["buffers"].at(view["buffer"].count());
        if (!binary && !buffer.has("uri"))
            buffer.refuse("has no data");
        const ByteSourcePtr bytes =
            buffer.has("uri") ? open(nameOf(buffer["uri"].text(), name, buffer["uri"])) : binary;
        return {.bits = sliceOf(bytes, view.countOr("byteOffset", 0), view["byteLength"].count())
                            ->read(0, (count + 7) / 8)};
    };
    const std::uint64_t tiles = tiling.tilesAbove(tiling.subtreeLevels);
    Subtree subtree{.tiles = availabilityOf(json["tileAvailability"], tiles),
                    .children = availabilityOf(json["childSubtreeAvailability"],
                                               std::uint64_t{1} << tiling.axes * tiling.subtreeLevels)};
    if (const auto contents = json.find("contentAvailability"))
        for (std::size_t i = 0;
             i < std::min(tiling.contents.size(), contents->isList() ? contents->size() : 1); ++i)
            subtree.contents.push_back(
                availabilityOf(contents->isList() ? contents->at(i) : *contents, tiles));
    return std::make_shared<const Subtree>(std::move(subtree));
}

void setPlace(Tile& tile, ImplicitPlace place, const OpenFile& open) {
    if (!place.subtree)
        place.subtree = readSubtree(place, open);
    tile.contents.clear();
    for (std::size_t i = 0; i < place.subtree->contents.size(); ++i)
        if (place.subtree->contents[i].has(place.index()))
            tile.contents.push_back(place.nameFrom(place.tiling->contents[i]));
    tile.hasChildren = false;
    for (std::uint64_t number = 0; number < 1U << place.tiling->axes; ++number)
        tile.hasChildren = tile.hasChildren || place.child(number);
    tile.implicit = std::make_shared<const ImplicitPlace>(std::move(place));
}

Volume partOf(Volume volume, std::uint64_t number, int axes) {
    // A region has the low and the high end of each axis at these indices.
    constexpr std::array<std::array<std::size_t, 2>, 3> kEnds{{{0, 2}, {1, 3}, {4, 5}}};
    Transform half;
    for (int axis = 0; axis < axes; ++axis) {
        const bool isHigh = (number >> axis & 1) != 0;
        half.linear[axis][axis] = 0.5;
        half.translation[axis] = isHigh ? 0.5 : -0.5;
        if (auto& region = volume.region)
            (*region)[kEnds[axis][isHigh ? 0 : 1]] =
                ((*region)[kEnds[axis][0]] + (*region)[kEnds[axis][1]]) / 2;
    }
    volume.box = volume.box * half;
    return volume;
}

} // namespace

void startImplicit(Tile& tile, const Json& tiling, const std::vector<Json>& contents, const OpenFile& open) {
    const std::string scheme = tiling["subdivisionScheme"].text();
    if (scheme != "QUADTREE" && scheme != "OCTREE")
        tiling["subdivisionScheme"].refuse("must be QUADTREE or OCTREE");
    const int axes = scheme == "OCTREE" ? 3 : 2;
    const auto levelsOf = [&](const std::string& key, std::uint64_t most) {
        if (const std::uint64_t levels = tiling[key].count(); levels == 0 || levels > most)
            tiling[key].refuse(fmt::format("must be from 1 to the limit of {}", most), ErrorKind::limit);
        return static_cast<int>(tiling[key].count());
    };
    const int levels = tiling.has("maximumLevel")
                           ? static_cast<int>(tiling["maximumLevel"].count(kMostLevels - 1)) + 1
                           : levelsOf("availableLevels", kMostLevels);
    setPlace(
        tile,
        {std::make_shared<const Tiling>(Tiling{tiling, tile.file, contents, axes,
                                               levelsOf("subtreeLevels", kMostSubtreeBits / axes), levels})},
        open);
}

std::vector<Tile> implicitChildrenOf(const Tile& tile, const OpenFile& open) {
    const int axes = tile.implicit->tiling->axes;
    std::vector<Tile> children;
    for (std::uint64_t number = 0; number < 1U << axes; ++number) {
        if (std::optional<ImplicitPlace> place = tile.implicit->child(number)) {
            children.push_back({.volume = partOf(tile.volume, number, axes),
                                .geometricError = tile.geometricError / 2,
                                .adds = tile.adds,
                                .toWorld = tile.toWorld,
                                .depth = tile.depth + 1});
            setPlace(children.back(), std::move(*place), open);
        }
    }
    return children;
}

} // namespace stipple::inline formats::tiles3d
