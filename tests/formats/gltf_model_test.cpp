#include "core/math.hpp"
#include "formats/image/webp_image.hpp"
#include "io/crc32.hpp"
#include "model_fixture.hpp"
#include "support/caps.hpp"
#include "support/servers.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <nettle/base64.h>

#include <cmath>
#include <numeric>

namespace stipple::test {
namespace {

using testing::Each;
using testing::ElementsAre;
using testing::FloatNear;
using testing::HasSubstr;
using testing::Pointwise;
using Float3 = std::array<float, 3>;

struct GltfModel : ModelTest {
    /// Adds an accessor with a file of its own, and returns its number.
    std::size_t add(const std::string& bytes, std::size_t count, std::string_view type, int code,
                    bool isNormalised = false) {
        const std::size_t number = accessors.size();
        folder.write(fmt::format("{}.bin", number), bytes);
        buffers.push_back(fmt::format(R"({{"uri": "{}.bin"}})", number));
        views.push_back(fmt::format(R"({{"buffer": {}, "byteLength": {}}})", number, bytes.size()));
        accessors.push_back(fmt::format(
            R"({{"bufferView": {}, "count": {}, "type": "{}", "componentType": {}, "normalized": {}}})",
            number, count, type, code, isNormalised));
        return number;
    }

    /// Accessor 0 is a square in the order of a strip, and accessor 1 its normals.
    void SetUp() override {
        add(packed(Float3{0, 0, 0}, Float3{1, 0, 0}, Float3{0, 1, 0}, Float3{1, 1, 0}), 4, "VEC3", 5126);
        add(packed(std::array<std::int8_t, 12>{0, 0, 127, 0, 0, 127, 0, 0, 127, 0, 0, 127}), 4, "VEC3", 5120,
            true);
    }

    /// `more` is keys of the top level, each with a comma before it.
    std::string gltf(std::string_view primitives, std::string_view more = {}) const {
        return fmt::format(R"({{"asset": {{}}, "buffers": [{}], "bufferViews": [{}], "accessors": [{}],
                                "meshes": [{{"primitives": [{}]}}]{}}})",
                           fmt::join(buffers, ","), fmt::join(views, ","), fmt::join(accessors, ","),
                           primitives, more);
    }

    static std::string square(std::string_view more = {}) {
        return fmt::format(R"({{"attributes": {{"POSITION": 0, "NORMAL": 1}}{}}})", more);
    }

    std::string textured(std::string_view uri, std::string_view texture = R"({"source": 0})") const {
        return gltf(
            square(R"(, "material": 0)"),
            fmt::format(
                R"(, "materials": [{{"pbrMetallicRoughness": {{"baseColorTexture": {{"index": 0}}}}}}],
                                     "textures": [{}], "images": [{{"uri": "{}"}}])",
                texture, uri));
    }

    std::vector<std::string> buffers, views, accessors;
};

std::string repeated(const std::string& item, std::size_t count) {
    return fmt::to_string(fmt::join(std::vector(count, item), ","));
}

std::string base64Of(ByteView bytes) {
    std::string text(BASE64_ENCODE_RAW_LENGTH(bytes.size()), ' ');
    base64_encode_raw(text.data(), bytes.size(), bytes.data());
    return text;
}

/// A PNG whose header claims a square of this side.
std::string pngClaiming(std::uint32_t side) {
    const auto bigEndian = [](std::uint32_t value) {
        const std::string bytes = packed(value);
        return std::string(bytes.rbegin(), bytes.rend());
    };
    std::string png = pngOf({1, 1, {0, 0, 0, 0}}).replace(16, 8, bigEndian(side) + bigEndian(side));
    return png.replace(29, 4, bigEndian(crc32Of(asBytes(png).subspan(12, 17), 0)));
}

