#pragma once

#include <stipple/clip.hpp>
#include <stipple/geometry.hpp>

#include <cstdint>
#include <functional>
#include <optional>

namespace stipple {

/// Names a place in a scene where an asset and a mesh can stand. Never reused.
enum class Entity : std::uint64_t {};

/// A MeshLook says how an entity's mesh is drawn. An application that draws the mesh itself reads these and
/// does the same.
struct MeshLook {
    /// A fade uses screen-door transparency. Each pixel has a threshold from an 8x8 Bayer matrix. `out`
    /// leaves out the pixels whose threshold is below the progress, and `in` draws exactly those.
    enum class Fade { none, in, out };

    Fade fade = Fade::none;
    float fadeProgress = 0;

    /// If set, the mesh is drawn once more, to depth alone, with its surface sunk this far away from the
    /// camera. That shell hides the splats on an object's far side and leaves those on its near one.
    std::optional<float> shellShrink;

    /// If this is false, only the shell is drawn.
    bool drawsColor = true;

    bool operator==(const MeshLook&) const = default;
};

/// An entity keeps these through every load, unload and change of tier.
struct EntityOptions {
    Transform transform;

    /// Multiplies every splat's opacity. At 0 the entity costs no time.
    float opacityScale = 1;

    /// Places the splats within the entity: they are drawn at `transform * splatToEntity`.
    Transform splatToEntity;

    /// This many stops of exposure come on top of the white balance and exposure that a cooked file records.
    float exposureOffsetEv = 0;

    /// Whether ViewOptions::roomTint colours this entity.
    bool takesRoomTint = false;

    /// This transform maps red, green and blue in linear light, after the exposure and the room tint.
    Transform colorTransform;

    /// Keeps a cooked asset whole under any budget, as an asset without levels always is.
    bool neverCut = false;

    /// Draws this tier of a progressive asset, or its coarsest, at every distance.
    std::optional<int> forcedTier;

    /// Overrides whether the splats were trained antialiased, which many files do not record.
    std::optional<bool> antialiased;

    /// Overrides the variance of the screen-space filter, in square pixels. By default it is the one that the
    /// splats were trained with, if their file tells, and else 0.3.
    std::optional<float> filterVariance;

    MeshLook mesh;

    /// The clock matters only if the asset is a clip.
    EntityClock clock;

    bool operator==(const EntityOptions&) const = default;
};

/// These options are for an entity that is loaded only while a view is near. Distances run from the nearest
/// view's camera to the nearest point of the entity's box.
struct ProximityOptions {
    double loadRadius = 100;

    /// This radius should exceed `loadRadius`, or the entity comes and goes at the boundary.
    double unloadRadius = 150;

    /// Entities of higher priority load first.
    int priority = 0;

    /// This is half the size of a box around the entity's origin. Without it, the source must be cooked or a
    /// Streamed SOG.
    std::optional<Vec3> halfExtent;

    /// This callback is told of each load and unload, on any thread. It must not throw.
    std::function<void(Entity, bool isLoaded)> onResidency;
};

} // namespace stipple
