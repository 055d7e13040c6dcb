#include "stream/streamer.hpp"

#include "core/current_error.hpp"
#include "io/memory.hpp"

namespace stipple::inline stream {
namespace {

using namespace std::chrono_literals;

/// Fetch threads mostly wait. Twice as many batches are sent, so that no thread waits for the next tick as
/// well.
constexpr std::size_t kFetchThreads = 8;

/// The cache leaves this share of the ceiling free, for views to grow into at once, if it can spare that.
constexpr std::uint64_t kFreeDivisor = 16;

/// Under memory pressure the cache keeps that same share of the ceiling, up to this many bytes, so that there
/// is still a coarse picture.
constexpr std::uint64_t kLeastPressedBytes = 32 << 20;

constexpr auto kPressureTime = 10s;
constexpr auto kCancellationPoll = 20ms;

/// Linked assets that no view wants stay while together they take no more than this share of the ceiling.
constexpr std::uint64_t kIdleDivisor = 8;

} // namespace

/// A Tick holds what the scheduling thread takes from the inbox, and puts back.
struct Streamer::Tick {
    struct View {
        std::shared_ptr<Slot> slot;
        std::shared_ptr<const ViewRequests> requests;
        Scheduler::Status status;
    };

    std::vector<View> views;
    std::vector<std::shared_ptr<Batch>> finished;
    std::vector<std::function<void()>> changes;
    bool requestsChanged = false;
    std::uint32_t frame = 0;
    std::uint64_t wakes = 0;

