#include "scene/asset.hpp"

#include "core/fail.hpp"
#include "io/crc32.hpp"
#include "io/url.hpp"

#include <algorithm>
#include <utility>

namespace stipple::inline scene {
namespace {

/// As many as the bits that say which are resident.
constexpr std::size_t kMaxTiers = 64;

/// Tells a tier from that of another cook, which may have taken its place since the others were loaded.
std::uint32_t fingerprintOf(const AssetFacts& facts) {
    const std::array sizes{static_cast<double>(facts.count), facts.meanSquaredExtent};
    return crc32Of(asBytes(sizes), crc32Of(asBytes(std::array{facts.bounds.min, facts.bounds.max})));
}

} // namespace

void checkTierSet(const TierSet& set, const ReadOptions& options) {
    const std::vector<double>& distances = set.maxDistances;
    if (distances.empty() || distances.size() > kMaxTiers)
        fail(ErrorKind::invalidArgument, "{}: a set has 1 to {} tiers, and a distance for each, not {}",
             set.base, kMaxTiers, distances.size());
    if (!std::ranges::all_of(distances, [](double distance) { return distance >= 0; }) ||
        !std::ranges::is_sorted(distances))
        fail(ErrorKind::invalidArgument, "{}: the distances of tiers cannot be negative or fall", set.base);
    if (options.level != 0)
        fail(ErrorKind::invalidArgument, "{}: a set of tiers has no level {}", set.base, options.level);
}

std::string pathOfTier(const TierSet& set, std::size_t tier) {
    return withEnding(set.base, fmt::format("_lod{}.{}", tier, set.extension));
}

} // namespace stipple::inline scene

