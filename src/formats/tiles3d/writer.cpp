// CesiumJS accepts less than the standard allows. It needs SPZ 3, one primitive and one node with a matrix in
// each tile, the same SH degree in all, no attribute for band 0, and the extensions declared in the entry
// tileset.

#include "formats/tiles3d/writer.hpp"

#include "core/bake.hpp"
#include "core/earth.hpp"
#include "core/math.hpp"
#include "core/splat_arrays.hpp"
#include "formats/credits.hpp"
#include "formats/gltf/gltf.hpp"
#include "formats/splat_streams.hpp"
#include "formats/tiles3d/tileset.hpp"
#include "formats/view_json.hpp"
#include "io/opener.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <filesystem>

namespace stipple::inline formats::tiles3d {
namespace {

using Document = nlohmann::ordered_json;
using dot_stipple::StoredTree;

/// The tiles beneath a tile get a tileset of their own once they are this many, which keeps each to about 100
/// KB.
constexpr std::size_t kLeastExternalTiles = 128;

/// No folder gets more tiles than this.
constexpr std::size_t kTilesPerFolder = 1000;

Bytes bytesOf(const TempFile& file) {
    Bytes bytes(file.size());
    file.read(0, bytes);
    return bytes;
}

/// The splats lie around zero, and their SPZ has them as glTF does: with y up and z to the south.
Bytes spzTileOf(Splats splats, const Vec3& centre, const std::string& path) {
    const Bounds box = Transform::compose({}, {}, {1, -1, -1}).apply(boundsOf(splats));
    Document attributes = Document::object();
    Document accessors = Document::array();
    const auto add = [&](const std::string& name, const char* type, int componentType = 5126) -> Document& {
        attributes[name] = accessors.size();
        accessors.push_back({{"componentType", componentType}, {"count", splats.size()}, {"type", type}});
        return accessors.back();
    };
    add("POSITION", "VEC3").update({{"min", box.min}, {"max", box.max}});
    add("COLOR_0", "VEC4", 5121)["normalized"] = true;
    add(fmt::format("{}:SCALE", gltf::kExtension), "VEC3");
    add(fmt::format("{}:ROTATION", gltf::kExtension), "VEC4");
    for (std::size_t k = 1; k <= shCoefficientCount(splats.shDegree); ++k)
        add(gltf::shAttributeName(k), "VEC3");

    // A tile over 4 km wide gets wider steps. The writer's advice on that is of no use to a tileset's user.
    TempFile spz(path);
    writeSpz(*readerOver(std::move(splats)), spz, 3, SpzFrame::rub, {});
    Bytes binary = bytesOf(spz);
    const Document extension{{"kernel", "ellipse"},
                             {"colorSpace", "srgb_rec709_display"},
                             {"extensions", {{gltf::kSpzExtension, {{"bufferView", 0}}}}}};
    const Document primitive{{"mode", 0},
                             {"attributes", attributes},
                             {"material", 0},
                             {"extensions", {{gltf::kExtension, extension}}}};
    const auto one = [](const Document& item) { return Document::array({item}); };
    std::string json =
        Document{{"asset", {{"version", "2.0"}, {"generator", "Stipple"}}},
                 {"extensionsUsed",
                  Document::array({gltf::kExtension, gltf::kSpzExtension, "KHR_materials_unlit"})},
                 {"extensionsRequired", Document::array({gltf::kExtension, gltf::kSpzExtension})},
                 {"scene", 0},
                 {"scenes", one({{"nodes", one(0)}})},
                 {"nodes", one({{"mesh", 0},
                                {"matrix", std::array<double, 16>{1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0,
                                                                  centre[0], -centre[1], -centre[2], 1}}})},
                 {"meshes", one({{"primitives", one(primitive)}})},
                 {"materials", one({{"extensions", {{"KHR_materials_unlit", Document::object()}}}})},
                 {"accessors", accessors},
                 {"bufferViews", one({{"buffer", 0}, {"byteLength", binary.size()}})},
                 {"buffers", one({{"byteLength", binary.size()}})}}
            .dump();
    binary.resize((binary.size() + 3) / 4 * 4);
    Bytes glb = gltf::headOfGlb(std::move(json), binary.size());
    glb.insert(glb.end(), binary.begin(), binary.end());
    return glb;
}

/// A GLB by itself has z to the north, so its splats are first turned half way round.
Bytes plainTileOf(Splats splats, const Vec3& centre, const std::string& path) {
    const Transform halfTurn = Transform::compose({}, {}, {-1, 1, -1});
    bakeTransform(splats, halfTurn, {});
    splats.origin = halfTurn.apply(centre);
    TempFile glb(path);
    writeGlb(*readerOver(std::move(splats)), glb, {});
    return bytesOf(glb);
}

/// Returns the value with no more digits than a float has.
Document shortened(float value) {
    return Document::parse(fmt::format("{}", value));
}

class TilesetWriter {
public:
    TilesetWriter(TempFile& scratch, const StreamHeader& header, bool isPlain, OutputSet& outputs,
                  const std::string& path, Job job)
        : scratch_(scratch), header_(header), isPlain_(isPlain), outputs_(outputs), path_(path),
          job_(std::move(job)) {}

