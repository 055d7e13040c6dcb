#include "cuda.hpp"

#include <stipple/error.hpp>

#include <dlfcn.h>
#include <unistd.h>

#include <algorithm>
#include <string>
#include <utility>

namespace stipple::python {
namespace {

// These two have the layouts of CUDA_EXTERNAL_MEMORY_HANDLE_DESC and CUDA_EXTERNAL_MEMORY_BUFFER_DESC.

struct ExternalHandle {
    int type = 1; ///< Type 1 is an opaque file descriptor.
    alignas(8) std::array<int, 4> handle{};
    std::uint64_t bytes = 0;
    std::array<unsigned, 17> flagsAndReserved{};
};

struct ExternalBuffer {
    std::uint64_t offset = 0;
    std::uint64_t bytes = 0;
    std::array<unsigned, 17> flagsAndReserved{};
};

/// Calls a function of CUDA's driver, and returns its status.
template <typename... Arguments>
int tryCuda(const char* name, Arguments... arguments) {
    constexpr int kNotFound = 500;
    static void* const driver = dlopen("libcuda.so.1", RTLD_NOW);
    void* const function = driver ? dlsym(driver, name) : nullptr;
    return function ? reinterpret_cast<int (*)(Arguments...)>(function)(arguments...) : kNotFound;
}

void check(int status, const std::string& call) {
    constexpr int kOutOfMemory = 2;
    if (status == 0)
        return;
    const char* reason = "there is no CUDA driver";
    tryCuda("cuGetErrorString", status, &reason);
    throw Error(status == kOutOfMemory ? ErrorKind::limit : ErrorKind::device,
                "frames cannot be handed to CUDA: " + std::string(reason ? reason : "it failed") + " (" +
                    call + ")");
}

template <typename... Arguments>
void callCuda(const char* name, Arguments... arguments) {
    check(tryCuda(name, arguments...), name);
}

/// Makes a context the thread's own for as long as it lives.
struct Current {
    explicit Current(void* context) : isPushed(tryCuda("cuCtxPushCurrent_v2", context) == 0) {}
    ~Current() {
        if (void* popped = nullptr; isPushed)
            tryCuda("cuCtxPopCurrent_v2", &popped);
    }

    const bool isPushed;
};

int ordinalOf(const std::array<std::uint8_t, 16>& uuid) {
    int count = 0;
    callCuda("cuDeviceGetCount", &count);
    for (int ordinal = 0; ordinal < count; ++ordinal) {
        std::array<std::uint8_t, 16> own{};
        callCuda("cuDeviceGetUuid_v2", own.data(), ordinal);
        if (own == uuid)
            return ordinal;
    }
    throw Error(ErrorKind::device, "frames cannot be handed to CUDA: it does not have the device that draws");
}

SharedMemory sharedWithCuda(const Device& device, std::uint64_t bytes) {
    callCuda("cuInit", 0U);
    return {device, bytes};
}

} // namespace

CudaMemory::CudaMemory(const Device& device, std::uint64_t bytes) : shared_(sharedWithCuda(device, bytes)) {
    const SharedMemory::Export exported = shared_.makeExport();
    try {
        ordinal_ = ordinalOf(exported.deviceUuid);
        callCuda("cuDevicePrimaryCtxRetain", &context_, ordinal_);
        const Current current(context_);
        const ExternalHandle handle{.handle = {exported.descriptor}, .bytes = exported.bytes};
        callCuda("cuImportExternalMemory", &imported_, &handle);
        const ExternalBuffer whole{.bytes = exported.bytes};
        callCuda("cuExternalMemoryGetMappedBuffer", &pointer_, imported_, &whole);
    } catch (...) {
        if (!imported_)
            close(exported.descriptor);
        release();
        throw;
    }
}

CudaMemory::~CudaMemory() {
    release();
}

/// The driver may have shut down by now, so its failures are ignored.
void CudaMemory::release() {
    if (!context_)
        return;
    if (const Current current(context_); imported_) {
        tryCuda("cuCtxSynchronize");
        tryCuda("cuMemFree_v2", pointer_);
        tryCuda("cuDestroyExternalMemory", imported_);
    }
    tryCuda("cuDevicePrimaryCtxRelease_v2", ordinal_);
}

void CudaMemory::waitForCuda() const {
    const Current current(context_);
    callCuda("cuCtxSynchronize");
}

std::vector<std::shared_ptr<const CudaMemory>> CudaPool::take(const std::vector<std::uint64_t>& sizes) {
    std::unique_lock lock(mutex_);
    std::vector<std::unique_ptr<const CudaMemory>> kept = std::exchange(kept_, {});
    lock.unlock();
    std::vector<std::unique_ptr<const CudaMemory>> found;
    for (const std::uint64_t bytes : sizes) {
        const auto same = std::ranges::find_if(
            kept, [&](const auto& memory) { return memory && memory->shared().size() == bytes; });
        found.push_back(same == kept.end() ? nullptr : std::move(*same));
    }
    kept.clear();

    const auto giveBack = [pool = weak_from_this()](const CudaMemory* dropped) {
        std::unique_ptr<const CudaMemory> memory(dropped);
        if (const std::shared_ptr<CudaPool> alive = pool.lock(); alive && memory) {
            const std::scoped_lock keeping(alive->mutex_);
            alive->kept_.push_back(std::move(memory));
        }
    };
    std::vector<std::shared_ptr<const CudaMemory>> taken;
    for (std::size_t i = 0; i < sizes.size(); ++i) {
        if (found[i])
            found[i]->waitForCuda();
        else if (sizes[i] > 0)
            found[i] = std::make_unique<CudaMemory>(device_, sizes[i]);
        taken.emplace_back(found[i].release(), giveBack);
    }
    return taken;
}

} // namespace stipple::python
