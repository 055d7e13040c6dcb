#include "cook/merge/cloud.hpp"

#include "cook/merge/moments.hpp"
#include "core/quantile.hpp"
#include "core/rounded.hpp"
#include "formats/quantise.hpp"

#include <algorithm>
#include <numbers>

namespace stipple::inline cooking {
namespace {

using enum Cloud::Parameter;
using Axes = std::array<std::array<Column, 3>, 3>;

// The optimiser is Adam (Kingma and Ba, 2015), with short memories for a short run.
constexpr float kMeanMemory = 0.4F;
constexpr float kSquareMemory = 0.98F;

/// Gradients well below this, such as those of hidden splats, move nothing.
constexpr float kNegligibleGradient = 1e-3F;

/// SH follow each view's gradient with no running mean. At the base colour's full step they would end with
/// the noise of the last few views, so they take this share of it.
constexpr float kShStride = 0.7F;

glm::vec3 lanesOf(const Column* columns, std::size_t lane) {
    return {columns[0][lane], columns[1][lane], columns[2][lane]};
}

/// Returns a direction of the scene in the axes of one splat.
inline glm::vec3 along(const Axes& axes, std::size_t lane, const glm::vec3& direction) {
    const auto component = [&](int axis) { return glm::dot(lanesOf(axes[axis].data(), lane), direction); };
    return {component(0), component(1), component(2)};
}

/// Returns `transpose(L) * direction`.
inline glm::vec3 stretched(const Cloud::Parameters& p, std::size_t i, const glm::vec3& d) {
    return {p[lxx][i] * d.x + p[lyx][i] * d.y + p[lzx][i] * d.z, p[lyy][i] * d.y + p[lzy][i] * d.z,
            p[lzz][i] * d.z};
}

Cloud::Parameters stridesFor(const Cloud::Parameters& values) {
    constexpr float kPosition = 0.03F, kShape = 0.045F, kOpacity = 0.045F, kColour = 0.007F;
    Cloud::Parameters strides;
    for (std::size_t i = 0; i < kBatchLanes; ++i) {
        // A merged splat's axes come longest first. The thin ones get room to grow and to tilt.
        const glm::vec3 scale(values[lxx][i], values[lyy][i], values[lzz][i]);
        const glm::vec3 reach =
            scale + 0.1F * std::sqrt(std::max({scale.x * scale.y, scale.y * scale.z, scale.z * scale.x}));
        for (int axis = 0; axis < 3; ++axis) {
            strides[x + axis][i] = kPosition * reach[axis];
            strides[red + axis][i] = kColour;
        }
        strides[lxx][i] = kShape * reach.x;
        strides[lyx][i] = strides[lyy][i] = kShape * reach.y;
        strides[lzx][i] = strides[lzy][i] = strides[lzz][i] = kShape * reach.z;
        strides[opacity][i] = kOpacity * (values[opacity][i] + 0.05F);
    }
    return strides;
}

Footprints projected(const Axes& axes, const Cloud::Parameters& values, const FitView& view, float blur) {
    Footprints out;
    for (std::size_t i = 0; i < kBatchLanes; ++i) {
        const glm::vec3 right = along(axes, i, view.right), down = along(axes, i, view.down);
        const glm::vec3 position = lanesOf(&values[x], i);
        const glm::vec3 a = stretched(values, i, right), b = stretched(values, i, down);
        out.x[i] = glm::dot(position, right);
        out.y[i] = glm::dot(position, down);
        out.depth[i] = glm::dot(position, along(axes, i, view.forward));
        out.xx[i] = glm::dot(a, a) + blur;
        out.xy[i] = glm::dot(a, b);
        out.yy[i] = glm::dot(b, b) + blur;
        out.opacity[i] = values[opacity][i];
    }
    return out;
}

Column shaded(const Column& base, const Column* sh, std::size_t coefficients, const FitView& view) {
    Column colour = base;
    for (std::size_t k = 0; k < coefficients; ++k)
#pragma GCC unroll 4
        for (std::size_t i = 0; i < kBatchLanes; ++i)
            colour[i] += view.shBasis[k] * sh[3 * k][i];
    // GCC vectorises this loop only if it does not unroll it whole.
#pragma GCC unroll 4
    for (std::size_t i = 0; i < kBatchLanes; ++i)
        colour[i] = std::max(colour[i], 0.0F);
    return colour;
}

/// Applies the chain rule through `projected` and `shaded`.
Cloud::Parameters unprojected(const Axes& axes, const Cloud::Parameters& values, const FitView& view,
                              const Footprints& drawn, const Footprints& by) {
    Cloud::Parameters out;
    for (std::size_t i = 0; i < kBatchLanes; ++i) {
        const glm::vec3 right = along(axes, i, view.right), down = along(axes, i, view.down);
        const glm::vec3 a = stretched(values, i, right), b = stretched(values, i, down);
        const glm::vec3 byA = 2 * by.xx[i] * a + by.xy[i] * b, byB = 2 * by.yy[i] * b + by.xy[i] * a;
        const glm::vec3 byPosition = by.x[i] * right + by.y[i] * down;
        out[x][i] = byPosition.x;
        out[y][i] = byPosition.y;
        out[z][i] = byPosition.z;
        out[lxx][i] = right.x * byA.x + down.x * byB.x;
        out[lyx][i] = right.y * byA.x + down.y * byB.x;
        out[lyy][i] = right.y * byA.y + down.y * byB.y;
        out[lzx][i] = right.z * byA.x + down.z * byB.x;
        out[lzy][i] = right.z * byA.y + down.z * byB.y;
        out[lzz][i] = right.z * byA.z + down.z * byB.z;
        out[opacity][i] = by.opacity[i] / (values[opacity][i] + 1e-6F);
    }
    // A colour clamped at black may still be asked to brighten.
    for (int c = 0; c < 3; ++c)
        for (std::size_t i = 0; i < kBatchLanes; ++i)
            out[red + c][i] = std::min(by.colour[c][i], 1e30F * drawn.colour[c][i]);
    return out;
}

/// Returns 0 for a splat that even the largest window would cut, and else 1. Nothing would check the movement
/// of such a splat.
Column drawnWhole(const Footprints& f) {
    Column whole;
    for (std::size_t i = 0; i < kBatchLanes; ++i) {
        const float reach =
            std::max(std::abs(f.x[i]) + 2 * std::sqrt(f.xx[i]), std::abs(f.y[i]) + 2 * std::sqrt(f.yy[i]));
        whole[i] = reach < FitFrame::kMaxRadius ? 1.0F : 0.0F;
    }
    return whole;
}

FitView viewAlong(const glm::dvec3& right, const glm::dvec3& down, const glm::dvec3& forward) {
    FitView view{right, down, forward};
    std::ranges::transform(shBasis(forward), view.shBasis.begin(),
                           [](double value) { return static_cast<float>(value); });
    return view;
}

} // namespace

// The directions follow the plastic number's sequence (Roberts, 2018), wrapped onto the sphere.
FitView FitView::numbered(int index) {
    const double height = 2 * std::fmod(0.5 + index * 0.7548776662466927, 1) - 1;
    const double bearing = 2 * std::numbers::pi * std::fmod(0.5 + index * 0.5698402909980532, 1);
    const double radius = std::sqrt(1 - height * height);
    const glm::dvec3 forward(radius * std::cos(bearing), radius * std::sin(bearing), height);
    const glm::dvec3 level(-std::sin(bearing), std::cos(bearing), 0);
    const double roll = 2.4 * index;
    const glm::dvec3 right = std::cos(roll) * level + std::sin(roll) * glm::cross(forward, level);
    return viewAlong(right, glm::cross(forward, right), forward);
}

FitView FitView::diagonal(int index) {
    const double x = index % 2 == 0 ? 1 : -1, y = index < 2 ? 1 : -1;
    const glm::dvec3 forward = glm::normalize(glm::dvec3(x, y, 1));
    const glm::dvec3 right = glm::normalize(glm::dvec3(-y, x, 0));
    return viewAlong(right, glm::cross(forward, right), forward);
}

FitView FitView::opposite() const {
    return viewAlong(right, down, -forward);
}

FitFrame frameAround(const Splats& splats, std::span<const std::uint32_t> indices, float coarseness,
                     double blurWidth) {
    // A sample of a few hundred splats is enough to find the centre and the size of a pixel.
    const std::size_t stride = indices.size() / 256 + 1;
    std::vector<float> values((indices.size() + stride - 1) / stride);
    const auto quantileOf = [&](double share, const auto& measure) {
        for (std::size_t i = 0; i < values.size(); ++i)
            values[i] = measure(splats.items[indices[i * stride]]);
        return quantile(values, share);
    };
    FitFrame frame{};
    for (int axis = 0; axis < 3; ++axis)
        frame.centre[axis] = quantileOf(0.5, [&](const Splat& splat) { return safePositionOf(splat)[axis]; });
    const float radius = quantileOf(
        0.9, [&](const Splat& splat) { return glm::distance(safePositionOf(splat), frame.centre); });

    // Pixels are samples, not averages, so they may be coarse: over many views the noise cancels.
    const float median = quantileOf(0.5, [](const Splat& splat) { return rounded::exp(logSizeOf(splat)); });
    float sizeSum = 0;
    for (const float size : values)
        sizeSum += std::min(size, 20 * median);
    frame.pixel = std::max(coarseness * sizeSum / static_cast<float>(values.size()),
                           1.25F * radius / FitFrame::kMaxRadius);
    frame.blur = static_cast<float>(std::clamp(std::pow(blurWidth / frame.pixel, 2), 1e-6, 1e2));
    return frame;
}

Cloud::Cloud(const Splats& splats, std::span<const std::uint32_t> indices, const FitFrame& frame)
    : frame_(frame), shStride_(splats.shStride()), batches_((indices.size() + kBatchLanes - 1) / kBatchLanes),
      sh_(batches_.size() * shStride_), footprints_(batches_.size()) {
    for (std::size_t i = 0; i < indices.size(); ++i) {
        const Splat& splat = splats.items[indices[i]];
        const std::size_t lane = i % kBatchLanes;
        auto& [axes, values] = batches_[i / kBatchLanes];
        const glm::mat3 rotation = glm::mat3_cast(toQuat(splat.rotation));
        const glm::vec3 position = (safePositionOf(splat) - frame.centre) / frame.pixel * rotation;
        for (int axis = 0; axis < 3; ++axis) {
            for (int component = 0; component < 3; ++component)
                axes[axis][component][lane] = rotation[axis][component];
            values[x + axis][lane] = position[axis];
            values[std::array{lxx, lyy, lzz}[axis]][lane] =
                std::max(rounded::exp(splat.logScale[axis]) / frame.pixel, 1e-6F);
            values[red + axis][lane] = colourFromDc(splat.dc[axis]);
        }
        values[opacity][lane] = splat.opacity;
        for (std::size_t k = 0; k < shStride_; ++k)
            sh_[i / kBatchLanes * shStride_ + k][lane] = splats.shOf(indices[i])[k];
    }
}

Colours Cloud::shade(std::size_t batch, const FitView& view) const {
    Colours colours;
    for (int c = 0; c < 3; ++c)
        colours[c] =
            shaded(batches_[batch].values[red + c], sh_.data() + batch * shStride_ + c, shStride_ / 3, view);
    return colours;
}

std::span<const Footprints> Cloud::project(const FitView& view) {
    for (std::size_t b = 0; b < batches_.size(); ++b) {
        footprints_[b] = projected(batches_[b].axes, batches_[b].values, view, frame_.blur);
        footprints_[b].colour = shade(b, view);
    }
    return footprints_;
}

std::span<const Colours> Cloud::coloursIn(const FitView& view) {
    colours_.resize(batches_.size());
    for (std::size_t b = 0; b < batches_.size(); ++b)
        colours_[b] = shade(b, view);
    return colours_;
}

Window Cloud::window() const {
    glm::vec2 low(0), high(0);
    for (const Footprints& f : footprints_) {
        const Column whole = drawnWhole(f);
        for (std::size_t i = 0; i < kBatchLanes; ++i) {
            if (whole[i] == 0)
                continue;
            const glm::vec2 centre(f.x[i], f.y[i]);
            const glm::vec2 reach(3 * std::sqrt(f.xx[i]), 3 * std::sqrt(f.yy[i]));
            low = glm::min(low, centre - reach);
            high = glm::max(high, centre + reach);
        }
    }
    low = glm::max(low, -FitFrame::kMaxRadius);
    const glm::ivec2 tiles((glm::min(high, FitFrame::kMaxRadius) - low) / float{PixelTile::kSide} + 1.0F);
    return {low.x, low.y, tiles.x, tiles.y};
}

void Cloud::descend(const FitView& view, std::span<const Footprints> gradients, float pace,
                    float maxOpacity) {
    if (descents_.empty())
        for (const Batch& batch : batches_)
            descents_.push_back({.stride = stridesFor(batch.values)});
    const auto taken = static_cast<float>(++steps_);
    const float meanScale = 1 / (1 - rounded::pow(kMeanMemory, taken));
    const float squareScale = 1 / (1 - rounded::pow(kSquareMemory, taken));

    for (std::size_t b = 0; b < batches_.size(); ++b) {
        auto& [axes, values] = batches_[b];
        auto& [mean, meanSquare, stride] = descents_[b];
        Parameters slope = unprojected(axes, values, view, footprints_[b], gradients[b]);
        const Column whole = drawnWhole(footprints_[b]);
        for (int p = 0; p < count; ++p) {
            for (std::size_t i = 0; i < kBatchLanes; ++i) {
                // The offsets keep the means of splats that nothing pulls on clear of subnormal numbers.
                const float g = whole[i] * slope[p][i] + 1e-12F;
                mean[p][i] += (1 - kMeanMemory) * (g - mean[p][i]);
                meanSquare[p][i] += (1 - kSquareMemory) * (g * g - meanSquare[p][i]);
                const float rate =
                    pace * stride[p][i] / (std::sqrt(squareScale * meanSquare[p][i]) + kNegligibleGradient);
                values[p][i] -= rate * meanScale * mean[p][i];
                slope[p][i] *= rate;
            }
        }
        for (float& value : values[opacity])
            value = std::min(std::max(value, 0.0F), maxOpacity);
        for (std::size_t k = 0; k < shStride_; ++k) {
            const float basis = kShStride * view.shBasis[k / 3];
            for (std::size_t i = 0; i < kBatchLanes; ++i)
                sh_[b * shStride_ + k][i] -= basis * slope[red + k % 3][i];
        }
    }
}

void Cloud::copyOut(std::size_t i, Splats& splats, std::size_t index) const {
    const std::size_t lane = i % kBatchLanes;
    const auto& [axes, values] = batches_[i / kBatchLanes];
    std::array<float, count> v{};
    for (int p = 0; p < count; ++p)
        v[p] = values[p][lane];
    Splat& splat = splats.items[index];
    const glm::mat3 rotation(lanesOf(axes[0].data(), lane), lanesOf(axes[1].data(), lane),
                             lanesOf(axes[2].data(), lane));
    if (!allFinite(v))
        return;
    const glm::dmat3 lower(v[lxx], v[lyx], v[lzx], 0, v[lyy], v[lzy], 0, 0, v[lzz]);
    const glm::dmat3 factor = glm::dmat3(rotation) * lower * static_cast<double>(frame_.pixel);
    setMergedCovariance(splat, factor * glm::transpose(factor), splats.model);
    splat.position = toArray(frame_.centre + rotation * glm::vec3(v[x], v[y], v[z]) * frame_.pixel);
    splat.opacity = v[opacity];
    splat.dc = {dcFromColour(v[red]), dcFromColour(v[green]), dcFromColour(v[blue])};
    for (std::size_t k = 0; k < shStride_; ++k)
        splats.shOf(index)[k] = sh_[i / kBatchLanes * shStride_ + k][lane];
}

} // namespace stipple::inline cooking