TEST_F(GltfModel, AGlbReadsBackAsItWasWrittenAndSharesItsMeshes) {
    Model model = sampleModel();
    model.nodes.push_back({{}, {1}});
    Model::Material& written = model.primitives[0].material;
    written.wrap = {Model::Wrap::clamp, Model::Wrap::mirror};
    written.alpha = Model::Alpha::mask;
    written.alphaCutoff = 0.25F;
    written.isDoubleSided = written.isUnlit = true;
    model.primitives[1].material.alpha = Model::Alpha::blend;

    const Model back = read(glbOf(model));
    expectSameMeshes(back, model);
    EXPECT_EQ(back.nodes.at(1).primitives, back.nodes.at(2).primitives);
    const Model::Material& material = back.primitives.at(0).material;
    EXPECT_EQ(std::tie(material.wrap, material.alpha, material.alphaCutoff),
              std::tie(written.wrap, written.alpha, written.alphaCutoff));
    EXPECT_TRUE(material.isDoubleSided && material.isUnlit);
    EXPECT_EQ(back.primitives.at(1).material.alpha, Model::Alpha::blend);
    EXPECT_EQ(warnings.text, "");
}

TEST_F(GltfModel, TheShapesOfTheTestsFaceTheWayOfTheirNormals) {
    for (const auto& [vertices, indices, material] : {quadMesh(), boxMesh(), sphereMesh()}) {
        for (std::size_t i = 0; i < indices.size(); i += 3) {
            const auto corner = [&](std::size_t k) { return toGlm(vertices[indices[i + k]].position); };
            const glm::vec3 face = glm::cross(corner(1) - corner(0), corner(2) - corner(0));
            ASSERT_GT(glm::dot(face, toGlm(vertices[indices[i]].normal)), 0);
            ASSERT_GE(glm::dot(face, corner(0)), 0);
        }
    }
}

