#pragma once

#include <stipple/camera.hpp>

#include <optional>
#include <string>

namespace stipple {

/// What makes a camera unusable, if anything does.
std::optional<std::string> faultOf(const Camera& camera);

} // namespace stipple
