#pragma once

#include "formats/sog/meta.hpp"

namespace stipple::inline formats {

/// A run is a range of consecutive splats of a SOG.
struct SogRun {
    std::uint64_t offset = 0;
    std::uint64_t count = 0;
};

/// The images are in the order of SogMeta::images.
using SogImages = std::array<std::vector<std::array<std::uint8_t, 4>>, SogMeta::kLabels + 1>;

/// Takes 20 bytes a splat, or 24 with SH. `source` is the meta.json.
std::shared_ptr<const SogImages> decodeSogImages(const ByteSource& source, const SogMeta& meta, bool withSh);

/// Reads the given runs in turn, or every splat if there are none. Unless they are given, the images are
/// decoded on the first read.
std::unique_ptr<SplatReader> openSog(ByteSourcePtr source, SogMeta meta, const ReadOptions& options,
                                     std::vector<SogRun> runs = {},
                                     std::shared_ptr<const SogImages> images = {});

} // namespace stipple::inline formats
