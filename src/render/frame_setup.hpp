#pragma once

#include "core/math.hpp"
#include "render/frame_data.h"
#include "render/resident_asset.hpp"

#include <stipple/view.hpp>

#include <span>

// The camera and the entities as the shaders want them. World positions end here: they are doubles, and what
// goes to the GPU is relative to the camera.

namespace stipple {

/// An entity, with what follows from its options worked out once.
class Placement {
public:
    /// Throws if the options make no sense. `asset` must outlive this.
    Placement(const ResidentAsset& asset, const EntityOptions& options);

    const ResidentAsset& asset() const { return *asset_; }
    const EntityOptions& options() const { return options_; }

    /// From the asset's stored centres to the world.
    const Transform& toWorld() const { return toWorld_; }

    bool isDrawn() const { return options_.opacityScale > 0 && asset_->chunkCount() > 0; }

    /// `toCamera` is the rotation from the world to a camera at `eye`.
    shader::Instance instanceFor(const glm::dmat3& toCamera, const glm::dvec3& eye) const;

    /// An order that depends on what is drawn and where, and not on when it was added.
    bool operator<(const Placement& other) const;

private:
    const ResidentAsset* asset_;
    EntityOptions options_;
    Transform toWorld_;
    glm::dmat3 worldToAsset_;
    glm::dmat3 worldToSh_;
    float reachScale_;
};

/// The rotation from the world to the camera's frame.
glm::dmat3 worldToCamera(const Camera& camera);

/// Fills in the lens, the picture's size, the background and the flags.
void describeView(shader::Frame& frame, const Camera& camera, const ViewOptions& options);

} // namespace stipple
