#pragma once

#include "render/passes.hpp"

#include <span>

// These functions estimate a frame's work, in the units of gpu::Pacing. A frame that may be too much for one
// submission is run in slices. No workgroup waits for another, so the picture is the same.

namespace stipple::inline render {

/// Returns the work of a frame that fills its working set.
std::uint64_t mostWorkOf(const shader::Frame& frame);

/// Returns the work of a sweep that has ended with these queues.
std::uint64_t workDoneIn(const shader::Frame& frame, std::span<const shader::Queue> queues);

/// Returns whether the pass's work grows with the splats or pairs. The others go by chunks and bins, which
/// are far fewer.
bool isHeavy(const Pass& pass);

/// A pass's workgroups are laid out in rows, as groupIndex() numbers them. The last row may have some to
/// spare.
struct Slices {
    std::uint32_t rowLength = 0;
    std::uint32_t rows = 0;
    std::uint32_t rowsPerSlice = 0;
    std::uint64_t workPerSlice = 0;
};

/// Cuts the heavy pass that takes its items from `queue`. The queues must be as that pass will find them.
Slices slicesOf(std::uint32_t queue, const shader::Frame& frame, std::span<const shader::Queue> queues,
                std::uint64_t allowance);

} // namespace stipple::inline render
