#pragma once

#include <stipple/view.hpp>

namespace stipple {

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
