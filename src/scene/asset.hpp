#pragma once

#include "load/workers.hpp"
#include "scene/scene_core.hpp"
#include "select/tier_choice.hpp"

#include <condition_variable>
#include <mutex>

namespace stipple::inline scene {

/// A load in the background that has failed is tried again after this, if it is still wanted.
inline constexpr std::chrono::seconds kPauseAfterFailure{5};

void checkTierSet(const TierSet& set, const ReadOptions& options);
std::string pathOfTier(const TierSet& set, std::size_t tier);

} // namespace stipple::inline scene

namespace stipple {

/// One tier or several, finest first. The coarsest is always open.
struct Asset::State : std::enable_shared_from_this<State> {
public:
    using Clock = std::chrono::steady_clock;

    /// While one lives, its tier and the coarser ones are not closed, and their loads are not given up.
    using Claim = std::shared_ptr<const int>;

    /// A tier that is open and that nobody claims.
    struct IdleTier {
        State* asset;
        std::size_t tier;
        Clock::time_point lastClaimed;
    };

    static std::shared_ptr<State> single(std::shared_ptr<SceneCore> core,
                                         std::shared_ptr<const GpuAsset> asset);
    static std::shared_ptr<State> progressive(std::shared_ptr<SceneCore> core, const TierSet& set,
                                              const ReadOptions& options, const Job& job);

    explicit State(std::shared_ptr<SceneCore> core) : core_(std::move(core)) {}

    const SceneCore& core() const { return *core_; }
    std::span<const TierFacts> tiers() const { return facts_; }
    const GpuAsset& coarsest() const { return *tiers_.back().resident; }
    const std::optional<Bounds>& entityBounds() const { return entityBounds_; }
    Bounds bounds() const;

    /// The chunks of the tiers before this one, or of all for the number of tiers.
    std::uint64_t chunksBefore(std::size_t tier) const;

    /// Over the tiers that are open.
    std::uint64_t sumOf(std::uint64_t (GpuAsset::*figure)() const);

    /// A bit for each tier that is in the pool. One is closed only under the roster's lock.
    std::uint64_t residentTiers() const { return residentTiers_; }
    const GpuAsset& resident(std::size_t tier) const { return *tiers_[tier].resident; }

    /// These three need the roster's lock.
    const Claim& claim(std::size_t tier) const { return tiers_[tier].claim; }
    void listIdleTiers(std::vector<IdleTier>& idle, Clock::time_point now);
    [[nodiscard]] std::shared_ptr<const GpuAsset> close(std::size_t index);

    /// Has a claimed tier loaded, unless that is done or under way. Returns false if it failed the last time.
    bool request(std::size_t index, Workers& workers);

    /// For a tier that was requested. Throws if it cannot be loaded.
    void waitFor(std::size_t tier, Workers& workers, const Job& job);

    /// Wishes for the first step of every part of a resident tier, for as long as the result lives. Null
    /// unless the tier is streamed.
    std::shared_ptr<const Streamer::Client> warm(std::size_t tier);

private:
    struct Tier {
        std::string path;
        std::uint64_t chunkCount = 0;
        std::uint32_t fingerprint = 0; ///< Of the file as it was when the set was opened.
        std::shared_ptr<const GpuAsset> resident;
        bool isLoading = false;
        std::optional<Error> failure;
        Clock::time_point failedAt;
        Claim claim = std::make_shared<const int>();
        Clock::time_point lastClaimed;
        std::weak_ptr<const Streamer::Client> warming;
    };

    bool isResident(std::size_t index) const { return (residentTiers_ >> index & 1) != 0; }
    bool isClaimed(std::size_t index) const;
    std::shared_ptr<const GpuAsset> load(const Tier& tier, const Job& job) const;
    void loadInBackground(std::size_t index, const Workers::IsClosing& isClosing);

    std::shared_ptr<SceneCore> core_;
    std::vector<TierFacts> facts_;
    std::vector<Tier> tiers_;
    ReadOptions options_;
    JobControl control_;
    std::optional<Bounds> entityBounds_;

    std::atomic<std::uint64_t> residentTiers_ = 0;
    std::mutex mutex_;
    std::condition_variable tierEnded_;
};

} // namespace stipple
