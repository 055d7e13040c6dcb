#pragma once

#include "render/frame_setup.hpp"
#include "render/pool.hpp"
#include "render/resident_asset.hpp"

#include <stipple/scene.hpp>

#include <map>
#include <span>

namespace stipple {

/// A scene's device and memory. Assets keep it alive, so they may outlive their scene.
struct SceneMemory {
    SceneMemory(std::shared_ptr<gpu::Device> owner, std::uint64_t ceiling)
        : device(std::move(owner)), ledger(ceiling), pool(*device, ledger) {}

    std::shared_ptr<gpu::Device> device;
    Ledger ledger;
    Pool pool;
};

struct Asset::State {
    std::shared_ptr<SceneMemory> memory;
    ResidentAsset resident;
};

struct Scene::State {
    struct Member {
        Asset asset;
        Placement placement;
    };

    /// Throws if there is no such entity.
    Member& member(Entity entity);

    /// The entities in drawing order. Valid until the scene changes.
    std::span<const Placement* const> placements();

    /// Runs a job and counts what it read.
    void runLoad(const JobControl& control, const std::function<void(const Job&)>& work);

    Asset load(SplatReader& reader, const std::string& name, const Job& job) const;

    std::shared_ptr<SceneMemory> memory;
    std::map<Entity, Member> members;
    std::uint64_t entitiesMade = 0;
    std::uint64_t bytesRead = 0;

    /// Emptied by every change, and filled again when it is asked for.
    std::vector<const Placement*> drawOrder;
};

} // namespace stipple
