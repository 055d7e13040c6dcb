#include "core/splat_arrays.hpp"
#include "formats/splat_streams.hpp"
#include "io/bytes.hpp"
#include "io/zip.hpp"
#include "support/caps.hpp"
#include "support/errors.hpp"
#include "support/files.hpp"
#include "support/packed.hpp"
#include "support/splat_errors.hpp"
#include "support/warnings.hpp"

#include <stipple/scene_file.hpp>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <gmock/gmock.h>
#include <webp/encode.h>
#include <zlib.h>

#include <numbers>

// SPZ, SOG, glTF and scene files, spelled out by hand for what no writer here produces.

namespace stipple {
namespace {

using namespace std::string_literals;
using test::packed;
using test::sameSplats;
using test::throwsError;
using test::underCaps;
using testing::ElementsAre;
using testing::HasSubstr;
using Position = std::array<float, 3>;

struct Containers : testing::Test {
    Splats read(std::string_view name, const std::string& bytes, const ReadOptions& options = {}) {
        return readSplats(folder.write(name, bytes), options, warnings.control());
    }

    testing::AssertionResult refused(ErrorKind kind, std::string_view text, const std::string& bytes) {
        return throwsError(kind, text, [&] { read("bad.ply", bytes); });
    }

    std::string gzipped(const std::string& bytes) const {
        gzFile file = gzopen((folder / "gz").c_str(), "wb");
        gzwrite(file, bytes.data(), static_cast<unsigned>(bytes.size()));
        gzclose(file);
        return test::readFile(folder / "gz");
    }

    /// A version 1 SPZ of one splat at (1, 2, 3), in halves.
    std::string spz(const std::string& extensions = "", std::uint32_t count = 1) const {
        const std::uint32_t flags = extensions.empty() ? 0 : 2 << 16;
        return gzipped("NGSP" +
                       packed(1, count, flags, std::array<std::uint16_t, 3>{0x3C00, 0x4000, 0x4200}) +
                       "\x33\xFF\0\0\xA0\xB0\x90\x80\x80\x80"s + extensions);
    }

    /// The files of a SOG whose splat i lies at x = e^i - 1, for i from 0 to 3.
    static std::vector<NamedBytes> sog() {
        const Bytes rgba{0, 0, 0, 255, 85, 0, 0, 255, 170, 0, 0, 255, 255, 0, 0, 255};
        std::uint8_t* webp = nullptr;
        const std::size_t size = WebPEncodeLosslessRGBA(rgba.data(), 2, 2, 8, &webp);
        const Bytes image(webp, webp + size);
        WebPFree(webp);
        const std::string meta = fmt::format(
            R"({{"version": 2, "count": 4, "means": {{"mins": [0, 0, 0], "maxs": [3, 0, 0], "files": ["i", "i"]}},
                 "scales": {0}, "quats": {0}, "sh0": {0}}})",
            fmt::format(R"({{"codebook": [null, {}], "files": ["i"]}})",
                        fmt::join(std::vector(255, -2), ",")));
        return {{"i", image}, {"meta.json", Bytes(meta.begin(), meta.end())}};
    }

    void writeSog(const std::string& name) const {
        for (const NamedBytes& file : sog())
            folder.write(name + "/" + file.name, asText(file.bytes));
    }

    static std::string leaf(std::string_view lods) {
        return fmt::format(R"({{"bound": {{"min": [0, 0, 0], "max": [1, 1, 1]}}, {}}})", lods);
    }

    static std::string streamed(const std::string& tree, std::string_view file = "a/meta.json") {
        return fmt::format(R"({{"lodLevels": 2, "filenames": ["{}"], "tree": {}}})", file, tree);
    }

    test::TempFolder folder;
    test::Warnings warnings;
};

