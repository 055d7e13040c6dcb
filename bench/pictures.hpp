#pragma once

#include <stipple/view.hpp>

#include <cmath>

namespace stipple {

/// Of opaque pictures, without the SSIM that takes compareImages() so long.
inline double psnrOf(const Image& a, const Image& b) {
    std::uint64_t sum = 0;
    for (std::size_t i = 0; i < a.rgba.size(); ++i) {
        const int difference = a.rgba[i] - b.rgba[i];
        sum += difference * difference;
    }
    return 10 *
           std::log10(255.0 * 255 * 0.75 * static_cast<double>(a.rgba.size()) / static_cast<double>(sum));
}

/// Drawn `factor` times as wide and high, and then averaged.
inline Image supersampled(View& view, Camera camera, int factor) {
    Image image{camera.width, camera.height};
    camera.resize(factor * camera.width, factor * camera.height);
    view.settle(camera);
    const Image large = view.image();
    const int samples = factor * factor;
    for (int y = 0; y < image.height; ++y) {
        for (int x = 0; x < 4 * image.width; ++x) {
            int sum = samples / 2;
            for (int i = 0; i < samples; ++i)
                sum +=
                    large.rgba[4 * ((factor * y + i / factor) * large.width + x / 4 * factor + i % factor) +
                               x % 4];
            image.rgba.push_back(static_cast<std::uint8_t>(sum / samples));
        }
    }
    return image;
}

} // namespace stipple