    void write(const StoredTree& tree) {
        TempFile& entry = outputs_.create(path_.string());
        const auto [root, count] = tileOf(tree);
        const Capture& capture = header_.capture;
        Document tileset = tilesetOver(root, std::string(kOwnFolder));
        // Clients draw nothing from so far that this covers a few pixels.
        tileset["geometricError"] = std::max<double>(
            root["geometricError"].get<double>(),
            kErrorPerSpacing *
                (glm::distance(tree.record.extent.low, tree.record.extent.high) + tree.record.extent.reach));
        if (capture.georeference.place) {
            const auto [m, t] = earthFrameAt(*capture.georeference.place);
            tileset["root"]["transform"] = {m[0][0], m[1][0], m[2][0], 0, m[0][1], m[1][1], m[2][1], 0,
                                            m[0][2], m[1][2], m[2][2], 0, t[0],    t[1],    t[2],    1};
        }
        Capture stated = capture;
        stated.origin = {};
        Document& own = tileset["asset"]["extras"][gltf::kOwnExtras];
        own = {{"splats", dot_stipple::splatsAt(tree, 0)},
               {"shDegree", header_.shDegree},
               {"comments", commentsOf(stated)}};
        if (capture.view.estimate)
            own["estimate"] = jsonOf(*capture.view.estimate);
        for (const std::string& credit : creditsOf(capture))
            tileset["asset"]["extras"]["cesium"]["credits"].push_back({{"html", asHtml(credit)}});
        entry.append(asBytes(textOf(tileset)));
    }

private:
    struct Written {
        /// The tile's URIs start from the folder of the tiles.
        Document tile;

        /// That document has this many tiles.
        std::size_t count = 1;
    };

    static std::string textOf(const Document& json) {
        return json.dump(-1, ' ', false, Document::error_handler_t::replace);
    }

    static void prefixUris(Document& tile, const std::string& prefix) {
        if (tile.contains("content"))
            tile["content"]["uri"] = prefix + tile["content"]["uri"].get<std::string>();
        if (tile.contains("children"))
            for (Document& child : tile["children"])
                prefixUris(child, prefix);
    }

    Document tilesetOver(Document root, const std::string& prefix) const {
        root["refine"] = "REPLACE";
        prefixUris(root, prefix);
        Document extensions = Document::array({gltf::kExtension});
        if (!isPlain_)
            extensions.push_back(gltf::kSpzExtension);
        return {{"asset", {{"version", "1.1"}}},
                {"extensionsUsed", Document::array({"3DTILES_content_gltf"})},
                {"extensions",
                 {{"3DTILES_content_gltf",
                   {{"extensionsUsed", extensions}, {"extensionsRequired", extensions}}}}},
                {"geometricError", root["geometricError"]},
                {"root", std::move(root)}};
    }

    void add(const std::string& name, ByteView bytes) {
        outputs_.add(std::filesystem::path(path_).replace_filename(std::string(kOwnFolder) + name).string(),
                     bytes);
    }

