#include "formats/splat_streams.hpp"
#include "formats/untoldgs/file.hpp"
#include "formats/untoldgs/reader.hpp"
#include "formats/untoldgs/writer.hpp"
#include "io/opener.hpp"
#include "support/errors.hpp"
#include "support/files.hpp"
#include "support/random_splats.hpp"
#include "support/untoldgs_rules.hpp"

#include <numeric>
#include <random>

namespace stipple::inline formats::untoldgs {
namespace {

constexpr std::uint64_t kPage = kPageBytes;

// The sample has a page each for header, index and tree, then three chunks, the coarse index and its records.
constexpr std::uint64_t kCoarseIndex = 6 * kPage;
constexpr std::uint64_t kCoarseRecords = 7 * kPage;
constexpr std::uint64_t kFileSize = 8 * kPage;

/// Chunks of 64, 64 and 10 splats at degree 1. The first two have coarse levels of 8 and 1.
Bytes makeSample() {
    const test::TempFolder folder;
    TempFile file(folder / "sample");
    Writer writer(
        file, {.shDegree = 1, .log2ChunkSplats = 6, .coarse = {.levelCount = 2, .ratioLog2 = {3, 6}}}, 3, 3);
    std::uint32_t seed = 0;
    const auto chunkOf = [&](std::size_t count, int degree) {
        std::vector<std::uint32_t> order(count);
        std::iota(order.begin(), order.end(), 0);
        return encodeChunk(test::randomSplats({.count = count, .shDegree = degree, .seed = ++seed}), order);
    };
    const auto fullChunk = [&] { return ChunkLevels{chunkOf(64, 1), chunkOf(8, 0), chunkOf(1, 0)}; };
    writer.add({.depth = 1, .chunks = {fullChunk(), fullChunk()}});
    writer.add({.depth = 1, .chunks = {{chunkOf(10, 1)}}});
    writer.finish({}, 0);
    Bytes bytes(file.size());
    file.read(0, bytes);
    return bytes;
}

const Bytes& sample() {
    static const Bytes bytes = makeSample();
    return bytes;
}

File open(Bytes bytes) {
    return File(memorySource("sample", std::move(bytes)));
}

/// Overwrites `size` bytes with a number.
struct Patch {
    std::uint64_t offset;
    std::size_t size;
    std::uint64_t value;
};

Bytes patched(const std::vector<Patch>& patches) {
    Bytes bytes = sample();
    for (const Patch& patch : patches)
        std::memcpy(&bytes[patch.offset], &patch.value, patch.size);
    return bytes;
}

struct Rejection {
    std::vector<Patch> patches;
    std::string_view message;
    ErrorKind kind = ErrorKind::corrupt;
};

void expectRejections(const std::vector<Rejection>& rejections) {
    for (const Rejection& rejection : rejections)
        EXPECT_TRUE(
            test::throwsError(rejection.kind, rejection.message, [&] { open(patched(rejection.patches)); }))
            << "expected: " << rejection.message;
}

constexpr std::uint64_t chunk(std::uint64_t number) {
    return kPage + 64 * number;
}

constexpr std::uint64_t node(std::uint64_t number) {
    return 2 * kPage + 48 * number;
}

constexpr std::uint64_t coarse(std::uint64_t level, std::uint64_t number) {
    return kCoarseIndex + 64 * (3 * (level - 1) + number);
}

constexpr std::uint64_t kLastPage = ~std::uint64_t{0} - kPage + 1;
constexpr std::uint64_t kNan = 0x7FC00000;
constexpr std::uint64_t kHundred = 0x42C80000;

TEST(UntoldgsFile, SampleIsSoundAndHasThreeLevels) {
    EXPECT_EQ(sample().size(), kFileSize);
    EXPECT_TRUE(test::isWellMadeUntoldgs(asText(sample())));
    const ByteSourcePtr source = memorySource("sample", sample());
    const std::vector<std::uint64_t> levels{138, 16 + 10, 2 + 10};
    EXPECT_EQ(openUntoldgs(source, {}, {})->header().levels, levels);
    for (int level = 0; level < 3; ++level) {
        const Splats splats = readAll(*openUntoldgs(source, {.level = level}, {}), {});
        EXPECT_EQ(splats.size(), levels[level]);
        EXPECT_EQ(splats.shDegree, level == 0 ? 1 : 0);
    }
}

TEST(UntoldgsFile, RefusesBadHeaders) {
    expectRejections({
        {{{0, 1, 'X'}}, "sample: header: this is not a .untoldgs file"},
        {{{4, 4, 2}}, "version 2", ErrorKind::unsupported},
        {{{4, 4, 4}}, "version 4", ErrorKind::unsupported},
        {{{12, 1, 4}}, "SH degree 4", ErrorKind::unsupported},
        {{{15, 1, 0}}, "2^0 splats", ErrorKind::unsupported},
        {{{15, 1, 15}}, "2^15 splats", ErrorKind::unsupported},
        {{{8, 4, 0x13}}, "palettes", ErrorKind::unsupported},
        {{{16, 4, 0}}, "counts 0 splats"},
        {{{20, 4, 0}}, "0 chunks"},
        {{{24, 4, 0}}, "0 nodes"},
        {{{164, 8, kPage + 64}}, "chunk index at 16448 is not on a page boundary"},
        {{{172, 8, 2 * kPage + 1}}, "tree at 32769 is not on a page boundary"},
        {{{188, 8, 3 * kPage + 16}}, "payload at 49168 is not on a page boundary"},
        {{{20, 4, 0xFFFFFFFF}}, "chunk index at 16384 passes the end"},
        {{{164, 8, kLastPage}, {20, 4, 256}}, "passes the end"},
        {{{24, 4, 0xFFFFFFFF}}, "tree at 32768 passes the end"},
        {{{188, 8, kFileSize + kPage}}, "payload at 147456 passes the end"},
        {{{164, 8, 0}}, "header overlaps the chunk index"},
        {{{172, 8, kPage}}, "chunk index overlaps the tree"},
        {{{188, 8, 2 * kPage}}, "tree overlaps the payload"},
        {{{164, 8, 2 * kPage}, {172, 8, kPage}}, "chunk index lies behind the tree"},
    });
}

TEST(UntoldgsFile, RefusesBadCoarseFieldsInTheHeader) {
    expectRejections({
        {{{224, 1, 0}}, "0 coarse levels"},
        {{{224, 1, 3}}, "3 coarse levels"},
        {{{225, 1, 0}}, "ratios 0 and 6"},
        {{{226, 1, 3}}, "ratios 3 and 3"},
        {{{226, 1, 7}}, "ratios 3 and 7"},
        {{{224, 1, 1}}, "ratios 3 and 6 do not suit 1 levels"},
        {{{224, 3, 0x000701}}, "ratios 7 and 0"},
        {{{227, 1, 1}}, "coarse flags", ErrorKind::unsupported},
        {{{204, 8, kCoarseIndex + 64}}, "coarse index at 98368 is not on a page boundary"},
        {{{212, 8, kCoarseRecords + 16}}, "coarse payload at 114704 is not on a page boundary"},
        {{{204, 8, 2 * kPage}}, "coarse index lies before the payload"},
        {{{204, 8, kFileSize}}, "coarse index at 131072 passes the end"},
        {{{212, 8, kLastPage}}, "passes the end"},
        {{{8, 4, kHasSh}}, "without the coarse flag"},
        {{{212, 8, kCoarseIndex}}, "coarse index overlaps the coarse payload"},
    });
}

TEST(UntoldgsFile, RefusesAnyOtherLength) {
    for (const std::size_t size : {0, 7, 8, 255, 256, 40'000, int{kFileSize} - 1, int{kFileSize} + 1}) {
        Bytes bytes = sample();
        bytes.resize(size);
        EXPECT_TRUE(test::throwsError(ErrorKind::corrupt, size < kFileSize ? "cut short" : "too long",
                                      [&] { open(bytes); }));
    }
    const Bytes olderVersion{'U', 'T', 'G', 'S', 1, 0, 0, 0};
    EXPECT_TRUE(
        test::throwsError(ErrorKind::unsupported, "cook the capture again", [&] { open(olderVersion); }));
}

TEST(UntoldgsFile, RefusesBadChunksAndNodes) {
    expectRejections({
        {{{chunk(1) + 16, 4, 0}}, "chunk 1: 0 splats"},
        {{{chunk(1) + 16, 4, 65}}, "chunk 1: 65 splats"},
        {{{chunk(2) + 12, 4, 176}}, "chunk 2: 176 bytes of records"},
        {{{chunk(0) + 8, 4, 0}}, "its 0 bytes"},
        {{{chunk(0) + 8, 4, 1600}}, "its 1600 bytes"},
        {{{chunk(0), 8, 3 * kPage + 16}}, "chunk 0: the payload at 49168 is not on a page boundary"},
        {{{chunk(0), 8, kFileSize}}, "chunk 0: the payload at 131072 passes the end"},
        {{{chunk(0), 8, kLastPage}}, "passes the end"},
        {{{chunk(2) + 8, 4, 2 * kPage}}, "chunk 2: the payload runs into the coarse section"},
        {{{chunk(2) + 22, 2, 3}}, "chunk 2: its node 3"},
        {{{16, 4, 139}}, "counts 139 splats, but the chunks hold 138"},
        {{{node(1) + 36, 4, 0}}, "node 1: 0 chunks"},
        {{{node(2) + 36, 4, 2}}, "node 2: 2 chunks from chunk 2"},
        {{{node(2) + 32, 4, 0xFFFFFFFF}}, "node 2: 1 chunks"},
        {{{node(0) + 28, 4, 3}}, "node 0: its child 3"},
        {{{node(1) + 24, 4, 1}}, "node 1: its child 1"},
        {{{node(0) + 36, 4, 2}}, "root does not cover"},
    });
}

TEST(UntoldgsFile, RefusesBadCoarseEntries) {
    expectRejections({
        {{{coarse(1, 0) + 20, 2, 2}}, "level 1 of chunk 0: it says that it is of level 2"},
        {{{coarse(2, 1) + 56, 4, 0}}, "level 2 of chunk 1: it says that it is of chunk 0"},
        {{{coarse(1, 2) + 22, 2, 1}}, "its node 1 is not its chunk's"},
        {{{coarse(1, 0) + 16, 4, 9}}, "9 splats; this level holds at most 8"},
        {{{coarse(2, 0) + 16, 4, 2}}, "2 splats; this level holds at most 1"},
        {{{coarse(1, 0) + 28, 4, kNan}}, "not finite and ordered"},
        {{{coarse(1, 0) + 32, 4, kHundred}}, "not finite and ordered"},
        {{{coarse(2, 2) + 48, 4, kHundred}}, "level 2 of chunk 2: its ranges"},
        {{{coarse(1, 1) + 16, 4, 0}}, "level 2 of chunk 1: it has splats though the finer level has none"},
        {{{coarse(1, 0) + 8, 4, 144}}, "sizes 128 and 144"},
        {{{coarse(1, 2) + 12, 4, 16}}, "sizes 16 and 0"},
        {{{coarse(2, 0), 8, kCoarseRecords + 8}}, "not a multiple of 16"},
        {{{coarse(2, 0), 8, kCoarseRecords - 16}}, "level 2 of chunk 0: it starts at"},
        {{{coarse(1, 0), 8, kCoarseRecords + 16}}, "level 1 of chunk 0: it starts at"},
        {{{coarse(1, 1), 8, kFileSize - 16}}, "records pass the end"},
        {{{coarse(1, 1), 8, ~std::uint64_t{15}}}, "records pass the end"},
        {{{220, 4, 19}}, "counts 19 coarse records, but the levels hold 18"},
    });
}

/// The sample as readers from before the coarse section see it.
std::vector<Patch> withoutCoarseLevels() {
    return {{8, 4, kHasSh}, {204, 8, 0}, {212, 8, 0}, {220, 8, 0}};
}

TEST(UntoldgsFile, RefusesChunksThatHoldMoreThanTheFileCould) {
    std::vector<Patch> patches = withoutCoarseLevels();
    patches.insert(patches.end(), {{15, 1, 11}, {16, 4, 3 * 2048}});
    for (std::uint64_t i = 0; i < 3; ++i)
        patches.insert(patches.end(), {{chunk(i), 8, 3 * kPage},
                                       {chunk(i) + 8, 4, 4 * kPage},
                                       {chunk(i) + 12, 4, 16 * 2048},
                                       {chunk(i) + 16, 4, 2048}});
    expectRejections({{patches, "its chunks overlap"}});
}

TEST(UntoldgsFile, TheFlagsDecideWhatIsThere) {
    EXPECT_EQ(open(patched(withoutCoarseLevels())).index().levels.size(), 1U);
    EXPECT_EQ(open(patched({{8, 4, kHasCoarseLevels}})).shDegreeOf(0), 0);
}

TEST(UntoldgsFile, ADamagedChunkLeavesTheOthersReadable) {
    Bytes bytes = sample();
    bytes[4 * kPage + 64 * 25 - 1] ^= 1;
    bytes[3 * kPage + 64 * 25] ^= 1; // Padding has no checksum.
    bytes[kCoarseRecords] ^= 1;
    const File file = open(bytes);
    EXPECT_TRUE(test::throwsError(ErrorKind::corrupt, "sample: chunk 1 at offset 65536 is damaged",
                                  [&] { file.readChunk(0, 1); }));
    EXPECT_TRUE(test::throwsError(ErrorKind::corrupt, "level 2 of chunk 0", [&] { file.readChunk(2, 0); }));
    EXPECT_EQ(file.readChunk(0, 0).size(), 64U * 25);
    EXPECT_EQ(file.readChunk(1, 1).size(), 8U * 16);
    EXPECT_TRUE(file.readChunk(1, 2).empty());
    EXPECT_TRUE(test::throwsError(ErrorKind::invalidArgument, "no level 3", [&] { file.readChunk(3, 0); }));
    EXPECT_TRUE(test::throwsError(ErrorKind::invalidArgument, "of chunk 3", [&] { file.readChunk(0, 3); }));
}

TEST(UntoldgsFile, AFileCutShortAfterOpeningFailsItsReads) {
    const test::TempFolder folder;
    const std::string path = folder.write("a.untoldgs", asText(sample()));
    const File file(openFile(path));
    std::filesystem::resize_file(path, 4 * kPage + 100);
    EXPECT_THROW(file.readChunk(0, 0), Error);
    EXPECT_THROW(file.readChunk(0, 1), Error);
}

TEST(UntoldgsFile, RandomDamageToTheIndexIsRefusedOrHarmless) {
    std::mt19937 random(1);
    const std::array<Patch, 4> regions{
        {{0, 228}, {chunk(0), 3 * 64}, {node(0), 3 * 48}, {kCoarseIndex, 6 * 64}}};
    int readable = 0;
    for (int trial = 0; trial < 3000; ++trial) {
        const Patch& region = regions[trial % regions.size()];
        const ByteSourcePtr source = memorySource(
            "sample", patched({{region.offset + random() % region.size, 1 + random() % 2, random()}}));
        try {
            const std::vector<std::uint64_t> levels = openUntoldgs(source, {}, {})->header().levels;
            for (int level = 0; level < std::ssize(levels); ++level)
                ASSERT_EQ(readAll(*openUntoldgs(source, {.level = level}, {}), {}).size(), levels[level]);
            ++readable;
        } catch (const Error& error) {
            ASSERT_TRUE(std::string_view(error.what()).starts_with("sample: ")) << error.what();
        }
    }
    EXPECT_GT(readable, 500);
    EXPECT_LT(readable, 2500);
}

} // namespace
} // namespace stipple::inline formats::untoldgs
