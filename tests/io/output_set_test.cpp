#include "io/file_resource.hpp"
#include "io/output_set.hpp"
#include "io/provenance.hpp"
#include "outputs.hpp"
#include "support/errors.hpp"
#include "support/files.hpp"
#include "support/system.hpp"

#include <future>

namespace stipple {
namespace {

namespace fs = std::filesystem;
using namespace std::string_view_literals;
using test::Contents;
using test::Outputs;
using test::throwsError;

TEST_F(Outputs, AppearTogetherOnCommit) {
    write("new", {}, [&] { EXPECT_EQ(test::readFile(folder / "part"), "old"); });
    EXPECT_EQ(contents(), written());
}

TEST_F(Outputs, AFolderInTheWayIsKept) {
    EXPECT_TRUE(throwsError(ErrorKind::io, "part: cannot replace",
                            [&] { write("new", {}, [&] { folder.write("made/part/mine", "mine"); }); }));
    before.insert({{"made", "folder"}, {"made/part", "folder"}, {"made/part/mine", "mine"}});
    EXPECT_EQ(contents(), before);
}

TEST_F(Outputs, ManyWritersLeaveOneWholeSet) {
    std::vector<std::future<void>> writers;
    for (const char* text : {"a", "b", "c", "d"})
        writers.push_back(std::async(std::launch::async, [this, text] {
            for (int round = 0; round < 5; ++round)
                write(text);
        }));
    for (std::future<void>& writer : writers)
        writer.get();
    EXPECT_EQ(contents(), written(test::readFile(folder / "index")));
}

TEST_F(Outputs, ReplaceFilesThatAreOpenAndTheReadersKeepTheOldOnes) {
    {
        std::vector<ResourcePtr> readers;
        for (const char* text : {"old", "one", "two"}) {
            readers.push_back(openFileResource(folder / "part", {}));
            EXPECT_EQ(test::readFile(folder / "part"), text);
            if (readers.size() == 3)
                write();
            else
                writeAlone(folder / "part", asBytes(readers.size() == 1 ? "one"sv : "two"sv));
        }
        Bytes bytes(3);
        readers[0]->read(0, bytes, {});
        EXPECT_EQ(asText(bytes), "old");
    }
    EXPECT_EQ(contents(), written());
}

TEST_F(Outputs, TakeNamesInAnyScriptAndPathsOfAnyLength) {
    const std::string path =
        folder / ("撮影 🙂/" + std::string(200, 'a') + "/" + std::string(200, 'b') + "/Größe.bin");
    for (const std::string_view text : {"first", "second"}) {
        writeAlone(path, asBytes(text));
        EXPECT_EQ(openFileResource(path, {})->description().size, text.size());
        EXPECT_EQ(test::readFile(path), text);
    }
    EXPECT_EQ(fs::directory_iterator(fs::path(path).parent_path())->path().filename().string(), "Größe.bin");
}

TEST_F(Outputs, AFullDiskIsAnErrorThatChangesNothing) {
    SKIP_UNLESS_POSIX("a limit on files");
    const test::FullDisk disk(4096);
    EXPECT_TRUE(
        throwsError(ErrorKind::io, "part: cannot write", [&] { writeAlone(folder / "part", Bytes(5000)); }));
    EXPECT_EQ(contents(), before);
}

TEST_F(Outputs, ALinkIsFollowedIfItIsTheWholeOutputAndPermissionsAreKept) {
    SKIP_UNLESS_POSIX("symbolic links");
    fs::create_symlink("part", folder / "link");
    fs::permissions(folder / "part", fs::perms::owner_read | fs::perms::owner_write);
    writeAlone(folder / "link", asBytes("new"sv));
    EXPECT_EQ(test::readFile(folder / "part"), "new");
    EXPECT_EQ(fs::status(folder / "part").permissions(), fs::perms::owner_read | fs::perms::owner_write);
    EXPECT_TRUE(throwsError(ErrorKind::io, "is a folder", [&] { writeAlone(folder / "stale", {}); }));
}

TEST_F(Outputs, ASetNeitherWritesNorRemovesThroughALink) {
    SKIP_UNLESS_POSIX("symbolic links");
    const test::TempFolder other;
    for (const char* name : {"index", "part", "file"})
        other.write(name, "other");
    const auto untouched = test::filesIn(other.path());
    for (const auto& [link, target] :
         Contents{{"index", "index"}, {"part", "part"}, {"made", "."}, {"stale", "."}}) {
        fs::remove_all(folder / link);
        fs::create_symlink(other / target, folder / link);
    }
    write();
    EXPECT_EQ(test::filesIn(other.path()), untouched);
    fs::remove(folder / "stale");
    EXPECT_EQ(contents(), written());
}

TEST_F(Outputs, ProvenanceHoldsUntilTheFileIsChanged) {
    const std::string path = folder / "part";
    SKIP_WITHOUT_LABELS();
    writeProvenance(path, {"a b.ply", true, std::vector<std::uint32_t>(1000, UINT32_MAX)});
    const Provenance read = readProvenance(path).value();
    EXPECT_EQ(std::tuple(read.output, read.isCapture, read.sources.at(0)),
              std::tuple("a b.ply", true, UINT32_MAX));
    folder.write("part", "another");
    EXPECT_FALSE(readProvenance(path));
}

} // namespace
} // namespace stipple
