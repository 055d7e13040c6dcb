#include "scene/registry.hpp"

#include "core/fail.hpp"

#include <algorithm>
#include <utility>

namespace stipple::inline scene {

Placement Registry::Member::placementOf(const GpuAsset& splats, std::uint64_t chunksBefore) const {
    const std::uint64_t first = histories ? histories->offset / RangeAllocator::kGranule : 0;
    // Shaders add the frame's number to the salt, so salts must lie far apart.
    const HistoryPlace history{static_cast<std::uint32_t>(first + chunksBefore),
                               static_cast<std::uint32_t>(attachedAt) * 0x9E3779B9U};
    return {splats, options, history, entity};
}

Bounds Registry::Member::bounds() const {
    return asset ? asset->entityBounds.value_or(options.splatToEntity.apply(asset->bounds())) : Bounds{};
}

const Registry::Member& Registry::member(Entity entity) const {
    const auto found = members_.find(entity);
    if (found == members_.end())
        fail(ErrorKind::invalidArgument, "the scene has no entity {}", static_cast<std::uint64_t>(entity));
    return found->second;
}

Registry::Member& Registry::find(Entity entity) {
    return const_cast<Member&>(member(entity));
}

void Registry::refresh(Member& member) {
    if (member.changedAt <= orderedAt_)
        changed_.push_back(&member);
    member.changedAt = ++revision_;
    const auto isTree = [&] { return member.placement && member.placement->kind() == GpuAsset::Kind::tree; };
    treeCount_ -= isTree();
    member.placement.reset();
    if (member.asset)
        member.placement = member.placementOf(*member.asset->gpu);
    treeCount_ += isTree();
}

std::optional<RangeAllocator::Range> Registry::allocateHistories(const Asset::State* asset) {
    const std::uint64_t chunks = asset ? asset->gpu->facts().chunkCount : 0;
    if (chunks == 0 || !(asset->gpu->facts().isOrdered || asset->gpu->facts().hasTiers))
        return {};
    const std::optional<RangeAllocator::Range> range = histories_.allocate(chunks * RangeAllocator::kGranule);
    if (!range)
        fail(ErrorKind::limit, "the scene exceeds maximum {} cooked chunks", kMaxHistories);
    return range;
}

void Registry::releaseHistories(Member& member) {
    if (member.histories)
        histories_.release(*member.histories);
    member.histories.reset();
}

Entity Registry::add(const EntityOptions& options, std::shared_ptr<Asset::State> asset) {
    checkEntityOptions(options);
    const std::optional<RangeAllocator::Range> histories = allocateHistories(asset.get());
    // Scenes share the numbers, so that one refuses the entities of another.
    static std::atomic<std::uint64_t> made = 0;
    const Entity entity{++made};
    refresh(members_[entity] = {.attachedAt = revision_ + 1,
                                .entity = entity,
                                .options = options,
                                .asset = std::move(asset),
                                .histories = histories});
    return entity;
}

void Registry::remove(Entity entity) {
    attach(entity, nullptr, {});
    attachMesh(entity, nullptr);
    removed_.push_back(members_.extract(entity));
    if (removed_.size() > members_.size())
        inDrawOrder();
}

void Registry::setOptions(Entity entity, const EntityOptions& options) {
    Member& member = find(entity);
    if (options == member.options)
        return;
    checkEntityOptions(options);
    member.options = options;
    refresh(member);
}

void Registry::attach(Entity entity, std::shared_ptr<Asset::State> asset, std::optional<float> opacityScale) {
    Member& member = find(entity);
    EntityOptions options = member.options;
    options.opacityScale = opacityScale.value_or(options.opacityScale);
    checkEntityOptions(options);
    const std::optional<RangeAllocator::Range> histories = allocateHistories(asset.get());
    releaseHistories(member);
    member.histories = histories;
    member.options = options;
    displaced_.push_back(std::exchange(member.asset, std::move(asset)));
    member.attachedAt = revision_ + 1;
    member.ticket.reset();
    refresh(member);
}

void Registry::attachMesh(Entity entity, MeshPtr mesh) {
    Member& member = find(entity);
    if (mesh == member.mesh)
        return;
    if (mesh)
        meshed_.insert(entity);
    else
        meshed_.erase(entity);
    displaced_.push_back(std::exchange(member.mesh, std::move(mesh)));
    refresh(member);
}

void Registry::setLink(Entity entity, const SplatLink& link) {
    find(entity).link = std::make_unique<const SplatLink>(link);
}

std::vector<MeshInstance> Registry::meshInstances() const {
    std::vector<MeshInstance> instances;
    for (const Entity entity : meshed_) {
        const Member& each = member(entity);
        instances.push_back({entity, std::shared_ptr<const MeshShape>(each.mesh, &each.mesh->shape),
                             each.options.transform, each.options.mesh});
    }
    return instances;
}

std::weak_ptr<const int> Registry::expectLoad(Entity entity) {
    return find(entity).ticket = std::make_shared<const int>();
}

std::span<const Registry::Member* const> Registry::inDrawOrder() {
    if (orderedAt_ == revision_)
        return order_;
    // Only what has changed is sorted again, so that one moving entity among thousands costs little.
    const auto precedes = [](const Member* a, const Member* b) { return *a->placement < *b->placement; };
    std::erase_if(order_, [&](const Member* member) { return member->changedAt > orderedAt_; });
    std::erase_if(changed_, [](const Member* member) { return !member->placement; });
    removed_.clear();
    std::ranges::sort(changed_, precedes);

    std::vector<const Member*> merged;
    merged.reserve(order_.size() + changed_.size());
    auto next = order_.begin();
    for (const Member* member : changed_) {
        const auto end = std::upper_bound(next, order_.end(), member, precedes);
        merged.insert(merged.end(), std::exchange(next, end), end);
        merged.push_back(member);
    }
    merged.insert(merged.end(), next, order_.end());
    order_ = std::move(merged);
    changed_.clear();
    orderedAt_ = revision_;
    return order_;
}

} // namespace stipple::inline scene