TEST_F(GltfModel, NodesNestInTheFilesOwnAxes) {
    const Model model = read(gltf(square(), R"(, "scene": 1, "scenes": [{}, {"nodes": [0]}],
        "nodes": [{"translation": [1, 2, 3], "scale": [2, 2, 2], "children": [1]},
                  {"mesh": 0, "translation": [1, 0, 0]}, {"mesh": 0}])"));
    ASSERT_EQ(model.nodes.size(), 1);
    EXPECT_EQ(model.nodes[0].transform.apply(Vec3{0, 1, 0}), (Vec3{3, 4, 3}));
}

TEST_F(GltfModel, StripsAndFansKeepTheirWinding) {
    add(packed(std::array<std::uint8_t, 4>{0, 1, 3, 2}), 4, "SCALAR", 5121);
    add(packed(std::array<std::uint16_t, 7>{0, 1, 2, 1, 3, 2, 0}), 7, "SCALAR", 5123);
    const Model model = read(
        gltf(fmt::format("{},{},{},{},{}", square(R"(, "mode": 5)"), square(R"(, "mode": 6, "indices": 2)"),
                         square(R"(, "mode": 1)"), square(R"(, "indices": 3)"), square())));
    ASSERT_EQ(model.primitives.size(), 4);
    EXPECT_THAT(model.primitives[0].indices, ElementsAre(0, 1, 2, 1, 3, 2));
    EXPECT_THAT(model.primitives[1].indices, ElementsAre(1, 3, 0, 3, 2, 0));
    EXPECT_THAT(model.primitives[2].indices, ElementsAre(0, 1, 2, 1, 3, 2));
    EXPECT_THAT(model.primitives[3].indices, ElementsAre(0, 1, 2));
    EXPECT_THAT(warnings.text, HasSubstr("points and lines are left out"));
}

TEST_F(GltfModel, IndicesAreExactBeyondWhatAFloatHoldsAndOnlyUsedVerticesAreRead) {
    constexpr std::uint32_t kOdd = (1 << 24) + 1;
    std::string positions(std::size_t{3} * (kOdd + 1), '\0');
    positions[3 * 70000] = 1;
    positions[3 * kOdd + 1] = 7;
    add(positions, kOdd + 1, "VEC3", 5121);
    add(packed(0U, 70000U, kOdd), 3, "SCALAR", 5125);
    const std::string file = folder.write("a.gltf", gltf(R"({"attributes": {"POSITION": 2}, "indices": 3})"));
    Job::run({}, [&](const Job& job) {
        const Model::Primitive triangle = readModel(file, job).primitives.at(0);
        ASSERT_EQ(triangle.vertices.size(), 3);
        EXPECT_EQ(triangle.vertices[triangle.indices.at(2)].position, (Float3{0, 7, 0}));
        EXPECT_LT(job.bytesRead(), 10000);
    });
}

TEST_F(GltfModel, MissingNormalsAreFlat) {
    add(packed(std::array<std::int16_t, 12>{0, 0, 0, 1, 0, 0, 0, 1, 0, 0, 0, -1}), 4, "VEC3", 5122);
    add(packed(std::array<std::uint8_t, 6>{0, 1, 2, 0, 1, 3}), 6, "SCALAR", 5121);
    const auto [vertices, indices, material] =
        read(gltf(R"({"attributes": {"POSITION": 2}, "indices": 3})",
                  R"(, "extensionsRequired": ["KHR_mesh_quantization"])"))
            .primitives.at(0);
    ASSERT_EQ(indices.size(), 6);
    for (std::size_t i = 0; i < 6; ++i)
        EXPECT_EQ(vertices[indices[i]].normal, (i < 3 ? Float3{0, 0, 1} : Float3{0, 1, 0}));
}

TEST_F(GltfModel, WhatIsNotFiniteIsMendedOrLeftOut) {
    Model model = modelOf({quadMesh(), quadMesh()});
    model.primitives[0].vertices[0].position[0] = INFINITY;
    model.primitives[1].vertices[3].position[1] = NAN;
    model.primitives[1].vertices[0].normal[0] = model.primitives[1].vertices[0].uv[0] = NAN;
    const Model back = read(glbOf(model));
    ASSERT_EQ(back.primitives.size(), 1);
    EXPECT_THAT(back.primitives[0].indices, ElementsAre(0, 1, 2));
    EXPECT_EQ(back.primitives[0].vertices[0].normal, (Float3{0, 0, 1}));
    EXPECT_THAT(warnings.text, HasSubstr("not finite are left out"));
}

TEST_F(GltfModel, TheTextureChoosesAndMovesItsCoordinates) {
    add(packed(std::array<std::uint16_t, 8>{0, 0, 65535, 0, 0, 65535, 0, 0}), 4, "VEC2", 5123, true);
    add(packed(std::array<std::uint16_t, 12>{65535, 0, 13107}), 4, "VEC3", 5123, true);
    const auto withTexture = [&](std::string_view keys) {
        return read(
                   gltf(
                       R"({"attributes": {"POSITION": 0, "TEXCOORD_0": 0, "TEXCOORD_1": 2, "COLOR_0": 3}, "material": 0})",
                       fmt::format(R"(, "textures": [{{}}], "materials": [{{"pbrMetallicRoughness":
                                          {{"baseColorTexture": {{"index": 0, {}}}}}}}])",
                                   keys)))
            .primitives.at(0)
            .vertices;
    };
    EXPECT_THAT(withTexture(R"("texCoord": 1)").at(0).color, ElementsAre(255, 0, 51, 255));
    EXPECT_THAT(withTexture(R"("texCoord": 1)").at(2).uv, ElementsAre(0, 1));
    const std::vector<Model::Vertex> moved =
        withTexture(R"("texCoord": 5, "extensions": {"KHR_texture_transform":
        {"texCoord": 1, "offset": [10, 20], "scale": [2, 3], "rotation": 1.5707963}})");
    EXPECT_THAT(moved.at(1).uv, Pointwise(FloatNear(1e-5F), {10.0F, 18.0F}));
    EXPECT_THAT(moved.at(2).uv, Pointwise(FloatNear(1e-5F), {13.0F, 20.0F}));
}

