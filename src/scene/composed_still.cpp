#include "scene/composed_still.hpp"

#include "core/fail.hpp"
#include "core/math.hpp"
#include "core/parallel.hpp"

#include <glm/gtc/type_ptr.hpp>

#include <algorithm>
#include <numbers>

namespace stipple::inline scene {
namespace {

// In a mean of samples, colour counts by its alpha and depth by its coverage.

glm::vec4 colorAt(const ComposedStill::Pictures& drawn, std::size_t i) {
    const glm::vec4 straight(glm::make_vec4(&drawn.image.rgba[4 * i]));
    return {glm::vec3(straight) * (straight.a / 255), straight.a};
}

glm::vec4 layerAt(const ComposedStill::Pictures& drawn, std::size_t i) {
    return glm::make_vec4(&drawn.layer[4 * i]);
}

glm::vec2 depthAt(const ComposedStill::Pictures& drawn, std::size_t i) {
    return glm::vec2(drawn.depth[i], 1) * drawn.layer[4 * i + 3];
}

/// A supersampled still is drawn in tiles, each several times as large as its share of the picture.
class SupersampledStill final : public ComposedStill {
public:
    SupersampledStill(const Eye& eye, const ViewOptions& options)
        : ComposedStill(eye.camera, options), eye_(eye), factor_(options.supersample),
          side_(kTileSamples / factor_),
          tiles_((glm::ivec2(eye.camera.width, eye.camera.height) + side_ - 1) / side_) {}

    int partCount() const override { return tiles_.x * tiles_.y; }

    Part part(int number) const override {
        const glm::ivec2 corner = cornerOf(number);
        const Image& image = whole_.image;
        Part tile{eye_.camera};
        Camera& camera = tile.camera;
        camera.resize(factor_ * image.width, factor_ * image.height);
        camera.crop(factor_ * corner.x, factor_ * corner.y, factor_ * std::min(side_, image.width - corner.x),
                    factor_ * std::min(side_, image.height - corner.y));
        for (int y = 0; y < camera.height && !eye_.occluders.empty(); ++y)
            for (int x = 0; x < camera.width; ++x)
                tile.occluders.push_back(
                    eye_.occluders[(corner.y + y / factor_) * image.width + corner.x + x / factor_]);
        return tile;
    }

    void add(int number, const Pictures& drawn) override {
        const glm::ivec2 corner = cornerOf(number);
        const auto samples = static_cast<float>(factor_ * factor_);
        parallelTasks(drawn.image.height / factor_, [&](std::size_t y) {
            for (int x = 0; x < drawn.image.width / factor_; ++x) {
                const auto meanOf = [&](const auto& sampleAt) {
                    decltype(sampleAt(drawn, 0)) sum{};
                    for (std::size_t row = factor_ * y; row < factor_ * (y + 1); ++row)
                        for (int column = factor_ * x; column < factor_ * (x + 1); ++column)
                            sum += sampleAt(drawn, row * drawn.image.width + column);
                    return sum / samples;
                };
                const std::size_t pixel = (corner.y + y) * whole_.image.width + corner.x + x;
                const glm::vec4 color = meanOf(colorAt);
                setColor(pixel, {color.r, color.g, color.b, color.a});
                if (!whole_.layer.empty()) {
                    const glm::vec4 mean = meanOf(layerAt);
                    std::copy_n(glm::value_ptr(mean), 4, &whole_.layer[4 * pixel]);
                }
                if (!whole_.depth.empty()) {
                    const glm::vec2 weighted = meanOf(depthAt);
                    whole_.depth[pixel] = weighted.y > 0 ? weighted.x / weighted.y : 0;
                }
            }
        });
    }

private:
    /// A tile takes about as much memory as an ordinary frame.
    static constexpr int kTileSamples = 2048;

    glm::ivec2 cornerOf(int number) const { return side_ * glm::ivec2(number % tiles_.x, number / tiles_.x); }

    Eye eye_;
    int factor_;

    /// A tile covers this many pixels of the picture along each side.
    int side_;
    glm::ivec2 tiles_;
};

/// A splat is projected as if the picture were flat around it, so it looks a little different in each frame
/// that sees it, and the six faces of a cube would show seams. These frames look at a cube's faces, edges and
/// corners. They are narrow, and each fades into its neighbours.
class Panorama final : public ComposedStill {
public:
    Panorama(const Camera& camera, const ViewOptions& options)
        : ComposedStill(camera, options), camera_(camera), sums_(whole_.image.rgba.size() / 4) {
        for (int x = 0; x < camera.width; ++x) {
            const double longitude = 2 * std::numbers::pi * ((x + 0.5) / camera.width - 0.5);
            headings_.emplace_back(std::sin(longitude), std::cos(longitude));
        }
    }

    int partCount() const override { return 26; }

    Part part(int number) const override {
        const double focal =
            kSharpness * std::max(camera_.width / 2.0, 1.0 * camera_.height) / std::numbers::pi;
        const int side =
            std::min(2 * static_cast<int>(std::ceil(focal * std::tan(kReach))) + 2, kMaxImageSide);
        return {{.width = side,
                 .height = side,
                 .fx = focal,
                 .fy = focal,
                 .position = camera_.position,
                 .rotation = toRows(toGlm(camera_.rotation) * turnOf(number)),
                 .nearPlane = camera_.nearPlane}};
    }

