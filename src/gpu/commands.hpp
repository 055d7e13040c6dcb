#pragma once

#include "gpu/buffer.hpp"
#include "gpu/device.hpp"
#include "gpu/image.hpp"

#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

struct VkCommandBuffer_T;

namespace stipple::gpu {

struct Location {
    const Buffer& buffer;
    std::uint64_t offset = 0;
};

struct CopyRegion {
    std::uint64_t from;
    std::uint64_t to;
    std::uint64_t bytes;
};

/// An area is measured in pixels.
struct Area {
    int x = 0;
    int y = 0;
    std::uint32_t width = 0;
    std::uint32_t height = 0;
};

struct TriangleState {
    bool isDoubleSided = false;
    bool isMirrored = false;
    bool writesDepth = true;
};

/// Commands wraps a command buffer that is recorded, run and recorded again.
class Commands {
public:
    static constexpr std::uint32_t kMaxTimestamps = 64;

    explicit Commands(const Device& device, Queue queue = Queue::compute);
    Commands(const Commands&) = delete;
    Commands& operator=(const Commands&) = delete;

    /// Starts a recording, which sees everything that earlier ones wrote. The previous recording must have
    /// ended on the device. With `applications` it goes into that command buffer, which the application
    /// submits.
    void begin(VkCommandBuffer_T* applications = nullptr);

    /// Continues the recording in another of the application's command buffers.
    void continueIn(VkCommandBuffer_T* applications);

    /// Keeps the buffer alive until the recording's results are taken.
    void keep(const Buffer& buffer) { kept_.push_back(buffer); }

    /// Gives later kernels the `bytes` that start at `at` as their uniform block.
    void bindUniforms(Location at, std::uint64_t bytes);

    /// bindImage() and push() are for kernels with push constants. An image without a sampling is
    /// bound for storage.
    void bindImage(const ImageView& image, const std::optional<Sampling>& sampling = Sampling{});

    template <typename Constants>
    void push(const Constants& constants) {
        static_assert(sizeof constants <= kMaxConstantBytes);
        pushBytes(std::as_bytes(std::span(&constants, 1)));
    }

    void copy(Location from, Location to, std::uint64_t bytes);
    void copy(const Buffer& from, const Buffer& to, std::span<const CopyRegion> regions);
    void clear(Location at, std::uint64_t bytes);

    /// Copies the first bytes of a buffer that the host has finished writing. A small amount goes inline in
    /// the command buffer, which spares the device a read of the host's memory.
    void upload(const Buffer& staged, const Buffer& to, std::uint64_t bytes);

    void dispatch(const Kernel& kernel, std::uint32_t groupsX, std::uint32_t groupsY = 1);
    void dispatchIndirect(const Kernel& kernel, Location groupCounts);

    /// Dispatches workgroups that groupIndex() numbers from `first` on.
    void dispatchFrom(const Kernel& kernel, std::uint32_t first, std::uint32_t groupsX,
                      std::uint32_t groupsY);

    /// Copies rows without gaps into an area of one layer of the application's image.
    void copyToImage(Location pixels, const ImageLayer& target, const Area& area);

    /// Uploads the texture's pixels and generates its mip levels.
    void fill(const Image& texture, Location pixels);

    /// Clears an area of both images to zeros, and limits drawing to that area.
    void beginDrawing(const Kernel& kernel, const Image& color, const Image& depth, const Area& area);
    void drawTriangles(Location indices, std::uint32_t indexCount, const TriangleState& state);

    /// Copies the area's colours out. The depth can then be sampled.
    void endDrawing(const Image& color, const Image& depth, const Area& area, Location pixels);

    /// Draws one triangle over an area of the application's image, whose VkFormat is of colour or of depth.
    void cover(const Kernel& kernel, const ImageView& target, int format, const Area& area);

    enum class Work {
        any,
        transfer,
        compute,
        /// The work is compute, and also reads the group counts of indirect dispatches. Waiting for that read
        /// takes twice as long.
        indirectCompute,
    };

    /// Later work of one kind waits for earlier work of another, and sees what it wrote. Kernels see in their
    /// uniform blocks what transfers wrote, but not what other kernels did.
    void barrier(Work before, Work after);

    /// Notes the time at which everything recorded so far is done.
    void timestamp();

    /// Returns whether the queue can write timestamps. If it cannot, the last time is that which the host has
    /// seen pass since it submitted the recording, and the others are 0. All are 0 in the application's
    /// command buffers.
    bool hasTimestamps() const;

    /// Lets the host see what was copied to its buffers. Submits the recording, unless it is the
    /// application's.
    void submit();

    /// Waits for what was submitted, and returns its results. Throws if the device is lost or does not answer
    /// in time, and so does all later work on that device.
    std::vector<double> wait();

    /// Runs what has been recorded so far and waits for it. The recording, which must not be the
    /// application's, then goes on with its timestamps and buffers, but with nothing bound.
    void flush();

    /// Returns the milliseconds from the first timestamp to each one. The recording must have ended on the
    /// device.
    std::vector<double> takeResults();

    void run() {
        submit();
        wait();
    }

    struct Handles;

private:
    void pushBytes(std::span<const std::byte> bytes);
    void startBuffer(VkCommandBuffer_T* applications);
    void waitForFence();

    const Device& device_;
    Queue queue_;
    std::shared_ptr<Handles> handles_;
    std::vector<Buffer> kept_;
    std::uint32_t timestampCount_ = 0;
    std::optional<std::chrono::steady_clock::time_point> firstSubmitted_;
    bool wasBrief_ = false;
};

} // namespace stipple::gpu
