#pragma once

#include "core/current_error.hpp"
#include "load/open_chunks.hpp"
#include "render/gpu_model.hpp"
#include "render/pool_cache.hpp"
#include "select/budget.hpp"
#include "stream/streamer.hpp"

#include <stipple/scene.hpp>

#include <atomic>
#include <mutex>

namespace stipple::inline scene {

/// The core holds a scene's device, memory and limits. Assets keep it alive, so they may outlive their scene.
struct SceneCore {
    SceneCore(std::shared_ptr<gpu::Device> owner, const SceneOptions& options);

    /// Raises a lowered ceiling if the device has much more free by now.
    void reviewCeiling();

    /// Runs a job and counts what it read.
    void runLoad(const JobControl& control, const std::function<void(const Job&)>& work);

    /// Works like runLoad(), and returns what `work` does.
    template <typename Work>
    auto resultOf(const JobControl& control, const Work& work) {
        std::invoke_result_t<Work, const Job&> result;
        runLoad(control, [&](const Job& job) { result = work(job); });
        return result;
    }

    /// Throws if an asset of this size is over the scene's limit.
    void requireWithinLimit(const AssetFacts& facts, const std::string& name) const;

    /// Loads the source whole, or pages it. What is too large is refused before any splats are read.
    std::shared_ptr<GpuAsset> makeAsset(const OpenedChunks& source, const Job& job);

    /// Streams a tree, of which nothing is in the pool at first.
    std::shared_ptr<GpuAsset> makeAsset(const std::shared_ptr<TreeSource>& tree);

    /// Loads, pages or streams an asset, as the source and the options call for.
    std::shared_ptr<GpuAsset> openAsset(const std::string& source, const ReadOptions& options,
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
    PoolCache cache;
    std::atomic<std::uint64_t> bytesRead = 0;
    std::atomic<int> views = 0;

private:
    /// Returns the ceiling that the device's free memory allows.
    std::uint64_t possibleCeiling() const;

    /// Returns what loading a source whole takes of the CPU's memory.
    std::uint64_t hostBytesFor(const OpenedChunks& source) const;

    /// Returns whether a source can only be loaded whole, and a view of all of it could then never be drawn.
    bool isTooLarge(const OpenedChunks& source) const;

    /// Counts the source among the whole assets to come, until the result is destroyed. Returns null if the
    /// source is to be paged.
    std::shared_ptr<void> planWhole(const OpenedChunks& source);

    /// Takes the bytes from idle tiers and the cache if need be, or throws. `what` is the subject of the
    /// message.
    void makeRoomFor(std::uint64_t bytes, const std::string& what);

    /// Calls `make` again under a lower ceiling while the device refuses it memory. `make` sets its argument
    /// to the bytes that it plans to take.
    template <typename Make>
    auto replanning(const Make& make);

    const bool isCeilingGiven_;

    std::mutex planning_;

    /// The assets that are being loaded whole will take these bytes, which the ledger may not show yet.
    std::atomic<std::uint64_t> plannedBytes_ = 0;

public:
    /// The streamer is declared last, since its threads load tiers with all of the above.
    Streamer streamer;
};

} // namespace stipple::inline scene