TEST_F(Containers, WhatIsNotSplatsIsCalledWhatItIs) {
    EXPECT_TRUE(refused(ErrorKind::corrupt, "bad.ply: is empty", ""));
    EXPECT_TRUE(refused(ErrorKind::unsupported, "HTML", "\n<!DOCTYPE html><title>404</title>"));
    EXPECT_TRUE(
        refused(ErrorKind::unsupported, "git lfs pull", "version https://git-lfs.github.com/spec/v1\n"));
    EXPECT_TRUE(refused(ErrorKind::unsupported, "UTF-16", "\xFF\xFE{\0}\0"s));
    EXPECT_TRUE(refused(ErrorKind::unsupported, "HTML", gzipped("<html></html>")));
    EXPECT_TRUE(refused(ErrorKind::unsupported, "is JSON, but not", R"([{"x": 1}])"));
    EXPECT_TRUE(refused(ErrorKind::unsupported, "no Gaussian splats",
                        R"({"asset": {}, "meshes": [{"primitives": [{}]}]})"));
    EXPECT_TRUE(refused(ErrorKind::corrupt, "line 2", "{\n\"entities\": [,]}"));
    EXPECT_TRUE(throwsError(ErrorKind::unsupported, "HTML",
                            [&] { read("a.splat", "<html>" + std::string(58, ' ')); }));
}

TEST_F(Containers, ADotSplatIsKnownByContentEvenIfItStartsLikeJson) {
    const Splats splats = read("nameless", "{\0\x80\x3F"s + packed(2.0F, 3.0F, 1.0F, 1.0F, 0.0F) +
                                               "\xFF\0\0\xFF\xFF\x80\x80\x80"s);
    EXPECT_THAT(splats.items.at(0).logScale, ElementsAre(0, 0, -INFINITY));
}

TEST_F(Containers, SpzIsRightUpBackUnlessToldOrTagged) {
    const Splat splat = read("a.spz", spz()).items.at(0);
    EXPECT_EQ(splat.position, (Position{1, -2, -3}));
    EXPECT_THAT(splat.logScale, ElementsAre(0, 1, -1));
    EXPECT_FLOAT_EQ(splat.opacity, 0.2F);
    EXPECT_EQ(inspect(folder / "a.spz").up, (Vec3{0, -1, 0}));
    EXPECT_EQ(read("a.spz", spz(), {.spzFrame = SpzFrame::rdf}).items.at(0).position, (Position{1, 2, 3}));

    const std::string unknownRecord = packed(0x12340001, 3) + "abc";
    const std::string leftFrontUp = packed(0xADBE0003, 4, 11);
    EXPECT_EQ(
        read("a.spz", spz(unknownRecord + leftFrontUp), {.spzFrame = SpzFrame::rdf}).items.at(0).position,
        (Position{-1, -3, 2}));
}

TEST_F(Containers, AnotherToolsSpzThatNamesNoAxesGetsAHint) {
    read("a.spz", spz(), {.spzFrame = SpzFrame::rub});
    read("a.spz", spz(packed(0xADBE0003, 4, 4)));
    EXPECT_EQ(warnings.text, "");
    read("a.spz", spz());
    EXPECT_THAT(warnings.text, HasSubstr("--spz-frame rdf"));
}

