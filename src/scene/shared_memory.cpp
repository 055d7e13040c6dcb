#include "scene/shared_memory.hpp"

#include "core/fail.hpp"
#include "gpu/device.hpp"

namespace stipple {

SharedMemory::SharedMemory(const Device& device, std::uint64_t bytes) {
    if (bytes == 0)
        fail(ErrorKind::invalidArgument, "shared memory cannot be empty");
    state_ = std::make_shared<State>(State{device.gpu_, {*device.gpu_, bytes, gpu::Memory::exported}});
}

std::uint64_t SharedMemory::size() const {
    return state_->buffer.size();
}

SharedMemory::Export SharedMemory::makeExport() const {
    const auto [descriptor, bytes, type] = state_->buffer.exportAllocation(*state_->device);
    return {descriptor, bytes, state_->device->traits().uuid, type};
}

} // namespace stipple
