#pragma once

#include "godot.hpp"

namespace stipple::godot {

/// Returns the methods of StippleNative, which only the add-on's own scripts call.
std::map<std::string, Method>& methods();

} // namespace stipple::godot
