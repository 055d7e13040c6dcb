#pragma once

#include <stipple/shared_memory.hpp>

#include <mutex>
#include <vector>

// CUDA's driver is opened when it is first wanted, so the package needs none to build or to run.

namespace stipple::python {

/// Vulkan draws into this memory, and CUDA reads it.
class CudaMemory {
public:
    /// Throws ErrorKind::device if there is no CUDA driver, or if that does not have the device.
    CudaMemory(const Device& device, std::uint64_t bytes);
    ~CudaMemory();
    CudaMemory(const CudaMemory&) = delete;
    CudaMemory& operator=(const CudaMemory&) = delete;

    /// Waits for the work of all CUDA streams, any of which may still be reading it.
    void waitForCuda() const;

    const SharedMemory& shared() const { return shared_; }
    std::uint64_t pointer() const { return pointer_; }
    int ordinal() const { return ordinal_; }

private:
    void release();

    SharedMemory shared_;
    int ordinal_ = 0;
    void* context_ = nullptr;
    void* imported_ = nullptr;
    std::uint64_t pointer_ = 0;
};

/// Keeps the memory of batches that Python has dropped for the next ones, since importing takes as long as
/// many frames.
class CudaPool : public std::enable_shared_from_this<CudaPool> {
public:
    explicit CudaPool(Device device) : device_(std::move(device)) {}

    /// Returns memory for each size that is not 0, and frees the rest of what it has kept.
    std::vector<std::shared_ptr<const CudaMemory>> take(const std::vector<std::uint64_t>& sizes);

private:
    const Device device_;
    std::mutex mutex_;
    std::vector<std::unique_ptr<const CudaMemory>> kept_;
};

} // namespace stipple::python
