#pragma once

#include <stipple/view.hpp>

#include <cmath>

namespace stipple {

/// Returns the PSNR of two opaque pictures, without the SSIM that takes compareImages() so long.
inline double psnrOf(const Image& a, const Image& b) {
    std::uint64_t sum = 0;
    for (std::size_t i = 0; i < a.rgba.size(); ++i) {
        const int difference = a.rgba[i] - b.rgba[i];
        sum += difference * difference;
    }
    return 10 *
           std::log10(255.0 * 255 * 0.75 * static_cast<double>(a.rgba.size()) / static_cast<double>(sum));
}

/// Moves along the camera's own axes, then turns about its own vertical.
inline Camera moved(Camera camera, const Vec3& offset, double yawDegrees = 0) {
    const Transform pose{camera.rotation, camera.position};
    const Transform next =
        pose * Transform::compose(offset, Quaternion::fromEulerDegrees({0, yawDegrees, 0}));
    camera.rotation = next.linear;
    camera.position = next.translation;
    return camera;
}

/// Quality is judged against this picture of every splat, with `factor` by `factor` samples in each pixel.
/// The automatic filter keeps it from being too bold where even those samples are larger than a training
/// pixel.
inline Image referenceOf(const Scene& scene, const Camera& camera, int factor) {
    View view(scene, {.supersample = factor, .detail = {.quality = Quality::full}});
    view.settle(camera);
    return view.image();
}

/// Returns the reference with the fewest samples at which no splat is minified, up to 8 by 8. More would draw
/// the splats thinner than they were trained.
inline Image referenceOf(const Scene& scene, const Camera& camera) {
    constexpr double kSame = 45;
    for (int factor = 1;; factor *= 2) {
        Image image = referenceOf(scene, camera, factor);
        View trained(
            scene, {.filter = Filter::trained, .supersample = factor, .detail = {.quality = Quality::full}});
        trained.settle(camera);
        if (factor == 8 || psnrOf(image, trained.image()) >= kSame)
            return image;
    }
}

} // namespace stipple