TEST_F(GltfModel, AnEmissiveTextureDoesNotMakeTheWholeSurfaceGlow) {
    const auto emissionWith = [&](std::string_view key) {
        return read(gltf(square(R"(, "material": 0)"),
                         fmt::format(R"(, "materials": [{{"emissiveFactor": [1, 1, 0], {}}}])", key)))
            .primitives.at(0)
            .material.emissive;
    };
    EXPECT_THAT(emissionWith(R"("emissiveTexture": {"index": 0})"), Each(0));
    EXPECT_THAT(emissionWith(R"("extensions": {"KHR_materials_emissive_strength": {"emissiveStrength": 3}})"),
                ElementsAre(3, 3, 0));
}

TEST_F(GltfModel, GlassIsTranslucentAndMetalIsNot) {
    const auto materialWith = [&](int metallic) {
        return read(gltf(square(R"(, "material": 0)"),
                         fmt::format(R"(, "materials": [{{"pbrMetallicRoughness": {{"metallicFactor": {}}},
                             "extensions": {{"KHR_materials_transmission": {{"transmissionFactor": 1}}}}}}])",
                                     metallic)))
            .primitives.at(0)
            .material;
    };
    EXPECT_EQ(materialWith(0).alpha, Model::Alpha::blend);
    EXPECT_NEAR(materialWith(0).baseColor[3], 0.1, 1e-6);
    EXPECT_EQ(materialWith(1).alpha, Model::Alpha::opaque);
}

TEST_F(GltfModel, TexturesArePngJpegOrWebpInFilesOrUris) {
    const Image image{1, 2, {200, 100, 50, 255, 20, 120, 220, 255}};
    folder.write("my picture", pngOf(image));
    EXPECT_THAT(read(textured("my%20picture")).textures, ElementsAre(image));

    const std::array<std::array<std::uint8_t, 4>, 2> texels{{{200, 100, 50, 255}, {20, 120, 220, 255}}};
    EXPECT_THAT(read(textured("data:image/webp;base64," + base64Of(encodeWebp(texels, 1, {})),
                              R"({"extensions": {"EXT_texture_webp": {"source": 0}}})"))
                    .textures,
                ElementsAre(image));

    folder.write("a.jpg", jpegOf(image));
    EXPECT_GT(compareImages(read(textured("a.jpg")).textures.at(0), image).psnr, 40);
    EXPECT_EQ(warnings.text, "");
}

TEST_F(GltfModel, ATextureThatCannotBeReadIsLeftOutWithAWarning) {
    folder.write("a.gif", "GIF89a");
    folder.write("a.jpg", "\xFF\xD8\xFF\xE0");
    folder.write("cut.png", pngClaiming(100));
    for (const auto& [uri, cause] : {std::pair{"absent.png", "absent.png: cannot open"},
                                     {"a.gif", "images[0]: is not a PNG, JPEG or WebP"},
                                     {"a.jpg", "images[0]"},
                                     {"cut.png", "images[0]"},
                                     {"/a.png", "must be a relative path"}}) {
        warnings.text.clear();
        const Model model = read(textured(uri));
        EXPECT_TRUE(model.textures.empty() && !model.primitives.at(0).material.texture) << uri;
        EXPECT_THAT(warnings.text, HasSubstr(cause));
    }
}

TEST_F(GltfModel, ItIsReadFromAServerWhichMayNotNameAnother) {
    const FaultyServer server(folder.path());
    const FaultyServer other(folder.path());
    folder.write("a.png", pngOf(sampleModel().textures[0]));
    folder.write("near.gltf", textured("a.png"));
    folder.write("far.gltf", textured(other.url("a.png")));
    EXPECT_EQ(open(server.url("near.gltf")).textures, sampleModel().textures);
    EXPECT_TRUE(open(server.url("far.gltf")).textures.empty());
    EXPECT_THAT(warnings.text, HasSubstr("not an allowed host"));
    EXPECT_TRUE(other.requests().empty());
}

