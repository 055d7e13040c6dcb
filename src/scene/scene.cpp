#include "core/fail.hpp"
#include "formats/scene/timeline.hpp"
#include "formats/splat_streams.hpp"
#include "scene/scene_state.hpp"
#include "scene/tier_set.hpp"

namespace stipple {
namespace {

void requireOwn(const Asset::State& asset, const SceneCore& core) {
    if (asset.core.get() != &core)
        fail(ErrorKind::invalidArgument, "the asset was loaded by another scene");
}

void attachOrThrow(Scene::State& scene, Entity entity, const Recipe& recipe, const ProximityOptions& options,
                   const JobControl& control) {
    scene.core->runLoad(control, [&](const Job& job) {
        if (const std::optional<std::string> obstacle = scene.attachWhenNear(entity, recipe, options, job))
            throw Error(ErrorKind::invalidArgument, *obstacle);
    });
}

} // namespace

Scene::Scene(const Device& device, const SceneOptions& options) : state_(std::make_shared<State>()) {
    state_->core = std::make_shared<SceneCore>(device.gpu_, options);
}

Asset Scene::load(const std::string& source, const ReadOptions& options, const JobControl& control) {
    return Asset(state_->core->resultOf(
        control, [&](const Job& job) { return Recipe{source, options}.load(state_->core, job); }));
}

Asset Scene::load(const TierSet& tiers, const ReadOptions& options, const JobControl& control) {
    return Asset(state_->core->resultOf(
        control, [&](const Job& job) { return Recipe{tiers, options}.load(state_->core, job); }));
}

Asset Scene::upload(const Splats& splats, const JobControl& control) {
    const std::string name = "the upload";
    return Asset(state_->core->resultOf(control, [&](const Job& job) {
        return std::make_shared<Asset::State>(
            state_->core, state_->core->makeAsset(openChunks(openSplats(splats, name, job), name), job));
    }));
}

Mesh Scene::loadMesh(const std::string& source, const JobControl& control) {
    return Mesh(state_->core->resultOf(
        control, [&](const Job& job) { return loadWholeMesh(state_->core, source, job); }));
}

Entity Scene::add(const EntityOptions& options) {
    const std::scoped_lock lock(*state_->entities);
    return state_->entities->registry.add(options, nullptr);
}

Entity Scene::add(const Asset& asset, const EntityOptions& options) {
    requireOwn(*asset.state_, *state_->core);
    const std::scoped_lock lock(*state_->entities);
    return state_->entities->registry.add(options, asset.state_);
}

void Scene::attachWhenNear(Entity entity, const std::string& source, const ProximityOptions& options,
                           const ReadOptions& read, const JobControl& control) {
    attachOrThrow(*state_, entity, {source, read}, options, control);
}

void Scene::attachWhenNear(Entity entity, const TierSet& tiers, const ProximityOptions& options,
                           const ReadOptions& read, const JobControl& control) {
    checkTierSet(tiers, read);
    attachOrThrow(*state_, entity, {tiers, read}, options, control);
}

void Scene::setMesh(Entity entity, const std::optional<Mesh>& mesh) {
    if (mesh && mesh->state_->core != state_->core)
        fail(ErrorKind::invalidArgument, "the mesh was loaded by another scene");
    const std::scoped_lock lock(*state_->entities);
    state_->entities->registry.attachMesh(entity, mesh ? mesh->state_ : nullptr);
    state_->entities->nearMeshes.forget(entity);
}

void Scene::attach(Entity entity, const Asset& asset, std::optional<float> opacityScale) {
    requireOwn(*asset.state_, *state_->core);
    const std::scoped_lock lock(*state_->entities);
    state_->entities->registry.attach(entity, asset.state_, opacityScale);
    state_->entities->nearSplats.forget(entity);
}

std::future<void> Scene::attachAsync(Entity entity, const std::string& source, const AsyncOptions& options) {
    checkEntityOptions({.opacityScale = options.opacityScale.value_or(1)});
    const std::scoped_lock lock(*state_->entities);
    const std::weak_ptr<const int> ticket = state_->entities->registry.expectLoad(entity);
    state_->entities->nearSplats.forget(entity);
    const auto outcome = std::make_shared<std::promise<void>>();
    std::future<void> future = outcome->get_future();
    const auto asset = std::make_shared<std::shared_ptr<Asset::State>>();
    const auto load = [=, core = state_->core](const Job& job) {
        *asset = Recipe{source, options.read}.load(core, job);
        if (options.waitForCoarsest && (*asset)->gpu->streamId() != 0)
            core->streamer.keepCoarsest((*asset)->gpu->streamId(), job);
    };
    const auto finish = [=, entities = state_->entities](std::optional<Error> failure) {
        try {
            const std::scoped_lock attaching(*entities);
            if (!failure && ticket.expired())
                fail(ErrorKind::cancelled, "cancelled");
            if (!failure)
                entities->registry.attach(entity, std::move(*asset), options.opacityScale);
        } catch (...) {
            failure = currentError();
        }
        asset->reset();
        if (options.onDone)
            options.onDone(failure ? &*failure : nullptr);
        if (failure)
            outcome->set_exception(std::make_exception_ptr(*failure));
        else
            outcome->set_value();
    };
    state_->loadLater(options.control, ticket, load, finish);
    return future;
}

void Scene::detach(Entity entity) {
    const std::scoped_lock lock(*state_->entities);
    state_->entities->registry.attach(entity, nullptr, {});
    state_->entities->nearSplats.forget(entity);
}

void Scene::remove(Entity entity) {
    const std::scoped_lock lock(*state_->entities);
    state_->entities->remove(entity);
}

EntityOptions Scene::options(Entity entity) const {
    const std::scoped_lock lock(*state_->entities);
    return state_->entities->registry.member(entity).options;
}

void Scene::setOptions(Entity entity, const EntityOptions& options) {
    const std::scoped_lock lock(*state_->entities);
    state_->entities->registry.setOptions(entity, options);
}

void Scene::changeOptions(Entity entity, const std::function<void(EntityOptions&)>& change) {
    const std::scoped_lock lock(*state_->entities);
    EntityOptions options = state_->entities->registry.member(entity).options;
    change(options);
    state_->entities->registry.setOptions(entity, options);
}

std::optional<Asset> Scene::asset(Entity entity) const {
    const std::scoped_lock lock(*state_->entities);
    const Registry::Member& member = state_->entities->registry.member(entity);
    return member.asset ? std::optional(Asset(member.asset)) : std::nullopt;
}

std::optional<Mesh> Scene::mesh(Entity entity) const {
    const std::scoped_lock lock(*state_->entities);
    const MeshPtr& mesh = state_->entities->registry.member(entity).mesh;
    return mesh ? std::optional(Mesh(mesh)) : std::nullopt;
}

std::optional<SplatLink> Scene::link(Entity entity) const {
    const std::scoped_lock lock(*state_->entities);
    const std::unique_ptr<const SplatLink>& link = state_->entities->registry.member(entity).link;
    return link ? std::optional(*link) : std::nullopt;
}

Bounds Scene::bounds(Entity entity) const {
    const Bounds box = meshBounds(entity);
    return box.empty() ? splatBounds(entity) : box;
}

Bounds Scene::meshBounds(Entity entity) const {
    const std::scoped_lock lock(*state_->entities);
    const MeshPtr& mesh = state_->entities->registry.member(entity).mesh;
    const Bounds streamed = state_->entities->nearMeshes.boundsOf(entity);
    return mesh && streamed.empty() ? mesh->bounds : streamed;
}

Bounds Scene::splatBounds(Entity entity) const {
    const std::scoped_lock lock(*state_->entities);
    const Registry::Member& member = state_->entities->registry.member(entity);
    return member.asset ? member.bounds() : state_->entities->nearSplats.boundsOf(entity);
}

std::optional<Clip> Scene::timeline() const {
    const std::scoped_lock lock(*state_->entities);
    std::optional<Clip> all;
    for (const Registry::Member* member : state_->entities->registry.inDrawOrder())
        if (const std::optional<Clip>& clip = member->asset->gpu->facts().clip)
            includeInTimeline(all, *clip, member->options.clock);
    return all;
}

Georeference Scene::georeference() const {
    const std::scoped_lock lock(*state_->entities);
    return state_->entities->mapFrame.georeference(state_->entities->registry);
}

std::uint64_t Scene::bytesRead() const {
    return state_->core->bytesRead;
}

void Scene::relieveMemory(MemoryPressure pressure) {
    state_->core->streamer.evictIdleLinked();
    state_->core->streamer.relieve(pressure == MemoryPressure::critical ? 0.25 : 0.5);
}

MemoryUse Scene::memory() const {
    const Ledger& ledger = state_->core->ledger;
    return {ledger.ceiling(), ledger.used(Account::pool), ledger.used(Account::views),
            ledger.used(Account::meshes)};
}

} // namespace stipple
