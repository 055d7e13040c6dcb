#include "formats/gltf/document.hpp"
#include "formats/gltf/meshopt.hpp"
#include "model_fixture.hpp"
#include "support/caps.hpp"
#include "support/random_splats.hpp"
#include "support/splat_errors.hpp"

#include <stipple/read.hpp>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <meshoptimizer.h>

#include <cmath>

// Sparse accessors, and buffer views that are compressed with meshopt.

namespace stipple::test {
namespace {

using testing::ElementsAre;
using testing::ElementsAreArray;
using testing::FloatNear;
using testing::Pointwise;
using Floats = std::vector<float>;

constexpr int kI8 = 5120, kU8 = 5121, kI16 = 5122, kU16 = 5123, kU32 = 5125, kF32 = 5126;

template <typename Range>
std::string bytesOf(const Range& values) {
    return std::string(asText(asBytes(values)));
}

std::string encodedAttributes(const std::string& items, std::size_t stride) {
    const std::size_t count = items.size() / stride;
    Bytes bytes(meshopt_encodeVertexBufferBound(count, stride));
    bytes.resize(meshopt_encodeVertexBuffer(bytes.data(), bytes.size(), items.data(), count, stride));
    return bytesOf(bytes);
}

using IndexEncoder = std::size_t (*)(unsigned char*, std::size_t, const unsigned*, std::size_t);

std::string encodedIndices(const std::vector<unsigned>& indices, IndexEncoder encode) {
    Bytes bytes(64 + 8 * indices.size());
    bytes.resize(encode(bytes.data(), bytes.size(), indices.data(), indices.size()));
    return bytesOf(bytes);
}

struct GltfBuffers : ModelTest {
    /// Each of these adds an item to the file, and returns its number.
    std::size_t view(const std::string& bytes, std::string_view more = {}) {
        views.push_back(fmt::format(R"({{"buffer": 0, "byteOffset": {}, "byteLength": {}{}}})", buffer.size(),
                                    bytes.size(), more));
        buffer += bytes;
        return views.size() - 1;
    }

    std::size_t packedView(const std::string& bytes, std::size_t count, std::size_t stride,
                           std::string_view mode = "ATTRIBUTES", std::string_view filter = "NONE") {
        views.push_back(
            fmt::format(R"({{"buffer": 1, "byteLength": {0}, "byteStride": {1}, "extensions": {{"{2}":
            {{"buffer": 0, "byteOffset": {3}, "byteLength": {4}, "byteStride": {1}, "count": {5}, "mode": "{6}",
              "filter": "{7}"}}}}}})",
                        count * stride, stride, extension, buffer.size(), bytes.size(), count, mode, filter));
        buffer += bytes;
        return views.size() - 1;
    }

    std::size_t accessor(std::optional<std::size_t> view, std::size_t count, std::string_view type, int code,
                         std::string_view more = {}) {
        accessors.push_back(fmt::format(R"({{"count": {}, "type": "{}", "componentType": {}{}{}}})", count,
                                        type, code, view ? fmt::format(R"(, "bufferView": {})", *view) : "",
                                        more));
        return accessors.size() - 1;
    }

    static std::string sparse(std::size_t count, std::size_t indices, int code, std::size_t values) {
        return fmt::format(R"(, "sparse": {{"count": {}, "indices": {{"bufferView": {}, "componentType": {}}},
                                            "values": {{"bufferView": {}}}}})",
                           count, indices, code, values);
    }

    /// Buffer 1 is the fallback, which does not exist.
    std::string json(std::string_view primitive = "{}") const {
        return fmt::format(
            R"({{"asset": {{}}, "extensionsRequired": ["{}"], "buffers": [{{"uri": "a.bin"}}, {{}}],
            "bufferViews": [{}], "accessors": [{}], "meshes": [{{"primitives": [{}]}}]}})",
            extension, fmt::join(views, ","), fmt::join(accessors, ","), primitive);
    }

    std::string save(std::string_view primitive) const {
        folder.write("a.bin", buffer);
        return folder.write("a.gltf", json(primitive));
    }

    /// Opens the accessors from `first` onwards in one document, and returns the last.
    gltf::Accessor openFrom(std::size_t first) const {
        const DetectedSource source = detectSource(save("{}"), {});
        gltf::Document document(source.bytes, source.json);
        gltf::Accessor last;
        for (std::size_t i = first; i < accessors.size(); ++i) {
            const std::string number = std::to_string(i);
            last = document.accessor(Json::parse(*memorySource("number", {number.begin(), number.end()})), 1);
        }
        return last;
    }

    Floats valuesOf(std::size_t last) const {
        const gltf::Accessor opened = openFrom(last);
        return opened.read(0, opened.count());
    }

    testing::AssertionResult refuses(ErrorKind kind, std::string_view text, std::size_t first) const {
        return throwsError(kind, text, [&] { openFrom(first); });
    }

    std::string_view extension = gltf::kFirstMeshoptExtension;
    std::string buffer;
    std::vector<std::string> views, accessors;
};

