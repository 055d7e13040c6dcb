#include "formats/dot_stipple/motion_codec.hpp"

#include "core/math.hpp"
#include "core/motion.hpp"
#include "core/rounded.hpp"
#include "core/tangents.hpp"

#include <algorithm>
#include <bit>
#include <numeric>
#include <utility>

namespace stipple::inline formats::dot_stipple {
namespace {

/// The fade, the time, the start and the end come first.
constexpr std::size_t kTimingColumns = 4;

/// A fade is stored as its logarithm in seconds. From this on it stands for no fade at all.
constexpr double kLogOfNoFade = 24;
constexpr float kLogFadeStep = 1.0F / 16;

/// A splat's time is rounded to about this share of its fade, which changes its opacity by 1% at most.
constexpr double kTimeStepPerFade = 1.0 / 24;

/// No splat's step of time exceeds the column's by more than this.
constexpr double kLongestStride = 256;

/// Calls `visit(isSpin, valueOf)` for each column after the timing. The velocity, the acceleration and the
/// jerk of a motion hold the three coefficients of the path at this stage.
template <typename Visitor>
void forEachPathColumn(Movement movement, const Visitor& visit) {
    constexpr std::array kTerms{&Motion::velocity, &Motion::acceleration, &Motion::jerk};
    const bool curves = movement == Movement::curved;
    for (const auto term : std::span(kTerms).first(curves ? 3 : 1))
        for (std::size_t axis = 0; axis < 3; ++axis)
            visit(false, [=](Motion& motion) -> float& { return (motion.*term)[axis]; });
    for (std::size_t part = 0; part < 4 && curves; ++part)
        visit(true, [=](Motion& motion) -> float& { return motion.spin[part]; });
}

/// A stretch is the seconds in which a splat shows clearly. Its path is stored as Chebyshev's polynomials
/// over them, so that one step suits the slow and the fast, the brief and the lasting, and the error is as
/// small at the ends as between.
struct Stretch {
    explicit Stretch(const Motion& motion) {
        const double best = std::min(std::max(motion.time, motion.start), motion.end);
        const double first = std::max(motion.start, best - 2.0 * motion.fade);
        const double last = std::min(motion.end, best + 2.0 * motion.fade);
        middle = (first + last) / 2;
        half = std::max((last - first) / 2, secondsOf(1));
    }

