#pragma once

#include "gpu/buffer.hpp"
#include "gpu/device.hpp"

#include <cstdint>
#include <memory>
#include <vector>

namespace stipple::gpu {

/// A place in a buffer.
struct Location {
    const Buffer& buffer;
    std::uint64_t offset = 0;
};

struct CopyRegion {
    std::uint64_t from;
    std::uint64_t to;
    std::uint64_t bytes;
};

/// A command buffer that is recorded, run and recorded again.
class Commands {
public:
    static constexpr std::uint32_t kMaxTimestamps = 64;

    explicit Commands(const Device& device);
    ~Commands();

    /// Starts a recording, which sees everything that earlier ones wrote.
    void begin();

    /// Gives the recording's kernels the first `bytes` of `buffer` as their uniform block. Once a recording.
    void bindUniforms(const Buffer& buffer, std::uint64_t bytes);

    void copy(Location from, Location to, std::uint64_t bytes);
    void copy(const Buffer& from, const Buffer& to, std::span<const CopyRegion> regions);
    void clear(Location at, std::uint64_t bytes);

    void dispatch(const Kernel& kernel, std::uint32_t groupsX, std::uint32_t groupsY = 1);
    void dispatchIndirect(const Kernel& kernel, Location groupCounts);

    enum class Work {
        transfer,
        compute,
        /// Compute, and the reading of group counts for indirect dispatches. Waiting for that takes twice as
        /// long.
        indirectCompute,
    };

    /// Later work of one kind waits for earlier work of another, and sees what it wrote.
    void barrier(Work before, Work after);

    /// Notes the time at which everything recorded so far is done.
    void timestamp();

    void submit();

    /// Waits for what was submitted, then host buffers hold what was copied to them. Returns the milliseconds
    /// from the first timestamp to each one. Throws if the device does not answer in time.
    std::vector<double> wait();

    void run() {
        submit();
        wait();
    }

private:
    struct Handles;

    const Device& device_;
    std::unique_ptr<Handles> handles_;
    std::uint32_t timestampCount_ = 0;
};

} // namespace stipple::gpu
