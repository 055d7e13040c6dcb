#include "console.hpp"

#include "host.hpp"

#include <stipple/error.hpp>
#include <stipple/text.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <cmath>
#include <cstdio>

namespace stipple::cli {
namespace {

using namespace std::chrono_literals;

constexpr int kFailed = 1;
constexpr int kInterrupted = 130;

std::atomic<bool> interrupted = false;

void onInterrupt() {
    // A second Ctrl-C does not wait for the work to wind down.
    if (interrupted.exchange(true))
        std::_Exit(kInterrupted);
}

std::string timeLeft(double elapsedSeconds, double fraction) {
    if (elapsedSeconds < 1 || fraction < 0.005)
        return "";
    const auto seconds = std::lround(std::ceil(elapsedSeconds * (1 - fraction) / fraction));
    return fmt::format("{}:{:02} left", seconds / 60, seconds % 60);
}

/// JSON stays valid, since what is escaped can stand only in its strings.
void printLines(std::FILE* stream, std::string_view text) {
    for (std::size_t begin = 0, end = 0; begin <= text.size(); begin = end + 1) {
        end = std::min(text.find('\n', begin), text.size());
        fmt::print(stream, "{}\n", printable(text.substr(begin, end - begin)));
    }
}

} // namespace

int Console::run(const std::function<int()>& program) {
    prepareProcess(onInterrupt);
    const auto report = [&](std::string_view message, int status) {
        clearBar();
        fmt::print(stderr, "stipple: {}\n", printable(withoutSecrets(message)));
        return status;
    };
    try {
        const int status = program();
        clearBar();
        return std::fflush(stdout) == 0 ? status : report("cannot write to standard output", kFailed);
    } catch (const Error& error) {
        if (error.kind() == ErrorKind::cancelled)
            return report("interrupted", kInterrupted);
        return report(error.what(), error.kind() == ErrorKind::invalidArgument ? kWrongUsage : kFailed);
    } catch (const std::bad_alloc&) {
        return report("out of memory", kFailed);
    } catch (const std::exception& error) {
        return report(error.what(), kFailed);
    }
}

JobControl Console::control() {
    started_ = drawn_ = Clock::now();
    return {.threads = threads,
            .onProgress = [this](const Progress& progress) { drawBar(progress); },
            .onWarning = [this](const std::string& message) { warn(message); },
            .isCancelled = [] { return interrupted.load(); },
            .access = access};
}

JobControl Console::interruption() {
    return {.isCancelled = [] { return interrupted.load(); }};
}

void Console::progress(std::string_view phase, double fraction) {
    throwIfInterrupted();
    drawBar({phase, fraction});
}

void Console::throwIfInterrupted() {
    if (interrupted)
        throw Error(ErrorKind::cancelled, "cancelled");
}

void Console::warn(std::string_view message) {
    if (!quiet)
        aside("warning: " + printable(message));
}

void Console::aside(std::string_view line) {
    clearBar();
    printLines(stderr, withoutSecrets(line));
}

void Console::result(std::string_view line) {
    clearBar();
    printLines(stdout, line);
}

void Console::summary(std::string_view line) {
    if (!quiet)
        result(printable(withoutSecrets(line)));
}

void Console::drawBar(const Progress& progress) {
    constexpr int kWidth = 30;
    const Clock::time_point now = Clock::now();
    if (quiet || now - drawn_ < 100ms || !hasTerminal())
        return;
    drawn_ = now;
    const std::string filled(static_cast<std::size_t>(progress.fraction * kWidth), '#');
    const std::string bar =
        fmt::format("{:<10} [{:<{}}] {:3.0f}%  {}", progress.phase, filled, kWidth, 100 * progress.fraction,
                    timeLeft(std::chrono::duration<double>(now - started_).count(), progress.fraction));
    // Spaces rub out the last bar, since not every console of Windows knows the code for that.
    barWidth_ = std::max(barWidth_, bar.size());
    fmt::print(stderr, "\r{:<{}}", bar, barWidth_);
}

void Console::clearBar() {
    if (barWidth_ > 0)
        fmt::print(stderr, "\r{:<{}}\r", "", barWidth_);
    barWidth_ = 0;
}

std::string withCommas(std::uint64_t count) {
    return count < 1000 ? std::to_string(count)
                        : fmt::format("{},{:03}", withCommas(count / 1000), count % 1000);
}

void warnOfNumberedSources(const std::vector<std::string>& sources, Console& console) {
    const auto withoutDigits = [](std::string source) {
        std::erase_if(source, [](char letter) { return letter >= '0' && letter <= '9'; });
        return source;
    };
    // Numbered .stipple files are parts to be joined.
    if (sources.size() >= 3 && sources[0] != sources[1] && !sources[0].ends_with(".stipple") &&
        std::ranges::count(sources, withoutDigits(sources[0]), withoutDigits) == std::ssize(sources))
        console.warn(
            fmt::format("these {} numbered sources are merged into one scene; if they are the frames of a "
                        "clip, name their folder or a pattern such as frame_%04d.ply instead",
                        sources.size()));
}

} // namespace stipple::cli