TEST_F(Containers, OfSparksTreeOnlyTheLeavesAreRead) {
    for (const std::uint32_t leaves : {2U, 180'000U}) {
        const std::size_t count = leaves + 1;
        const std::string arrays = std::string(9 * count, 0) + std::string(count, 102) +
                                   std::string(3 * count, '\x96') + "\xA0\xA0\xA0" +
                                   std::string(3 * count - 3, 96) + std::string(3 * count, '\x80');
        const std::string tree = packed(std::uint16_t{2}) + std::string(2 * count - 2, 0) + packed(1) +
                                 std::string(4 * count - 4, 0);
        const Splats splats =
            read("a.spz", gzipped("NGSP" + packed(2, leaves + 1, 0x800C00) + arrays + tree));
        ASSERT_EQ(splats.size(), leaves);
        EXPECT_EQ(inspect(folder / "a.spz", {.verify = true}).levels.at(0), leaves);
        EXPECT_FLOAT_EQ(splats.items[0].opacity, 0.8F);
        EXPECT_EQ(splats.items[0].logScale[0], -4);
    }
}

TEST_F(Containers, AKsplatNeedNotStateItsCapacity) {
    std::string head = packed(0x100, 1, 0, 0, 1), section = packed(1, 1);
    head.resize(4096);
    section.resize(1024);
    const std::string record = packed(1.5F, 0.0F, 0.0F, 0.1F, 0.1F, 0.1F, 1.0F, 0.0F, 0.0F, 0.0F, 0xFF3264C8);
    EXPECT_EQ(read("a.ksplat", head + section + record).items.at(0).position, (Position{1.5, 0, 0}));
}

TEST_F(Containers, FalseSpzClaimsAreRefused) {
    if (!underCaps())
        return;
    EXPECT_TRUE(refused(ErrorKind::corrupt, "cannot hold the 2000000000 splats", spz("", 2'000'000'000)));
    EXPECT_TRUE(refused(ErrorKind::corrupt, "fewer splats", spz("", 2)));
    EXPECT_TRUE(refused(ErrorKind::corrupt, "extension record", spz(packed(1, 99))));
    EXPECT_TRUE(refused(ErrorKind::unsupported, "coordinate system 17", spz(packed(0xADBE0003, 4, 17))));
    EXPECT_TRUE(refused(ErrorKind::limit, "follow its splats", spz(std::string(2 << 20, '\0'))));
    EXPECT_TRUE(refused(ErrorKind::unsupported, "version 5", "NGSP" + packed(5) + std::string(24, '\0')));
}

TEST_F(Containers, ASogReadsAlikeFromAFolderAndAnArchive) {
    writeSog("a");
    const Splats splats = readSplats(folder / "a");
    ASSERT_EQ(splats.size(), 4);
    EXPECT_FLOAT_EQ(splats.items[1].position[0], std::numbers::e_v<float> - 1);
    EXPECT_THAT(splats.items[0].logScale, testing::Each(-2));
    EXPECT_TRUE(sameSplats(read("a.sog", std::string(asText(storeInZip(sog())))), splats));
    std::vector<NamedBytes> fromWindows = sog();
    for (NamedBytes& file : fromWindows)
        file.name.insert(0, "capture\\");
    EXPECT_TRUE(sameSplats(read("a.zip", std::string(asText(storeInZip(fromWindows)))), splats));
}

TEST_F(Containers, ASogsAssetGivesCreditsAndItsEarlyFlagTheModel) {
    writeSog("a");
    const std::string keys =
        R"({"antialias": true, "asset": {"copyright": "A\nB", "extras": {"license": "CC0"}},)";
    const Splats splats = read("a/meta.json", keys + test::readFile(folder / "a/meta.json").substr(1));
    EXPECT_THAT(splats.comments, ElementsAre("A", "B", "license: CC0"));
    EXPECT_EQ(splats.model, SplatModel::antialiased);
}

TEST_F(Containers, ASogWhoseImagesDoNotFitIsRefusedBeforeDecoding) {
    if (!underCaps())
        return;
    writeSog("a");
    std::string meta = test::readFile(folder / "a/meta.json");
    std::string image = test::readFile(folder / "a/i");
    folder.write("a/i", image.replace(21, 4, packed(16382 | 16382 << 14)));
    EXPECT_TRUE(throwsError(ErrorKind::limit, "16383 x 16383", [&] { readSplats(folder / "a"); }));
    writeSog("a");
    EXPECT_TRUE(throwsError(ErrorKind::corrupt, "too few for 200000000",
                            [&] { read("a/meta.json", meta.replace(meta.find('4'), 1, "2e8")); }));
}

TEST_F(Containers, AStreamedLevelIsTheRunsOfItsLeaves) {
    writeSog("a");
    const Splats all = readSplats(folder / "a");
    const std::string index = streamed(leaf(fmt::format(
        R"("children": [{}, {}])", leaf(R"("lods": {"0": {"file": 0, "offset": 3, "count": 1}})"),
        leaf(
            R"("lods": {"0": {"file": 0, "offset": 0, "count": 2}, "1": {"file": 0, "offset": 2, "count": 1}})"))));
    EXPECT_TRUE(sameSplats(read("lod-meta.json", index), gatherSplats(all, std::array{0U, 1U, 3U})));
    EXPECT_TRUE(sameSplats(read("lod-meta.json", index, {.level = 1}), gatherSplats(all, std::array{2U})));
    EXPECT_THAT(inspect(folder.path().string()).levels, ElementsAre(3, 1));
}

TEST_F(Containers, AStreamedIndexMayNameBundlesAndAnEmptyEnvironment) {
    folder.write("a.sog", asText(storeInZip(sog())));
    const std::string index =
        streamed(leaf(R"("lods": {"0": {"file": 0, "offset": 0, "count": 3}})"), "a.sog");
    const auto with = [&](const std::string& member) { return "{" + member + "," + index.substr(1); };
    EXPECT_EQ(read("lod-meta.json", with(R"("environment": "")")).size(), 3);
    EXPECT_EQ(read("lod-meta.json", with(R"("environment": "a.sog")")).size(), 7);
    EXPECT_EQ(read("lod-meta.json", with(R"("environment": "a.sog")"), {.environment = false}).size(), 3);
}

TEST_F(Containers, ABadStreamedIndexIsRefused) {
    writeSog("a");
    const std::string whole = leaf(R"("lods": {"0": {"file": 0, "offset": 0, "count": 4}})");
    for (const char* path : {"/a/meta.json", "file:///a/meta.json", "C:/a/meta.json"})
        EXPECT_TRUE(
            refused(ErrorKind::unsupported, "filenames[0] must be a relative path", streamed(whole, path)));
    EXPECT_TRUE(refused(ErrorKind::corrupt, "tree.lods.0.file is 1",
                        streamed(leaf(R"("lods": {"0": {"file": 1, "offset": 0, "count": 4}})"))));
    EXPECT_TRUE(refused(ErrorKind::corrupt, "wants 4 from number 1",
                        streamed(leaf(R"("lods": {"0": {"file": 0, "offset": 1, "count": 4}})"))));
    EXPECT_TRUE(refused(ErrorKind::corrupt, "two leaves",
                        streamed(leaf(fmt::format(R"("children": [{0}, {0}])", whole)))));
    std::string deep = whole;
    for (int depth = 0; depth < 200; ++depth)
        deep = leaf(fmt::format(R"("children": [{}])", deep));
    EXPECT_TRUE(refused(ErrorKind::limit, "deeper than the limit", streamed(deep)));
}

TEST_F(Containers, VerifyingReadsTheLevelsThatPlainInspectionDoesNot) {
    writeSog("a");
    const std::string path = folder.write(
        "lod-meta.json",
        streamed(leaf(
            R"("lods": {"0": {"file": 0, "offset": 0, "count": 4}, "1": {"file": 0, "offset": 0, "count": 5}})")));
    EXPECT_THAT(inspect(path).levels, ElementsAre(4, 5));
    EXPECT_TRUE(throwsError(ErrorKind::corrupt, "wants 5", [&] { inspect(path, {.verify = true}); }));
}

TEST_F(Containers, BytesReadAreCountedInSiblingsToo) {
    writeSog("a");
    const std::uint64_t needed = sog()[1].bytes.size() + 5 * sog()[0].bytes.size();
    Job::run({}, [&](const Job& job) {
        readAll(*openReader(folder / "a", {}, job), job);
        EXPECT_GE(job.bytesRead(), needed);
        EXPECT_LE(job.bytesRead(), 3 * needed);
    });
}

/// Interleaved and quantised attributes, used by two nodes.
std::string gltfWith(std::string_view colourSpace, std::string_view children) {
    return fmt::format(R"({{"asset": {{}}, "scenes": [{{"nodes": [0]}}],
        "nodes": [{{"mesh": 0, "translation": [10, 0, 0], "children": {1}}},
                  {{"mesh": 0, "matrix": [2,0,0,0, 0,2,0,0, 0,0,2,0, 0,5,0,1]}}],
        "meshes": [{{"primitives": [{{"mode": 0, "extensions": {{"{2}": {{"colorSpace": "{0}"}}}},
            "attributes": {{"POSITION": 0, "{2}:ROTATION": 1, "{2}:SCALE": 2, "{2}:OPACITY": 3, "{2}:SH_DEGREE_0_COEF_0": 4}}}}]}}],
        "accessors": [{{"bufferView": 0, "count": 2, "type": "VEC3", "componentType": 5126}},
            {{"bufferView": 0, "count": 2, "type": "VEC4", "componentType": 5120, "normalized": true, "byteOffset": 12}},
            {{"bufferView": 0, "count": 2, "type": "VEC3", "componentType": 5121, "byteOffset": 16}},
            {{"bufferView": 0, "count": 2, "type": "SCALAR", "componentType": 5121, "normalized": true, "byteOffset": 19}},
            {{"bufferView": 1, "count": 2, "type": "VEC3", "componentType": 5126}}],
        "bufferViews": [{{"buffer": 0, "byteLength": 40, "byteStride": 20}}, {{"buffer": 1, "byteLength": 24}}],
        "buffers": [{{"uri": "my%20data.bin"}}, {{"uri": "data:application/octet-stream;base64,{3}"}}]}})",
                       colourSpace, children, "KHR_gaussian_splatting", std::string(32, 'A'));
}

TEST_F(Containers, GltfNodesPlaceQuantisedSplats) {
    const std::string rest = "\0\0\0\x7F\1\1\1\x33"s;
    folder.write("my data.bin", packed(0.0F, 0.0F, 0.0F) + rest + packed(1.0F, 2.0F, 3.0F) + rest);
    const Splats splats = read("a.gltf", gltfWith("srgb_rec709_display", "[1]"));
    ASSERT_EQ(splats.size(), 4);
    EXPECT_EQ(splats.items[1].position, (Position{-11, -2, 3}));
    EXPECT_EQ(splats.items[3].position, (Position{-12, -9, 6}));
    EXPECT_FLOAT_EQ(splats.items[3].logScale[1], std::log(2.0F));
    EXPECT_FLOAT_EQ(splats.items[3].opacity, 0.2F);

    EXPECT_NEAR(0.5 + kShDc * read("a.gltf", gltfWith("lin_rec709_display", "[]")).items.at(0).dc[0], 0.7354,
                1e-4);
    EXPECT_TRUE(refused(ErrorKind::corrupt, "nodes[0] is reached twice", gltfWith("", "[0]")));
}

/// Two splats in floats, at x = 1 and 2, and a fifth accessor that has the indices 1, 1 and 0.
struct Gltf : Containers {
    Splats readWith(const std::string& inRoot, const std::string& inPrimitive,
                    const std::string& inExtension) {
        folder.write("a.bin", packed(1.0F, 0.0F, 0.0F, 2.0F, 0.0F, 0.0F, scales, opacities,
                                     std::array{0.0F, 0.0F, 0.0F, 1.0F, 0.0F, 0.0F, 0.0F, 1.0F}, 0x000101));
        return read(
            "a.gltf",
            fmt::format(
                R"({{"asset": {{}}, {0} "meshes": [{{"primitives": [{{{1} "extensions": {{"{3}": {{{2}}}}},
            "attributes": {{"POSITION": 0, "{3}:SCALE": 1, "{3}:OPACITY": 2, "{3}:ROTATION": 3, "{3}:SH_DEGREE_0_COEF_0": 0}}}}]}}],
            "accessors": [{{"bufferView": 0, "count": 2, "type": "VEC3", "componentType": 5126}},
                {{"bufferView": 0, "count": 2, "type": "VEC3", "componentType": 5126, "byteOffset": 24}},
                {{"bufferView": 0, "count": 2, "type": "SCALAR", "componentType": 5126, "byteOffset": 48}},
                {{"bufferView": 0, "count": 2, "type": "VEC4", "componentType": 5126, "byteOffset": 56}},
                {{"bufferView": 0, "count": 3, "type": "SCALAR", "componentType": 5121, "byteOffset": 88}}],
            "bufferViews": [{{"buffer": 0, "byteLength": 92}}], "buffers": [{{"uri": "a.bin"}}]}})",
                inRoot, inPrimitive, inExtension, "KHR_gaussian_splatting"));
    }

    std::array<float, 6> scales{1, 1, 1, 1, 1, 1};
    std::array<float, 2> opacities{0.9F, 0.9F};
};

