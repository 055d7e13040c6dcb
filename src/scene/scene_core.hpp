#pragma once

#include "load/open_chunks.hpp"
#include "render/gpu_model.hpp"
#include "scene/current_error.hpp"
#include "scene/streamer.hpp"
#include "select/budget.hpp"

#include <stipple/scene.hpp>

#include <atomic>

namespace stipple::inline scene {

/// A scene's device, memory and limits. Assets keep it alive, so they may outlive their scene.
struct SceneCore {
    SceneCore(std::shared_ptr<gpu::Device> owner, const SceneOptions& options);

    /// Runs a job and counts what it read.
    void runLoad(const JobControl& control, const std::function<void(const Job&)>& work);

    /// Throws if an asset of this size is over the scene's limit.
    void requireWithinLimit(const AssetFacts& facts, const std::string& name) const;

    /// Loads it whole, or pages it. What is too large is refused before any splats are read.
    std::shared_ptr<const GpuAsset> makeAsset(const OpenedChunks& source, const Job& job);

    /// The same for any source, which may also be streamed by leaves.
    std::shared_ptr<const GpuAsset> openAsset(const std::string& source, const ReadOptions& options,
                                              const Job& job);

    std::shared_ptr<const GpuModel> upload(const Model& model, const std::string& name, const Job& job);

    void report(const Error& error) const;

    const std::shared_ptr<gpu::Device> device;
    const Profile profile;
    const AssetLimits limits;
    const std::optional<std::uint64_t> pageAbove;
    const std::uint64_t hostMemory;
    const std::function<void(const Error&)> onError;
    const AssetOpener opener;
    Ledger ledger;
    Pool pool;
    std::atomic<std::uint64_t> bytesRead = 0;
    Streamer streamer;

private:
    bool shouldPage(const OpenedChunks& source) const;

    /// Takes it from the cache if need be, or throws. `what` is the subject of the message.
    void makeRoomFor(std::uint64_t bytes, const std::string& what);
};

} // namespace stipple::inline scene
