#include "samples.hpp"

#include "formats/image/webp_image.hpp"
#include "support/clip_files.hpp"
#include "support/mesh_files.hpp"
#include "support/packed.hpp"
#include "support/rad_files.hpp"
#include "support/random_splats.hpp"

#include <stipple/convert.hpp>
#include <stipple/cook.hpp>

#include <fmt/format.h>
#include <meshoptimizer.h>

#include <algorithm>

namespace stipple::fuzz {
namespace {

using namespace test;

Splats fewSplats(int shDegree, std::size_t count = 3) {
    return randomSplats({.count = count, .shDegree = shDegree});
}

Input written(const std::string& name, const Splats& splats, const ConvertOptions& options = {}) {
    const TempFolder folder;
    writeSplats(splats, folder / name, options);
    Input input{{name, readFile(folder / name)}};
    for (auto& [path, bytes] : filesIn(folder.path()))
        if (path != name)
            input.push_back({path, std::move(bytes)});
    return input;
}

Input cooked(const std::string& name, const Splats& splats, const CookOptions& options) {
    const TempFolder folder;
    writeSplats(splats, folder / "a.ply");
    cook(folder / "a.ply", folder / name, options);
    return {{name, readFile(folder / name)}};
}

/// Returns `others` with a new source in front.
Input before(Input others, const std::string& name, std::string_view text) {
    others.insert(others.begin(), {name, std::string(text)});
    return others;
}

/// Returns a PLY with what a trainer's file lacks: other elements, lists, comments and other types.
std::string oddPly(std::string_view encoding, std::string_view rows) {
    std::string text = fmt::format("ply\nformat {} 1.0\n", encoding) +
                       "comment Vertical Axis: -z\ncomment Offset: 1 2 3\ncomment SplatRenderMode: mip\n"
                       "comment antialiased 1\nelement face 1\nproperty list uchar int corners\n"
                       "element vertex 2\nproperty double x\nproperty short y\nproperty int z\n";
    for (const char* name : {"scale_0", "scale_1", "rot_0", "rot_1", "rot_2", "rot_3", "filter_3D"})
        text += fmt::format("property char {}\n", name);
    for (const char* name : {"red", "green", "blue", "alpha"})
        text += fmt::format("property uchar {}\n", name);
    return text + "property list uchar ushort tags\nend_header\n" + std::string(rows);
}

/// Returns two splats of SH degree 1, in a full bucket and a partial one.
Input ksplat(std::uint32_t compression) {
    const auto padded = [](std::string bytes, std::size_t size) {
        return bytes.append(size - bytes.size(), 0);
    };
    const std::size_t recordBytes = (compression == 0 ? 44 : 24) + 9 * (4 >> compression);
    return {{fmt::format("level{}.ksplat", compression),
             padded(packed(0x100U, 1U, 1U, 2U, 2U, compression), 4096) +
                 padded(packed(2U, 2U, 1U, 2U, 5.0F, 12U, 32767U, 0U, 1U, 1U, 1U), 1024) +
                 packed(1U, std::array{1.0F, 2.0F, 3.0F, 4.0F, 5.0F, 6.0F}) +
                 std::string(2 * recordBytes, '<')}};
}

/// A .splatv comes without the padding, which is most of a short one.
Input clip(ClipDialect dialect) {
    std::string bytes = clipFile(dialect, reducedTo(dialect, randomClip({.count = 2}, 1)));
    if (dialect == ClipDialect::splatv)
        bytes.resize(bytes.size() - (1024 - 2) * 64);
    return {{fileNameOf(dialect), bytes}};
}

/// The clip has the terms that only Stipple writes, and its clock is in a file beside it.
Input ownClip() {
    Splats splats = randomClip({.count = 2}, 1);
    splats.motions[0].end = 0.5;
    return {written("own.ply", splats)[0],
            {"own.sogst.json", R"({"time_min": -1, "time_max": 2, "fps": 24})"}};
}

/// One splat curves and fades, and the other stands still for a while.
Splats twoCohorts() {
    Splats splats = randomClip({.count = 2}, 1);
    splats.motions[1] = {.start = 0.25, .end = 0.5};
    return splats;
}

/// An external tileset, added to a tile in a region, holds an implicit quadtree with one content.
Input implicitTileset() {
    const std::string subtree =
        R"({"buffers":[{"byteLength":1}],"bufferViews":[{"buffer":0,"byteLength":1}],)"
        R"("tileAvailability":{"bitstream":0},"contentAvailability":[{"constant":1}],)"
        R"("childSubtreeAvailability":{"constant":0}})";
    const Input own = written("tileset.json", fewSplats(0, 1));
    return {
        {"tileset.json",
         R"({"asset":{"version":"1.1"},"geometricError":9,"root":{"refine":"ADD","geometricError":9,)"
         R"("boundingVolume":{"region":[0,0,1e-6,1e-6,0,9]},"transform":[0,1,0,0,0,0,1,0,1,0,0,0,6378137,0,0,1],)"
         R"("children":[{"boundingVolume":{"sphere":[0,0,0,2]},"geometricError":1,"content":{"uri":"b.json"}}]}})"},
        {"b.json",
         R"({"asset":{"version":"1.0"},"root":{"geometricError":1,"content":{"uri":"{level}{x}.glb"},)"
         R"("boundingVolume":{"box":[0,0,0,1,0,0,0,1,0,0,0,1]},"implicitTiling":{"subdivisionScheme":"QUADTREE",)"
         R"("subtreeLevels":2,"availableLevels":2,"subtrees":{"uri":"{y}.subtree"}}}})"},
        {"0.subtree", "subt" + packed(1U, std::uint64_t{subtree.size()}, std::uint64_t{1}) + subtree + '\1'},
        {"00.glb", own.at(1).bytes}};
}

Model meshes() {
    Model model = modelOf({quadMesh(), quadMesh(2, 3)}, Transform::compose({1, 2, 3}));
    model.nodes.push_back({.primitives = {1}});
    model.textures = {{2, 1, {255, 0, 0, 255, 0, 0, 255, 128}}};
    model.primitives[0].material = {.emissive = {0, 0.5F, 0}, .texture = 0, .alpha = Model::Alpha::mask};
    model.nodes[0].link = {
        .payload = "sub/a.untoldgs", .levels = {{9, 1}}, .alignment = Alignment{.scale = 2}};
    model.nodes[1].link = {.payload = "b.untoldgs"};
    return model;
}

Input untold(std::uint32_t version, std::uint32_t compression) {
    UntoldParts parts = untoldOf(meshes(), "texture", version);
    parts.chunk(6).compression = parts.chunk(7).compression = compression;
    const Image texture = meshes().textures[0];
    return {{fmt::format("version{}.untold", version), parts.bytes()},
            {"texture0.png", version == 1 ? jpegOf(texture) : pngOf(texture)}};
}

Input gltfWithFiles() {
    std::string floats;
    for (int i = 0; i < 16; ++i)
        floats += packed(static_cast<float>(1 + i * i % 7) / 8);
    const std::array<std::array<std::uint8_t, 4>, 1> texel{{{1, 2, 3, 4}}};
    return {{"files.gltf", R"({"asset": {"version": "2.0", "copyright": "c"}, "scene": 0,
"extensionsRequired": ["KHR_texture_transform"], "scenes": [{"nodes": [0]}],
"nodes": [{"children": [1], "mesh": 0, "rotation": [0, 0.6, 0, 0.8], "scale": [1, 2, 3]},
  {"mesh": 1, "translation": [1, 2, 3]}],
"meshes": [{"primitives": [{"mode": 5, "material": 0, "attributes": {"POSITION": 0, "TEXCOORD_1": 0}},
    {"mode": 6, "indices": 2, "attributes": {"POSITION": 0, "NORMAL": 0, "COLOR_0": 1}}]},
  {"primitives": [{"mode": 0, "attributes": {"POSITION": 0, "_ROTATION": 1, "_SCALE": 0, "COLOR_0": 1},
      "extensions": {"KHR_gaussian_splatting": {"colorSpace": "lin_rec709_display"}}},
    {"mode": 0, "attributes": {}, "extensions": {"KHR_gaussian_splatting": {"extensions":
      {"KHR_gaussian_splatting_compression_spz_2": {"bufferView": 2}}}}}]}],
"materials": [{"alphaMode": "BLEND", "emissiveFactor": [1, 0, 0], "extensions": {
  "KHR_materials_emissive_strength": {"emissiveStrength": 2},
  "KHR_materials_pbrSpecularGlossiness": {"diffuseTexture": {"index": 0, "extensions":
    {"KHR_texture_transform": {"texCoord": 1, "offset": [0, 1], "scale": [2, 2], "rotation": 1}}}}}}],
"textures": [{"extensions": {"EXT_texture_webp": {"source": 0}}}], "images": [{"uri": "a%20b.webp"}],
"accessors": [{"bufferView": 0, "count": 4, "type": "VEC3", "componentType": 5126},
  {"bufferView": 0, "byteOffset": 2, "count": 4, "type": "VEC4", "componentType": 5122, "normalized": true},
  {"bufferView": 1, "count": 3, "type": "SCALAR", "componentType": 5121}],
"bufferViews": [{"buffer": 0, "byteLength": 64, "byteStride": 16, "extensions": {}},
  {"buffer": 1, "byteLength": 3}, {"buffer": 2, "byteLength": )" +
                               std::to_string(written("a.spz", fewSplats(0))[0].bytes.size()) + R"(}],
"buffers": [{"uri": "a.bin"}, {"uri": "data:application/gltf-buffer;base64,AAID"}, {"uri": "a.spz"}]})"},
            {"a.bin", floats},
            {"a b.webp", std::string(asText(encodeWebp(texel, 1, {})))},
            written("a.spz", fewSplats(0))[0]};
}

/// A triangle and three splats share compressed views, and the rotations are sparse.
Input compressedGltf() {
    const std::array<unsigned, 3> indices{0, 1, 2};
    const std::array<std::uint32_t, 9> items{1, 2, 3, 0xFF000009, 5, 6, 7, 8, 0x40F08081};
    std::string buffer, views;
    const auto add = [&](std::string_view keys, const auto& encode) {
        Bytes bytes(512);
        bytes.resize(encode(bytes.data(), bytes.size()));
        views += fmt::format(R"({{"extensions": {{"KHR_meshopt_compression": {{"buffer": 0, "byteOffset": {},
"byteLength": {}, "count": 3, {}}}}}}},)",
                             buffer.size(), bytes.size(), keys);
        buffer += asText(bytes);
    };
    add(R"("mode": "ATTRIBUTES", "byteStride": 12, "filter": "EXPONENTIAL")",
        [&](auto... room) { return meshopt_encodeVertexBuffer(room..., items.data(), 3, 12); });
    add(R"("mode": "ATTRIBUTES", "byteStride": 4, "filter": "COLOR")",
        [&](auto... room) { return meshopt_encodeVertexBuffer(room..., &items[6], 3, 4); });
    add(R"("mode": "TRIANGLES", "byteStride": 2)",
        [&](auto... room) { return meshopt_encodeIndexBuffer(room..., indices.data(), 3); });
    add(R"("mode": "INDICES", "byteStride": 4)",
        [&](auto... room) { return meshopt_encodeIndexSequence(room..., indices.data(), 3); });
    views.pop_back();
    return {
        {"compressed.gltf", R"({"asset": {}, "buffers": [{"uri": "a.bin"}], "bufferViews": [)" + views + R"(],
"meshes": [{"primitives": [{"indices": 2, "attributes": {"POSITION": 0, "COLOR_0": 3}},
  {"attributes": {"POSITION": 0, "_SCALE": 0, "_ROTATION": 3, "COLOR_0": 1},
   "extensions": {"KHR_gaussian_splatting": {}}}]}],
"accessors": [{"bufferView": 0, "count": 3, "type": "VEC3", "componentType": 5126},
  {"bufferView": 1, "count": 3, "type": "VEC4", "componentType": 5121, "normalized": true},
  {"bufferView": 2, "count": 3, "type": "SCALAR", "componentType": 5123},
  {"count": 3, "type": "VEC4", "componentType": 5121, "sparse": {"count": 3, "values": {"bufferView": 1},
   "indices": {"bufferView": 3, "componentType": 5125}}}]})"},
        {"a.bin", buffer}};
}

