#pragma once

#include "core/job.hpp"
#include "io/byte_source.hpp"

#include <stipple/camera.hpp>

namespace stipple::inline formats {

class Json;

/// Reads a file of cameras in any of the formats that readCameras() takes.
std::vector<Camera> parseCameras(const ByteSource& source, const Job& job);

/// Returns the images.bin or images.txt of the COLMAP model in or below a folder on this machine, if any.
std::optional<std::string> colmapImagesIn(const std::string& folder);

/// `images` is a COLMAP model's images.bin or images.txt. The cameras come in the order of their names.
std::vector<Camera> parseColmap(const ByteSource& images, const Job& job);

/// `json` is what `source` holds.
std::vector<Camera> parseNerfTransforms(const Json& json, const ByteSource& source, const Job& job);

/// Warns that `file` describes lenses of this model, which are drawn as pinholes.
void warnOfDistortion(const std::string& file, std::string_view model, const Job& job);

} // namespace stipple::inline formats
