#pragma once

#include <glm/common.hpp>
#include <glm/vec3.hpp>

namespace stipple::inline core {

/// An extent is a box around some splats' centres. No splat is visible beyond `reach` from its own centre.
struct Extent {
    glm::vec3 low{0};
    glm::vec3 high{0};
    float reach = 0;

    /// The corners are halved first, so that no finite box overflows.
    glm::vec3 centre() const { return low / 2.0F + high / 2.0F; }
    glm::vec3 half() const { return high / 2.0F - low / 2.0F; }
};

inline Extent joined(const Extent& a, const Extent& b) {
    return {glm::min(a.low, b.low), glm::max(a.high, b.high), glm::max(a.reach, b.reach)};
}

} // namespace stipple::inline core
