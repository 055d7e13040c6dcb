#pragma once

#include <filesystem>
#include <optional>

namespace stipple::viewer {

/// Returns the file of a sans-serif font that this system has, with Latin, Greek and Cyrillic letters.
std::optional<std::filesystem::path> findFontFile();

} // namespace stipple::viewer
