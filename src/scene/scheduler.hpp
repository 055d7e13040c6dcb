#pragma once

#include "render/streamed_asset.hpp"
#include "render/wishlist.hpp"
#include "select/residency.hpp"

#include <stipple/stats.hpp>

#include <chrono>
#include <set>

namespace stipple::inline scene {

/// One piece of work for a thread that may wait on a disk or a network.
struct Trip {
    /// Does not throw.
    void run(const std::function<bool()>& isClosing, std::atomic<std::uint64_t>& bytesRead);

    std::uint64_t asset = 0;
    std::shared_ptr<StreamSource> source;

    /// With none, it reopens the source.
    std::vector<Slice> slices;

    std::uint64_t bytes = 0;
    std::atomic<bool> isCancelled = false;

    std::vector<Delivery> deliveries;
    std::optional<Error> failure;
    bool foundNewFile = false;
};

/// Carries out the plans for a scene's streamed assets: sends trips, stores what they bring, and drops what
/// must go. It starts no thread, and its user sees to locking.
class Scheduler {
public:
    using Clock = std::chrono::steady_clock;

    /// By asset.
    using Wishes = std::map<std::uint64_t, std::vector<Wish>>;

    /// How far one view's wishes are met.
    struct Standing {
        StreamingStats stats;

        /// About how many have no room, and how many of those are of first steps.
        std::uint64_t deniedSplats = 0;
        std::uint64_t deniedFirstSplats = 0;

        /// Why some cannot be.
        std::optional<Error> failure;
    };

    /// Trips under way may hold `hostBytes` between them, and `usualTrips` keep every thread busy.
    Scheduler(gpu::Device& device, Pool& pool, std::uint64_t hostBytes, std::size_t usualTrips);

    void add(const std::shared_ptr<StreamedAsset>& asset);
    void remove(std::uint64_t asset);

    /// All wishes are given anew at once. `frame` counts the frames of the busiest view.
    void beginWishes(std::uint32_t frame);
    Wishes addWishes(const Wishlist& wishlist);

    void receive(const std::shared_ptr<Trip>& trip, Clock::time_point now);

    /// Returns the trips to run. The cache may grow to `cacheLimit`.
    std::vector<std::shared_ptr<Trip>> advance(std::uint64_t cacheLimit, Clock::time_point now);

    /// When advance() has work to do, if nothing else happens.
    std::optional<Clock::time_point> nextTurn(Clock::time_point now) const;

    /// Gives back whole blocks, whatever they hold.
    void shrinkCacheTo(std::uint64_t bytes);

    Standing standingOf(const Wishes& wishes) const;

    /// Each is told once.
    std::vector<Error> takeFailures() { return std::exchange(newFailures_, {}); }

    /// Count the changes to parts that are wanted, and the times that one got its first step.
    std::uint64_t revision() const { return revision_; }
    std::uint64_t arrivals() const { return arrivals_; }

private:
    struct Entry {
        explicit Entry(const std::shared_ptr<StreamedAsset>& own)
            : asset(own), holdings(own->source()->catalogue()), isBusy(holdings.parts.size()) {}

        std::shared_ptr<StreamedAsset> asset;
        Holdings holdings;

        /// Whether a part is in a trip, even one that is no longer wanted.
        std::vector<bool> isBusy;

        /// Those that wait for room.
        std::vector<Delivery> arrived;

        /// While its first picture is coming together.
        std::optional<Clock::time_point> opensUntil;
        std::size_t emptyParts = 0;
        bool hasOpened = false;

        std::map<std::uint32_t, Error> failures;
        std::set<std::string> told;
        std::optional<Clock::time_point> retryAt;
        Clock::duration pause{};
    };

    void markFailed(Entry& entry, const Slice& slice, const Error& error, Clock::time_point now);
    void retry(Entry& entry, const Trip& trip, Clock::time_point now);
    void drop(Entry& entry, const Slice& slice);
    bool store(Entry& entry, std::uint64_t cacheLimit);
    static void followOpening(Entry& entry, Clock::time_point now);
    void cancelUnwantedTrips();
    std::vector<std::shared_ptr<Trip>> tripsFor(std::span<const Plan::Move> loads,
                                                std::span<Entry* const> entries);

    Pool& pool_;
    Uploads uploads_;
    const std::uint64_t uploadBytes_;
    const std::uint64_t hostBytes_;
    const std::size_t usualTrips_;

    std::map<std::uint64_t, Entry> entries_;
    std::vector<std::shared_ptr<Trip>> underWay_;
    std::vector<Error> newFailures_;

    /// Of the cache, what is found to lie in gaps too small to use.
    std::uint64_t wastedBytes_ = 0;

    SpareValue spareValue_ = benefitPerByte;
    bool waitsForRoom_ = false;
    std::uint64_t revision_ = 0;
    std::uint64_t arrivals_ = 0;

    /// Its figures of the whole scene.
    StreamingStats totals_;
};

} // namespace stipple::inline scene
