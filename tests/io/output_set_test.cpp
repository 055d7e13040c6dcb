#include "io/file_status.hpp"
#include "io/output_set.hpp"
#include "io/replacement.hpp"
#include "support/errors.hpp"
#include "support/files.hpp"
#include "support/full_disk.hpp"

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdio>
#include <future>
#include <thread>

namespace {

/// Called before each rename in this program. It fails the rename by returning false.
std::function<bool()> beforeRename;

} // namespace

/// Takes the place of the C library's, so that a test can act between any two steps of a commit.
extern "C" int rename(const char* from, const char* to) noexcept { // NOLINT(readability-inconsistent-*)
    if (beforeRename && !beforeRename()) {
        errno = EIO;
        return -1;
    }
    return renameat(AT_FDCWD, from, AT_FDCWD, to);
}

namespace stipple {
namespace {

namespace fs = std::filesystem;
using namespace std::string_view_literals;
using test::throwsError;
using Contents = std::map<std::string, std::string>;

/// Allows all, and has some files removed.
struct Removing final : OutputGuard {
    explicit Removing(std::vector<std::string> files) : leftOver(std::move(files)) {}
    void checkName() const override {}
    void check(const std::string& /*path*/) const override {}
    std::vector<std::string> approve(std::span<const File> /*files*/) const override { return leftOver; }

    std::vector<std::string> leftOver;
};

struct Outputs : testing::Test {
    Outputs() { reset(); }
    ~Outputs() override { beforeRename = {}; }

    void reset() {
        for (const auto& entry : fs::directory_iterator(folder.path()))
            fs::remove_all(entry);
        for (const char* name : {"index", "part", "stale/file"})
            folder.write(name, "old");
        before = contents();
    }

    Contents contents() const {
        Contents found;
        for (const auto& entry : fs::recursive_directory_iterator(folder.path()))
            found[entry.path().lexically_relative(folder.path())] =
                entry.is_directory() ? "folder" : test::readFile(entry);
        return found;
    }

    void write(
        std::string_view text = "new", const Job& job = {},
        const std::function<void()>& beforeCommit = [] {}) const {
        OutputSet outputs(folder / "index", std::make_unique<Removing>(std::vector{folder / "stale/file"}),
                          job);
        outputs.create(folder / "part").append(asBytes(text));
        outputs.add(folder / "made/part", asBytes(text));
        outputs.add(folder / "index", asBytes(text));
        beforeCommit();
        outputs.commit();
    }

    static Contents written(const std::string& text = "new") {
        return {{"index", text}, {"part", text}, {"made", "folder"}, {"made/part", text}};
    }

    static void writeAlone(const std::string& path, ByteView bytes) {
        OutputSet outputs(path);
        outputs.create(path).append(bytes);
        outputs.commit();
    }

    /// Runs `work` in a child that gets `signal` before its rename of that number. Returns whether it did.
    static bool isSignalled(int signal, int rename, const std::function<void()>& work) {
        const pid_t child = fork();
        if (child == 0) {
            std::signal(signal, SIG_DFL);
            // The signal may go to any thread of a program.
            beforeRename = [&] {
                if (rename-- == 0)
                    std::thread([&] { raise(signal); }).join();
                return true;
            };
            work();
            _exit(0);
        }
        int status = 0;
        waitpid(child, &status, 0);
        EXPECT_TRUE(status == 0 || WTERMSIG(status) == signal) << status;
        return status != 0;
    }

