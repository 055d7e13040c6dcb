#pragma once

#include "cook/workspace.hpp"
#include "formats/splat_reader.hpp"
#include "io/temp_file.hpp"

namespace stipple::inline cooking {

/// Cooks a stream of any length into a .stipple. `effort` is as in MergeOptions.
void writeDotStipple(SplatReader& reader, TempFile& file, int effort, const Workspace& workspace,
                     const Job& job);

} // namespace stipple::inline cooking
