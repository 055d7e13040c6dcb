#include "formats/json.hpp"
#include "formats/sog/streamed_sog_index.hpp"
#include "io/zip.hpp"
#include "model_fixture.hpp"
#include "support/caps.hpp"

#include <stipple/image.hpp>
#include <stipple/links.hpp>
#include <stipple/read.hpp>
#include <stipple/scene_file.hpp>

#include <fmt/format.h>
#include <fmt/ranges.h>

// The limits of docs/limits.md. Some are tried beside the other tests of their format, also under caps.

namespace stipple::test {
namespace {

constexpr std::uint64_t kMiB = 1 << 20;

std::string times(std::size_t count, std::string_view text) {
    std::string all;
    for (std::size_t i = 0; i < count; ++i)
        all += text;
    return all;
}

struct Limits : ModelTest {
    /// Its zeros take no room on the disk.
    std::string sparse(std::string_view name, std::string_view start, std::uint64_t size) const {
        std::filesystem::resize_file(folder.write(name, start), size);
        return folder / name;
    }

    std::size_t splatsIn(const std::string& bytes) const {
        return readSplats(folder.write("a", bytes)).size();
    }

    testing::AssertionResult isPast(std::string_view text, const std::string& bytes) const {
        return throwsError(ErrorKind::limit, text, [&] { splatsIn(bytes); });
    }

    testing::AssertionResult isFalseClaim(std::string_view text, const std::string& bytes) const {
        return throwsError(ErrorKind::corrupt, text, [&] { splatsIn(bytes); });
    }

    /// Returns its name.
    std::string scene(const std::string& name, std::size_t count, std::string_view entity) const {
        folder.write(name,
                     fmt::format(R"({{"entities": [{}]}})", fmt::join(std::vector(count, entity), ",")));
        return name;
    }

