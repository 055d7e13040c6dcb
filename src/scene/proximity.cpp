#include "scene/proximity.hpp"

#include "render/frame_setup.hpp"

#include <algorithm>

namespace stipple::inline scene {
namespace {

constexpr std::size_t kMostLoads = 3;

/// With no more entities than this, a live view checks them in every frame.
constexpr std::size_t kFewEntities = 256;

/// A level stays while a distance that is this much less or more would choose it.
constexpr double kLevelBand = 0.05;

std::string_view sourceAt(const Tile& tile, double distance, bool isLoaded) {
    // Coarser levels are there for what lies between the radii.
    const double reach =
        isLoaded || tile.levels.size() > 1 ? std::max(tile.loadRadius, tile.unloadRadius) : tile.loadRadius;
    if (tile.proxy && distance > std::min(reach, tile.proxy->from))
        return tile.proxy->source;
    if (distance > reach)
        return {};
    return std::prev(std::ranges::upper_bound(tile.levels, distance, {}, &Tile::Level::from))->source;
}

void attach(Registry& registry, Entity entity, std::shared_ptr<Asset::State> splats) {
    registry.attach(entity, std::move(splats), {});
}

void attach(Registry& registry, Entity entity, MeshPtr mesh) {
    registry.attachMesh(entity, std::move(mesh));
}

bool isInSight(const Bounds& box, const Frusta& frusta) {
    const glm::dvec3 half = (toGlm(box.max) - toGlm(box.min)) / 2.0;
    // The ball is a quarter larger, for the splats at the box's edge.
    return frusta.overlapOf({toGlm(box.min) + half - frusta.origin(),
                             static_cast<float>(1.25 * glm::length(half))}) != Overlap::none;
}

} // namespace

double distanceBetween(const Vec3& point, const Bounds& box) {
    return glm::distance(toGlm(point), glm::max(toGlm(box.min), glm::min(toGlm(box.max), toGlm(point))));
}

/// Missing names a source that an entity should show and does not. Those in sight come first, then the more
/// important.
template <typename Content>
struct Proximity<Content>::Missing {
    bool isInSight;
    std::pair<int, double> rank;
    Entity entity;
    std::string_view source;
};

template <typename Content>
void Proximity<Content>::add(Entity entity, Registration registration) {
    attach(registry_, entity, ContentPtr());
    entries_[entity] = {std::make_shared<const Registration>(std::move(registration))};
    for (auto& [view, watcher] : views_)
        watcher.nextLook = {};
}

template <typename Content>
std::vector<Entity> Proximity<Content>::ofManifest() const {
    std::vector<Entity> entities;
    for (const auto& [entity, entry] : entries_)
        if (entry.registration->isOfManifest)
            entities.push_back(entity);
    return entities;
}

template <typename Content>
std::optional<Vec3> Proximity<Content>::up() const {
    for (const auto& [entity, entry] : entries_)
        if (entry.registration->up)
            return entry.registration->up;
    return std::nullopt;
}

template <typename Content>
Bounds Proximity<Content>::boundsOf(Entity entity) const {
    const auto found = entries_.find(entity);
    if (found == entries_.end())
        return {};
    const Registration& registration = *found->second.registration;
    const Bounds& box = registration.tile.bounds;
    return registration.isBoxOfSplats ? registry_.member(entity).options.splatToEntity.apply(box) : box;
}

template <typename Content>
Bounds Proximity<Content>::inWorld(Entity entity, const Bounds& box) const {
    return registry_.member(entity).options.transform.apply(box);
}

template <typename Content>
std::vector<Bounds> Proximity<Content>::boxes() const {
    std::vector<Bounds> boxes;
    for (const auto& [entity, entry] : entries_)
        boxes.push_back(inWorld(entity, boundsOf(entity)));
    return boxes;
}

template <typename Content>
double Proximity<Content>::distanceTo(const Bounds& box) const {
    double nearest = Bounds::kInfinity;
    for (const auto& [view, watcher] : views_)
        for (const Camera& camera : watcher.cameras)
            nearest = std::min(nearest, distanceBetween(camera.position, box));
    return nearest;
}

template <typename Content>
std::string_view Proximity<Content>::wantedBy(Entity entity, const Entry& entry) const {
    const Tile& tile = entry.registration->tile;
    if (tile.gate && distanceTo(inWorld(entity, *tile.gate)) > 0)
        return {};
    const auto isLevel = [&](std::string_view source) {
        return !source.empty() && !(tile.proxy && source == tile.proxy->source);
    };
    const bool isLoaded = isLevel(entry.shown) || isLevel(entry.coming);
    const std::string_view wanted = sourceAt(tile, entry.distance, isLoaded);
    if (wanted.empty() || entry.shown.empty())
        return wanted;
    for (const double band : {-kLevelBand, kLevelBand})
        if (sourceAt(tile, (1 + band) * entry.distance, isLoaded) == entry.shown)
            return entry.shown;
    return wanted;
}

template <typename Content>
void Proximity<Content>::show(Entity entity, Entry& entry, std::string_view source, ContentPtr content,
                              Work& work) {
    attach(registry_, entity, std::move(content));
    const bool isLoaded = !source.empty();
    if (std::exchange(entry.shown, source).empty() == isLoaded && entry.registration->onResidency)
        work.announcements.emplace_back([registration = entry.registration, entity, isLoaded] {
            registration->onResidency(entity, isLoaded);
        });
}

/// Returns the sources that entities lack, and releases those that are no longer wanted.
template <typename Content>
auto Proximity<Content>::findMissing(const Frusta& sight, Work& work) -> std::vector<Missing> {
    std::vector<Missing> lacks;
    for (auto& [entity, entry] : entries_) {
        const Bounds box = inWorld(entity, boundsOf(entity));
        entry.distance = distanceTo(box);
        const std::string_view wanted = wantedBy(entity, entry);
        if (wanted != entry.coming) {
            entry.coming = {};
            entry.ticket.reset();
        }
        if (wanted == entry.shown)
            continue;
        if (wanted.empty())
            show(entity, entry, {}, nullptr, work);
        else
            lacks.push_back({isInSight(box, sight), entry.rank(), entity, wanted});
    }
    std::ranges::stable_sort(lacks, std::greater(),
                             [](const Missing& lack) { return std::pair(lack.isInSight, lack.rank); });
    return lacks;
}

/// What has failed is tried again after a pause. A live view does not wait for that, and a still does once.
template <typename Content>
void Proximity<Content>::supply(const Missing& lack, std::optional<Clock::time_point> stillSince,
                                LoadStatus& status, Work& work) {
    Entry& entry = entries_.at(lack.entity);
    File& file = files_[std::string(lack.source)];
    file.isLacked = true;
    const bool isDue =
        !file.failure || file.failedAt + kPauseAfterFailure <= stillSince.value_or(Clock::now());
    if (ContentPtr content = isDue ? file.content.lock() : nullptr) {
        file.failure.reset();
        show(lack.entity, entry, lack.source, std::move(content), work);
        return;
    }
    if (isDue && !file.isLoading && loadCount_ < kMostLoads && (lack.isInSight || !stillSince)) {
        file.isLoading = true;
        ++loadCount_;
        entry.coming = lack.source;
        entry.ticket = std::make_shared<const int>();
        work.loads.push_back({lack.entity, std::string(lack.source), entry.registration, entry.ticket});
    }

    const bool isExcused =
        file.failure && file.failure->kind() == ErrorKind::io && entry.registration->isOfManifest;
    if (!lack.isInSight || isExcused)
        return;
    if (!file.failure || (stillSince && isDue))
        status.isWaiting = true;
    else if (!status.failure)
        status.failure = file.failure;
}

template <typename Content>
LoadStatus Proximity<Content>::watch(const ViewPosition& watch, Work& work) {
    if (entries_.empty())
        return {};
    Watcher& watcher = views_[watch.view];
    const std::vector<Camera> cameras = camerasOf(watch.eyes);
    const bool hasMoved = std::exchange(watcher.cameras, cameras) != cameras;
    const Clock::time_point start = Clock::now();
    if (!watch.stillSince && start < watcher.nextLook && entries_.size() > kFewEntities) {
        watcher.status.isWaiting |= hasMoved;
        return watcher.status;
    }

    watcher.status = {};
    for (const Missing& lack : findMissing(Frusta(cameras, toGlm(cameras.front().position), 0), work))
        supply(lack, watch.stillSince, watcher.status, work);
    std::erase_if(files_, [](const auto& named) {
        return !named.second.isLacked && !named.second.isLoading && named.second.content.expired();
    });
    for (auto& [source, file] : files_)
        file.isLacked = false;
    watcher.nextLook = start + 20 * (Clock::now() - start);
    return watcher.status;
}

template <typename Content>
void Proximity<Content>::unloadLeftovers(const Camera& camera, Work& work) {
    const Frusta sight({&camera, 1}, toGlm(camera.position), 0);
    for (auto& [entity, entry] : entries_) {
        const Bounds box = inWorld(entity, boundsOf(entity));
        const std::string_view fresh =
            sourceAt(entry.registration->tile, distanceBetween(camera.position, box), false);
        if (!entry.shown.empty() && (entry.shown != fresh || !isInSight(box, sight)))
            show(entity, entry, {}, nullptr, work);
        entry.coming = {};
        entry.ticket.reset();
    }
}

/// Unloads the file that views would miss least, if they would miss it less than what `needy` lacks.
template <typename Content>
bool Proximity<Content>::unloadOneBehind(const Entry& needy, Work& work) {
    std::map<std::string_view, std::pair<int, double>> ranks;
    for (const auto& [entity, entry] : entries_) {
        if (!entry.shown.empty()) {
            auto& rank = ranks.try_emplace(entry.shown, entry.rank()).first->second;
            rank = std::max(rank, entry.rank());
        }
    }
    const auto last = std::ranges::min_element(ranks, {}, [](const auto& ranked) { return ranked.second; });
    if (last == ranks.end() || last->second >= needy.rank())
        return false;
    File& file = files_[std::string(last->first)];
    file.failedAt = Clock::now();
    for (auto& [entity, entry] : entries_) {
        if (entry.shown == last->first) {
            show(entity, entry, {}, nullptr, work);
            file.failure =
                Error(ErrorKind::limit,
                      entry.registration->name + ": had to make room for a nearer or more important entity");
        }
    }
    return true;
}

template <typename Content>
bool Proximity<Content>::finish(const Load& load, const ContentPtr& content, std::optional<Error>& failure,
                                Work& work) {
    File& file = files_[load.source];
    file.isLoading = false;
    --loadCount_;
    if (load.ticket.expired())
        return false;
    Entry& entry = entries_.at(load.entity);
    const std::string_view source = std::exchange(entry.coming, {});
    try {
        if (content) {
            show(load.entity, entry, source, content, work);
            file = {content};
            return false;
        }
    } catch (const Error& error) {
        failure = error;
    }
    if (failure->kind() == ErrorKind::limit && unloadOneBehind(entry, work)) {
        file.isLoading = work.hasMadeRoom = true;
        return false;
    }
    file.failedAt = Clock::now();
    return !std::exchange(file.failure, failure);
}

template class Proximity<Asset::State>;
template class Proximity<const Mesh::State>;

} // namespace stipple::inline scene
