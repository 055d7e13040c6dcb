// Wang, Bovik, Sheikh and Simoncelli, Image Quality Assessment: From Error Visibility to Structural
// Similarity, 2004.

#include "core/fail.hpp"
#include "core/parallel.hpp"

#include <stipple/image.hpp>

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

namespace stipple {
namespace {

constexpr int kWindowRadius = 5;
constexpr double kWindowSigma = 1.5;

void requireSameSize(const Image& a, const Image& b) {
    const std::size_t bytes = std::size_t{4} * a.width * a.height;
    if (a.width != b.width || a.height != b.height || a.rgba.size() != bytes || b.rgba.size() != bytes ||
        bytes == 0)
        fail(ErrorKind::invalidArgument, "pictures of {}x{} and {}x{} cannot be compared", a.width, a.height,
             b.width, b.height);
}

/// Returns a channel as it looks on black, from 0 to 255.
double shown(const Image& image, std::size_t pixel, int channel) {
    return image.rgba[4 * pixel + channel] * (image.rgba[4 * pixel + 3] / 255.0);
}

/// Weighted sums of a, b, a^2 + b^2 and ab.
struct Moments {
    double a = 0, b = 0, squares = 0, product = 0;

    void add(const Moments& other, double weight) {
        a += weight * other.a;
        b += weight * other.b;
        squares += weight * other.squares;
        product += weight * other.product;
    }
};

double similarityOf(const Moments& m) {
    constexpr double kMeanFloor = 2.55 * 2.55;
    constexpr double kVarianceFloor = 7.65 * 7.65;
    const double squaredMeans = m.a * m.a + m.b * m.b;
    return (2 * m.a * m.b + kMeanFloor) * (2 * (m.product - m.a * m.b) + kVarianceFloor) /
           ((squaredMeans + kMeanFloor) * (m.squares - squaredMeans + kVarianceFloor));
}

using Window = std::array<double, 2 * kWindowRadius + 1>;

Window gaussianWindow() {
    Window window;
    for (int offset = -kWindowRadius; offset <= kWindowRadius; ++offset)
        window[offset + kWindowRadius] = std::exp(-offset * offset / (2 * kWindowSigma * kWindowSigma));
    const double sum = std::accumulate(window.begin(), window.end(), 0.0);
    for (double& weight : window)
        weight /= sum;
    return window;
}

/// The window repeats the picture's edge where it hangs over it.
double rowSimilarity(const Image& a, const Image& b, int y, int channel, const Window& window) {
    std::vector<Moments> columns(a.width);
    for (int offset = -kWindowRadius; offset <= kWindowRadius; ++offset) {
        const std::size_t row = static_cast<std::size_t>(std::clamp(y + offset, 0, a.height - 1)) * a.width;
        for (int x = 0; x < a.width; ++x) {
            const double p = shown(a, row + x, channel);
            const double q = shown(b, row + x, channel);
            columns[x].add({p, q, p * p + q * q, p * q}, window[offset + kWindowRadius]);
        }
    }
    double sum = 0;
    for (int x = 0; x < a.width; ++x) {
        Moments moments;
        for (int offset = -kWindowRadius; offset <= kWindowRadius; ++offset)
            moments.add(columns[std::clamp(x + offset, 0, a.width - 1)], window[offset + kWindowRadius]);
        sum += similarityOf(moments);
    }
    return sum;
}

} // namespace

Likeness compareImages(const Image& a, const Image& b) {
    requireSameSize(a, b);
    const std::size_t pixels = a.rgba.size() / 4;
    double squaredError = 0;
    for (std::size_t pixel = 0; pixel < pixels; ++pixel)
        for (int channel = 0; channel < 3; ++channel)
            squaredError += std::pow(shown(a, pixel, channel) - shown(b, pixel, channel), 2);

    const Window window = gaussianWindow();
    std::vector<double> rows(a.height);
    parallelTasks(rows.size(), [&](std::size_t y) {
        for (int channel = 0; channel < 3; ++channel)
            rows[y] += rowSimilarity(a, b, static_cast<int>(y), channel, window);
    });

    const double samples = 3.0 * static_cast<double>(pixels);
    return {.psnr = 10 * std::log10(255.0 * 255.0 * samples / squaredError),
            .ssim = std::accumulate(rows.begin(), rows.end(), 0.0) / samples};
}

Image differenceImage(const Image& a, const Image& b, int gain) {
    requireSameSize(a, b);
    Image difference{a.width, a.height, std::vector<std::uint8_t>(a.rgba.size(), 255)};
    for (std::size_t pixel = 0; pixel < a.rgba.size() / 4; ++pixel)
        for (int channel = 0; channel < 3; ++channel)
            difference.rgba[4 * pixel + channel] = static_cast<std::uint8_t>(std::lround(std::clamp(
                gain * std::abs(shown(a, pixel, channel) - shown(b, pixel, channel)), 0.0, 255.0)));
    return difference;
}

} // namespace stipple
