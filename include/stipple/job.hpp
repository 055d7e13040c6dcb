#pragma once

#include <stipple/access.hpp>

#include <functional>
#include <string>
#include <string_view>

namespace stipple {

struct Progress {
    std::string_view phase; ///< The phase is a word to show to people, such as "read".
    double fraction = 0;    ///< The fraction of the whole call runs from 0 to 1, and never falls.
};

/// A JobControl lets the caller watch and steer a long call. Callbacks run one at a time, on any of the
/// call's threads.
struct JobControl {
    /// The call uses at most this many threads; 0 is one per core. Results do not depend on it.
    int threads = 0;

    std::function<void(const Progress&)> onProgress;

    /// This callback is told of what was dropped, clamped or guessed.
    std::function<void(const std::string&)> onWarning;

    /// The call polls this often. Once it returns true the call throws ErrorKind::cancelled and leaves no
    /// output.
    std::function<bool()> isCancelled;

    AccessOptions access;
};

} // namespace stipple
