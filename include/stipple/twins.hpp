#pragma once

#include <stipple/links.hpp>
#include <stipple/scene.hpp>

#include <memory>
#include <span>

namespace stipple {

enum class TwinState {
    armed, ///< Only the mesh shows, and the splats are not loaded.
    loading,
    crossFading,
    swapped,
    reverting,
    failed, ///< The splats cannot be loaded, and are not tried again.
};

struct TwinOptions {
    double fadeSeconds = 0.25;

    /// A twin goes back to its mesh this far beyond its swap distance.
    double revertMargin = 0.5;

    ReadOptions read;
    JobControl control;

    /// Both are called within update() and settle(), and must leave the Twins alone.
    std::function<void(Entity, TwinState)> onChange;
    std::function<void(Entity, const Error&)> onError;
};

/// Twins does the standard swap: an entity shows its mesh from afar, and its splats nearby. It is a policy
/// that uses only the public API, and it owns its entities' `opacityScale` and `mesh` options. Twins with the
/// same payload share one copy of it.
class Twins {
public:
    explicit Twins(Scene scene, TwinOptions options = {});
    ~Twins();
    Twins(Twins&&) noexcept;
    Twins& operator=(Twins&&) noexcept;

    /// Applies the link's alignment and exposure. Distances run to the middle of `meshBounds`, by default the
    /// entity's own. Splats that the entity has already are used, and never unloaded.
    void add(Entity entity, const SplatLink& link, const std::optional<Bounds>& meshBounds = {});

    /// Adds those of the entities that have a link in the scene.
    void add(std::span<const Entity> entities);

    /// Leaves the entity showing its mesh. If the entity has left the scene, it is forgotten and then this
    /// throws.
    void remove(Entity entity);

    /// Call this once a frame, with the time since the last call. Returns whether every twin is at rest.
    bool update(const Vec3& eye, double seconds);

    /// Waits for the splats that an eye there needs, and goes straight to the end of every fade. Then throws
    /// if any of those could not be loaded.
    void settle(const Vec3& eye);

    TwinState state(Entity entity) const;

private:
    struct State;

    std::unique_ptr<State> state_;
};

} // namespace stipple
