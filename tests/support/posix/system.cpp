#include "support/system.hpp"

#include <sys/resource.h>
#include <sys/stat.h>

#include <csignal>
#include <cstdlib>

namespace stipple::test {

void setVariable(const char* name, const char* value) {
    if (value)
        setenv(name, value, 1);
    else
        unsetenv(name);
}

void makePipe(const std::string& path) {
    EXPECT_EQ(mkfifo(path.c_str(), 0600), 0);
}

FullDisk::FullDisk(std::uint64_t bytes) {
    rlimit earlier{};
    getrlimit(RLIMIT_FSIZE, &earlier);
    restore_ = [earlier, handler = std::signal(SIGXFSZ, SIG_IGN)] {
        setrlimit(RLIMIT_FSIZE, &earlier);
        std::signal(SIGXFSZ, handler);
    };
    const rlimit limit{bytes, earlier.rlim_max};
    setrlimit(RLIMIT_FSIZE, &limit);
}

} // namespace stipple::test
