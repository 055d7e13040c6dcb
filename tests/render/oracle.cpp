#include "render/oracle.hpp"

#include "core/covariance.hpp"
#include "core/eigen.hpp"
#include "core/math.hpp"

#include <glm/mat2x2.hpp>
#include <glm/mat3x2.hpp>

#include <algorithm>
#include <bit>
#include <optional>

namespace stipple::test {
namespace {

struct ScreenSplat {
    glm::dvec2 centre;
    glm::dmat2 covariance;
    glm::dvec3 color;
    double opacity;
    double depth;
    double key;

    /// The share of its filter that is the screen's.
    double minification;
};

struct Pixel {
    glm::dvec3 color{0};
    double transmittance = 1;
    double depth = 0;

    /// The gradient of the logarithm of transmittance, times the root of its weight.
    glm::dvec2 slope{0};

    bool finished = false;
};

double decodeSrgb(double v) {
    return v <= 0.04045 ? v / 12.92 : std::pow((v + 0.055) / 1.055, 2.4);
}

double encodeSrgb(double v) {
    return v <= 0.0031308 ? 12.92 * v : 1.055 * std::pow(v, 1 / 2.4) - 0.055;
}

glm::dvec3 colorOf(const Splats& splats, std::size_t index, const glm::dvec3& direction) {
    const double x = direction.x, y = direction.y, z = direction.z;
    const std::array basis{-0.4886025119029199 * y,
                           0.4886025119029199 * z,
                           -0.4886025119029199 * x,
                           1.0925484305920792 * x * y,
                           -1.0925484305920792 * y * z,
                           0.31539156525252005 * (2 * z * z - x * x - y * y),
                           -1.0925484305920792 * x * z,
                           0.5462742152960396 * (x * x - y * y),
                           -0.5900435899266435 * y * (3 * x * x - y * y),
                           2.890611442640554 * x * y * z,
                           -0.4570457994644658 * y * (4 * z * z - x * x - y * y),
                           0.3731763325901154 * z * (2 * z * z - 3 * x * x - 3 * y * y),
                           -0.4570457994644658 * x * (4 * z * z - x * x - y * y),
                           1.445305721320277 * z * (x * x - y * y),
                           -0.5900435899266435 * x * (x * x - 3 * y * y)};
    glm::dvec3 color = 0.5 + 0.28209479177387814 * glm::dvec3(toGlm(splats.items[index].dc));
    for (std::size_t i = 0; i < std::min(splats.shStride(), 3 * basis.size()); ++i)
        color[static_cast<int>(i % 3)] += basis[i / 3] * splats.shOf(index)[i];
    return glm::max(color, 0.0);
}

/// Where the camera-space point `t` lands, and the Jacobian there.
std::pair<glm::dvec2, glm::dmat3x2> project(const glm::dvec3& t, const Camera& camera) {
    const double w = camera.width, h = camera.height, fx = camera.fx, fy = camera.fy;
    const double cx = camera.cx.value_or(w / 2), cy = camera.cy.value_or(h / 2);
    if (camera.projection == Projection::orthographic)
        return {{fx * t.x + cx, fy * t.y + cy}, {fx, 0, 0, fy, 0, 0}};
    const double u = std::clamp(t.x / t.z, -(cx + 0.15 * w) / fx, (1.15 * w - cx) / fx);
    const double v = std::clamp(t.y / t.z, -(cy + 0.15 * h) / fy, (1.15 * h - cy) / fy);
    return {{fx * t.x / t.z + cx, fy * t.y / t.z + cy},
            {fx / t.z, 0, 0, fy / t.z, -fx * u / t.z, -fy * v / t.z}};
}

/// The width of a training pixel in pixels of the screen, as it is drawn. It is taken a quarter too small
/// from afar, and rises smoothly to 1, where the picture is the trained one.
double drawnTrainingPixel(const Placed& placed, const glm::dmat3x2& toScreen, const ViewOptions& options) {
    if (options.filter == Filter::trained || !placed.splats.trainingPixel)
        return 1;
    const glm::dmat2 unitSphere = toScreen * glm::transpose(toScreen);
    const double width = *placed.splats.trainingPixel * std::sqrt((unitSphere[0][0] + unitSphere[1][1]) / 2);
    return std::lerp(0.75 * width, 1, glm::smoothstep(0.47, 0.87, width));
}

/// Any hash would do, but only the product's own gives the same picture.
double lotOf(const Splat& splat) {
    const auto [x, y, z] = std::bit_cast<std::array<std::uint32_t, 3>>(splat.position);
    const std::uint32_t hash = x * 0x9e3779b1U + y * 0x85ebca6bU + z * 0xc2b2ae35U;
    return (((hash ^ hash >> 15) * 0x27d4eb2fU) >> 8) / 16777216.0;
}

/// Convolves a splat with a Gaussian that stands for the pixel. Covariances add, and the light stays the
/// same. Alpha is drawn where it exceeds 1/255, and its integral there is 2 pi sqrt(det) (opacity - 1/255).
///
/// A splat that is left very faint is drawn with the least excess, if its lot falls below the share of that
/// which it has. The mean over all lots is the excess that it should have had.
void applyScreenFilter(double variance, double lot, glm::dmat2& covariance, double& opacity) {
    const double light = std::sqrt(glm::determinant(covariance)) * (opacity - 1.0 / 255);
    covariance += glm::dmat2(variance);
    const double least = std::min(4.0 / 255, opacity - 1.0 / 255);
    double excess = light / std::sqrt(glm::determinant(covariance));
    if (const double chance = excess / least; excess < least)
        excess = least * std::clamp((chance - lot) / std::min(chance, 1 - chance) + 0.5, 0.0, 1.0);
    opacity = excess > 0 ? 1.0 / 255 + excess : 0;
}

void addToScreen(const Placed& placed, const Camera& camera, const ViewOptions& options,
                 std::vector<ScreenSplat>& screen) {
    const glm::dmat3 view = glm::inverse(toGlm(camera.rotation));
    const glm::dmat3 model = toGlm(placed.options.transform.linear);
    const glm::dmat3 toAsset = glm::transpose(nearestOrthogonal(model)) * toGlm(camera.rotation);
    for (std::size_t i = 0; i < placed.splats.size(); ++i) {
        const Splat& splat = placed.splats.items[i];
        const glm::dvec3 local = glm::dvec3(toGlm(splat.position)) + toGlm(placed.splats.origin);
        const glm::dvec3 t =
            view * (toGlm(placed.options.transform.apply(toArray(local))) - toGlm(camera.position));
        if (t.z <= camera.nearPlane)
            continue;
        const auto [centre, jacobian] = project(t, camera);
        const glm::dmat3x2 map = jacobian * view * model;
        const glm::dmat2 sharp = map * covarianceOf(splat) * glm::transpose(map);
        // The trainer's filter belongs to the scene, and shrinks with it.
        const double shrinking = std::pow(drawnTrainingPixel(placed, map, options), 2);
        glm::dmat2 filtered =
            sharp +
            glm::dmat2(shrinking * placed.options.filterVariance.value_or(placed.splats.filterVariance));

        double opacity = splat.opacity * placed.options.opacityScale;
        if (placed.options.antialiased.value_or(placed.splats.model == SplatModel::antialiased))
            opacity *= std::sqrt(std::max(0.0, glm::determinant(sharp) / glm::determinant(filtered)));
        if (shrinking < 1)
            applyScreenFilter(0.125 * (1 - shrinking), lotOf(splat), filtered, opacity);
        const glm::dvec3 ray = camera.projection == Projection::orthographic ? glm::dvec3(0, 0, 1) : t;
        glm::dvec3 color = colorOf(placed.splats, i, glm::normalize(toAsset * ray));
        if (options.blendSpace == BlendSpace::linear)
            color = {decodeSrgb(color.r), decodeSrgb(color.g), decodeSrgb(color.b)};
        if (opacity >= 1.0 / 255 && glm::determinant(filtered) > 0)
            screen.push_back({centre, filtered, color, opacity, t.z,
                              options.sortKey == SortKey::distance ? glm::length(t) : t.z, 1 - shrinking});
    }
}

void blend(const ScreenSplat& splat, const Eye& eye, std::vector<Pixel>& pixels) {
    const Camera& camera = eye.camera;
    const glm::dmat2 conic = glm::inverse(splat.covariance);
    const glm::dvec2 reach = 1.0 + std::sqrt(2 * std::log(255 * splat.opacity)) *
                                       glm::sqrt(glm::dvec2(splat.covariance[0][0], splat.covariance[1][1]));
    const glm::dvec2 size(camera.width, camera.height);
    const glm::ivec2 first = glm::clamp(splat.centre - reach, glm::dvec2(0), size);
    const glm::ivec2 end = glm::clamp(splat.centre + reach, glm::dvec2(0), size);
    for (int y = first.y; y < end.y; ++y) {
        for (int x = first.x; x < end.x; ++x) {
            Pixel& pixel = pixels[y * camera.width + x];
            const double occluder = eye.occluders.empty() ? 0 : eye.occluders[y * camera.width + x];
            if (pixel.finished || (occluder > 0 && splat.depth > occluder))
                continue;
            const glm::dvec2 offset = glm::dvec2(x + 0.5, y + 0.5) - splat.centre;
            double alpha = splat.opacity * std::exp(-glm::dot(offset, conic * offset) / 2);
            if (alpha < 1.0 / 255)
                continue;
            // Across the pixel, transmittance is T (1 + slope . x) and alpha is alpha (1 - falloff . x). The
            // mean of their product is T alpha (1 - weight slope . falloff), where the weight is the variance
            // of x. Then log T falls by about alpha, so its gradient grows by alpha times the falloff.
            const glm::dvec2 falloff = std::sqrt(0.21 * splat.minification) * (conic * offset);
            alpha = std::clamp(alpha * (1 - glm::dot(pixel.slope, falloff)), 0.0, 0.99);
            pixel.slope += alpha / 0.99 * falloff;
            pixel.finished = pixel.transmittance * (1 - alpha) < 1e-4;
            if (pixel.finished)
                continue;
            pixel.color += splat.color * alpha * pixel.transmittance;
            pixel.depth += splat.depth * alpha * pixel.transmittance;
            pixel.transmittance *= 1 - alpha;
        }
    }
}

void append(Picture& picture, const Pixel& pixel, const ViewOptions& options) {
    const double coverage = 1 - pixel.transmittance;
    const double behind = pixel.transmittance * options.background[3];
    const bool linear = options.blendSpace == BlendSpace::linear;
    const auto toByte = [](double v) {
        return static_cast<std::uint8_t>(std::lround(255 * std::clamp(v, 0.0, 1.0)));
    };
    for (int channel = 0; channel < 3; ++channel) {
        const double background =
            linear ? decodeSrgb(options.background[channel]) : options.background[channel];
        const double straight =
            coverage + behind > 0 ? (pixel.color[channel] + behind * background) / (coverage + behind) : 0;
        picture.layer.push_back(static_cast<float>(pixel.color[channel]));
        picture.image.rgba.push_back(toByte(linear ? encodeSrgb(straight) : straight));
    }
    picture.layer.push_back(static_cast<float>(coverage));
    picture.image.rgba.push_back(toByte(coverage + behind));
    picture.depth.push_back(coverage > 0 ? static_cast<float>(pixel.depth / coverage) : 0);
}

} // namespace

Picture drawOracle(const std::vector<Placed>& scene, const Eye& eye, const ViewOptions& options) {
    const Camera& camera = eye.camera;
    std::vector<ScreenSplat> screen;
    for (const Placed& placed : scene)
        addToScreen(placed, camera, options, screen);
    std::ranges::stable_sort(screen, {}, &ScreenSplat::key);

    std::vector<Pixel> pixels(static_cast<std::size_t>(camera.width) * camera.height);
    for (const ScreenSplat& splat : screen)
        blend(splat, eye, pixels);

    Picture picture{.image = {camera.width, camera.height}};
    for (const Pixel& pixel : pixels)
        append(picture, pixel, options);
    return picture;
}

double layerPsnr(const Picture& a, const Picture& b) {
    double squaredError = 0;
    for (std::size_t i = 0; i < a.layer.size(); ++i)
        squaredError += std::pow(static_cast<double>(a.layer[i]) - b.layer.at(i), 2);
    return 10 * std::log10(static_cast<double>(a.layer.size()) / squaredError);
}

} // namespace stipple::test
