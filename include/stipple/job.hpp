#pragma once

#include <stipple/access.hpp>

#include <functional>
#include <string>
#include <string_view>

namespace stipple {

struct Progress {
    std::string_view phase; ///< A word for people, such as "read".
    double fraction = 0;    ///< Of the whole call, 0 to 1. Never goes backwards.
};

/// How a long call is watched and steered. Callbacks run one at a time, on any of the call's threads.
struct JobControl {
    /// The most threads to use; 0 is one per core. Results do not depend on it.
    int threads = 0;

    std::function<void(const Progress&)> onProgress;

    /// Told of what was dropped, clamped or guessed.
    std::function<void(const std::string&)> onWarning;

    /// Polled often. Once it returns true the call throws ErrorKind::cancelled and leaves no output.
    std::function<bool()> isCancelled;

    AccessOptions access;
};

} // namespace stipple
