#pragma once

#include <string>
#include <vector>

// These are two signs that a list of paths is all sources, and that the output which should end it was
// forgotten.

namespace stipple::inline formats {

/// Returns whether two paths differ only in their numbers, as scan2.ply and scan3.ply do.
bool areNumberedAlike(std::string first, std::string second);

/// Returns whether a shell would make just this list of a pattern with one star, such as *.ply or
/// */meta.json.
bool isExpansionOfPattern(const std::vector<std::string>& paths);

} // namespace stipple::inline formats
