#pragma once

#include "gpu/buffer.hpp"

#include <stipple/shared_memory.hpp>

namespace stipple {

struct SharedMemory::State {
    std::shared_ptr<gpu::Device> device;
    gpu::Buffer buffer;
};

} // namespace stipple
