#pragma once

#include <stipple/geometry.hpp>
#include <stipple/job.hpp>
#include <stipple/output.hpp>

#include <array>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace stipple {

/// Neither side of a picture may have more pixels than this.
inline constexpr int kMaxImageSide = 16384;

enum class Projection {
    perspective,
    orthographic,

    /// The picture is a 360 panorama, with the camera's forward in its middle. Only View::settle() draws it.
    /// Focal lengths do not matter, and depth is the distance from the camera.
    equirect,
};

/// A camera has the axes that 3DGS trainers use: x right, y down, z forward. Pixel (i, j) is sampled at (i +
/// 0.5, j + 0.5).
struct Camera {
    int width = 1280;
    int height = 720;

    /// The focal lengths are in pixels or, for an orthographic camera, in pixels per unit.
    double fx = 1000;
    double fy = 1000;

    /// The principal point is in pixels. By default it is the middle of the picture.
    std::optional<double> cx;
    std::optional<double> cy;

    Vec3 position{};

    /// The rotation maps camera to world: its columns are the camera's right, down and forward.
    Mat3 rotation = kIdentity;

    Projection projection = Projection::perspective;

    /// A splat is drawn if its centre lies beyond this depth.
    double nearPlane = 0.01;

    std::string name;

    /// crop() sets this to the left, top, right and bottom of the whole picture, in pixels of the cropped
    /// one.
    std::optional<std::array<double, 4>> uncropped;

    /// A keyframe of a camera path holds the time at which the path passes it.
    std::optional<double> keyframeSeconds;

    /// Stands at `eye` and turns toward `target`, with `up` toward the top of the picture.
    void lookAt(const Vec3& eye, const Vec3& target, const Vec3& up);

    /// Sets both focal lengths from the picture's height and its vertical field of view.
    void setFieldOfView(double verticalDegrees);

    /// Changes the picture's size. The vertical field of view and the shape of a pixel stay as they are.
    void resize(int newWidth, int newHeight);

    /// Keeps only this rectangle of the picture. The parts of a picture join without seams, and the whole
    /// may exceed kMaxImageSide.
    void crop(int x, int y, int newWidth, int newHeight);

    bool operator==(const Camera&) const = default;
};

/// Reads the cameras.json that 3DGS trainers write, a saved camera path, a nerfstudio transforms.json, or a
/// COLMAP model by its folder or one of its files. Lens distortion is left out, with a warning.
std::vector<Camera> readCameras(const std::string& source, const JobControl& control = {});

/// Returns the camera of a smooth flight through `keyframes`, which rests at its ends. It has the size of the
/// keyframe before it. Throws unless there is one, and their times rise.
Camera cameraAt(std::span<const Camera> keyframes, double seconds);

/// If some of the cameras are keyframes, returns a camera for each frame of the flight through those.
/// Otherwise it returns the cameras as they are.
std::vector<Camera> framesOf(std::span<const Camera> cameras, double framesPerSecond);

/// Replaces the file whole or not at all. The file stores no projection or near plane.
void writeCameras(const std::vector<Camera>& cameras, const std::string& path,
                  const OutputOptions& options = {});

} // namespace stipple
