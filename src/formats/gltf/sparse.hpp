#pragma once

#include "io/byte_source.hpp"

namespace stipple::inline formats::gltf {

/// Holds the items that a sparse accessor replaces.
struct Replacements {
    /// The indices must ascend, and name items that the accessor has.
    std::vector<std::uint32_t> indices;

    /// The source holds an item of `itemSize` bytes for each index, with no gaps.
    ByteSourcePtr values;
    std::size_t itemSize = 0;
};

/// Returns the `size` bytes of `base`, or zeros if that is null, with those items replaced as they are read.
/// Items start `stride` bytes apart.
ByteSourcePtr withReplacements(ByteSourcePtr base, std::uint64_t size, std::size_t stride,
                               Replacements replacements);

} // namespace stipple::inline formats::gltf
