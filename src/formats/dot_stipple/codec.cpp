#include "formats/dot_stipple/codec.hpp"

#include "core/math.hpp"
#include "io/compression.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numbers>

namespace stipple::inline formats::dot_stipple {
namespace {

// The first column of each value. Colours come in threes, band 0 first.
constexpr std::size_t kPosition = 0;
constexpr std::size_t kLogScale = 3;
constexpr std::size_t kRotation = 6;
constexpr std::size_t kOpacity = 9;
constexpr std::size_t kColour = 10;

/// A log scale of this or less stands for a flat axis. One is stored as the second, which rounding cannot
/// lift above the first.
constexpr float kFlat = -30;
constexpr float kStoredFlat = -31;

constexpr std::size_t kColumnHeaderBytes = 10;

std::size_t columnsAt(int shDegree) {
    return kColour + 3 * (1 + shCoefficientCount(shDegree));
}

/// Its rows are brightness and two differences of colour, in which captures vary far less. It is orthonormal,
/// so rounding errors keep their size.
const glm::mat3 kToOpponent =
    glm::transpose(glm::mat3(glm::normalize(glm::vec3(1, 1, 1)), glm::normalize(glm::vec3(1, 0, -1)),
                             glm::normalize(glm::vec3(1, -2, 1))));

/// A value is base + step * n. The planes hold each n, or its difference from the one before, zigzag-coded.
struct Column {
    float base = 0;
    float step = 0;
    std::uint8_t planes = 0;
    std::uint8_t isDelta = 0;
};

std::uint64_t zigzag(std::int64_t n) {
    return static_cast<std::uint64_t>(n) << 1 ^ static_cast<std::uint64_t>(n >> 63);
}

/// An ellipsoid is unchanged by half a turn about one of its axes, so the real part can be made the largest.
glm::vec3 tangentsOf(const std::array<float, 4>& rotation) {
    const auto [w, x, y, z] = rotation;
    const std::array<glm::vec4, 4> equivalents{
        {{w, x, y, z}, {-x, w, z, -y}, {-y, -z, w, x}, {-z, y, -x, w}}};
    const glm::vec4 q =
        std::ranges::max(equivalents, {}, [](const glm::vec4& each) { return std::abs(each[0]); });
    return glm::vec3(q[1], q[2], q[3]) / q[0];
}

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
        put(kRotation, tangentsOf(splat.rotation));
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

/// Appends the column's planes, the lowest first. With `strides`, each value is rounded to its own multiple
/// of the step, which the entropy code turns into fewer bits.
Column encodeColumn(std::span<const float> values, float step, std::span<const std::int64_t> strides,
                    std::vector<Bytes>& planes) {
    std::vector<float> sorted(values.begin(), values.end());
    std::ranges::nth_element(sorted, sorted.begin() + std::ssize(sorted) / 2);
    // A base on the grid of steps keeps zero, and so SH that a splat lacks, exact.
    Column column{static_cast<float>(std::rint(sorted[sorted.size() / 2] / double{step}) * step), step};

    std::array codes{std::vector<std::uint64_t>(values.size()), std::vector<std::uint64_t>(values.size())};
    std::array<std::uint64_t, 2> bits{};
    std::int64_t last = 0;
    for (std::size_t i = 0; i < values.size(); ++i) {
        const std::int64_t stride = strides.empty() ? 1 : strides[i];
        const double steps = (double{values[i]} - column.base) / (double{step} * static_cast<double>(stride));
        const std::int64_t n = stride * std::llrint(std::clamp(steps, -0x1p58, 0x1p58));
        bits[0] += std::bit_width(codes[0][i] = zigzag(n));
        bits[1] += std::bit_width(codes[1][i] = zigzag(n - last));
        last = n;
    }
    column.isDelta = bits[1] < bits[0];
    const std::vector<std::uint64_t>& chosen = codes[column.isDelta];
    column.planes = static_cast<std::uint8_t>((std::bit_width(std::ranges::max(chosen)) + 7) / 8);
    for (int plane = 0; plane < column.planes; ++plane)
        std::ranges::transform(chosen, planes.emplace_back(values.size()).begin(), [&](std::uint64_t code) {
            return static_cast<std::uint8_t>(code >> 8 * plane);
        });
    return column;
}

void decodeColumn(const Column& column, const std::uint8_t* planes, std::span<float> values) {
    std::uint64_t last = 0;
    for (std::size_t i = 0; i < values.size(); ++i) {
        std::uint64_t code = 0;
        for (std::size_t plane = 0; plane < column.planes; ++plane)
            code |= std::uint64_t{planes[plane * values.size() + i]} << 8 * plane;
        last = (code >> 1 ^ -(code & 1)) + (column.isDelta != 0 ? last : 0);
        const double value =
            column.base + double{column.step} * static_cast<double>(static_cast<std::int64_t>(last));
        values[i] = static_cast<float>(std::clamp(value, -1e15, 1e15));
    }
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
        splat.opacity = values[kOpacity * splats.size() + i] * values[kOpacity * splats.size() + i];
        splat.dc = toArray(triple(kColour) * kToOpponent);
        for (std::size_t first = 0; first < splats.shStride(); first += 3)
            std::ranges::copy(toArray(triple(kColour + 3 + first) * kToOpponent), &splats.shOf(i)[first]);
    }
}

} // namespace

Bytes encodeContent(const Splats& splats, const Steps& steps) {
    const std::vector<float> values = valuesOf(splats);
    constexpr std::int64_t kPrecision = 4;
    std::vector<std::int64_t> strides;
    for (const Splat& splat : splats.items)
        strides.push_back(std::ranges::max(splat.logScale) > steps.preciseAboveLogScale ? 1 : kPrecision);
    std::vector<Bytes> pieces(1);
    for (std::size_t number = 0; number < columnsAt(splats.shDegree); ++number) {
        const std::span own = std::span(values).subspan(number * splats.size(), splats.size());
        const Column column = number >= kLogScale && number < kOpacity
                                  ? encodeColumn(own, stepOf(number, steps) / kPrecision, strides, pieces)
                                  : encodeColumn(own, stepOf(number, steps), {}, pieces);
        appendValue(pieces[0], column.base);
        appendValue(pieces[0], column.step);
        pieces[0].insert(pieces[0].end(), {column.planes, column.isDelta});
    }
    return zstdOfPieces(pieces);
}

bool decodeContent(ByteView bytes, std::size_t count, int storedShDegree, Splats& into) {
    const std::size_t columns = columnsAt(storedShDegree);
    const std::optional<Bytes> unpacked = fromZstd(bytes, columns * (kColumnHeaderBytes + 8 * count));
    if (!unpacked || unpacked->size() < columns * kColumnHeaderBytes)
        return false;
    std::vector<float> values(columnsAt(into.shDegree) * count);
    std::size_t next = columns * kColumnHeaderBytes;
    for (std::size_t number = 0; number < columns; ++number) {
        const std::uint8_t* const header = &(*unpacked)[number * kColumnHeaderBytes];
        const Column column{load<float>(header), load<float>(header + 4), header[8], header[9]};
        if (!std::isfinite(column.base) || !std::isfinite(column.step) || column.planes > 8 ||
            column.isDelta > 1 || column.planes * count > unpacked->size() - next)
            return false;
        if (number * count < values.size())
            decodeColumn(column, unpacked->data() + next, std::span(values).subspan(number * count, count));
        next += column.planes * count;
    }
    into.resize(count);
    fill(into, values);
    return next == unpacked->size();
}

} // namespace stipple::inline formats::dot_stipple
