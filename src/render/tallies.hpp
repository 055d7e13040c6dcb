#pragma once

#include "render/shared/frame.h"

#include <stipple/stats.hpp>

#include <array>

namespace stipple::inline render {

using Tallies = std::array<std::uint64_t, shader::kTallyCount>;

inline std::uint64_t pairsIn(const Tallies& tallies) {
    return tallies[shader::kWantedPairs] + tallies[shader::kWantedPairs + 1];
}

/// Returns what a finished frame's tallies say. Times and memory are left to the caller.
FrameStats statsOf(const Tallies& tallies, const shader::Frame& frame);

} // namespace stipple::inline render
