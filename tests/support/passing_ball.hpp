#pragma once

#include <stipple/camera.hpp>
#include <stipple/image.hpp>
#include <stipple/splats.hpp>

// A clip whose picture tells its time.

namespace stipple::test {

/// A red ball goes from x = -1 to 1 in two seconds, at ten frames a second.
inline Splats passingBall() {
    Splats splats{.clip = Clip{.duration = 2, .frameRate = 10}};
    splats.items = {{{-1, 0, 0},
                     {-2.3F, -2.3F, -2.3F},
                     {1, 0, 0, 0},
                     {0.5F / kShDc, -0.5F / kShDc, -0.5F / kShDc},
                     0.95F}};
    splats.motions = {{.velocity = {1, 0, 0}}};
    return splats;
}

/// In its picture the ball moves 20 pixels a second.
inline Camera ballCamera() {
    return {.width = 64, .height = 32, .fx = 80, .fy = 80, .position = {0, 0, -4}};
}

/// Returns the moment of the clip that a picture shows, if it is of that camera's field of view and place.
inline double ballTimeIn(const Image& image) {
    double sum = 0;
    double weighted = 0;
    for (int y = 0; y < image.height; ++y) {
        for (int x = 0; x < image.width; ++x) {
            const std::size_t at = 4 * (static_cast<std::size_t>(y) * image.width + x);
            const int red = image.rgba[at] - image.rgba[at + 1];
            sum += red > 16 ? red : 0;
            weighted += red > 16 ? red * (x + 0.5 - image.width / 2.0) : 0;
        }
    }
    return 1 + weighted / sum / (20.0 * image.height / 32);
}

} // namespace stipple::test
