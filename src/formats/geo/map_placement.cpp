#include "formats/geo/map_placement.hpp"

#include "core/fail.hpp"
#include "core/math.hpp"
#include "formats/geo/proj.hpp"
#include "formats/geo/reprojection.hpp"

#include <algorithm>

namespace stipple::inline formats {
namespace {

/// A GeoTIFF takes this code, and those above it, for systems that the file defines itself.
constexpr int kFirstPrivateCode = 32767;

/// The limit is the cosine of a tenth of a degree.
constexpr double kLeastVerticalCosine = 1 - 1.5e-6;

int utmCodeAt(const Place& place) {
    constexpr int kNorth = 32600, kSouth = 32700, kZones = 60;
    const int zone = std::clamp(static_cast<int>((place.longitude + 180) / 360 * kZones) + 1, 1, kZones);
    return (place.latitude >= 0 ? kNorth : kSouth) + zone;
}

/// `toMap` takes a point of the camera's own plane, which passes through `eye`, to the map.
TiffLayout::Placement placementBy(const Transform& toMap, const Camera& camera, const glm::dvec3& eye,
                                  int code) {
    const glm::dmat3 axes = toGlm(camera.rotation);
    const glm::dvec3 corner = eye - (axes[0] * camera.cx.value_or(camera.width / 2.0) +
                                     axes[1] * camera.cy.value_or(camera.height / 2.0)) /
                                        camera.fx;
    const Vec3 mapped = toMap.apply(toArray(corner));
    const glm::dmat3 steps = toGlm(toMap.linear) * axes / camera.fx;
    return {{mapped[0], mapped[1]},
            {steps[0].x, steps[0].y},
            {steps[1].x, steps[1].y},
            static_cast<std::uint16_t>(code)};
}

TiffLayout::Placement onTheEarth(const Camera& camera, const Georeference& georeference) {
    const std::optional<Vec3> sky = skyOf(georeference, camera.position);
    if (!sky || glm::dot(toGlm(*sky), -toGlm(camera.rotation)[2]) < kLeastVerticalCosine)
        fail(ErrorKind::unsupported, "the camera does not look straight down on the Earth");
    // Verticals spread with height, so the map is that of the place's own level.
    Vec3 eye = camera.position;
    if (georeference.place)
        eye[1] = 0;
    const CrsFacts facts = georeference.crs.empty() ? CrsFacts{} : factsOfCrs(georeference.crs);
    const bool isNamed = facts.kind == CrsFacts::projected && facts.horizontalCode > 0 &&
                         facts.horizontalCode < kFirstPrivateCode;
    const int code = isNamed ? facts.horizontalCode : utmCodeAt(placeAt(georeference, eye));
    const Transform toMap = isNamed && !georeference.place
                                ? Transform{}
                                : placementIn({.crs = fmt::format("EPSG:{}", code)}, georeference, eye);
    return placementBy(toMap, camera, toGlm(eye), code);
}

} // namespace

TiffLayout::Placement mapPlacementOf(const Camera& camera, const Georeference& georeference, const Job& job) {
    try {
        if (!georeference.empty())
            return onTheEarth(camera, georeference);
    } catch (const Error& error) {
        job.warn(fmt::format("the GeoTIFF names no coordinate system: {}", error.what()));
    }
    const glm::dvec3 seen = toGlm(camera.position) * toGlm(camera.rotation);
    return {{seen.x - camera.cx.value_or(camera.width / 2.0) / camera.fx,
             camera.cy.value_or(camera.height / 2.0) / camera.fy - seen.y},
            {1 / camera.fx, 0},
            {0, -1 / camera.fy}};
}

} // namespace stipple::inline formats
