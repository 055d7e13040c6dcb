#pragma once

#include "load/open_chunks.hpp"
#include "render/pool.hpp"
#include "render/resident_asset.hpp"
#include "select/budget.hpp"

#include <stipple/scene.hpp>

#include <atomic>

namespace stipple {

/// A scene's device, memory and limits. Assets keep it alive, so they may outlive their scene.
struct SceneCore {
    SceneCore(std::shared_ptr<gpu::Device> owner, const SceneOptions& options);

    /// Runs a job and counts what it read.
    void runLoad(const JobControl& control, const std::function<void(const Job&)>& work);

    /// Throws if an asset of this size is over the scene's limit.
    void requireWithinLimit(const AssetFacts& facts, const std::string& name) const;

    /// Refuses what is too large before it reads any splats.
    std::unique_ptr<const ResidentAsset> makeResident(const OpenedChunks& source, const Job& job);

    void report(const Error& error) const;

    const std::shared_ptr<gpu::Device> device;
    const Profile profile;
    const AssetLimits limits;
    const std::function<void(const Error&)> onError;
    Ledger ledger;
    Pool pool;
    std::atomic<std::uint64_t> bytesRead = 0;
};

/// The exception being handled, as one of ours.
Error currentError();

} // namespace stipple
