#pragma once

#include "io/resource.hpp"

namespace stipple::inline io {

struct RangeToRead {
    std::uint64_t offset;
    std::span<std::uint8_t> into;
};

/// Reads ranges in few requests: those of a remote file are joined across small gaps. Leaves them sorted.
void gather(const Resource& file, std::span<RangeToRead> ranges, const Job& job);

} // namespace stipple::inline io
