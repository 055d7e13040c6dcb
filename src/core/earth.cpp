#include "core/earth.hpp"

#include "core/math.hpp"

namespace stipple::inline core {
namespace {

constexpr double kEquatorRadius = 6378137;
constexpr double kFlattening = 1 / 298.257223563;
constexpr double kSquaredEccentricity = kFlattening * (2 - kFlattening);

/// Returns the distance from the surface to the Earth's axis, along the normal.
double normalLengthAt(double latitude) {
    return kEquatorRadius / std::sqrt(1 - kSquaredEccentricity * std::sin(latitude) * std::sin(latitude));
}

} // namespace

Transform earthFrameAt(const Place& place) {
    const double latitude = glm::radians(place.latitude);
    const double longitude = glm::radians(place.longitude);
    const glm::dvec3 east(-std::sin(longitude), std::cos(longitude), 0);
    const glm::dvec3 up(std::cos(latitude) * east.y, -std::cos(latitude) * east.x, std::sin(latitude));
    const double normal = normalLengthAt(latitude);
    return {toRows(glm::dmat3(east, glm::cross(up, east), up)),
            toArray((normal + place.height) * up - glm::dvec3(0, 0, normal * kSquaredEccentricity * up.z))};
}

Place placeOf(const Vec3& earthCentred) {
    // Each iteration gains over two digits of precision.
    constexpr int kRounds = 8;
    const auto [x, y, z] = earthCentred;
    const double fromAxis = std::hypot(x, y);
    double latitude = std::atan2(z, fromAxis);
    double lifted = z;
    for (int round = 0; round < kRounds; ++round) {
        lifted = z + normalLengthAt(latitude) * kSquaredEccentricity * std::sin(latitude);
        latitude = std::atan2(lifted, fromAxis);
    }
    return {glm::degrees(latitude), glm::degrees(std::atan2(y, x)),
            std::hypot(fromAxis, lifted) - normalLengthAt(latitude)};
}

Transform inverseOfRigid(const Transform& transform) {
    const glm::dmat3 back = glm::transpose(toGlm(transform.linear));
    return {toRows(back), toArray(back * -toGlm(transform.translation))};
}

} // namespace stipple::inline core
