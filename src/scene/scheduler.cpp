#include "scene/scheduler.hpp"

#include "scene/current_error.hpp"

#include <algorithm>

namespace stipple::inline scene {
namespace {

using namespace std::chrono_literals;

/// A run of uploads keeps frames off the queue, so it is no larger than this and one delivery.
constexpr std::uint64_t kUploadBytes = 8 << 20;

/// There each run waits for a frame, and a frame takes far longer.
constexpr std::uint64_t kSoftwareUploadBytes = 64 << 20;

/// What is under way cannot be overtaken, so beyond enough to keep every thread busy only small trips are
/// sent.
constexpr std::uint64_t kQueuedBytes = 16 << 20;
constexpr std::size_t kMostTrips = 256;

/// Detail waits for the first complete picture of an asset, unless that makes no headway for this long.
constexpr auto kOpeningPatience = 2s;

/// Plans leave this share of the cache free, for gaps and for levels that are moved as they grow.
constexpr std::uint64_t kSlackDivisor = 32;

constexpr auto kFirstPause = 1s;
constexpr auto kLongestPause = 16s;

/// The pause between attempts to store something while frames hold the room for it.
constexpr auto kRoomPause = 2ms;

/// Of one asset.
constexpr std::size_t kMostMessages = 32;

} // namespace

void Trip::run(const std::function<bool()>& isClosing, std::atomic<std::uint64_t>& bytesRead) {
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

Scheduler::Scheduler(gpu::Device& device, Pool& pool, std::uint64_t hostBytes, std::size_t usualTrips)
    : pool_(pool), uploads_(device),
      uploadBytes_(device.traits().isSoftware ? kSoftwareUploadBytes : kUploadBytes), hostBytes_(hostBytes),
      usualTrips_(usualTrips) {}

void Scheduler::add(const std::shared_ptr<StreamedAsset>& asset) {
    entries_.try_emplace(asset->id(), asset);
}

void Scheduler::remove(std::uint64_t asset) {
    entries_.erase(asset);
    wastedBytes_ = 0;
    cancelUnwantedTrips();
}

void Scheduler::beginWishes(std::uint32_t frame) {
    for (auto& [id, entry] : entries_)
        entry.holdings.beginWishes(frame);
    wastedBytes_ -= wastedBytes_ / 256;
    spareValue_ = benefitPerByte;
}

Scheduler::Wishes Scheduler::addWishes(const Wishlist& wishlist) {
    if (wishlist.evictFarthest)
        spareValue_ = nearness;
    for (const auto& [id, gaze] : wishlist.gazes) {
        if (const auto found = entries_.find(id); found != entries_.end()) {
            found->second.holdings.gazes.push_back(gaze);
            found->second.holdings.wantsSurround |= wishlist.isLive;
        }
    }
    Wishes wishes;
    for (const Wishlist::Run& run : wishlist.runs) {
        const auto found = entries_.find(run.asset);
        if (found == entries_.end())
            continue;
        std::vector<Wish>& list = wishes[run.asset];
        for (std::uint32_t i = 0; i < run.count; ++i) {
            const std::uint32_t demand = wishlist.demands[run.firstDemand + i];
            if (Wishlist::needOf(demand) == 0)
                continue;
            const std::uint32_t part = run.firstPart + i;
            list.push_back({{part, found->second.asset->stepsFor(part, Wishlist::needOf(demand))},
                            Wishlist::worthOf(demand)});
            found->second.holdings.add(list.back());
        }
    }
    return wishes;
}

void Scheduler::drop(Entry& entry, const Slice& slice) {
    Holdings::Part& part = entry.holdings.parts[slice.part];
    const Catalogue& catalogue = entry.holdings.catalogue;
    // What is coming would have nothing to add to.
    if (catalogue.isCumulative() || (part.coming & slice.steps) != 0)
        part.coming = 0;
    // Nor would the steps above one that goes.
    const Steps going = catalogue.isCumulative() ? ~stepsBefore(std::countr_zero(slice.steps)) : slice.steps;
    const Slice held{slice.part, going & part.held};
    if (held.steps == 0)
        return;
    entry.asset->drop(held, uploads_);
    part.held &= ~held.steps;
    entry.asset->splatBytes -= catalogue.bytesOf(held);
    totals_.evictedBytes += catalogue.bytesOf(held);
    revision_ += part.wanted != 0;
}

void Scheduler::markFailed(Entry& entry, const Slice& slice, const Error& error, Clock::time_point now) {
    drop(entry, slice);
    entry.holdings.parts[slice.part].failed |= slice.steps;
    entry.failures.insert_or_assign(slice.part, error);
    if (entry.told.size() < kMostMessages && entry.told.insert(error.what()).second)
        newFailures_.push_back(error);
    if (!entry.retryAt) {
        entry.pause = std::clamp<Clock::duration>(2 * entry.pause, kFirstPause, kLongestPause);
        entry.retryAt = now + entry.pause;
    }
}

/// Damage is not read again from the same file.
void Scheduler::retry(Entry& entry, const Trip& trip, Clock::time_point now) {
    if (!trip.failure) {
        std::erase_if(entry.failures, [&](const auto& failure) {
            const bool mayPass = trip.foundNewFile || failure.second.kind() != ErrorKind::corrupt;
            if (mayPass)
                entry.holdings.parts[failure.first].failed = 0;
            return mayPass;
        });
    }
    entry.retryAt.reset();
    if (!entry.failures.empty()) {
        entry.pause = std::min<Clock::duration>(2 * entry.pause, kLongestPause);
        entry.retryAt = now + entry.pause;
    }
}

void Scheduler::receive(const std::shared_ptr<Trip>& trip, Clock::time_point now) {
    std::erase(underWay_, trip);
    const auto found = entries_.find(trip->asset);
    if (found == entries_.end())
        return;
    Entry& entry = found->second;
    if (trip->slices.empty())
        retry(entry, *trip, now);
    if (trip->failure)
        for (const Slice& slice : trip->slices)
            trip->deliveries.push_back({.slice = slice, .failure = trip->failure});
    for (Delivery& delivery : trip->deliveries) {
        if (!delivery.failure) {
            entry.arrived.push_back(std::move(delivery));
            continue;
        }
        entry.isBusy[delivery.slice.part] = false;
        entry.holdings.parts[delivery.slice.part].coming = 0;
        if (delivery.failure->kind() != ErrorKind::cancelled)
            markFailed(entry, delivery.slice, *delivery.failure, now);
    }
    entry.asset->failures = entry.failures.size();
    uploads_.run();
}

/// Returns false if something found no room.
bool Scheduler::store(Entry& entry, std::uint64_t cacheLimit) {
    const auto allocate = [&](std::span<const std::uint64_t> sizes) {
        return pool_.tryAllocate(sizes, cacheLimit);
    };
    std::erase_if(entry.arrived, [&](const Delivery& delivery) {
        Holdings::Part& part = entry.holdings.parts[delivery.slice.part];
        if (part.coming == delivery.slice.steps) {
            if (!entry.asset->store(delivery, allocate, uploads_))
                return false;
            revision_ += part.wanted != 0;
            arrivals_ += part.wanted != 0 && part.held == 0;
            part.held |= std::exchange(part.coming, 0);
            entry.asset->splatBytes += entry.holdings.catalogue.bytesOf(delivery.slice);
        }
        entry.isBusy[delivery.slice.part] = false;
        if (uploads_.stagedBytes() >= std::min(uploadBytes_, hostBytes_))
            uploads_.run();
        return true;
    });
    uploads_.run();
    return entry.arrived.empty();
}

void Scheduler::followOpening(Entry& entry, Clock::time_point now) {
    if (entry.hasOpened)
        return;
    const auto empty =
        static_cast<std::size_t>(std::ranges::count_if(entry.holdings.parts, [](const Holdings::Part& part) {
            return part.wanted != 0 && part.granted != 0 && part.held == 0;
        }));
    if (std::exchange(entry.emptyParts, empty) != empty)
        entry.opensUntil = now + kOpeningPatience;
    if (entry.opensUntil && (empty == 0 || *entry.opensUntil <= now)) {
        entry.hasOpened = true;
        entry.opensUntil.reset();
    }
}

void Scheduler::cancelUnwantedTrips() {
    for (const std::shared_ptr<Trip>& trip : underWay_) {
        const auto found = entries_.find(trip->asset);
        const auto isWanted = [&](const Slice& slice) {
            const Holdings::Part& part = found->second.holdings.parts[slice.part];
            return (part.coming & part.granted) != 0;
        };
        if (found == entries_.end() ||
            (!trip->slices.empty() && std::ranges::none_of(trip->slices, isWanted)))
            trip->isCancelled = true;
    }
}

/// The most urgent loads start trips, and the others join them where they can.
std::vector<std::shared_ptr<Trip>> Scheduler::tripsFor(std::span<const Plan::Move> loads,
                                                       std::span<Entry* const> entries) {
    std::uint64_t bytes = 0;
    for (const std::shared_ptr<Trip>& trip : underWay_)
        bytes += trip->bytes;
    for (const Entry* entry : entries)
        for (const Delivery& delivery : entry->arrived)
            bytes += delivery.records.size() + delivery.sh.size();

    std::map<std::pair<std::uint32_t, std::uint64_t>, std::vector<Slice>> slicesByTrip;
    std::vector<decltype(slicesByTrip)::iterator> byUrgency;
    for (const auto& [asset, missing] : loads) {
        const Entry& entry = *entries[asset];
        if (entry.isBusy[missing.part] || (entry.opensUntil && entry.holdings.parts[missing.part].held != 0))
            continue;
        const StreamSource& source = *entry.asset->source();
        int step = std::countr_zero(missing.steps);
        const std::pair key(asset, source.tripOf(missing.part, step));
        auto trip = slicesByTrip.find(key);
        if (trip == slicesByTrip.end()) {
            if (underWay_.size() + byUrgency.size() >= kMostTrips)
                continue;
            trip = byUrgency.emplace_back(slicesByTrip.try_emplace(key).first);
        }
        while (source.catalogue().isCumulative() && step < finestOf(missing.steps) &&
               source.tripOf(missing.part, step + 1) == key.second)
            ++step;
        trip->second.push_back({missing.part, missing.steps & stepsBefore(step + 1)});
    }

    std::vector<std::shared_ptr<Trip>> trips;
    for (const auto& planned : byUrgency) {
        Entry& entry = *entries[planned->first.first];
        const auto trip = std::make_shared<Trip>(entry.asset->id(), entry.asset->source(), planned->second);
        for (const Slice& slice : trip->slices)
            trip->bytes += entry.holdings.catalogue.bytesOf(slice);
        const bool isExtra = underWay_.size() + trips.size() >= usualTrips_;
        if (bytes > 0 && bytes + trip->bytes > (isExtra ? std::min(kQueuedBytes, hostBytes_) : hostBytes_))
            break;
        bytes += trip->bytes;
        for (const Slice& slice : trip->slices) {
            entry.holdings.parts[slice.part].coming = slice.steps;
            entry.isBusy[slice.part] = true;
        }
        trips.push_back(trip);
    }
    return trips;
}

std::vector<std::shared_ptr<Trip>> Scheduler::advance(std::uint64_t cacheLimit, Clock::time_point now) {
    std::vector<Entry*> entries;
    std::vector<Holdings*> holdings;
    const bool roomMayCome = pool_.hasRetired();
    waitsForRoom_ = false;
    for (auto& [id, entry] : entries_) {
        entries.push_back(&entry);
        holdings.push_back(&entry.holdings);
        waitsForRoom_ = !store(entry, cacheLimit) || waitsForRoom_;
    }
    const std::uint64_t size = std::max(cacheLimit, pool_.cacheBytes());
    if (waitsForRoom_ && !roomMayCome)
        wastedBytes_ += size / kSlackDivisor / 2 + 1;
    totals_.capacity = size - std::min(size, size / kSlackDivisor + wastedBytes_);

    const Plan plan = planResidency(holdings, totals_.capacity, spareValue_);
    for (const Plan::Move& move : plan.drops)
        drop(*entries[move.asset], move.slice);
    uploads_.run();
    cancelUnwantedTrips();

    for (Entry* entry : entries)
        followOpening(*entry, now);
    std::vector<std::shared_ptr<Trip>> trips = tripsFor(plan.loads, entries);
    for (Entry* entry : entries) {
        if (entry->retryAt && *entry->retryAt <= now) {
            entry->retryAt = Clock::time_point::max();
            trips.push_back(std::make_shared<Trip>(entry->asset->id(), entry->asset->source()));
        }
    }
    underWay_.insert(underWay_.end(), trips.begin(), trips.end());
    totals_.fetches += trips.size();
    return trips;
}

std::optional<Scheduler::Clock::time_point> Scheduler::nextTurn(Clock::time_point now) const {
    Clock::time_point next = waitsForRoom_ ? now + kRoomPause : Clock::time_point::max();
    for (const auto& [id, entry] : entries_)
        next = std::min({next, entry.retryAt.value_or(next), entry.opensUntil.value_or(next)});
    return next < Clock::time_point::max() ? std::optional(next) : std::nullopt;
}

void Scheduler::shrinkCacheTo(std::uint64_t bytes) {
    if (!pool_.closeCacheAbove(bytes))
        return;
    for (auto& [id, entry] : entries_)
        for (std::uint32_t part = 0; part < entry.holdings.parts.size(); ++part)
            if (const Steps steps = entry.asset->inClosedBlocks(part); steps != 0)
                drop(entry, {part, steps});
    uploads_.run();
    wastedBytes_ = 0;
}

Scheduler::Standing Scheduler::standingOf(const Wishes& wishes) const {
    Standing standing{totals_};
    for (const auto& [id, entry] : entries_) {
        standing.stats.heldBytes += entry.asset->splatBytes;
        standing.stats.failedParts += entry.failures.size();
        const auto own = wishes.find(id);
        if (own == wishes.end())
            continue;
        const Catalogue& catalogue = entry.holdings.catalogue;
        std::uint64_t denied = 0;
        std::uint64_t deniedFirst = 0;
        for (const auto& [slice, worth] : own->second) {
            const Holdings::Part& part = entry.holdings.parts[slice.part];
            const Steps finest = stepBit(finestOf(slice.steps));
            if ((part.held & finest) != 0)
                continue;
            ++standing.stats.shortParts;
            standing.stats.emptyParts += part.held == 0;
            deniedFirst +=
                (part.granted | part.held | part.failed) == 0 ? catalogue.bytesOf({slice.part, 1}) : 0;
            standing.stats.pendingBytes += catalogue.bytesOf({slice.part, part.granted & ~part.held});
            if ((part.failed & (catalogue.isCumulative() ? slice.steps : finest)) == 0)
                denied +=
                    catalogue.bytesOf({slice.part, slice.steps & ~(part.granted | part.held | part.failed)});
            else if (!standing.failure)
                standing.failure = entry.failures.at(slice.part);
        }
        const std::uint64_t splatBytes = entry.asset->facts().recordBytes() + entry.asset->facts().shBytes();
        standing.stats.deniedBytes += denied;
        standing.deniedSplats += (denied + splatBytes - 1) / splatBytes;
        standing.deniedFirstSplats += (deniedFirst + splatBytes - 1) / splatBytes;
    }
    return standing;
}

} // namespace stipple::inline scene