TEST_F(GltfModel, WhatCannotBeReadIsNamed) {
    for (const char* name : {"KHR_draco_mesh_compression", "KHR_texture_basisu"})
        EXPECT_TRUE(refused(ErrorKind::unsupported, name,
                            gltf(square(), fmt::format(R"(, "extensionsRequired": ["{}"])", name))));
    EXPECT_TRUE(refused(ErrorKind::unsupported, "no triangles", gltf(square(R"(, "mode": 0)"))));
    EXPECT_TRUE(refused(ErrorKind::unsupported, "is not a mesh file", "ply\n"));
    add(packed(0U, 1U, 4U), 3, "SCALAR", 5125);
    add(packed(Float3{}), 1, "VEC3", 5126);
    EXPECT_TRUE(
        refused(ErrorKind::corrupt, "index 4, but only 4 vertices", gltf(square(R"(, "indices": 2)"))));
    EXPECT_TRUE(refused(ErrorKind::corrupt, "unsigned whole numbers", gltf(square(R"(, "indices": 0)"))));
    EXPECT_TRUE(refused(ErrorKind::corrupt, "NORMAL has 1 items for 4",
                        gltf(R"({"attributes": {"POSITION": 0, "NORMAL": 3}})")));
}

TEST_F(GltfModel, ASmallFileThatClaimsMuchIsRefused) {
    if (!underCaps())
        return;
    const auto shownBy = [](std::size_t nodes) {
        std::vector<std::size_t> roots(nodes);
        std::iota(roots.begin(), roots.end(), 0);
        return fmt::format(R"(, "scenes": [{{"nodes": [{}]}}], "nodes": [{}])", fmt::join(roots, ","),
                           repeated(R"({"mesh": 0})", nodes));
    };
    add(std::string(1 << 20, '\0'), 1 << 20, "SCALAR", 5121);
    const std::string strip = square(R"(, "indices": 2, "mode": 5)");
    EXPECT_TRUE(refused(ErrorKind::limit, "134217728 triangles", gltf(repeated(strip, 200))));
    EXPECT_TRUE(refused(ErrorKind::limit, "134217728 vertices",
                        gltf(repeated(R"({"attributes": {"POSITION": 0}, "indices": 2})", 200))));
    EXPECT_TRUE(refused(ErrorKind::limit, "instances included", gltf(strip, shownBy(2000))));
    EXPECT_TRUE(
        refused(ErrorKind::limit, "1048576 primitives", gltf(repeated(square(), 1100), shownBy(1000))));

    folder.write("wide.png", pngClaiming(16385));
    EXPECT_TRUE(refused(ErrorKind::limit, "16384 pixels a side", textured("wide.png")));
    Model many = modelOf(std::vector(9, quadMesh()));
    for (std::uint32_t i = 0; i < 9; ++i) {
        many.textures.push_back({1, 1, {0, 0, 0, 0}});
        many.primitives[i].material.texture = i;
    }
    for (std::uint32_t i = 0; i < 9; ++i)
        folder.write(fmt::format("texture{}.png", i), pngClaiming(16384) + std::string(1 << 15, '\0'));
    EXPECT_TRUE(refused(ErrorKind::limit, "limit of 2147483648 pixels", untoldOf(many).bytes()));

    folder.write("false.png", pngClaiming(16384));
    std::string jpeg = jpegOf(many.textures[0]);
    folder.write("false.jpg", jpeg.replace(jpeg.find("\xFF\xC0") + 5, 4, packed(0x00400040)));
    for (const char* name : {"false.png", "false.jpg"}) {
        warnings.text.clear();
        EXPECT_TRUE(read(textured(name)).textures.empty());
        EXPECT_THAT(warnings.text, HasSubstr("cannot hold the 16384x16384 pixels"));
    }
}

TEST_F(GltfModel, MutatedFilesAreRefusedOrSound) {
    expectMutationsAreSafe(glbOf(sampleModel()));
}

} // namespace
} // namespace stipple::test
