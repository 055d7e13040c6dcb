#pragma once

#include "formats/capture.hpp"
#include "formats/json.hpp"

namespace stipple::inline formats {

/// Adds to the capture's comments what the "asset" of a glTF or SOG says of its author and licence.
void addCredits(const Json& asset, Capture& capture);

/// Returns the text so that a page shows it as it is.
std::string asHtml(const std::string& text);

} // namespace stipple::inline formats
