#pragma once

#include "formats/json.hpp"

#include <stipple/geometry.hpp>

namespace stipple {

/// The "translation", "rotation" and "scale" of a glTF node or of a scene file's entity.
Transform parseNodeTransform(const Json& node);

} // namespace stipple
