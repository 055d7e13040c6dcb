#pragma once

#include "core/job.hpp"
#include "core/math.hpp"

#include <stipple/camera.hpp>

#include <memory>
#include <span>

namespace stipple::inline formats {

/// Holds the cameras that a capture was trained with, at the size at which they were trained.
class TrainingCameras {
public:
    /// Points are later given relative to `origin`.
    TrainingCameras(std::span<const Camera> cameras, const Vec3& origin);

    /// Returns the width of a pixel at `point`: the median over the cameras that face it, if any does.
    std::optional<float> pixelAt(const glm::vec3& point) const;

private:
    struct Frustum {
        glm::vec3 position;

        /// The matrix takes a direction to (x z, y z, z), where x and y run from 0 to 1 across the picture.
        glm::mat3 toPicture;
        float focalLength;
    };

    std::vector<Frustum> frusta_;
};

/// The 3DGS trainer saves FOLDER/point_cloud/iteration_N/point_cloud.ply, and FOLDER/cameras.json. This
/// returns those cameras if `plyPath` is such a file on this machine, and otherwise null.
std::shared_ptr<const TrainingCameras> findTrainingCameras(const std::string& plyPath, const Vec3& origin,
                                                           const Job& job);

} // namespace stipple::inline formats
