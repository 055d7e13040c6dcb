#pragma once

#include "formats/json.hpp"

#include <stipple/geometry.hpp>

namespace stipple::inline formats {

/// Returns the "translation", "rotation" and "scale" of a glTF node or of a scene file's entity.
Transform parseNodeTransform(const Json& node);

/// Returns the affine part of a 4x4 matrix that is stored column after column.
template <typename T>
Transform transformOfColumns(const std::array<T, 16>& m) {
    return {{{{m[0], m[4], m[8]}, {m[1], m[5], m[9]}, {m[2], m[6], m[10]}}}, {m[12], m[13], m[14]}};
}

} // namespace stipple::inline formats
