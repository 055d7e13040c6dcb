#include "core/camera.hpp"

#include "core/fail.hpp"
#include "core/math.hpp"

namespace stipple::inline core {
namespace {

std::array<double, 4> wholeOf(const Camera& camera) {
    return camera.uncropped.value_or(std::array<double, 4>{0, 0, 1.0 * camera.width, 1.0 * camera.height});
}

} // namespace

std::optional<std::string> faultOf(const Camera& camera) {
    if (camera.width < 1 || camera.height < 1 || camera.width > kMaxImageSide ||
        camera.height > kMaxImageSide)
        return fmt::format("its picture is {}x{}, and each side must be 1 to {} pixels", camera.width,
                           camera.height, kMaxImageSide);
    if (!allFinite(std::array{camera.fx, camera.fy, camera.cx.value_or(0), camera.cy.value_or(0),
                              camera.nearPlane}) ||
        !allFinite(wholeOf(camera)) || !allFinite(Transform{camera.rotation, camera.position}))
        return "it holds a number that is not finite";
    if (camera.fx <= 0 || camera.fy <= 0)
        return "its focal lengths must be positive";
    if (const auto [left, top, right, bottom] = wholeOf(camera); left >= right || top >= bottom)
        return "the picture that it is cropped from is empty";
    if (camera.nearPlane < 0)
        return "its near plane lies behind it";

    // The tolerance is loose enough for a matrix that was printed with three decimals.
    const glm::dmat3 rotation = toGlm(camera.rotation);
    const glm::dmat3 error = glm::transpose(rotation) * rotation - glm::dmat3(1);
    if (glm::length(error[0]) + glm::length(error[1]) + glm::length(error[2]) > 0.03)
        return "its rotation does not have perpendicular rows of length 1";
    return std::nullopt;
}

Lens lensOf(const Camera& camera) {
    constexpr double kJacobianMargin = 0.15;
    const glm::dvec2 size(camera.width, camera.height);
    const glm::dvec2 focal(camera.fx, camera.fy);
    const glm::dvec2 centre(camera.cx.value_or(size.x / 2), camera.cy.value_or(size.y / 2));
    const auto [left, top, right, bottom] = wholeOf(camera);
    const glm::dvec2 margin = kJacobianMargin * glm::dvec2(right - left, bottom - top);
    return {size, focal, centre, (glm::dvec2(left, top) - margin - centre) / focal,
            (glm::dvec2(right, bottom) + margin - centre) / focal};
}

glm::dmat3 worldToCamera(const Camera& camera) {
    return glm::inverse(toGlm(camera.rotation));
}

} // namespace stipple::inline core

namespace stipple {

void Camera::lookAt(const Vec3& eye, const Vec3& target, const Vec3& up) {
    const glm::dvec3 forward = glm::normalize(toGlm(target) - toGlm(eye));
    const glm::dvec3 right = glm::normalize(glm::cross(forward, toGlm(up)));
    if (!allFinite(toArray(right)))
        fail(ErrorKind::invalidArgument,
             "a camera cannot look at its own position, or along its up direction");
    position = eye;
    rotation = toRows({right, glm::cross(forward, right), forward});
}

void Camera::setFieldOfView(double verticalDegrees) {
    if (!(verticalDegrees > 0 && verticalDegrees < 180))
        fail(ErrorKind::invalidArgument, "a field of view must lie between 0 and 180 degrees, not {}",
             verticalDegrees);
    fx = fy = height / (2 * std::tan(glm::radians(verticalDegrees) / 2));
}

void Camera::resize(int newWidth, int newHeight) {
    const double zoom = static_cast<double>(newHeight) / height;
    fx *= zoom;
    fy *= zoom;
    const auto columnOf = [&](double x) { return (x - width / 2.0) * zoom + newWidth / 2.0; };
    if (cx)
        cx = columnOf(*cx);
    if (cy)
        cy = *cy * zoom;
    if (uncropped) {
        const auto [left, top, right, bottom] = *uncropped;
        uncropped = {columnOf(left), top * zoom, columnOf(right), bottom * zoom};
    }
    width = newWidth;
    height = newHeight;
}

void Camera::crop(int x, int y, int newWidth, int newHeight) {
    const auto [left, top, right, bottom] = wholeOf(*this);
    uncropped = {left - x, top - y, right - x, bottom - y};
    cx = cx.value_or(width / 2.0) - x;
    cy = cy.value_or(height / 2.0) - y;
    width = newWidth;
    height = newHeight;
}

} // namespace stipple