    static std::string entity(const std::string& source) {
        return fmt::format(R"({{"splat": "{}"}})", source);
    }
};

TEST_F(Limits, APlyHeaderAndALineOfText) {
    if (!underCaps())
        return;
    const auto ply = [](std::size_t headerBytes, std::size_t lineBytes, std::uint64_t count = 1) {
        std::string header = fmt::format("ply\nformat ascii 1.0\nelement vertex {}\n", count);
        for (const char* name : {"x", "y", "z", "r", "g", "b", "alpha", "scale_0", "scale_1", "rot_0",
                                 "rot_1", "rot_2", "rot_3"})
            header += fmt::format("property float {}\n", name);
        return fmt::format("{:\n<{}}end_header\n{:{}}\n", header, headerBytes - 11, times(13, "1 "),
                           lineBytes - 1);
    };
    EXPECT_EQ(splatsIn(ply(kMiB, kMiB)), 1);
    EXPECT_TRUE(isPast("no end_header within the limit of 1048576", ply(kMiB + 1, 100)));
    EXPECT_TRUE(isPast("longer than the limit of 1048576", ply(1000, kMiB + 1)));
    EXPECT_TRUE(isFalseClaim("room for only 7", ply(1000, 100, UINT64_MAX)));
}

TEST_F(Limits, TheBytesAndValuesOfJson) {
    if (!underCaps())
        return;
    EXPECT_TRUE(throwsError(ErrorKind::limit, "the limit for such a file is 268435456",
                            [&] { readScene(sparse("long", "{\"entities\": [", 256 * kMiB + 1)); }));
    EXPECT_TRUE(isPast("limit of 33554432 values", std::string(32 * kMiB + 1, '[')));
}

TEST_F(Limits, JsonMayNestWithoutEndExceptInKeysThatASceneFileKeeps) {
    if (!underCaps())
        return;
    const auto nested = [](std::size_t depth) { return times(depth, "[") + times(depth, "]"); };
    EXPECT_EQ(Json::parse(*memorySource("a",
                                        [&] {
                                            const std::string text = nested(1'000'000);
                                            return Bytes(text.begin(), text.end());
                                        }()))
                  .size(),
              1);
    EXPECT_EQ(splatsIn(R"({"entities": [], "own": )" + nested(256) + "}"), 0);
    EXPECT_TRUE(isPast("deeper than the limit of 256", R"({"entities": [], "own": )" + nested(257) + "}"));
}

TEST_F(Limits, AZipEntryIsRefusedByItsSizeBeforeItIsUnpacked) {
    if (!underCaps())
        return;
    const auto claiming = [](std::size_t stored, std::uint64_t claimed) {
        std::string zip(asText(storeInZip(std::vector<NamedBytes>{{"meta.json", Bytes(stored, ' ')}})));
        return zip.replace(zip.rfind("PK\1\2") + 24, 4, packed(static_cast<std::uint32_t>(claimed)));
    };
    EXPECT_TRUE(isPast("the limit is 1342177280", claiming(2 * kMiB, 1280 * kMiB + 1)));
    EXPECT_TRUE(isPast("the limit for such a file is 268435456", claiming(2 * kMiB, 1280 * kMiB)));
    EXPECT_TRUE(isFalseClaim("cannot hold the 268435456 bytes", claiming(100, 256 * kMiB)));
    EXPECT_TRUE(isFalseClaim("cannot unpack meta.json", claiming(100, 101)));
}

TEST_F(Limits, TheSplatsThatAnSpzClaims) {
    if (!underCaps())
        return;
    const auto claiming = [](std::uint32_t count) {
        std::string spz = "NGSP" + packed(4U, count, 5U << 24, 32U, 0U, 0U, 0U);
        for (const std::uint64_t each : {9, 1, 3, 3, 4})
            spz += packed(std::uint64_t{10}, each * count);
        return spz + std::string(50, '\0');
    };
    EXPECT_TRUE(isFalseClaim("claims 2147483648 splats", claiming(1U << 31)));
    EXPECT_TRUE(isFalseClaim("cannot hold the 2147483647 splats", claiming(INT32_MAX)));
}

TEST_F(Limits, TheSplatsThatASogClaims) {
    if (!underCaps())
        return;
    EXPECT_TRUE(isFalseClaim("count must be a whole number from 0 to 268402689",
                             R"({"version": 2, "count": 268402690, "means": {}, "scales": {}, "sh0": {}})"));
}

TEST_F(Limits, TheLevelsDepthAndSplatsOfAStreamedSog) {
    if (!underCaps())
        return;
    const auto parse = [](int levels, std::size_t depth, std::size_t leaves) {
        const std::string node = R"({"bound": {"min": [0, 0, 0], "max": [1, 1, 1]}, )";
        const std::string leaf = node + R"("lods": {"0": {"file": 0, "offset": 0, "count": 268435456}}})";
        const std::string text = fmt::format(R"({{"lodLevels": {}, "filenames": ["a"], "tree": {}{}{}}})",
                                             levels, times(depth, node + R"("children": [)"),
                                             fmt::join(std::vector(leaves, leaf), ","), times(depth, "]}"));
        return parseStreamedSogIndex(Json::parse(*memorySource("a", {text.begin(), text.end()})));
    };
    EXPECT_EQ(parse(64, 128, 64).counts.at(0), std::uint64_t{1} << 34);
    EXPECT_TRUE(throwsError(ErrorKind::corrupt, "from 0 to 64", [&] { parse(65, 1, 1); }));
    EXPECT_TRUE(throwsError(ErrorKind::limit, "limit of 128", [&] { parse(1, 129, 1); }));
    EXPECT_TRUE(throwsError(ErrorKind::limit, "limit of 17179869184 splats", [&] { parse(1, 1, 65); }));
}

TEST_F(Limits, TheNestingOfSceneFiles) {
    if (!underCaps())
        return;
    std::string outer = sparse("a.splat", "", 32);
    for (int depth = 0; depth < 16; ++depth)
        outer = scene(std::to_string(depth), 1, entity(outer));
    EXPECT_EQ(readScene(folder / outer).entities.size(), 1);
    EXPECT_TRUE(throwsError(ErrorKind::limit, "limit of 16",
                            [&] { readScene(folder / scene("16", 1, entity(outer))); }));
}

TEST_F(Limits, TheEntitiesOfAScene) {
    if (!underCaps(2048))
        return;
    const std::string row = scene("row", 1024, entity(sparse("a.splat", "", 32)));
    EXPECT_EQ(readScene(folder / scene("full", 1024, entity(row))).entities.size(), 1 << 20);
    EXPECT_TRUE(throwsError(ErrorKind::limit, "limit of 1048576 entities",
                            [&] { readScene(folder / scene("over", 1025, entity(row))); }));
}

TEST_F(Limits, IncludingASceneFileDoesNotMultiplyItsTextWithoutEnd) {
    if (!underCaps(1024))
        return;
    const std::string named = scene("named", 1, fmt::format(R"({{"mesh": "a", "name": "{:{}}"}})", "", kMiB));
    const std::string outer = scene("outer", 1000, entity(scene("row", 100, entity(named))));
    EXPECT_TRUE(
        throwsError(ErrorKind::limit, "limit of 536870912 bytes", [&] { readScene(folder / outer); }));
}

TEST_F(Limits, TheSizeTablesAndPathsOfAnUntold) {
    if (!underCaps())
        return;
    const auto linkedTo = [](std::size_t pathBytes) {
        Model model = modelOf({quadMesh()});
        model.nodes[0].link = {std::string(pathBytes, 'a')};
        return untoldOf(model);
    };
    const auto withRecords = [&](std::uint32_t type, std::uint32_t count, const std::string& record) {
        UntoldParts parts = linkedTo(1);
        parts.isHashed = false;
        parts.chunk(type) = {type, times(count, record), count, 1};
        return parts.bytes();
    };
    const std::string link = linkedTo(1).chunk(25).content;
    const std::string texture(32, '\0');

    EXPECT_EQ(listLinks(asBytes(linkedTo(4096).bytes())).at(0).payload.size(), 4096);
    EXPECT_TRUE(refused(ErrorKind::limit, "limit of 4096 bytes", linkedTo(4097).bytes()));
    EXPECT_TRUE(read(withRecords(25, 65536, link)).nodes.at(0).link);
    EXPECT_TRUE(refused(ErrorKind::limit, "limit of 65536 links", withRecords(25, 65537, link)));
    EXPECT_EQ(read(withRecords(5, 1 << 20, texture)).primitives.size(), 1);
    EXPECT_TRUE(
        refused(ErrorKind::limit, "limit of 1048576 textures", withRecords(5, (1 << 20) + 1, texture)));
    EXPECT_TRUE(throwsError(ErrorKind::limit, "is 4294967296",
                            [&] { open(sparse("long", linkedTo(1).bytes(), 4096 * kMiB + 1)); }));

    const auto unpackingTo = [&](std::size_t row, std::uint64_t size) {
        return withRecords(5, 1, texture).replace(204 + 40 * row + 24, 8, packed(size));
    };
    for (const auto& [row, limit] : {std::pair{4, 256 * kMiB}, {5, 2000 * kMiB}}) {
        EXPECT_TRUE(refused(ErrorKind::limit, std::to_string(limit), unpackingTo(row, limit + 1)));
        EXPECT_TRUE(refused(ErrorKind::corrupt, "not an LZ4 block", unpackingTo(row, limit)));
    }
}

TEST_F(Limits, TheBytesOfAPicture) {
    if (!underCaps())
        return;
    EXPECT_TRUE(
        throwsError(ErrorKind::limit, "2147483648", [&] { readPng(sparse("a.png", "", 2048 * kMiB + 1)); }));
}

TEST_F(Limits, TheNumberAndBytesOfTextures) {
    if (!underCaps())
        return;
    const auto withTextures = [](std::uint32_t count) {
        Model model = modelOf(std::vector(count, quadMesh()));
        model.textures.resize(count);
        for (std::uint32_t i = 0; i < count; ++i)
            model.primitives[i].material.texture = i;
        return untoldOf(model).bytes();
    };
    const JobControl noFiles{
        .access = {.open = [](const std::string& name) -> std::shared_ptr<const Storage> {
            struct Empty : Storage {
                std::uint64_t size() const override { return 0; }
                void read(std::uint64_t /*offset*/, std::span<std::byte> /*into*/) const override {}
            };
            return name.ends_with(".png") ? std::make_shared<Empty>() : nullptr;
        }}};
    EXPECT_TRUE(throwsError(ErrorKind::limit, "limit of 65536 textures", [&] {
        inspect(folder.write("many", withTextures(65537)), {.verify = true}, noFiles);
    }));

    sparse("texture0.png", "", 4096 * kMiB + 1);
    EXPECT_TRUE(refused(ErrorKind::limit, "limit of 4294967296 bytes", withTextures(1)));
}

} // namespace
} // namespace stipple::test
