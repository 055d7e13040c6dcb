// Fu, Cohen-Or, Dror and Sheffer, Upright Orientation of Man-Made Objects, 2008, who also score a few
// candidates by a weighted sum of cues. The weights began as a logistic fit to the captures of
// docs/first-picture.md. Those for rooms and walls were then set by trial.

#include "core/framing/up_axis.hpp"

#include "core/parallel.hpp"

#include <glm/mat2x2.hpp>

#include <map>

namespace stipple::inline core {
namespace {

/// The best candidate is sure if it leads all that point elsewhere by this much.
constexpr double kSureLead = 3;

/// An axis whose two ends differ by less is that of a sheet, such as a painting or a wing, and not of a
/// ground.
constexpr double kLeastPolarity = 1;

double degreesBetween(const glm::dvec3& a, const glm::dvec3& b) {
    return glm::degrees(std::acos(std::clamp(glm::dot(a, b), -1.0, 1.0)));
}

bool isCoordinateAxis(const glm::dvec3& axis) {
    return std::max({std::abs(axis.x), std::abs(axis.y), std::abs(axis.z)}) == 1;
}

/// The subject's splats, sorted into columns that stand along an axis.
class Columns {
public:
    struct Column {
        double bottom = INFINITY;
        double top = -INFINITY;
        int splats = 0;

        /// Whether it has anything at the subject's very bottom, and at its very top.
        std::array<bool, 2> reaches{};

        bool counts() const { return splats >= 4 && bottom <= top; }
    };

    Columns(std::span<const Surfel> subject, const glm::dvec3& axis) {
        constexpr double kColumnsPerSide = 24;
        const glm::dmat3 frame = levelFrameOf(axis);
        for (const Surfel& surfel : subject)
            points.push_back(surfel.position * frame);
        alignWithPlan();
        glm::dvec3 low(0);
        for (int side = 0; side < 3; ++side) {
            const std::vector<double> values = coordinatesAlong(points, side);
            low[side] = quantile(values, 0.01);
            extent[side] = std::max(quantile(values, 0.99) - low[side], 1e-30);
        }
        const double width = std::sqrt(extent.x * extent.y);
        skin = 0.05 * std::min(extent.z, width);
        for (std::size_t i = 0; i < points.size(); ++i) {
            points[i] -= low;
            Column& column = *ofPoint.emplace_back(&all[{std::floor(points[i].x / width * kColumnsPerSide),
                                                         std::floor(points[i].y / width * kColumnsPerSide)}]);
            ++column.splats;
            if (const double height = points[i].z; subject[i].opacity > 0.3) {
                column.bottom = std::min(column.bottom, height);
                column.top = std::max(column.top, height);
                column.reaches[0] |= height < 0.12 * extent.z;
                column.reaches[1] |= height > 0.88 * extent.z;
            }
        }
        flatness = {flatnessOf(&Column::bottom), flatnessOf(&Column::top)};
    }

    /// Returns 1 if both ends are flat, as a floor and a ceiling are, and 0 if either is far from it.
    double closure() const { return std::clamp((std::ranges::min(flatness) - 0.3) / 0.3, 0.0, 1.0); }

    /// The points are relative to the subject's least corner, with z along the axis.
    PointSample points;
    glm::dvec3 extent;

    /// The top and the bottom of a column are this thick.
    double skin;

    /// These are the greatest shares of the columns whose bottoms, and whose tops, are at one height.
    std::array<double, 2> flatness{};

    std::map<std::pair<double, double>, Column> all;
    std::vector<Column*> ofPoint;

private:
    double flatnessOf(double Column::* end) const {
        std::vector<double> heights;
        for (const auto& [place, column] : all)
            if (column.counts())
                heights.push_back(column.*end);
        std::ranges::sort(heights);
        double most = 0;
        for (auto low = heights.begin(); low != heights.end(); ++low)
            most =
                std::max(most, static_cast<double>(std::ranges::upper_bound(heights, *low + 2 * skin) - low) /
                                   static_cast<double>(heights.size()));
        return most;
    }

