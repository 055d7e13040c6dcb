#pragma once

#include <stipple/job.hpp>

#include <chrono>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace stipple::cli {

/// This is the exit status for a command line that makes no sense.
inline constexpr int kWrongUsage = 2;

/// Prints the program's results, progress and warnings, and handles Ctrl-C and the exit status. Nothing that
/// it prints can steer a terminal.
class Console {
public:
    /// Every command takes these flags.
    int threads = 0;
    bool quiet = false;
    AccessOptions access;

    /// Runs the program and returns its exit status, having reported any exception.
    int run(const std::function<int()>& program);

    /// Returns the control for a library call. A fresh one starts a fresh progress bar.
    JobControl control();

    /// Returns a control that does nothing but end a call after Ctrl-C.
    static JobControl interruption();

    /// A command's own loops call these. Both throw ErrorKind::cancelled after Ctrl-C.
    void progress(std::string_view phase, double fraction);
    static void throwIfInterrupted();

    void warn(std::string_view message);

    /// Writes a line to standard error, even under --quiet.
    void aside(std::string_view line);

    /// Writes lines to standard output, clear of the bar. They may be JSON, so URLs in them are left whole.
    void result(std::string_view line);

    /// Writes one line to standard output, without the secrets of URLs, unless --quiet leaves it out.
    void summary(std::string_view line);

private:
    using Clock = std::chrono::steady_clock;

    void drawBar(const Progress& progress);
    void clearBar();

    Clock::time_point started_ = Clock::now();
    Clock::time_point drawn_ = started_;
    std::size_t barWidth_ = 0; ///< The width is zero while no bar is shown.
};

/// Spells 1234567 as "1,234,567".
std::string withCommas(std::uint64_t count);

/// A shell turns frame_*.ply into separate sources, which then pile up in one still. This warns of that.
void warnOfNumberedSources(const std::vector<std::string>& sources, Console& console);

} // namespace stipple::cli
