#include "gpu/pacing.hpp"

#include "gpu/device.hpp"

#include <algorithm>

namespace stipple::gpu {
namespace {

constexpr double kAimedMs = 100;

/// Shorter work may have been held up by its fixed costs or by other programs, so it proves no slowness.
constexpr double kTellingMs = 250;

/// A shorter time is within the error of some devices' clocks.
constexpr double kShortestMs = 0.05;

/// Less work at a time would leave even a small GPU partly idle.
constexpr std::uint64_t kLeastAllowance = 1 << 20;

/// The first allowance suits a GPU that is 400 times slower than an H100.
constexpr std::uint64_t kFirstAllowance = 4 << 20;

/// Vulkan does not tell a GPU's speed, but that of a discrete one goes roughly with its memory.
constexpr std::uint64_t kMemoryBytesPerUnit = 512;

std::uint64_t firstAllowanceOf(const DeviceTraits& device) {
    return std::max(kFirstAllowance, device.isIntegrated ? 0 : device.memoryBytes / kMemoryBytesPerUnit);
}

} // namespace

Pacing::Pacing(const DeviceTraits& device)
    : isWatched_(!device.isSoftware), allowance_(isWatched_ ? firstAllowanceOf(device) : UINT64_MAX) {}

void Pacing::noteTime(std::uint64_t work, double milliseconds) {
    const auto shown = static_cast<std::uint64_t>(static_cast<double>(work) * kAimedMs /
                                                  std::max(milliseconds, kShortestMs));
    if (isWatched_ && (shown > allowance_ || milliseconds >= kTellingMs))
        allowance_ = std::max(shown, kLeastAllowance);
}

} // namespace stipple::gpu