    /// Turns the points about the axis until x lies along their widest spread.
    void alignWithPlan() {
        glm::dvec2 sum(0);
        glm::dmat2 squares(0);
        for (const glm::dvec3& point : points) {
            sum += glm::dvec2(point);
            squares += glm::outerProduct(glm::dvec2(point), glm::dvec2(point));
        }
        squares -= glm::outerProduct(sum, sum) / static_cast<double>(points.size());
        const glm::dmat3 turn = glm::mat3_cast(glm::angleAxis(
            std::atan2(2 * squares[0][1], squares[0][0] - squares[1][1]) / 2, glm::dvec3(0, 0, 1)));
        for (glm::dvec3& point : points)
            point = point * turn;
    }
};

/// Returns the evidence that the axis is vertical, whichever end is up.
double verticalityOf(const glm::dvec3& axis, const Survey& survey, const Directions& directions,
                     const Columns& columns) {
    using enum Directions::Kind;
    const double floors = std::log(0.3 + directions.densityAlong(normals, axis));
    const double posts = std::log(0.3 + directions.densityAlong(tangents, axis));
    const double walls = std::log(0.1 + directions.densityAcross(normals, axis));
    const double beams = std::log(0.1 + directions.densityAcross(tangents, axis));

    // Places are wide and low, and figures are tall.
    const glm::dvec3& extent = columns.extent;
    const double lowness = std::log(std::min(extent.x, extent.y) / extent.z);
    const double tallness = std::log(extent.z / std::max(extent.x, extent.y));
    const double shape = 2.7 * std::clamp(lowness - 0.5, 0.0, 2.0) +
                         4.4 * std::clamp(lowness - 1.2, 0.0, 1.5) + 1.1 * std::clamp(tallness, 0.0, 1.0);
    const double ground = std::ranges::max(columns.flatness);

    // Nearly every room is lower than it is wide.
    const double room = 6 * columns.closure() * std::clamp(lowness, 0.0, 0.7);

    // A far background gathers on the horizon.
    Mean horizon;
    for (const Surfel& far : survey.background)
        horizon.add(1.0 / 3 - std::pow(glm::dot(glm::normalize(far.position), axis), 2), far.opacity);

    return 0.5 * floors + 1.3 * posts + 1.2 * walls + 1.2 * beams + shape + room + 4.8 * ground +
           30 * horizon.value(1000) + (isCoordinateAxis(axis) ? 2.4 : 0);
}

/// Returns the evidence that the axis points up, and that it points down.
std::array<double, 2> polarityOf(const Survey& survey, const Columns& columns) {
    Mean lowness;
    Mean overhang;
    Mean furniture;
    std::array<Mean, 2> brightness;
    std::array<double, 2> detail{100, 100};
    for (std::size_t i = 0; i < columns.points.size(); ++i) {
        const Surfel& surfel = survey.subject[i];
        const Columns::Column& column = *columns.ofPoint[i];
        const double height = columns.points[i].z;
        lowness.add(0.5 - std::clamp(height / columns.extent.z, 0.0, 1.0), surfel.opacity);
        if (!column.counts() || column.top - column.bottom <= 3 * columns.skin)
            continue;
        const double rise = (height - column.bottom) / (column.top - column.bottom) - 0.5;
        if (const bool isOnTop = height > column.top - columns.skin;
            isOnTop || height < column.bottom + columns.skin) {
            ++detail[isOnTop];
            brightness[isOnTop].add(surfel.brightness,
                                    surfel.opacity * std::pow(std::min(surfel.size() / survey.size, 3.0), 2));
        } else {
            overhang.add(rise, surfel.opacity);
        }
        const glm::dvec2 inPlan = 2.0 * glm::dvec2(columns.points[i] / columns.extent) - 1.0;
        if (std::abs(rise) < 0.38 && glm::dot(inPlan, inPlan) < 0.9)
            furniture.add(-rise, surfel.opacity);
    }
    std::array<Mean, 2> footprint;
    for (const auto& [place, column] : columns.all)
        for (std::size_t end = 0; end < 2 && column.counts(); ++end)
            footprint[end].add(column.reaches[end] ? 1 : 0);

    // Things stand on something wider, and are seen and lit from above.
    const double base = std::log((footprint[0].value() + 0.05) / (footprint[1].value() + 0.05));
    const double seen = std::log(detail[1] / detail[0]);
    const double lit = std::log((brightness[1].value() + 0.05) / (brightness[0].value() + 0.05));
    // In a room they stand on the floor. Elsewhere, what is seen from above has depth near its top.
    const double closure = columns.closure();
    const double furnished = furniture.value(0.02 * static_cast<double>(columns.points.size()));
    const auto evidence = [&](double sign) {
        return sign * (0.45 * base + 8.2 * lowness.value() + 0.9 * seen +
                       6 * (1 - closure) * overhang.value(50)) +
               30 * closure * std::max(sign * furnished, 0.0) + 11.6 * std::max(sign * lowness.value(), 0.0) +
               1.7 * std::max(sign * seen, 0.0) + 4.4 * std::max(sign * lit, 0.0);
    };
    return {evidence(1), evidence(-1)};
}

struct Candidate {
    glm::dvec3 up;
    double score = 0;

