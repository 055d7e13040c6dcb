#include "load/cooked_pages.hpp"

#include "core/fail.hpp"
#include "formats/untoldgs/file.hpp"
#include "io/crc32.hpp"
#include "io/gather.hpp"
#include "select/range_allocator.hpp"

#include <thread>

namespace stipple::inline loading {
namespace {

using untoldgs::kRecordBytes;

/// A trip covers this much of the file.
constexpr std::uint64_t kTripBytes = 2 << 20;

/// After this many trips have failed in a row, the others do not wait to do the same.
constexpr int kMostFailures = 4;

ByteView viewOf(std::span<const std::byte> bytes) {
    return {reinterpret_cast<const std::uint8_t*>(bytes.data()), bytes.size()};
}

std::span<std::uint8_t> roomOf(std::vector<std::byte>& bytes, std::size_t size) {
    bytes.resize(size);
    return {reinterpret_cast<std::uint8_t*>(bytes.data()), size};
}

/// Remote reads have been tried again already.
void gatherPatiently(const Resource& file, std::span<RangeToRead> ranges, const Job& job) {
    using namespace std::chrono_literals;
    for (auto pause = 10ms;; pause *= 4) {
        try {
            gather(file, ranges, job);
            break;
        } catch (const Error& error) {
            if (error.kind() != ErrorKind::io || file.description().isRemote || pause > 200ms)
                throw;
        }
        std::this_thread::sleep_for(pause);
    }
}

std::uint64_t poolBytes(const LevelCounts& held, const AssetFacts& facts) {
    std::uint64_t bytes = RangeAllocator::roundUp(held[0] * facts.shBytes());
    for (const std::uint64_t count : held)
        bytes += RangeAllocator::roundUp(count * kRecordBytes);
    return bytes;
}

} // namespace

CookedPages::CookedPages(const ResourcePtr& file, int maxShDegree, std::uint64_t finestCount, const Job& job)
    : CookedPages(file, Opener::of(job)->sourceOver(file, job), maxShDegree, finestCount, job) {}

CookedPages::CookedPages(ResourcePtr file, const ByteSourcePtr& bytes, int maxShDegree,
                         std::uint64_t finestCount, const Job& job)
    : opener_(Opener::of(job)), description_(file->description()), index_(untoldgs::readIndex(*bytes)),
      shapes_(index_, finestCount, description_.name), facts_(cookedFacts(*bytes, maxShDegree)),
      file_(std::move(file)) {
    checked_.resize(facts_.chunkCount);

    std::vector<std::size_t> hashes;
    std::vector<std::uint64_t> stepBytes;
    for (std::uint32_t chunk = 0; chunk < facts_.chunkCount; ++chunk) {
        const untoldgs::ChunkEntry& entry = index_.levels[0][chunk];
        const ChunkSteps steps = stepsOf(chunk);
        stepBytes.clear();
        for (int step = 0; step < steps.size(); ++step)
            stepBytes.push_back(poolBytes(steps.after(step + 1), facts_) -
                                poolBytes(steps.after(step), facts_));
        const glm::vec3 half = (toGlm(entry.box.max) - toGlm(entry.box.min)) / 2.0F;
        catalogue_.addPart({toGlm(entry.box.min) + half, glm::length(half)}, stepBytes);
        hashes.push_back(entry.crc);
    }
    fingerprint_ = hashOf(std::as_bytes(std::span(hashes)));
}

std::uint64_t CookedPages::tripOf(std::uint32_t part, int step) const {
    const std::size_t level = stepsOf(part).levelOf(step);
    return index_.levels[level][part].payloadOffset / kTripBytes * kMaxLevels + level;
}

CookedPages::Ranks CookedPages::ranksOf(const Slice& slice) const {
    const ChunkSteps steps = stepsOf(slice.part);
    const int first = std::countr_zero(slice.steps);
    const std::size_t level = steps.levelOf(first);
    return {level, steps.after(first)[level], steps.after(finestOf(slice.steps) + 1)[level]};
}

ResourcePtr CookedPages::file() const {
    const std::scoped_lock lock(mutex_);
    if (failuresInARow_ >= kMostFailures)
        throw Error(*lastFailure_);
    return file_;
}

void CookedPages::read(std::span<Delivery> deliveries, const Job& job) {
    std::vector<RangeToRead> ranges;
    for (Delivery& delivery : deliveries) {
        const auto [level, begin, end] = ranksOf(delivery.slice);
        const untoldgs::ChunkEntry& entry = index_.levels[level][delivery.slice.part];
        ranges.push_back({entry.payloadOffset + begin * kRecordBytes,
                          roomOf(delivery.records, (end - begin) * kRecordBytes)});
        if (level == 0 && facts_.shBytes() > 0)
            ranges.push_back({entry.payloadOffset + entry.coreBytes + begin * facts_.shBytes(),
                              roomOf(delivery.sh, (end - begin) * facts_.shBytes())});
    }
    const ResourcePtr opened = file();
    try {
        gatherPatiently(*opened, ranges, job);
    } catch (const Error& error) {
        const std::scoped_lock lock(mutex_);
        if (error.kind() != ErrorKind::cancelled) {
            ++failuresInARow_;
            lastFailure_ = error;
        }
        throw;
    }
    const std::scoped_lock lock(mutex_);
    failuresInARow_ = 0;
}

/// Only a whole level has a CRC, over its records and then its SH.
void CookedPages::verify(const Delivery& delivery) {
    const std::uint32_t chunk = delivery.slice.part;
    const auto [level, begin, end] = ranksOf(delivery.slice);
    const untoldgs::ChunkEntry& entry = index_.levels[level][chunk];
    if (level > 0) {
        untoldgs::requireCrc(entry, chunk, crc32Of(viewOf(delivery.records)), description_.name);
        return;
    }
    Checked& checked = checked_[chunk];
    if (begin == 0)
        checked = {};
    if (checked.splats < begin || checked.splats >= end ||
        facts_.storedShDegree != index_.header.storedShDegree())
        return;
    const std::uint32_t known = checked.splats - begin;
    checked = {end, crc32Of(viewOf(delivery.records).subspan(known * kRecordBytes), checked.records),
               crc32Of(viewOf(delivery.sh).subspan(known * facts_.shBytes()), checked.sh)};
    if (end == entry.splatCount)
        untoldgs::requireCrc(entry, chunk, crc32OfBoth(checked.records, checked.sh, end * facts_.shBytes()),
                             description_.name);
}

std::vector<Delivery> CookedPages::fetch(std::span<const Slice> slices, const Job& job) {
    std::vector<Delivery> deliveries;
    for (const Slice& slice : slices)
        deliveries.push_back({slice});
    read(deliveries, job);
    for (Delivery& delivery : deliveries) {
        try {
            verify(delivery);
        } catch (const Error& error) {
            // The damage may lie in any page of the level.
            const int first =
                stepsOf(delivery.slice.part).toReach(static_cast<int>(ranksOf(delivery.slice).level), 0);
            delivery = {.slice = {delivery.slice.part, delivery.slice.steps | stepBit(first - 1)},
                        .failure = error};
        }
    }
    return deliveries;
}

bool CookedPages::reopen(const Job& job) {
    const ResourcePtr fresh = opener_->open(description_.location, job);
    std::unique_lock lock(mutex_);
    const bool isNew = fresh->description().identity != file_->description().identity;
    lock.unlock();
    if (isNew && untoldgs::readIndex(*opener_->sourceOver(fresh, job)) != index_)
        fail(ErrorKind::io, "{}: has changed since it was opened", description_.name);
    lock.lock();
    file_ = fresh;
    failuresInARow_ = 0;
    return isNew;
}

std::vector<SampledSplat> CookedPages::sample(const Job& job) {
    return sampleCooked(index_, *opener_->sourceOver(file(), job));
}

} // namespace stipple::inline loading
