#pragma once

#include <stipple/view.hpp>

#include <vector>

namespace stipple::test {

/// Splats and where they stand.
struct Placed {
    Splats splats;
    EntityOptions options;
};

/// A frame in the layouts of View::layer(), View::depth() and View::image().
struct Picture {
    std::vector<float> layer;
    std::vector<float> depth;
    Image image;

    /// Channel 3 is coverage.
    float at(int x, int y, int channel) const { return layer[4 * (y * image.width + x) + channel]; }
};

/// The textbook renderer, in double precision: no culling, no quantisation, one sort, one splat at a time.
/// It shares no projection or blending code with the product. It estimates nothing, so splats that state no
/// training pixel are drawn as they were trained.
Picture drawOracle(const std::vector<Placed>& scene, const Eye& eye, const ViewOptions& options = {});

/// Over colour and coverage, for a peak of 1.
double layerPsnr(const Picture& a, const Picture& b);

} // namespace stipple::test
