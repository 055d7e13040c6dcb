#include "core/bake.hpp"
#include "core/camera.hpp"
#include "core/eigen.hpp"
#include "core/fail.hpp"
#include "core/subject.hpp"
#include "formats/splat_streams.hpp"
#include "scene/scene_state.hpp"
#include "select/framing.hpp"

#include <stipple/scene_file.hpp>

#include <algorithm>

namespace stipple {
namespace {

constexpr double kFramingSamples = 16384;
constexpr int kMaxOrbitCameras = 100'000;

std::uint64_t defaultCeiling(const gpu::DeviceTraits& device) {
    // A software driver's heap is the host's memory, whatever size it claims.
    return device.isSoftware ? UINT64_MAX : device.memoryBytes / 10 * 9;
}

/// What automatic cameras go by.
struct SceneSample {
    std::vector<Vec3> centres;
    double splatRadius = 0;
    std::optional<Vec3> up;
};

SceneSample sampleOf(std::span<const Placement* const> placements) {
    double total = 0;
    for (const Placement* placement : placements)
        total += placement->isDrawn() ? static_cast<double>(placement->asset().facts().count) : 0;

    SceneSample sample;
    for (const Placement* placement : placements) {
        if (!placement->isDrawn())
            continue;
        const AssetFacts& facts = placement->asset().facts();
        const double share = static_cast<double>(facts.count) / total;
        const std::size_t count =
            std::clamp<std::size_t>(std::lround(share * kFramingSamples), 1, facts.samples.size());
        for (std::size_t i = 0; i < count; ++i)
            sample.centres.push_back(
                placement->toWorld().apply(facts.samples[(2 * i + 1) * facts.samples.size() / (2 * count)]));
        sample.splatRadius += share * facts.typicalReach * largestStretch(toGlm(placement->toWorld().linear));
        if (!sample.up)
            sample.up = turnedUp(facts.up, placement->toWorld());
    }
    return sample;
}

} // namespace

std::uint64_t Asset::splatCount() const {
    return state_->resident.facts().count;
}

Bounds Asset::bounds() const {
    const AssetFacts& facts = state_->resident.facts();
    return Transform{.translation = facts.origin}.apply(facts.bounds);
}

Scene::State::Member& Scene::State::member(Entity entity) {
    const auto found = members.find(entity);
    if (found == members.end())
        fail(ErrorKind::invalidArgument, "the scene has no entity {}", static_cast<std::uint64_t>(entity));
    return found->second;
}

std::span<const Placement* const> Scene::State::placements() {
    if (drawOrder.empty()) {
        for (const auto& [entity, each] : members)
            drawOrder.push_back(&each.placement);
        std::ranges::sort(drawOrder, [](const Placement* a, const Placement* b) { return *a < *b; });
    }
    return drawOrder;
}

Asset Scene::State::load(SplatReader& reader, const std::string& name, const Job& job) const {
    const StreamHeader& header = reader.header();
    memory->ledger.require(ResidentAsset::bytesFor(header),
                           fmt::format("{}: its {} splats", name, header.maxCount));
    return Asset(std::make_shared<const Asset::State>(
        Asset::State{memory, ResidentAsset(reader, *memory->device, memory->pool, job)}));
}

void Scene::State::runLoad(const JobControl& control, const std::function<void(const Job&)>& work) {
    Job::run(control, [&](const Job& job) {
        work(job);
        bytesRead += job.bytesRead();
    });
}

Scene::Scene(const Device& device, const SceneOptions& options) : state_(std::make_shared<State>()) {
    state_->memory = std::make_shared<SceneMemory>(
        device.gpu_, options.memory > 0 ? options.memory : defaultCeiling(device.gpu_->traits()));
}

Asset Scene::load(const std::string& source, const ReadOptions& options, const JobControl& control) {
    std::optional<Asset> asset;
    state_->runLoad(control, [&](const Job& job) {
        asset = state_->load(*openReader(source, options, job), source, job);
    });
    return *asset;
}

Asset Scene::upload(const Splats& splats, const JobControl& control) {
    if (splats.shDegree < 0 || splats.shDegree > kMaxShDegree ||
        splats.sh.size() != splats.size() * splats.shStride())
        fail(ErrorKind::invalidArgument, "{} SH values do not suit {} splats of degree {}", splats.sh.size(),
             splats.size(), splats.shDegree);
    const std::string name = "the upload";
    std::optional<Asset> asset;
    state_->runLoad(control, [&](const Job& job) {
        asset = state_->load(*cleaned(readerOver(splats), name, job), name, job);
    });
    return *asset;
}

Entity Scene::add(const Asset& asset, const EntityOptions& options) {
    if (asset.state_->memory != state_->memory)
        fail(ErrorKind::invalidArgument, "the asset was loaded by another scene");
    const Entity entity{state_->entitiesMade + 1};
    state_->members.emplace(entity, State::Member{asset, Placement(asset.state_->resident, options)});
    ++state_->entitiesMade;
    state_->drawOrder.clear();
    return entity;
}

std::vector<Entity> Scene::addSource(const std::string& source, const ReadOptions& options,
                                     const JobControl& control) {
    const SceneFile file = readScene(source, control);
    std::map<std::string, std::optional<Asset>> assets;
    for (const SceneFileEntity& entity : file.entities)
        assets[entity.splat];
    state_->runLoad(control, [&](const Job& job) {
        const double share = 1 / static_cast<double>(assets.size());
        double done = 0;
        for (auto& [path, asset] : assets) {
            asset = state_->load(*openReader(path, options, job), path, job.part(done, done + share));
            done += share;
        }
    });

    std::vector<Entity> entities;
    try {
        for (const SceneFileEntity& entity : file.entities)
            entities.push_back(add(*assets[entity.splat], {entity.transform, entity.opacityScale}));
    } catch (...) {
        for (const Entity entity : entities)
            remove(entity);
        throw;
    }
    return entities;
}

EntityOptions Scene::options(Entity entity) const {
    return state_->member(entity).placement.options();
}

void Scene::setOptions(Entity entity, const EntityOptions& options) {
    Placement& placement = state_->member(entity).placement;
    placement = Placement(placement.asset(), options);
    state_->drawOrder.clear();
}

void Scene::remove(Entity entity) {
    state_->member(entity);
    state_->members.erase(entity);
    state_->drawOrder.clear();
}

std::vector<Camera> Scene::orbit(const OrbitOptions& options) const {
    if (options.count < 1 || options.count > kMaxOrbitCameras)
        fail(ErrorKind::invalidArgument, "an orbit has 1 to {} cameras, not {}", kMaxOrbitCameras,
             options.count);
    if (options.up && !std::isnormal(glm::length(toGlm(*options.up))))
        fail(ErrorKind::invalidArgument, "the up direction must be finite and not zero");
    Camera lens{.width = options.width, .height = options.height};
    lens.setFieldOfView(options.verticalDegrees);
    if (const std::optional<std::string> fault = faultOf(lens))
        fail(ErrorKind::invalidArgument, "the camera is unusable: {}", *fault);

    const SceneSample sample = sampleOf(state_->placements());
    return orbitAround(sample.centres, sample.splatRadius,
                       options.up ? *options.up : estimateUp(sample.centres, sample.up), lens, options.count);
}

std::uint64_t Scene::bytesRead() const {
    return state_->bytesRead;
}

std::uint64_t Scene::memoryUsed() const {
    return state_->memory->ledger.used();
}

} // namespace stipple
