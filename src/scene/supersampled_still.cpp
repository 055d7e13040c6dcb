#include "scene/supersampled_still.hpp"

#include "core/fail.hpp"
#include "core/parallel.hpp"

#include <glm/gtc/type_ptr.hpp>

#include <algorithm>

namespace stipple::inline scene {
namespace {

/// A tile takes about as much memory as an ordinary frame.
constexpr int kTileSamples = 2048;

/// The sum of `sampleAt`, which takes an index, over the samples of one pixel of a tile.
template <typename SampleAt>
auto sumOver(int x, int y, int factor, int samplesPerRow, const SampleAt& sampleAt) {
    decltype(sampleAt(0)) sum{};
    for (int row = factor * y; row < factor * (y + 1); ++row)
        for (int column = factor * x; column < factor * (x + 1); ++column)
            sum += sampleAt(static_cast<std::size_t>(row) * samplesPerRow + column);
    return sum;
}

} // namespace

SupersampledStill::SupersampledStill(const Eye& eye, const ViewOptions& options)
    : eye_(eye), factor_(options.supersample), side_(kTileSamples / factor_),
      columns_((eye.camera.width + side_ - 1) / side_), rows_((eye.camera.height + side_ - 1) / side_),
      image_{eye.camera.width, eye.camera.height} {
    const std::size_t pixels = static_cast<std::size_t>(image_.width) * image_.height;
    image_.rgba.resize(4 * pixels);
    layer_.resize(options.keepLayer ? 4 * pixels : 0);
    depth_.resize(options.keepDepth ? pixels : 0);
}

SupersampledStill::Tile SupersampledStill::tile(int number) const {
    Tile tile{number % columns_ * side_, number / columns_ * side_, eye_.camera};
    Camera& camera = tile.camera;
    camera.resize(factor_ * image_.width, factor_ * image_.height);
    camera.crop(factor_ * tile.x, factor_ * tile.y, factor_ * std::min(side_, image_.width - tile.x),
                factor_ * std::min(side_, image_.height - tile.y));
    for (int y = 0; y < camera.height && !eye_.occluders.empty(); ++y)
        for (int x = 0; x < camera.width; ++x)
            tile.occluders.push_back(
                eye_.occluders[(tile.y + y / factor_) * image_.width + tile.x + x / factor_]);
    return tile;
}

void SupersampledStill::add(const Tile& tile, const Image& image, std::span<const float> layer,
                            std::span<const float> depth) {
    const auto samples = static_cast<float>(factor_ * factor_);
    // Colour counts by its alpha, and depth by its coverage.
    const auto colorAt = [&](std::size_t i) {
        const glm::vec4 straight(glm::make_vec4(&image.rgba[4 * i]));
        return glm::vec4(glm::vec3(straight), 1) * straight.a;
    };
    const auto layerAt = [&](std::size_t i) { return glm::make_vec4(&layer[4 * i]); };
    const auto depthAt = [&](std::size_t i) { return glm::dvec2(depth[i], 1) * double{layer[4 * i + 3]}; };

    parallelTasks(image.height / factor_, [&](std::size_t row) {
        for (int x = 0; x < image.width / factor_; ++x) {
            const auto sum = [&](const auto& sampleAt) {
                return sumOver(x, static_cast<int>(row), factor_, image.width, sampleAt);
            };
            const std::size_t pixel = (tile.y + row) * image_.width + tile.x + x;
            const glm::vec4 color = sum(colorAt);
            const glm::vec4 straight(glm::vec3(color) / std::max(color.a, 1.0F), color.a / samples);
            for (int channel = 0; channel < 4; ++channel)
                image_.rgba[4 * pixel + channel] = static_cast<std::uint8_t>(std::lround(straight[channel]));
            if (!layer_.empty()) {
                const glm::vec4 mean = sum(layerAt) / samples;
                std::copy_n(glm::value_ptr(mean), 4, &layer_[4 * pixel]);
            }
            if (!depth_.empty()) {
                const glm::dvec2 weighted = sum(depthAt);
                depth_[pixel] = weighted.y > 0 ? static_cast<float>(weighted.x / weighted.y) : 0;
            }
        }
    });
}

const std::vector<float>& SupersampledStill::layer() const {
    if (layer_.empty())
        fail(ErrorKind::invalidArgument, "the frame was drawn without ViewOptions::keepLayer");
    return layer_;
}

const std::vector<float>& SupersampledStill::depth() const {
    if (depth_.empty())
        fail(ErrorKind::invalidArgument, "the frame was drawn without ViewOptions::keepDepth");
    return depth_;
}

} // namespace stipple::inline scene