TEST_F(Gltf, NegativeScalesAreLogarithmsAndNegativeOpacitiesLogits) {
    EXPECT_EQ(readWith("", "", "").items.at(0).logScale[0], 0);
    scales = {-3, -4, -5, 0.5F, -1, -2};
    const Splats splats = readWith("", "", "");
    EXPECT_THAT(splats.items.at(0).logScale, ElementsAre(-3, -4, -5));
    EXPECT_THAT(splats.items.at(1).logScale, ElementsAre(0.5F, -1, -2));
    EXPECT_EQ(splats.items.at(1).opacity, 0.9F);
    EXPECT_THAT(warnings.text, HasSubstr("logarithms"));
    opacities = {0, -2};
    EXPECT_EQ(readWith("", "", "").items.at(0).opacity, 0.5F);
}

TEST_F(Gltf, IndicesPickTheSplats) {
    std::vector<float> xs;
    for (const Splat& splat : readWith("", R"("indices": 4,)", "").items)
        xs.push_back(splat.position[0]);
    EXPECT_THAT(xs, ElementsAre(-2, -2, -1));
}

TEST_F(Gltf, WhatWouldBeDrawnWronglyIsRefusedByName) {
    EXPECT_TRUE(throwsError(ErrorKind::unsupported, "EXT_splat_wedges",
                            [&] { readWith(R"("extensionsRequired": ["EXT_splat_wedges"],)", "", ""); }));
    for (const char* key : {"kernel", "projection", "colorSpace"})
        EXPECT_TRUE(throwsError(ErrorKind::unsupported, fmt::format("{} is \"odd\"", key),
                                [&] { readWith("", "", fmt::format(R"("{}": "odd")", key)); }));
    EXPECT_EQ(readWith(R"("extensionsRequired": ["KHR_materials_unlit", "KHR_gaussian_splatting"],)", "", "")
                  .size(),
              2);
}

