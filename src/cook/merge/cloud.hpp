#pragma once

#include "cook/merge/raster.hpp"
#include "core/math.hpp"
#include "core/sh.hpp"

#include <stipple/splats.hpp>

namespace stipple::inline cooking {

/// A view is an orthographic camera.
struct FitView {
    glm::vec3 right, down, forward;
    std::array<float, kMaxShCoefficients> shBasis;

    /// Any run of consecutive indices gives views that are spread evenly over all directions.
    static FitView numbered(int index);

    /// Returns the view along one of a cube's diagonals. Together they see about as much of a surface however
    /// it is turned.
    static constexpr int kDiagonals = 4;
    static FitView diagonal(int index);

    /// Returns the view from the other side. It is mirrored, so that each splat keeps its pixels.
    FitView opposite() const;
};

/// A frame gives where a cloud lies, and the size of a pixel, in scene units.
struct FitFrame {
    /// No picture reaches further from the centre, in pixels.
    static constexpr float kMaxRadius = 256;

    glm::vec3 centre;
    float pixel;

    /// The pixel filter adds this variance, in square pixels.
    float blur;
};

/// Returns the frame of some splats, with pixels of `coarseness` times their mean size. `blurWidth` is the
/// standard deviation of the filter, in scene units.
FitFrame frameAround(const Splats& splats, std::span<const std::uint32_t> indices, float coarseness,
                     double blurWidth);

/// A cloud lays splats out to be projected many times, and to be moved by the gradients that come back.
class Cloud {
public:
    Cloud(const Splats& splats, std::span<const std::uint32_t> indices, const FitFrame& frame);

    std::span<const Footprints> project(const FitView& view);

    std::span<const Colours> coloursIn(const FitView& view);

    /// Returns the window around the last projection.
    Window window() const;

    /// Takes a step against the gradients of the last projection. A `pace` of 1 suits a rough start.
    void descend(const FitView& view, std::span<const Footprints> gradients, float pace, float maxOpacity);

    /// Writes splat `i` of the cloud to `splats` at `index`, unless it has come to harm.
    void copyOut(std::size_t i, Splats& splats, std::size_t index) const;

    /// Each splat is described along the axes it began with, so that steps can suit the length of each. Its
    /// covariance there is L L^T, with L lower triangular.
    enum Parameter : std::uint8_t { x, y, z, lxx, lyx, lyy, lzx, lzy, lzz, opacity, red, green, blue, count };
    using Parameters = std::array<Column, count>;

private:
    Colours shade(std::size_t batch, const FitView& view) const;

    struct Batch {
        std::array<std::array<Column, 3>, 3> axes;
        Parameters values;
    };

    /// A descent holds Adam's running means, and the length of a step.
    struct Descent {
        Parameters mean, meanSquare, stride;
    };

    FitFrame frame_;
    std::size_t shStride_;
    std::vector<Batch> batches_;
    std::vector<Column> sh_; ///< Each batch has `shStride_` columns.
    std::vector<Descent> descents_;
    std::vector<Footprints> footprints_;
    std::vector<Colours> colours_;
    int steps_ = 0;
};

} // namespace stipple::inline cooking
