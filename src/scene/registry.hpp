#pragma once

#include "core/range_allocator.hpp"
#include "render/mesh_renderer.hpp"
#include "render/placement.hpp"
#include "scene/asset.hpp"
#include "scene/mesh.hpp"

#include <map>
#include <set>

namespace stipple::inline scene {

/// The registry holds a scene's entities, and the order in which they are drawn. The caller does the locking.
class Registry {
public:
    struct Member {
        /// The placement is set if there is an asset.
        std::optional<Placement> placement;

        /// The registry was at these revisions when the member last changed, and when its asset was attached.
        std::uint64_t changedAt = 0;
        std::uint64_t attachedAt = 0;

        Entity entity{};
        EntityOptions options;
        std::shared_ptr<Asset::State> asset;
        MeshPtr mesh;
        std::unique_ptr<const SplatLink> link;

        /// The ticket stands for the load that is to be attached. A load that finds another ticket here is no
        /// longer wanted.
        std::shared_ptr<const int> ticket;

        std::optional<RangeAllocator::Range> histories;

        /// `splats` are its asset's own, or linked ones whose histories come after those of `chunksBefore`
        /// other chunks.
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

    /// Returns the entities that have a mesh.
    const std::set<Entity>& meshed() const { return meshed_; }
    std::vector<MeshInstance> meshInstances() const;

    /// Returns a ticket that expires when the entity is removed, or anything else is attached or to be
    /// attached to it.
    std::weak_ptr<const int> expectLoad(Entity entity);

    /// Returns the members that have an asset. The span is valid until the registry changes.
    std::span<const Member* const> inDrawOrder();

    /// Assets, tiers and meshes that have been released stay alive until takeDisplaced() takes them.
    void displace(std::shared_ptr<const void> spent) { displaced_.push_back(std::move(spent)); }
    std::vector<std::shared_ptr<const void>> takeDisplaced() { return std::exchange(displaced_, {}); }

    /// Returns whether any entity's asset is a tree.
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

    /// Removed members are kept while `order_` and `changed_` may still point to them.
    std::vector<std::map<Entity, Member>::node_type> removed_;
};

} // namespace stipple::inline scene