TEST_F(GltfBuffers, SparseItemsReplaceThoseOfAViewInAnyRangeThatIsRead) {
    const std::size_t base =
        view(bytesOf(Floats{1, 2, -1, 3, 4, -1, 5, 6, -1, 7, 8, -1, 9, 10}), R"(, "byteStride": 12)");
    const std::size_t values = view(bytesOf(Floats{20, 21, 30, 31, 40, 41}));
    const Floats expected{20, 21, 3, 4, 30, 31, 7, 8, 40, 41};
    for (const auto& [code, indices] : {std::pair(kU8, bytesOf(std::array<std::uint8_t, 3>{0, 2, 4})),
                                        std::pair(kU16, bytesOf(std::array<std::uint16_t, 3>{0, 2, 4})),
                                        std::pair(kU32, packed(0U, 2U, 4U))}) {
        const gltf::Accessor opened =
            openFrom(accessor(base, 5, "VEC2", kF32, sparse(3, view(indices), code, values)));
        for (std::size_t first = 0; first < 5; ++first)
            for (std::size_t count = 1; first + count <= 5; ++count)
                EXPECT_THAT(opened.read(first, count), ElementsAreArray(&expected[2 * first], 2 * count));
    }
}

TEST_F(GltfBuffers, ASparseAccessorWithoutAViewIsOtherwiseZero) {
    const std::size_t indices = view(packed(1U, 3U)), values = view("\xFF\x33");
    EXPECT_THAT(valuesOf(accessor({}, 5, "SCALAR", kU8,
                                  sparse(2, indices, kU32, values) + R"(, "normalized": true)")),
                ElementsAre(0, 1, 0, 0.2F, 0));
    EXPECT_THAT(openFrom(0).readIndices(1, 3), ElementsAre(255, 0, 51));
}

TEST_F(GltfBuffers, WrongSparseItemsAreRefused) {
    const std::size_t values = view(packed(1.0F, 2.0F));
    const auto with = [&](std::size_t count, const std::string& indices, int code = kU32) {
        return accessor({}, 4, "SCALAR", kF32, sparse(count, view(indices), code, values));
    };
    EXPECT_TRUE(refuses(ErrorKind::corrupt, "must ascend", with(2, packed(2U, 2U))));
    EXPECT_TRUE(refuses(ErrorKind::corrupt, "stay below 4", with(2, packed(2U, 4U))));
    EXPECT_TRUE(refuses(ErrorKind::corrupt, "unsigned whole numbers", with(2, packed(0U, 1U), kF32)));
    EXPECT_TRUE(refuses(ErrorKind::corrupt, "unsigned whole numbers", with(2, packed(0U, 1U), 1)));
    EXPECT_TRUE(refuses(ErrorKind::corrupt, "cut short", with(2, packed(0U))));
    EXPECT_TRUE(refuses(ErrorKind::corrupt, "cut short", with(3, packed(0U, 1U, 2U))));
    EXPECT_TRUE(refuses(ErrorKind::unsupported, "has no data", accessor({}, 4, "SCALAR", kF32)));
}

