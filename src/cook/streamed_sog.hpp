#pragma once

#include "cook/workspace.hpp"
#include "formats/format_limits.hpp"
#include "formats/splat_reader.hpp"
#include "io/output_set.hpp"

namespace stipple::inline cooking {

struct StreamedSogOptions {
    /// Each level has half the splats of the one before. 0 chooses their number by the size of the scene.
    int levels = 0;

    int effort = 2;
    int sogVersion = 2;
};

FormatLimits streamedSogLimits(int sogVersion);

/// Writes the index `path` and, in folders beside it, the SOGs of every level and of the environment.
/// What is left over of an earlier Streamed SOG at that path is removed.
void writeStreamedSog(SplatReader& reader, OutputSet& outputs, const std::string& path,
                      const StreamedSogOptions& options, const Workspace& workspace, const Job& job);

} // namespace stipple::inline cooking
