#include "core/covariance.hpp"
#include "formats/untoldgs/file.hpp"
#include "formats/untoldgs/writer.hpp"
#include "io/crc32.hpp"
#include "io/opener.hpp"
#include "support/files.hpp"
#include "support/random_splats.hpp"
#include "support/untoldgs_rules.hpp"

#include <numeric>

namespace stipple::inline formats::untoldgs {
namespace {

std::vector<std::uint32_t> firstIndices(std::size_t count) {
    std::vector<std::uint32_t> indices(count);
    std::iota(indices.begin(), indices.end(), 0);
    return indices;
}

Bytes contentsOf(const TempFile& file) {
    Bytes bytes(file.size());
    file.read(0, bytes);
    return bytes;
}

TEST(UntoldgsCodec, PacksKnownValues) {
    constexpr float kHalfRoot = 0.70710678F;
    EXPECT_EQ(packTriplet({0, 0, 0}), 0U);
    EXPECT_EQ(packTriplet({1, 1, 1}), 0xFFFFFFFF);
    EXPECT_EQ(packTriplet({0.5, 0.5, 0.5}), 0x80100400);
    EXPECT_EQ(packTriplet({INFINITY, NAN, -INFINITY}), 0xFFE00000);
    EXPECT_EQ(packColour({.dc = {0.5F / kShDc, 0, -0.5F / kShDc}, .opacity = 0.25}), 0xFF800040);
    for (const float w : {1.0F, -1.0F, 0.0F, 7.0F})
        EXPECT_EQ(packRotation({w, 0, 0, 0}), 0xE0080200);
    EXPECT_EQ(packRotation({0, 1, 0, 0}), 0x20080200U);
    EXPECT_EQ(packRotation({kHalfRoot, 0, kHalfRoot, 0}), 0x600803FFU);
    EXPECT_EQ(packRotation({-0.5, 0.5, -0.5, 0.5}), 0x096DA496U);
    EXPECT_EQ(packRotation({0.3F, 0.1F, -0.2F, -0.9F}), 0x9B5A5121);
}

TEST(UntoldgsCodec, ShRoundsToTheNearestByte) {
    const auto packed = [](float value) {
        std::uint8_t byte = 0;
        packSh({&value, 1}, &byte);
        return byte;
    };
    for (int byte = 0; byte < 256; ++byte)
        for (const float offset : {-0.49F, 0.0F, 0.49F})
            EXPECT_EQ(packed((static_cast<float>(byte - 128) + offset) / 128), byte);
    for (const float beyond : {1.01F, 1e5F, 3e38F}) {
        EXPECT_EQ(packed(beyond), 255);
        EXPECT_EQ(packed(-beyond), 0);
    }
}

TEST(UntoldgsCodec, RoundTripIsWithinHalfAStep) {
    const Splats splats = test::randomSplats({.count = 500, .shDegree = 3});
    const auto [entry, payload] = encodeChunk(splats, firstIndices(splats.size()));
    Splats back{.shDegree = 2};
    back.resize(splats.size());
    decodeRecords(entry, ByteView(payload).first(entry.coreBytes), ByteView(payload).subspan(entry.coreBytes),
                  3, back, 0);
    for (std::size_t i = 0; i < splats.size(); ++i) {
        const Splat& a = splats.items[i];
        const Splat& b = back.items[i];
        for (int axis = 0; axis < 3; ++axis) {
            const double halfStep = 0.501 / (axis == 1 ? 1023 : 2047);
            EXPECT_NEAR(a.position[axis], b.position[axis], 2 * halfStep);
            EXPECT_NEAR(a.logScale[axis], b.logScale[axis], 2.5 * halfStep);
            EXPECT_NEAR(a.dc[axis], b.dc[axis], 0.501 / 255 / kShDc);
        }
        EXPECT_NEAR(a.opacity, b.opacity, 0.501 / 255);
        EXPECT_GT(std::abs(glm::dot(glm::dquat(toQuat(a.rotation)), glm::dquat(toQuat(b.rotation)))),
                  std::cos(0.005 / 2));
        for (std::size_t k = 0; k < back.shStride(); ++k)
            EXPECT_NEAR(splats.shOf(i)[k], back.shOf(i)[k], 0.501 / 128);
    }
}

/// The random numbers of Untold Engine's tests: SplitMix64.
struct Draws {
    std::uint64_t state;

