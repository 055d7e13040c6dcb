#include "core/framing/standpoint.hpp"

#include "core/parallel.hpp"
#include "core/rounded.hpp"

#include <numbers>

namespace stipple::inline core {
namespace {

using std::numbers::pi;

/// A Plan holds the subject's points, turned so that z is up.
struct Plan {
    Plan(const Survey& survey, const glm::dvec3& up) : frame(levelFrameOf(up)) {
        for (const Surfel& surfel : survey.subject)
            points.push_back(surfel.position * frame);
        for (int axis = 0; axis < 3; ++axis) {
            const std::vector<double> values = coordinatesAlong(points, axis);
            low[axis] = quantile(values, 0.02);
            extent[axis] = std::max(quantile(values, 0.98) - low[axis], 1e-30);
        }
    }

    double radius() const { return glm::length(extent) / 2; }

    glm::dmat3 frame;
    PointSample points;
    glm::dvec3 low;
    glm::dvec3 extent;
};

/// An Enclosure describes what surrounds the middle of the subject's box.
struct Enclosure {
    /// These are the shares of the directions in which something closes the box off.
    double floor = 0;
    double walls = 0;
    double ceiling = 0;

    /// A trainer leaves large splats behind the surfaces that it saw. So this is positive if splats grow
    /// toward the outside, as in what was seen from within.
    double outwardGrowth = 0;
};

Enclosure enclosureOf(const Survey& survey, const Plan& plan) {
    constexpr int kColumns = 24, kRows = 12;
    struct Sector {
        Mean radius;
        Mean logSize;
        double opacity = 0;
    };
    struct Place {
        int sector;
        double radius;
        double logSize;
    };
    std::vector<Sector> sectors(std::size_t{kColumns} * kRows);
    std::vector<Place> places;
    for (std::size_t i = 0; i < plan.points.size(); ++i) {
        const glm::dvec3 inBox = 2.0 * (plan.points[i] - plan.low) / plan.extent - 1.0;
        const double radius = std::max(glm::length(inBox), 1e-9);
        const int row = std::clamp(static_cast<int>((inBox.z / radius + 1) / 2 * kRows), 0, kRows - 1);
        const int column =
            static_cast<int>((rounded::atan2(inBox.y, inBox.x) / pi + 1) / 2 * kColumns) % kColumns;
        const Place place{row * kColumns + column, radius,
                          std::log(survey.subject[i].size() / survey.size + 1e-6)};
        sectors[place.sector].radius.add(radius);
        sectors[place.sector].logSize.add(place.logSize);
        sectors[place.sector].opacity += radius > 0.5 ? survey.subject[i].opacity : 0;
        if (row >= 2 && row < kRows - 2)
            places.push_back(place);
    }
    const auto closedShare = [&](int firstRow, int rows) {
        Mean share;
        for (const Sector& sector :
             std::span(sectors).subspan(std::size_t{kColumns} * firstRow, std::size_t{kColumns} * rows))
            share.add(sector.opacity > 3 ? 1 : 0);
        return share.value();
    };
    glm::dvec3 moments(0);
    for (const auto& [sector, radius, logSize] : places) {
        const double outward = std::clamp(radius / sectors[sector].radius.value() - 1, -0.2, 0.2);
        const double growth = logSize - sectors[sector].logSize.value();
        moments += glm::dvec3(outward * growth, outward * outward, growth * growth);
    }
    return {closedShare(0, 2), closedShare(4, 4), closedShare(10, 2),
            moments.x / std::sqrt(moments.y * moments.z + 1e-6)};
}

/// Whether most of what rises above the ground is in the middle, as a statue on a lawn is.
bool hasCentrepiece(const Plan& plan) {
    const glm::dvec2 middle(quantile(coordinatesAlong(plan.points, 0), 0.5),
                            quantile(coordinatesAlong(plan.points, 1), 0.5));
    const auto distance = [&](const glm::dvec3& point) { return glm::distance(glm::dvec2(point), middle); };
    PointSample raised;
    std::ranges::copy_if(plan.points, std::back_inserter(raised), [&](const glm::dvec3& point) {
        return point.z > plan.low.z + 0.35 * plan.extent.z;
    });
    return !raised.empty() &&
           quantile(measured(raised, distance), 0.5) < 0.3 * quantile(measured(plan.points, distance), 0.9);
}

/// A coarse depth map of all that is seen from one point, between 45 degrees below and above the horizon.
class Outlook {
public:
    static constexpr int kColumns = 60, kRows = 15;

