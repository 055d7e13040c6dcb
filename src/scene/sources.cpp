// This file unfolds a source or a scene file into entities.

#include "core/fail.hpp"
#include "formats/detect.hpp"
#include "formats/scene/scene.hpp"
#include "scene/scene_state.hpp"

namespace stipple {
namespace {

/// The splats of a twin wait for its swap. Tiers do not, since only their coarsest is loaded.
bool loadsSplatsNow(const SceneFileEntity& entity) {
    return !entity.splat.empty() &&
           (entity.mesh.empty() ? !entity.streaming : entity.tiersByRegion || !entity.maxDistances.empty());
}

/// A twin has both splats and a mesh. Its mesh stays in one piece, whatever links the file has.
bool isTwin(const SceneFileEntity& entity) {
    return !entity.splat.empty() && !entity.mesh.empty();
}

std::optional<SplatLink> linkOf(const SceneFileEntity& entity) {
    if (!isTwin(entity))
        return std::nullopt;
    const bool followsMesh = entity.streaming && entity.swapDistance == 0;
    return SplatLink{.payload = entity.splat,
                     .occluderShrink = entity.occluderShrink,
                     .swapDistance = followsMesh ? static_cast<float>(entity.streaming->loadRadius)
                                                 : entity.swapDistance};
}

/// The stock is all that the entities of a scene file show from the start. Each file is loaded once.
class Stock {
public:
    Stock(const std::shared_ptr<SceneCore>& core, const SceneFile& file, const ReadOptions& options,
          const Job& job)
        : options_(options) {
        std::vector<std::function<void(const Job&)>> loads;
        for (const SceneFileEntity& entity : file.entities) {
            if (loadsSplatsNow(entity) && assets_.try_emplace(recipeOf(entity).key()).second)
                loads.emplace_back([&](const Job& part) {
                    assets_[recipeOf(entity).key()] = recipeOf(entity).load(core, part);
                });
            if (!entity.mesh.empty() && !entity.streaming &&
                meshes_.try_emplace({entity.mesh, isTwin(entity)}).second)
                loads.emplace_back([&](const Job& part) {
                    meshes_[{entity.mesh, isTwin(entity)}] =
                        isTwin(entity) ? std::vector<MeshPiece>{{loadWholeMesh(core, entity.mesh, part)}}
                                       : loadMeshPieces(core, entity.mesh, part);
                });
        }
        const auto share = [&](std::size_t done) {
            return static_cast<double>(done) / static_cast<double>(loads.size());
        };
        for (std::size_t i = 0; i < loads.size(); ++i)
            loads[i](job.part(share(i), share(i + 1)));
    }

    Recipe recipeOf(const SceneFileEntity& entity) const { return Recipe::of(entity, options_); }

    /// Returns whether the entity is a file of splats that has none.
    bool isEmpty(const SceneFileEntity& entity) const {
        return entity.mesh.empty() && loadsSplatsNow(entity) &&
               assets_.at(recipeOf(entity).key())->gpu->facts().count == 0;
    }

    /// Adds at least one entity for this entry of the scene file.
    void addEntities(const SceneFileEntity& entity, std::size_t index, LockedRegistry& locked,
                     std::vector<Listing::Part>& parts) const {
        Registry& registry = locked.registry;
        const auto asset = loadsSplatsNow(entity) ? assets_.at(recipeOf(entity).key()) : nullptr;
        const bool isOnTheMap = asset && entity.mesh.empty() && !asset->georeference().empty();
        const Transform placement = isOnTheMap ? locked.mapFrame.placementOf(*asset) : Transform{};
        const std::vector<MeshPiece> noMesh(1);
        const auto found = entity.streaming ? meshes_.end() : meshes_.find({entity.mesh, isTwin(entity)});
        for (const MeshPiece& piece :
             found == meshes_.end() || found->second.empty() ? noMesh : found->second) {
            const Transform within = isOnTheMap ? placement : piece.transform;
            const Entity added = registry.add({.transform = entity.transform * within,
                                               .opacityScale = entity.opacityScale,
                                               .splatToEntity = entity.splatToEntity,
                                               .exposureOffsetEv = entity.exposureOffsetEv,
                                               .clock = entity.clock},
                                              asset);
            if (isOnTheMap)
                locked.mapFrame.anchor(added, placement);
            parts.push_back({added, index, within, piece.link ? std::optional(piece.linkId) : std::nullopt});
            registry.attachMesh(added, piece.mesh);
            if (const std::optional<SplatLink> link = piece.link ? piece.link : linkOf(entity))
                registry.setLink(added, *link);
        }
    }

private:
    ReadOptions options_;

