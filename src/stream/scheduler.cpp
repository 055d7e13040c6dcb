#include "stream/scheduler.hpp"

#include "core/current_error.hpp"

#include <algorithm>

namespace stipple::inline stream {
namespace {

using namespace std::chrono_literals;

/// A batch that is under way cannot be overtaken, so beyond enough to keep every thread busy only small
/// batches are sent.
constexpr std::uint64_t kQueuedBytes = 16 << 20;
constexpr std::size_t kMostBatches = 256;

/// Loading a linked asset takes all cores, and may wait for batches of its own, which need a thread each.
constexpr std::ptrdiff_t kMostLinkedLoads = 3;

/// Detail waits for the first complete picture of an asset, unless that makes no headway for this long.
constexpr auto kOpeningPatience = 2s;

/// Plans leave this share of the cache free, for gaps and for levels that are moved as they grow.
constexpr std::uint64_t kSlackDivisor = 32;

constexpr auto kFirstPause = 1s;
constexpr auto kLongestPause = 16s;
constexpr auto kRelapseTime = 60s;

/// The scheduler pauses this long between attempts to store something while frames hold the room for it.
constexpr auto kRoomPause = 2ms;

/// At most this many failures are reported for one asset.
constexpr std::size_t kMostMessages = 32;

/// Tells the views whether a node's content has failed.
void setTableOf(const Part& part, std::uint64_t mark) {
    if (part.kind == Part::Kind::content || part.kind == Part::Kind::linkedAsset)
        part.page->setTable(part.index, mark);
}

bool isInCache(const Part& part) {
    return part.kind == Part::Kind::chunk || part.kind == Part::Kind::content;
}

/// A page outlives its eviction while any of its nodes is resident, and a second copy would not know of
/// those.
void adoptLiveLink(PartState& state) {
    if (isInCache(state.part) || state.held > 0 || state.isBusy)
        return;
    state.link = state.page->link(state.part.index);
    state.held = state.link ? 1 : 0;
}

bool loadsLinked(const std::shared_ptr<Batch>& batch) {
    return !batch->slices.empty() && batch->slices.front().part.kind == Part::Kind::linkedAsset;
}

} // namespace

/// Decides which loads of a clip that a live view plays may start in one turn.
class Scheduler::Pacing {
public:
    Pacing(Entry& entry, std::span<const std::shared_ptr<Batch>> underWay)
        : isPlayed_(entry.residency.isLive && entry.asset->source()->facts().clip),
          latency_(static_cast<float>(entry.throttle.latency())), window_(entry.throttle.window()) {
        if (!isPlayed_)
            return;
        for (const std::shared_ptr<Batch>& batch : underWay)
            bytes_ += batch->asset == entry.asset->id() ? batch->bytes : 0;
        isLate_ = std::ranges::any_of(entry.residency.parts(), [](const PartState& state) {
            return state.isCoarsest && state.wanted > 0 && state.granted > state.held &&
                   state.showing.dueIn == 0;
        });
    }

