#include "scene/streamer.hpp"

#include "io/memory.hpp"
#include "scene/current_error.hpp"

namespace stipple::inline scene {
namespace {

using namespace std::chrono_literals;

/// They mostly wait. Twice as many trips are sent, so that none waits for the next turn as well.
constexpr std::size_t kFetchThreads = 8;

/// The cache leaves this share of the ceiling free, for views to grow into at once, if it can spare that.
constexpr std::uint64_t kFreeDivisor = 16;

/// Under pressure it keeps as much as that, up to this, so that there is still a coarse picture.
constexpr std::uint64_t kLeastPressedBytes = 32 << 20;

constexpr auto kPressureTime = 10s;
constexpr auto kCancellationPoll = 20ms;

bool wantTheSame(const Wishlist& a, const Wishlist& b) {
    const auto assetOf = [](const auto& gaze) { return gaze.first; };
    return a.isLive == b.isLive && a.evictFarthest == b.evictFarthest && a.runs == b.runs &&
           a.demands == b.demands && std::ranges::equal(a.gazes, b.gazes, {}, assetOf, assetOf);
}

} // namespace

/// What the scheduling thread takes from the inbox, and puts back.
struct Streamer::Turn {
    struct View {
        std::shared_ptr<Slot> slot;
        std::shared_ptr<const Wishlist> wishlist;
        Scheduler::Standing standing;
    };

    std::vector<View> views;
    std::vector<std::shared_ptr<Trip>> finished;
    std::vector<std::function<void()>> changes;
    bool wishesChanged = false;
    std::uint32_t frame = 0;
    std::uint64_t stirs = 0;

