#include "support/caps.hpp"

#include "support/program.hpp"

#include <sys/resource.h>
#include <tbb/global_control.h>

#include <cstdlib>

namespace stipple::test {
namespace {

constexpr rlim_t kSeconds = 60;

void cap(int resource, rlim_t most) {
    const rlimit limit{most, most};
    EXPECT_EQ(setrlimit(resource, &limit), 0);
}

/// What a fixture or a sanitizer has taken already.
rlim_t dataBytes() {
    const std::string status = readFile("/proc/self/status");
    return std::stoull(status.substr(status.find("VmData:") + 7)) << 10;
}

} // namespace

bool underCaps(std::uint64_t mebibytes) {
    // An emulated program cannot start itself, and its caps would be the emulator's.
    if (std::getenv("QEMU_LD_PREFIX"))
        return true;
    if (std::getenv("STIPPLE_UNDER_CAPS")) {
        // Each thread's stack counts as memory.
        static const tbb::global_control threads(tbb::global_control::max_allowed_parallelism, 2);
        cap(RLIMIT_CPU, kSeconds);
        cap(RLIMIT_DATA, dataBytes() + (mebibytes << 20));
        return true;
    }
    const testing::TestInfo& test = *testing::UnitTest::GetInstance()->current_test_info();
    const Outcome child =
        Program({std::string("--gtest_filter=") + test.test_suite_name() + "." + test.name()},
                {"STIPPLE_UNDER_CAPS=1", "GTEST_COLOR=no", "GTEST_TOTAL_SHARDS=1", "GTEST_SHARD_INDEX=0"},
                std::filesystem::read_symlink("/proc/self/exe").filename())
            .wait();
    EXPECT_TRUE(child.status == 0 && child.out.find("[  PASSED  ] 1 test") != std::string::npos)
        << "status " << child.status << "\n"
        << child.out << child.err;
    return false;
}

} // namespace stipple::test
