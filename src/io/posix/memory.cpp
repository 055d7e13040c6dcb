#include "io/memory.hpp"

#include <unistd.h>
#ifdef __APPLE__
#include <mach/mach.h>
#endif

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <optional>
#include <string>

namespace stipple::inline io {

#ifdef __APPLE__

std::uint64_t freeMemory() {
    static const host_t host = mach_host_self();
    vm_statistics64 pages{};
    mach_msg_type_number_t count = HOST_VM_INFO64_COUNT;
    host_statistics64(host, HOST_VM_INFO64, reinterpret_cast<host_info64_t>(&pages), &count);
    return (std::uint64_t{pages.free_count} + pages.inactive_count) * vm_page_size;
}

#else

namespace {

/// Returns the number after the word `key` in a text file, or its first if there is no key.
std::optional<std::uint64_t> numberIn(const std::filesystem::path& path, std::string_view key = {}) {
    std::ifstream file(path);
    for (std::string word; word != key && file >> word;) {
    }
    std::uint64_t number = 0;
    return file >> number ? std::optional(number) : std::nullopt;
}

/// Control groups count the page cache as used, though it can be reclaimed; hence `usedKey`.
std::uint64_t roomIn(const std::filesystem::path& group, const char* limitFile, const char* usedKey) {
    const std::uint64_t limit = numberIn(group / limitFile).value_or(UINT64_MAX);
    return limit - std::min(limit, numberIn(group / "memory.stat", usedKey).value_or(0));
}

} // namespace

std::uint64_t freeMemory() {
    const auto availableKib = numberIn("/proc/meminfo", "MemAvailable:");
    std::uint64_t room = availableKib ? *availableKib * 1024 : sysconf(_SC_AVPHYS_PAGES) * getpagesize();
    room = std::min(room, roomIn("/sys/fs/cgroup/memory", "memory.limit_in_bytes", "total_rss"));

    std::ifstream groups("/proc/self/cgroup");
    for (std::string line; std::getline(groups, line);) {
        if (!line.starts_with("0::/"))
            continue;
        std::filesystem::path group = "/sys/fs";
        for (const auto& part : std::filesystem::path("cgroup" + line.substr(3)))
            room = std::min(room, roomIn(group /= part, "memory.max", "anon"));
    }
    return room;
}

#endif

} // namespace stipple::inline io
