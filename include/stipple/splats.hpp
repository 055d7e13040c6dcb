#pragma once

#include <stipple/clip.hpp>
#include <stipple/geometry.hpp>
#include <stipple/georeference.hpp>

#include <array>
#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace stipple {

/// One Gaussian, in the axes of a trained PLY.
struct Splat {
    std::array<float, 3> position{};
    std::array<float, 3> logScale{};           ///< Log of the standard deviations; -infinity is flat.
    std::array<float, 4> rotation{1, 0, 0, 0}; ///< A unit quaternion: w, x, y, z.
    std::array<float, 3> dc{};                 ///< SH band 0. The base colour is `0.5 + kShDc * dc`.
    float opacity = 1;                         ///< Linear. Merged splats may exceed 1.

    bool operator==(const Splat&) const = default;
};

/// The model says how the splats were trained, and so how they are to be drawn.
enum class SplatModel {
    standard,
    antialiased, ///< Opacity is lowered to make up for the screen-space filter (Mip-Splatting).
    flat,        ///< Discs with no extent along their local z (2DGS).
};

/// The value of the constant spherical harmonic.
inline constexpr float kShDc = 0.28209479177387814F;

/// Files may hold degree 4, and conversion keeps it. The renderer draws up to degree 3.
inline constexpr int kMaxShDegree = 4;

/// Returns the coefficients per colour channel above band 0: 0, 3, 8, 15 or 24.
constexpr std::size_t shCoefficientCount(int degree) {
    return static_cast<std::size_t>(degree) * static_cast<std::size_t>(degree + 2);
}

/// The variance of the screen-space filter that most trainers use, in square pixels.
inline constexpr float kUsualFilterVariance = 0.3F;

enum class ColumnType { i8, u8, i16, u16, i32, u32, f32, f64 };

/// A further value that every splat has, such as a label. `nx`, `ny` and `nz` turn with the splats.
struct SplatColumn {
    std::string name;

    /// A file stores the column as this type.
    ColumnType type = ColumnType::f32;

    bool operator==(const SplatColumn&) const = default;
};

/// Splats in memory, at full precision.
struct Splats {
    std::vector<Splat> items;

    /// Each splat has `shStride()` values: red, green and blue of the first coefficient, then of the
    /// second...
    std::vector<float> sh;

    int shDegree = 0;
    SplatModel model = SplatModel::standard;

    /// Positions are relative to this point, so that georeferenced captures keep their precision.
    Vec3 origin{};

    /// The splats were trained with a screen-space filter of this variance, in square pixels.
    float filterVariance = kUsualFilterVariance;

    /// A pixel of the training pictures was typically this wide where it met the splats, in their own units.
    /// If it is not known, drawing estimates it.
    std::optional<double> trainingPixel;

    /// The up vector points to the sky, if that is known.
    std::optional<Vec3> up;

    /// Lines of free text, such as credits.
    std::vector<std::string> comments;

    /// The columns are empty unless ReadOptions::columns asked for them. `columnValues` has a value for each
    /// column, splat by splat.
    std::vector<SplatColumn> columns;
    std::vector<double> columnValues;

    /// The clip is set if the splats change with time. `motions` then has one for each splat, and else none.
    std::optional<Clip> clip;
    std::vector<Motion> motions;

    /// The georeference says where the positions, with the origin added, lie on the Earth. Clear it when you
    /// move them.
    Georeference georeference;

    std::size_t size() const { return items.size(); }
    bool empty() const { return items.empty(); }
    std::size_t shStride() const { return 3 * shCoefficientCount(shDegree); }

    std::span<float> shOf(std::size_t index) { return {sh.data() + index * shStride(), shStride()}; }
    std::span<const float> shOf(std::size_t index) const {
        return {sh.data() + index * shStride(), shStride()};
    }

    std::span<double> columnsOf(std::size_t index) {
        return {columnValues.data() + index * columns.size(), columns.size()};
    }
    std::span<const double> columnsOf(std::size_t index) const {
        return {columnValues.data() + index * columns.size(), columns.size()};
    }

    void resize(std::size_t count) {
        items.resize(count);
        sh.resize(count * shStride());
        columnValues.resize(count * columns.size());
        motions.resize(clip ? count : 0);
    }
};

} // namespace stipple
