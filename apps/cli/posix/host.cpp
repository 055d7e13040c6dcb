#include "../host.hpp"

#include <unistd.h>

#include <csignal>
#include <fstream>

namespace stipple::cli {

void prepareProcess(void (*onInterrupt)()) {
    static const auto handler = onInterrupt;
    std::signal(SIGINT, [](int /*signal*/) { handler(); });
    // A file size limit is then a failed write, like a full disk.
    std::signal(SIGXFSZ, SIG_IGN);
}

bool hasTerminal() {
    return isatty(STDERR_FILENO) != 0;
}

std::uint64_t processBytes() {
    std::uint64_t pages = 0;
    std::uint64_t residentPages = 0;
    std::ifstream("/proc/self/statm") >> pages >> residentPages;
    return residentPages * static_cast<std::uint64_t>(sysconf(_SC_PAGESIZE));
}

} // namespace stipple::cli
