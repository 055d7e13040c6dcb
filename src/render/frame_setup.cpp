#include "render/frame_setup.hpp"

#include "core/camera.hpp"
#include "core/fail.hpp"
#include "select/budget.hpp"
#include "select/cut.hpp"

#include <algorithm>

namespace stipple::inline render {
namespace {

using namespace shader;

static_assert(static_cast<uint>(BudgetRule::error) == kByError &&
              static_cast<uint>(BudgetRule::density) == kByDensity &&
              static_cast<uint>(BudgetRule::uniform) == kUniformly);

uint flagIf(bool condition, uint flag) {
    return condition ? flag : 0;
}

uint pictureFlags(const ViewOptions& options, bool isStereo) {
    const bool sortsByDistance =
        options.sortKey == SortKey::automatic ? isStereo : options.sortKey == SortKey::distance;
    return flagIf(sortsByDistance, kSortByDistance) |
           flagIf(options.filter == Filter::automatic, kAutoFilter) |
           flagIf(options.blendSpace == BlendSpace::linear, kBlendLinear) |
           flagIf(options.keepLayer, kWriteLayer) |
           flagIf(options.layerOverBackground, kLayerOverBackground) |
           flagIf(options.toneMap == ToneMap::reinhard, kReinhard) |
           flagIf(options.toneMap == ToneMap::aces, kAces) |
           flagIf(options.keepCaptureTones, kKeepCaptureTones) |
           flagIf(options.roomTint.has_value(), kRoomTint);
}

uint debugFlags(const ViewOptions& options) {
    const DebugOptions& debug = options.debug;
    return flagIf(debug.tint == Tint::level, kTintLevels) | flagIf(debug.tint == Tint::tier, kTintTiers) |
           flagIf(debug.tint == Tint::residency, kTintResidency) |
           flagIf(debug.tint == Tint::overdraw, kTintOverdraw | kTallySamples) |
           flagIf(options.countSamples, kTallySamples) | flagIf(debug.noSaturationStop, kNoSaturationStop) |
           flagIf(debug.noChunkCull, kNoChunkCull) |
           flagIf(debug.levelMode == LevelMode::fineOnly || options.detail.rule == BudgetRule::uniform,
                  kFineOnly) |
           flagIf(debug.levelMode == LevelMode::coarseOnly, kCoarseOnly);
}

void describeDetail(Frame& frame, const ViewOptions& options) {
    const DetailOptions& detail = options.detail;
    const float pixels = static_cast<float>(frame.imageSize.x) * static_cast<float>(frame.imageSize.y);
    frame.leastPace = static_cast<uint>(
        std::clamp<float>(std::round(options.frameSeconds / kFadeSeconds * kFadeFrames), 1, kFadeFrames));
    frame.rule = static_cast<uint>(detail.rule);
    frame.log2DensityFloor =
        detail.maxSplatsPerPixel > 0 ? std::log2(splatsPerPixelOf(detail) * pixels) : 1000;
    // Trainers stop blending at a transmittance of 1/10,000. With the missing coverage filled in, a stop at
    // 1/400 keeps real captures within 60 dB.
    frame.fillsIn = detail.quality != Quality::full;
    frame.opaqueBelow = detail.quality == Quality::full ? 1.0F / 10'000 : 1.0F / 400;
    if (detail.quality != Quality::full) {
        frame.maxRadius = detail.maxScreenRadius;
        frame.maxBlends = options.debug.noBlendCap ? 0 : detail.maxBlendsPerPixel;
    }
}

/// A shape that is not set keeps everything.
void describeCrop(Frame& frame, const Crop& crop, const glm::dvec3& origin) {
    constexpr double kFar = 1e18;
    const auto relative = [&](const Vec3& point) { return glm::clamp(toGlm(point) - origin, -kFar, kFar); };
    const Bounds box = crop.box.value_or(Bounds{Bounds{}.max, Bounds{}.min});
    const Sphere sphere = crop.sphere.value_or(Sphere{.radius = INFINITY});
    frame.cropLow = {relative(box.min), crop.box && crop.cutsBox};
    frame.cropHigh = {relative(box.max), crop.sphere && crop.cutsSphere};
    frame.cropSphere = {relative(sphere.centre), std::min(sphere.radius, kFar)};
    frame.flags |= flagIf(crop.box || crop.sphere, kCrop);
}

void requireFiniteAndNotNegative(float value, std::string_view what) {
    if (!(value >= 0 && std::isfinite(value)))
        fail(ErrorKind::invalidArgument, "{} must be finite and not negative, but is {}", what, value);
}

} // namespace

void checkEyes(std::span<const Eye> eyes, bool allowsPanorama) {
    const Camera& first = eyes.front().camera;
    for (const Eye& eye : eyes) {
        const Camera& camera = eye.camera;
        if (const std::optional<std::string> fault = faultOf(camera))
            fail(ErrorKind::invalidArgument, "the camera is unusable: {}", *fault);
        if (camera.projection == Projection::equirect && !allowsPanorama)
            fail(ErrorKind::invalidArgument, "a panorama can be drawn only as a still, and not in stereo");
        if (camera.width != first.width || camera.height != first.height ||
            camera.projection != first.projection || camera.nearPlane != first.nearPlane ||
            eye.occluders.empty() != eyes.front().occluders.empty())
            fail(ErrorKind::invalidArgument,
                 "the eyes of a pair must agree in size, projection, near plane and in having occluders");
        if (!eye.occluders.empty() &&
            eye.occluders.size() != static_cast<std::size_t>(camera.width) * camera.height)
            fail(ErrorKind::invalidArgument, "{} occluder depths do not suit a picture of {}x{}",
                 eye.occluders.size(), camera.width, camera.height);
    }
}

void checkViewOptions(const ViewOptions& options) {
    for (const float value : options.background)
        if (!(value >= 0 && value <= 1))
            fail(ErrorKind::invalidArgument, "a background's values must be 0 to 1, not {}", value);
    for (const float gain : options.roomTint.value_or(std::array{1.0F, 1.0F, 1.0F}))
        requireFiniteAndNotNegative(gain, "a room tint");
    if (options.supersample < 1 || options.supersample > kMaxSupersample)
        fail(ErrorKind::invalidArgument, "supersample must be 1 to {}, not {}", kMaxSupersample,
             options.supersample);
    if (!(std::abs(options.time) <= kLatestTime))
        fail(ErrorKind::invalidArgument, "the time must be within {} seconds of zero, but is {}", kLatestTime,
             options.time);
    if (!(options.frameSeconds > 0))
        fail(ErrorKind::invalidArgument, "frameSeconds must be above 0, but is {}", options.frameSeconds);
    requireFiniteAndNotNegative(options.detail.maxSplatsPerPixel, "maxSplatsPerPixel");
    requireFiniteAndNotNegative(options.detail.tierBias, "tierBias");
    requireFiniteAndNotNegative(options.detail.maxOverdraw, "maxOverdraw");
    requireFiniteAndNotNegative(options.detail.maxScreenRadius, "maxScreenRadius");
    requireFiniteAndNotNegative(options.detail.edgeFalloff, "edgeFalloff");
}

std::vector<Camera> camerasOf(std::span<const Eye> eyes) {
    std::vector<Camera> cameras;
    for (const Eye& eye : eyes)
        cameras.push_back(eye.camera);
    return cameras;
}

glm::dvec3 midpointOf(std::span<const Eye> eyes) {
    return (toGlm(eyes.front().camera.position) + toGlm(eyes.back().camera.position)) / 2.0;
}

void checkPixel(const Camera& camera, int x, int y) {
    if (x < 0 || y < 0 || x >= camera.width || y >= camera.height)
        fail(ErrorKind::invalidArgument, "a picture of {}x{} has no pixel {}, {}", camera.width,
             camera.height, x, y);
}

Vec3 pointAt(const Camera& camera, int x, int y, double depth) {
    const Lens lens = lensOf(camera);
    const glm::dvec2 slope = (glm::dvec2(x, y) + 0.5 - lens.centre) / lens.focal;
    const glm::dvec3 seen(camera.projection == Projection::orthographic ? slope : slope * depth, depth);
    return toArray(toGlm(camera.position) + glm::inverse(worldToCamera(camera)) * seen);
}

shader::Viewpoint describeCamera(const Camera& camera, const glm::dvec3& origin) {
    const Lens lens = lensOf(camera);
    const glm::dmat3 toCamera = worldToCamera(camera);
    const glm::dmat3 rows = glm::transpose(toCamera);
    const glm::dvec3 seenOrigin = toCamera * (origin - toGlm(camera.position));
    return {.toCameraX = {rows[0], seenOrigin.x},
            .toCameraY = {rows[1], seenOrigin.y},
            .toCameraZ = {rows[2], seenOrigin.z},
            .lens = {lens.focal, lens.centre},
            .slopeRange = {lens.leastSlope, lens.greatestSlope}};
}

void describeView(Frame& frame, std::span<const Eye> eyes, const ViewOptions& options) {
    const Camera& camera = eyes.front().camera;
    frame.eyeCount = static_cast<uint>(eyes.size());
    for (std::size_t eye = 0; eye < eyes.size(); ++eye)
        frame.eyes[eye] = describeCamera(eyes[eye].camera, midpointOf(eyes));
    frame.forward = (frame.eyes[0].toCameraZ + frame.eyes[eyes.size() - 1].toCameraZ) / 2.0F;
    frame.imageSize = {camera.width, camera.height};
    frame.nearPlane = static_cast<float>(camera.nearPlane);

    const auto [red, green, blue, alpha] = options.background;
    frame.background = {red, green, blue, alpha};
    frame.roomTint = {toGlm(options.roomTint.value_or(std::array{1.0F, 1.0F, 1.0F})), 1};
    // What a depth test would not hide is not culled either.
    const bool cullsOccluded = (frame.occluders != 0 || !eyes.front().occluders.empty()) &&
                               !options.debug.noOcclusionCull && !options.debug.noDepthTest &&
                               !options.debug.freezeCulling;
    frame.flags = pictureFlags(options, eyes.size() > 1) | debugFlags(options) |
                  flagIf(cullsOccluded, kCullOccluded) |
                  flagIf(camera.projection == Projection::orthographic, kOrthographic);
    describeCrop(frame, options.crop, midpointOf(eyes));
    describeDetail(frame, options);
}

} // namespace stipple::inline render
