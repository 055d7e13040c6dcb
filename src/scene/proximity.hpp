#pragma once

#include "formats/scene/tile_manifest.hpp"
#include "scene/registry.hpp"
#include "select/frustum.hpp"

#include <stipple/view.hpp>

#include <chrono>

namespace stipple::inline scene {

/// A load in the background that has failed is tried again after this, if it is still wanted.
inline constexpr std::chrono::seconds kPauseAfterFailure{5};

struct ViewPosition {
    const void* view;
    std::span<const Eye> eyes;

    /// A still says here when it was asked for.
    std::optional<std::chrono::steady_clock::time_point> stillSince;
};

/// LoadStatus says how far loading has come for the entities that one view can see.
struct LoadStatus {
    /// The view waits while any entity is still to be loaded.
    bool isWaiting = false;

    /// The failure says why an entity cannot be loaded.
    std::optional<Error> failure;
};

/// Returns 0 for a point within the box.
double distanceBetween(const Vec3& point, const Bounds& box);

/// Proximity chooses the content of the entities that are loaded only while a view is near. `Content` is
/// their splats or their meshes. One file stays until the next has come. The caller does the locking, and
/// carries out the loads.
template <typename Content>
class Proximity {
public:
    using ContentPtr = std::shared_ptr<Content>;

    struct Registration {
        /// The tile's boxes are in the entity's frame, and equal sources stand for equal content.
        Tile tile;

        std::function<ContentPtr(const std::string& source, const Job&)> load;
        JobControl control;

        /// The name is used in messages.
        std::string name;

        std::function<void(Entity, bool isLoaded)> onResidency;

        /// If this is set, the box is the asset's own, which EntityOptions::splatToEntity moves.
        bool isBoxOfSplats = false;

        /// If this is set, a file that cannot be opened is only reported, and a still does without it.
        bool isOfManifest = false;

        /// The up direction is set if it is known before anything is loaded.
        std::optional<Vec3> up;
    };

    struct Load {
        Entity entity;
        std::string source;
        std::shared_ptr<const Registration> registration;
        std::weak_ptr<const int> ticket;
    };

    /// Work lists what is left to do once the lock has been released.
    struct Work {
        std::vector<Load> loads;
        std::vector<std::function<void()>> announcements;

        /// Something was unloaded for a load that lacked memory, and allowRetry() is due once that is freed.
        bool hasMadeRoom = false;
    };

    explicit Proximity(Registry& registry) : registry_(registry) {}

    /// The registration replaces what the entity shows.
    void add(Entity entity, Registration registration);
    void forget(Entity entity) { entries_.erase(entity); }

    std::vector<Entity> ofManifest() const;
    std::optional<Vec3> up() const;

    /// Returns the entity's box in its own frame. The box is empty unless the entity has been added.
    Bounds boundsOf(Entity entity) const;

    /// Returns the entities' boxes in world coordinates.
    std::vector<Bounds> boxes() const;

    /// Notes where a view is, and starts what that calls for. A still loads only what it can see. A live view
    /// spends at most a twentieth of its time here.
    LoadStatus watch(const ViewPosition& watch, Work& work);
    void unwatch(const void* view) { views_.erase(view); }

    /// Unloads what a first still from there would not have loaded.
    void unloadLeftovers(const Camera& camera, Work& work);

    /// Takes what a load has made, or what went wrong. Returns whether that is news to the user.
    bool finish(const Load& load, const ContentPtr& content, std::optional<Error>& failure, Work& work);

    /// An earlier retry would find no more memory, and unload the next entity too.
    void allowRetry(const Load& load) { files_[load.source].isLoading = false; }

private:
    using Clock = std::chrono::steady_clock;

    struct Entry {
        std::shared_ptr<const Registration> registration;

        /// Each of these views names one of the registration's sources, or is empty.
        std::string_view shown;
        std::string_view coming;

        /// The ticket keeps the load of `coming` alive.
        std::shared_ptr<const int> ticket;

        double distance = Bounds::kInfinity;

        /// A greater rank is more important.
        std::pair<int, double> rank() const { return {registration->tile.priority, -distance}; }
    };

    /// Entities with the same source share one File.
    struct File {
        std::weak_ptr<Content> content;
        bool isLoading = false;
        bool isLacked = false;
        std::optional<Error> failure;
        Clock::time_point failedAt;
    };

    struct Watcher {
        std::vector<Camera> cameras;
        LoadStatus status;
        Clock::time_point nextLook;
    };

    struct Missing;

    Bounds inWorld(Entity entity, const Bounds& box) const;
    double distanceTo(const Bounds& box) const;
    std::string_view wantedBy(Entity entity, const Entry& entry) const;
    void show(Entity entity, Entry& entry, std::string_view source, ContentPtr content, Work& work);
    std::vector<Missing> findMissing(const Frusta& sight, Work& work);
    void supply(const Missing& lack, std::optional<Clock::time_point> stillSince, LoadStatus& status,
                Work& work);
    bool unloadOneBehind(const Entry& needy, Work& work);

    Registry& registry_;
    std::map<Entity, Entry> entries_;
    std::map<const void*, Watcher> views_;
    std::map<std::string, File> files_;
    std::size_t loadCount_ = 0;
};

using NearSplats = Proximity<Asset::State>;
using NearMeshes = Proximity<const Mesh::State>;

} // namespace stipple::inline scene
