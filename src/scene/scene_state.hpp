#pragma once

#include "load/workers.hpp"
#include "scene/roster.hpp"
#include "scene/scene_core.hpp"

#include <mutex>

namespace stipple {

/// Shared with loads in the background, which may end after the scene has.
struct LockedRoster {
    std::mutex mutex;
    Roster roster;
};

struct Scene::State {
    std::shared_ptr<SceneCore> core;
    std::shared_ptr<LockedRoster> entities = std::make_shared<LockedRoster>();
    Workers workers;
};

} // namespace stipple
