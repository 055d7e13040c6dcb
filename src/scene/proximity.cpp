#include "scene/proximity.hpp"

#include <algorithm>

namespace stipple {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t kMostLoads = 3;

/// So many are looked at in every frame.
constexpr std::size_t kFewEntities = 256;

constexpr auto kPauseAfterFailure = 5s;

} // namespace

void Proximity::Work::announce() const {
    for (const std::function<void()>& announcement : announcements)
        announcement();
}

bool Proximity::add(Entity entity, std::shared_ptr<const Registration> registration) {
    const Vec3& position = roster_.member(entity).options.transform.translation;
    if (tiles_ && std::ranges::none_of(
                      *tiles_, [&](const Bounds& tile) { return distanceBetween(position, tile) == 0; }))
        return false;
    roster_.attach(entity, nullptr, {});
    const std::string key = registration->recipe.key();
    entries_[entity] = {std::move(registration), key};
    for (auto& [view, watcher] : views_)
        watcher.nextLook = {};
    return true;
}

Bounds Proximity::boundsOf(Entity entity) const {
    const auto found = entries_.find(entity);
    if (found == entries_.end())
        return {};
    const Registration& registration = *found->second.registration;
    if (const std::optional<Vec3>& half = registration.options.halfExtent)
        return {toArray(-toGlm(*half)), *half};
    return roster_.member(entity).options.splatToEntity.apply(registration.bounds);
}

Bounds Proximity::worldBounds(Entity entity) const {
    return roster_.member(entity).options.transform.apply(boundsOf(entity));
}

std::vector<Bounds> Proximity::emptyBoxes() const {
    std::vector<Bounds> boxes;
    for (const auto& [entity, entry] : entries_)
        if (entry.stage != Stage::loaded)
            boxes.push_back(worldBounds(entity));
    return boxes;
}

double Proximity::distanceTo(const Bounds& box) const {
    double nearest = Bounds::kInfinity;
    for (const auto& [view, watcher] : views_)
        for (const Camera& camera : watcher.cameras)
            nearest = std::min(nearest, distanceBetween(camera.position, box));
    return nearest;
}

/// A null asset unloads.
void Proximity::attach(Entity entity, Entry& entry, const std::shared_ptr<Asset::State>& asset, Work& work) {
    roster_.attach(entity, asset, {});
    const bool isLoaded = asset != nullptr;
    const Stage before = std::exchange(entry.stage, isLoaded ? Stage::loaded : Stage::unloaded);
    entry.failure.reset();
    if (entry.registration->options.onResidency && (isLoaded || before == Stage::loaded))
        work.announcements.emplace_back([registration = entry.registration, entity, isLoaded] {
            registration->options.onResidency(entity, isLoaded);
        });
}

void Proximity::start(Entity entity, Entry& entry, Work& work) {
    if (const std::shared_ptr<Asset::State> asset = assets_[entry.key].lock()) {
        attach(entity, entry, asset, work);
    } else if (loading_.size() < kMostLoads && loading_.insert(entry.key).second) {
        entry.stage = Stage::loading;
        work.loads.push_back({entity, roster_.expectLoad(entity), entry.registration});
    }
}

Outlook Proximity::look(const Watcher& watcher, bool isStill, Work& work) {
    const Sight sight(watcher.cameras);

    // Those in sight come first, then the higher priority, then the nearer.
    std::vector<std::tuple<bool, std::int64_t, double, Entity>> wanted;
    for (auto& [entity, entry] : entries_) {
        const StreamingOptions& options = entry.registration->options;
        const Bounds box = worldBounds(entity);
        entry.distance = distanceTo(box);
        if (entry.distance > std::max(options.unloadRadius, options.loadRadius)) {
            if (entry.stage != Stage::unloaded)
                attach(entity, entry, nullptr, work);
        } else if (entry.stage == Stage::loading ||
                   (entry.stage == Stage::unloaded && entry.distance <= options.loadRadius)) {
            wanted.emplace_back(!sight.reaches(box), -std::int64_t{options.priority}, entry.distance, entity);
        }
    }
    std::ranges::sort(wanted);

    Outlook outlook;
    const Clock::time_point now = Clock::now();
    for (const auto& [isUnseen, rank, distance, entity] : wanted) {
        Entry& entry = entries_.at(entity);
        if (entry.stage == Stage::unloaded && now >= entry.notBefore && !(isUnseen && isStill))
            start(entity, entry, work);
        if (isUnseen || entry.stage == Stage::loaded)
            continue;
        if (entry.stage == Stage::loading || now >= entry.notBefore)
            outlook.isWaiting = true;
        else if (!outlook.failure)
            outlook.failure = entry.failure;
    }
    return outlook;
}

Outlook Proximity::watch(const void* view, std::span<const Eye> eyes, bool isStill, Work& work) {
    if (entries_.empty())
        return {};
    Watcher& watcher = views_[view];
    const std::vector<Camera> cameras = camerasOf(eyes);
    const bool hasMoved = std::exchange(watcher.cameras, cameras) != cameras;
    const Clock::time_point start = Clock::now();
    if (isStill || start >= watcher.nextLook || entries_.size() <= kFewEntities) {
        watcher.outlook = look(watcher, isStill, work);
        watcher.nextLook = start + 20 * (Clock::now() - start);
    } else if (hasMoved) {
        watcher.outlook.isWaiting = true;
    }
    return watcher.outlook;
}

/// The one that a view would miss least, if that is less than `needy`.
bool Proximity::unloadOneBehind(const Entry& needy, Work& work) {
    const auto rankOf = [](const Entry& entry) {
        return std::pair(entry.registration->options.priority, -entry.distance);
    };
    auto last = entries_.end();
    for (auto each = entries_.begin(); each != entries_.end(); ++each)
        if (each->second.stage == Stage::loaded &&
            rankOf(each->second) < rankOf(last == entries_.end() ? needy : last->second))
            last = each;
    if (last == entries_.end())
        return false;
    attach(last->first, last->second, nullptr, work);
    last->second.failure =
        Error(ErrorKind::limit, last->second.registration->recipe.name() +
                                    ": had to make room for a nearer or more important entity");
    last->second.notBefore = Clock::now() + kPauseAfterFailure;
    return true;
}

bool Proximity::finish(const Load& load, const std::shared_ptr<Asset::State>& asset,
                       const std::optional<Error>& failure, Work& work) {
    loading_.erase(load.registration->recipe.key());
    const auto found = entries_.find(load.entity);
    if (found == entries_.end() || load.ticket.expired())
        return false;
    Entry& entry = found->second;
    if (asset) {
        assets_[entry.key] = asset;
        attach(load.entity, entry, asset, work);
        return false;
    }
    entry.stage = Stage::unloaded;
    if (failure->kind() == ErrorKind::limit && unloadOneBehind(entry, work))
        return false;
    entry.notBefore = Clock::now() + kPauseAfterFailure;
    return !std::exchange(entry.failure, failure);
}

} // namespace stipple
