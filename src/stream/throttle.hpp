#pragma once

#include <algorithm>
#include <cstdint>

namespace stipple::inline stream {

/// Measures how fast a clip's batches come, and says how much may be under way. What has been sent cannot be
/// overtaken, so a long queue would bring every part after its moment. As in BBR (Cardwell et al., 2016), the
/// window follows the rate of delivery and the shortest round trip.
class Throttle {
public:
    std::uint64_t window() const { return static_cast<std::uint64_t>(window_); }

    /// Returns how many seconds a batch has lately taken.
    double latency() const { return latency_; }

    /// Counts the bytes that have come.
    std::uint64_t delivered() const { return delivered_; }

    /// A batch took `seconds`, and was sent when `deliveredBefore` bytes had come.
    void noteArrival(std::uint64_t bytes, std::uint64_t deliveredBefore, double seconds) {
        seconds = std::max(seconds, kShortest);
        delivered_ += bytes;
        // The shortest trip is forgotten slowly, since a route may change.
        shortest_ = std::min(shortest_ * 1.002, seconds);
        latency_ += (seconds - latency_) * kWeight;
        const double target = shortest_ + kQueueSeconds;
        const double fitting = static_cast<double>(delivered_ - deliveredBefore) * target / seconds;
        // A quick batch may have had the link to itself, and then says too little of its rate.
        window_ = seconds < target ? std::max(window_, fitting)
                                   : std::max(window_ + (fitting - window_) * kWeight, kLeastWindow);
    }

    /// A batch was given up after `seconds`, which tells something only if that was long.
    void noteGivingUp(std::uint64_t deliveredBefore, double seconds) {
        if (seconds > std::max(latency_, shortest_ + kQueueSeconds))
            noteArrival(0, deliveredBefore, seconds);
    }

private:
    static constexpr double kQueueSeconds = 0.15;
    static constexpr double kShortest = 1e-3;
    static constexpr double kWeight = 0.25;
    static constexpr double kLeastWindow = 64 << 10;

    double window_ = 512 << 10;
    double shortest_ = 1;
    double latency_ = 0;
    std::uint64_t delivered_ = 0;
};

} // namespace stipple::inline stream