    void add(int number, const Pictures& drawn) override {
        const glm::mat3 toPart = glm::transpose(turnOf(number));
        const auto focal = static_cast<float>(part(number).camera.fx);
        const auto rim = static_cast<float>(std::cos(kReach));
        parallelTasks(camera_.height, [&](std::size_t y) {
            const double latitude =
                std::numbers::pi * ((static_cast<double>(y) + 0.5) / camera_.height - 0.5);
            const glm::vec2 rise(std::sin(latitude), std::cos(latitude));
            for (std::size_t x = 0; x < headings_.size(); ++x) {
                const glm::vec3 ray =
                    toPart * glm::vec3(headings_[x].x * rise.y, rise.x, headings_[x].y * rise.y);
                const std::size_t pixel = y * headings_.size() + x;
                if (const float inside = (ray.z - rim) / (1 - rim); inside > 0)
                    addSample(pixel, drawn, focal * glm::vec2(ray) / ray.z, inside * inside, 1 / ray.z);
                if (number + 1 == partCount())
                    normalise(pixel);
            }
        });
    }

private:
    /// No direction is more than 28 degrees from the middle of a frame.
    static constexpr double kReach = 35 * std::numbers::pi / 180;

    /// Frames are drawn larger by this factor, which makes up for the blur of resampling them.
    static constexpr double kSharpness = 1.25;

    struct Sums {
        glm::vec4 color{0};
        glm::vec2 depth{0};
        float weight = 0;
    };

    /// Returns the rotation from a frame's axes to the panorama's.
    static glm::dmat3 turnOf(int number) {
        constexpr int kMiddleOfCube = 13;
        const int cell = number + (number >= kMiddleOfCube ? 1 : 0);
        const glm::dvec3 forward =
            glm::normalize(glm::dvec3(glm::ivec3(cell % 3, cell / 3 % 3, cell / 9) - 1));
        const glm::dvec3 right = std::abs(forward.y) > 0.99
                                     ? glm::dvec3(1, 0, 0)
                                     : glm::normalize(glm::dvec3(forward.z, 0, -forward.x));
        return {right, glm::cross(forward, right), forward};
    }

    /// `offset` is in pixels from the middle of the frame.
    void addSample(std::size_t pixel, const Pictures& drawn, const glm::vec2& offset, float weight,
                   float distancePerDepth) {
        const int side = drawn.image.width;
        const glm::vec2 place = offset + static_cast<float>(side - 1) / 2;
        const glm::ivec2 first = glm::clamp(glm::ivec2(glm::floor(place)), 0, side - 2);
        const glm::vec2 share = place - glm::vec2(first);
        Sums& sums = sums_[pixel];
        sums.weight += weight;
        for (int corner = 0; corner < 4; ++corner) {
            const std::size_t i =
                static_cast<std::size_t>(first.y + corner / 2) * side + first.x + corner % 2;
            const float own = weight * (corner % 2 == 1 ? share.x : 1 - share.x) *
                              (corner / 2 == 1 ? share.y : 1 - share.y);
            sums.color += own * colorAt(drawn, i);
            for (std::size_t channel = 0; channel < 4 && !whole_.layer.empty(); ++channel)
                whole_.layer[4 * pixel + channel] += own * drawn.layer[4 * i + channel];
            if (!whole_.depth.empty())
                sums.depth += own * glm::vec2(distancePerDepth, 1) * depthAt(drawn, i);
        }
    }

    void normalise(std::size_t pixel) {
        const auto& [sum, depth, weight] = sums_[pixel];
        const glm::vec4 color = sum / weight;
        setColor(pixel, {color.r, color.g, color.b, color.a});
        for (std::size_t channel = 0; channel < 4 && !whole_.layer.empty(); ++channel)
            whole_.layer[4 * pixel + channel] /= weight;
        if (!whole_.depth.empty())
            whole_.depth[pixel] = depth.y > 0 ? depth.x / depth.y : 0;
    }

    Camera camera_;
    std::vector<Sums> sums_;

    /// Each heading is the sine and cosine of a column's longitude.
    std::vector<glm::vec2> headings_;
};

} // namespace

bool ComposedStill::isNeeded(const Eye& eye, const ViewOptions& options) {
    return options.supersample > 1 || eye.camera.projection == Projection::equirect;
}

std::unique_ptr<ComposedStill> ComposedStill::of(const Eye& eye, const ViewOptions& options) {
    if (eye.camera.projection != Projection::equirect)
        return std::make_unique<SupersampledStill>(eye, options);
    if (options.supersample > 1 || !eye.occluders.empty())
        fail(ErrorKind::invalidArgument, "a panorama can have neither supersampling nor occluders");
    return std::make_unique<Panorama>(eye.camera, options);
}

ComposedStill::ComposedStill(const Camera& camera, const ViewOptions& options)
    : whole_{{camera.width, camera.height}} {
    const std::size_t pixels = static_cast<std::size_t>(camera.width) * camera.height;
    whole_.image.rgba.resize(4 * pixels);
    whole_.layer.resize(options.keepLayer ? 4 * pixels : 0);
    whole_.depth.resize(options.keepDepth ? pixels : 0);
}

void ComposedStill::setColor(std::size_t pixel, const std::array<float, 4>& color) {
    for (std::size_t channel = 0; channel < 4; ++channel) {
        const float straight = channel < 3 && color[3] > 0 ? color[channel] * 255 / color[3] : color[channel];
        whole_.image.rgba[4 * pixel + channel] =
            static_cast<std::uint8_t>(std::clamp(straight + 0.5F, 0.0F, 255.0F));
    }
}

const std::vector<float>& ComposedStill::layer() const {
    if (whole_.layer.empty())
        fail(ErrorKind::invalidArgument, "the frame was drawn without ViewOptions::keepLayer");
    return whole_.layer;
}

const std::vector<float>& ComposedStill::depth() const {
    if (whole_.depth.empty())
        fail(ErrorKind::invalidArgument, "the frame was drawn without ViewOptions::keepDepth");
    return whole_.depth;
}

} // namespace stipple::inline scene
