#pragma once

#include "core/math.hpp"
#include "render/gpu_asset.hpp"
#include "render/shared/frame.h"
#include "select/request.hpp"

#include <stipple/entity.hpp>

namespace stipple::inline render {

/// Throws if the options make no sense.
void checkEntityOptions(const EntityOptions& options);

/// A HistoryPlace says where a view remembers an entity's chunks.
struct HistoryPlace {
    std::uint32_t first = 0;

    /// The salt differs between entities that have the same place one after the other.
    std::uint32_t salt = 0;
};

/// A placement is an asset at an entity, with what follows from the options worked out once. A frame reads
/// thousands of these, so each holds all that it needs of its asset. World positions end here: they are
/// doubles, and what goes to the GPU is relative to the camera.
class alignas(64) Placement {
public:
    /// A frame reads only this many bytes of a placement that is far off, wholly in view or out of it, and
    /// not recoloured.
    static constexpr std::size_t kUsualBytes = 192;

    /// `asset` must outlive this.
    Placement(const GpuAsset& asset, const EntityOptions& options, HistoryPlace history = {},
              Entity entity = {});

    const GpuAsset& asset() const { return *asset_; }
    std::uint64_t chunks() const { return chunks_; }
    Entity entity() const { return entity_; }
    GpuAsset::Kind kind() const { return kind_; }
    bool isDrawn() const { return isDrawn_; }
    bool isClip() const { return isClip_; }
    bool isBudgeted() const { return (instance_.flags & shader::kBudgeted) != 0; }
    std::uint32_t format() const { return instance_.flags & shader::kFormatBits; }
    float filterVariance() const { return instance_.toShY.w; }
    HistoryPlace history() const { return {instance_.firstHistory, instance_.salt}; }

    /// Returns the transform from the asset's stored centres to the world.
    Transform toWorld() const { return {toRows(linear_), toArray(translation_)}; }

    /// Returns the greatest factor by which the transform lengthens anything.
    double stretch() const { return stretch_; }

    /// These functions give positions relative to `eye`.
    ChunkTree::Pose poseFrom(const glm::dvec3& eye) const;
    Ball ballFrom(const glm::dvec3& eye) const { return {ball_.centre - eye, ball_.radius, ball_.reach}; }
    void describe(shader::Instance& instance, const glm::dvec3& eye) const;

    /// Returns the moment of its clip that it shows at a view's time.
    Instant instantAt(double time) const;

    ViewRay viewRayOf(const Camera& camera) const;

    /// The order depends on what is drawn and where, and not on when it was added.
    bool operator<(const Placement& other) const;

private:
    /// Returns the point in the asset's frame, in single precision only.
    glm::vec3 inAsset(const glm::dvec3& point) const {
        return worldToAsset_ * glm::vec3(point - translation_);
    }

    const GpuAsset* asset_;
    std::uint64_t chunks_;
    Entity entity_;
    Ball ball_;
    GpuAsset::Kind kind_;
    bool isDrawn_;
    bool isClip_;

    /// This instance is anchored at the ball's centre.
    alignas(64) shader::Instance instance_;

    glm::dmat3 linear_;
    glm::dvec3 translation_;
    double stretch_;
    EntityClock clock_;

    /// The fields below only serve the anchor and the ray, which need not be exact.
    glm::mat3 worldToAsset_;
    glm::vec3 low_;
    glm::vec3 high_;
};

} // namespace stipple::inline render
