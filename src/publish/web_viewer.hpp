#pragma once

#include <optional>
#include <string_view>

namespace stipple::inline publishing {

/// A WebViewer holds the texts of the files that every published site has.
struct WebViewer {
    std::string_view page;
    std::string_view script;
    std::string_view style;
    std::string_view licence;
    std::string_view notices;
};

/// Returns nothing if the build could not get the viewer.
std::optional<WebViewer> webViewer();

} // namespace stipple::inline publishing
