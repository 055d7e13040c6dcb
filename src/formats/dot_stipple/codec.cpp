#include "formats/dot_stipple/codec.hpp"

#include "core/math.hpp"
#include "core/tangents.hpp"
#include "formats/dot_stipple/motion_codec.hpp"

#include <algorithm>
#include <cmath>

namespace stipple::inline formats::dot_stipple {
namespace {

// Each value starts at one of these columns. Colours come in threes, band 0 first.
constexpr std::size_t kPosition = 0;
constexpr std::size_t kLogScale = 3;
constexpr std::size_t kRotation = 6;
constexpr std::size_t kOpacity = 9;
constexpr std::size_t kColour = 10;

/// A log scale of kFlat or less stands for a flat axis. Such an axis is stored as kStoredFlat, which rounding
/// cannot lift above kFlat.
constexpr float kFlat = -30;
constexpr float kStoredFlat = -31;

std::size_t columnsAt(int shDegree) {
    return kColour + 3 * (1 + shCoefficientCount(shDegree));
}

/// The matrix's rows are brightness and two differences of colour, in which captures vary far less. It is
/// orthonormal, so rounding errors keep their size.
const glm::mat3 kToOpponent =
    glm::transpose(glm::mat3(glm::normalize(glm::vec3(1, 1, 1)), glm::normalize(glm::vec3(1, 0, -1)),
                             glm::normalize(glm::vec3(1, -2, 1))));

/// Returns all values of one column, then of the next.
std::vector<float> valuesOf(const Splats& splats) {
    std::vector<float> values(columnsAt(splats.shDegree) * splats.size());
    for (std::size_t i = 0; i < splats.size(); ++i) {
        const auto put = [&](std::size_t column, const glm::vec3& triple) {
            for (int part = 0; part < 3; ++part)
                values[(column + part) * splats.size() + i] = triple[part];
        };
        const auto putColour = [&](std::size_t column, const float* rgb) {
            put(column, kToOpponent *
                            glm::clamp(glm::vec3(rgb[0], rgb[1], rgb[2]), -kMaxCoefficient, kMaxCoefficient));
        };
        const Splat& splat = splats.items[i];
        put(kPosition, toGlm(splat.position));
        put(kLogScale, glm::clamp(toGlm(splat.logScale), kStoredFlat, -kFlat));
        put(kRotation, Tangents(splat.rotation).xyz);
        values[kOpacity * splats.size() + i] = std::sqrt(std::max(splat.opacity, 0.0F));
        putColour(kColour, splat.dc.data());
        for (std::size_t first = 0; first < splats.shStride(); first += 3)
            putColour(kColour + 3 + first, &splats.shOf(i)[first]);
    }
    return values;
}

float stepOf(std::size_t column, const Steps& steps) {
    return column < kLogScale     ? steps.position
           : column < kRotation   ? steps.logScale
           : column < kOpacity    ? steps.rotation
           : column < kColour     ? steps.rootOfOpacity
           : column < kColour + 3 ? steps.dc
                                  : steps.sh;
}

void fill(Splats& splats, std::span<const float> values) {
    for (std::size_t i = 0; i < splats.size(); ++i) {
        const auto triple = [&](std::size_t column) {
            const float* const first = &values[column * splats.size() + i];
            return glm::vec3(first[0], first[splats.size()], first[2 * splats.size()]);
        };
        Splat& splat = splats.items[i];
        splat.position = toArray(triple(kPosition));
        splat.logScale = toArray(glm::min(triple(kLogScale), -kFlat));
        std::ranges::replace_if(splat.logScale, [](float scale) { return scale <= kFlat; }, -INFINITY);
        const glm::vec4 q = glm::normalize(glm::vec4(1, triple(kRotation)));
        splat.rotation = {q[0], q[1], q[2], q[3]};
        if (splats.clip)
            finishMotion(splat, splats.motions[i]);
        splat.opacity = values[kOpacity * splats.size() + i] * values[kOpacity * splats.size() + i];
        splat.dc = toArray(triple(kColour) * kToOpponent);
        for (std::size_t first = 0; first < splats.shStride(); first += 3)
            std::ranges::copy(toArray(triple(kColour + 3 + first) * kToOpponent), &splats.shOf(i)[first]);
    }
}

} // namespace

Bytes encodeContent(Splats splats, const NodeRecord& node, const Steps& steps) {
    ColumnWriter columns;
    if (node.movement != Movement::none)
        encodeMotions(splats, node, steps, columns);
    const std::vector<float> values = valuesOf(splats);
    // The longest splats get steps that are this many times as fine.
    constexpr std::int64_t kShapePrecision = 8;
    constexpr std::int64_t kShPrecision = 2;
    const auto stridesFor = [&](std::int64_t precision) {
        std::vector<std::int64_t> strides;
        for (const Splat& splat : splats.items)
            strides.push_back(std::ranges::max(splat.logScale) > steps.preciseAboveLogScale ? 1 : precision);
        return strides;
    };
    const std::vector<std::int64_t> shapeStrides = stridesFor(kShapePrecision);
    const std::vector<std::int64_t> shStrides = stridesFor(kShPrecision);
    for (std::size_t number = 0; number < columnsAt(splats.shDegree); ++number) {
        const std::span own = std::span(values).subspan(number * splats.size(), splats.size());
        if (number >= kLogScale && number < kOpacity)
            columns.add(own, stepOf(number, steps) / kShapePrecision, shapeStrides);
        else if (number >= kColour + 3)
            columns.add(own, stepOf(number, steps) / kShPrecision, shStrides);
        else
            columns.add(own, stepOf(number, steps));
    }
    return columns.finish(steps.packsThoroughly);
}

bool decodeContent(ByteView bytes, const NodeRecord& node, int storedShDegree, Splats& into) {
    const std::size_t count = node.splats;
    std::optional<ColumnReader> columns =
        ColumnReader::open(bytes, motionColumnsOf(node.movement) + columnsAt(storedShDegree), count);
    if (!columns)
        return false;
    into.resize(count);
    if (node.movement != Movement::none)
        decodeMotions(*columns, node, into.motions);
    std::vector<float> values(columnsAt(into.shDegree) * count);
    for (std::size_t first = 0; first < values.size(); first += count)
        columns->read(std::span(values).subspan(first, count));
    fill(into, values);
    return true;
}

} // namespace stipple::inline formats::dot_stipple
