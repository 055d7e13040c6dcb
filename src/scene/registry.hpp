#pragma once

#include "core/range_allocator.hpp"
#include "render/mesh_renderer.hpp"
#include "render/placement.hpp"
#include "scene/asset.hpp"
#include "scene/mesh.hpp"

#include <map>
#include <set>

namespace stipple::inline scene {

/// A scene's entities, and the order in which they are drawn. Its user sees to locking.
class Registry {
public:
    struct Member {
        /// Is set if there is an asset.
        std::optional<Placement> placement;

        /// These two are counts of the registry's revisions.
        std::uint64_t changedAt = 0;
        std::uint64_t attachedAt = 0;

        Entity entity{};
        EntityOptions options;
        std::shared_ptr<Asset::State> asset;
        MeshPtr mesh;
        std::unique_ptr<const SplatLink> link;

        /// Stands for the load that is to be attached. One that finds another here is no longer wanted.
        std::shared_ptr<const int> ticket;

        std::optional<RangeAllocator::Range> histories;

        /// `splats` are its asset's own, or linked ones whose histories come after so many of others.
        Placement placementOf(const GpuAsset& splats, std::uint64_t chunksBefore = 0) const;

        /// Returns the box of the splats, in the entity's frame.
        Bounds bounds() const;
    };

    Entity add(const EntityOptions& options, std::shared_ptr<Asset::State> asset);
    void remove(Entity entity);

    /// These throw if there is no such entity.
    const Member& member(Entity entity) const;
    void setOptions(Entity entity, const EntityOptions& options);
    void attach(Entity entity, std::shared_ptr<Asset::State> asset, std::optional<float> opacityScale);
    void attachMesh(Entity entity, MeshPtr mesh);
    void setLink(Entity entity, const SplatLink& link);

    /// Those with a mesh.
    const std::set<Entity>& meshed() const { return meshed_; }
    std::vector<MeshInstance> meshInstances() const;

    /// Expires when the entity is removed, or anything else is attached or to be attached to it.
    std::weak_ptr<const int> expectLoad(Entity entity);

    /// Those with an asset. Valid until the registry changes.
    std::span<const Member* const> inDrawOrder();

    /// The assets, tiers and meshes that have been let go of, which live until they are taken.
    void displace(std::shared_ptr<const void> spent) { displaced_.push_back(std::move(spent)); }
    std::vector<std::shared_ptr<const void>> takeDisplaced() { return std::exchange(displaced_, {}); }

    /// Whether any entity's asset is a tree.
    bool hasTrees() const { return treeCount_ > 0; }

    /// Counts the changes to what is drawn.
    std::uint64_t revision() const { return revision_; }

private:
    static constexpr std::uint64_t kMaxHistories = 1 << 26;

    Member& find(Entity entity);
    void refresh(Member& member);
    std::optional<RangeAllocator::Range> allocateHistories(const Asset::State* asset);
    void releaseHistories(Member& member);

    std::map<Entity, Member> members_;
    std::set<Entity> meshed_;
    std::vector<std::shared_ptr<const void>> displaced_;
    std::uint64_t revision_ = 0;
    std::size_t treeCount_ = 0;

    /// One granule stands for one chunk.
    RangeAllocator histories_{kMaxHistories * RangeAllocator::kGranule};

    std::vector<const Member*> order_;
    std::uint64_t orderedAt_ = 0;
    std::vector<const Member*> changed_;

    /// Those two lists may still point to these.
    std::vector<std::map<Entity, Member>::node_type> removed_;
};

} // namespace stipple::inline scene
