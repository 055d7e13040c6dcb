#pragma once

#include "formats/sog_meta.hpp"

namespace stipple {

/// Consecutive splats of a SOG.
struct SogRun {
    std::uint64_t offset = 0;
    std::uint64_t count = 0;
};

/// Reads the given runs in turn, or every splat if there are none. `source` is the meta.json. The images are
/// decoded whole on the first read, which takes 20 bytes a splat, or 24 with SH.
std::unique_ptr<SplatReader> openSog(ByteSourcePtr source, SogMeta meta, const ReadOptions& options,
                                     std::vector<SogRun> runs = {});

} // namespace stipple
