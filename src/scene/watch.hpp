#pragma once

#include "select/chunk_tree.hpp"

#include <stipple/error.hpp>
#include <stipple/view.hpp>

// What streaming by distance needs to know of views, and tells them.

namespace stipple {

/// As one view sees it.
struct Outlook {
    /// Whether anything that it can see is still to be loaded.
    bool isWaiting = false;

    /// Why something that it can see is not.
    std::optional<Error> failure;
};

std::vector<Camera> camerasOf(std::span<const Eye> eyes);

/// 0 within it.
double distanceBetween(const Vec3& point, const Bounds& box);

class Sight {
public:
    explicit Sight(std::span<const Camera> cameras);

    bool reaches(const Bounds& box) const;

private:
    glm::dvec3 origin_;
    std::vector<Frustum> frusta_;
};

} // namespace stipple