TEST_F(Gltf, WhatIsIgnoredIsNamed) {
    readWith(R"("extensionsUsed": ["EXT_mesh_gpu_instancing"], "animations": [{}],)", "", "");
    EXPECT_THAT(warnings.text, HasSubstr("ignored its EXT_mesh_gpu_instancing, animations"));
}

TEST_F(Containers, SpzInsideGltfIsInTheMeshesAxes) {
    const std::string bytes = spz();
    folder.write("a.bin", bytes);
    const Splats splats =
        read("a.gltf", fmt::format(R"({{"asset": {{}}, "meshes": [{{"primitives": [{{"extensions":
        {{"KHR_gaussian_splatting": {{"extensions": {{"KHR_gaussian_splatting_compression_spz_2": {{"bufferView": 0}}}}}}}}}}]}}],
        "bufferViews": [{{"buffer": 0, "byteLength": {}}}], "buffers": [{{"uri": "a.bin"}}]}})",
                                   bytes.size()));
    EXPECT_EQ(splats.items.at(0).position, (Position{-1, -2, 3}));
}

TEST_F(Containers, ASceneFilesAlignmentIsBakedAndItsMistakesAreNamed) {
    folder.write("a.spz", spz());
    const auto sceneWith = [&](const std::string& keys) {
        return read("a.scene.json", R"({"entities": [{"splat": "a.spz", )" + keys + "}]}");
    };
    const Splats aligned = sceneWith(R"("scale": 2, "alignment": {"scale": 1.5})");
    EXPECT_EQ(aligned.items, sceneWith(R"("scale": 3)").items);
    EXPECT_TRUE(throwsError(ErrorKind::corrupt, "alignment.scale",
                            [&] { sceneWith(R"("alignment": {"scale": 0})"); }));
    EXPECT_TRUE(
        throwsError(ErrorKind::corrupt, "_lod0.untoldgs", [&] { sceneWith(R"("maxDistances": [1])"); }));
}

