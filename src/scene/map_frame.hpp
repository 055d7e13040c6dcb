#pragma once

#include "scene/registry.hpp"

namespace stipple::inline scene {

/// A MapFrame ties a scene's coordinates to the Earth. The caller does the locking.
class MapFrame {
public:
    /// Returns the transform that puts an asset in its place. The first with a georeference sets the frame.
    Transform placementOf(const Asset::State& asset);

    /// Notes that the entity is in its place on the Earth as long as it has this transform.
    void anchor(Entity entity, const Transform& placement) { anchors_[entity] = placement; }

    void forget(Entity entity) { anchors_.erase(entity); }

    /// Both results are empty unless some entity is still in its place.
    Georeference georeference(const Registry& registry) const;
    std::optional<Vec3> sky(const Registry& registry) const;

private:
    Georeference frame_;
    Vec3 centre_{};
    std::map<Entity, Transform> anchors_;
};

} // namespace stipple::inline scene