/// A root and its child share an SH palette. The child's chunk is a file of its own.
Input radTree() {
    const std::string range = R"(,"min":-2,"max":1)";
    RadChunk child{1,
                   {{"center", "f32_lebytes", "abcdefghi@@@"},
                    {"alpha", "f16", "8;", "", false},
                    {"rgb", "r8_delta", "abc", range},
                    {"scales", "ln_0r8", "abc", range, false},
                    {"orientation", "oct88r8", "abc", "", false},
                    {"sh_label", "u32", packed(0U), "", false},
                    {"child_count", "u16", packed('\0', '\0'), "", false}}};
    RadChunk root = child;
    root.arrays.back().bytes[0] = 1;
    root.arrays.push_back({"sh1_code", "s8", "abcdefghi", range});
    child.filename = "tree-1.radc";
    return {{"tree.rad", radFile({root, child}, R"(,"lodTree":true,"maxSh":1,"shCodeCount":1)")},
            {child.filename, radChunkFile(child, 1)}};
}

constexpr std::string_view kEarlySog = R"({
"means": {"shape": [3, 3], "mins": [-1, -1, -1], "maxs": [1, 1, 1], "files": ["means_l.webp", "means_u.webp"]},
"scales": {"mins": [-5, -5, -5], "maxs": [0, 0, 0], "files": ["scales.webp"]}, "quats": {"files": ["quats.webp"]},
"sh0": {"mins": [-1, -1, -1, -4], "maxs": [1, 1, 1, 4], "files": ["sh0.webp"]},
"shN": {"mins": -1, "maxs": 1, "files": ["shN_centroids.webp", "shN_labels.webp"]},
"model": "2dgs", "comments": ["c"], "blind": [{"fields": [{"name": "f"}]}]})";

