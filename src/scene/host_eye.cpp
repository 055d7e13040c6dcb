// This file makes a camera from the matrices of a rasteriser.

#include "core/camera.hpp"
#include "core/fail.hpp"

#include <stipple/embedded_view.hpp>

#include <glm/gtc/type_ptr.hpp>

namespace stipple {

HostEye HostEye::fromMatrices(std::span<const float, 16> view, std::span<const float, 16> projection,
                              VkExtent2D size, const MatrixConventions& conventions) {
    glm::dmat4 rows = glm::transpose(glm::dmat4(glm::make_mat4(projection.data())));
    rows[1] *= conventions.flipsViewport ? -1 : 1;
    const bool isOrthographic = glm::dvec3(rows[3]) == glm::dvec3(0);
    rows /= isOrthographic ? rows[3].w : glm::length(glm::dvec3(rows[3]));

    // All three axes are in the view's frame.
    const glm::dvec3 forward =
        isOrthographic ? glm::dvec3(0, 0, conventions.isLeftHanded ? 1 : -1) : glm::dvec3(rows[3]);
    const glm::dvec2 shear(glm::dot(glm::dvec3(rows[0]), forward), glm::dot(glm::dvec3(rows[1]), forward));
    const glm::dvec3 right = glm::dvec3(rows[0]) - shear.x * forward;
    const glm::dvec3 down = glm::dvec3(rows[1]) - shear.y * forward;

    // Stored depth is along * z + offset, or under perspective along + offset / z.
    const double along = glm::dot(glm::dvec3(rows[2]), forward);
    if (glm::length(glm::dvec3(rows[2]) - along * forward) > 1e-6)
        fail(ErrorKind::invalidArgument, "the projection's near plane is oblique");
    const double offset = rows[2].w;
    const bool isReversed = isOrthographic ? along < 0 : offset > 0;
    const auto depthAt = [&](double stored) {
        if (isOrthographic)
            return (stored - offset) / along;
        // Rounding may put an infinite plane just behind the eye.
        return (stored - along) / offset > 0 ? offset / (stored - along) : Bounds::kInfinity;
    };

    const glm::dmat4 toWorld = glm::inverse(glm::dmat4(glm::make_mat4(view.data())));
    const glm::dvec2 half = glm::dvec2(size.width, size.height) / 2.0;
    const glm::dvec2 centre = ((isOrthographic ? glm::dvec2(rows[0].w, rows[1].w) : shear) + 1.0) * half;
    HostEye eye{{.width = static_cast<int>(size.width),
                 .height = static_cast<int>(size.height),
                 .fx = glm::length(right) * half.x,
                 .fy = glm::length(down) * half.y,
                 .cx = centre.x,
                 .cy = centre.y,
                 .position = toArray(glm::dvec3(toWorld[3])),
                 .rotation = toRows(glm::dmat3(toWorld) *
                                    glm::dmat3(glm::normalize(right), glm::normalize(down), forward)),
                 .projection = isOrthographic ? Projection::orthographic : Projection::perspective,
                 .nearPlane = depthAt(isReversed ? 1 : 0)},
                {.farPlane = depthAt(isReversed ? 0 : 1), .isReversed = isReversed}};

    // A camera's near plane must lie before it, and an orthographic one may stand anywhere on its axis.
    if (const double back = 1 - eye.camera.nearPlane; isOrthographic && eye.camera.nearPlane <= 0) {
        eye.camera.position = Transform{eye.camera.rotation, eye.camera.position}.apply(Vec3{0, 0, -back});
        eye.camera.nearPlane += back;
        eye.depth.farPlane += back;
    }
    if (const std::optional<std::string> fault = faultOf(eye.camera))
        fail(ErrorKind::invalidArgument, "the matrices make no usable camera: {}", *fault);
    return eye;
}

} // namespace stipple
