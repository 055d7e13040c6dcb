#pragma once

#include "select/chunk_tree.hpp"

#include <stipple/error.hpp>
#include <stipple/view.hpp>

#include <chrono>

// What streaming by distance needs to know of views, and tells them.

namespace stipple::inline scene {

/// Where a view is.
struct Watch {
    const void* view;
    std::span<const Eye> eyes;

    /// For a still, when it was asked for.
    std::optional<std::chrono::steady_clock::time_point> stillSince;
};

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

    /// The ball is relative to the origin.
    bool reaches(const Ball& ball) const { return overlapOf(frusta_, ball) != Overlap::none; }
    const glm::dvec3& origin() const { return origin_; }

private:
    glm::dvec3 origin_;
    std::vector<Frustum> frusta_;
};

} // namespace stipple::inline scene
