#include "formats/scene.hpp"

#include "core/fail.hpp"
#include "formats/splat_streams.hpp"
#include "io/url.hpp"
#include "scene/scene_state.hpp"

#include <stipple/scene_file.hpp>

namespace stipple {
namespace {

std::shared_ptr<Asset::State> loadSource(const std::shared_ptr<SceneCore>& core, const std::string& source,
                                         const ReadOptions& options, const Job& job) {
    return Asset::State::single(core, core->openAsset(withImpliedExtension(source), options, job));
}

std::shared_ptr<Asset::State> loadAs(SceneCore& core, const JobControl& control,
                                     const std::function<std::shared_ptr<Asset::State>(const Job&)>& load) {
    std::shared_ptr<Asset::State> asset;
    core.runLoad(control, [&](const Job& job) { asset = load(job); });
    return asset;
}

TierSet tierSetOf(const std::string& finest, const std::vector<double>& maxDistances) {
    const std::string path = isUrl(finest) ? Url(finest).path() : finest;
    return {withoutEnding(finest, kFinestTierEnding.size()), maxDistances, path.substr(path.rfind('.') + 1)};
}

void requireOwn(const Asset::State& asset, const SceneCore& core) {
    if (&asset.core() != &core)
        fail(ErrorKind::invalidArgument, "the asset was loaded by another scene");
}

/// One call of attachAsync(), as a worker carries it out.
struct Attachment {
    void run(const Workers::IsClosing& isClosing) const {
        JobControl control = options.control;
        control.isCancelled = [&] {
            return isClosing() || ticket.expired() ||
                   (options.control.isCancelled && options.control.isCancelled());
        };
        const auto asset = loadAs(*core, control, [&](const Job& job) {
            job.throwIfCancelled();
            return loadSource(core, source, options.read, job);
        });
        const std::scoped_lock lock(entities->mutex);
        if (ticket.expired())
            fail(ErrorKind::cancelled, "cancelled");
        entities->roster.attach(entity, asset, options.opacityScale);
    }

    std::shared_ptr<SceneCore> core;
    std::shared_ptr<LockedRoster> entities;
    Entity entity;
    std::weak_ptr<const int> ticket;
    std::string source;
    AsyncOptions options;
};

} // namespace

Scene::Scene(const Device& device, const SceneOptions& options) : state_(std::make_shared<State>()) {
    state_->core = std::make_shared<SceneCore>(device.gpu_, options);
}

Asset Scene::load(const std::string& source, const ReadOptions& options, const JobControl& control) {
    return Asset(loadAs(*state_->core, control,
                        [&](const Job& job) { return loadSource(state_->core, source, options, job); }));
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
    const SceneFile file = readScene(withImpliedExtension(source), control);
    const auto keyOf = [](const SceneFileEntity& entity) {
        return std::pair(entity.splat, entity.maxDistances);
    };
    std::map<std::pair<std::string, std::vector<double>>, std::shared_ptr<Asset::State>> assets;
    for (const SceneFileEntity& entity : file.entities)
        assets[keyOf(entity)];
    state_->core->runLoad(control, [&](const Job& job) {
        const double share = 1 / static_cast<double>(assets.size());
        double done = 0;
        for (auto& [key, asset] : assets) {
            const auto& [path, distances] = key;
            const Job part = job.part(done, done + share);
            asset = distances.empty()
                        ? loadSource(state_->core, path, options, part)
                        : Asset::State::progressive(state_->core, tierSetOf(path, distances), options, part);
            done += share;
        }
    });

    const std::scoped_lock lock(state_->entities->mutex);
    Roster& roster = state_->entities->roster;
    std::vector<Entity> entities;
    try {
        for (const SceneFileEntity& entity : file.entities)
            entities.push_back(roster.add(
                {entity.transform, entity.opacityScale, entity.splatToEntity, entity.exposureOffsetEv},
                assets[keyOf(entity)]));
    } catch (...) {
        for (const Entity entity : entities)
            roster.remove(entity);
        throw;
    }
    return entities;
}

void Scene::attach(Entity entity, const Asset& asset, std::optional<float> opacityScale) {
    requireOwn(*asset.state_, *state_->core);
    const std::scoped_lock lock(state_->entities->mutex);
    state_->entities->roster.attach(entity, asset.state_, opacityScale);
}

std::future<void> Scene::attachAsync(Entity entity, const std::string& source, const AsyncOptions& options) {
    checkEntityOptions({.opacityScale = options.opacityScale.value_or(1)});
    const std::scoped_lock lock(state_->entities->mutex);
    const Attachment attachment{
        state_->core, state_->entities, entity, state_->entities->roster.expectLoad(entity), source, options};
    const auto outcome = std::make_shared<std::promise<void>>();
    std::future<void> future = outcome->get_future();
    state_->workers.add([attachment, outcome](const Workers::IsClosing& isClosing) {
        std::optional<Error> failure;
        try {
            attachment.run(isClosing);
        } catch (...) {
            failure = currentError();
        }
        if (attachment.options.onDone)
            attachment.options.onDone(failure ? &*failure : nullptr);
        if (failure)
            outcome->set_exception(std::make_exception_ptr(*failure));
        else
            outcome->set_value();
    });
    return future;
}

void Scene::detach(Entity entity) {
    const std::scoped_lock lock(state_->entities->mutex);
    state_->entities->roster.attach(entity, nullptr, {});
}

void Scene::remove(Entity entity) {
    const std::scoped_lock lock(state_->entities->mutex);
    state_->entities->roster.remove(entity);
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
    return state_->entities->roster.member(entity).bounds();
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
