#pragma once

#include <glm/vec3.hpp>

namespace stipple::inline core {

/// The centres of some splats, and the farthest that any is visible from its own.
struct Extent {
    glm::vec3 low{0};
    glm::vec3 high{0};
    float reach = 0;
};

} // namespace stipple::inline core
