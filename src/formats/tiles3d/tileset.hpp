#pragma once

#include "core/extent.hpp"
#include "formats/json.hpp"
#include "formats/splat_reader.hpp"

// 3D Tiles 1.0 and 1.1 are read as a tree that is unfolded tile by tile. docs/3d-tiles.md says what is read.

namespace stipple::inline formats::tiles3d {

inline constexpr std::string_view kIndexName = "tileset.json";

/// Clients refine a tile whose geometric error covers more pixels than this.
inline constexpr double kErrorPerSpacing = 16;

/// Tiles lie no deeper than this, through all external tilesets.
inline constexpr int kMaxDepth = 128;

/// No more tiles than this are unfolded at a time.
inline constexpr std::size_t kMaxTiles = 1 << 21;

/// Opens a file by its path from the entry tileset, or by its URL.
using OpenFile = std::function<ByteSourcePtr(const std::string& name)>;

/// A volume is a box at any angle, or the corners and heights of a region.
struct Volume {
    /// The transform takes the cube from -1 to 1 to the box, in the tileset's world.
    Transform box;

    /// A region is west, south, east and north in radians, and two heights.
    std::optional<std::array<double, 6>> region;
};

/// Stipple's writer notes these facts of a tile, which spares a reader a look at its content.
struct TileFacts {
    std::uint64_t splats = 0;
    int level = 0;
    float error = 0;
    float reach = 0;
    std::array<float, 3> filterScale{};
};

struct ImplicitPlace;

struct Tile {
    Volume volume;

    /// The error is in the world's units.
    double geometricError = 0;

    /// If a tile adds, its children are drawn as well as it, and not in its place.
    bool adds = false;

    /// These files hold the tile's splats.
    std::vector<std::string> contents;

    /// The roots of these tilesets are the tile's children.
    std::vector<std::string> externals;

    std::optional<TileFacts> facts;
    bool hasChildren = false;

    /// The transform takes the tile's content, with z up, to the world.
    Transform toWorld;

    // The remaining members say where the tile's children are.
    std::optional<Json> json;
    std::string file;
    std::shared_ptr<const ImplicitPlace> implicit;
    int depth = 0;
};

/// A tileset's splats come in metres from one place, with x east, y down and z north. Any thread may use it.
class Tileset {
public:
    Tileset(const Json& json, const OpenFile& open);

    const Tile& root() const { return root_; }

    /// The capture has the place and the origin. Where Stipple wrote the tileset it also has all that the
    /// capture had.
    const Capture& capture() const { return capture_; }

    /// The count and the SH degree are known only where Stipple wrote the tileset.
    std::optional<std::uint64_t> splats() const { return splats_; }
    int shDegree() const { return shDegree_; }

    /// Reads the external tilesets and the subtree files that are needed to list the children.
    std::vector<Tile> childrenOf(const Tile& tile, const OpenFile& open) const;

    /// Returns a box around the tile, relative to the origin.
    Extent extentOf(const Tile& tile) const;

    /// Returns the splats of the tile's contents, relative to the origin. Meshes are refused by name.
    std::unique_ptr<SplatReader> openContents(const Tile& tile, const OpenFile& open, int maxShDegree,
                                              const Job& job) const;

    /// Calls `visit` on every tile, depth first.
    void walk(const OpenFile& open, const Job& job, const std::function<void(const Tile&)>& visit) const;

private:
    /// Messages begin with this text.
    std::string place_;
    Tile root_;
    Transform fromWorld_;
    Capture capture_;
    std::optional<std::uint64_t> splats_;
    int shDegree_ = 0;
};

/// Reads what a view of full quality draws: the leaves, and the tiles that their children add to.
std::unique_ptr<SplatReader> openTileset(const ByteSourcePtr& source, const Json& json,
                                         const ReadOptions& options, const Job& job);

} // namespace stipple::inline formats::tiles3d
