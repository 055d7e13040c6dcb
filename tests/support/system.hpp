#pragma once

#include <gtest/gtest.h>

#include <cstdint>
#include <functional>
#include <string>

// What tests need of the operating system.

namespace stipple::test {

#ifdef _WIN32
inline constexpr bool kIsPosix = false;
#else
inline constexpr bool kIsPosix = true;
#endif

#define SKIP_UNLESS_POSIX(need)                                                                              \
    if (!::stipple::test::kIsPosix)                                                                          \
    GTEST_SKIP() << "needs " need ", which only a POSIX system gives a test"

/// Null removes it from the environment.
void setVariable(const char* name, const char* value);

/// This and FullDisk need a POSIX system.
void makePipe(const std::string& path);

/// While it lives, no file of this process can grow beyond a size, as if the disk were full.
class FullDisk {
public:
    explicit FullDisk(std::uint64_t bytes);
    FullDisk(const FullDisk&) = delete;
    FullDisk& operator=(const FullDisk&) = delete;
    ~FullDisk() { restore_(); }

private:
    std::function<void()> restore_;
};

} // namespace stipple::test