    /// The assets are stored by the keys of their recipes.
    std::map<std::string, std::shared_ptr<Asset::State>> assets_;
    std::map<std::pair<std::string, bool>, std::vector<MeshPiece>> meshes_;
};

NearMeshes::Registration registrationOf(Tile tile, bool isOfManifest, const std::shared_ptr<SceneCore>& core,
                                        const Job& job) {
    const std::string source = tile.levels.front().source;
    const bool hasYUp = isOfManifest || hasEnding(source, ".untold");
    JobControl control = job.controlForLater();
    std::vector<std::string>& allowed = control.access.allowedFolders;
    allowed.insert(allowed.end(), tile.folders.begin(), tile.folders.end());
    return {
        .tile = std::move(tile),
        .load = [core](const std::string& level, const Job& own) { return loadWholeMesh(core, level, own); },
        .control = std::move(control),
        .name = nameOfSource(source),
        .isOfManifest = isOfManifest,
        .up = hasYUp ? std::optional(Vec3{0, 1, 0}) : std::nullopt};
}

/// Returns why the mesh cannot be loaded by distance, if it cannot.
std::optional<std::string> setMeshWhenNear(Scene::State& scene, Entity entity, const SceneFileEntity& listed,
                                           const Job& job) {
    NearMeshes::Registration registration =
        registrationOf(tileOf(listed.mesh, *listed.streaming), false, scene.core, job);
    if (!listed.streaming->halfExtent)
        return registration.name + ": to be loaded by distance a mesh needs a half extent";
    const std::scoped_lock lock(*scene.entities);
    scene.entities->nearMeshes.add(entity, std::move(registration));
    return std::nullopt;
}

/// Makes an entity for each tile, in place of those of an earlier manifest. The registry must be locked.
void replaceTiles(Scene::State& scene, std::vector<Tile> tiles, const Job& job) {
    LockedRegistry& locked = *scene.entities;
    for (const Entity former : locked.nearMeshes.ofManifest())
        locked.remove(former);
    for (Tile& tile : tiles)
        locked.nearMeshes.add(locked.registry.add({}, nullptr),
                              registrationOf(std::move(tile), true, scene.core, job));
}

std::vector<Bounds> boundsOf(const std::vector<Tile>& tiles) {
    std::vector<Bounds> boxes;
    for (const Tile& tile : tiles)
        if (!tile.isShared)
            boxes.push_back(tile.bounds);
    return boxes;
}

} // namespace

std::vector<Entity> Scene::addSource(const std::string& source, const ReadOptions& options,
                                     const JobControl& control) {
    std::vector<Entity> entities;
    for (const Listing::Part& part : addListing(source, options, control).parts)
        entities.push_back(part.entity);
    return entities;
}

Listing Scene::addListing(const std::string& source, const ReadOptions& options, const JobControl& control) {
    SceneFile file;
    std::vector<Listing::Part> parts;
    LockedRegistry& locked = *state_->entities;
    std::optional<std::vector<Tile>> tiles;
    std::optional<decltype(locked.tileBoxes)> formerTiles;
    const auto addAll = [&](const Job& job) {
        file = sceneOf(withImpliedExtension(source), job);
        if (!file.tiles.empty())
            tiles = readTiles(file.tiles, job);
        const Stock stock(state_->core, file, options, job);
        const auto isEmpty = [&](const SceneFileEntity& entity) { return stock.isEmpty(entity); };
        if (!tiles && !file.entities.empty() && std::ranges::all_of(file.entities, isEmpty))
            fail(ErrorKind::corrupt, "{}: has no splats to draw", nameOfSource(source));

        std::unique_lock lock(locked);
        if (tiles)
            formerTiles = std::exchange(locked.tileBoxes, boundsOf(*tiles));
        std::vector<std::pair<Entity, const SceneFileEntity*>> streamed;
        for (const SceneFileEntity& entity : file.entities) {
            stock.addEntities(entity, &entity - file.entities.data(), locked, parts);
            if (entity.streaming)
                streamed.emplace_back(parts.back().entity, &entity);
        }
        lock.unlock();
        for (const auto& [entity, listed] : streamed)
            if (const std::optional<std::string> obstacle =
                    listed->mesh.empty()
                        ? state_->attachWhenNear(entity, stock.recipeOf(*listed), *listed->streaming, job)
                        : setMeshWhenNear(*state_, entity, *listed, job))
                job.warn(*obstacle + "; it is left out");
        lock.lock();
        locked.up = locked.up ? locked.up : file.up;
        locked.start = locked.start ? locked.start : file.start;
        if (tiles)
            replaceTiles(*state_, std::move(*tiles), job);
    };
    try {
        state_->core->runLoad(control, addAll);
    } catch (...) {
        for (const Listing::Part& part : parts)
            remove(part.entity);
        if (const std::scoped_lock lock(locked); formerTiles)
            locked.tileBoxes = *formerTiles;
        throw;
    }
    return {std::move(file), std::move(parts)};
}

void Scene::loadTiles(const std::string& manifest, const JobControl& control) {
    state_->core->runLoad(control, [&](const Job& job) {
        std::vector<Tile> tiles = readTiles(manifest, job);
        const std::scoped_lock lock(*state_->entities);
        state_->entities->tileBoxes = boundsOf(tiles);
        replaceTiles(*state_, std::move(tiles), job);
    });
}

} // namespace stipple
