#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <tuple>
#include <utility>

namespace stipple::gpu {

class Device;

enum class Memory {
    device,   ///< For shaders.
    shared,   ///< For shaders on both queues.
    exported, ///< For shaders, and for other APIs on the same device.
    host,     ///< Mapped, for copies to the device and small ones from it.
    readback, ///< Mapped, for large copies from the device. Read it through Buffer::readBack().
};

/// Returns whether a buffer is worth keeping for a need that may change in every frame.
constexpr bool stillServes(std::uint64_t held, std::uint64_t needed) {
    return needed <= held && held <= 4 * needed;
}

/// A Buffer has an allocation of its own. Copies share it, and one copy must outlive the commands that use
/// it.
class Buffer {
public:
    /// Makes an empty buffer, whose size and address are 0.
    Buffer() = default;
    Buffer(const Device& device, std::uint64_t bytes, Memory memory);

    std::uint64_t size() const { return handles_ ? size_ : 0; }

    /// Returns the buffer's device address.
    std::uint64_t address() const { return handles_ ? address_ : 0; }

    /// Returns the bytes of a host buffer.
    std::span<std::byte> mapped() const { return {mapped_, size()}; }

    /// Returns the bytes of a readback buffer, once the commands that wrote them have ended.
    std::span<const std::byte> readBack() const;

    /// Returns a new file descriptor of an exported buffer's allocation, and the size and memory type of that
    /// allocation.
    std::tuple<int, std::uint64_t, std::uint32_t> exportAllocation(const Device& device) const;

    struct Handles;
    const Handles& handles() const { return *handles_; }

private:
    std::shared_ptr<Handles> handles_;
    std::uint64_t size_ = 0;
    std::uint64_t address_ = 0;
    std::byte* mapped_ = nullptr;
};

} // namespace stipple::gpu
