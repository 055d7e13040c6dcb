#pragma once

#include <span>
#include <string>

namespace stipple::inline io {

/// Joins arguments so that the C library of the program that gets them parts them again as they were.
std::wstring commandLineOf(std::span<const std::string> arguments);

} // namespace stipple::inline io
