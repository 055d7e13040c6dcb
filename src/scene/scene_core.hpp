#pragma once

#include "load/open_chunks.hpp"
#include "render/gpu_model.hpp"
#include "scene/current_error.hpp"
#include "scene/streamer.hpp"
#include "select/budget.hpp"

#include <stipple/scene.hpp>

#include <atomic>
#include <mutex>

namespace stipple::inline scene {

/// A scene's device, memory and limits. Assets keep it alive, so they may outlive their scene.
struct SceneCore {
    /// `closeIdleTiers` closes every tier that no view needs, and returns whether there was one.
    SceneCore(std::shared_ptr<gpu::Device> owner, const SceneOptions& options,
              std::function<bool()> closeIdleTiers);

    /// Raises a lowered ceiling if the device has much more free by now.
    void reviewCeiling();

    /// Frees the tiers that no view needs, and returns whether there was one. The caller must hold neither
    /// the roster's lock nor a Pool::Reader, unless it is a host's thread.
    bool dropIdleTiers();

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
    /// The ceiling that the device's free memory allows.
    std::uint64_t possibleCeiling() const;

    void requireHostMemory(const OpenedChunks& source) const;

    /// Counts the source among the whole assets to come, until the result goes. Null if it is to be paged.
    std::shared_ptr<void> planWhole(const OpenedChunks& source);

    /// Takes it from idle tiers and the cache if need be, or throws. `what` is the subject of the message.
    void makeRoomFor(std::uint64_t bytes, const std::string& what);

    /// Calls `make` again under a lower ceiling while the device refuses it memory. `make` sets its argument
    /// to the bytes that it plans to take.
    template <typename Make>
    auto replanning(const Make& make);

    const std::function<bool()> closeIdleTiers_;
    const bool isCeilingGiven_;

    std::mutex planning_;

    /// The bytes of the assets that are being loaded whole, which the ledger may not show yet.
    std::atomic<std::uint64_t> plannedBytes_ = 0;
};

} // namespace stipple::inline scene
