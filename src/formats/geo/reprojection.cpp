#include "formats/geo/reprojection.hpp"

#include "core/bake.hpp"
#include "core/earth.hpp"
#include "core/fail.hpp"
#include "core/math.hpp"
#include "formats/geo/proj.hpp"

namespace stipple::inline formats {
namespace {

// Most reprojections lead through the longitude, latitude and height of WGS 84, which this file calls
// geodetic.
constexpr const char* kGeodetic = "EPSG:4979";
constexpr const char* kGeodeticWithoutHeights = "EPSG:4326";

/// No place lies farther from the ellipsoid, and no height on a map comes near it.
constexpr double kMostHeight = 100'000;

Transform toEarthCentred(const Place& place) {
    return earthFrameAt(place) * kToEastNorthUp;
}

/// A system without heights of its own has those of WGS 84, in the unit of its other axes.
std::function<void(std::span<Vec3>)> geodeticStep(const std::string& crs, CrsOperation::Direction direction) {
    const CrsFacts facts = factsOfCrs(crs);
    const auto operation = std::make_shared<CrsOperation>(
        facts.definition, facts.hasHeights ? kGeodetic : kGeodeticWithoutHeights);
    if (facts.hasHeights)
        return [=](std::span<Vec3> points) { operation->apply(points, direction); };
    const double factor = direction == CrsOperation::forward ? facts.metresPerUnit : 1 / facts.metresPerUnit;
    return [=](std::span<Vec3> points) {
        std::vector<Vec3> level(points.begin(), points.end());
        for (Vec3& point : level)
            point[2] = 0;
        operation->apply(level, direction);
        for (std::size_t i = 0; i < points.size(); ++i)
            points[i] = {level[i][0], level[i][1], points[i][2] * factor};
    };
}

bool countsFromTheSea(const Georeference& georeference) {
    return !georeference.place && !factsOfCrs(georeference.crs).info.verticalDatum.empty();
}

void requireSome(const Georeference& georeference) {
    if (georeference.empty())
        fail(ErrorKind::invalidArgument, "the capture has no place and no coordinate system");
}

} // namespace

bool haveSameFrame(const Georeference& a, const Georeference& b) {
    return a.place == b.place && (a.place || a.crs == b.crs);
}

std::optional<Vec3> skyOf(const Georeference& georeference, const Vec3& position) {
    if (georeference.place)
        return kUsualUp;
    if (georeference.empty() || georeference.crs == kGeodetic || georeference.crs == kGeodeticWithoutHeights)
        return std::nullopt;
    if (georeference.crs != "EPSG:4978" && std::abs(position[2]) < kMostHeight)
        return Vec3{0, 0, 1};
    const Place place = placeOf(position);
    if (!(std::abs(place.height) < kMostHeight))
        return std::nullopt;
    return toArray(toGlm(earthFrameAt(place).linear)[2]);
}

bool isOnEarth(const Place& place) {
    return std::abs(place.latitude) <= 90 && std::abs(place.longitude) <= 180 &&
           std::abs(place.height) <= kMostHeight;
}

void checkPlace(const Place& place) {
    if (!isOnEarth(place))
        fail(ErrorKind::invalidArgument,
             "a place has a latitude from -90 to 90, a longitude from -180 to 180 and a height within {} m, "
             "not {}, {} and {}",
             kMostHeight, place.latitude, place.longitude, place.height);
}

std::string checkedCrs(const std::string& crs) {
    const CrsFacts facts = factsOfCrs(crs);
    if (facts.kind == CrsFacts::geographic)
        fail(ErrorKind::invalidArgument,
             "{:.80} has angles for coordinates, and splats need lengths; name a projected system, or use "
             "--place",
             crs);
    return facts.definition;
}

Reprojection::Reprojection(const Georeference& from, const Georeference& to) {
    requireSome(from);
    requireSome(to);
    if (haveSameFrame(from, to))
        return;
    if (from.place && to.place) {
        addTransform(inverseOfRigid(toEarthCentred(*to.place)) * toEarthCentred(*from.place));
    } else if (countsFromTheSea(from) && countsFromTheSea(to)) {
        // If both systems count from the same sea level, the direct operation needs no geoid grid.
        steps_.emplace_back([operation = std::make_shared<CrsOperation>(from.crs, to.crs)](
                                std::span<Vec3> points) { operation->apply(points, CrsOperation::forward); });
    } else {
        addToGeodetic(from);
        addFromGeodetic(to);
    }
}

void Reprojection::addTransform(const Transform& transform) {
    steps_.emplace_back([transform](std::span<Vec3> points) {
        for (Vec3& point : points)
            point = transform.apply(point);
    });
}

void Reprojection::addToGeodetic(const Georeference& from) {
    if (!from.place) {
        steps_.push_back(geodeticStep(from.crs, CrsOperation::forward));
        return;
    }
    addTransform(toEarthCentred(*from.place));
    steps_.emplace_back([](std::span<Vec3> points) {
        for (Vec3& point : points) {
            const Place place = placeOf(point);
            point = {place.longitude, place.latitude, place.height};
        }
    });
}

void Reprojection::addFromGeodetic(const Georeference& to) {
    if (!to.place) {
        if (to.crs != kGeodetic)
            steps_.push_back(geodeticStep(to.crs, CrsOperation::inverse));
        return;
    }
    steps_.emplace_back([](std::span<Vec3> points) {
        for (Vec3& point : points)
            point = earthFrameAt({point[1], point[0], point[2]}).translation;
    });
    addTransform(inverseOfRigid(toEarthCentred(*to.place)));
}

void Reprojection::apply(std::span<Vec3> positions) const {
    for (const auto& step : steps_)
        step(positions);
}

Vec3 Reprojection::apply(Vec3 position) const {
    apply(std::span(&position, 1));
    return position;
}

Transform Reprojection::near(const Vec3& position) const {
    // Over this many units the rounding of doubles is lost, and the Earth's curve does not show yet.
    constexpr double kStep = 16;
    glm::dmat3 jacobian(0);
    for (int axis = 0; axis < 3; ++axis) {
        std::array ends{position, position};
        ends[0][axis] -= kStep;
        ends[1][axis] += kStep;
        apply(ends);
        jacobian[axis] = (toGlm(ends[1]) - toGlm(ends[0])) / (2 * kStep);
    }
    return {toRows(jacobian), toArray(toGlm(apply(position)) - jacobian * toGlm(position))};
}

Transform placementIn(const Georeference& frame, const Georeference& own, const Vec3& centre) {
    if (frame.empty() || own.empty() || haveSameFrame(frame, own))
        return {};
    for (const Georeference* each : {&frame, &own})
        if (!each->place)
            checkedCrs(each->crs);
    return Reprojection(own, frame).near(centre);
}

} // namespace stipple::inline formats

namespace stipple {

CrsInfo describeCrs(const std::string& crs) {
    return factsOfCrs(crs).info;
}

Place placeAt(const Georeference& georeference, const Vec3& position) {
    const auto [longitude, latitude, height] = coordinatesAt(georeference, position, kGeodetic);
    return {latitude, longitude, height};
}

Vec3 coordinatesAt(const Georeference& georeference, const Vec3& position, const std::string& crs) {
    return Reprojection(georeference, {.crs = crs}).apply(position);
}

} // namespace stipple
