#include "methods.hpp"

#include "layer.hpp"

// stipple.h must follow Vulkan's header, or it leaves out its functions for Vulkan.
#include <stipple.h>

#include <algorithm>
#include <bit>
#include <mutex>
#include <optional>
#include <set>
#include <stdexcept>
#include <utility>

namespace stipple::godot {
namespace {

/// A script describes a frame while Godot builds its graph of commands. It is recorded when Godot replays
/// that.
struct Frame {
    StippleCamera camera{sizeof camera};
    StippleVulkanImage opaqueDepth{sizeof opaqueDepth};
    StippleVulkanImage color{
        sizeof color, VK_FORMAT_R16G16B16A16_SFLOAT, {}, VK_IMAGE_LAYOUT_GENERAL, STIPPLE_SPACE_DISPLAY};
    StippleVulkanImage depth{sizeof depth, VK_FORMAT_R32G32_SFLOAT, {}, VK_IMAGE_LAYOUT_GENERAL};
};

struct Viewport {
    std::optional<Frame> next;
    std::string lastFailure;
};

/// Holds every object on Godot's device. Each must be released before the device is, even if no script has
/// done so.
struct Holdings {
    std::mutex mutex;
    VkDevice device = VK_NULL_HANDLE;
    StippleDevice adopted = nullptr;
    std::set<StippleScene> scenes;
    std::set<StippleAsset> assets;
    std::map<StippleView, Viewport> views;

