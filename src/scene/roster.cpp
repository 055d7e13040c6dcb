#include "scene/roster.hpp"

#include "core/fail.hpp"

#include <algorithm>
#include <utility>

namespace stipple::inline scene {
namespace {

/// Tiers that no view needs stay open while together they take no more than this share of the ceiling.
constexpr std::uint64_t kIdleDivisor = 8;

} // namespace

Placement Roster::Member::placementOf(std::size_t tier) const {
    const std::uint64_t first = histories ? histories->offset / RangeAllocator::kGranule : 0;
    // Shaders add the frame's number to the salt, so salts must lie far apart.
    const HistoryPlace history{static_cast<std::uint32_t>(first + asset->chunksBefore(tier)),
                               static_cast<std::uint32_t>(attachedAt) * 0x9E3779B9U};
    return {asset->resident(tier), options, history, tier, entity};
}

Bounds Roster::Member::bounds() const {
    return asset ? asset->entityBounds().value_or(options.splatToEntity.apply(asset->bounds())) : Bounds{};
}

const Roster::Member& Roster::member(Entity entity) const {
    const auto found = members_.find(entity);
    if (found == members_.end())
        fail(ErrorKind::invalidArgument, "the scene has no entity {}", static_cast<std::uint64_t>(entity));
    return found->second;
}

Roster::Member& Roster::find(Entity entity) {
    return const_cast<Member&>(member(entity));
}

void Roster::refresh(Member& member) {
    if (member.changedAt <= orderedAt_)
        changed_.push_back(&member);
    member.changedAt = ++revision_;
    member.placement.reset();
    if (member.asset)
        member.placement = member.placementOf(member.asset->tiers().size() - 1);
    progressiveCount_ -= member.isProgressive;
    member.isProgressive = member.asset && member.asset->tiers().size() > 1;
    progressiveCount_ += member.isProgressive;
    if (member.isProgressive)
        progressive_.insert(member.asset);
}

bool Roster::closeIdleTiers(Keep keep) {
    std::erase_if(progressive_, [](const auto& asset) { return asset.expired(); });
    std::vector<Asset::State::IdleTier> idle;
    const auto now = Asset::State::Clock::now();
    for (const std::weak_ptr<Asset::State>& known : progressive_) {
        if (std::shared_ptr<Asset::State> asset = known.lock()) {
            asset->listIdleTiers(idle, now);
            displace(std::move(asset));
        }
    }
    std::ranges::stable_sort(idle, std::greater(), &Asset::State::IdleTier::lastClaimed);

    bool closes = false;
    std::uint64_t keptBytes = 0;
    for (const auto& [asset, tier, lastClaimed] : idle) {
        const std::uint64_t bytes = asset->resident(tier).bytesHeld();
        if (keep == Keep::some && keptBytes + bytes <= asset->core().ledger.ceiling() / kIdleDivisor) {
            keptBytes += bytes;
        } else {
            displace(asset->close(tier));
            closes = true;
        }
    }
    return closes;
}

std::optional<RangeAllocator::Range> Roster::allocateHistories(const Asset::State* asset) {
    const std::uint64_t chunks = asset ? asset->chunksBefore(asset->tiers().size()) : 0;
    if (chunks == 0 || (asset->tiers().size() == 1 && !asset->coarsest().facts().isOrdered))
        return {};
    const std::optional<RangeAllocator::Range> range = histories_.allocate(chunks * RangeAllocator::kGranule);
    if (!range)
        fail(ErrorKind::limit, "the scene exceeds maximum {} cooked chunks", kMaxHistories);
    return range;
}

void Roster::releaseHistories(Member& member) {
    if (member.histories)
        histories_.release(*member.histories);
    member.histories.reset();
}

Entity Roster::add(const EntityOptions& options, std::shared_ptr<Asset::State> asset) {
    checkEntityOptions(options);
    const std::optional<RangeAllocator::Range> histories = allocateHistories(asset.get());
    const Entity entity{++entitiesMade_};
    refresh(members_[entity] = {.attachedAt = revision_ + 1,
                                .entity = entity,
                                .options = options,
                                .asset = std::move(asset),
                                .histories = histories});
    return entity;
}

void Roster::remove(Entity entity) {
    attach(entity, nullptr, {});
    attachMesh(entity, nullptr);
    removed_.push_back(members_.extract(entity));
    if (removed_.size() > members_.size())
        inDrawOrder();
}

void Roster::setOptions(Entity entity, const EntityOptions& options) {
    Member& member = find(entity);
    if (options == member.options)
        return;
    checkEntityOptions(options);
    member.options = options;
    refresh(member);
}

void Roster::attach(Entity entity, std::shared_ptr<Asset::State> asset, std::optional<float> opacityScale) {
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

void Roster::attachMesh(Entity entity, MeshPtr mesh) {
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

void Roster::setLink(Entity entity, const SplatLink& link) {
    find(entity).link = std::make_unique<const SplatLink>(link);
}

std::vector<MeshInstance> Roster::meshInstances() const {
    std::vector<MeshInstance> instances;
    for (const Entity entity : meshed_) {
        const Member& each = member(entity);
        instances.push_back({entity, std::shared_ptr<const MeshShape>(each.mesh, &each.mesh->shape),
                             each.options.transform, each.options.mesh});
    }
    return instances;
}

std::weak_ptr<const int> Roster::expectLoad(Entity entity) {
    return find(entity).ticket = std::make_shared<const int>();
}

std::span<const Roster::Member* const> Roster::inDrawOrder() {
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
