#include "io/crc32.hpp"
#include "io/memory.hpp"
#include "io/opener.hpp"
#include "io/output_set.hpp"
#include "io/zip.hpp"
#include "support/errors.hpp"
#include "support/files.hpp"
#include "support/full_disk.hpp"

#include <unistd.h>

#include <csignal>
#include <map>

namespace stipple {
namespace {

using namespace std::string_view_literals;

using namespace std::string_view_literals;
using test::TempFolder;
using test::throwsError;
using Contents = std::map<std::string, std::string>;

Contents contentsOf(const TempFolder& folder) {
    Contents contents;
    for (const auto& entry : std::filesystem::recursive_directory_iterator(folder.path()))
        contents[entry.path().lexically_relative(folder.path())] =
            entry.is_directory() ? "folder" : test::readFile(entry);
    return contents;
}

Bytes bytesOf(std::string_view text) {
    return {text.begin(), text.end()};
}

TEST(Crc32, MatchesTheStandardCheckValueInPieces) {
    EXPECT_EQ(crc32Of({}, crc32Of(asBytes("6789"sv), crc32Of(asBytes("12345"sv)))), 0xCBF43926);
}

TEST(FreeMemory, IsPartOfTheMachines) {
    EXPECT_GT(freeMemory(), 1U << 20);
    EXPECT_LE(freeMemory(), static_cast<std::uint64_t>(sysconf(_SC_PHYS_PAGES)) * getpagesize());
}

TEST(FileSource, ReadsRangesAndSiblingsAndFindsAFoldersIndex) {
    const TempFolder folder;
    folder.write("a/index", "0123456789");
    folder.write("b", "beside");
    const ByteSourcePtr source = openFile(folder / "a", std::array{"absent"sv, "index"sv});
    EXPECT_EQ(asText(sliceOf(source, 2, 5)->read(1, 3)), "345");
    EXPECT_EQ(asText(source->sibling("../b")->readAll(6)), "beside");
    EXPECT_TRUE(throwsError(ErrorKind::corrupt, "index: cut short", [&] { source->read(2, UINT64_MAX); }));
    EXPECT_TRUE(throwsError(ErrorKind::limit, "limit", [&] { source->readAll(9); }));
    EXPECT_TRUE(throwsError(ErrorKind::io, "absent: cannot open", [&] { source->sibling("absent"); }));
    EXPECT_TRUE(
        throwsError(ErrorKind::io, "no x or y", [&] { openFile(folder / "a", std::array{"x"sv, "y"sv}); }));
}

TEST(Zip, FindsTheIndexInAZippedFolderAndChecksEntries) {
    Bytes zip = storeInZip(std::vector<NamedBytes>{{"top/deep/index", bytesOf("deep")},
                                                   {"top/index", bytesOf("shallow")},
                                                   {"top/data", bytesOf("payload")}});
    const ByteSourcePtr index = openZipEntry(memorySource("a.zip", zip), std::array{"index"sv});
    EXPECT_EQ(asText(index->head(99)), "shallow");
    EXPECT_EQ(asText(index->sibling("./data")->head(99)), "payload");
    EXPECT_TRUE(throwsError(ErrorKind::corrupt, "has no top/absent", [&] { index->sibling("absent"); }));

    zip[asText(zip).find("payload")] ^= 1;
    EXPECT_TRUE(throwsError(ErrorKind::corrupt, "CRC", [&] {
        openZipEntry(memorySource("a.zip", zip), std::array{"data"sv})->head(99);
    }));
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

struct Outputs : testing::Test {
    Outputs() {
        folder.write("first", "old");
        folder.write("stale/file", "old");
        before = contentsOf(folder);
    }

    void fill(OutputSet& outputs) const {
        outputs.create(folder / "first").append(asBytes("new"sv));
        outputs.add(folder / "made/second", asBytes("two"sv));
        outputs.add(folder / "third", asBytes("three"sv));
        outputs.remove(folder / "stale/file");
    }

    TempFolder folder;
    Contents before;
};

TEST_F(Outputs, AppearTogetherOnCommit) {
    OutputSet outputs;
    fill(outputs);
    EXPECT_EQ(test::readFile(folder / "first"), "old");
    outputs.commit();
    EXPECT_EQ(contentsOf(folder),
              (Contents{{"first", "new"}, {"made", "folder"}, {"made/second", "two"}, {"third", "three"}}));
}

TEST_F(Outputs, AFailedCommitPutsEarlierFilesBack) {
    OutputSet outputs;
    fill(outputs);
    std::filesystem::create_directory(folder / "third");
    before["third"] = "folder";
    EXPECT_TRUE(throwsError(ErrorKind::io, "third: cannot replace", [&] { outputs.commit(); }));
    EXPECT_EQ(contentsOf(folder), before);
}

TEST_F(Outputs, AKillLeavesNoTrace) {
    const auto fillAndDie = [&] {
        OutputSet outputs;
        fill(outputs);
        raise(SIGKILL);
    };
    EXPECT_EXIT(fillAndDie(), testing::KilledBySignal(SIGKILL), "");
    EXPECT_EQ(contentsOf(folder), before);
}

TEST_F(Outputs, AFullDiskIsAnErrorThatChangesNothing) {
    const test::FullDisk disk(4096);
    EXPECT_TRUE(throwsError(ErrorKind::io, "first: cannot write",
                            [&] { writeFileAtomically(folder / "first", Bytes(5000)); }));
    EXPECT_EQ(contentsOf(folder), before);
}

TEST_F(Outputs, ALinkIsFollowedAndPermissionsAreKept) {
    namespace fs = std::filesystem;
    fs::create_symlink("first", folder / "link");
    fs::permissions(folder / "first", fs::perms::owner_read | fs::perms::owner_write);
    writeFileAtomically(folder / "link", asBytes("new"sv));
    EXPECT_EQ(test::readFile(folder / "first"), "new");
    EXPECT_EQ(fs::status(folder / "first").permissions(), fs::perms::owner_read | fs::perms::owner_write);
    EXPECT_TRUE(
        throwsError(ErrorKind::io, "is a folder", [&] { writeFileAtomically(folder / "stale", {}); }));
}

} // namespace
} // namespace stipple
