#pragma once

// These functions fill the library's option structs from dicts, whose keys are the names of the Python API's
// arguments.

#include "stage.hpp"

#include <stipple/convert.hpp>
#include <stipple/cook.hpp>
#include <stipple/publish.hpp>

#include <pybind11/stl.h>

namespace stipple::python {

namespace py = pybind11;

/// Leaves `value` as it is if the key is missing or None.
template <typename T>
void take(const py::dict& from, const char* key, T& value) {
    const py::object given = from.attr("get")(key);
    try {
        if (!given.is_none())
            value = given.cast<T>();
    } catch (const py::cast_error&) {
        throw py::type_error(std::string(key) + " cannot be " + std::string(py::repr(given)));
    }
}

template <typename T>
T valueOf(const py::dict& from, const char* key, T fallback = {}) {
    take(from, key, fallback);
    return fallback;
}

/// Python passes an enumerator's number.
template <typename Enum>
Enum choiceOf(const py::dict& from, const char* key) {
    return static_cast<Enum>(valueOf<int>(from, key));
}

inline AccessOptions accessOf(const py::dict& from) {
    AccessOptions access;
    for (const std::string& server : valueOf<std::vector<std::string>>(from, "header_servers"))
        for (const std::string& line : valueOf<std::vector<std::string>>(from, "headers"))
            access.headers.push_back({server, line});
    take(from, "allowed_hosts", access.allowedHosts);
    take(from, "allowed_folders", access.allowedFolders);
    take(from, "retry_for", access.retrySeconds);
    take(from, "timeout", access.timeoutSeconds);
    take(from, "ca_file", access.caFile);
    take(from, "cache", access.cacheFolder);
    take(from, "cache_size", access.cacheBytes);
    return access;
}

inline ReadOptions readOptionsOf(const py::dict& from) {
    ReadOptions options{valueOf<int>(from, "level"), valueOf(from, "sh_degree", kMaxShDegree)};
    if (const auto frame = valueOf<std::optional<int>>(from, "spz_frame"))
        options.spzFrame = static_cast<SpzFrame>(*frame);
    take(from, "reads_environment", options.environment);
    take(from, "time", options.time);
    take(from, "source_fps", options.sourceFps);
    take(from, "duration", options.duration);
    take(from, "crs", options.crs);
    return options;
}

inline std::optional<Place> placeOf(const py::dict& from) {
    const auto numbers = valueOf<std::optional<Vec3>>(from, "place");
    return numbers ? std::optional(Place{(*numbers)[0], (*numbers)[1], (*numbers)[2]}) : std::nullopt;
}

inline EntityClock clockOf(const py::dict& from) {
    return {valueOf<double>(from, "offset"), valueOf<double>(from, "rate", 1), valueOf<bool>(from, "loop")};
}

inline Clip clipOf(const py::dict& from) {
    return {valueOf<double>(from, "duration"), valueOf<double>(from, "frame_rate"),
            valueOf<bool>(from, "is_sequence")};
}

inline Transform transformOf(const py::dict& from) {
    return Transform::compose(valueOf<Vec3>(from, "translate"),
                              Quaternion::fromEulerDegrees(valueOf<Vec3>(from, "rotate")),
                              valueOf<Vec3>(from, "scale", {1, 1, 1}));
}

/// Returns the options that a conversion and a cook have in common.
template <typename Options>
Options stepsOf(const py::dict& from) {
    Options options{.read = readOptionsOf(from), .transform = transformOf(from)};
    if (from.contains("crop_min"))
        options.crop = {valueOf<Vec3>(from, "crop_min"), valueOf<Vec3>(from, "crop_max")};
    take(from, "min_opacity", options.minOpacity);
    take(from, "allow_loss", options.allowLoss);
    take(from, "effort", options.effort);
    take(from, "memory", options.memory);
    take(from, "overwrite", options.overwrite);
    return options;
}

inline std::optional<StartCamera> startOf(const py::dict& from) {
    const auto eye = valueOf<std::optional<Vec3>>(from, "eye");
    return eye ? std::optional(StartCamera{*eye, valueOf<Vec3>(from, "target")}) : std::nullopt;
}

inline Sphere sphereOf(const std::array<double, 4>& numbers) {
    return {{numbers[0], numbers[1], numbers[2]}, numbers[3]};
}

inline ConvertOptions convertOptionsOf(const py::dict& from) {
    auto options = stepsOf<ConvertOptions>(from);
    if (const auto sphere = valueOf<std::optional<std::array<double, 4>>>(from, "crop_sphere"))
        options.cropSphere = sphereOf(*sphere);
    for (const auto& [x0, y0, z0, x1, y1, z1] :
         valueOf<std::vector<std::array<double, 6>>>(from, "cut_boxes"))
        options.cutBoxes.push_back({{x0, y0, z0}, {x1, y1, z1}});
    for (const auto& sphere : valueOf<std::vector<std::array<double, 4>>>(from, "cut_spheres"))
        options.cutSpheres.push_back(sphereOf(sphere));
    options.start = startOf(from);
    take(from, "max_size", options.maxSize);
    take(from, "where", options.conditions);
    take(from, "clean", options.clean);
    take(from, "only_floaters", options.keepsOnlyFloaters);
    take(from, "up", options.up);
    take(from, "upright", options.upright);
    take(from, "decimate_count", options.decimateCount);
    take(from, "decimate_fraction", options.decimateFraction);
    take(from, "environment", options.environment);
    take(from, "lod_levels", options.lodLevels);
    take(from, "spz_version", options.spzVersion);
    take(from, "sog_version", options.sogVersion);
    take(from, "fps", options.fps);
    take(from, "plain_tiles", options.plainTiles);
    options.place = placeOf(from);
    take(from, "heading", options.heading);
    take(from, "to_crs", options.toCrs);
    return options;
}

inline PublishOptions publishOptionsOf(const py::dict& from) {
    PublishOptions options{convertOptionsOf(from)};
    take(from, "title", options.title);
    take(from, "credits", options.credits);
    take(from, "background", options.background);
    take(from, "device", options.device.name);
    return options;
}

inline CookOptions cookOptionsOf(const py::dict& from) {
    auto options = stepsOf<CookOptions>(from);
    take(from, "max_splats", options.maxSplats);
    take(from, "tiers", options.tiers);
    take(from, "chunk_splats", options.chunkSplats);
    take(from, "coarse_levels", options.coarseLevels);
    take(from, "antialiased", options.antialiased);
    return options;
}

inline Stage::Options stageOptionsOf(const py::dict& from) {
    Stage::Options options{.read = readOptionsOf(from)};
    take(from, "build_levels_above", options.read.buildLevelsAbove);
    take(from, "memory", options.scene.memory);
    take(from, "host_memory", options.scene.hostMemory);
    take(from, "antialiased", options.antialiased);
    return options;
}

inline ViewOptions viewOptionsOf(const py::dict& from) {
    ViewOptions options{.filter = choiceOf<Filter>(from, "filter"),
                        .detail = {.quality = choiceOf<Quality>(from, "quality")}};
    take(from, "background", options.background);
    take(from, "supersample", options.supersample);
    take(from, "budget", options.detail.budget);
    take(from, "allow_loss", options.allowLoss);
    take(from, "layer", options.keepLayer);
    take(from, "depth", options.keepDepth);
    take(from, "time", options.time);
    options.layerOverBackground = true;
    return options;
}

inline OrbitOptions orbitOptionsOf(const py::dict& from) {
    OrbitOptions options{.start = startOf(from)};
    take(from, "width", options.width);
    take(from, "height", options.height);
    take(from, "fov", options.verticalDegrees);
    take(from, "count", options.count);
    take(from, "up", options.up);
    return options;
}

inline Camera cameraOf(const py::dict& from) {
    Camera camera{.projection = choiceOf<Projection>(from, "projection")};
    take(from, "width", camera.width);
    take(from, "height", camera.height);
    take(from, "fx", camera.fx);
    take(from, "fy", camera.fy);
    take(from, "cx", camera.cx);
    take(from, "cy", camera.cy);
    take(from, "position", camera.position);
    take(from, "rotation", camera.rotation);
    take(from, "near_plane", camera.nearPlane);
    take(from, "name", camera.name);
    return camera;
}

inline SceneFileEntity tileOf(const py::dict& from) {
    SceneFileEntity entity;
    take(from, "name", entity.name);
    take(from, "splat", entity.splat);
    take(from, "translation", entity.transform.translation);
    take(from, "alignment", entity.splatToEntity.translation);
    take(from, "max_distances", entity.maxDistances);
    if (!from.contains("load_radius"))
        return entity;
    ProximityOptions& streaming = entity.streaming.emplace();
    take(from, "load_radius", streaming.loadRadius);
    take(from, "unload_radius", streaming.unloadRadius);
    take(from, "half_extent", streaming.halfExtent);
    return entity;
}

} // namespace stipple::python
