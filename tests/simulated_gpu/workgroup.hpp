#pragma once

#include <cstdint>
#include <map>
#include <span>

namespace stipple::test {

struct Workgroup {
    std::uint32_t threads = 0;

    /// It includes the padding of std430, which is the most that Vulkan lets a driver add.
    std::uint32_t sharedBytes = 0;
};

/// Returns what a compute shader needs with these specialisation constants, by their ids. It throws
/// std::out_of_range if that depends on an instruction that it does not know.
Workgroup workgroupOf(std::span<const std::uint32_t> spirv,
                      const std::map<std::uint32_t, std::uint32_t>& constants);

} // namespace stipple::test
