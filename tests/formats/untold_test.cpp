#include "formats/untold/file.hpp"
#include "model_fixture.hpp"
#include "support/caps.hpp"
#include "support/servers.hpp"
#include "support/system.hpp"

#include <stipple/links.hpp>

#include <cmath>

// Untold Engine's scene files: reading them, and editing their links.

namespace stipple::test {
namespace {

using namespace std::string_literals;
using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Pair;

constexpr std::uint32_t kNone = 0xFFFFFFFF;

const SplatLink kFullLink{.payload = "splats/r\u00F6\u00F6m.untoldgs",
                          .isMeshTwin = false,
                          .isEnvironment = true,
                          .isWindowWorld = true,
                          .levels = {{100, 64}, {400, 0}},
                          .occluderShrink = 0.5F,
                          .exposureOffsetEv = -1,
                          .swapDistance = 8,
                          .alignment = Alignment{{1, 2, -3}, 90, 1.5}};

std::string withLink(const std::string& file, std::uint32_t entity, const SplatLink& link) {
    return std::string(asText(setLink(asBytes(file), entity, link)));
}

std::string withoutLink(const std::string& file, std::uint32_t entity) {
    return std::string(asText(removeLink(asBytes(file), entity)));
}

template <typename T>
std::string with(std::string bytes, std::size_t offset, const T& value) {
    return bytes.replace(offset, sizeof value, packed(value));
}

/// Where a field of the chunk table lies.
std::size_t entryField(std::size_t row, std::size_t field) {
    return 204 + 40 * row + field;
}

struct Untold : ModelTest {
    void SetUp() override {
        model.nodes[1].link = kFullLink;
        parts = untoldOf(model);
        folder.write("texture0.png", pngOf(model.textures[0]));
    }

    /// The file with a value put into a chunk, under a good hash.
    template <typename T>
    std::string changed(std::uint32_t type, std::size_t offset, const T& value) const {
        UntoldParts copy = parts;
        copy.chunk(type).content = with(copy.chunk(type).content, offset, value);
        return copy.bytes();
    }

    void expectAllRefuse(ErrorKind kind, std::string_view text, const std::string& bytes) {
        EXPECT_TRUE(refused(kind, text, bytes)) << text;
        EXPECT_TRUE(throwsError(kind, text, [&] { listLinks(asBytes(bytes)); })) << text;
        EXPECT_TRUE(throwsError(kind, text, [&] { withLink(bytes, 0, kFullLink); })) << text;
        EXPECT_TRUE(throwsError(kind, text, [&] { withoutLink(bytes, 0); })) << text;
    }

    std::string payloadFor(const std::string& name) {
        return read(withLink(parts.bytes(), 0, {name})).nodes.at(0).link.value().payload;
    }

