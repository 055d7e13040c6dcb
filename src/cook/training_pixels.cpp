#include "cook/training_pixels.hpp"

#include "cook/partition.hpp"
#include "formats/cameras/training_cameras.hpp"

#include <glm/common.hpp>

#include <algorithm>
#include <cmath>

// The constants are fitted to real captures, against their own pictures drawn large and averaged down.

namespace stipple::inline cooking {
namespace {

constexpr std::size_t kMostSampledRegions = 2048;

/// Returns the distance between the splats, were they spread over half the surface of their box. On real
/// captures it is nearly the same for regions of a few hundred splats and of a few hundred thousand.
double spacingOf(const Region& region) {
    const glm::dvec3 size = glm::dvec3(region.extent.high) - glm::dvec3(region.extent.low);
    const double area = size.x * size.y + size.y * size.z + size.z * size.x;
    // A lone splat has no neighbour, and a row of them no area.
    return std::max(std::sqrt(area / region.splats), region.extent.reach / region.splats);
}

/// Returns the training pixel as a share of the spacing.
double pixelPerSpacing(double splats, double reachPerSpacing) {
    // A trainer stops splitting splats once they lie a few pixels apart. A capture with fewer splats than
    // that would give is an object, which was photographed so as to fill the picture.
    constexpr double kOfDenseCapture = 0.4;
    constexpr double kPixelsAcrossObject = 1875;
    constexpr double kLeast = 0.133;
    const double trained = std::clamp(std::sqrt(splats) / kPixelsAcrossObject, kLeast, kOfDenseCapture);
    // Points that do not reach each other rely on the filter to close the gaps.
    constexpr double kOfPoints = 1.5;
    return reachPerSpacing > 0 ? std::max(trained, kOfPoints * (1 - reachPerSpacing / 2)) : trained;
}

/// Detail alone makes the spacing vary about fourfold around the median, at the same training pixel. Only
/// what lies further off, such as a background, was seen from another distance.
double distanceRatioOf(double spacingRatio) {
    constexpr double kOctavesOfDetail = 2;
    const double octaves = std::abs(std::log2(spacingRatio));
    const double ofDistance = std::min(2 * std::max(octaves - kOctavesOfDetail, 0.0), octaves);
    return std::exp2(spacingRatio > 1 ? ofDistance : -ofDistance);
}

/// Few captures are trained on pictures with a shorter focal length than this. A scene of a few thousand
/// splats was not trained from photographs at all, so nothing is assumed of it.
float likelyFocalLength(double splats) {
    constexpr double kOfPhotographs = 1100;
    return static_cast<float>(kOfPhotographs * glm::smoothstep(20'000.0, 40'000.0, splats));
}

float toFloat(double length) {
    return static_cast<float>(std::min(length, 1e30));
}

} // namespace

TrainingPixels::TrainingPixels(const Capture& capture, double splats, std::size_t regions,
                               const std::function<Region(std::size_t)>& regionAt)
    : cameras_(capture.trainingCameras), isStated_(capture.trainingPixel.has_value()),
      focalLength_(likelyFocalLength(splats)) {
    std::vector<Region> sample;
    double sampledSplats = 0;
    for (std::size_t i = 0; i < regions; i += regions / kMostSampledRegions + 1) {
        if (const Region region = regionAt(i); region.splats > 0 && std::isnormal(spacingOf(region))) {
            sample.push_back(region);
            sampledSplats += region.splats;
        }
    }
    const auto median = [&](const auto& valueOf) {
        std::ranges::sort(sample, {}, valueOf);
        for (double passed = 0; const Region& region : sample)
            if ((passed += region.splats) >= sampledSplats / 2)
                return valueOf(region);
        return 0.0;
    };
    spacing_ = median(spacingOf);
    // The reach of any one region would be a matter of luck, and make the frames of a sequence flicker.
    const double reachPerSpacing =
        median([](const Region& region) { return region.extent.reach / spacingOf(region); });
    trainingPixel_ = capture.trainingPixel.value_or(
        spacing_ > 0 ? spacing_ * pixelPerSpacing(splats, reachPerSpacing) : 0);
}

FilterScale TrainingPixels::of(const Region& chunk) const {
    const Extent& extent = chunk.extent;
    if (const auto seen = cameras_ ? cameras_->pixelAt(extent.centre()) : std::nullopt)
        return {*seen};
    // One stray splat stretches a box, so a chunk counts as sparse only if it has large splats too.
    const double spacing = std::min(spacingOf(chunk), std::max<double>(spacing_, extent.reach / 4));
    return scaleAt(spacing > 0 && spacing_ > 0 ? distanceRatioOf(spacing / spacing_) : 1);
}

FilterScale TrainingPixels::scaleAt(double ratio) const {
    if (isStated_)
        return {toFloat(ratio * trainingPixel_)};
    return {toFloat(ratio * trainingPixel_), toFloat(ratio * spacing_), focalLength_};
}

double trainingPixelOf(const StreamHeader& header, std::span<const Vec3> sample) {
    constexpr std::size_t kPointsPerRegion = 32;
    std::vector<IndexedPoint> points;
    for (const Vec3& centre : sample)
        points.push_back({toArray(glm::vec3(toGlm(centre))), static_cast<std::uint32_t>(points.size())});
    partitionIntoRuns(points, kPointsPerRegion);
    const auto splats = static_cast<double>(header.maxCount);
    const auto regionAt = [&](std::size_t region) {
        const std::span members = std::span(points).subspan(region * kPointsPerRegion, kPointsPerRegion);
        Extent extent{toGlm(members.front().position), toGlm(members.front().position)};
        for (const IndexedPoint& member : members)
            extent = {glm::min(extent.low, toGlm(member.position)),
                      glm::max(extent.high, toGlm(member.position))};
        return Region{extent, splats * kPointsPerRegion / static_cast<double>(points.size())};
    };
    return TrainingPixels(header.capture, splats, points.size() / kPointsPerRegion, regionAt).typical();
}

} // namespace stipple::inline cooking
