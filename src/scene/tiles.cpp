#include "scene/tiles.hpp"

#include "formats/detect.hpp"

#include <algorithm>

namespace stipple {
namespace {

constexpr std::size_t kMostLoads = 3;
constexpr std::chrono::seconds kPauseAfterFailure{5};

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

} // namespace

void Tiles::setManifest(std::vector<Tile> tiles, const JobControl& control) {
    std::erase_if(entries_, [&](const auto& entry) {
        if (entry.second.registration.isOfManifest)
            roster_.remove(entry.first);
        return entry.second.registration.isOfManifest;
    });
    for (Tile& tile : tiles)
        add(roster_.add({}, nullptr), {std::move(tile), control, true});
}

bool Tiles::hasUntold() const {
    return std::ranges::any_of(entries_, [](const auto& entry) {
        const Registration& registration = entry.second.registration;
        return registration.isOfManifest || hasEnding(registration.tile.levels.front().source, ".untold");
    });
}

Bounds Tiles::boundsOf(Entity entity) const {
    const auto found = entries_.find(entity);
    return found == entries_.end() ? Bounds{} : found->second.registration.tile.bounds;
}

Bounds Tiles::inWorld(Entity entity, const Bounds& box) const {
    return roster_.member(entity).options.transform.apply(box);
}

std::vector<Bounds> Tiles::boxes() const {
    std::vector<Bounds> boxes;
    for (const auto& [entity, entry] : entries_)
        boxes.push_back(inWorld(entity, entry.registration.tile.bounds));
    return boxes;
}

double Tiles::distanceTo(const Bounds& box) const {
    double nearest = Bounds::kInfinity;
    for (const auto& [view, cameras] : views_)
        for (const Camera& camera : cameras)
            nearest = std::min(nearest, distanceBetween(camera.position, box));
    return nearest;
}

std::string_view Tiles::wantedBy(Entity entity, const Entry& entry, double distance) const {
    const Tile& tile = entry.registration.tile;
    if (tile.gate && distanceTo(inWorld(entity, *tile.gate)) > 0)
        return {};
    const bool isLoaded = !entry.shown.empty() && !(tile.proxy && entry.shown == tile.proxy->source);
    const std::string_view wanted = sourceAt(tile, distance, isLoaded);
    if (wanted.empty() || entry.shown.empty())
        return wanted;
    for (const double band : {-kLevelBand, kLevelBand})
        if (sourceAt(tile, (1 + band) * distance, isLoaded) == entry.shown)
            return entry.shown;
    return wanted;
}

void Tiles::show(Entity entity, Entry& entry, std::string_view source, MeshPtr mesh) {
    entry.shown = source;
    roster_.attachMesh(entity, std::move(mesh));
}

Outlook Tiles::watch(const void* view, std::span<const Eye> eyes, bool isStill, std::vector<Load>& loads) {
    if (entries_.empty())
        return {};
    const Sight sight(views_[view] = camerasOf(eyes));

    // Those in sight come first, then the higher priority, then the nearer.
    std::vector<std::tuple<bool, std::int64_t, double, Entity, std::string>> lacking;
    for (auto& [entity, entry] : entries_) {
        const Tile& tile = entry.registration.tile;
        const Bounds box = inWorld(entity, tile.bounds);
        const double distance = distanceTo(box);
        const std::string_view wanted = wantedBy(entity, entry, distance);
        if (wanted != entry.coming)
            entry.ticket.reset();
        if (wanted == entry.shown)
            continue;
        if (wanted.empty())
            show(entity, entry, {}, nullptr);
        else
            lacking.emplace_back(!sight.reaches(box), -std::int64_t{tile.priority}, distance, entity, wanted);
    }
    std::ranges::sort(lacking);

    Outlook outlook;
    const Clock::time_point now = Clock::now();
    for (const auto& [isUnseen, rank, distance, entity, source] : lacking) {
        Entry& entry = entries_.at(entity);
        File& file = files_[source];
        if (MeshPtr mesh = file.mesh.lock()) {
            show(entity, entry, source, std::move(mesh));
            continue;
        }
        if (!file.isLoading && now >= file.notBefore && loadCount_ < kMostLoads && !(isUnseen && isStill)) {
            file.isLoading = true;
            ++loadCount_;
            entry.coming = source;
            entry.ticket = std::make_shared<const int>();
            loads.push_back({entity, source, entry.registration.control, entry.ticket});
        }
        // What has failed is tried again, but not waited for.
        if (!isUnseen && !file.failure)
            outlook.isWaiting = true;
        else if (!isUnseen && !outlook.failure &&
                 !(entry.registration.isOfManifest && file.failure->kind() == ErrorKind::io))
            outlook.failure = file.failure;
    }
    return outlook;
}

bool Tiles::finish(const Load& load, const MeshPtr& mesh, const std::optional<Error>& failure) {
    File& file = files_[load.source];
    file.isLoading = false;
    --loadCount_;
    if (load.ticket.expired())
        return false;
    if (mesh) {
        file = {mesh};
        show(load.entity, entries_.at(load.entity), load.source, mesh);
        return false;
    }
    file.notBefore = Clock::now() + kPauseAfterFailure;
    return !std::exchange(file.failure, failure);
}

} // namespace stipple