    test::TempFolder folder;
    Contents before;
};

TEST_F(Outputs, AppearTogetherOnCommit) {
    write("new", {}, [&] { EXPECT_EQ(test::readFile(folder / "part"), "old"); });
    EXPECT_EQ(contents(), written());
}

TEST_F(Outputs, AFailureAtAnyStepPutsTheEarlierFilesBack) {
    for (int step = 0; step < 8; ++step) {
        beforeRename = [left = step]() mutable { return left-- != 0; };
        EXPECT_TRUE(throwsError(ErrorKind::io, "Input/output error", [&] { write(); })) << step;
        EXPECT_EQ(contents(), before) << step;
    }
}

TEST_F(Outputs, AFolderInTheWayIsKept) {
    EXPECT_TRUE(throwsError(ErrorKind::io, "made/part: cannot replace",
                            [&] { write("new", {}, [&] { folder.write("made/part/mine", "mine"); }); }));
    before.insert({{"made", "folder"}, {"made/part", "folder"}, {"made/part/mine", "mine"}});
    EXPECT_EQ(contents(), before);
}

TEST_F(Outputs, SignalsWaitForTheCommitThoughTheProgramHandlesNone) {
    for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
        int step = 0;
        for (; reset(), isSignalled(signal, step, [&] { write(); }); ++step)
            EXPECT_EQ(contents(), written()) << signal << " at " << step;
        EXPECT_GE(step, 8);
    }
}

TEST_F(Outputs, AProgramsOwnHandlerGetsTheSignalAfterwards) {
    static volatile std::sig_atomic_t calls = 0;
    const auto earlier = std::signal(SIGHUP, [](int) { calls = calls + 1; });
    beforeRename = [] { return raise(SIGHUP) == 0 && calls == 0; };
    write();
    raise(SIGHUP);
    std::signal(SIGHUP, earlier);
    EXPECT_EQ(calls, 2);
}

TEST_F(Outputs, AKillBeforeTheCommitLeavesNoTrace) {
    EXPECT_EXIT(write("new", {}, [] { raise(SIGKILL); }), testing::KilledBySignal(SIGKILL), "");
    EXPECT_EQ(contents(), before);
}

TEST_F(Outputs, AKillAtAnyStepLeavesNoIndexToReadAndIsUndoneByTheNextWriter) {
    int step = 0;
    for (; reset(), isSignalled(SIGKILL, step, [&] { write(); }); ++step) {
        Contents left = contents();
        std::erase_if(left, [](const auto& file) { return file.first.starts_with('.'); });
        EXPECT_TRUE(left == before || !left.contains("index") || left["index"] == kUnfinishedNote) << step;
        const auto holds = [&](const char* text) {
            return std::ranges::any_of(left, [&](const auto& file) { return file.second == text; });
        };
        EXPECT_FALSE(holds("old") && holds("new")) << step;

        // The next writer may be killed too.
        const auto recover = [&] { const OutputSet outputs(folder / "index"); };
        isSignalled(SIGKILL, step % 4, recover);
        recover();
        EXPECT_EQ(contents(), before) << step;
    }
    EXPECT_GE(step, 8);
}

TEST_F(Outputs, WhatAKillLeavesOfASingleFileGoesWithTheNext) {
    ASSERT_TRUE(isSignalled(SIGKILL, 0, [&] { writeAlone(folder / "part", asBytes("new"sv)); }));
    EXPECT_EQ(test::readFile(folder / "part"), "old");
    writeAlone(folder / "part", asBytes("old"sv));
    EXPECT_EQ(contents(), before);
}

TEST_F(Outputs, AJournalFromElsewhereCannotReachOutOfItsFolder) {
    ASSERT_TRUE(isSignalled(SIGKILL, 3, [&] { write(); }));
    const std::string staging = contents().begin()->first;
    folder.write(staging + "/journal", "+index\0+../outside\0"sv);
    EXPECT_TRUE(throwsError(ErrorKind::corrupt, "outside its folder", [&] { write(); }));
}

TEST_F(Outputs, ASecondWriterWaitsForTheFirst) {
    std::promise<void> waiting;
    std::future<void> second;
    std::atomic<int> renames = 0, polls = 0;
    const JobControl control{.isCancelled = [&] {
        if (polls++ == 0)
            waiting.set_value();
        return false;
    }};
    beforeRename = [&] {
        if (renames++ == 6) {
            second = std::async(std::launch::async,
                                [&] { Job::run(control, [&](const Job& job) { write("second", job); }); });
            waiting.get_future().wait();
        }
        return true;
    };
    write("first");
    second.get();
    EXPECT_EQ(contents(), written("second"));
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

TEST_F(Outputs, AFullDiskIsAnErrorThatChangesNothing) {
    const test::FullDisk disk(4096);
    EXPECT_TRUE(
        throwsError(ErrorKind::io, "part: cannot write", [&] { writeAlone(folder / "part", Bytes(5000)); }));
    EXPECT_EQ(contents(), before);
}

TEST_F(Outputs, ALinkIsFollowedIfItIsTheWholeOutputAndPermissionsAreKept) {
    fs::create_symlink("part", folder / "link");
    fs::permissions(folder / "part", fs::perms::owner_read | fs::perms::owner_write);
    writeAlone(folder / "link", asBytes("new"sv));
    EXPECT_EQ(test::readFile(folder / "part"), "new");
    EXPECT_EQ(fs::status(folder / "part").permissions(), fs::perms::owner_read | fs::perms::owner_write);
    EXPECT_TRUE(throwsError(ErrorKind::io, "is a folder", [&] { writeAlone(folder / "stale", {}); }));
}

TEST_F(Outputs, ASetNeitherWritesNorRemovesThroughALink) {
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
    if (!canKeepProvenance(path))
        GTEST_SKIP() << "needs a file system with extended attributes";
    writeProvenance(path, {"a b.ply", true, std::vector<std::uint32_t>(1000, UINT32_MAX)});
    const Provenance read = readProvenance(path).value();
    EXPECT_EQ(std::tuple(read.output, read.isCapture, read.sources.at(0)),
              std::tuple("a b.ply", true, UINT32_MAX));
    folder.write("part", "another");
    EXPECT_FALSE(readProvenance(path));
}

} // namespace
} // namespace stipple