TEST_F(GltfBuffers, CompressedSplatsAreThePlainOnes) {
    const Splats splats = randomSplats({.count = 3000});
    std::string rows;
    for (const Splat& splat : splats.items)
        rows += packed(splat.position, splat.rotation, splat.dc, splat.opacity, std::exp(splat.logScale[0]),
                       std::exp(splat.logScale[1]), std::exp(splat.logScale[2]));
    const std::size_t stride = rows.size() / splats.size();
    const auto readFrom = [&](std::size_t view) {
        const auto at = [&](int offset, std::string_view type) {
            return accessor(view, splats.size(), type, kF32, fmt::format(R"(, "byteOffset": {})", offset));
        };
        return readSplats(save(fmt::format(R"({{"mode": 0, "extensions": {{"KHR_gaussian_splatting": {{}}}},
            "attributes": {{"POSITION": {}, "_ROTATION": {}, "COLOR_0": {}, "_SCALE": {}}}}})",
                                           at(0, "VEC3"), at(12, "VEC4"), at(28, "VEC4"), at(44, "VEC3"))));
    };
    const Splats plain = readFrom(view(rows, fmt::format(R"(, "byteStride": {})", stride)));
    ASSERT_EQ(plain.size(), splats.size());
    for (const std::string_view name : {"EXT_meshopt_compression", "KHR_meshopt_compression"}) {
        extension = name;
        EXPECT_TRUE(
            sameSplats(readFrom(packedView(encodedAttributes(rows, stride), splats.size(), stride)), plain));
    }
}

TEST_F(GltfBuffers, AMeshHasCompressedCornersAndIndices) {
    const std::vector<unsigned> indices{0, 1, 2, 2, 1, 3};
    const std::string corners = bytesOf(Floats{0, 0, 0, 1, 0, 0, 0, 1, 0, 1, 1, 0});
    const auto meshOf = [&](std::size_t cornerView, std::size_t indexView, int code) {
        return open(
            save(fmt::format(R"({{"attributes": {{"POSITION": {}}}, "indices": {}}})",
                             accessor(cornerView, 4, "VEC3", kF32), accessor(indexView, 6, "SCALAR", code))));
    };
    const Model plain = meshOf(view(corners), view(bytesOf(indices)), kU32);
    const std::size_t packedCorners = packedView(encodedAttributes(corners, 12), 4, 12);
    for (const auto& [code, size] : {std::pair(kU16, 2), std::pair(kU32, 4)}) {
        const std::size_t triangles =
            packedView(encodedIndices(indices, meshopt_encodeIndexBuffer), 6, size, "TRIANGLES");
        const std::size_t sequence =
            packedView(encodedIndices(indices, meshopt_encodeIndexSequence), 6, size, "INDICES");
        expectSameMeshes(meshOf(packedCorners, triangles, code), plain);
        expectSameMeshes(meshOf(packedCorners, sequence, code), plain);
    }
}

TEST_F(GltfBuffers, EachFilterGivesItsValues) {
    using Chars = std::array<std::int8_t, 4>;
    using Shorts = std::array<std::int16_t, 4>;
    const auto filtered = [&](std::string_view filter, const std::string& item, int code) {
        const std::size_t view =
            packedView(encodedAttributes(item, item.size()), 1, item.size(), "ATTRIBUTES", filter);
        return valuesOf(accessor(view, 1, "VEC4", code));
    };
    const auto about = [](const Floats& values) { return Pointwise(FloatNear(1), values); };
    // The direction is (0.6, 0, 0.8).
    EXPECT_THAT(filtered("OCTAHEDRAL", packed(Chars{3, 0, 7, 9}), kI8), about({76, 0, 102, 9}));
    EXPECT_THAT(filtered("OCTAHEDRAL", packed(Shorts{3, 0, 7, 9}), kI16), about({19660, 0, 26214, 9}));
    EXPECT_THAT(filtered("QUATERNION", packed(Shorts{0, -2047, 0, 2045}), kI16),
                about({0, 23170, 0, -23170}));
    EXPECT_THAT(filtered("EXPONENTIAL", packed(0xFF000003U, 0x02FFFFFFU, 5U, 0U), kF32),
                ElementsAre(1.5F, -4, 5, 0));
    // The first colour has 8 bits, and the others 4.
    EXPECT_THAT(filtered("COLOR", packed(Chars{100, 20, -30, -1}), kU8), ElementsAre(150, 70, 110, 255));
    EXPECT_THAT(filtered("COLOR", packed(Chars{8, -3, 2, 10}), kU8), ElementsAre(51, 170, 153, 68));
    EXPECT_THAT(filtered("COLOR", packed(Shorts{8, -3, 2, 11}), kU16),
                ElementsAre(13107, 43690, 39321, 30583));
}

