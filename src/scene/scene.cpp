#include "formats/scene.hpp"

#include "core/fail.hpp"
#include "formats/splat_streams.hpp"
#include "formats/tile_manifest.hpp"
#include "scene/scene_state.hpp"

namespace stipple {
namespace {

std::shared_ptr<Asset::State> loadAs(SceneCore& core, const JobControl& control,
                                     const std::function<std::shared_ptr<Asset::State>(const Job&)>& load) {
    std::shared_ptr<Asset::State> asset;
    core.runLoad(control, [&](const Job& job) { asset = load(job); });
    return asset;
}

void requireOwn(const Asset::State& asset, const SceneCore& core) {
    if (&asset.core() != &core)
        fail(ErrorKind::invalidArgument, "the asset was loaded by another scene");
}

/// By the keys of their recipes.
using Assets = std::map<std::string, std::shared_ptr<Asset::State>>;

/// Those of the entities that are not streamed.
Assets loadAssets(const std::shared_ptr<SceneCore>& core, const SceneFile& file, const ReadOptions& options,
                  const Job& job) {
    std::map<std::string, Recipe> recipes;
    for (const SceneFileEntity& entity : file.entities)
        if (const Recipe recipe = Recipe::of(entity.splat, entity.maxDistances, options); !entity.streaming)
            recipes.try_emplace(recipe.key(), recipe);
    Assets assets;
    const auto share = [&](std::size_t done) {
        return static_cast<double>(done) / static_cast<double>(recipes.size());
    };
    for (const auto& [key, recipe] : recipes)
        assets.emplace(key, recipe.load(core, job.part(share(assets.size()), share(assets.size() + 1))));
    return assets;
}

bool streamBy(Scene::State& scene, Entity entity, const Recipe& recipe, const StreamingOptions& options,
              const JobControl& control) {
    bool isAdded = false;
    scene.core->runLoad(
        control, [&](const Job& job) { isAdded = scene.stream(entity, {recipe, options, control}, job); });
    return isAdded;
}

} // namespace

Scene::Scene(const Device& device, const SceneOptions& options) : state_(std::make_shared<State>()) {
    state_->core = std::make_shared<SceneCore>(device.gpu_, options);
}

Asset Scene::load(const std::string& source, const ReadOptions& options, const JobControl& control) {
    return Asset(loadAs(*state_->core, control,
                        [&](const Job& job) { return Recipe{source, options}.load(state_->core, job); }));
}

Asset Scene::load(const TierSet& tiers, const ReadOptions& options, const JobControl& control) {
    return Asset(loadAs(*state_->core, control, [&](const Job& job) {
        return Asset::State::progressive(state_->core, tiers, options, job);
    }));
}

Asset Scene::upload(const Splats& splats, const JobControl& control) {
    if (splats.shDegree < 0 || splats.shDegree > kMaxShDegree ||
        splats.sh.size() != splats.size() * splats.shStride())
        fail(ErrorKind::invalidArgument, "{} SH values do not suit {} splats of degree {}", splats.sh.size(),
             splats.size(), splats.shDegree);
    const std::string name = "the upload";
    return Asset(loadAs(*state_->core, control, [&](const Job& job) {
        return Asset::State::single(
            state_->core,
            state_->core->makeAsset(openChunks(cleaned(readerOver(splats), name, job), name), job));
    }));
}

Entity Scene::add(const EntityOptions& options) {
    const std::scoped_lock lock(state_->entities->mutex);
    return state_->entities->roster.add(options, nullptr);
}

Entity Scene::add(const Asset& asset, const EntityOptions& options) {
    requireOwn(*asset.state_, *state_->core);
    const std::scoped_lock lock(state_->entities->mutex);
    return state_->entities->roster.add(options, asset.state_);
}

std::vector<Entity> Scene::addSource(const std::string& source, const ReadOptions& options,
                                     const JobControl& control) {
    std::vector<Entity> entities;
    LockedRoster& locked = *state_->entities;
    std::optional<Proximity::Tiles> formerTiles;
    const auto addAll = [&](const Job& job) {
        const SceneFile file = sceneOf(withImpliedExtension(source), job);
        Proximity::Tiles tiles;
        if (!file.tiles.empty())
            tiles = readTileBounds(file.tiles, job);
        Assets assets = loadAssets(state_->core, file, options, job);

        std::unique_lock lock(locked.mutex);
        if (tiles)
            formerTiles = locked.proximity.exchangeTiles(std::move(tiles));
        for (const SceneFileEntity& entity : file.entities)
            entities.push_back(locked.roster.add(
                {entity.transform, entity.opacityScale, entity.splatToEntity, entity.exposureOffsetEv},
                entity.streaming ? nullptr
                                 : assets[Recipe::of(entity.splat, entity.maxDistances, options).key()]));
        lock.unlock();
        for (std::size_t i = 0; i < entities.size(); ++i)
            if (const SceneFileEntity& entity = file.entities[i]; entity.streaming)
                state_->stream(
                    entities[i],
                    {Recipe::of(entity.splat, entity.maxDistances, options), *entity.streaming, control},
                    job);
    };
    try {
        state_->core->runLoad(control, addAll);
    } catch (...) {
        for (const Entity entity : entities)
            remove(entity);
        if (const std::scoped_lock lock(locked.mutex); formerTiles)
            locked.proximity.exchangeTiles(*formerTiles);
        throw;
    }
    return entities;
}

bool Scene::stream(Entity entity, const std::string& source, const StreamingOptions& options,
                   const ReadOptions& read, const JobControl& control) {
    return streamBy(*state_, entity, {source, read}, options, control);
}

bool Scene::stream(Entity entity, const TierSet& tiers, const StreamingOptions& options,
                   const ReadOptions& read, const JobControl& control) {
    checkTierSet(tiers, read);
    return streamBy(*state_, entity, {tiers, read}, options, control);
}

void Scene::loadTiles(const std::string& manifest, const JobControl& control) {
    state_->core->runLoad(control, [&](const Job& job) {
        std::vector<Bounds> tiles = readTileBounds(manifest, job);
        const std::scoped_lock lock(state_->entities->mutex);
        state_->entities->proximity.exchangeTiles(std::move(tiles));
    });
}

void Scene::attach(Entity entity, const Asset& asset, std::optional<float> opacityScale) {
    requireOwn(*asset.state_, *state_->core);
    const std::scoped_lock lock(state_->entities->mutex);
    state_->entities->roster.attach(entity, asset.state_, opacityScale);
    state_->entities->proximity.forget(entity);
}

std::future<void> Scene::attachAsync(Entity entity, const std::string& source, const AsyncOptions& options) {
    checkEntityOptions({.opacityScale = options.opacityScale.value_or(1)});
    const std::scoped_lock lock(state_->entities->mutex);
    const std::weak_ptr<const int> ticket = state_->entities->roster.expectLoad(entity);
    state_->entities->proximity.forget(entity);
    const auto outcome = std::make_shared<std::promise<void>>();
    std::future<void> future = outcome->get_future();
    const auto finish = [=, entities = state_->entities](std::shared_ptr<Asset::State> asset,
                                                         std::optional<Error> failure) {
        try {
            const std::scoped_lock attaching(entities->mutex);
            if (asset && ticket.expired())
                fail(ErrorKind::cancelled, "cancelled");
            if (asset)
                entities->roster.attach(entity, std::move(asset), options.opacityScale);
        } catch (...) {
            failure = currentError();
        }
        asset.reset();
        if (options.onDone)
            options.onDone(failure ? &*failure : nullptr);
        if (failure)
            outcome->set_exception(std::make_exception_ptr(*failure));
        else
            outcome->set_value();
    };
    state_->loadLater({source, options.read}, options.control, ticket, finish);
    return future;
}

void Scene::detach(Entity entity) {
    const std::scoped_lock lock(state_->entities->mutex);
    state_->entities->roster.attach(entity, nullptr, {});
    state_->entities->proximity.forget(entity);
}

void Scene::remove(Entity entity) {
    const std::scoped_lock lock(state_->entities->mutex);
    state_->entities->roster.remove(entity);
    state_->entities->proximity.forget(entity);
}

EntityOptions Scene::options(Entity entity) const {
    const std::scoped_lock lock(state_->entities->mutex);
    return state_->entities->roster.member(entity).options;
}

void Scene::setOptions(Entity entity, const EntityOptions& options) {
    const std::scoped_lock lock(state_->entities->mutex);
    state_->entities->roster.setOptions(entity, options);
}

std::optional<Asset> Scene::asset(Entity entity) const {
    const std::scoped_lock lock(state_->entities->mutex);
    const Roster::Member& member = state_->entities->roster.member(entity);
    return member.asset ? std::optional(Asset(member.asset)) : std::nullopt;
}

Bounds Scene::bounds(Entity entity) const {
    const std::scoped_lock lock(state_->entities->mutex);
    const Roster::Member& member = state_->entities->roster.member(entity);
    return member.asset ? member.bounds() : state_->entities->proximity.boundsOf(entity);
}

std::uint64_t Scene::bytesRead() const {
    return state_->core->bytesRead;
}

void Scene::relieveMemory(MemoryPressure pressure) {
    state_->core->streamer.relieve(pressure == MemoryPressure::critical ? 0.25 : 0.5);
}

MemoryUse Scene::memory() const {
    const Ledger& ledger = state_->core->ledger;
    return {ledger.ceiling(), ledger.used(Account::pool), ledger.used(Account::views)};
}

} // namespace stipple
