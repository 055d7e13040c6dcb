#pragma once

#include "load/tree_source.hpp"

namespace stipple::inline loading {

/// Cooks a source without levels into a .stipple in the cache folder, unless an earlier call has, and opens
/// that. Throws at once if the folder's disk is too small.
std::shared_ptr<TreeSource> withBuiltLevels(const std::string& source, const ReadOptions& options,
                                            const Job& job);

} // namespace stipple::inline loading