    Model model = sampleModel();
    UntoldParts parts;
};

TEST_F(Untold, EveryVersionReadsBackAsItWasWritten) {
    for (const std::uint32_t version : {4, 3, 2, 1}) {
        UntoldParts file = untoldOf(model, "texture", version);
        for (UntoldParts::Chunk& chunk : file.chunks)
            chunk.compression = version % 2;
        if (version == 1)
            model.primitives[0].material.emissive = {};
        const Model back = read(with(file.bytes(), 20, 999U));
        expectSameMeshes(back, model);
        SplatLink resolved = kFullLink;
        resolved.payload = folder / kFullLink.payload;
        EXPECT_EQ(back.nodes.at(1).link, resolved);
    }
    EXPECT_EQ(warnings.text, "");
}

TEST_F(Untold, TheAlphaModeIsInTheLowBitsOfAMaterialsFlags) {
    parts.chunk(4).content = with(parts.chunk(4).content, 52, 0.25F);
    const auto materialWith = [&](std::uint32_t flags) {
        return read(changed(4, 4, flags)).primitives.at(0).material;
    };
    EXPECT_EQ(materialWith(0).alpha, Model::Alpha::opaque);
    EXPECT_EQ(materialWith(1).alpha, Model::Alpha::mask);
    EXPECT_EQ(materialWith(1).alphaCutoff, 0.25F);
    EXPECT_EQ(materialWith(0x102).alpha, Model::Alpha::blend);
}

TEST_F(Untold, SmoothGlassIsTranslucent) {
    const auto materialWith = [&](float transmission, float metallic, float roughness) {
        parts.chunk(4).content = with(parts.chunk(4).content, 40, std::array{metallic, roughness});
        return read(changed(4, 104, transmission)).primitives.at(0).material;
    };
    EXPECT_EQ(materialWith(1, 0, 0).alpha, Model::Alpha::blend);
    EXPECT_NEAR(materialWith(1, 0, 0).baseColor[3], 0.1, 1e-6);
    EXPECT_NEAR(materialWith(0.5, 0, 0).baseColor[3], 0.55, 1e-6);
    EXPECT_EQ(materialWith(1, 1, 0).alpha, Model::Alpha::opaque);
    EXPECT_EQ(materialWith(1, 0, 0.5).alpha, Model::Alpha::opaque);
    EXPECT_EQ(warnings.text, "");
    EXPECT_EQ(materialWith(7, 0, 0).alpha, Model::Alpha::opaque);
    EXPECT_THAT(warnings.text, HasSubstr("transmission"));
}

TEST_F(Untold, WideIndicesAreRead) {
    const Model ball = modelOf({sphereMesh(1, 190)});
    ASSERT_GT(ball.primitives[0].vertices.size(), 65536);
    expectSameMeshes(open(saveModel(ball, folder, "ball.untold")), ball);
}

TEST_F(Untold, AParentMayComeAfterItsChildAndTheRootTransformComesLast) {
    parts.root = {.translation = {0, 0, 100}};
    EXPECT_EQ(read(changed(2, 4, 1U)).nodes.at(0).transform,
              parts.root * model.nodes[1].transform * model.nodes[0].transform);
}

TEST_F(Untold, ARunThatLeavesTheTableIsEmpty) {
    EXPECT_EQ(read(changed(2, 16, kNone)).nodes.size(), 1);
    parts.chunk(25).content[8] = 1;
    EXPECT_TRUE(read(changed(2, 136 + 12, 3U)).nodes.at(1).primitives.empty());
    EXPECT_THAT(warnings.text, HasSubstr("entity 1 is linked as a twin, but has no mesh"));
}

TEST_F(Untold, AnEmissiveTextureDoesNotMakeTheWholeSurfaceGlow) {
    EXPECT_THAT(read(changed(4, 72, 0U)).primitives.at(0).material.emissive, Each(0));
}

TEST_F(Untold, NamedFilesAreFoundAsUpstreamFindsThem) {
    EXPECT_EQ(payloadFor("Deep/a.gs"), folder / "Deep/a.gs");
    SKIP_UNLESS_POSIX("names that differ only in case");
    folder.write("deep/A.GS", "");
    EXPECT_EQ(payloadFor("Deep/a.gs"), folder / "deep/A.GS");
    folder.write("a.gs", "");
    EXPECT_EQ(payloadFor("Deep/a.gs"), folder / "a.gs");
    folder.write("Deep/a.gs", "");
    EXPECT_EQ(payloadFor("Deep\\a.gs"), folder / "Deep/a.gs");
    for (const std::string& absolute : {folder / "Deep/a.gs", "file://" + folder / "Deep/a.gs"})
        EXPECT_EQ(payloadFor(absolute), folder / "a.gs");
    EXPECT_FALSE(read(withLink(parts.bytes(), 0, {"/"})).nodes.at(0).link);
    EXPECT_THAT(warnings.text, HasSubstr("a link is left out"));
}

TEST_F(Untold, APayloadLeadsNoFurtherThanItsScenesFolder) {
    SKIP_UNLESS_POSIX("symbolic links");
    const TempFolder outside;
    const std::string secret = outside.write("a.gs", "");
    EXPECT_EQ(payloadFor(std::filesystem::relative(secret, folder.path()).string()), folder / "a.gs");
    EXPECT_THAT(warnings.text, HasSubstr("outside the source's folder"));

    folder.write("own.json", R"({"entities": []})");
    folder.write("sog/notes.txt", "");
    for (const char* link : {"link.untoldgs", "implied.ply", "sog/meta.json"})
        std::filesystem::create_symlink(secret, folder / link);
    for (const char* payload : {"own.json", "link.untoldgs", "implied", "sog"})
        EXPECT_FALSE(read(withLink(parts.bytes(), 0, {payload})).nodes.at(0).link) << payload;
}

TEST_F(Untold, ItIsReadFromAServerWhichMayNotNameAnother) {
    const FaultyServer server(folder.path());
    const FaultyServer other(folder.path());
    folder.write("a.untold", withLink(untoldOf(model, "gone/texture").bytes(), 0, {other.url("b.untoldgs")}));
    const Model back = open(server.url("a.untold"));
    expectSameMeshes(back, model);
    EXPECT_EQ(back.nodes.at(0).link.value().payload, server.url("b.untoldgs"));
    EXPECT_THAT(warnings.text, HasSubstr("not an allowed host"));
    EXPECT_TRUE(other.requests().empty());
}

TEST_F(Untold, ABadContainerIsRefused) {
    const std::string good = parts.bytes();
    expectAllRefuse(ErrorKind::corrupt, "cut short in its header", good.substr(0, 203));
    expectAllRefuse(ErrorKind::corrupt, "cut short in its table", with(good, 24, kNone));
    expectAllRefuse(ErrorKind::corrupt, "cut short: chunk 25", good.substr(0, good.size() - 1));
    expectAllRefuse(ErrorKind::corrupt, "cut short: chunk 1", with(good, entryField(0, 16), UINT64_MAX));
    expectAllRefuse(ErrorKind::unsupported, "version 0", with(good, 8, 0U));
    expectAllRefuse(ErrorKind::unsupported, "version 5", with(good, 8, 5U));
    expectAllRefuse(ErrorKind::unsupported, "file type 6", with(good, 12, 6U));
    expectAllRefuse(ErrorKind::unsupported, "vertex layout 2", with(good, 44, 2U));
    expectAllRefuse(ErrorKind::unsupported, "compression 3", with(good, entryField(0, 4), 3U));
    expectAllRefuse(ErrorKind::unsupported, "chunk 2 is in Zstandard", with(good, entryField(1, 4), 2U));
    expectAllRefuse(ErrorKind::unsupported, "chunk 6 is in Zstandard", with(good, entryField(5, 4), 2U));
    expectAllRefuse(ErrorKind::corrupt, "multiple of 16", with(good, entryField(0, 8), 8U));
    expectAllRefuse(ErrorKind::corrupt, "has no chunk 5", with(good, entryField(4, 0), 99U));
    expectAllRefuse(ErrorKind::corrupt, "has no chunk 12", with(good, 12, 5U));
    expectAllRefuse(ErrorKind::corrupt, "does not match its hash", with(good, good.size() - 1, 'x'));
    expectAllRefuse(ErrorKind::corrupt, "too few for its 3 entities", with(good, entryField(1, 32), 3U));
    for (const std::uint64_t size : {32U, 1000U, 1U << 30})
        expectAllRefuse(ErrorKind::corrupt, "not an LZ4 block", with(good, entryField(5, 24), size));
    EXPECT_TRUE(
        throwsError(ErrorKind::corrupt, "is not a .untold", [&] { withoutLink(with(good, 6, 'x'), 0); }));
}

TEST_F(Untold, BadRecordsAreRefused) {
    const auto expectCorrupt = [&](std::string_view text, const std::string& bytes) {
        expectAllRefuse(ErrorKind::corrupt, text, bytes);
    };
    expectCorrupt("two entities have the id 1", changed(2, 0, 1U));
    expectCorrupt("material does not exist", changed(3, 8, 2U));
    expectCorrupt("index type is unknown", changed(3, 12, 3U));
    expectCorrupt("vertex bytes do not match", changed(3, 16, 5U));
    expectCorrupt("index bytes do not match", changed(3, 20, 3U));
    expectCorrupt("stride is not 32", changed(3, 24, 16U));
    expectCorrupt("vertices leave", changed(3, 32, UINT64_MAX));
    expectCorrupt("indices leave", changed(3, 40, 80U));
    expectCorrupt("edges leave", changed(3, 76, 2U));
    expectCorrupt("index 4, but only 4 vertices", changed(7, 2, std::uint16_t{4}));
    expectAllRefuse(ErrorKind::unsupported, "texture format 10", changed(5, 8, 10U));

    expectCorrupt("no such entity", changed(25, 0, 7U));
    expectCorrupt("has no path", changed(25, 4, kNone));
    expectCorrupt("has no path", changed(25, 4, 12U));
    expectCorrupt("no string at offset 999", changed(25, 4, 999U));
    expectCorrupt("not UTF-8", changed(1, 13, '\xC0'));
    expectCorrupt("has no end", changed(1, parts.chunk(1).content.size() - 1, 'x'));
    expectCorrupt("more than 4 levels", changed(25, 12, 5U));
    expectCorrupt("occluder shrink", changed(25, 48, NAN));
    expectCorrupt("swap distance", changed(25, 56, -1.0F));
    expectCorrupt("alignment is not finite", changed(25, 64, INFINITY));
    expectCorrupt("scale is not above 0", changed(25, 76, 0.0F));
}

TEST_F(Untold, ABadTreeCannotBeDrawnButCanBeEdited) {
    for (const auto& [text, bytes] : {std::pair{"parent of entity 0 does not exist", changed(2, 4, 9U)},
                                      {"entity 0 is its own ancestor", changed(2, 4, 0U)},
                                      {"there is no texture 1", changed(4, 60, 1U)},
                                      {"transform has a number that is not finite", changed(2, 72, NAN)}}) {
        EXPECT_TRUE(refused(ErrorKind::corrupt, text, bytes));
        EXPECT_TRUE(listLinks(asBytes(withoutLink(bytes, 1))).empty());
    }
}

TEST_F(Untold, ASmallFileThatClaimsMuchIsRefused) {
    if (!underCaps())
        return;
    expectAllRefuse(ErrorKind::limit, "unpacks to",
                    with(parts.bytes(), entryField(5, 24), std::uint64_t{1} << 40));
    expectAllRefuse(ErrorKind::limit, "triangles", changed(3, 20, kNone));

    UntoldParts overlapping = parts;
    overlapping.chunks.resize(16, {99});
    std::string bytes = overlapping.bytes();
    for (std::size_t row = 8; row < 16; ++row)
        bytes = with(bytes, entryField(row, 8), std::array<std::uint64_t, 2>{0, bytes.size()});
    expectAllRefuse(ErrorKind::limit, "chunks overlap", bytes);

    Model crowd = modelOf(std::vector(1100, quadMesh()));
    crowd.nodes.resize(1000);
    UntoldParts shared = untoldOf(crowd);
    for (std::size_t row = 0; row < 1000; ++row)
        shared.chunk(2).content.replace(136 * row + 12, 8, packed(0U, 1100U));
    EXPECT_TRUE(refused(ErrorKind::limit, "primitives, instances included", shared.bytes()));
}

TEST(Utf8, OnlyTheShortestFormsOfRealCharactersPass) {
    EXPECT_TRUE(untold::isUtf8("a\u00E9\u20AC\U0010FFFF"));
    for (const char* bad : {"\x80", "\xC3", "\xC3z", "\xC0\xAF", "\xED\xA0\x80", "\xF4\x90\x80\x80", "\xFF"})
        EXPECT_FALSE(untold::isUtf8(bad)) << testing::PrintToString(bad);
}

TEST_F(Untold, SettingALinkGivesTheFileThatWouldHaveBeenWrittenWithIt) {
    const std::string linked = withLink(untoldOf(sampleModel()).bytes(), 1, kFullLink);
    EXPECT_EQ(linked, parts.bytes());
    EXPECT_THAT(listLinks(asBytes(linked)), ElementsAre(Pair(1, kFullLink)));
    EXPECT_EQ(withLink(linked, 1, kFullLink), linked);
}

TEST_F(Untold, AnEditCarriesAllElseOver) {
    parts.isHashed = false;
    parts.version = 2;
    parts.chunks.push_back({.type = 0x8001, .content = "plug-in", .records = 3, .compression = 2});
    parts.chunks.push_back({.type = 1, .content = "second", .compression = 1});
    parts.chunk(1).compression = parts.chunk(25).compression = 1;
    parts.chunk(4) = untoldOf(model, "texture", 2).chunk(4);
    const std::string edited = withoutLink(parts.bytes(), 1);
    EXPECT_EQ(withoutLink(parts.bytes(), 0), parts.bytes());

    parts.chunk(1).compression = 0;
    parts.chunks.erase(parts.chunks.begin() + 7);
    EXPECT_EQ(edited, parts.bytes());
}

TEST_F(Untold, TheFirstRecordOfAnEntityCountsAndIsReplacedInItsPlace) {
    UntoldParts::Chunk& links = parts.chunk(25);
    const std::string first = links.content;
    const std::string foreign = with(with(first, 0, 0U), 8, 0x100U);
    links = {25, with(first, 56, 1.0F) + foreign + first, 3};
    EXPECT_EQ(listLinks(asBytes(parts.bytes())).at(1).swapDistance, 1);
    EXPECT_FALSE(listLinks(asBytes(parts.bytes())).at(0).alignment);
    const std::string set = withLink(parts.bytes(), 1, kFullLink);
    const std::string removed = withoutLink(parts.bytes(), 1);
    links = {25, first + foreign, 2};
    EXPECT_EQ(set, parts.bytes());
    links = {25, foreign, 1};
    EXPECT_EQ(removed, parts.bytes());
}

TEST_F(Untold, OnlyWholeStringsAreReused) {
    parts.chunk(1).content += "open";
    const std::string before = parts.chunk(1).content;
    const auto stringsAfter = [&](const std::string& path) {
        const std::string bytes = withLink(parts.bytes(), 0, {path});
        EXPECT_EQ(listLinks(asBytes(bytes)).at(0).payload, path);
        return std::string(asText(untold::File(asBytes(bytes), "").strings()));
    };
    EXPECT_EQ(stringsAfter("texture0.png"), before);
    EXPECT_EQ(stringsAfter("0.png"), before + "\0"s + "0.png" + "\0"s);
    EXPECT_EQ(stringsAfter("open"), before + "\0open\0"s);
}

TEST_F(Untold, AnInvalidLinkOrAnUnknownEntityIsRefused) {
    for (const SplatLink& link :
         std::vector<SplatLink>{{""},
                                {"a\0b"s},
                                {"\xFF"},
                                {std::string(5000, 'a')},
                                {.payload = "a", .levels = {{}, {}, {}, {}, {}}},
                                {.payload = "a", .levels = {{1, NAN}}},
                                {.payload = "a", .occluderShrink = -1},
                                {.payload = "a", .exposureOffsetEv = NAN},
                                {.payload = "a", .swapDistance = INFINITY},
                                {.payload = "a", .alignment = {{.yawDegrees = 1e300}}},
                                {.payload = "a", .alignment = {{.scale = -1}}},
                                {.payload = "a", .alignment = {{.scale = 1e-300}}}})
        EXPECT_TRUE(
            throwsError(ErrorKind::invalidArgument, "link is invalid", [&] { withLink("junk", 0, link); }));
    EXPECT_TRUE(throwsError(ErrorKind::invalidArgument, "no entity 2",
                            [&] { withLink(parts.bytes(), 2, kFullLink); }));
    EXPECT_TRUE(
        throwsError(ErrorKind::invalidArgument, "no entity 2", [&] { withoutLink(parts.bytes(), 2); }));
}

TEST_F(Untold, MutatedFilesAreRefusedOrSound) {
    parts.isHashed = false;
    expectMutationsAreSafe(parts.bytes(), [](const std::string& bytes) {
        SplatLinks expected = listLinks(asBytes(bytes));
        expected[0] = kFullLink;
        const SplatLinks links = listLinks(asBytes(withLink(bytes, 0, kFullLink)));
        EXPECT_EQ(links.size(), expected.size());
        EXPECT_EQ(links.at(0), kFullLink);
    });
}

TEST_F(Untold, EditsOfARealFileGiveTheKnownBytes) {
    SKIP_WITHOUT_SHARED_DATA();
    const std::string plan = readFile(sharedData("untold/FloorPlan.untold"));
    const untold::Container container(asBytes(plan), "plan");
    EXPECT_EQ(asText(untold::assemble(container.header(), container.chunks())), plan);

    const std::string linked = withLink(plan, 1, {.payload = "room.untoldgs", .levels = {{200}}});
    EXPECT_EQ(linked.size(), 41408);
    EXPECT_EQ(sha256Of(linked), "04adc623ef8a7e6d42715ecce63569238b681ae66e1439d7a0e65a0011223de1");
    EXPECT_EQ(sha256Of(withoutLink(linked, 1)),
              "11d65b32d91cb838b23d734ac41ffbf209c1f70023feb4a9e143f6b7a492da5e");
}

TEST_F(Untold, ARealFileIsReadWithoutItsMissingTexture) {
    SKIP_WITHOUT_SHARED_DATA();
    const Model plan = open(sharedData("untold/FloorPlan.untold"));
    ASSERT_EQ(plan.primitives.size(), 2);
    EXPECT_EQ(plan.primitives[0].indices.size(), 3 * 98);
    EXPECT_EQ(plan.primitives[1].vertices.size(), 2172);
    EXPECT_THAT(plan.primitives[0].vertices,
                Each(testing::Field(&Model::Vertex::normal, ElementsAre(0, 1, 0))));
    EXPECT_THAT(plan.primitives[0].material.emissive, Each(0));
    EXPECT_THAT(warnings.text, HasSubstr("Textures/WoodFloor039_1K-PNG_Color.png: cannot open"));
}

} // namespace
} // namespace stipple::test
