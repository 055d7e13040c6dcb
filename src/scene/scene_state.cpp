#include "scene/scene_state.hpp"

#include "core/fail.hpp"

namespace stipple::inline scene {
namespace {

void announce(std::span<const std::function<void()>> announcements) {
    for (const std::function<void()>& announcement : announcements)
        announcement();
}

template <typename Content>
void carryOut(Scene::State& scene, Proximity<Content>& proximity,
              const typename Proximity<Content>::Load& load) {
    const auto content = std::make_shared<std::shared_ptr<Content>>();
    const auto finish = [=, &proximity, core = scene.core,
                         entities = scene.entities](std::optional<Error> failure) {
        typename Proximity<Content>::Work work;
        std::unique_lock lock(*entities);
        const bool isNews = proximity.finish(load, *content, failure, work);
        // Whoever sees the content attached and then unloads it must find its memory free.
        if (!load.ticket.expired())
            content->reset();
        lock.unlock();
        content->reset();
        if (work.hasMadeRoom) {
            const std::scoped_lock again(*entities);
            proximity.allowRetry(load);
        }
        announce(work.announcements);
        if (isNews && failure->kind() != ErrorKind::cancelled)
            core->report(*failure);
        entities->loadEnded.notify_all();
    };
    scene.loadLater(
        load.registration->control, load.ticket,
        [=](const Job& job) { *content = load.registration->load(load.source, job); }, finish);
}

template <typename Content>
LoadStatus approach(Scene::State& scene, Proximity<Content>& proximity, const ViewPosition& watch) {
    typename Proximity<Content>::Work work;
    std::unique_lock lock(*scene.entities);
    LoadStatus status = proximity.watch(watch, work);
    lock.unlock();
    announce(work.announcements);
    for (const auto& load : work.loads)
        carryOut(scene, proximity, load);
    return status;
}

} // namespace

Tile tileOf(const std::string& source, const ProximityOptions& options) {
    if (!(options.loadRadius >= 0 && options.unloadRadius >= 0))
        fail(ErrorKind::invalidArgument, "the radii of a streamed entity cannot be negative");
    const Vec3 half = options.halfExtent.value_or(Vec3{});
    if (!allFinite(half) || std::ranges::min(half) < 0)
        fail(ErrorKind::invalidArgument, "a half extent must be finite and not negative");
    return {.bounds = {toArray(-toGlm(half)), half},
            .levels = {{source}},
            .loadRadius = options.loadRadius,
            .unloadRadius = options.unloadRadius,
            .priority = options.priority};
}

} // namespace stipple::inline scene

namespace stipple {

void Scene::State::loadLater(JobControl control, std::weak_ptr<const int> ticket,
                             std::function<void(const Job&)> load,
                             std::function<void(std::optional<Error>)> finish) {
    workers.add([owner = core, control = std::move(control), ticket = std::move(ticket),
                 load = std::move(load), finish = std::move(finish)](const Workers::IsClosing& isClosing) {
        JobControl watched = control;
        watched.isCancelled = [&] {
            return isClosing() || ticket.expired() || (control.isCancelled && control.isCancelled());
        };
        std::optional<Error> failure;
        try {
            owner->runLoad(watched, load);
        } catch (...) {
            failure = currentError();
        }
        finish(failure);
    });
}

LoadStatus Scene::State::approachSplats(const ViewPosition& watch) {
    return approach(*this, entities->nearSplats, watch);
}

void Scene::State::unloadLeftovers(const Camera& camera) {
    NearSplats::Work splats;
    NearMeshes::Work meshes;
    std::unique_lock lock(*entities);
    entities->nearSplats.unloadLeftovers(camera, splats);
    entities->nearMeshes.unloadLeftovers(camera, meshes);
    lock.unlock();
    announce(splats.announcements);
    announce(meshes.announcements);
}

LoadStatus Scene::State::approachMeshes(const ViewPosition& watch) {
    return approach(*this, entities->nearMeshes, watch);
}

std::optional<std::string> Scene::State::attachWhenNear(Entity entity, const Recipe& recipe,
                                                        const ProximityOptions& options, const Job& job) {
    NearSplats::Registration registration{
        .tile = tileOf(recipe.key(), options),
        .load = [recipe, owner = core](const std::string&,
                                       const Job& own) { return recipe.load(owner, own); },
        .control = job.controlForLater(),
        .name = recipe.name(),
        .onResidency = options.onResidency,
        .isBoxOfSplats = !options.halfExtent};
    if (registration.isBoxOfSplats) {
        const std::optional<Bounds> bounds = recipe.peekBounds(job);
        if (!bounds)
            return recipe.name() + ": to be loaded by distance it needs a half extent, or to be cooked";
        registration.tile.bounds = *bounds;
    }

    const std::scoped_lock lock(*entities);
    const Vec3& position = entities->registry.member(entity).options.transform.translation;
    const auto holdsIt = [&](const Bounds& tile) { return distanceBetween(position, tile) == 0; };
    if (entities->tileBoxes && std::ranges::none_of(*entities->tileBoxes, holdsIt))
        return recipe.name() + ": its entity stands in no tile";
    entities->nearSplats.add(entity, std::move(registration));
    return std::nullopt;
}

} // namespace stipple
