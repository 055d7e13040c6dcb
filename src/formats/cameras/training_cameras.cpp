#include "formats/cameras/training_cameras.hpp"

#include "core/camera.hpp"
#include "core/quantile.hpp"
#include "formats/cameras/cameras.hpp"
#include "formats/words.hpp"
#include "io/opener.hpp"
#include "io/paths.hpp"
#include "io/url.hpp"

#include <stipple/error.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

namespace stipple::inline formats {
namespace {

namespace fs = std::filesystem;

/// Every chunk of a capture is tested against each camera, and this many give a steady median.
constexpr std::size_t kMostCameras = 512;

constexpr std::uint64_t kMaxArgumentBytes = 1 << 16;

/// Returns the trainer's --resolution, which it notes in cfg_args. -1 is its default.
double resolutionIn(const fs::path& folder, const Job& job) {
    constexpr std::string_view kKey = "resolution=";
    const fs::path path = folder / "cfg_args";
    if (std::error_code absent; !fs::is_regular_file(path, absent))
        return -1;
    const Bytes bytes = openBytes(path.string(), job)->head(kMaxArgumentBytes);
    const std::string text(bytes.begin(), bytes.end());
    const std::size_t key = text.find(kKey);
    if (key == std::string::npos)
        return -1;
    const std::string_view value = std::string_view(text).substr(key + kKey.size());
    return parseNumber(value.substr(0, value.find_first_of(",)"))).value_or(-1);
}

/// cameras.json has the size of the photographs, which the trainer shrinks before it uses them.
double trainedWidth(int width, double resolution) {
    constexpr int kWidestByDefault = 1600;
    if (resolution == 1 || resolution == 2 || resolution == 4 || resolution == 8)
        return width / resolution;
    return resolution > 0 ? resolution : std::min(width, kWidestByDefault);
}

} // namespace

TrainingCameras::TrainingCameras(std::span<const Camera> cameras, const Vec3& origin) {
    for (std::size_t i = 0; i < cameras.size(); i += cameras.size() / kMostCameras + 1) {
        const Lens lens = lensOf(cameras[i]);
        const glm::dvec2 zoom = lens.focal / lens.size;
        const glm::dmat3 intrinsics({zoom.x, 0, 0}, {0, zoom.y, 0}, {lens.centre / lens.size, 1});
        frusta_.push_back({toGlm(cameras[i].position) - toGlm(origin), intrinsics * worldToCamera(cameras[i]),
                           static_cast<float>(lens.focal.x)});
    }
}

std::optional<float> TrainingCameras::pixelAt(const glm::vec3& point) const {
    std::vector<float> widths;
    for (const Frustum& frustum : frusta_) {
        const glm::vec3 seen = frustum.toPicture * (point - frustum.position);
        if (std::min(seen.x, seen.y) > 0 && std::max(seen.x, seen.y) < seen.z)
            widths.push_back(seen.z / frustum.focalLength);
    }
    if (widths.empty())
        return std::nullopt;
    return quantile(std::move(widths), 0.5);
}

std::shared_ptr<const TrainingCameras> findTrainingCameras(const std::string& plyPath, const Vec3& origin,
                                                           const Job& job) {
    std::error_code absent;
    const fs::path ply = isUrl(plyPath) ? fs::path() : normalPathOf(plyPath);
    const fs::path iterations = ply.parent_path().parent_path();
    const fs::path path = iterations.parent_path() / "cameras.json";
    if (ply.filename() != "point_cloud.ply" || iterations.filename() != "point_cloud" ||
        !fs::is_regular_file(path, absent))
        return nullptr;
    try {
        std::vector<Camera> cameras = parseCameras(*openBytes(path.string(), job), job);
        const double resolution = resolutionIn(iterations.parent_path(), job);
        for (Camera& camera : cameras) {
            const double zoom = trainedWidth(camera.width, resolution) / camera.width;
            const auto zoomed = [&](int side) {
                return static_cast<int>(std::clamp<double>(std::round(zoom * side), 1, kMaxImageSide));
            };
            camera.resize(zoomed(camera.width), zoomed(camera.height));
        }
        return std::make_shared<const TrainingCameras>(cameras, origin);
    } catch (const Error& error) {
        job.throwIfCancelled();
        job.warn(
            fmt::format("{}; the size of a training pixel is estimated without these cameras", error.what()));
        return nullptr;
    }
}

} // namespace stipple::inline formats