    float operator()(float low = 0, float high = 1) {
        std::uint64_t z = state += 0x9E3779B97F4A7C15;
        z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9;
        z = (z ^ z >> 27) * 0x94D049BB133111EB;
        return low + static_cast<float>((z ^ z >> 31) >> 40) / (1 << 24) * (high - low);
    }
};

/// The splats of the engine's writer tests, with the keys by which it cuts and orders them.
struct EngineScene {
    Splats splats;
    std::vector<float> importance;
    Box centreBox = Box::empty();
    Box assetBox = Box::empty();

    EngineScene(std::uint64_t seed, std::size_t count) {
        Draws draw{seed};
        splats.resize(count);
        for (Splat& splat : splats.items) {
            const auto [x, y, z] = splat.position = {draw(-1, 1), draw(), draw(-1, 1)};
            const std::array sigma{std::exp(draw(-7, -2)), std::exp(draw(-7, -2)), std::exp(draw(-7, -2))};
            const std::array q{draw(-1, 1), draw(-1, 1), draw(-1, 1), draw(-1, 1)};
            splat.rotation = toWxyz(glm::normalize(toQuat({q[3], q[0], q[1], q[2]})));
            for (int axis = 0; axis < 3; ++axis) {
                splat.logScale[axis] = std::log(sigma[axis]);
                splat.dc[axis] = (draw() - 0.5F) / kShDc;
            }
            splat.opacity = draw(0.2F, 1);
            importance.push_back(splat.opacity *
                                 (sigma[0] * sigma[1] + sigma[1] * sigma[2] + sigma[2] * sigma[0]));
            const float e = std::ranges::max(sigma);
            centreBox.include({splat.position, splat.position});
            assetBox.include({{x - e, y - e, z - e}, {x + e, y + e, z + e}});
        }
    }

    std::uint64_t mortonKey(std::uint32_t index) const {
        std::uint64_t key = 0;
        for (int axis = 0; axis < 3; ++axis) {
            const float along = splats.items[index].position[axis] - centreBox.min[axis];
            const std::uint64_t cell = quantise(along / (centreBox.max[axis] - centreBox.min[axis]), 2097151);
            for (int bit = 0; bit < 21; ++bit)
                key |= (cell >> bit & 1) << (3 * bit + axis);
        }
        return key;
    }

    std::vector<ChunkLevels> chunks(std::size_t capacity) const {
        std::vector<std::uint32_t> order = firstIndices(splats.size());
        std::ranges::stable_sort(order, {}, [&](std::uint32_t i) { return mortonKey(i); });
        std::vector<ChunkLevels> all;
        for (std::size_t begin = 0; begin < order.size(); begin += capacity) {
            const auto members = std::span(order).subspan(begin, std::min(capacity, order.size() - begin));
            std::ranges::stable_sort(members, std::greater(), [&](std::uint32_t i) { return importance[i]; });
            all.push_back({encodeChunk(splats, members)});
        }
        return all;
    }
};

void addByHalving(Writer& writer, std::span<const ChunkLevels> chunks, std::size_t leafChunks,
                  int depth = 0) {
    if (chunks.size() <= leafChunks)
        return writer.add({.depth = depth, .chunks = {chunks.begin(), chunks.end()}});
    addByHalving(writer, chunks.first(chunks.size() / 2), leafChunks, depth + 1);
    addByHalving(writer, chunks.subspan(chunks.size() / 2), leafChunks, depth + 1);
}

struct UntoldgsWriter : testing::Test {
    Bytes writeAsTheEngineDoes(std::uint64_t seed, std::size_t count, std::size_t expectedChunks) const {
        const EngineScene scene(seed, count);
        TempFile file(folder / "out.untoldgs");
        Writer writer(file, {.log2ChunkSplats = 4}, expectedChunks, 1);
        addByHalving(writer, scene.chunks(16), 8);
        writer.finish(scene.assetBox, 0);
        return contentsOf(file);
    }

