#pragma once

#include "core/ledger.hpp"
#include "stream/scheduler.hpp"
#include "stream/workers.hpp"

#include <condition_variable>

namespace stipple::inline stream {

/// Runs a scene's Scheduler on a thread of its own, and its batches on others, so that no frame waits for
/// either. Any thread may use it. It calls nothing of the application's but its AccessOptions.
class Streamer {
    struct Slot;

public:
    struct Status : Scheduler::Status {
        /// Whether the last requests have been planned for, and whether all that can be done for them is
        /// done.
        bool isAnswered = true;
        bool isSettled = true;
    };

    /// One view's requests, which stand until it makes others or goes.
    class Client {
    public:
        explicit Client(Streamer& streamer);
        ~Client();
        Client(const Client&) = delete;
        Client& operator=(const Client&) = delete;

        Status submit(ViewRequests requests);

        Status status() const;
        Status waitUntilSettled(const Job& job) const;

    private:
        Streamer& streamer_;
        std::shared_ptr<Slot> slot_;
    };

    /// While a reservation lives, the cache does not grow into that many bytes of the ceiling.
    class Reservation {
    public:
        Reservation(Streamer& streamer, std::uint64_t bytes);
        ~Reservation();
        Reservation(const Reservation&) = delete;
        Reservation& operator=(const Reservation&) = delete;

    private:
        Streamer& streamer_;
        std::uint64_t bytes_;
    };

    Streamer(Ledger& ledger, Cache& cache, std::uint64_t hostBytes, std::atomic<std::uint64_t>& bytesRead);
    ~Streamer();

    /// Streams the asset until the last copy of what this returns has gone, which must be before the streamer
    /// has.
    template <typename Asset>
    std::shared_ptr<Asset> adopt(const std::shared_ptr<Asset>& asset) {
        return {stream(asset), asset.get()};
    }

    /// Waits until all of an asset has its coarsest level, and keeps that resident while the result lives.
    std::shared_ptr<Client> keepCoarsest(std::uint64_t asset, const Job& job);

    bool hasAssets() const { return assetCount_ > 0; }

    /// Shrinks the cache until `bytes` of the ceiling are free, but not below `keep`. It waits for frames in
    /// flight, so the caller must have no Pool::Reader. On a thread with an embedded frame it only starts the
    /// shrinking.
    void makeRoom(std::uint64_t bytes, std::uint64_t keep);

    /// Frees the linked assets that no view wants, and returns whether there was one. It waits as makeRoom()
    /// does.
    bool evictIdleLinked();

    bool isMakingRoom() const { return shrinksToCome_ > 0 || cache_.hasClosedBlocks(); }

    /// Shrinks the cache to a share of what it is, and keeps it there for a while.
    void relieve(double share);

    /// These mirror the Scheduler's functions of the same names.
    std::uint64_t revision() const { return revision_; }
    std::uint64_t arrivals() const { return arrivals_; }
    std::vector<Error> takeFailures();

private:
    using Clock = Scheduler::Clock;

    struct Slot {
        /// These are guarded by the inbox's mutex.
        std::shared_ptr<const ViewRequests> requests;
        std::shared_ptr<const ViewRequests> answered;
        std::uint32_t frame = 0;
        Scheduler::Status status;

        /// Only the scheduling thread uses the decoded requests.
        Scheduler::Requests decoded;
    };

    struct Tick;

    std::shared_ptr<void> stream(const std::shared_ptr<StreamedAsset>& asset);
    void run();
    void take(Tick& tick);
    void work(Tick& tick);
    void answer(Tick& tick);
    Status statusOf(const Slot& slot) const;
    std::uint64_t cacheLimit(Clock::time_point now) const;

    /// `toBytes` is called between two ticks.
    void shrinkCache(const std::function<std::uint64_t()>& toBytes);

    /// Runs a change between two ticks. A tick may wait for the queue, so a thread with an embedded frame
    /// leaves it for later.
    void betweenTicks(std::function<void()> change);

    /// Ends all streaming for the exception that is being handled. What is in the pool is still drawn.
    void breakDown();

    /// Wakes the scheduling thread, so that it looks at everything again.
    void wake();

    Ledger& ledger_;
    Cache& cache_;
    std::atomic<std::uint64_t>& bytesRead_;
    const std::uint64_t mostCacheBytes_;
    std::atomic<std::uint64_t> reservedBytes_ = 0;
    std::atomic<std::size_t> assetCount_ = 0;
    std::atomic<std::size_t> shrinksToCome_ = 0;
    std::atomic<std::uint64_t> revision_ = 0;
    std::atomic<std::uint64_t> arrivals_ = 0;

    /// This mutex is held for a whole tick.
    std::mutex scheduling_;
    Scheduler scheduler_;
    std::uint64_t pressedBytes_ = 0;
    Clock::time_point pressedUntil_;

    /// This mutex is never held for long.
    mutable std::mutex inbox_;
    std::condition_variable newsCame_;
    mutable std::condition_variable answered_;
    std::vector<std::shared_ptr<Slot>> slots_;
    std::vector<std::shared_ptr<Batch>> finished_;
    std::vector<std::function<void()>> changes_;
    std::vector<Error> failures_;
    std::optional<Error> breakdown_;
    std::uint32_t frame_ = 0;
    std::uint64_t wakes_ = 0;
    std::uint64_t answeredWakes_ = 0;
    bool requestsChanged_ = false;
    bool isClosing_ = false;

    std::optional<Workers> workers_;
    std::thread thread_;
};

} // namespace stipple::inline stream
