#pragma once

#include <string>
#include <vector>

// Two signs that a list of paths is all sources, and that the output which should end it was forgotten.

namespace stipple::inline formats {

/// Whether two paths differ only in their numbers, as scan2.ply and scan3.ply do.
bool areNumberedAlike(std::string first, std::string second);

/// Whether a shell would make just this list of a pattern with one star, such as *.ply or */meta.json.
bool isExpansionOfPattern(const std::vector<std::string>& paths);

} // namespace stipple::inline formats
