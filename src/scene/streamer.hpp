#pragma once

#include "load/workers.hpp"
#include "scene/scheduler.hpp"

namespace stipple::inline scene {

/// Runs a scene's Scheduler on a thread of its own, and its trips on others, so that no frame waits for
/// either. Any thread may use it. It calls nothing of the application's but its Storage.
class Streamer {
    struct Slot;

public:
    struct Status : Scheduler::Standing {
        /// Whether the last wishes have been planned for, and whether all that can be done for them is done.
        bool isAnswered = true;
        bool isSettled = true;
    };

    /// One view's wishes, which stand until it makes others or goes.
    class Client {
    public:
        explicit Client(Streamer& streamer);
        ~Client();
        Client(const Client&) = delete;
        Client& operator=(const Client&) = delete;

        Status wish(Wishlist wishlist);

        Status status() const;
        Status waitUntilSettled(const Job& job) const;

    private:
        Streamer& streamer_;
        std::shared_ptr<Slot> slot_;
    };

    /// While it lives, the cache does not grow into so many bytes of the ceiling.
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

    Streamer(gpu::Device& device, Ledger& ledger, Pool& pool, std::uint64_t hostBytes,
             std::atomic<std::uint64_t>& bytesRead);
    ~Streamer();

    /// The asset is streamed until the last copy of what this returns has gone, which must be before this
    /// has.
    std::shared_ptr<const StreamedAsset> adopt(const std::shared_ptr<StreamedAsset>& asset);

    bool hasAssets() const { return assetCount_ > 0; }

    /// Shrinks the cache until `bytes` of the ceiling are free, but not below `keep`. It waits for frames in
    /// flight, so the caller must have no Pool::Reader. For a host's thread it only sets that going.
    void makeRoom(std::uint64_t bytes, std::uint64_t keep);

    bool isMakingRoom() const { return shrinksToCome_ > 0 || pool_.hasClosedBlocks(); }

    /// Shrinks the cache to a share of what it is, and keeps it there for a while.
    void relieve(double share);

    /// As the Scheduler's.
    std::uint64_t revision() const { return revision_; }
    std::uint64_t arrivals() const { return arrivals_; }
    std::vector<Error> takeFailures();

private:
    using Clock = Scheduler::Clock;

    struct Slot {
        /// These are guarded by the inbox's mutex.
        std::shared_ptr<const Wishlist> wishlist;
        std::shared_ptr<const Wishlist> answered;
        std::uint32_t frame = 0;
        Scheduler::Standing standing;

        /// The scheduling thread's own.
        Scheduler::Wishes wishes;
    };

    struct Turn;

    void run();
    void take(Turn& turn);
    void work(Turn& turn);
    void answer(Turn& turn);
    Status statusOf(const Slot& slot) const;
    std::uint64_t cacheLimit(Clock::time_point now) const;

    /// `toBytes` is called between two turns.
    void shrinkCache(const std::function<std::uint64_t()>& toBytes);

    /// Runs a change between two turns. A turn may wait for the queue, so a host's thread leaves it for
    /// later.
    void betweenTurns(std::function<void()> change);

    /// Ends all streaming for the exception that is being handled. What is in the pool is still drawn.
    void breakDown();

    /// Has everything looked at again.
    void stir();

    Ledger& ledger_;
    Pool& pool_;
    std::atomic<std::uint64_t>& bytesRead_;
    const std::uint64_t mostCacheBytes_;
    std::atomic<std::uint64_t> reservedBytes_ = 0;
    std::atomic<std::size_t> assetCount_ = 0;
    std::atomic<std::size_t> shrinksToCome_ = 0;
    std::atomic<std::uint64_t> revision_ = 0;
    std::atomic<std::uint64_t> arrivals_ = 0;

    /// Held for a whole turn.
    std::mutex scheduling_;
    Scheduler scheduler_;
    std::uint64_t pressedBytes_ = 0;
    Clock::time_point pressedUntil_;

    /// Never held for long.
    mutable std::mutex inbox_;
    std::condition_variable newsCame_;
    mutable std::condition_variable answered_;
    std::vector<std::shared_ptr<Slot>> slots_;
    std::vector<std::shared_ptr<Trip>> finished_;
    std::vector<std::function<void()>> changes_;
    std::vector<Error> failures_;
    std::optional<Error> breakdown_;
    std::uint32_t frame_ = 0;
    std::uint64_t stirs_ = 0;
    std::uint64_t answeredStirs_ = 0;
    bool wishesChanged_ = false;
    bool isClosing_ = false;

    Workers workers_;
    std::thread thread_;
};

} // namespace stipple::inline scene
