#include "formats/transformed_capture.hpp"

#include "core/bake.hpp"
#include "core/quantile.hpp"

#include <algorithm>

namespace stipple::inline formats {

Vec3 medianOf(std::span<const Splat> splats) {
    Vec3 median{};
    std::vector<float> values(splats.size());
    for (int axis = 0; axis < 3 && !splats.empty(); ++axis) {
        std::ranges::transform(splats, values.begin(),
                               [&](const Splat& splat) { return splat.position[axis]; });
        median[axis] = quantile(values, 0.5);
    }
    return median;
}

void transformCapture(Capture& capture, const Transform& transform) {
    capture.up = turnedUp(capture.up, transform);
    capture.view = transformedHints(capture.view, transform);
    capture.trainingPixel = scaledTrainingPixel(capture, transform);
    capture.trainingCameras = nullptr;
    for (StreamPart& part : capture.environment)
        part.transform = transform * part.transform;
    capture.georeference = {};
}

} // namespace stipple::inline formats
