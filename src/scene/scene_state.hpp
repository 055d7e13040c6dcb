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

    /// Each load spreads over all cores by itself. A few at a time keep a small one from waiting behind a
    /// large.
    Workers workers{3};
};

} // namespace stipple