    double middle;
    double half;
};

std::array<float, 3> stored(const glm::dvec3& value) {
    return toArray(glm::vec3(glm::clamp(value, -double{kMaxCoordinate}, double{kMaxCoordinate})));
}

glm::dvec3 wide(const std::array<float, 3>& value) {
    return toGlm(value);
}

float fadeOf(double logFade) {
    return logFade >= kLogOfNoFade ? INFINITY
                                   : static_cast<float>(std::exp(std::max(logFade, -kLogOfNoFade)));
}

/// The frames of a sequence begin at multiples of one length, so using that as the step saves bits.
void addTicks(std::vector<std::int64_t> ticks, ColumnWriter& columns) {
    std::int64_t step = 0;
    for (const std::int64_t each : ticks)
        step = std::gcd(step, each);
    step = step > 0 && step < 1 << 24 ? step : 1;
    for (std::int64_t& each : ticks)
        each /= step;
    columns.addWhole(ticks, static_cast<float>(step));
}

/// Moves each splat to the middle of the stretch that a reader will find, and returns half the length of
/// each.
std::vector<double> encodeTiming(Splats& splats, const Period& period, ColumnWriter& columns) {
    std::vector<std::int64_t> logFades, times, starts, ends;
    std::vector<double> halves;
    double shortest = secondsOf(period.length());
    for (Motion& motion : splats.motions) {
        const double logFade = std::clamp<double>(rounded::log(motion.fade), -kLogOfNoFade, kLogOfNoFade);
        motion.fade = fadeOf(static_cast<double>(logFades.emplace_back(std::llrint(logFade / kLogFadeStep))) *
                             kLogFadeStep);
        shortest = std::min<double>(shortest, motion.fade);
        const Period window = overlapOf(windowOf(motion), period);
        starts.push_back(std::int64_t{window.start} - period.start);
        ends.push_back(std::int64_t{period.end} - window.end);
        motion.start = secondsOf(window.start);
        motion.end = secondsOf(window.end);
    }
    const auto step = static_cast<float>(shortest * kTimeStepPerFade);
    const double middle = (secondsOf(period.start) + secondsOf(period.end)) / 2;
    for (std::size_t i = 0; i < splats.size(); ++i) {
        Motion& motion = splats.motions[i];
        const auto stride = static_cast<std::int64_t>(
            std::bit_floor(static_cast<std::uint32_t>(std::min(motion.fade / shortest, kLongestStride))));
        // A splat that never fades may have any time, and the middle is the cheapest to store.
        const double steps = std::isinf(motion.fade) ? 0 : (motion.time - middle) / step;
        times.push_back(stride *
                        std::llrint(std::clamp(steps / static_cast<double>(stride), -0x1p50, 0x1p50)));
        Motion rounded = motion;
        rounded.time = middle + static_cast<double>(times.back()) * step;
        const Stretch stretch(rounded);
        recentre(splats.items[i], motion, stretch.middle);
        halves.push_back(stretch.half);
    }
    columns.addWhole(logFades, kLogFadeStep);
    columns.addWhole(times, step);
    addTicks(std::move(starts), columns);
    addTicks(std::move(ends), columns);
    return halves;
}

} // namespace

std::size_t motionColumnsOf(Movement movement) {
    if (movement == Movement::none)
        return 0;
    std::size_t columns = kTimingColumns;
    forEachPathColumn(movement, [&](bool, const auto&) { ++columns; });
    return columns;
}

void encodeMotions(Splats& splats, const NodeRecord& node, const Steps& steps, ColumnWriter& columns) {
    const std::vector<double> halves = encodeTiming(splats, node.period, columns);
    for (std::size_t i = 0; i < splats.size(); ++i) {
        Splat& splat = splats.items[i];
        Motion& motion = splats.motions[i];
        const glm::vec4 spin = Tangents(splat.rotation).spinOf(motion.spin);
        const double half = halves[i];
        const glm::dvec3 second = wide(motion.acceleration) * (half * half / 2);
        const glm::dvec3 third = wide(motion.jerk) * (half * half * half / 4);
        splat.position = stored(wide(splat.position) + second);
        motion.velocity = stored(wide(motion.velocity) * half + 3.0 * third);
        motion.acceleration = stored(second);
        motion.jerk = stored(third);
        for (int part = 0; part < 4; ++part)
            motion.spin[part] =
                static_cast<float>(std::clamp<double>(spin[part] * half, -kMaxCoordinate, kMaxCoordinate));
    }
    std::vector<float> values(splats.size());
    forEachPathColumn(node.movement, [&](bool isSpin, const auto& valueOf) {
        std::ranges::transform(splats.motions, values.begin(), valueOf);
        columns.add(values, isSpin ? steps.spin : steps.displacement);
    });
}

void decodeMotions(ColumnReader& columns, const NodeRecord& node, std::span<Motion> motions) {
    std::vector<double> values(motions.size());
    const auto readColumn = [&](const auto& take) {
        columns.read(values);
        for (std::size_t i = 0; i < motions.size(); ++i)
            take(motions[i], values[i]);
    };
    const Period& period = node.period;
    const double middle = (secondsOf(period.start) + secondsOf(period.end)) / 2;
    readColumn([](Motion& motion, double logFade) { motion.fade = fadeOf(logFade); });
    readColumn([&](Motion& motion, double seconds) { motion.time = middle + seconds; });
    readColumn(
        [&](Motion& motion, double ticks) { motion.start = (period.start + ticks) / kTicksPerSecond; });
    readColumn([&](Motion& motion, double ticks) { motion.end = (period.end - ticks) / kTicksPerSecond; });
    forEachPathColumn(node.movement, [&](bool, const auto& valueOf) {
        readColumn([&](Motion& motion, double value) { valueOf(motion) = static_cast<float>(value); });
    });
}

void finishMotion(Splat& splat, Motion& motion) {
    const auto [middle, half] = Stretch(motion);
    const glm::dvec3 second = wide(motion.acceleration);
    const glm::dvec3 third = wide(motion.jerk);
    splat.position = stored(wide(splat.position) - second);
    motion.velocity = stored((wide(motion.velocity) - 3.0 * third) / half);
    motion.acceleration = stored(second * (2 / (half * half)));
    motion.jerk = stored(third * (4 / (half * half * half)));
    // The real part of the unit quaternion is 1 over the length of (1, x, y, z).
    for (float& part : motion.spin)
        part *= static_cast<float>(splat.rotation[0] / half);
    recentre(splat, motion, std::exchange(motion.time, middle));
    // Only a damaged file goes beyond what floats hold.
    for (std::array<float, 3>* term : {&splat.position, &motion.velocity, &motion.acceleration})
        *term = stored(wide(*term));
}

} // namespace stipple::inline formats::dot_stipple
