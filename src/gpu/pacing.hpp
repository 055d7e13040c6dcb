#pragma once

#include <atomic>
#include <cstdint>

namespace stipple::gpu {

struct DeviceTraits;

/// Pacing learns how much work a device may be given in one submission, since systems reset a GPU that takes
/// too long over one: Windows does after 2 s. A unit of work is about what it takes to project one splat.
/// Several threads may use it at once.
class Pacing {
public:
    /// Until it has timed some work it takes the device for a slow one of its kind.
    explicit Pacing(const DeviceTraits& device);

    /// Returns the work that the device is expected to do in a tenth of a second. The margin is wide because
    /// a unit takes several times as long in some scenes as in others.
    std::uint64_t allowance() const { return allowance_; }

    void noteTime(std::uint64_t work, double milliseconds);

private:
    bool isWatched_;
    std::atomic<std::uint64_t> allowance_;
};

} // namespace stipple::gpu