    /// A camera sees about this many cells.
    static constexpr int kViewColumns = 11, kViewRows = 7;

    struct Cell {
        float distance = INFINITY;
        float splats = 0;
    };

    Outlook(const Survey& survey, const Plan& plan, const glm::dvec3& eye, double spacing)
        : cells_(std::size_t{kColumns} * kRows) {
        constexpr auto kCellsPerRadian = static_cast<float>(kColumns / (2 * pi));
        std::vector<std::pair<Cell*, float>> seen;
        for (std::size_t i = 0; i < plan.points.size(); ++i) {
            const glm::vec3 ray = plan.points[i] - eye;
            const float distance = glm::length(ray);
            if (survey.subject[i].opacity < 0.2 || !(distance > 0))
                continue;
            clearance = std::clamp<double>(distance - survey.subject[i].scales.y, 0, clearance);
            const glm::vec2 place(rounded::atan2(ray.y, ray.x) * kCellsPerRadian + kColumns,
                                  rounded::asin(std::clamp(ray.z / distance, -1.0F, 1.0F)) * kCellsPerRadian +
                                      kRows / 2.0F);
            // Each surfel stands for the surface up to its neighbours in the sample.
            const float reach = std::min(
                kCellsPerRadian * std::max(static_cast<float>(spacing), 1.5F * survey.subject[i].scales.y) /
                    distance,
                6.0F);
            const glm::ivec2 first(glm::floor(place - reach));
            const glm::ivec2 last(glm::floor(place + reach));
            for (int row = std::max(first.y, 0); row <= std::min(last.y, kRows - 1); ++row)
                for (int column = first.x; column <= last.x; ++column)
                    at(column, row).distance = std::min(at(column, row).distance, distance);
            if (place.y >= 0 && place.y < kRows)
                seen.emplace_back(&at(static_cast<int>(place.x), static_cast<int>(place.y)), distance);
        }
        for (const auto& [cell, distance] : seen)
            cell->splats += distance < 1.25F * cell->distance ? 1 : 0;
    }

    Cell& at(int column, int row) { return cells_[row * kColumns + column % kColumns]; }

    /// Returns the direction through the middle of a cell.
    static glm::dvec3 rayOf(double column, double row) {
        const double azimuth = (column + 0.5) * 2 * pi / kColumns;
        const double elevation = (row + 0.5 - kRows / 2.0) * 2 * pi / kColumns;
        return {std::cos(elevation) * glm::dvec2(std::cos(azimuth), std::sin(azimuth)), std::sin(elevation)};
    }

