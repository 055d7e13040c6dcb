#include "core/framing/orbit.hpp"

#include <algorithm>
#include <numbers>

namespace stipple::inline core {
namespace {

constexpr double kFirstAzimuthDegrees = 25;
constexpr double kElevationDegrees = 22;
constexpr double kFilledShareOfPicture = 0.88;
constexpr double kStrayShare = 0.003;
constexpr int kMaxProbes = 12;
constexpr int kCentringRounds = 3;

/// Returns the direction from the subject toward a camera. Trained captures are mostly first seen looking
/// along +z.
glm::dvec3 directionToCamera(const glm::dvec3& up, double azimuth) {
    const glm::dvec3 front = std::abs(up.z) < 0.7 ? glm::dvec3(0, 0, -1) : glm::dvec3(0, -1, 0);
    const glm::dvec3 level = glm::normalize(front - glm::dot(front, up) * up);
    const double elevation = glm::radians(kElevationDegrees);
    return std::cos(elevation) * (glm::angleAxis(azimuth, up) * level) + std::sin(elevation) * up;
}

/// Returns how far behind `target` a camera turned like this one must stand to see the points.
double distanceToSee(const PointSample& points, double splatRadius, const glm::dvec3& target,
                     const Camera& camera) {
    const glm::dmat3 toCamera = glm::transpose(toGlm(camera.rotation));
    const glm::dvec2 slope =
        kFilledShareOfPicture / 2 * glm::dvec2(camera.width / camera.fx, camera.height / camera.fy);
    const auto needed = [&](const glm::dvec3& point) {
        const glm::dvec3 seen = toCamera * (point - target);
        return std::max((std::abs(seen.x) + splatRadius) / slope.x,
                        (std::abs(seen.y) + splatRadius) / slope.y) -
               seen.z;
    };
    return quantile(measured(points, needed), 1 - kStrayShare);
}

/// Moves the target across the picture until the points lie in its middle. Perspective makes the near side of
/// a subject larger, so the middle of its box does not land there. An orbit can only move it up or down.
glm::dvec3 centred(const PointSample& points, const glm::dvec3& target, double distance, const Camera& camera,
                   bool sideways) {
    const glm::dmat3 toWorld = toGlm(camera.rotation);
    glm::dvec3 shift(0);
    for (int axis = sideways ? 0 : 1; axis < 2; ++axis) {
        const std::vector<double> slopes = measured(points, [&](const glm::dvec3& point) {
            const glm::dvec3 seen = (point - target) * toWorld;
            return seen[axis] / std::max(seen.z + distance, 0.1 * distance);
        });
        shift[axis] =
            0.8 * distance * (quantile(slopes, kStrayShare) + quantile(slopes, 1 - kStrayShare)) / 2;
    }
    return target + toWorld * shift;
}

/// Draws the survey coarsely from one side, and returns how much there is to see: the area of fine splats,
/// and more for contrast between them. Large ones, such as those of a background, only hide.
double interestFrom(const glm::dvec3& toCamera, const Survey& survey, double radius) {
    constexpr int kSide = 48;
    struct Cell {
        double nearest = -INFINITY;
        double brightness = 0;
        double fineness = 0;
    };
    std::vector<Cell> cells(std::size_t{kSide} * kSide);
    const glm::dmat3 frame = levelFrameOf(toCamera);
    for (const std::vector<Surfel>* part : {&survey.subject, &survey.background}) {
        for (const Surfel& surfel : *part) {
            const glm::dvec3 seen = surfel.position * frame / radius;
            if (surfel.opacity < 0.3 || seen.z > 3)
                continue;
            const glm::dvec2 middle = (glm::dvec2(seen) + 1.0) * (kSide / 2.0);
            const double reach = 0.3 + surfel.size() / radius * kSide / 2;
            const glm::ivec2 first(glm::clamp(middle - reach, 0.0, 1.0 * kSide));
            const glm::ivec2 last(glm::floor(glm::clamp(middle + reach, -1.0, kSide - 1.0)));
            for (int y = first.y; y <= last.y; ++y)
                for (int x = first.x; x <= last.x; ++x)
                    if (Cell& cell = cells[y * kSide + x]; seen.z > cell.nearest)
                        cell = {seen.z, surfel.brightness, std::min(2 * survey.size / surfel.size(), 1.0)};
        }
    }
    double interest = 0;
    for (std::size_t i = kSide; i < cells.size(); ++i) {
        interest += cells[i].fineness;
        for (const Cell& beside : {cells[i - 1], cells[i - kSide]})
            interest +=
                6 * cells[i].fineness * beside.fineness * std::abs(cells[i].brightness - beside.brightness);
    }
    return interest;
}

} // namespace

Orbit frontViewOf(std::span<const Surfel> surfels, const PointSample& others, const Vec3& up,
                  const Camera& lens) {
    // Another side must be clearly better, so that two formats of one capture open alike.
    constexpr double kLeadOfUsualSide = 1.1;
    PointSample points = positionsOf(surfels);
    points.insert(points.end(), others.begin(), others.end());
    std::array<double, 4> interest{};
    if (others.empty() && surfels.size() >= 1000) {
        const Survey survey(surfels);
        const double radius = quantile(
            measured(positionsOf(survey.subject), [](const glm::dvec3& point) { return glm::length(point); }),
            0.99);
        for (std::size_t side = 0; side < interest.size() && radius > 0; ++side) {
            const double azimuth = glm::radians(kFirstAzimuthDegrees + 90.0 * static_cast<double>(side));
            interest[side] =
                (side == 0 ? kLeadOfUsualSide : 1) *
                interestFrom(directionToCamera(glm::normalize(toGlm(up)), azimuth), survey, radius);
        }
    }
    const auto side = static_cast<double>(std::ranges::max_element(interest) - interest.begin());
    return orbitAround(points, typicalReachOf(surfels), up, lens, 1, glm::radians(90 * side));
}

Orbit orbitAround(const PointSample& centres, double splatRadius, const Vec3& up, const Camera& lens,
                  int count, double firstAzimuth) {
    const PointSample points =
        centres.empty() ? PointSample{glm::dvec3(0)} : pointsIn(subjectOf(centres), centres);
    glm::dvec3 target;
    for (int axis = 0; axis < 3; ++axis) {
        const std::vector<double> values = coordinatesAlong(points, axis);
        target[axis] = (quantile(values, kStrayShare) + quantile(values, 1 - kStrayShare)) / 2;
    }

    const auto directionAt = [&](int step, int steps) {
        return directionToCamera(glm::normalize(toGlm(up)), firstAzimuth +
                                                                glm::radians(kFirstAzimuthDegrees) +
                                                                2 * std::numbers::pi * step / steps);
    };
    Camera camera = lens;
    const int probes = std::min(count, kMaxProbes);
    double distance = 0;
    for (int round = 0; round <= kCentringRounds; ++round) {
        if (round > 0) {
            glm::dvec3 sum(0);
            for (int probe = 0; probe < probes; ++probe) {
                camera.lookAt(toArray(directionAt(probe, probes)), {}, up);
                sum += centred(points, target, distance, camera, count == 1);
            }
            target = sum / static_cast<double>(probes);
        }
        distance = 0;
        for (int probe = 0; probe < probes; ++probe) {
            camera.lookAt(toArray(directionAt(probe, probes)), {}, up);
            distance = std::max(distance, distanceToSee(points, splatRadius, target, camera));
        }
        if (!(distance > 0))
            distance = 1;
    }
    camera.nearPlane = std::min(lens.nearPlane, distance / 100);

    std::vector<Camera> cameras;
    for (int step = 0; step < count; ++step) {
        camera.lookAt(toArray(directionAt(step, count)), {}, up);
        camera.position = toArray(target + distance * directionAt(step, count));
        cameras.push_back(camera);
    }
    return {std::move(cameras), toArray(target)};
}

Camera cameraFrom(const StartCamera& start, const Vec3& up, Camera lens) {
    const glm::dvec3 sight = toGlm(start.target) - toGlm(start.position);
    const glm::dmat3 level = levelFrameOf(glm::normalize(toGlm(up)));
    const bool isVertical = std::abs(glm::dot(glm::normalize(sight), level[2])) > 1 - 1e-9;
    lens.lookAt(start.position, start.target, toArray(level[isVertical ? 1 : 2]));
    lens.nearPlane = std::min(lens.nearPlane, glm::length(sight) / 100);
    return lens;
}

std::vector<Camera> turnAbout(const Vec3& pivot, const Vec3& up, const Camera& first, int count) {
    std::vector<Camera> cameras(count, first);
    for (int step = 1; step < count; ++step) {
        const glm::dmat3 turn =
            glm::mat3_cast(glm::angleAxis(2 * std::numbers::pi * step / count, glm::normalize(toGlm(up))));
        cameras[step].position = toArray(toGlm(pivot) + turn * (toGlm(first.position) - toGlm(pivot)));
        cameras[step].rotation = toRows(turn * toGlm(first.rotation));
    }
    return cameras;
}

Camera cameraAbove(const PointSample& centres, double splatRadius, const Vec3& up, double pixelSize) {
    const glm::dmat3 frame = levelFrameOf(glm::normalize(toGlm(up)));
    PointSample points = centres.empty() ? PointSample{glm::dvec3(0)} : centres;
    for (glm::dvec3& point : points)
        point = point * frame;
    // A map should not lose its outskirts, so this leaves out less than a perspective camera does.
    Sphere subject = subjectOf(points);
    const double skyAbove = subject.centre[2] + subject.radius;
    subject.radius *= 2;
    Bounds box;
    for (const glm::dvec3& point : pointsIn(subject, points))
        if (point.z <= skyAbove)
            box.include(toArray(point));
    // The sample misses the outermost splats.
    const double margin = 0.02 * glm::distance(toGlm(box.min), toGlm(box.max)) + splatRadius;
    const glm::dvec2 low = glm::floor((glm::dvec2(toGlm(box.min)) - margin) / pixelSize);
    const glm::dvec2 high = glm::floor((glm::dvec2(toGlm(box.max)) + margin) / pixelSize) + 1.0;
    const glm::ivec2 size(glm::clamp(high - low, 1.0, 1e9));
    return {.width = size.x,
            .height = size.y,
            .fx = 1 / pixelSize,
            .fy = 1 / pixelSize,
            .position =
                toArray(frame * glm::dvec3((low + high) / 2.0 * pixelSize, box.max[2] + margin + pixelSize)),
            .rotation = toRows({frame[0], -frame[1], -frame[2]}),
            .projection = Projection::orthographic,
            .nearPlane = 0};
}

} // namespace stipple::inline core