    std::vector<Error> failures;
    std::optional<Clock::time_point> next;
};

Streamer::Client::Client(Streamer& streamer) : streamer_(streamer), slot_(std::make_shared<Slot>()) {
    const std::scoped_lock lock(streamer_.inbox_);
    slot_->wishlist = slot_->answered = std::make_shared<Wishlist>();
    streamer_.slots_.push_back(slot_);
}

Streamer::Client::~Client() {
    const std::scoped_lock lock(streamer_.inbox_);
    std::erase(streamer_.slots_, slot_);
    streamer_.wishesChanged_ = true;
    streamer_.newsCame_.notify_one();
}

Streamer::Status Streamer::Client::wish(Wishlist wishlist) {
    // Only this thread changes it.
    const bool differs = !wantTheSame(wishlist, *slot_->wishlist);
    const std::scoped_lock lock(streamer_.inbox_);
    // Time passes as the busiest view draws.
    slot_->frame = slot_->frame == streamer_.frame_ ? ++streamer_.frame_ : streamer_.frame_;
    if (differs) {
        slot_->wishlist = std::make_shared<Wishlist>(std::move(wishlist));
        streamer_.wishesChanged_ = true;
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
    streamer_.stir();
}

Streamer::Streamer(gpu::Device& device, Ledger& ledger, Pool& pool, std::uint64_t hostBytes,
                   std::atomic<std::uint64_t>& bytesRead)
    : ledger_(ledger), pool_(pool), bytesRead_(bytesRead),
      // Without a ceiling, the memory of a software driver is all that the host has.
      mostCacheBytes_(ledger.ceiling() == UINT64_MAX ? freeMemory() / 2 : UINT64_MAX),
      scheduler_(device, pool, hostBytes, 2 * kFetchThreads), workers_(kFetchThreads) {}

Streamer::~Streamer() {
    {
        const std::scoped_lock lock(inbox_);
        isClosing_ = true;
    }
    newsCame_.notify_one();
    if (thread_.joinable())
        thread_.join();
}

void Streamer::breakDown() {
    pool_.freezeCache();
    const std::scoped_lock lock(inbox_);
    if (!breakdown_)
        failures_.push_back(breakdown_.emplace(currentError()));
}

void Streamer::stir() {
    const std::scoped_lock lock(inbox_);
    ++stirs_;
    newsCame_.notify_one();
}

void Streamer::betweenTurns(std::function<void()> change) {
    if (pool_.isHostsThread()) {
        const std::scoped_lock lock(inbox_);
        changes_.push_back(std::move(change));
    } else {
        const std::scoped_lock lock(scheduling_);
        change();
    }
    stir();
}

std::shared_ptr<const StreamedAsset> Streamer::adopt(const std::shared_ptr<StreamedAsset>& asset) {
    {
        const std::scoped_lock lock(scheduling_);
        if (!thread_.joinable())
            thread_ = std::thread([this] { run(); });
        scheduler_.add(asset);
        ++assetCount_;
    }
    return {asset.get(), [this, id = asset->id()](const StreamedAsset*) {
                betweenTurns([this, id] { scheduler_.remove(id); });
                --assetCount_;
            }};
}

void Streamer::shrinkCache(const std::function<std::uint64_t()>& toBytes) {
    ++shrinksToCome_;
    betweenTurns([this, toBytes] {
        try {
            scheduler_.shrinkCacheTo(toBytes());
        } catch (...) {
            breakDown();
        }
        revision_ = scheduler_.revision();
        --shrinksToCome_;
    });
    pool_.waitForFrames();
    stir();
}

void Streamer::makeRoom(std::uint64_t bytes, std::uint64_t keep) {
    const std::uint64_t lacking = ledger_.shortfall(bytes);
    if (lacking > 0 && pool_.cacheBytes() > keep)
        shrinkCache(
            [=, this] { return std::max(keep, pool_.cacheBytes() - std::min(lacking, pool_.cacheBytes())); });
}

void Streamer::relieve(double share) {
    if (!hasAssets())
        return;
    shrinkCache([=, this] {
        pressedUntil_ = Clock::now() + kPressureTime;
        return pressedBytes_ =
                   std::max(static_cast<std::uint64_t>(share * static_cast<double>(pool_.cacheBytes())),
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
    const bool isAnswered = slot.answered == slot.wishlist;
    return {slot.standing, isAnswered,
            isAnswered && answeredStirs_ == stirs_ && slot.standing.stats.pendingBytes == 0};
}

std::uint64_t Streamer::cacheLimit(Clock::time_point now) const {
    const std::uint64_t unused = ledger_.available();
    const std::uint64_t cache = pool_.cacheBytes();
    const std::uint64_t keptFree =
        std::min(ledger_.ceiling() / kFreeDivisor, unused / 4 + cache / 4) + reservedBytes_;
    return std::min({mostCacheBytes_, now < pressedUntil_ ? pressedBytes_ : UINT64_MAX,
                     cache + (unused - std::min(unused, keptFree))});
}

void Streamer::take(Turn& turn) {
    for (const std::shared_ptr<Slot>& slot : slots_)
        turn.views.push_back({slot, slot->wishlist});
    turn.finished = std::exchange(finished_, {});
    turn.changes = std::exchange(changes_, {});
    turn.wishesChanged = std::exchange(wishesChanged_, false);
    turn.frame = frame_;
    turn.stirs = stirs_;
}

void Streamer::work(Turn& turn) {
    const std::scoped_lock lock(scheduling_);
    for (const std::function<void()>& change : turn.changes)
        change();
    const Clock::time_point now = Clock::now();
    if (turn.wishesChanged) {
        scheduler_.beginWishes(turn.frame);
        for (const Turn::View& view : turn.views)
            view.slot->wishes = scheduler_.addWishes(*view.wishlist);
    }
    for (const std::shared_ptr<Trip>& trip : std::exchange(turn.finished, {}))
        scheduler_.receive(trip, now);
    for (const std::shared_ptr<Trip>& trip : scheduler_.advance(cacheLimit(now), now)) {
        workers_.add([this, trip](const Workers::IsClosing& isClosing) {
            trip->run(isClosing, bytesRead_);
            const std::scoped_lock ending(inbox_);
            finished_.push_back(trip);
            newsCame_.notify_one();
        });
    }
    revision_ = scheduler_.revision();
    arrivals_ = scheduler_.arrivals();
    for (Turn::View& view : turn.views)
        view.standing = scheduler_.standingOf(view.slot->wishes);
    turn.failures = scheduler_.takeFailures();
    turn.next = scheduler_.nextTurn(Clock::now());
    if (now < pressedUntil_)
        turn.next = std::min(turn.next.value_or(pressedUntil_), pressedUntil_);
}

void Streamer::answer(Turn& turn) {
    for (Turn::View& view : turn.views) {
        view.slot->answered = view.wishlist;
        view.slot->standing = std::move(view.standing);
    }
    failures_.insert(failures_.end(), turn.failures.begin(), turn.failures.end());
    answeredStirs_ = turn.stirs;
}

void Streamer::run() {
    std::unique_lock lock(inbox_);
    const auto hasNews = [&] {
        return isClosing_ || wishesChanged_ || !finished_.empty() || stirs_ != answeredStirs_;
    };
    while (!isClosing_) {
        Turn turn;
        take(turn);
        lock.unlock();
        try {
            work(turn);
        } catch (...) {
            breakDown();
            return;
        }
        lock.lock();
        answer(turn);
        answered_.notify_all();
        if (turn.next)
            newsCame_.wait_until(lock, *turn.next, hasNews);
        else
            newsCame_.wait(lock, hasNews);
    }
}

} // namespace stipple::inline scene
