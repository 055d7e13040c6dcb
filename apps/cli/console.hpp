#pragma once

#include <stipple/job.hpp>

#include <chrono>
#include <functional>
#include <string>
#include <string_view>

namespace stipple::cli {

/// The exit status for a command line that makes no sense.
inline constexpr int kWrongUsage = 2;

/// The program's standard error: progress and warnings, and with them Ctrl-C and the exit status.
/// Nothing that it prints can steer a terminal.
class Console {
public:
    /// The flags that every command takes.
    int threads = 0;
    bool quiet = false;
    AccessOptions access;

    /// Runs the program and returns its exit status, having reported any exception.
    int run(const std::function<int()>& program);

    /// For a library call. A fresh one starts a fresh progress bar.
    JobControl control();

    /// For a call that is only to end after Ctrl-C.
    static JobControl interruption();

    /// For a command's own loops. Both throw ErrorKind::cancelled after Ctrl-C.
    void progress(std::string_view phase, double fraction);
    static void throwIfInterrupted();

    void warn(std::string_view message);

    /// Writes a line to standard error, even under --quiet.
    void aside(std::string_view line);

    /// Writes lines to standard output, clear of the bar. They may be JSON, so URLs in them are left whole.
    void result(std::string_view line);

    /// Writes one line there, without the secrets of URLs, unless --quiet leaves it out.
    void summary(std::string_view line);

private:
    using Clock = std::chrono::steady_clock;

    void drawBar(const Progress& progress);
    void clearBar();

    Clock::time_point started_ = Clock::now();
    Clock::time_point drawn_ = started_;
    std::size_t barWidth_ = 0; ///< Zero while none is shown.
};

/// 1234567 as "1,234,567".
std::string withCommas(std::uint64_t count);

} // namespace stipple::cli