namespace stipple {

std::shared_ptr<Asset::State> Asset::State::single(std::shared_ptr<SceneCore> core,
                                                   std::shared_ptr<const GpuAsset> asset) {
    const auto state = std::make_shared<State>(std::move(core));
    Tier& tier = state->tiers_.emplace_back();
    tier.resident = std::move(asset);
    tier.chunkCount = tier.resident->facts().chunkCount;
    state->facts_.push_back({.splats = tier.resident->facts().count});
    state->residentTiers_ = 1;
    return state;
}

std::shared_ptr<Asset::State> Asset::State::progressive(std::shared_ptr<SceneCore> core, const TierSet& set,
                                                        const ReadOptions& options, const Job& job) {
    checkTierSet(set, options);
    const auto state = std::make_shared<State>(std::move(core));
    state->options_ = options;
    state->control_ = job.controlForLater();
    state->entityBounds_ = set.entityBounds;
    for (const double distance : set.maxDistances) {
        const std::string path = pathOfTier(set, state->tiers_.size());
        const AssetFacts facts = openChunks(path, options, job).facts;
        state->core_->requireWithinLimit(facts, path);
        state->tiers_.push_back(
            {.path = path, .chunkCount = facts.chunkCount, .fingerprint = fingerprintOf(facts)});
        state->facts_.push_back({distance, facts.count, facts.meanSquaredExtent});
    }
    state->tiers_.back().resident = state->load(state->tiers_.back(), job);
    state->residentTiers_ = std::uint64_t{1} << (state->tiers_.size() - 1);
    return state;
}

Bounds Asset::State::bounds() const {
    const AssetFacts& facts = coarsest().facts();
    return Transform{.translation = facts.origin}.apply(facts.bounds);
}

std::uint64_t Asset::State::chunksBefore(std::size_t tier) const {
    std::uint64_t chunks = 0;
    for (const Tier& earlier : std::span(tiers_).first(tier))
        chunks += earlier.chunkCount;
    return chunks;
}

std::uint64_t Asset::State::sumOf(std::uint64_t (GpuAsset::*figure)() const) {
    const std::scoped_lock lock(mutex_);
    std::uint64_t sum = 0;
    for (std::size_t tier = 0; tier < tiers_.size(); ++tier)
        if (isResident(tier))
            sum += (resident(tier).*figure)();
    return sum;
}

bool Asset::State::isClaimed(std::size_t index) const {
    return std::ranges::any_of(std::span(tiers_).first(index + 1),
                               [](const Tier& tier) { return tier.claim.use_count() > 1; });
}

void Asset::State::listIdleTiers(std::vector<IdleTier>& idle, Clock::time_point now) {
    for (std::size_t index = 0; index + 1 < tiers_.size(); ++index) {
        if (isClaimed(index))
            tiers_[index].lastClaimed = now;
        else if (isResident(index))
            idle.push_back({this, index, tiers_[index].lastClaimed});
    }
}

std::shared_ptr<const GpuAsset> Asset::State::close(std::size_t index) {
    const std::scoped_lock lock(mutex_);
    residentTiers_ &= ~(std::uint64_t{1} << index);
    tiers_[index].warming.reset();
    return std::move(tiers_[index].resident);
}

std::shared_ptr<const GpuAsset> Asset::State::load(const Tier& tier, const Job& job) const {
    const auto chunks = openChunks(tier.path, options_, job, facts_.front().splats);
    const std::uint32_t fingerprint = fingerprintOf(chunks.facts);
    std::shared_ptr<const GpuAsset> resident = core_->makeAsset(chunks, job);
    if (fingerprint != tier.fingerprint || resident->facts().chunkCount > tier.chunkCount)
        fail(ErrorKind::corrupt, "{}: has changed since its set was opened", tier.path);
    return resident;
}

void Asset::State::loadInBackground(std::size_t index, const Workers::IsClosing& isClosing) {
    Tier& tier = tiers_[index];
    JobControl control = control_;
    bool isGivenUp = false;
    control.isCancelled = [&] {
        // Claims outlast an entity until their views draw again, but then only this task holds the asset.
        isGivenUp = isGivenUp || isClosing() || !isClaimed(index) || weak_from_this().use_count() == 1;
        return isGivenUp;
    };
    std::optional<Error> failure;
    try {
        core_->runLoad(control, [&](const Job& job) {
            job.throwIfCancelled();
            tier.resident = load(tier, job);
        });
    } catch (...) {
        failure = currentError();
        if (!isGivenUp && !tier.failure)
            core_->report(*failure);
    }
    const std::scoped_lock lock(mutex_);
    tier.isLoading = false;
    if (!isGivenUp) {
        tier.failure = failure;
        tier.failedAt = Clock::now();
    }
    if (!failure)
        residentTiers_ |= std::uint64_t{1} << index;
    tierEnded_.notify_all();
}

bool Asset::State::request(std::size_t index, Workers& workers) {
    const std::scoped_lock lock(mutex_);
    if (isResident(index))
        return true;
    Tier& tier = tiers_[index];
    const bool isDue = !tier.failure || tier.failedAt + kPauseAfterFailure <= Clock::now();
    if (isDue && !std::exchange(tier.isLoading, true))
        workers.add([self = shared_from_this(), index](const Workers::IsClosing& isClosing) {
            self->loadInBackground(index, isClosing);
        });
    return !tier.failure;
}

void Asset::State::waitFor(std::size_t tier, Workers& workers, const Job& job) {
    // The load that was under way may have been given up just before the tier was claimed.
    for (; !isResident(tier); request(tier, workers)) {
        job.throwIfCancelled();
        std::unique_lock lock(mutex_);
        const auto hasEnded = [&] { return !tiers_[tier].isLoading; };
        if (tierEnded_.wait_for(lock, std::chrono::milliseconds(20), hasEnded) && tiers_[tier].failure)
            throw Error(*tiers_[tier].failure);
    }
}

std::shared_ptr<const Streamer::Client> Asset::State::warm(std::size_t tier) {
    if (resident(tier).kind() == GpuAsset::Kind::resident)
        return nullptr;
    const std::scoped_lock lock(mutex_);
    if (auto underWay = tiers_[tier].warming.lock())
        return underWay;
    const auto& asset = static_cast<const StreamedAsset&>(resident(tier));
    const std::uint32_t parts = asset.source()->catalogue().size();
    Wishlist wishlist{.runs = {{.asset = asset.id(), .count = parts}}};
    wishlist.demands.assign(parts, Wishlist::demandOf(asset.leastNeed(), shader::kLeastWorth));
    const auto client = std::make_shared<Streamer::Client>(core_->streamer);
    client->wish(std::move(wishlist));
    tiers_[tier].warming = client;
    return client;
}

std::uint64_t Asset::splatCount() const {
    return state_->tiers().front().splats;
}

Bounds Asset::bounds() const {
    return state_->bounds();
}

bool Asset::isCooked() const {
    return state_->coarsest().facts().isOrdered;
}

bool Asset::isStreamed() const {
    return state_->coarsest().kind() != GpuAsset::Kind::resident;
}

std::uint64_t Asset::gpuBytes() const {
    return state_->sumOf(&GpuAsset::bytesHeld);
}

std::uint64_t Asset::failedParts() const {
    return state_->sumOf(&GpuAsset::failedParts);
}

} // namespace stipple
