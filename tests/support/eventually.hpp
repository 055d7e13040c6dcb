#pragma once

#include <chrono>
#include <functional>
#include <thread>

namespace stipple::test {

/// Polls for up to a minute.
inline bool eventually(const std::function<bool()>& holds,
                       std::chrono::milliseconds pause = std::chrono::milliseconds(1)) {
    for (const auto end = std::chrono::steady_clock::now() + std::chrono::minutes(1);
         std::chrono::steady_clock::now() < end; std::this_thread::sleep_for(pause))
        if (holds())
            return true;
    return false;
}

} // namespace stipple::test