    /// A load goes on while its number is here.
    std::set<std::int64_t> loads;
    std::int64_t lastLoad = 0;
} holdings;

void check(StippleResult result) {
    if (result != STIPPLE_OK)
        throw std::runtime_error(stipple_last_error());
}

Variant integerOf(auto handleOrCount) {
    return Variant(std::bit_cast<std::int64_t>(handleOrCount));
}

Variant createScene(Arguments& arguments) {
    // The layer locks the queue.
    const auto leaveAlone = [](void* /*user*/) {};
    StippleVulkanDevice host{.size = sizeof host,
                             .instance = arguments.handle<VkInstance>(),
                             .physical_device = arguments.handle<VkPhysicalDevice>(),
                             .device = arguments.handle<VkDevice>(),
                             .queue = arguments.handle<VkQueue>(),
                             .queue_family = arguments.count(),
                             .lock_queue = leaveAlone,
                             .unlock_queue = leaveAlone};
    host.version = versionOf(host.device);
    if (host.version == 0)
        throw std::runtime_error(
            "Godot's GPU is not set up for splats. If the add-on was installed while Godot ran, "
            "start Godot again. Otherwise the driver is too old");
    const StippleSceneOptions options{
        .size = sizeof options,
        .memory = arguments.count(),
        .on_error = [](void* /*user*/, StippleResult /*result*/, const char* message) { logError(message); }};
    const std::scoped_lock lock(holdings.mutex);
    if (!holdings.adopted)
        check(stipple_device_adopt(&host, &holdings.adopted));
    holdings.device = host.device;
    StippleScene scene = nullptr;
    check(stipple_scene_create(holdings.adopted, &options, &scene));
    holdings.scenes.insert(scene);
    return integerOf(scene);
}

Variant releaseScene(Arguments& arguments) {
    const auto scene = arguments.handle<StippleScene>();
    check(stipple_scene_release(scene));
    const std::scoped_lock lock(holdings.mutex);
    holdings.scenes.erase(scene);
    return {};
}

Variant beginLoad(Arguments& /*arguments*/) {
    const std::scoped_lock lock(holdings.mutex);
    return Variant(*holdings.loads.insert(++holdings.lastLoad).first);
}

Variant endLoad(Arguments& arguments) {
    const std::scoped_lock lock(holdings.mutex);
    holdings.loads.erase(arguments.integer());
    return {};
}

/// Returns what there is to know of the asset, or only an `error`.
Variant loadAsset(Arguments& arguments) {
    std::int64_t number = arguments.integer();
    const auto scene = arguments.handle<StippleScene>();
    const std::string source = arguments.text();
    const StippleLoadOptions options{.size = sizeof options, .build_levels_above = arguments.count()};
    const StippleJob job{.size = sizeof job,
                         .user = &number,
                         .on_warning = [](void* /*user*/, const char* message) { logWarning(message); },
                         .is_cancelled = [](void* user) -> std::int32_t {
                             const std::scoped_lock lock(holdings.mutex);
                             return !holdings.loads.contains(*static_cast<const std::int64_t*>(user));
                         }};
    StippleAsset asset = nullptr;
    StippleAssetInfo info{sizeof info};
    std::array<double, 3> up{};
    Variant result = Variant::dictionary();
    if (stipple_asset_load(scene, source.c_str(), &options, &job, &asset) ||
        stipple_asset_get_info(asset, &info) || stipple_asset_find_up(asset, &job, up.data())) {
        result.set("error", Variant(std::string(stipple_last_error())));
        stipple_asset_release(asset);
        return result;
    }
    result.set("asset", integerOf(asset));
    result.set("duration", Variant(info.duration));
    for (std::size_t axis = 0; axis < 3; ++axis) {
        const std::string name(1, "xyz"[axis]);
        result.set("up_" + name, Variant(up[axis]));
        result.set("min_" + name, Variant(info.min[axis]));
        result.set("max_" + name, Variant(info.max[axis]));
    }
    const std::scoped_lock lock(holdings.mutex);
    holdings.assets.insert(asset);
    return result;
}

Variant releaseAsset(Arguments& arguments) {
    const auto asset = arguments.handle<StippleAsset>();
    check(stipple_asset_release(asset));
    const std::scoped_lock lock(holdings.mutex);
    holdings.assets.erase(asset);
    return {};
}

Variant addEntity(Arguments& arguments) {
    const auto scene = arguments.handle<StippleScene>();
    const StippleEntityOptions hidden{.size = sizeof hidden, .transparency = 1};
    StippleEntity entity = 0;
    check(stipple_entity_add(scene, arguments.handle<StippleAsset>(), &hidden, &entity));
    return integerOf(entity);
}

Variant placeEntity(Arguments& arguments) {
    const auto scene = arguments.handle<StippleScene>();
    const StippleEntity entity = arguments.count();
    const Transform3D transform = arguments.transform();
    StippleEntityOptions options{.size = sizeof options,
                                 .transparency = static_cast<float>(arguments.number()),
                                 .time_offset = arguments.number(),
                                 .rate = arguments.number(),
                                 .loops = arguments.flag()};
    options.is_paused = options.rate == 0;
    for (std::size_t row = 0; row < 3; ++row) {
        std::copy_n(&transform[3 * row], 3, &options.transform[4 * row]);
        options.transform[4 * row + 3] = transform[9 + row];
    }
    check(stipple_entity_set_options(scene, entity, &options));
    return {};
}

Variant removeEntity(Arguments& arguments) {
    const auto scene = arguments.handle<StippleScene>();
    check(stipple_entity_remove(scene, arguments.count()));
    return {};
}

Variant createView(Arguments& arguments) {
    const auto scene = arguments.handle<StippleScene>();
    StippleView view = nullptr;
    check(
        stipple_view_create_embedded(scene, static_cast<std::int32_t>(arguments.integer()), nullptr, &view));
    const std::scoped_lock lock(holdings.mutex);
    holdings.views[view];
    return integerOf(view);
}

/// Only the thread that renders may call this, as no frame is then recorded and not yet submitted.
Variant releaseView(Arguments& arguments) {
    const auto view = arguments.handle<StippleView>();
    if (const std::scoped_lock lock(holdings.mutex); holdings.views.erase(view) == 0)
        return {};
    waitUntilIdle(holdings.device);
    check(stipple_view_release(view));
    return {};
}

/// Returns the magic number with which the script must begin the frame's Mark.
Variant describeFrame(Arguments& arguments) {
    const auto view = arguments.handle<StippleView>();
    const Projection toCamera = arguments.projection();
    const Projection projection = arguments.projection();
    const auto width = static_cast<std::int32_t>(arguments.integer());
    const auto height = static_cast<std::int32_t>(arguments.integer());
    Frame frame;
    check(stipple_camera_from_matrices(toCamera.data(), projection.data(), width, height, 0, &frame.camera));
    for (StippleVulkanImage* image : {&frame.opaqueDepth, &frame.color, &frame.depth})
        image->view = arguments.handle<VkImageView>();
    const StippleViewOptions options{.size = sizeof options,
                                     .budget = arguments.count(),
                                     .time = arguments.number(),
                                     .frame_seconds = static_cast<float>(arguments.number()),
                                     .keeps_depth = 1};
    check(stipple_view_set_options(view, &options));
    const std::scoped_lock lock(holdings.mutex);
    holdings.views.at(view).next = frame;
    return integerOf(Mark::kMagic);
}

Variant viewStats(Arguments& arguments) {
    StippleStats stats{sizeof stats};
    check(stipple_view_get_stats(arguments.handle<StippleView>(), &stats));
    Variant result = Variant::dictionary();
    result.set("settled", Variant(stats.is_settled != 0));
    result.set("drawn", integerOf(stats.drawn));
    result.set("gpu_bytes", integerOf(stats.gpu_bytes));
    result.set("gpu_ms", Variant(stats.gpu_ms));
    return result;
}

Variant countHandles(Arguments& /*arguments*/) {
    const std::scoped_lock lock(holdings.mutex);
    return integerOf(holdings.scenes.size() + holdings.assets.size() + holdings.views.size() +
                     holdings.loads.size());
}

} // namespace

std::map<std::string, Method>& methods() {
    static std::map<std::string, Method> all{
        {"create_scene", createScene}, {"release_scene", releaseScene}, {"begin_load", beginLoad},
        {"end_load", endLoad},         {"load_asset", loadAsset},       {"release_asset", releaseAsset},
        {"add_entity", addEntity},     {"place_entity", placeEntity},   {"remove_entity", removeEntity},
        {"create_view", createView},   {"release_view", releaseView},   {"describe_frame", describeFrame},
        {"view_stats", viewStats},     {"count_handles", countHandles}};
    return all;
}

void onMark(VkCommandBuffer commands, std::uint64_t view) {
    const auto handle = std::bit_cast<StippleView>(view);
    std::unique_lock lock(holdings.mutex);
    const auto known = holdings.views.find(handle);
    if (known == holdings.views.end() || !known->second.next)
        return;
    const Frame frame = *std::exchange(known->second.next, std::nullopt);
    lock.unlock();

    const StippleVulkanEye eye{.size = sizeof eye, .camera = &frame.camera, .depth = &frame.opaqueDepth};
    const bool hasFailed = stipple_view_record(handle, commands, &eye, nullptr) ||
                           stipple_view_composite(handle, commands, 0, &frame.color) ||
                           stipple_view_write_depth(handle, commands, 0, &frame.depth);
    recordBarrier(commands);
    // A fault that lasts would otherwise fill the log at the frame rate.
    const std::string failure = hasFailed ? stipple_last_error() : "";
    if (std::exchange(known->second.lastFailure, failure) != failure && hasFailed)
        logError(failure);
}

void onDeviceEnding(VkDevice device) {
    const std::scoped_lock lock(holdings.mutex);
    if (device != holdings.device)
        return;
    waitUntilIdle(device);
    for (const auto& [view, viewport] : std::exchange(holdings.views, {}))
        stipple_view_release(view);
    std::ranges::for_each(std::exchange(holdings.assets, {}), stipple_asset_release);
    std::ranges::for_each(std::exchange(holdings.scenes, {}), stipple_scene_release);
    stipple_device_release(std::exchange(holdings.adopted, nullptr));
    holdings.device = VK_NULL_HANDLE;
}

} // namespace stipple::godot