    /// Clients cull by the box alone, so it takes in some of the splats' reach. It still lies within its
    /// parent's.
    Document volumeOf(const Extent& extent) const {
        const glm::dvec3 half = (glm::dvec3(extent.high) - glm::dvec3(extent.low)) / 2.0;
        const Vec3 centre =
            kToEastNorthUp.apply(toArray(toGlm(header_.capture.origin) + glm::dvec3(extent.low) + half));
        const glm::dvec3 grown = half + std::min<double>(extent.reach, glm::length(half) / 32) + 1e-6;
        return {{"box", {centre[0], centre[1], centre[2], grown.x, 0, 0, 0, grown.z, 0, 0, 0, grown.y}}};
    }

    Written tileOf(const StoredTree& tree) {
        const dot_stipple::NodeRecord& node = tree.record;
        const std::string name = fmt::format("{}/{}.glb", tiles_ / kTilesPerFolder, tiles_);
        ++tiles_;
        Bytes content(node.content.bytes);
        scratch_.read(node.content.offset, content);
        scratch_.discard(node.content.offset, content.size());
        add(name, content);
        job_.progress(static_cast<double>(done_ += content.size()) / static_cast<double>(scratch_.size()));

        const Document place{
            {"boundingVolume", volumeOf(node.extent)},
            {"geometricError", shortened(static_cast<float>(kErrorPerSpacing) * node.spacing)}};
        Written written{place};
        written.tile["content"] = {{"uri", name}};
        const auto [trainingPixel, spacing, focalLength] = node.filterScale;
        written.tile["extras"][gltf::kOwnExtras] = {
            {"splats", node.splats},
            {"level", node.level},
            {"error", shortened(node.error)},
            {"reach", shortened(node.extent.reach)},
            {"filter", {shortened(trainingPixel), shortened(spacing), shortened(focalLength)}}};
        for (const StoredTree& child : tree.children) {
            Written below = tileOf(child);
            written.tile["children"].push_back(std::move(below.tile));
            written.count += below.count;
        }
        if (written.count <= kLeastExternalTiles)
            return written;

        // The children move to a file that is read only when this tile is refined.
        Document root = place;
        root["children"] = std::move(written.tile["children"]);
        Document link = place;
        link["content"] = {{"uri", fmt::format("{}.json", externals_++)}};
        add(link["content"]["uri"], asBytes(textOf(tilesetOver(std::move(root), ""))));
        written.tile["children"] = Document::array({link});
        return {std::move(written.tile), 2};
    }

    TempFile& scratch_;
    const StreamHeader& header_;
    bool isPlain_;
    OutputSet& outputs_;
    std::filesystem::path path_;
    Job job_;
    std::size_t tiles_ = 0;
    std::size_t externals_ = 0;
    std::uint64_t done_ = 0;
};

} // namespace

Bytes encodeTile(Splats splats, bool isPlain, const std::string& path) {
    const Bounds box = boundsOf(splats);
    const Vec3 centre = toArray((toGlm(box.min) + toGlm(box.max)) / 2.0);
    bakeTransform(splats, {}, centre);
    splats.origin = {};
    return (isPlain ? plainTileOf : spzTileOf)(std::move(splats), centre, path);
}

void writeTileset(const StoredTree& tree, TempFile& scratch, const StreamHeader& header, bool isPlain,
                  OutputSet& outputs, const std::string& path, const Job& job) {
    TilesetWriter(scratch, header, isPlain, outputs, path, job).write(tree);
}

std::vector<std::string> ownFilesOf(const std::string& path) {
    const auto isOwn = [](const std::string& name) {
        return name.starts_with(kOwnFolder) && name.find("..") == std::string::npos;
    };
    const auto pathOf = [&](const std::string& name) {
        return std::filesystem::path(path).replace_filename(name).string();
    };
    const OpenFile open = [&](const std::string& name) {
        return isOwn(name) ? openFile(pathOf(name)) : memorySource(name, {});
    };
    std::vector<std::string> files;
    try {
        Tileset(Json::parse(*openFile(path)), open).walk(open, {}, [&](const Tile& tile) {
            for (const auto* names : {&tile.contents, &tile.externals})
                for (const std::string& name : *names)
                    if (isOwn(name))
                        files.push_back(pathOf(name));
        });
    } catch (const Error&) {
        // The files that a damaged tileset named before its fault still belong to it.
        return files;
    }
    return files;
}

} // namespace stipple::inline formats::tiles3d
