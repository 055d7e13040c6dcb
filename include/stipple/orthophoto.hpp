#pragma once

#include <stipple/view.hpp>

namespace stipple {

/// Neither side of an orthophoto may have more pixels than this.
inline constexpr int kMaxOrthophotoSide = 262'144;

struct OrthophotoFiles {
    /// The picture may have any name that writeImage() takes. A TIFF is a GeoTIFF, and is written piece by
    /// piece.
    std::string picture;

    /// If this name is not empty, the depth below the camera is written to it as a GeoTIFF.
    std::string depth;

    OutputOptions options;
};

/// Draws an orthographic camera, such as that of Scene::topDown(), in tiles that each have the whole budget.
/// A GeoTIFF has the coordinates of Scene::georeference(), if the camera looks straight down on the Earth.
/// Otherwise its easting is along the camera's right, and its northing toward the top of the picture.
/// Returns how many splats were drawn in all.
std::uint64_t writeOrthophoto(const Scene& scene, const Camera& camera, const OrthophotoFiles& files,
                              ViewOptions options = {}, const JobControl& control = {});

} // namespace stipple
