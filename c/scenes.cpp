// This file implements the calls on devices, scenes, assets and entities, and conversion.

#include "boundary.hpp"

#include <stipple/convert.hpp>

using namespace stipple;
using namespace stipple::c;

namespace {

EntityOptions entityOptionsOf(const StippleEntityOptions* given) {
    const StippleEntityOptions options = taken(given, "options");
    const double rate = options.rate != 0 ? options.rate : 1;
    return {.transform = transformOf(options.transform),
            .opacityScale = 1 - options.transparency,
            .clock = {.offset = options.time_offset,
                      .rate = options.is_paused ? 0 : rate,
                      .loops = options.loops != 0}};
}

template <typename Value>
std::optional<Value> unlessZero(Value value) {
    return value != 0 ? std::optional(value) : std::nullopt;
}

} // namespace

StippleResult stipple_device_open(const char* name, StippleDevice* device) {
    return guarded([&] {
        handles().devices.add(device,
                              [&] { return std::make_shared<Device>(DeviceOptions{name ? name : ""}); });
    });
}

StippleResult stipple_device_release(StippleDevice device) {
    return guarded([&] { handles().devices.release(device); });
}

StippleResult stipple_scene_create(StippleDevice device, const StippleSceneOptions* options,
                                   StippleScene* scene) {
    return guarded([&] {
        handles().scenes.add(scene, [&] {
            const StippleSceneOptions given = taken(options, "options");
            SceneOptions whole{.memory = given.memory,
                               .hostMemory = given.host_memory,
                               .profile = given.is_mobile ? Profile::mobile : Profile::desktop};
            if (given.on_error)
                whole.onError = [given](const Error& error) {
                    given.on_error(given.user, resultOf(error.kind()), error.what());
                };
            return std::make_shared<Scene>(*handles().devices[device], whole);
        });
    });
}

StippleResult stipple_scene_release(StippleScene scene) {
    return guarded([&] { handles().scenes.release(scene); });
}

StippleResult stipple_scene_first_camera(StippleScene scene, int32_t width, int32_t height,
                                         const StippleJob* job, StippleCamera* camera) {
    return guarded([&] {
        giveCamera({handles().scenes[scene]->firstView({width, height}, controlOf(job)).camera}, camera);
    });
}

StippleResult stipple_asset_load(StippleScene scene, const char* source, const StippleLoadOptions* options,
                                 const StippleJob* job, StippleAsset* asset) {
    return guarded([&] {
        handles().assets.add(asset, [&] {
            const StippleLoadOptions given = taken(options, "options");
            const std::string name = required(source, "source");
            JobControl control = controlOf(job);
            if (given.cache_folder)
                control.access.cacheFolder = given.cache_folder;
            if (given.http_header && !originOf(name).empty())
                control.access.headers.push_back({name, given.http_header});
            const ReadOptions read{.environment = given.leaves_out_environment == 0,
                                   .buildLevelsAbove = unlessZero(given.build_levels_above)};
            return std::make_shared<Asset>(handles().scenes[scene]->load(name, read, control));
        });
    });
}

StippleResult stipple_asset_release(StippleAsset asset) {
    return guarded([&] { handles().assets.release(asset); });
}

StippleResult stipple_asset_get_info(StippleAsset asset, StippleAssetInfo* info) {
    return guarded([&] {
        const Asset known = *handles().assets[asset];
        StippleAssetInfo whole{.is_streamed = known.isStreamed(),
                               .splats = known.splatCount(),
                               .gpu_bytes = known.gpuBytes(),
                               .duration = known.clip().value_or(Clip{0}).duration};
        std::ranges::copy(known.bounds().min, whole.min);
        std::ranges::copy(known.bounds().max, whole.max);
        give(whole, info, "info");
    });
}

StippleResult stipple_asset_find_up(StippleAsset asset, const StippleJob* job, double up[3]) {
    return guarded([&] {
        required(up, "up");
        std::ranges::copy(handles().assets[asset]->firstView({}, controlOf(job)).up, up);
    });
}

StippleResult stipple_entity_add(StippleScene scene, StippleAsset asset, const StippleEntityOptions* options,
                                 StippleEntity* entity) {
    return guarded([&] {
        *required(entity, "entity") = 0;
        *entity = static_cast<StippleEntity>(
            handles().scenes[scene]->add(*handles().assets[asset], entityOptionsOf(options)));
    });
}

StippleResult stipple_entity_set_options(StippleScene scene, StippleEntity entity,
                                         const StippleEntityOptions* options) {
    return guarded([&] { handles().scenes[scene]->setOptions(Entity{entity}, entityOptionsOf(options)); });
}

StippleResult stipple_entity_remove(StippleScene scene, StippleEntity entity) {
    return guarded([&] { handles().scenes[scene]->remove(Entity{entity}); });
}

StippleResult stipple_convert(const char* const* sources, size_t count, const char* output,
                              const StippleConvertOptions* options, const StippleJob* job) {
    return guarded([&] {
        std::vector<std::string> names;
        for (const char* source : std::span(required(sources, "sources"), count))
            names.emplace_back(required(source, "source"));
        const StippleConvertOptions given = taken(options, "options");
        convert(names, required(output, "output"),
                {.transform = transformOf(given.transform),
                 .minOpacity = given.min_opacity,
                 .clean = given.cleans != 0,
                 .upright = given.stands_upright != 0,
                 .decimateCount = unlessZero(given.max_splats),
                 .memory = given.memory,
                 .overwrite = given.overwrites != 0,
                 .allowLoss = given.allows_loss != 0},
                controlOf(job));
    });
}
