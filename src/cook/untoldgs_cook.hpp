#pragma once

#include "cook/losses.hpp"
#include "cook/workspace.hpp"
#include "formats/splat_reader.hpp"
#include "io/output_set.hpp"

#include <stipple/cook.hpp>

namespace stipple::inline cooking {

inline constexpr FormatLimits kUntoldgsLimits{
    .maxShDegree = 3, .flagsAntialiasing = true, .storesLabels = true, .maxDc = 0.5F / kShDc, .maxSh = 1};

/// Throws ErrorKind::invalidArgument, saying which option is wrong.
void checkCookOptions(const CookOptions& options);

/// Writes the splats, which have no origin and a degree of at most 3, as `path` or as tiers named after it.
/// Applies the options from `tiers` on but for `memory`, and records `transform`. Fills in the report from
/// `shDegree` on.
CookReport writeUntoldgs(std::unique_ptr<SplatReader> reader, OutputSet& outputs, const std::string& path,
                         const CookOptions& options, const Workspace& workspace, const Job& job);

} // namespace stipple::inline cooking
