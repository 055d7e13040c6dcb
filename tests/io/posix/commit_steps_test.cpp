#include "../outputs.hpp"
#include "io/replacement.hpp"
#include "support/errors.hpp"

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

using namespace std::string_view_literals;
using test::Contents;
using test::throwsError;

struct CommitSteps : test::Outputs {
    ~CommitSteps() override { beforeRename = {}; }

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
};

TEST_F(CommitSteps, AFailureAtAnyStepPutsTheEarlierFilesBack) {
    for (int step = 0; step < 8; ++step) {
        beforeRename = [left = step]() mutable { return left-- != 0; };
        EXPECT_TRUE(throwsError(ErrorKind::io, "Input/output error", [&] { write(); })) << step;
        EXPECT_EQ(contents(), before) << step;
    }
}

TEST_F(CommitSteps, SignalsWaitForTheCommitThoughTheProgramHandlesNone) {
    for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
        int step = 0;
        for (; reset(), isSignalled(signal, step, [&] { write(); }); ++step)
            EXPECT_EQ(contents(), written()) << signal << " at " << step;
        EXPECT_GE(step, 8);
    }
}

TEST_F(CommitSteps, AProgramsOwnHandlerGetsTheSignalAfterwards) {
    static volatile std::sig_atomic_t calls = 0;
    const auto earlier = std::signal(SIGHUP, [](int) { calls = calls + 1; });
    beforeRename = [] { return raise(SIGHUP) == 0 && calls == 0; };
    write();
    raise(SIGHUP);
    std::signal(SIGHUP, earlier);
    EXPECT_EQ(calls, 2);
}

TEST_F(CommitSteps, AKillBeforeTheCommitLeavesNoTrace) {
    EXPECT_EXIT(write("new", {}, [] { raise(SIGKILL); }), testing::KilledBySignal(SIGKILL), "");
    EXPECT_EQ(contents(), before);
}

TEST_F(CommitSteps, AKillAtAnyStepLeavesNoIndexToReadAndIsUndoneByTheNextWriter) {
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

TEST_F(CommitSteps, WhatAKillLeavesOfASingleFileGoesWithTheNext) {
    ASSERT_TRUE(isSignalled(SIGKILL, 0, [&] { writeAlone(folder / "part", asBytes("new"sv)); }));
    EXPECT_EQ(test::readFile(folder / "part"), "old");
    writeAlone(folder / "part", asBytes("old"sv));
    EXPECT_EQ(contents(), before);
}

TEST_F(CommitSteps, AJournalFromElsewhereCannotReachOutOfItsFolder) {
    ASSERT_TRUE(isSignalled(SIGKILL, 3, [&] { write(); }));
    const std::string staging = contents().begin()->first;
    folder.write(staging + "/journal", "+index\0+../outside\0"sv);
    EXPECT_TRUE(throwsError(ErrorKind::corrupt, "outside its folder", [&] { write(); }));
}

TEST_F(CommitSteps, ASecondWriterWaitsForTheFirst) {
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

/// As on a file system that will not replace a file while it is open.
TEST_F(CommitSteps, ASingleFileThatCannotBeReplacedAtOnceIsMovedAside) {
    for (int step = 1; step < 5; ++step) {
        reset();
        beforeRename = [step, count = -1]() mutable { return ++count != 0 && count != step; };
        const auto replace = [&] { writeAlone(folder / "part", asBytes("new"sv)); };
        if (step < 4) {
            EXPECT_TRUE(throwsError(ErrorKind::io, "cannot replace", replace)) << step;
        } else {
            replace();
            before["part"] = "new";
        }
        EXPECT_EQ(contents(), before) << step;
    }
}

} // namespace
} // namespace stipple