TEST_F(GltfBuffers, WrongCompressedViewsAreRefused) {
    const std::string good = encodedAttributes(packed(1U, 2U, 3U), 4);
    const auto over = [&](std::size_t view) { return accessor(view, 1, "SCALAR", kU8); };
    for (std::size_t size = 0; size < good.size(); ++size)
        EXPECT_TRUE(refuses(ErrorKind::corrupt, "is damaged", over(packedView(good.substr(0, size), 3, 4))))
            << size;
    EXPECT_TRUE(refuses(ErrorKind::corrupt, "byteStride of 6", over(packedView(good, 2, 6))));
    EXPECT_TRUE(refuses(ErrorKind::corrupt, "byteStride of 0", over(packedView(good, 2, 0))));
    EXPECT_TRUE(refuses(ErrorKind::corrupt, "byteStride of 8", over(packedView(good, 3, 8, "INDICES"))));
    EXPECT_TRUE(
        refuses(ErrorKind::corrupt, "TRIANGLES cannot have", over(packedView(good, 4, 4, "TRIANGLES"))));
    EXPECT_TRUE(refuses(ErrorKind::corrupt, "byteStride of 4",
                        over(packedView(good, 3, 4, "ATTRIBUTES", "QUATERNION"))));
    EXPECT_TRUE(
        refuses(ErrorKind::corrupt, "only for ATTRIBUTES", over(packedView(good, 3, 4, "INDICES", "COLOR"))));
    EXPECT_TRUE(refuses(ErrorKind::unsupported, "\"LINES\"", over(packedView(good, 3, 4, "LINES"))));
    EXPECT_TRUE(
        refuses(ErrorKind::unsupported, "\"SEPIA\"", over(packedView(good, 3, 4, "ATTRIBUTES", "SEPIA"))));
}

TEST_F(GltfBuffers, TheNewerEncodingOfAttributesDependsOnTheLibrary) {
    // A control byte says that no byte ever changes. Padding, the first item and its channel's mode follow.
    const std::string stream = "\xA1\xAA" + std::string(19, 0) + packed(2.5F, '\0');
    const std::size_t index = accessor(packedView(stream, 2, 4), 2, "SCALAR", kF32);
    if (MESHOPTIMIZER_VERSION >= 230)
        EXPECT_THAT(valuesOf(index), ElementsAre(2.5F, 2.5F));
    else
        EXPECT_TRUE(refuses(ErrorKind::unsupported, "meshoptimizer 0.23", index));
}

TEST_F(GltfBuffers, ASmallFileThatClaimsMuchIsRefused) {
    if (!underCaps(64))
        return;
    const std::size_t zero = view(packed(0U));
    EXPECT_TRUE(refuses(ErrorKind::limit, "past the limit",
                        accessor({}, 4'000'000'000, "SCALAR", kF32, sparse(1, zero, kU32, zero))));
    const std::string zeros = encodedAttributes(std::string(1 << 20, 0), 4);
    EXPECT_TRUE(refuses(ErrorKind::limit, "past the limit",
                        accessor(packedView(zeros, 1U << 30, 4), 1, "SCALAR", kU8)));

    // A view is unpacked once for all its accessors, but each view of the same bytes counts.
    const std::size_t shared = packedView(zeros, 1 << 18, 4);
    const std::size_t first = accessors.size();
    for (int i = 0; i < 100; ++i)
        accessor(shared, 1 << 18, "SCALAR", kF32);
    EXPECT_EQ(openFrom(first).count(), 1U << 18);
    for (int i = 0; i < 100; ++i) {
        views.push_back(views[shared]);
        accessor(views.size() - 1, 1, "SCALAR", kF32);
    }
    EXPECT_TRUE(refuses(ErrorKind::limit, "past the limit", first));
}

} // namespace
} // namespace stipple::test
