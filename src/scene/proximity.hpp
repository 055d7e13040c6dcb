#pragma once

#include "scene/recipe.hpp"
#include "scene/roster.hpp"
#include "scene/watch.hpp"

namespace stipple {

/// Decides when the splats of entities that stream by distance are loaded and unloaded. Its user sees to
/// locking, and carries out the loads.
class Proximity {
public:
    using Clock = std::chrono::steady_clock;

    struct Registration {
        Recipe recipe;
        StreamingOptions options;
        JobControl control;

        /// In the asset's frame, unless the options give a half extent.
        Bounds bounds;
    };

    struct Load {
        Entity entity;
        std::weak_ptr<const int> ticket;
        std::shared_ptr<const Registration> registration;
    };

    /// What is left to do once the lock has been let go of.
    struct Work {
        void announce() const;

        std::vector<Load> loads;
        std::vector<std::function<void()>> announcements;
    };

    explicit Proximity(Roster& roster) : roster_(roster) {}

    /// None is a scene without tiles.
    using TileBoxes = std::optional<std::vector<Bounds>>;
    TileBoxes exchangeTiles(TileBoxes tiles) { return std::exchange(tiles_, std::move(tiles)); }

    /// Returns false if the scene has tiles, and none holds the entity.
    bool add(Entity entity, std::shared_ptr<const Registration> registration);
    void forget(Entity entity) { entries_.erase(entity); }

    /// In the entity's frame. Empty unless it is streamed.
    Bounds boundsOf(Entity entity) const;

    /// In the world, of those that are not loaded.
    std::vector<Bounds> emptyBoxes() const;

    /// Notes where a view is, and starts what that calls for. A still loads only what it can see. A live view
    /// spends at most a twentieth of its time here.
    Outlook watch(const void* view, std::span<const Eye> eyes, bool isStill, Work& work);
    void unwatch(const void* view) { views_.erase(view); }

    /// Takes the asset that a load has made, or what went wrong. Returns whether that is news to the user.
    bool finish(const Load& load, const std::shared_ptr<Asset::State>& asset,
                const std::optional<Error>& failure, Work& work);

private:
    enum class Stage { unloaded, loading, loaded };

    struct Entry {
        std::shared_ptr<const Registration> registration;
        std::string key;
        Stage stage = Stage::unloaded;
        double distance = Bounds::kInfinity;
        std::optional<Error> failure;
        Clock::time_point notBefore;
    };

    struct Watcher {
        std::vector<Camera> cameras;
        Outlook outlook;
        Clock::time_point nextLook;
    };

    Bounds worldBounds(Entity entity) const;
    double distanceTo(const Bounds& box) const;
    Outlook look(const Watcher& watcher, bool isStill, Work& work);
    void start(Entity entity, Entry& entry, Work& work);
    void attach(Entity entity, Entry& entry, const std::shared_ptr<Asset::State>& asset, Work& work);
    bool unloadOneBehind(const Entry& needy, Work& work);

    Roster& roster_;
    TileBoxes tiles_;
    std::map<Entity, Entry> entries_;
    std::map<const void*, Watcher> views_;

    /// By the keys of their recipes, so that entities share them.
    std::map<std::string, std::weak_ptr<Asset::State>> assets_;
    std::set<std::string> loading_;
};

} // namespace stipple