    /// The rim of the nearest splat is this far from the eye.
    double clearance = INFINITY;

private:
    std::vector<Cell> cells_;
};

struct Choice {
    double score = 0;
    glm::dvec3 position{0};
    glm::dvec3 target{0};
};

/// A good view is full of detail, with nothing right in front of the camera. `height` is that of the eye
/// above the floor.
Choice bestViewFrom(Outlook& outlook, const glm::dvec3& eye, double height, SubjectKind kind) {
    const bool isInside = kind == SubjectKind::interior;
    Mean surrounded;
    for (int column = 0; column < Outlook::kColumns; ++column)
        for (int row = 0; row < (isInside ? Outlook::kRows : 5); ++row)
            surrounded.add(std::isfinite(outlook.at(column, row).distance) ? 1 : 0);
    const double standing = std::pow(surrounded.value(), isInside ? 4 : 1) *
                            std::min(1.0, std::pow(outlook.clearance / (0.4 * height), 2));

    Choice best;
    // The camera looks from level to 6 degrees down in a room, and from 6 to 18 degrees down outside.
    for (int bottom = isInside ? 3 : 1; bottom < (isInside ? 5 : 4); ++bottom) {
        for (int left = 0; left < Outlook::kColumns; ++left) {
            double score = 0;
            Mean nearness;
            for (int row = bottom; row < bottom + Outlook::kViewRows; ++row) {
                for (int column = left; column < left + Outlook::kViewColumns; ++column) {
                    const auto [distance, splats] = outlook.at(column, row);
                    const double room = std::min(distance / (2 * height), 1.0);
                    score += std::isfinite(distance)
                                 ? room * (1 + rounded::log1p(splats)) - 4 * std::max(0.0, 0.5 - room)
                                 : 0;
                    nearness.add(1 / distance, splats);
                }
            }
            if (score * standing > best.score && nearness.value() > 0)
                best = {score * standing, eye,
                        eye + Outlook::rayOf(left + (Outlook::kViewColumns - 1) / 2.0,
                                             bottom + (Outlook::kViewRows - 1) / 2.0) /
                                  nearness.value()};
        }
    }
    return best;
}

} // namespace

SubjectKind kindOf(const Survey& survey, const Directions& directions, const glm::dvec3& up) {
    using enum Directions::Kind;
    constexpr std::size_t kFewestInPlace = 2000;
    if (survey.subject.size() < kFewestInPlace)
        return SubjectKind::object;
    const Plan plan(survey, up);
    if (hasCentrepiece(plan))
        return SubjectKind::object;
    const Enclosure enclosure = enclosureOf(survey, plan);
    const double width = std::sqrt(plan.extent.x * plan.extent.y) / plan.extent.z;
    const double posts = directions.densityAlong(tangents, up);
    const double floors = directions.densityAlong(normals, up);
    const double walls = directions.densityAcross(normals, up);

    // A hollow figure is closed too, but it has no straight walls, and was seen from outside.
    const bool isClosed = enclosure.walls > 0.6 && std::min(enclosure.floor, enclosure.ceiling) > 0.55 &&
                          width > 0.6 && width < 15;
    const bool isBuilt = walls > 1.6 && (posts > 8 || floors > 20);
    if (isClosed && isBuilt && (enclosure.outwardGrowth > 0 || (floors > 8 && walls > 2.5)))
        return SubjectKind::interior;

    // A photograph resolves only so much, so what has finer splats than this was not seen whole.
    const double detail = plan.radius() / survey.size;
    const bool hasBackground = 20 * survey.background.size() > survey.subject.size();
    const bool wasWalked = enclosure.outwardGrowth > 0.1 && (detail > 300 || hasBackground);
    const bool isDense = plan.radius() > 25 * spacingOf(plan.points);
    return width > 1.4 && isDense && (wasWalked || detail > 1000 || width > 5.5) ? SubjectKind::site
                                                                                 : SubjectKind::object;
}

std::optional<StartCamera> standpointIn(const Survey& survey, const glm::dvec3& up, SubjectKind kind) {
    constexpr int kPlacesPerSide = 12;
    // A person's eyes are about this many splat sizes above the ground. From a drone, this is as low as the
    // picture stays sharp.
    constexpr double kEyeHeightInSplats = 160;
    const Plan plan(survey, up);
    const double spacing = spacingOf(plan.points);
    const glm::dvec2 step = glm::dvec2(plan.extent) / double{kPlacesPerSide};

    std::vector<Choice> choices(std::size_t{kPlacesPerSide} * kPlacesPerSide);
    parallelTasks(choices.size(), [&](std::size_t i) {
        const glm::dvec2 place =
            glm::dvec2(plan.low) +
            step * (glm::dvec2(glm::uvec2(i % kPlacesPerSide, i / kPlacesPerSide)) + 0.5);
        std::vector<double> heights;
        for (const glm::dvec3& point : plan.points)
            if (glm::distance(glm::dvec2(point), place) < std::max(glm::length(step) / 2, plan.extent.z / 3))
                heights.push_back(point.z);
        if (heights.size() < 20)
            return;
        const double floor = quantile(heights, 0.04);
        const double outside =
            std::clamp(kEyeHeightInSplats * survey.size, 0.02 * plan.radius(), 0.25 * plan.radius());
        const double room = quantile(heights, 0.97) - floor;
        const double height = kind == SubjectKind::site
                                  ? outside
                                  : std::clamp(kEyeHeightInSplats * survey.size, 0.3 * room, 0.55 * room);
        if (kind == SubjectKind::interior && room < 0.25 * plan.extent.z)
            return;
        const glm::dvec3 eye(place, floor + height);
        Outlook outlook(survey, plan, eye, spacing);
        choices[i] = bestViewFrom(outlook, eye, height, kind);
    });
    const Choice& best = *std::ranges::max_element(choices, {}, &Choice::score);
    if (best.score <= 0)
        return std::nullopt;
    return StartCamera{toArray(plan.frame * best.position), toArray(plan.frame * best.target)};
}

} // namespace stipple::inline core
