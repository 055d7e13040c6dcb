#pragma once

#include "io/byte_source.hpp"

#include <stipple/camera.hpp>

namespace stipple::inline formats {

/// As readCameras.
std::vector<Camera> parseCameras(const ByteSource& source);

} // namespace stipple::inline formats
