#include "io/crc32.hpp"
#include "io/memory.hpp"
#include "io/opener.hpp"
#include "io/temp_file.hpp"
#include "io/zip.hpp"
#include "support/errors.hpp"
#include "support/files.hpp"

#ifdef __linux__
#include <unistd.h>
#endif

namespace stipple {
namespace {

using namespace std::string_view_literals;
using test::TempFolder;
using test::throwsError;

Bytes bytesOf(std::string_view text) {
    return {text.begin(), text.end()};
}

TEST(Crc32, MatchesTheStandardCheckValueInPieces) {
    EXPECT_EQ(crc32Of({}, crc32Of(asBytes("6789"sv), crc32Of(asBytes("12345"sv)))), 0xCBF43926);
}

TEST(FreeMemory, IsPartOfTheMachines) {
    EXPECT_GT(freeMemory(), 1U << 20);
#ifdef __linux__
    EXPECT_LE(freeMemory(), static_cast<std::uint64_t>(sysconf(_SC_PHYS_PAGES)) * getpagesize());
#endif
}

TEST(FileSource, ReadsRangesAndSiblingsAndFindsAFoldersIndex) {
    const TempFolder folder;
    folder.write("a/index", "0123456789");
    folder.write("a/b", "beside");
    const ByteSourcePtr source = openFile(folder / "a", std::array{"absent"sv, "index"sv});
    EXPECT_EQ(asText(sliceOf(source, 2, 5)->read(1, 3)), "345");
    EXPECT_EQ(asText(source->sibling("b")->readAll(6)), "beside");
    EXPECT_TRUE(throwsError(ErrorKind::corrupt, "index: cut short", [&] { source->read(2, UINT64_MAX); }));
    EXPECT_TRUE(throwsError(ErrorKind::limit, "limit", [&] { source->readAll(9); }));
    EXPECT_TRUE(throwsError(ErrorKind::io, "absent: cannot open", [&] { source->sibling("absent"); }));
    EXPECT_TRUE(
        throwsError(ErrorKind::io, "no x or y", [&] { openFile(folder / "a", std::array{"x"sv, "y"sv}); }));
}

TEST(Zip, FindsSiblingsAndChecksEntries) {
    Bytes zip = storeInZip(std::vector<NamedBytes>{{"top/deep/index", bytesOf("deep")},
                                                   {"top/index", bytesOf("shallow")},
                                                   {"top/data", bytesOf("payload")}});
    const ByteSourcePtr index = ZipArchive(memorySource("a.zip", zip)).open("top/index");
    EXPECT_EQ(asText(index->head(99)), "shallow");
    EXPECT_EQ(asText(index->sibling("./data")->head(99)), "payload");
    EXPECT_TRUE(throwsError(ErrorKind::corrupt, "has no top/absent", [&] { index->sibling("absent"); }));

    zip[asText(zip).find("payload")] ^= 1;
    EXPECT_TRUE(throwsError(ErrorKind::corrupt, "CRC",
                            [&] { ZipArchive(memorySource("a.zip", zip)).open("top/data")->head(99); }));
}

TEST(TempFile, ANewHeadMovesTheRest) {
    const TempFolder folder;
    TempFile file(folder / "spill");
    file.write(4, asBytes("body"sv));
    EXPECT_EQ(file.append(asBytes("!"sv)), 8);
    file.replaceHead(4, asBytes("longer"sv));
    file.replaceHead(6, asBytes("hi"sv));
    std::string text(file.size(), ' ');
    file.read(0, asWritableBytes(text));
    EXPECT_EQ(text, "hibody!");
}

} // namespace
} // namespace stipple
