#pragma once

#include "gpu/device.hpp"
#include "render/frame_data.h"
#include "render/tuning.hpp"

#include <optional>
#include <string_view>
#include <vector>

namespace stipple {

struct Pass {
    std::string_view name;
    const gpu::Kernel* kernel;

    /// The queue whose items each get a workgroup. Without one the host knows the count, in `groups`.
    std::optional<std::uint32_t> queue;
    std::uint32_t groups = 0;

    /// Whether it adds to any queue.
    bool enqueues = false;
};

/// The frame's passes in order. Each needs all before it to have finished.
std::vector<Pass> passesFor(gpu::Device& device, const Tuning& tuning, const shader::Frame& frame,
                            bool depth);

} // namespace stipple