    /// The scheduler asks about the loads in order of urgency.
    bool admits(const PartState& state, std::uint64_t bytes) {
        constexpr float kLeastLead = 0.1F;
        if (!isPlayed_)
            return true;
        const auto [dueIn, lasts, expires] = state.showing;
        // After a seek the link goes to the first coarse picture that can still come in time.
        if (isLate_ && !(state.isCoarsest && dueIn <= kLeastLead + 2 * latency_))
            return false;
        const float lead = std::min(1.5F * latency_, 0.9F * kCoarseSecondsAhead);
        if (!state.isCheapCoarsest() && (bytes_ >= window_ || (expires && dueIn + lasts < lead)))
            return false;
        bytes_ += bytes;
        return true;
    }

private:
    bool isPlayed_;
    bool isLate_ = false;
    float latency_;
    std::uint64_t window_;
    std::uint64_t bytes_ = 0;
};

void Batch::run(const std::function<bool()>& isClosing, std::atomic<std::uint64_t>& bytesRead) {
    Job::run({.isCancelled = [&] { return isCancelled || isClosing(); }}, [&](const Job& job) {
        job.addReadsTo(bytesRead);
        try {
            job.throwIfCancelled();
            if (slices.empty())
                foundNewFile = source->reopen(job);
            else
                deliveries = source->fetch(slices, job);
        } catch (...) {
            failure = currentError();
        }
    });
}

void Scheduler::add(const std::shared_ptr<StreamedAsset>& asset) {
    entries_[asset->id()] = std::make_shared<Entry>(asset);
}

void Scheduler::remove(std::uint64_t asset) {
    released_.push_back(std::move(entries_.extract(asset).mapped()));
    wastedBytes_ = 0;
    cancelUnwantedBatches();
}

void Scheduler::beginRequests(std::uint32_t frame) {
    for (const auto& [id, entry] : entries_)
        entry->residency.beginRequests(frame);
    wastedBytes_ -= wastedBytes_ / 256;
    eviction_ = Eviction::leastBenefit;
}

Scheduler::Requests Scheduler::addRequests(const ViewRequests& view) {
    eviction_ = std::max(eviction_, view.eviction);
    Requests all;
    for (const auto& [id, own] : view.assets) {
        const auto found = entries_.find(id);
        if (found == entries_.end())
            continue;
        Residency& residency = found->second->residency;
        if (own.ray)
            residency.rays.push_back(*own.ray);
        residency.isLive |= view.isLive;
        std::vector<Request>& requests = all[id] = own.requests;
        for (const std::shared_ptr<const LookAhead>& ahead : own.ahead)
            requests.insert(requests.end(), ahead->requests.begin(), ahead->requests.end());
        if (own.wantsCoarsest)
            for (const Part& part : residency.catalogue.coarsestParts())
                requests.push_back({.part = part, .isCoarsest = true, .log2Pixels = -32});
    }
    for (const ChunkDemands::Run& run : view.chunks.runs)
        if (const auto found = entries_.find(run.asset); found != entries_.end())
            for (std::uint32_t i = 0; i < run.count; ++i)
                if (const std::optional<Request> request = found->second->asset->requestOf(
                        run.firstChunk + i, view.chunks.demands[run.firstDemand + i]))
                    all[run.asset].push_back(*request);
    for (const auto& [id, requests] : all)
        for (Residency& residency = entries_.at(id)->residency; const Request& request : requests)
            adoptLiveLink(residency.add(request));
    return all;
}

void Scheduler::evict(Entry& entry, PartState& state, int keptSteps) {
    // The steps that are on their way are dropped too, since they would have nothing to add to.
    state.coming = 0;
    if (state.held <= keptSteps)
        return;
    if (isInCache(state.part))
        entry.asset->evict(state.part, keptSteps);
    else
        released_.push_back(std::move(state.link));
    const Catalogue& catalogue = entry.residency.catalogue;
    const std::uint64_t bytes =
        catalogue.bytesOf(state.part, state.held) - catalogue.bytesOf(state.part, keptSteps);
    state.held = static_cast<std::uint8_t>(keptSteps);
    entry.asset->splatBytes -= bytes;
    totals_.evictedBytes += bytes;
    revision_ += state.wanted > 0 || state.isShown;
}

void Scheduler::markFailed(Entry& entry, const Slice& slice, const Error& error, Clock::time_point now) {
    PartState& state = entry.residency.stateOf(slice.part);
    evict(entry, state, slice.firstStep);
    state.failedStep = static_cast<std::uint8_t>(slice.firstStep);
    setTableOf(slice.part, NodePage::kFailed);
    ++revision_;
    entry.failures.insert_or_assign(slice.part.id, error);
    if (entry.told.size() < kMostMessages && entry.told.insert(error.what()).second)
        newFailures_.push_back(error);
    if (!entry.retryAt) {
        // A fault that comes back soon is the same outage, and any other starts afresh.
        const bool isRelapse = entry.retriedAt && now < *entry.retriedAt + kRelapseTime;
        entry.pause = isRelapse ? std::min<Clock::duration>(2 * entry.pause, kLongestPause) : kFirstPause;
        entry.retryAt = now + entry.pause;
    }
}

/// Corrupt parts are retried only if the file has been replaced.
void Scheduler::retry(Entry& entry, const Batch& batch, Clock::time_point now) {
    if (!batch.failure) {
        std::erase_if(entry.failures, [&](const auto& failure) {
            const bool mayPass = batch.foundNewFile || failure.second.kind() != ErrorKind::corrupt;
            if (mayPass) {
                PartState& state = *entry.residency.find(failure.first);
                state.failedStep = PartState::kNotFailed;
                setTableOf(state.part, NodePage::kAbsent);
                ++revision_;
            }
            return mayPass;
        });
    }
    entry.retryAt.reset();
    entry.retriedAt = now;
    if (!entry.failures.empty()) {
        entry.pause = std::min<Clock::duration>(2 * entry.pause, kLongestPause);
        entry.retryAt = now + entry.pause;
    }
}

void Scheduler::receive(const std::shared_ptr<Batch>& batch, Clock::time_point now) {
    std::erase(underWay_, batch);
    released_.push_back(batch);
    const auto found = entries_.find(batch->asset);
    if (found == entries_.end())
        return;
    Entry& entry = *found->second;
    if (batch->slices.empty())
        retry(entry, *batch, now);
    const double seconds = std::chrono::duration<double>(now - batch->sentAt).count();
    if (batch->failure && batch->failure->kind() == ErrorKind::cancelled && !batch->slices.empty())
        entry.throttle.noteGivingUp(batch->deliveredBefore, seconds);
    else if (!batch->failure && !batch->slices.empty())
        entry.throttle.noteArrival(batch->bytes, batch->deliveredBefore, seconds);
    if (batch->failure)
        for (const Slice& slice : batch->slices)
            batch->deliveries.push_back({.slice = slice, .failure = batch->failure});
    for (Delivery& delivery : batch->deliveries) {
        if (!delivery.failure) {
            entry.arrived.push_back(std::move(delivery));
            continue;
        }
        PartState& state = entry.residency.stateOf(delivery.slice.part);
        state.isBusy = false;
        state.coming = 0;
        if (delivery.failure->kind() != ErrorKind::cancelled)
            markFailed(entry, delivery.slice, *delivery.failure, now);
    }
    entry.asset->failures = entry.failures.size();
    cache_.commit();
}

/// Returns false if something found no room.
bool Scheduler::store(Entry& entry, std::uint64_t cacheLimit) {
    const Catalogue& catalogue = entry.residency.catalogue;
    std::erase_if(entry.arrived, [&](const Delivery& delivery) {
        const auto& [part, firstStep, endStep] = delivery.slice;
        PartState& state = entry.residency.stateOf(part);
        if (state.coming == endStep) {
            if (isInCache(part) && !entry.asset->store(delivery, cacheLimit))
                return false;
            if (!isInCache(part))
                part.page->setLink(part.index, state.link = delivery.link);
            revision_ += state.wanted > 0;
            arrivals_ += state.wanted > 0 && firstStep == 0 && part.kind == Part::Kind::chunk;
            state.held = std::exchange(state.coming, 0);
            entry.asset->splatBytes += catalogue.bytesOf(part, endStep) - catalogue.bytesOf(part, firstStep);
        } else if (delivery.link) {
            released_.push_back(delivery.link);
        }
        state.isBusy = false;
        return true;
    });
    return entry.arrived.empty();
}

void Scheduler::followOpening(Entry& entry, Clock::time_point now) {
    // Every moment of a clip needs a first picture of its own, so Pacing handles clips instead.
    if (entry.hasOpened || entry.asset->source()->facts().clip)
        return;
    const auto empty =
        static_cast<std::size_t>(std::ranges::count_if(entry.residency.parts(), [](const PartState& state) {
            return state.isCoarsest && state.wanted > 0 && state.granted > 0 && state.held == 0;
        }));
    if (std::exchange(entry.emptyParts, empty) != empty)
        entry.opensUntil = now + kOpeningPatience;
    if (entry.opensUntil && (empty == 0 || *entry.opensUntil <= now)) {
        entry.hasOpened = true;
        entry.opensUntil.reset();
    }
}

void Scheduler::cancelUnwantedBatches() {
    for (const std::shared_ptr<Batch>& batch : underWay_) {
        const auto found = entries_.find(batch->asset);
        const auto isWanted = [&](const Slice& slice) {
            const PartState& state = *found->second->residency.find(slice.part.id);
            return state.coming > 0 && state.granted > slice.firstStep;
        };
        if (found == entries_.end() ||
            (!batch->slices.empty() && std::ranges::none_of(batch->slices, isWanted)))
            batch->isCancelled = true;
    }
}

/// The most urgent loads start batches, and the others join them where they can.
std::vector<std::shared_ptr<Batch>> Scheduler::groupIntoBatches(std::span<const Plan::Move> loads,
                                                                std::span<Entry* const> entries) const {
    std::map<std::pair<std::uint32_t, std::uint64_t>, Batch*> byNumber;
    std::vector<std::shared_ptr<Batch>> batches;
    std::vector<Pacing> pacings;
    for (Entry* entry : entries)
        pacings.emplace_back(*entry, underWay_);
    for (const auto& [asset, id, steps] : loads) {
        const Entry& entry = *entries[asset];
        const PartState& state = *entry.residency.find(id);
        const StreamSource& source = *entry.asset->source();
        if (state.isBusy || !pacings[asset].admits(state, source.bytesOf(state.part, steps)))
            continue;
        const std::pair number(asset, source.batchOf(state.part, state.held));
        auto found = byNumber.find(number);
        if (found == byNumber.end()) {
            const bool mustWait = entry.opensUntil && !(state.isCoarsest && state.held == 0);
            if (mustWait || underWay_.size() + batches.size() >= kMostBatches)
                continue;
            batches.push_back(std::make_shared<Batch>(entry.asset->id(), entry.asset->source()));
            found = byNumber.emplace(number, batches.back().get()).first;
        }
        Slice slice{state.part, state.held, state.held + 1};
        while (slice.endStep < steps && source.batchOf(state.part, slice.endStep) == number.second)
            ++slice.endStep;
        Batch& batch = *found->second;
        batch.slices.push_back(slice);
        batch.pages.push_back(state.page);
        batch.bytes +=
            source.bytesOf(slice.part, slice.endStep) - source.bytesOf(slice.part, slice.firstStep);
    }
    return batches;
}

/// Puts as many of the batches under way as memory and threads allow, and returns those.
std::vector<std::shared_ptr<Batch>> Scheduler::send(std::vector<std::shared_ptr<Batch>> batches,
                                                    Clock::time_point now) {
    std::uint64_t bytes = 0;
    for (const std::shared_ptr<Batch>& batch : underWay_)
        bytes += batch->bytes;
    for (const auto& [id, entry] : entries_)
        for (const Delivery& delivery : entry->arrived)
            bytes += delivery.records.size() + delivery.sh.size();

    std::vector<std::shared_ptr<Batch>> sent;
    for (std::shared_ptr<Batch>& batch : batches) {
        if (loadsLinked(batch) && std::ranges::count_if(underWay_, loadsLinked) == kMostLinkedLoads)
            continue;
        const bool isExtra = underWay_.size() >= usualBatches_;
        if (bytes > 0 && bytes + batch->bytes > (isExtra ? std::min(kQueuedBytes, hostBytes_) : hostBytes_))
            break;
        bytes += batch->bytes;
        Entry& entry = *entries_.at(batch->asset);
        batch->sentAt = now;
        batch->deliveredBefore = entry.throttle.delivered();
        for (const Slice& slice : batch->slices) {
            PartState& state = entry.residency.stateOf(slice.part);
            state.coming = static_cast<std::uint8_t>(slice.endStep);
            state.isBusy = true;
        }
        sent.push_back(underWay_.emplace_back(std::move(batch)));
    }
    return sent;
}

std::vector<std::shared_ptr<Batch>> Scheduler::advance(std::uint64_t cacheLimit, std::uint64_t idleLimit,
                                                       Clock::time_point now) {
    std::vector<Entry*> entries;
    std::vector<Residency*> residencies;
    const bool roomMayCome = cache_.reclaim();
    waitsForRoom_ = false;
    for (const auto& [id, entry] : entries_) {
        entries.push_back(entry.get());
        residencies.push_back(&entry->residency);
        waitsForRoom_ = !store(*entry, cacheLimit) || waitsForRoom_;
    }
    cache_.commit();
    const std::uint64_t size = std::max(cacheLimit, cache_.bytes());
    if (waitsForRoom_ && !roomMayCome)
        wastedBytes_ += size / kSlackDivisor / 2 + 1;
    totals_.capacity = size - std::min(size, size / kSlackDivisor + wastedBytes_);

    const Plan plan = planResidency(residencies, {totals_.capacity, idleLimit, eviction_});
    for (const auto& [asset, id, steps] : plan.evictions)
        evict(*entries[asset], *residencies[asset]->find(id), steps);
    cache_.commit();
    cancelUnwantedBatches();

    for (Entry* entry : entries)
        followOpening(*entry, now);
    std::vector<std::shared_ptr<Batch>> batches = send(groupIntoBatches(plan.loads, entries), now);
    for (Entry* entry : entries) {
        entry->residency.forgetUnused();
        if (entry->retryAt && *entry->retryAt <= now) {
            entry->retryAt = Clock::time_point::max();
            batches.push_back(
                underWay_.emplace_back(std::make_shared<Batch>(entry->asset->id(), entry->asset->source())));
        }
    }
    totals_.fetches += batches.size();
    return batches;
}

std::optional<Scheduler::Clock::time_point> Scheduler::nextDeadline(Clock::time_point now) const {
    Clock::time_point next = waitsForRoom_ ? now + kRoomPause : Clock::time_point::max();
    for (const auto& [id, entry] : entries_)
        next = std::min({next, entry->retryAt.value_or(next), entry->opensUntil.value_or(next)});
    return next < Clock::time_point::max() ? std::optional(next) : std::nullopt;
}

void Scheduler::shrinkCacheTo(std::uint64_t bytes) {
    if (!cache_.closeAbove(bytes))
        return;
    for (const auto& [id, entry] : entries_)
        for (PartState& state : entry->residency.parts())
            if (state.held > 0 && isInCache(state.part))
                if (const int steps = entry->asset->stepsInOpenBlocks(state.part); steps < state.held)
                    evict(*entry, state, steps);
    cache_.commit();
    wastedBytes_ = 0;
}

bool Scheduler::evictIdleLinked() {
    const std::size_t before = released_.size();
    for (const auto& [id, entry] : entries_)
        for (PartState& state : entry->residency.parts())
            if (state.part.kind == Part::Kind::linkedAsset && state.granted == 0 && !state.isShown &&
                entry->residency.catalogue.linkedBytesOf(state.part) > 0)
                evict(*entry, state, 0);
    return released_.size() > before;
}

Scheduler::Status Scheduler::statusOf(const Requests& requests) const {
    Status status{totals_};
    std::optional<glm::vec2> buffered;
    for (const auto& [id, entry] : entries_) {
        status.stats.heldBytes += entry->asset->splatBytes;
        status.stats.failedParts += entry->failures.size();
        const auto own = requests.find(id);
        if (own == requests.end())
            continue;
        const StreamSource& source = *entry->asset->source();
        if (source.facts().clip && entry->residency.isLive)
            buffered = buffered.value_or(glm::vec2(kCoarseSecondsAhead, kDetailSecondsAhead));
        std::uint64_t denied = 0;
        std::uint64_t deniedCoarsest = 0;
        for (const Request& request : own->second) {
            const PartState* const state = entry->residency.find(request.part.id);
            if (request.need == Need::shown || !state || state->held >= request.steps)
                continue;
            const auto bytesBeyond = [&](int first, int end) {
                return source.bytesOf(request.part, std::max(first, end)) -
                       source.bytesOf(request.part, first);
            };
            // What takes nothing of the cache must be waited for all the same.
            status.stats.pendingBytes += bytesBeyond(state->held, state->granted) +
                                         (!isInCache(request.part) && state->granted > 0 ? 1 : 0);
            const bool hasFailed = state->failedStep < request.steps;
            if (buffered && source.facts().clip && request.need != Need::nearby)
                buffered =
                    glm::min(*buffered, glm::vec2(request.isCoarsest ? request.showing.dueIn : INFINITY,
                                                  request.showing.dueIn));
            if (request.isCoarsest && state->held == 0 && request.need != Need::ahead) {
                ++status.stats.emptyParts;
                deniedCoarsest += state->granted == 0 && !hasFailed ? bytesBeyond(0, 1) : 0;
            }
            if (request.need != Need::drawn)
                continue;
            ++status.stats.shortParts;
            if (!hasFailed)
                denied += bytesBeyond(std::max(state->held, state->granted), request.steps);
            else if (!status.failure)
                status.failure = entry->failures.at(request.part.id);
        }
        const std::uint64_t splatBytes = source.facts().recordBytes() + source.facts().shBytes();
        status.stats.deniedBytes += denied;
        status.deniedSplats += (denied + splatBytes - 1) / splatBytes;
        status.deniedCoarsestSplats += (deniedCoarsest + splatBytes - 1) / splatBytes;
    }
    status.stats.bufferedSeconds = buffered ? buffered->x : 0;
    status.stats.detailedSeconds = buffered ? buffered->y : 0;
    return status;
}

} // namespace stipple::inline stream
