#pragma once

#include "load/workers.hpp"
#include "scene/proximity.hpp"
#include "scene/roster.hpp"
#include "scene/scene_core.hpp"
#include "scene/tiles.hpp"

#include <mutex>

namespace stipple {

/// Shared with loads in the background, which may end after the scene has.
struct LockedRoster {
    std::mutex mutex;
    Roster roster;
    Proximity proximity{roster};
    Tiles tiles{roster};

    /// By a streamed entity's load.
    std::condition_variable loadEnded;
};

/// Without the callbacks, which are for the call that is now ending.
inline JobControl forLaterLoads(const JobControl& control) {
    return {.threads = control.threads, .access = control.access};
}

struct Scene::State {
    /// Loads on a worker, until `ticket` expires. `finish` gets the asset, or else what went wrong.
    using Finish = std::function<void(std::shared_ptr<Asset::State>, std::optional<Error>)>;
    void loadLater(Recipe recipe, JobControl control, std::weak_ptr<const int> ticket, Finish finish);

    /// Not while the roster is locked.
    void carryOut(const Proximity::Work& work);
    void carryOut(const Tiles::Load& load);

    /// Warns and returns false if the entity cannot be streamed.
    bool stream(Entity entity, Proximity::Registration registration, const Job& job);

    std::shared_ptr<SceneCore> core;
    std::shared_ptr<LockedRoster> entities = std::make_shared<LockedRoster>();

    /// Each load spreads over all cores by itself. A few at a time keep a small one from waiting behind a
    /// large.
    Workers workers{3};
};

} // namespace stipple