    std::vector<Error> failures;
    std::optional<Clock::time_point> next;
};

Streamer::Client::Client(Streamer& streamer) : streamer_(streamer), slot_(std::make_shared<Slot>()) {
    const std::scoped_lock lock(streamer_.inbox_);
    slot_->requests = slot_->answered = std::make_shared<ViewRequests>();
    streamer_.slots_.push_back(slot_);
}

Streamer::Client::~Client() {
    const std::scoped_lock lock(streamer_.inbox_);
    std::erase(streamer_.slots_, slot_);
    streamer_.requestsChanged_ = true;
    streamer_.newsCame_.notify_one();
}

Streamer::Status Streamer::Client::submit(ViewRequests requests) {
    // Only this thread changes the slot's requests, so it may read them without the lock.
    const bool differs = requests != *slot_->requests;
    const std::scoped_lock lock(streamer_.inbox_);
    // Time passes as the busiest view draws.
    slot_->frame = slot_->frame == streamer_.frame_ ? ++streamer_.frame_ : streamer_.frame_;
    if (differs) {
        slot_->requests = std::make_shared<ViewRequests>(std::move(requests));
        streamer_.requestsChanged_ = true;
        streamer_.newsCame_.notify_one();
    }
    return streamer_.statusOf(*slot_);
}

Streamer::Status Streamer::Client::status() const {
    const std::scoped_lock lock(streamer_.inbox_);
    return streamer_.statusOf(*slot_);
}

Streamer::Status Streamer::Client::waitUntilSettled(const Job& job) const {
    for (;; job.throwIfCancelled()) {
        std::unique_lock lock(streamer_.inbox_);
        if (streamer_.answered_.wait_for(lock, kCancellationPoll,
                                         [&] { return streamer_.statusOf(*slot_).isSettled; }))
            return streamer_.statusOf(*slot_);
    }
}

Streamer::Reservation::Reservation(Streamer& streamer, std::uint64_t bytes)
    : streamer_(streamer), bytes_(bytes) {
    streamer_.reservedBytes_ += bytes_;
}

Streamer::Reservation::~Reservation() {
    if (bytes_ == 0)
        return;
    streamer_.reservedBytes_ -= bytes_;
    streamer_.wake();
}

Streamer::Streamer(Ledger& ledger, Cache& cache, std::uint64_t hostBytes,
                   std::atomic<std::uint64_t>& bytesRead)
    : ledger_(ledger), cache_(cache), bytesRead_(bytesRead),
      // Without a ceiling, the memory of a software driver is all that the host has.
      mostCacheBytes_(ledger.ceiling() == UINT64_MAX ? freeMemory() / 2 : UINT64_MAX),
      scheduler_(cache, hostBytes, 2 * kFetchThreads), workers_(std::in_place, kFetchThreads) {}

Streamer::~Streamer() {
    {
        const std::scoped_lock lock(inbox_);
        isClosing_ = true;
    }
    newsCame_.notify_one();
    if (thread_.joinable())
        thread_.join();
    workers_.reset();
    // What is left may hold linked assets, whose destructors call back into the streamer.
    std::exchange(finished_, {}).clear();
    for (const std::function<void()>& change : std::exchange(changes_, {}))
        betweenTicks(change);
    scheduler_.takeReleased();
}

void Streamer::breakDown() {
    cache_.freeze();
    const std::scoped_lock lock(inbox_);
    if (!breakdown_)
        failures_.push_back(breakdown_.emplace(currentError()));
}

void Streamer::wake() {
    const std::scoped_lock lock(inbox_);
    ++wakes_;
    newsCame_.notify_one();
}

void Streamer::betweenTicks(std::function<void()> change) {
    if (cache_.hasEmbeddedFrame()) {
        const std::scoped_lock lock(inbox_);
        changes_.push_back(std::move(change));
    } else {
        std::vector<std::shared_ptr<void>> released;
        const std::scoped_lock lock(scheduling_);
        change();
        released = scheduler_.takeReleased();
    }
    wake();
}

std::shared_ptr<void> Streamer::stream(const std::shared_ptr<StreamedAsset>& asset) {
    {
        const std::scoped_lock lock(scheduling_);
        if (!thread_.joinable())
            thread_ = std::thread([this] { run(); });
        scheduler_.add(asset);
        ++assetCount_;
    }
    return {asset.get(), [this, id = asset->id()](const StreamedAsset*) {
                betweenTicks([this, id] { scheduler_.remove(id); });
                --assetCount_;
            }};
}

std::shared_ptr<Streamer::Client> Streamer::keepCoarsest(std::uint64_t asset, const Job& job) {
    const auto client = std::make_shared<Client>(*this);
    client->submit({.assets = {{asset, {.wantsCoarsest = true}}}});
    client->waitUntilSettled(job);
    // From here on the asset ranks below what views see, as for any asset that a live view may turn to.
    client->submit({.assets = {{asset, {}}}, .isLive = true});
    return client;
}

bool Streamer::evictIdleLinked() {
    if (!hasAssets())
        return false;
    // The views' last requests may not have been planned for yet.
    if (std::unique_lock lock(inbox_); !cache_.hasEmbeddedFrame()) {
        const std::uint64_t wakes = ++wakes_;
        newsCame_.notify_one();
        answered_.wait_for(lock, kCancellationPoll * 50,
                           [&] { return answeredWakes_ >= wakes || breakdown_; });
    }
    const auto evicts = std::make_shared<std::atomic<bool>>();
    betweenTicks([this, evicts] { *evicts = scheduler_.evictIdleLinked(); });
    if (*evicts)
        cache_.waitForFrames();
    return *evicts;
}

void Streamer::shrinkCache(const std::function<std::uint64_t()>& toBytes) {
    ++shrinksToCome_;
    betweenTicks([this, toBytes] {
        try {
            scheduler_.shrinkCacheTo(toBytes());
        } catch (...) {
            breakDown();
        }
        revision_ = scheduler_.revision();
        --shrinksToCome_;
    });
    cache_.waitForFrames();
    wake();
}

void Streamer::makeRoom(std::uint64_t bytes, std::uint64_t keep) {
    const std::uint64_t lacking = ledger_.shortfall(bytes);
    if (lacking > 0 && cache_.bytes() > keep)
        shrinkCache([=, this] { return std::max(keep, cache_.bytes() - std::min(lacking, cache_.bytes())); });
}

void Streamer::relieve(double share) {
    if (!hasAssets())
        return;
    shrinkCache([=, this] {
        pressedUntil_ = Clock::now() + kPressureTime;
        return pressedBytes_ =
                   std::max(static_cast<std::uint64_t>(share * static_cast<double>(cache_.bytes())),
                            std::min(ledger_.ceiling() / kFreeDivisor, kLeastPressedBytes));
    });
}

std::vector<Error> Streamer::takeFailures() {
    const std::scoped_lock lock(inbox_);
    return std::exchange(failures_, {});
}

Streamer::Status Streamer::statusOf(const Slot& slot) const {
    if (breakdown_)
        return {{.failure = breakdown_}};
    const bool isAnswered = slot.answered == slot.requests;
    return {slot.status, isAnswered,
            isAnswered && answeredWakes_ == wakes_ && slot.status.stats.pendingBytes == 0};
}

std::uint64_t Streamer::cacheLimit(Clock::time_point now) const {
    const std::uint64_t unused = ledger_.available();
    const std::uint64_t cache = cache_.bytes();
    const std::uint64_t keptFree =
        std::min(ledger_.ceiling() / kFreeDivisor, unused / 4 + cache / 4) + reservedBytes_;
    return std::min({mostCacheBytes_, now < pressedUntil_ ? pressedBytes_ : UINT64_MAX,
                     cache + (unused - std::min(unused, keptFree))});
}

void Streamer::take(Tick& tick) {
    for (const std::shared_ptr<Slot>& slot : slots_)
        tick.views.push_back({slot, slot->requests});
    tick.finished = std::exchange(finished_, {});
    tick.changes = std::exchange(changes_, {});
    tick.requestsChanged = std::exchange(requestsChanged_, false);
    tick.frame = frame_;
    tick.wakes = wakes_;
}

void Streamer::work(Tick& tick) {
    std::vector<std::shared_ptr<void>> released;
    const std::scoped_lock lock(scheduling_);
    for (const std::function<void()>& change : tick.changes)
        change();
    const Clock::time_point now = Clock::now();
    if (tick.requestsChanged) {
        scheduler_.beginRequests(tick.frame);
        for (const Tick::View& view : tick.views)
            view.slot->decoded = scheduler_.addRequests(*view.requests);
    }
    for (const std::shared_ptr<Batch>& batch : std::exchange(tick.finished, {}))
        scheduler_.receive(batch, now);
    for (const std::shared_ptr<Batch>& batch :
         scheduler_.advance(cacheLimit(now), ledger_.ceiling() / kIdleDivisor, now)) {
        workers_->add([this, batch](const Workers::IsClosing& isClosing) {
            batch->run(isClosing, bytesRead_);
            const std::scoped_lock ending(inbox_);
            finished_.push_back(batch);
            newsCame_.notify_one();
        });
    }
    revision_ = scheduler_.revision();
    arrivals_ = scheduler_.arrivals();
    for (Tick::View& view : tick.views)
        view.status = scheduler_.statusOf(view.slot->decoded);
    tick.failures = scheduler_.takeFailures();
    released = scheduler_.takeReleased();
    tick.next = scheduler_.nextDeadline(Clock::now());
    if (now < pressedUntil_)
        tick.next = std::min(tick.next.value_or(pressedUntil_), pressedUntil_);
}

void Streamer::answer(Tick& tick) {
    for (Tick::View& view : tick.views) {
        view.slot->answered = view.requests;
        view.slot->status = std::move(view.status);
    }
    failures_.insert(failures_.end(), tick.failures.begin(), tick.failures.end());
    answeredWakes_ = tick.wakes;
}

void Streamer::run() {
    std::unique_lock lock(inbox_);
    const auto hasNews = [&] {
        return isClosing_ || requestsChanged_ || !finished_.empty() || wakes_ != answeredWakes_;
    };
    while (!isClosing_) {
        Tick tick;
        take(tick);
        lock.unlock();
        try {
            work(tick);
        } catch (...) {
            breakDown();
            return;
        }
        lock.lock();
        answer(tick);
        answered_.notify_all();
        if (tick.next)
            newsCame_.wait_until(lock, *tick.next, hasNews);
        else
            newsCame_.wait(lock, hasNews);
    }
}

} // namespace stipple::inline stream