constexpr std::string_view kTwoLeaves =
    R"({"version": 1, "lodLevels": 2, "counts": [2, 1], "model": "antialiased",
"environment": "meta.json", "filenames": ["meta.json", "./meta.json"],
"tree": {"bound": {"min": [-1, -1, -1], "max": [1, 1, 1]}, "children": [
  {"bound": {"min": [-1, -1, -1], "max": [0, 1, 1]}, "errors": [0, 0.5],
   "lods": {"0": {"file": 0, "offset": 0, "count": 1}, "1": {"file": 1, "offset": 2, "count": 1}}},
  {"bound": {"min": [0, -1, -1], "max": [1, 1, 1]}, "lods": {"0": {"file": 0, "offset": 1, "count": 1}}}]}})";

Input sceneFiles() {
    return {{"a.scene.json", R"({"tiles": "tiles.json", "up": [0, 0, 1],
"start": {"position": [1, 2, 3], "target": [0, 0, 0]}, "entities": [
  {"splat": "inner.scene.json", "translation": [1, 2, 3], "rotation": [0, 0.6, 0, 0.8], "scale": [1, 2, 3],
   "opacityScale": 0.5, "exposureOffsetEV": 1, "name": "Zoë",
   "clock": {"offset": 1, "rate": -2, "loop": true}, "sourceFps": 24, "duration": 3},
  {"splat": "a.ply", "mesh": "sub\\a.glb", "swapDistance": 5, "occluderShrink": 0.1,
   "alignment": {"translation": [0, 1, 0], "yawDegrees": 30, "scale": 2}},
  {"splat": "a_lod0.untoldgs", "maxDistances": [10, null], "streaming":
   {"streamingRadius": 5, "unloadRadius": 9, "priority": 2, "boundingBoxHalfExtent": [1, 1, 1]}}]})"},
            {"inner.scene.json", R"({"entities": [{"splat": "a.ply", "scale": -2}]})"},
            written("a.ply", fewSplats(1))[0],
            {"a_lod0.untoldgs", written("a.spz", fewSplats(0))[0].bytes}};
}