TEST_F(Containers, SceneFilesNestAndBakeTheirEntities) {
    folder.write("parts/a.spz", spz());
    folder.write("parts/pair.scene.json", R"({"entities": [{"splat": "a.spz", "opacityScale": 0.5},
        {"splat": "a.spz", "rotation": [0, 0, 1, 1], "scale": [2, 2, 2], "translation": [0, 0, 7]}]})");
    const Splats splats = read("a.scene.json", "\xEF\xBB\xBF"
                                               R"({"entities": [{"mesh": "a.glb"},
        {"splat": "parts\\pair.scene.json", "translation": [6e6, 0, 0], "postion": 1}]})");
    ASSERT_EQ(splats.size(), 2);
    EXPECT_EQ(splats.origin, (Vec3{6e6, 0, 0}));
    EXPECT_EQ(splats.items[1].position, (Position{4, 2, 1}));
    EXPECT_FLOAT_EQ(splats.items[0].opacity, 0.1F);
    EXPECT_THAT(warnings.text, HasSubstr("ignored the key \"postion\""));

    const SourceInfo info = inspect(folder / "a.scene.json");
    EXPECT_EQ(info.format, "scene");
    EXPECT_THAT(info.levels, ElementsAre(2));
    EXPECT_EQ(info.bounds.min, (Vec3{6e6 + 1, -2, -3}));
    EXPECT_EQ(readScene(folder / "a.scene.json").entities.at(1).splat, folder / "parts/a.spz");
}

