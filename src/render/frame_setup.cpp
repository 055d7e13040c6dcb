#include "render/frame_setup.hpp"

#include "core/eigen.hpp"
#include "core/fail.hpp"
#include "render/shader_address.hpp"

#include <glm/gtc/color_space.hpp>

#include <tuple>

namespace stipple {
namespace {

/// Beyond this share of the picture past its edges, a splat's Jacobian is taken as if it stood there.
constexpr double kJacobianMargin = 0.15;

constexpr float kMaxFilterVariance = 1000;

} // namespace

Placement::Placement(const ResidentAsset& asset, const EntityOptions& options)
    : asset_(&asset), options_(options),
      toWorld_(options.transform * Transform{.translation = asset.facts().origin}) {
    if (!allFinite(options.transform))
        fail(ErrorKind::invalidArgument, "an entity's transform must be finite");
    if (!(options.opacityScale >= 0 && options.opacityScale <= 1000))
        fail(ErrorKind::invalidArgument, "an opacity scale must be 0 to 1000, not {}", options.opacityScale);
    if (!(options.filterVariance >= 0 && options.filterVariance <= kMaxFilterVariance))
        fail(ErrorKind::invalidArgument, "a filter variance must be 0 to {}, not {}", kMaxFilterVariance,
             options.filterVariance);

    const glm::dmat3 linear = toGlm(toWorld_.linear);
    // It only picks the anchor, so a transform that flattens its asset can do without.
    worldToAsset_ = std::isnormal(glm::determinant(linear)) ? glm::inverse(linear) : glm::dmat3(0);
    // SH turn with the entity but do not stretch with it, exactly as when the transform is baked in.
    worldToSh_ = glm::transpose(nearestOrthogonal(linear));
    // A little more, for the rounding of the cull and of cameras whose axes are not quite unit length.
    reachScale_ = static_cast<float>(1.02 * largestStretch(linear)) *
                  visibleSigmas(std::max(options.opacityScale, 1.0F)) / visibleSigmas(1);
}

shader::Instance Placement::instanceFor(const glm::dmat3& toCamera, const glm::dvec3& eye) const {
    const AssetFacts& facts = asset_->facts();
    const glm::dmat3 linear = toGlm(toWorld_.linear);
    const glm::dvec3 fromEye = toGlm(toWorld_.translation) - eye;
    const glm::vec3 anchor =
        glm::clamp(worldToAsset_ * -fromEye, toGlm(facts.bounds.min), toGlm(facts.bounds.max));
    const glm::dvec3 seenAnchor = toCamera * (linear * glm::dvec3(anchor) + fromEye);
    const glm::dmat3 cameraRows = glm::transpose(toCamera * linear);
    const glm::dmat3 shRows = toCamera * glm::transpose(worldToSh_);
    return {.toCameraX = {cameraRows[0], seenAnchor.x},
            .toCameraY = {cameraRows[1], seenAnchor.y},
            .toCameraZ = {cameraRows[2], seenAnchor.z},
            .toShX = {shRows[0], 0},
            .toShY = {shRows[1], 0},
            .toShZ = {shRows[2], 0},
            .anchor = {anchor, reachScale_},
            .chunks = toShaderAddress(asset_->chunks()),
            .shDegree = static_cast<std::uint32_t>(facts.shDegree),
            .opacityScale = options_.opacityScale,
            .filterVariance = options_.filterVariance,
            .antialiased = options_.antialiased.value_or(facts.model == SplatModel::antialiased)};
}

bool Placement::operator<(const Placement& other) const {
    const auto key = [](const Placement& p) {
        return std::make_tuple(p.asset_->fingerprint(), std::cref(p.toWorld_.translation),
                               std::cref(p.toWorld_.linear), p.options_.opacityScale,
                               p.options_.filterVariance, p.options_.antialiased);
    };
    return key(*this) < key(other);
}

glm::dmat3 worldToCamera(const Camera& camera) {
    return glm::inverse(toGlm(camera.rotation));
}

void describeView(shader::Frame& frame, const Camera& camera, const ViewOptions& options) {
    const glm::dvec2 size(camera.width, camera.height);
    const glm::dvec2 focal(camera.fx, camera.fy);
    const glm::dvec2 centre(camera.cx.value_or(size.x / 2), camera.cy.value_or(size.y / 2));
    frame.lens = {focal, centre};
    frame.slopeRange = {(-kJacobianMargin * size - centre) / focal,
                        ((1 + kJacobianMargin) * size - centre) / focal};
    frame.imageSize = size;
    frame.nearPlane = static_cast<float>(camera.nearPlane);

    const bool linear = options.blendSpace == BlendSpace::linear;
    const auto [red, green, blue, alpha] = options.background;
    const glm::vec3 color(red, green, blue);
    frame.background = {(linear ? glm::convertSRGBToLinear(color) : color) * alpha, alpha};
    frame.flags = (camera.projection == Projection::orthographic ? shader::kOrthographic : 0) |
                  (options.sortKey == SortKey::distance ? shader::kSortByDistance : 0) |
                  (linear ? shader::kBlendLinear : 0) | (options.keepLayer ? shader::kWriteLayer : 0);
}

} // namespace stipple
