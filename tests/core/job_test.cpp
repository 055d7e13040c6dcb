#include "core/job.hpp"
#include "core/parallel.hpp"
#include "support/errors.hpp"

#include <vector>

namespace stipple {
namespace {

TEST(Job, PartsNestAndProgressNeverGoesBackwards) {
    std::vector<double> fractions;
    Job::run({.onProgress = [&](const Progress& progress) { fractions.push_back(progress.fraction); }},
             [](const Job& job) {
                 job.part(0.5, 1, "write").part(0, 0.5).progress(0.5);
                 job.progress(0.1);
                 job.progress(7);
             });
    EXPECT_EQ(fractions, (std::vector{0.625, 0.625, 1.0}));
}

TEST(Job, CancellationOnAWorkerReachesTheCaller) {
    EXPECT_TRUE(test::throwsError(ErrorKind::cancelled, "cancelled", [] {
        Job::run({.threads = 2, .isCancelled = [] { return true; }},
                 [](const Job& job) { parallelTasks(64, [&](std::size_t) { job.progress(0); }); });
    }));
}

TEST(Job, RepeatedWarningsAreToldOnce) {
    std::vector<std::string> told;
    Job::run({.onWarning = [&](const std::string& message) { told.push_back(message); }}, [](const Job& job) {
        for (const char* message : {"a", "b", "a"})
            job.warn(message);
    });
    EXPECT_EQ(told, (std::vector<std::string>{"a", "b"}));
}

} // namespace
} // namespace stipple