TEST_F(Containers, BadSceneFilesAreRefusedWithThePlace) {
    folder.write("a.spz", spz());
    const auto scene = [](std::string_view entity) {
        return fmt::format(R"({{"entities": [{{{}}}]}})", entity);
    };
    const auto refused = [&](ErrorKind kind, std::string_view text, const std::string& bytes) {
        return throwsError(kind, text, [&] { read("bad.json", bytes); });
    };
    EXPECT_TRUE(refused(ErrorKind::limit, "includes itself", scene(R"("splat": "./bad.json")")));
    EXPECT_TRUE(refused(ErrorKind::io, "absent.ply: cannot open", scene(R"("splat": "absent.ply")")));
    EXPECT_TRUE(refused(ErrorKind::corrupt, "entities[0] has no \"splat\"", scene("")));
    EXPECT_TRUE(refused(ErrorKind::corrupt, "entities[0].rotation must be a quaternion",
                        scene(R"("splat": "a.spz", "rotation": [0, 90, 0])")));
    EXPECT_TRUE(refused(ErrorKind::corrupt, "entities[0].translation[1] must be a number",
                        scene(R"("splat": "a.spz", "translation": [0, "1", 0])")));

    std::string inner = "a.spz";
    for (int depth = 0; depth < 5; ++depth) {
        const std::vector entities(100, fmt::format(R"({{"splat": "{}"}})", inner));
        inner = std::to_string(depth);
        folder.write(inner, fmt::format(R"({{"entities": [{}]}})", fmt::join(entities, ",")));
    }
    EXPECT_TRUE(throwsError(ErrorKind::limit, "entities", [&] { readScene(folder / inner); }));
}

} // namespace
} // namespace stipple
