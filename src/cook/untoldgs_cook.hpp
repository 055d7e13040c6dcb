#pragma once

#include "cook/workspace.hpp"
#include "formats/splat_reader.hpp"
#include "io/output_set.hpp"

#include <stipple/cook.hpp>

#include <span>

namespace stipple {

/// Throws ErrorKind::invalidArgument, saying which option is wrong.
void checkCookOptions(const CookOptions& options);

/// Writes the splats, which have no origin and a degree of at most 3, as `path` or as tiers named after it.
/// Applies the options from `tiers` on but for `memory`, and records `transform`. Tiers that an earlier cook
/// to this path left over are removed, unless one is among `sources`. Fills in the report from `shDegree` on.
CookReport writeUntoldgs(std::unique_ptr<SplatReader> reader, OutputSet& outputs, const std::string& path,
                         std::span<const std::string> sources, const CookOptions& options,
                         const Workspace& workspace, const Job& job);

} // namespace stipple
