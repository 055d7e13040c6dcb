#pragma once

#include "formats/tile_manifest.hpp"
#include "scene/roster.hpp"
#include "scene/watch.hpp"

#include <chrono>

namespace stipple {

/// Decides which file each mesh that streams by distance shows. One stays until the next has come. Its user
/// sees to locking, and carries out the loads.
class Tiles {
public:
    struct Registration {
        /// Its boxes are in the entity's frame.
        Tile tile;
        JobControl control;

        /// Then a file that cannot be opened is only reported, and a still does without it.
        bool isOfManifest = false;
    };

    struct Load {
        Entity entity;
        std::string source;
        JobControl control;
        std::weak_ptr<const int> ticket;
    };

    explicit Tiles(Roster& roster) : roster_(roster) {}

    void add(Entity entity, Registration registration) { entries_[entity] = {std::move(registration)}; }
    void forget(Entity entity) { entries_.erase(entity); }

    /// Makes an entity for each, in place of those of an earlier manifest.
    void setManifest(std::vector<Tile> tiles, const JobControl& control);

    /// Whether any is a `.untold`, whose world has +y up.
    bool hasUntold() const;

    /// In the entity's frame. Empty unless it is streamed.
    Bounds boundsOf(Entity entity) const;

    /// In the world.
    std::vector<Bounds> boxes() const;

    /// Notes where a view is, and starts what that calls for. A still loads only what it can see.
    Outlook watch(const void* view, std::span<const Eye> eyes, bool isStill, std::vector<Load>& loads);
    void unwatch(const void* view) { views_.erase(view); }

    /// Takes the mesh that a load has made, or what went wrong. Returns whether that is news to the user.
    bool finish(const Load& load, const MeshPtr& mesh, const std::optional<Error>& failure);

private:
    using Clock = std::chrono::steady_clock;

    struct Entry {
        Registration registration;

        /// Sources, or nothing.
        std::string shown;
        std::string coming;

        std::shared_ptr<const int> ticket;
    };

    struct File {
        /// Entities share it.
        std::weak_ptr<const Mesh::State> mesh;

        bool isLoading = false;
        std::optional<Error> failure;
        Clock::time_point notBefore;
    };

    Bounds inWorld(Entity entity, const Bounds& box) const;
    double distanceTo(const Bounds& box) const;
    std::string_view wantedBy(Entity entity, const Entry& entry, double distance) const;
    void show(Entity entity, Entry& entry, std::string_view source, MeshPtr mesh);

    Roster& roster_;
    std::map<Entity, Entry> entries_;
    std::map<const void*, std::vector<Camera>> views_;
    std::map<std::string, File> files_;
    std::size_t loadCount_ = 0;
};

} // namespace stipple