constexpr std::string_view kCameras = R"([
{"img_name": "a", "width": 64, "height": 48, "fx": 50.5, "fy": 51, "cx": 30, "cy": 20, "position": [1, 2, 3],
 "rotation": [[0, -1, 0], [1, 0, 0], [0, 0, 1]]},
{"img_name": 7, "width": 1, "height": 1, "fx": 1, "fy": 1, "position": [0, 0, 0],
 "rotation": [[1, 0, 0], [0, 1, 0], [0, 0, 1]]}])";

constexpr std::string_view kTiles = R"({"version": 3, "partitioning_mode": "grid",
"streaming_defaults": {"streaming_radius": 20, "unload_radius": 50, "priority": 3},
"interior_zone": {"min": [0, 0, 0], "max": [9, 9, 9]},
"shared_bucket": {"tile_id": "s", "path_relative_to_manifest": "s.untold", "file_size_bytes": 1,
  "bounds": {"min": [0, 0, 0], "max": [1, 1, 1]}, "center": [0, 0, 0]},
"tiles": [{"tile_id": "a", "path_relative_to_manifest": "t/a.untold", "file_size_bytes": 1, "interior": true,
  "bounds": {"min": [0, 0, 0], "max": [1, 2, 3]}, "center": [0, 0, 0], "unload_radius": 90, "priority": 1,
  "lod_levels": [{"path": "b", "switch_distance": 30}, {"path": "c", "switch_distance": 12}],
  "hlod_levels": [{"path": "d", "switch_distance": 70}]}]})";