    /// The splats favour this end of the axis over the other by this much.
    double polarity = 0;
};

std::vector<glm::dvec3> axesToTry(const Survey& survey, const std::vector<glm::dvec3>& modes,
                                  std::span<const UpPrior> priors) {
    std::vector<glm::dvec3> axes{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}};
    const auto add = [&](const glm::dvec3& axis, double leastDegrees) {
        if (std::ranges::all_of(axes, [&](const glm::dvec3& known) {
                return std::abs(glm::dot(known, axis)) < std::cos(glm::radians(leastDegrees));
            }))
            axes.push_back(axis);
    };
    for (const glm::dvec3& mode : modes)
        add(mode, 1.5);
    for (const UpPrior& prior : priors)
        add(prior.up, 1.5);
    // The ground may slope, so floors and walls are believed before it.
    if (const std::optional<glm::dvec3> plane = dominantPlaneOf(survey))
        add(*plane, 4);
    return axes;
}

glm::dvec3 levelled(const glm::dvec3& up, const Directions& directions,
                    const std::vector<glm::dvec3>& modes) {
    constexpr double kClearDensity = 12;
    for (const glm::dvec3& mode : modes) {
        const glm::dvec3 tilted = glm::dot(mode, up) < 0 ? -mode : mode;
        if (const double degrees = degreesBetween(tilted, up);
            isCoordinateAxis(up) && degrees > 1.5 && degrees < 15 &&
            directions.densityAlong(Directions::normals, mode, 5) +
                    directions.densityAlong(Directions::tangents, mode, 5) >
                kClearDensity)
            return tilted;
    }
    return up;
}

} // namespace

UpEstimate estimateUp(const Survey& survey, const Directions& directions, std::span<const UpPrior> priors) {
    constexpr std::size_t kFewestTelling = 100;
    constexpr double kSameWayDegrees = 35;
    const UpPrior& likeliest = *std::ranges::max_element(priors, {}, &UpPrior::weight);
    const UpEstimate byHabit{likeliest.up, likeliest.weight >= kSureLead};
    if (survey.subject.size() < kFewestTelling)
        return byHabit;

    const std::vector<glm::dvec3> modes = directions.modes();
    const std::vector<glm::dvec3> axes = axesToTry(survey, modes, priors);
    std::vector<Candidate> candidates(2 * axes.size());
    parallelTasks(axes.size(), [&](std::size_t i) {
        const Columns columns(survey.subject, axes[i]);
        const double verticality = verticalityOf(axes[i], survey, directions, columns);
        const auto [upward, downward] = polarityOf(survey, columns);
        candidates[2 * i] = {axes[i], verticality + upward, upward - downward};
        candidates[2 * i + 1] = {0.0 - axes[i], verticality + downward, downward - upward};
    });
    for (Candidate& candidate : candidates)
        for (const UpPrior& prior : priors)
            candidate.score += degreesBetween(candidate.up, prior.up) < kSameWayDegrees ? prior.weight : 0;

    const Candidate& best = *std::ranges::max_element(candidates, {}, &Candidate::score);
    if (!std::isfinite(best.score) ||
        (best.polarity < kLeastPolarity && degreesBetween(best.up, likeliest.up) >= kSameWayDegrees))
        return byHabit;
    const bool isSure = std::ranges::all_of(candidates, [&](const Candidate& other) {
        return degreesBetween(other.up, best.up) < kSameWayDegrees || other.score < best.score - kSureLead;
    });
    return {best.up, isSure, levelled(best.up, directions, modes)};
}

} // namespace stipple::inline core
