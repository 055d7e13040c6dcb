#pragma once

#include "formats/json.hpp"

namespace stipple::inline formats::tiles3d {

/// Returns the name, from the entry tileset, of a URI that stands at `place` in the file of name `file`.
std::string nameOf(const std::string& uri, const std::string& file, const Json& place);

/// Returns whether a content is an external tileset. The standard leaves that to its bytes, but no writer
/// gives one another ending, and a look at each would double the requests.
bool namesTileset(const std::string& name);

} // namespace stipple::inline formats::tiles3d
