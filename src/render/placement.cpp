#include "render/placement.hpp"

#include "core/eigen.hpp"
#include "core/fail.hpp"
#include "formats/scene/timeline.hpp"
#include "load/wide_record.hpp"

#include <bit>
#include <cstring>
#include <tuple>

namespace stipple::inline render {
namespace {

void requireWithin(float value, float low, float high, std::string_view what) {
    if (!(value >= low && value <= high))
        fail(ErrorKind::invalidArgument, "{} must be {} to {}, not {}", what, low, high, value);
}

std::uint32_t flagsOf(const GpuAsset& asset, const EntityOptions& options) {
    using namespace shader;
    const AssetFacts& facts = asset.facts();
    return asset.format() |
           (options.antialiased.value_or(facts.model == SplatModel::antialiased) ? kAntialiased : 0) |
           (facts.isOrdered && !(options.neverCut && facts.isCooked) ? kBudgeted : 0) |
           (asset.kind() == GpuAsset::Kind::tree ? kOfNodes : 0) |
           (options.takesRoomTint ? kTakesRoomTint : 0) |
           (facts.coarseRatioLog2[0] | facts.coarseRatioLog2[1] << 4) << kFirstRatioShift;
}

/// A file's filter variance applies only with the file's own splat model.
float filterVarianceOf(const AssetFacts& facts, const EntityOptions& options) {
    const bool isOverridden = facts.model == SplatModel::antialiased && options.antialiased == false;
    return options.filterVariance.value_or(isOverridden ? kUsualFilterVariance : facts.filterVariance);
}

void describeColor(shader::Instance& instance, const AssetFacts& facts, const EntityOptions& options) {
    const Vec3 gain = toArray(toGlm(facts.gain) * std::exp2(static_cast<double>(options.exposureOffsetEv)));
    const Transform map = options.colorTransform * Transform::compose({}, {}, gain);
    instance.red = {toGlm(map.linear[0]), map.translation[0]};
    instance.green = {toGlm(map.linear[1]), map.translation[1]};
    instance.blue = {toGlm(map.linear[2]), map.translation[2]};
    if (map != Transform{})
        instance.flags |= shader::kRecolored;
}

} // namespace

void checkEntityOptions(const EntityOptions& options) {
    if (!allFinite(options.transform * options.splatToEntity) || !allFinite(options.colorTransform))
        fail(ErrorKind::invalidArgument, "an entity's transforms must be finite");
    requireWithin(options.opacityScale, 0, 1000, "an opacity scale");
    requireWithin(options.exposureOffsetEv, -64, 64, "an exposure offset");
    requireWithin(options.filterVariance.value_or(0), 0, 1000, "a filter variance");
    requireWithin(options.mesh.fadeProgress, 0, 1, "the progress of a fade");
    requireWithin(options.mesh.shellShrink.value_or(0), 0, std::numeric_limits<float>::max(),
                  "a shell's shrink");
    if (!isInRange(options.clock))
        fail(ErrorKind::invalidArgument, "a clock's offset and rate must be within {} of zero", kLatestTime);
    if (options.forcedTier.value_or(0) < 0)
        fail(ErrorKind::invalidArgument, "a forced tier cannot be negative, but is {}", *options.forcedTier);
}

Placement::Placement(const GpuAsset& asset, const EntityOptions& options, HistoryPlace history, Entity entity)
    : asset_(&asset), chunks_(asset.chunks()), entity_(entity), kind_(asset.kind()),
      isDrawn_(asset.facts().count > 0 && options.opacityScale > 0), isClip_(asset.facts().clip.has_value()),
      clock_(options.clock) {
    static_assert(offsetof(Placement, instance_) + offsetof(shader::Instance, red) == kUsualBytes);
    const AssetFacts& facts = asset.facts();
    const Transform toWorld =
        options.transform * options.splatToEntity * Transform{.translation = facts.origin};
    linear_ = toGlm(toWorld.linear);
    translation_ = toGlm(toWorld.translation);
    stretch_ = largestStretch(linear_);
    worldToAsset_ = std::isnormal(glm::determinant(linear_)) ? glm::inverse(linear_) : glm::dmat3(0);
    low_ = toGlm(facts.bounds.min);
    high_ = toGlm(facts.bounds.max);

    // SH turn with the entity but do not stretch with it, exactly as when the transform is baked in.
    const glm::dmat3 shToWorld = nearestOrthogonal(linear_);
    // The reach is a little larger, to allow for the rounding of the cull and of cameras whose axes are not
    // quite unit length.
    const double reachScale =
        1.02 * stretch_ * visibleSigmas(std::max(options.opacityScale, 1.0F)) / visibleSigmas(1);
    instance_ = {.toWorldX = {toGlm(toWorld.linear[0]), 0},
                 .toWorldY = {toGlm(toWorld.linear[1]), 0},
                 .toWorldZ = {toGlm(toWorld.linear[2]), 0},
                 .anchor = {asset.chunkTree().ball({glm::dmat3(1), glm::dvec3(0), 1, 1}).centre, reachScale},
                 .toShX = {shToWorld[0], options.opacityScale},
                 .toShY = {shToWorld[1], filterVarianceOf(facts, options)},
                 .toShZ = {shToWorld[2], 0},
                 .flags = flagsOf(asset, options),
                 .firstHistory = history.first,
                 .salt = history.salt};
    describeColor(instance_, facts, options);
    ball_ = asset.chunkTree().ball(poseFrom(glm::dvec3(0)));
}

ChunkTree::Pose Placement::poseFrom(const glm::dvec3& eye) const {
    return {linear_, translation_ - eye, stretch_, instance_.anchor.w};
}

void Placement::describe(shader::Instance& instance, const glm::dvec3& eye) const {
    const bool hasColorMap = (instance_.flags & (shader::kRecolored | shader::kTakesRoomTint)) != 0;
    std::memcpy(&instance, &instance_, offsetof(shader::Instance, red));
    if (hasColorMap)
        instance = instance_;

    // From outside, the middle of the asset is as precise an anchor as any.
    glm::dvec3 seenAnchor = ball_.centre - eye;
    if (glm::dot(seenAnchor, seenAnchor) <= 4.0 * ball_.radius * ball_.radius) {
        // The clamp is written so that a NaN gives a corner of the box.
        const glm::vec3 anchor = glm::min(high_, glm::max(low_, inAsset(eye)));
        instance.anchor = {anchor, instance_.anchor.w};
        seenAnchor = linear_ * glm::dvec3(anchor) + (translation_ - eye);
    }
    instance.toWorldX.w = static_cast<float>(seenAnchor.x);
    instance.toWorldY.w = static_cast<float>(seenAnchor.y);
    instance.toWorldZ.w = static_cast<float>(seenAnchor.z);
}

Instant Placement::instantAt(double time) const {
    const Clip clip = asset_->facts().clip.value_or(Clip{});
    return instantOf(clip, clipSecondsOf(clock_, clip, time));
}

ViewRay Placement::viewRayOf(const Camera& camera) const {
    const glm::vec3 forward = worldToAsset_ * glm::vec3(toGlm(camera.rotation)[2]);
    return {inAsset(toGlm(camera.position)), forward / std::max(glm::length(forward), 1e-30F)};
}

bool Placement::operator<(const Placement& other) const {
    // Position comes first, so that neighbours in the order are neighbours on the screen.
    const auto place = [](const Placement& p) {
        return std::tuple(toArray(p.translation_), p.asset_->fingerprint(), p.clock_.offset, p.clock_.rate);
    };
    if (place(*this) != place(other))
        return place(*this) < place(other);
    const auto look = [](shader::Instance instance) {
        instance.firstHistory = instance.salt = 0;
        return std::bit_cast<std::array<std::uint32_t, sizeof instance / 4>>(instance);
    };
    return look(instance_) < look(other.instance_);
}

} // namespace stipple::inline render
