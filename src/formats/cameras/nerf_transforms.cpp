// This file reads the transforms.json of nerfstudio, Instant-NGP and the synthetic NeRF scenes.

#include "core/camera.hpp"
#include "formats/cameras/cameras.hpp"
#include "formats/json.hpp"

#include <stipple/error.hpp>

#include <fmt/format.h>
#include <glm/gtc/matrix_access.hpp>
#include <glm/matrix.hpp>

#include <algorithm>

namespace stipple::inline formats {
namespace {

/// The synthetic scenes state no size, and all have this one.
constexpr int kSyntheticSide = 800;

/// A frame's own value of a key takes the place of the file's.
class FrameKeys {
public:
    FrameKeys(const Json& file, const Json& frame) : file_(file), frame_(frame) {}

    std::optional<Json> find(const std::string& key) const {
        return frame_.has(key) ? frame_.find(key) : file_.find(key);
    }

    std::optional<double> number(const std::string& key) const {
        const std::optional<Json> value = find(key);
        return value ? std::optional(value->number()) : std::nullopt;
    }

    int side(const std::string& key, const Job& job) const {
        const std::optional<double> pixels = number(key);
        if (!pixels)
            job.warn(
                fmt::format("{}: states no size of its pictures, so they are taken to be {} pixels a side",
                            file_.place(), kSyntheticSide));
        return static_cast<int>(std::clamp(std::round(pixels.value_or(kSyntheticSide)), 0.0, 1e9));
    }

    std::optional<double> focalLength(const std::string& axis, int side) const {
        if (const std::optional<double> angle = number("camera_angle_" + axis); angle && !find("fl_" + axis))
            return side / (2 * std::tan(*angle / 2));
        return number("fl_" + axis);
    }

private:
    const Json& file_;
    const Json& frame_;
};

Camera cameraOf(const Json& file, const Json& frame, const Job& job) {
    const FrameKeys keys(file, frame);
    const std::optional<Json> stated = keys.find("camera_model");
    const std::string model = stated ? stated->text() : "OPENCV";
    Camera camera{.width = keys.side("w", job),
                  .height = keys.side("h", job),
                  .cx = keys.number("cx"),
                  .cy = keys.number("cy")};
    const std::optional<double> fx = keys.focalLength("x", camera.width);
    if (model == "EQUIRECTANGULAR")
        camera.projection = Projection::equirect;
    else if (!fx)
        frame.refuse("has no focal length: neither fl_x nor camera_angle_x");
    camera.fx = fx.value_or(camera.fx);
    camera.fy = keys.focalLength("y", camera.height).value_or(camera.fx);
    for (const char* key : {"k1", "k2", "k3", "k4", "p1", "p2"})
        if (keys.number(key).value_or(0) != 0 || model.find("FISHEYE") != std::string::npos)
            warnOfDistortion(file.place(), model, job);

    // The matrix is camera to world, with the camera's y up and its z backward.
    const Json matrix = frame["transform_matrix"];
    for (std::size_t row = 0; row < 3; ++row) {
        const auto [right, up, back, position] = matrix.at(row).numbers<4>();
        camera.rotation[row] = {right, -up, -back};
        camera.position[row] = position;
    }
    if (matrix.size() > 3)
        if (const auto last = matrix.at(3).numbers<4>(); std::hypot(last[0], last[1], last[2]) > 1e-3)
            matrix.refuse("has a last row other than 0, 0, 0, 1, so it may be transposed");
    if (const std::optional<Json> path = frame.find("file_path"))
        camera.name = path->text().substr(path->text().find_last_of("/\\") + 1);
    if (const std::optional<std::string> fault = faultOf(camera))
        frame.refuse("is not a usable camera: " + *fault);
    return camera;
}

glm::dmat4 matrixOf(const Json& rows) {
    glm::dmat4 matrix(1);
    for (int row = 0; row < 3; ++row) {
        const auto [x, y, z, w] = rows.at(row).numbers<4>();
        matrix = glm::row(matrix, row, glm::dvec4(x, y, z, w));
    }
    return matrix;
}

/// nerfstudio turns, moves and scales the cameras before it trains, and its splats are in those coordinates.
/// The transform that it notes begins before the one that the frames have already been through.
void followTraining(std::vector<Camera>& cameras, const Json& json, const ByteSource& source,
                    const Job& job) {
    const std::optional<Json> applied = json.find("applied_transform");
    ByteSourcePtr noted;
    try {
        noted = source.sibling("dataparser_transforms.json");
    } catch (const Error&) {
        job.throwIfCancelled();
        if (applied)
            job.warn(source.name() +
                     ": if nerfstudio trained the splats, these cameras fit them only with its "
                     "dataparser_transforms.json beside this file");
        return;
    }
    const Json training = Json::parse(*noted);
    const glm::dmat4 matrix =
        matrixOf(training["transform"]) * glm::inverse(applied ? matrixOf(*applied) : glm::dmat4(1));
    const double scale = training["scale"].number();
    for (Camera& camera : cameras) {
        camera.position = toArray(scale * glm::dvec3(matrix * glm::dvec4(toGlm(camera.position), 1)));
        camera.rotation = toRows(glm::dmat3(matrix) * toGlm(camera.rotation));
        if (const std::optional<std::string> fault = faultOf(camera))
            training.refuse("leaves a camera unusable: " + *fault);
    }
}

} // namespace

std::vector<Camera> parseNerfTransforms(const Json& json, const ByteSource& source, const Job& job) {
    std::vector<Camera> cameras;
    for (const Json& frame : json["frames"].items())
        cameras.push_back(cameraOf(json, frame, job));
    if (cameras.empty())
        json.refuse("lists no cameras");
    followTraining(cameras, json, source, job);
    return cameras;
}

} // namespace stipple::inline formats
