#include "core/camera.hpp"
#include "formats/json.hpp"
#include "io/opener.hpp"

namespace stipple {
namespace {

Camera cameraOf(const Json& entry) {
    Camera camera{.width = static_cast<int>(entry["width"].count(INT32_MAX)),
                  .height = static_cast<int>(entry["height"].count(INT32_MAX)),
                  .fx = entry["fx"].number(),
                  .fy = entry["fy"].number(),
                  .position = entry["position"].numbers<3>()};
    const Json rotation = entry["rotation"];
    if (rotation.size() != 3)
        rotation.refuse("must be three rows of three numbers");
    for (std::size_t row = 0; row < 3; ++row)
        camera.rotation[row] = rotation.at(row).numbers<3>();
    if (const std::optional<Json> cx = entry.find("cx"))
        camera.cx = cx->number();
    if (const std::optional<Json> cy = entry.find("cy"))
        camera.cy = cy->number();
    if (const std::optional<Json> name = entry.find("img_name"))
        camera.name = name->isNumber() ? std::to_string(name->count()) : name->text();
    if (const std::optional<std::string> fault = faultOf(camera))
        entry.refuse("is not a usable camera: " + *fault);
    return camera;
}

} // namespace

std::vector<Camera> readCameras(const std::string& path) {
    const Json list = Json::parse(*openFile(path));
    if (list.size() == 0)
        list.refuse("lists no cameras");
    std::vector<Camera> cameras;
    for (const Json& entry : list.items())
        cameras.push_back(cameraOf(entry));
    return cameras;
}

} // namespace stipple
