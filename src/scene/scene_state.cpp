#include "scene/scene_state.hpp"

#include "core/fail.hpp"

namespace stipple {
namespace {

void checkStreamingOptions(const StreamingOptions& options) {
    if (!(options.loadRadius >= 0 && options.unloadRadius >= 0))
        fail(ErrorKind::invalidArgument, "the radii of a streamed entity cannot be negative");
    for (const double half : options.halfExtent.value_or(Vec3{1, 1, 1}))
        if (!(half >= 0 && std::isfinite(half)))
            fail(ErrorKind::invalidArgument, "a half extent must be finite and not negative");
}

/// Returns what went wrong.
std::optional<Error> tryLoad(SceneCore& core, const JobControl& control,
                             const std::weak_ptr<const int>& ticket, const Workers::IsClosing& isClosing,
                             const std::function<void(const Job&)>& load) {
    JobControl watched = control;
    watched.isCancelled = [&] {
        return isClosing() || ticket.expired() || (control.isCancelled && control.isCancelled());
    };
    try {
        core.runLoad(watched, load);
        return std::nullopt;
    } catch (...) {
        return currentError();
    }
}

} // namespace

void Scene::State::loadLater(Recipe recipe, JobControl control, std::weak_ptr<const int> ticket,
                             Finish finish) {
    workers.add([owner = core, recipe = std::move(recipe), control = std::move(control),
                 ticket = std::move(ticket),
                 finish = std::move(finish)](const Workers::IsClosing& isClosing) {
        std::shared_ptr<Asset::State> asset;
        const std::optional<Error> failure = tryLoad(
            *owner, control, ticket, isClosing, [&](const Job& job) { asset = recipe.load(owner, job); });
        finish(std::move(asset), failure);
    });
}

void Scene::State::carryOut(const Tiles::Load& load) {
    workers.add([owner = core, shared = entities, load](const Workers::IsClosing& isClosing) {
        MeshPtr mesh;
        const std::optional<Error> failure =
            tryLoad(*owner, load.control, load.ticket, isClosing,
                    [&](const Job& job) { mesh = loadWholeMesh(owner, load.source, job); });
        std::unique_lock lock(shared->mutex);
        const bool isNews = shared->tiles.finish(load, std::exchange(mesh, nullptr), failure);
        lock.unlock();
        if (isNews && failure->kind() != ErrorKind::cancelled)
            owner->report(*failure);
        shared->loadEnded.notify_all();
    });
}

void Scene::State::carryOut(const Proximity::Work& work) {
    work.announce();
    for (const Proximity::Load& load : work.loads) {
        const auto finish = [owner = core, shared = entities, load](std::shared_ptr<Asset::State> asset,
                                                                    std::optional<Error> failure) {
            Proximity::Work further;
            std::unique_lock lock(shared->mutex);
            bool isNews = false;
            try {
                isNews = shared->proximity.finish(load, asset, failure, further);
            } catch (...) {
                failure = currentError();
                isNews = shared->proximity.finish(load, nullptr, failure, further);
            }
            asset.reset();
            lock.unlock();
            further.announce();
            if (isNews && failure->kind() != ErrorKind::cancelled)
                owner->report(*failure);
            shared->loadEnded.notify_all();
        };
        loadLater(load.registration->recipe, load.registration->control, load.ticket, finish);
    }
}

bool Scene::State::stream(Entity entity, Proximity::Registration registration, const Job& job) {
    checkStreamingOptions(registration.options);
    const std::string name = registration.recipe.name();
    if (!registration.options.halfExtent) {
        const std::optional<Bounds> bounds = registration.recipe.peekBounds(job);
        if (!bounds) {
            job.warn(
                fmt::format("{}: is left out: to be streamed it needs a half extent, or to be cooked", name));
            return false;
        }
        registration.bounds = *bounds;
    }
    registration.control = forLaterLoads(registration.control);
    std::unique_lock lock(entities->mutex);
    const bool isAdded =
        entities->proximity.add(entity, std::make_shared<Proximity::Registration>(std::move(registration)));
    lock.unlock();
    if (!isAdded)
        job.warn(fmt::format("{}: is left out, since its entity stands in no tile", name));
    return isAdded;
}

} // namespace stipple