    test::TempFolder folder;
};

TEST_F(UntoldgsWriter, ReproducesTheEnginesChecksums) {
    const Bytes v1 = writeAsTheEngineDoes(0x600DCAFE, 200, 13);
    EXPECT_EQ(v1.size(), 262144U);
    EXPECT_EQ(crc32Of(v1), 0xF81A698B);
    const Bytes v2 = writeAsTheEngineDoes(0x600DF00D, 1100, 69);
    EXPECT_EQ(v2.size(), 1179648U);
    EXPECT_EQ(crc32Of(v2), 0x1C58358AU);
    EXPECT_TRUE(test::isWellMadeUntoldgs(asText(v2)));
}

TEST_F(UntoldgsWriter, MakesRoomForMoreChunksThanExpected) {
    const Bytes moved = writeAsTheEngineDoes(1, 16 * 300, 1);
    EXPECT_TRUE(moved == writeAsTheEngineDoes(1, 16 * 300, 300));
    EXPECT_TRUE(test::isWellMadeUntoldgs(asText(moved)));
    EXPECT_TRUE(test::isWellMadeUntoldgs(asText(writeAsTheEngineDoes(1, 16 * 300, 5000))));
}

TEST_F(UntoldgsWriter, JoinsLeavesToKeepWithinTheNodeLimit) {
    // With no payloads, since each of so many chunks would take a page.
    std::vector<ChunkLevels> chunks(100'000);
    for (std::size_t i = 0; i < chunks.size(); ++i)
        chunks[i][0].entry = {.splatCount = 1, .box = {{}, {static_cast<float>(i), 0, 0}}};
    TempFile file(folder / "out.untoldgs");
    Writer writer(file, {}, chunks.size(), 2 * chunks.size());
    addByHalving(writer, chunks, 1);
    const Header header = writer.finish({}, 0);
    EXPECT_EQ(header.nodeCount, kMaxNodes);

    std::vector<Node> nodes(header.nodeCount);
    file.read(header.nodeTreeOffset, asWritableBytes(nodes));
    std::uint32_t nextChunk = 0;
    for (const Node& node : nodes) {
        ASSERT_EQ(node.firstChunk, nextChunk);
        ASSERT_EQ(node.box.max[0], static_cast<float>(node.firstChunk + node.chunkCount - 1));
        if (node.children[0] == kNoChild) {
            ASSERT_TRUE(node.chunkCount == 3 || node.chunkCount == 4);
            nextChunk += node.chunkCount;
        }
    }
    EXPECT_EQ(nextChunk, chunks.size());
}

struct EngineFiles : testing::Test {
    void SetUp() override { SKIP_WITHOUT_SHARED_DATA(); }

    static std::string pathOf(const std::string& name) {
        return test::sharedData("untold/" + name + ".untoldgs");
    }

    static Splats decode(const std::string& name, std::size_t level = 0) {
        const File file(openFile(pathOf(name)));
        Splats splats{.shDegree = file.shDegreeOf(level)};
        for (std::size_t chunk = 0; chunk < file.index().header.chunkCount; ++chunk) {
            const std::size_t first = splats.size();
            splats.resize(first + file.entry(level, chunk).splatCount);
            file.decodeChunk(level, chunk, splats, first);
        }
        return splats;
    }

    static std::size_t nearestTo(const Splats& splats, const std::array<float, 3>& position) {
        return std::ranges::min_element(splats.items, {},
                                        [&](const Splat& splat) {
                                            return glm::distance(toGlm(splat.position), toGlm(position));
                                        }) -
               splats.items.begin();
    }
};

TEST_F(EngineFiles, RandomSplatsDecodeToWhatWasGenerated) {
    const Splats decoded = decode("v1_random200");
    ASSERT_EQ(decoded.size(), 200U);
    const EngineScene scene(0x600DCAFE, 200);
    for (const Splat& splat : scene.splats.items) {
        const Splat& found = decoded.items[nearestTo(decoded, splat.position)];
        EXPECT_LT(glm::distance(toGlm(found.position), toGlm(splat.position)), 1e-3);
        EXPECT_LT(glm::distance(toGlm(found.dc), toGlm(splat.dc)), 0.013);
        EXPECT_NEAR(found.opacity, splat.opacity, 0.002);
        const glm::dmat3 difference = covarianceOf(found) - covarianceOf(splat);
        for (int axis = 0; axis < 3; ++axis)
            EXPECT_LT(glm::length(difference[axis]), 0.01 * std::exp(2 * std::ranges::max(splat.logScale)));
    }
}

TEST_F(EngineFiles, GridsDecodeWithTheirCoarseLevel) {
    const Splats grid = decode("v3_grid");
    const Splats tier = decode("v4_grid_lod1_coarse");
    const Splats coarse = decode("v4_grid_lod1_coarse", 1);
    EXPECT_EQ((std::array{grid.size(), tier.size(), coarse.size()}),
              (std::array<std::size_t, 3>{200, 100, 12}));
    for (const Splats& splats : {grid, tier}) {
        for (const Splat& splat : splats.items) {
            EXPECT_NEAR(std::remainder(splat.position[0], 0.1), 0, 5e-4);
            EXPECT_NEAR(splat.logScale[1], -4, 1e-6);
            EXPECT_NEAR(splat.opacity, 1 / (1 + std::exp(-2.0)), 0.002);
        }
    }
    for (const Splat& splat : coarse.items) {
        EXPECT_LT(glm::distance(toGlm(splat.dc), glm::vec3(0.2, 0.1, -0.1)), 0.013);
        EXPECT_GT(std::ranges::max(splat.logScale), -3);
    }
}

TEST_F(EngineFiles, ShDecodesChannelByChannel) {
    const Splats decoded = decode("v5_budget_sh1");
    ASSERT_EQ(decoded.size(), 700U);
    ASSERT_EQ(decoded.shDegree, 1);
    Draws draw{0x5EED5EED1100};
    std::size_t matched = 0;
    for (int i = 0; i < 400; ++i) {
        const float radius = draw(0, i % 97 == 0 ? 6 : 2);
        const float angle = draw(0, 6.2831853F);
        const std::array position{radius * std::cos(angle), draw(-0.15F, 0.15F), radius * std::sin(angle)};
        std::array<float, 3 + 45 + 8> rest{};
        for (float& value : std::span(rest).first(rest.size() - (i % 53 < 2)))
            value = draw(-0.5, 0.5);
        const std::size_t found = nearestTo(decoded, position);
        if (i % 131 == 7 || glm::distance(toGlm(decoded.items[found].position), toGlm(position)) > 2e-3)
            continue;
        ++matched;
        for (std::size_t k = 0; k < 9; ++k)
            EXPECT_NEAR(decoded.shOf(found)[k], rest[3 + k % 3 * 15 + k / 3], 1.0 / 127 + 1.0 / 128);
    }
    EXPECT_GT(matched, 200U);
}

TEST_F(EngineFiles, AreWrittenBackByteForByte) {
    const test::TempFolder folder;
    for (const char* name : {"v1_random200", "v3_grid", "v4_grid_lod1_coarse", "v5_budget_sh1"}) {
        const File original(openFile(pathOf(name)));
        const Header& header = original.index().header;
        std::vector<ChunkLevels> chunks(header.chunkCount);
        for (std::size_t level = 0; level <= header.coarse.levelCount; ++level)
            for (std::size_t i = 0; i < chunks.size(); ++i)
                chunks[i][level] = {original.entry(level, i), original.readChunk(level, i)};
        TempFile file(folder / name);
        Writer writer(file, header, header.chunkCount, header.nodeCount);
        addByHalving(writer, chunks, 8);
        writer.finish(header.assetBox, header.meanSquaredSplatExtent);
        const std::string bytes = test::readFile(pathOf(name));
        EXPECT_TRUE(asText(contentsOf(file)) == bytes) << name;
        EXPECT_TRUE(test::isWellMadeUntoldgs(bytes)) << name;
    }
}

} // namespace
} // namespace stipple::inline formats::untoldgs
