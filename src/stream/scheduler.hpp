#pragma once

#include "stream/cache.hpp"
#include "stream/throttle.hpp"
#include "stream/view_requests.hpp"

#include <stipple/stats.hpp>

#include <chrono>
#include <set>
#include <utility>

namespace stipple::inline stream {

/// One piece of work for a thread that may wait on a disk or a network.
struct Batch {
    /// Fetches the slices or reopens the source. It never throws.
    void run(const std::function<bool()>& isClosing, std::atomic<std::uint64_t>& bytesRead);

    std::uint64_t asset = 0;
    std::shared_ptr<StreamSource> source;

    /// A batch without slices reopens the source.
    std::vector<Slice> slices;

    /// Keeps the slices' nodes alive.
    std::vector<std::shared_ptr<NodePage>> pages;

    std::uint64_t bytes = 0;
    std::atomic<bool> isCancelled = false;

    /// The asset's Throttle uses these two to measure the link.
    std::chrono::steady_clock::time_point sentAt;
    std::uint64_t deliveredBefore = 0;

    std::vector<Delivery> deliveries;
    std::optional<Error> failure;
    bool foundNewFile = false;
};

/// Holds the residency of all of a scene's streamed assets: it sends batches, stores what they bring, and
/// evicts what must go. It starts no thread and reads no clock, and its user sees to locking.
class Scheduler {
public:
    using Clock = std::chrono::steady_clock;

    /// One view's requests are keyed by the id of their asset.
    using Requests = std::map<std::uint64_t, std::vector<Request>>;

    /// A Status says how far one view's requests are met.
    struct Status {
        StreamingStats stats;

        /// About `deniedSplats` have no room, and `deniedCoarsestSplats` of those leave their region empty.
        std::uint64_t deniedSplats = 0;
        std::uint64_t deniedCoarsestSplats = 0;

        /// The failure says why something that the view would draw cannot be read.
        std::optional<Error> failure;
    };

    /// Batches under way may hold `hostBytes` between them, and `usualBatches` keep every thread busy.
    Scheduler(Cache& cache, std::uint64_t hostBytes, std::size_t usualBatches)
        : cache_(cache), hostBytes_(hostBytes), usualBatches_(usualBatches) {}

    void add(const std::shared_ptr<StreamedAsset>& asset);
    void remove(std::uint64_t asset);

    /// All requests are given anew at once. `frame` counts the frames of the busiest view.
    void beginRequests(std::uint32_t frame);
    Requests addRequests(const ViewRequests& view);

    void receive(const std::shared_ptr<Batch>& batch, Clock::time_point now);

    /// Returns the batches to run. The cache may grow to `cacheLimit`, and the linked assets that no view
    /// wants may take `idleLimit`.
    std::vector<std::shared_ptr<Batch>> advance(std::uint64_t cacheLimit, std::uint64_t idleLimit,
                                                Clock::time_point now);

    /// Returns when advance() has work to do, if nothing else happens.
    std::optional<Clock::time_point> nextDeadline(Clock::time_point now) const;

    /// Gives back whole blocks, whatever they hold.
    void shrinkCacheTo(std::uint64_t bytes);

    /// Evicts the linked assets that no view wants, and returns whether there was one.
    bool evictIdleLinked();

    Status statusOf(const Requests& requests) const;

    /// Returns the failures since the last call. Each is reported once.
    std::vector<Error> takeFailures() { return std::exchange(newFailures_, {}); }

    /// Returns what has been let go of. A linked asset may be streamed itself, and its end then calls
    /// remove().
    std::vector<std::shared_ptr<void>> takeReleased() { return std::exchange(released_, {}); }

    /// These count the changes to parts that are wanted, and the times that a chunk got its first step.
    std::uint64_t revision() const { return revision_; }
    std::uint64_t arrivals() const { return arrivals_; }

private:
    struct Entry {
        explicit Entry(const std::shared_ptr<StreamedAsset>& own) : asset(own), residency(*own->source()) {}

        std::shared_ptr<StreamedAsset> asset;
        Residency residency;

        /// These deliveries wait for room.
        std::vector<Delivery> arrived;

        /// The deadline is set while the asset's first picture is coming together.
        std::optional<Clock::time_point> opensUntil;
        std::size_t emptyParts = 0;
        bool hasOpened = false;

        Throttle throttle;

        std::map<PartId, Error> failures;
        std::set<std::string> told;
        std::optional<Clock::time_point> retryAt;
        std::optional<Clock::time_point> retriedAt;
        Clock::duration pause{};
    };

    class Pacing;

    void markFailed(Entry& entry, const Slice& slice, const Error& error, Clock::time_point now);
    void retry(Entry& entry, const Batch& batch, Clock::time_point now);
    void evict(Entry& entry, PartState& state, int keptSteps);
    bool store(Entry& entry, std::uint64_t cacheLimit);
    static void followOpening(Entry& entry, Clock::time_point now);
    void cancelUnwantedBatches();
    std::vector<std::shared_ptr<Batch>> groupIntoBatches(std::span<const Plan::Move> loads,
                                                         std::span<Entry* const> entries) const;
    std::vector<std::shared_ptr<Batch>> send(std::vector<std::shared_ptr<Batch>> batches,
                                             Clock::time_point now);

    Cache& cache_;
    const std::uint64_t hostBytes_;
    const std::size_t usualBatches_;

    std::map<std::uint64_t, std::shared_ptr<Entry>> entries_;
    std::vector<std::shared_ptr<Batch>> underWay_;
    std::vector<Error> newFailures_;
    std::vector<std::shared_ptr<void>> released_;

    /// This many bytes of the cache were found to lie in gaps too small to use.
    std::uint64_t wastedBytes_ = 0;

    Eviction eviction_ = Eviction::leastBenefit;
    bool waitsForRoom_ = false;
    std::uint64_t revision_ = 0;
    std::uint64_t arrivals_ = 0;

    /// The totals cover the whole scene.
    StreamingStats totals_;
};

} // namespace stipple::inline stream
