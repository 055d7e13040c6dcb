#include "formats/view_hints.hpp"

#include "core/bake.hpp"
#include "core/eigen.hpp"
#include "core/fail.hpp"
#include "formats/cameras/cameras.hpp"
#include "formats/json.hpp"
#include "io/opener.hpp"
#include "io/paths.hpp"

#include <fmt/ranges.h>

#include <filesystem>

namespace stipple::inline formats {
namespace {

namespace fs = std::filesystem;

std::optional<std::string> camerasBeside(const std::string& source) {
    std::error_code absent;
    fs::path folder = normalPathOf(source).parent_path();
    // The 3DGS trainer saves FOLDER/point_cloud/iteration_N/point_cloud.ply.
    if (folder.parent_path().filename() == "point_cloud")
        folder = folder.parent_path().parent_path();
    for (const char* name : {"cameras.json", "transforms.json"})
        if (fs::is_regular_file(folder / name, absent))
            return (folder / name).string();
    return colmapImagesIn(folder.string());
}

/// Nobody has asked for these cameras, so a fault in them is not reported.
std::vector<Camera> photosOf(const ViewHints& hints, const Job& job) {
    const std::optional<std::string> path =
        hints.photosBeside ? camerasBeside(*hints.photosBeside) : std::nullopt;
    std::vector<Camera> cameras;
    try {
        JobControl quiet = job.controlForLater();
        quiet.isCancelled = [&] { return job.isCancelled(); };
        if (path)
            cameras = readCameras(*path, quiet);
    } catch (const Error&) {
        job.throwIfCancelled();
    }
    if (std::ranges::any_of(cameras, [](const Camera& camera) { return camera.keyframeSeconds.has_value(); }))
        return {};
    const glm::dmat3 turn = nearestOrthogonal(toGlm(hints.photosToWorld.linear));
    for (Camera& camera : cameras) {
        camera.position = hints.photosToWorld.apply(camera.position);
        camera.rotation = toRows(turn * toGlm(camera.rotation));
    }
    return cameras;
}

std::optional<StartCamera> transformedStart(const std::optional<StartCamera>& start,
                                            const Transform& transform) {
    const StartCamera moved =
        start ? StartCamera{transform.apply(start->position), transform.apply(start->target)} : StartCamera{};
    return isUsable(moved) ? std::optional(moved) : std::nullopt;
}

} // namespace

ViewHints transformedHints(ViewHints hints, const Transform& transform) {
    hints.start = transformedStart(hints.start, transform);
    hints.photosToWorld = transform * hints.photosToWorld;
    if (hints.estimate) {
        hints.estimate->start = transformedStart(hints.estimate->start, transform);
        hints.estimate->up = turnedUp(hints.estimate->up, transform).value_or(kUsualUp);
    }
    return hints;
}

bool isUsable(const StartCamera& start) {
    return std::isnormal(glm::distance(toGlm(start.position), toGlm(start.target)));
}

void checkChosenView(const std::optional<Vec3>& up, const std::optional<StartCamera>& start) {
    if (up && !std::isnormal(glm::length(toGlm(*up))))
        fail(ErrorKind::invalidArgument, "the up direction must be finite and not zero");
    if (start && !isUsable(*start))
        fail(ErrorKind::invalidArgument,
             "the camera's position and its target must be finite, and not the same point");
}

ViewEstimate estimateOf(const std::function<std::span<const Surfel>()>& sample, const std::optional<Vec3>& up,
                        const ViewHints& hints, const Job& job) {
    const auto agreesWith = [&](const ViewEstimate& estimate, double cosine) {
        return !up || glm::dot(toGlm(estimate.up), glm::normalize(toGlm(*up))) > cosine;
    };
    const bool isKept = hints.estimate && (!hints.isUpConfirmed || agreesWith(*hints.estimate, 1 - 1e-9));
    ViewEstimate estimate =
        isKept ? *hints.estimate
               : estimateView(sample(), {up, up && hints.isUpConfirmed, photosOf(hints, job)});
    estimate.isUpSure |= up && hints.isUpConfirmed;
    if (up && !agreesWith(estimate, 0.8))
        job.warn(fmt::format("the file says that up is ({:.3g}), but its splats stand along ({:.3g}), which "
                             "is used; --up sets it",
                             fmt::join(toArray(toGlm(*up) + 0.0), ", "), fmt::join(estimate.up, ", ")));
    return estimate;
}

Vec3 parseUp(const Json& json) {
    const glm::dvec3 up = toGlm(json.numbers<3>());
    if (!std::isnormal(glm::length(up)))
        json.refuse("is not a direction");
    return toArray(std::abs(glm::length(up) - 1) < 1e-12 ? up : glm::normalize(up));
}

StartCamera parseStartCamera(const Json& json) {
    const StartCamera start{json["position"].numbers<3>(), json["target"].numbers<3>()};
    if (!isUsable(start))
        json.refuse("must have a position and a target that are apart");
    return start;
}

} // namespace stipple::inline formats
