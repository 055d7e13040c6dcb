#pragma once

#include "scene/map_frame.hpp"
#include "scene/proximity.hpp"
#include "scene/recipe.hpp"
#include "stream/workers.hpp"

#include <condition_variable>
#include <mutex>

namespace stipple::inline scene {

/// Loads in the background share this object, since they may end after the scene has. It must be locked for
/// every other use.
class LockedRegistry {
public:
    void lock() { mutex_.lock(); }

    /// Freeing an asset may wait for the GPU, so that is left until nobody else has to wait too.
    void unlock() {
        const std::vector<std::shared_ptr<const void>> displaced = registry.takeDisplaced();
        mutex_.unlock();
    }

    void remove(Entity entity) {
        registry.remove(entity);
        nearSplats.forget(entity);
        nearMeshes.forget(entity);
        mapFrame.forget(entity);
    }

    Registry registry;
    NearSplats nearSplats{registry};
    NearMeshes nearMeshes{registry};

    /// Splats may be loaded by distance only within these boxes. A scene without tiles has no value here, and
    /// may load them anywhere.
    std::optional<std::vector<Bounds>> tileBoxes;

    /// The up direction and the start camera come from the first scene file that had them.
    std::optional<Vec3> up;
    std::optional<StartCamera> start;

    MapFrame mapFrame;

    /// This condition is notified when a load by distance ends.
    std::condition_variable_any loadEnded;

private:
    std::mutex mutex_;
};

/// Returns a tile of one level. Throws if the options are out of range.
Tile tileOf(const std::string& source, const ProximityOptions& options);

} // namespace stipple::inline scene

namespace stipple {

struct Scene::State {
    /// Runs `load` on a worker, until `ticket` expires. Then `finish` gets what went wrong, if anything did.
    void loadLater(JobControl control, std::weak_ptr<const int> ticket, std::function<void(const Job&)> load,
                   std::function<void(std::optional<Error>)> finish);

    // None of these may be called while the registry is locked.

    /// These start background loads for the entities within their load radius.
    LoadStatus approachSplats(const ViewPosition& watch);
    LoadStatus approachMeshes(const ViewPosition& watch);

    void unloadLeftovers(const Camera& camera);

    /// Returns why the entity cannot be loaded by distance, if it cannot.
    std::optional<std::string> attachWhenNear(Entity entity, const Recipe& recipe,
                                              const ProximityOptions& options, const Job& job);

    std::shared_ptr<SceneCore> core;
    std::shared_ptr<LockedRegistry> entities = std::make_shared<LockedRegistry>();

    /// Each load spreads over all cores by itself. A few at a time keep a small one from waiting behind a
    /// large.
    Workers workers{3};
};

} // namespace stipple
