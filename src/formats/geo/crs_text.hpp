#pragma once

#include <optional>
#include <string>
#include <string_view>

// These functions read the text of coordinate systems. None needs PROJ, and any text is safe.

namespace stipple::inline formats {

/// Returns the text on one line if it has the form of a code such as "EPSG:32633+5773", of a PROJ string or
/// of WKT. A code comes in upper case.
std::optional<std::string> crsDefinitionIn(std::string_view text);

/// Returns the system that a comment such as "CRS: EPSG:32633" or "epsg 32633" states.
std::optional<std::string> crsStatedBy(std::string_view comment);

} // namespace stipple::inline formats
