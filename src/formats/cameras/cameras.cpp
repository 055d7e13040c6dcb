#include "formats/cameras/cameras.hpp"

#include "core/camera.hpp"
#include "core/fail.hpp"
#include "formats/detect.hpp"
#include "formats/foreign.hpp"
#include "formats/json.hpp"
#include "formats/output/guard.hpp"
#include "io/opener.hpp"
#include "io/url.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <nlohmann/json.hpp>

namespace stipple::inline formats {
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
    if (const std::optional<Json> seconds = entry.find("keyframeSeconds"))
        camera.keyframeSeconds = seconds->number();
    if (const std::optional<std::string> fault = faultOf(camera))
        entry.refuse("is not a usable camera: " + *fault);
    return camera;
}

std::string entryOf(const Camera& camera) {
    nlohmann::ordered_json entry{
        {"width", camera.width}, {"height", camera.height},     {"fx", camera.fx},
        {"fy", camera.fy},       {"position", camera.position}, {"rotation", camera.rotation}};
    if (camera.cx)
        entry["cx"] = *camera.cx;
    if (camera.cy)
        entry["cy"] = *camera.cy;
    if (!camera.name.empty())
        entry["img_name"] = camera.name;
    if (camera.keyframeSeconds)
        entry["keyframeSeconds"] = *camera.keyframeSeconds;
    return entry.dump(-1, ' ', false, nlohmann::ordered_json::error_handler_t::replace);
}

} // namespace

void warnOfDistortion(const std::string& file, std::string_view model, const Job& job) {
    job.warn(fmt::format(
        "{}: the lens distortion of its {} cameras is ignored, so pictures will not line up with the "
        "photographs towards their edges",
        file, model));
}

std::vector<Camera> parseCameras(const ByteSource& source, const Job& job) {
    const std::string path = pathOf(source.name());
    for (const std::string ending : {".bin", ".txt"}) {
        if (hasEnding(path, "images" + ending))
            return parseColmap(source, job);
        if (hasEnding(path, "cameras" + ending) && !asText(source.head(1)).starts_with('['))
            return parseColmap(*source.sibling("images" + ending), job);
    }
    const Json list = Json::parse(source);
    if (list.isObject() && list.has("frames"))
        return parseNerfTransforms(list, source, job);
    if (!list.isList())
        list.refuse(
            "is not a list of cameras as in a 3DGS trainer's cameras.json, nor a transforms.json with frames",
            ErrorKind::unsupported);
    if (list.size() == 0)
        list.refuse("lists no cameras");
    std::vector<Camera> cameras;
    for (const Json& entry : list.items())
        cameras.push_back(cameraOf(entry));
    return cameras;
}

} // namespace stipple::inline formats

namespace stipple {

std::vector<Camera> readCameras(const std::string& source, const JobControl& control) {
    std::vector<Camera> cameras;
    Job::run(control, [&](const Job& job) {
        const std::string file = colmapImagesIn(source).value_or(source);
        const auto read = [&] { cameras = parseCameras(*openBytes(file, job), job); };
        // Such a name is foreign only as a source of splats, and the explanation would hide the real fault.
        if (hasEnding(pathOf(file), ".txt") || hasEnding(pathOf(file), ".bin"))
            read();
        else
            explainingForeignNames(source, read);
    });
    return cameras;
}

void writeCameras(const std::vector<Camera>& cameras, const std::string& path, const OutputOptions& options) {
    if (cameras.empty())
        fail(ErrorKind::invalidArgument, "{}: there are no cameras to write", path);
    std::vector<std::string> entries;
    for (const Camera& camera : cameras) {
        if (const std::optional<std::string> fault = faultOf(camera))
            fail(ErrorKind::invalidArgument, "{}: camera {} is unusable: {}", path, entries.size(), *fault);
        entries.push_back(entryOf(camera));
    }
    writeGuarded(path, Content::cameras, asBytes(fmt::format("[\n  {}\n]\n", fmt::join(entries, ",\n  "))),
                 options);
}

} // namespace stipple
