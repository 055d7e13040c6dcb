#pragma once

#include "io/memory.hpp"

#include <cstdint>
#include <string>

namespace stipple::inline cooking {

/// A workspace says where a step of the cook may keep splats. No result depends on it.
struct Workspace {
    /// A memory of 0 stands for half of what is free.
    Workspace(std::uint64_t memoryBytes, std::string spillBeside)
        : memory(memoryBytes > 0 ? memoryBytes : freeMemory() / 2), beside(std::move(spillBeside)) {}

    /// Returns the workspace for each of two steps that hold splats at the same time.
    Workspace half() const { return {memory / 2 + 1, beside}; }

    std::uint64_t memory;

    /// What exceeds the memory spills to the disk that holds, or would hold, this file.
    std::string beside;
};

} // namespace stipple::inline cooking