std::vector<Sample> makeSamples() {
    const std::string row =
        packed(0x404142434445ULL, std::array<char, 6>{0, 1, 0, 0, 0, 2}) + "\xFE\xFD\1\2\3\4\1rgba\1.";
    const Input sog = written("meta.json", fewSplats(1));
    return {
        {"ply", written("trainer.ply", fewSplats(1))},
        {"ply", written("a.compressed.ply", fewSplats(1))},
        {"ply",
         {{"text.ply", oddPly("ascii", "2 0 1\n6000000.25 1 2 -2 -3 1 0 0 1 1 9 8 7 6 1 5\n"
                                       "6000001.5 3 4 -1 -1 0 1 0 0 0 1 2 3 4 0\n")}}},
        {"ply", {{"big-endian.ply", oddPly("binary_big_endian", "\1face" + row + "." + row + ".")}}},
        {"spz", written("version3.spz", fewSplats(1), {.spzVersion = 3})},
        {"spz", written("version4.spz", fewSplats(1))},
        {"splat", written("a.splat", fewSplats(0))},
        {"splat", ksplat(0)},
        {"splat", ksplat(1)},
        {"splat", ksplat(2)},
        {"clip", clip(ClipDialect::splatv)},
        {"clip", clip(ClipDialect::spacetime)},
        {"clip", clip(ClipDialect::superSplat)},
        {"clip", clip(ClipDialect::ftgs)},
        {"clip", clip(ClipDialect::unity)},
        {"clip", clip(ClipDialect::native4d)},
        {"clip", ownClip()},
        {"sog", sog},
        {"sog", before({sog.begin() + 1, sog.end()}, "version1.json", kEarlySog)},
        {"sog", written("version3.sog", fewSplats(1), {.sogVersion = 3})},
        {"streamed-sog", written("lod-meta.json", fewSplats(0, 8), {.lodLevels = 2})},
        {"streamed-sog", before(sog, "two-leaves.json", kTwoLeaves)},
        {"stipple", written("leaf.stipple", fewSplats(1))},
        {"stipple", written("levels.stipple", fewSplats(0, 70))},
        {"stipple", written("clip.stipple", twoCohorts())},
        {"tileset", implicitTileset()},
        {"untoldgs", cooked("plain.untoldgs", fewSplats(0), {})},
        {"untoldgs", cooked("pages.untoldgs", fewSplats(1, 300), {.chunkSplats = 512})},
        {"untoldgs", cooked("levels.untoldgs", fewSplats(2, 32),
                            {.chunkSplats = 16, .coarseLevels = 2, .coarseRatioLog2 = {1, 2}})},
        {"gltf", written("splats.glb", fewSplats(1))},
        {"gltf", {{"meshes.glb", glbOf(meshes())}}},
        {"gltf", gltfWithFiles()},
        {"gltf", compressedGltf()},
        {"rad", radTree()},
        {"untold", untold(1, 0)},
        {"untold", untold(4, 1)},
        {"scene", sceneFiles()},
        {"cameras", {{"cameras.json", std::string(kCameras)}}},
        {"cameras",
         {{"transforms.json",
           R"({"w": 8, "h": 6, "fl_x": 9, "k1": 0.1, "camera_model": "OPENCV", "frames": [{"file_path": "a/b", "cx": 4,
"transform_matrix": [[1, 0, 0, 1], [0, 1, 0, 2], [0, 0, 1, 3]]}]})"},
          {"dataparser_transforms.json",
           R"({"transform": [[0, 1, 0, 1], [1, 0, 0, 0], [0, 0, -1, 0]], "scale": 2})"}}},
        {"cameras",
         {{"images.txt", "# c\n1 2 -1\n2 0 1 0 0 1 2 3 7 b"}, {"cameras.txt", "7 RADIAL 8 6 9 4 3 0.1 0"}}},
        {"cameras",
         {{"images.bin",
           packed(1ULL, 1U, 1.0, 0.0, 0.0, 0.0, 1.0, 2.0, 3.0, 7U, 'a', '\0', 1ULL, 1.0, 2.0, 3ULL)},
          {"cameras.bin", packed(1ULL, 7U, 0U, 8ULL, 6ULL, 9.0, 4.0, 3.0)}}},
        {"scene", {{"tiles.json", std::string(kTiles)}}},
    };
}

} // namespace

const std::vector<Sample>& samples() {
    static const std::vector<Sample> all = makeSamples();
    return all;
}

} // namespace stipple::fuzz
