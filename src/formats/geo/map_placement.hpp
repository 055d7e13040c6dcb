#pragma once

#include "core/job.hpp"
#include "formats/image/tiff.hpp"

#include <stipple/camera.hpp>
#include <stipple/georeference.hpp>

namespace stipple::inline formats {

/// Returns where the picture of an orthographic camera lies on the map: in the georeference's own system if a
/// GeoTIFF can name that, and else in its UTM zone. Without a georeference, the easting is along the camera's
/// right. So it is, with a warning, if the camera does not look straight down or PROJ cannot tell.
TiffLayout::Placement mapPlacementOf(const Camera& camera, const Georeference& georeference, const Job& job);

} // namespace stipple::inline formats
