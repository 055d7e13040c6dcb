#include "load/cooked_pages.hpp"

#include "core/range_allocator.hpp"
#include "formats/untoldgs/file.hpp"
#include "io/crc32.hpp"

namespace stipple::inline loading {
namespace {

using untoldgs::kRecordBytes;

std::span<std::uint8_t> roomOf(std::vector<std::byte>& bytes, std::size_t size) {
    bytes.resize(size);
    return asWritableBytes(bytes);
}

} // namespace

CookedPages::CookedPages(const ResourcePtr& file, int maxShDegree, std::uint64_t finestCount, const Job& job)
    : CookedPages(file, Opener::of(job)->sourceOver(file, job), maxShDegree, finestCount, job) {}

CookedPages::CookedPages(const ResourcePtr& file, const ByteSourcePtr& bytes, int maxShDegree,
                         std::uint64_t finestCount, const Job& job)
    : file_(file, job), index_(untoldgs::readIndex(*bytes)), shapes_(index_, finestCount, file_.name()),
      checked_(index_.header.chunkCount) {
    facts_ = cookedFacts(*bytes, maxShDegree);
    std::vector<std::size_t> hashes;
    for (PartId chunk = 0; chunk < facts_.chunkCount; ++chunk) {
        addCoarsest({chunk}, CookedPages::bytesOf({chunk}, 1));
        hashes.push_back(index_.levels[0][chunk].crc);
    }
    fingerprint_ = hashOf(std::as_bytes(std::span(hashes)));
}

std::uint64_t CookedPages::bytesOf(const Part& part, int steps) const {
    const LevelCounts held = stepsOf(part.id).after(steps);
    std::uint64_t bytes = RangeAllocator::roundUp(held[0] * facts_.shBytes());
    for (const std::uint64_t count : held)
        bytes += RangeAllocator::roundUp(count * kRecordBytes);
    return bytes;
}

Extent CookedPages::extentOf(const Part& part) const {
    const untoldgs::Box& box = index_.levels[0][part.id].box;
    return {toGlm(box.min), toGlm(box.max)};
}

std::uint64_t CookedPages::batchOf(const Part& part, int step) const {
    const std::size_t level = stepsOf(part.id).levelOf(step);
    return index_.levels[level][part.id].payloadOffset / RangedFile::kBatchBytes * kMaxLevels + level;
}

CookedPages::Ranks CookedPages::ranksOf(const Slice& slice) const {
    const ChunkSteps steps = stepsOf(slice.part.id);
    const std::size_t level = steps.levelOf(slice.firstStep);
    return {level, steps.after(slice.firstStep)[level], steps.after(slice.endStep)[level]};
}

/// Only a whole level has a CRC, over its records and then its SH.
void CookedPages::verify(const Delivery& delivery) {
    const PartId chunk = delivery.slice.part.id;
    const auto [level, begin, end] = ranksOf(delivery.slice);
    const untoldgs::ChunkEntry& entry = index_.levels[level][chunk];
    if (level > 0) {
        untoldgs::requireCrc(entry, chunk, crc32Of(asBytes(delivery.records)), file_.name());
        return;
    }
    Checked& checked = checked_[chunk];
    if (begin == 0)
        checked = {};
    if (checked.splats < begin || checked.splats >= end ||
        facts_.storedShDegree != index_.header.storedShDegree())
        return;
    const std::uint32_t known = checked.splats - begin;
    checked = {end, crc32Of(asBytes(delivery.records).subspan(known * kRecordBytes), checked.records),
               crc32Of(asBytes(delivery.sh).subspan(known * facts_.shBytes()), checked.sh)};
    if (end == entry.splatCount)
        untoldgs::requireCrc(entry, chunk, crc32OfBoth(checked.records, checked.sh, end * facts_.shBytes()),
                             file_.name());
}

std::vector<Delivery> CookedPages::fetch(std::span<const Slice> slices, const Job& job) {
    std::vector<Delivery> deliveries(slices.size());
    std::vector<RangeToRead> ranges;
    for (std::size_t i = 0; i < slices.size(); ++i) {
        Delivery& delivery = deliveries[i] = {slices[i]};
        const auto [level, begin, end] = ranksOf(delivery.slice);
        const untoldgs::ChunkEntry& entry = index_.levels[level][delivery.slice.part.id];
        ranges.push_back({entry.payloadOffset + begin * kRecordBytes,
                          roomOf(delivery.records, (end - begin) * kRecordBytes)});
        if (level == 0 && facts_.shBytes() > 0)
            ranges.push_back({entry.payloadOffset + entry.coreBytes + begin * facts_.shBytes(),
                              roomOf(delivery.sh, (end - begin) * facts_.shBytes())});
    }
    file_.read(ranges, job);
    for (Delivery& delivery : deliveries) {
        try {
            verify(delivery);
        } catch (const Error& error) {
            // The damage may lie in any step of the level.
            Slice level = delivery.slice;
            level.firstStep = stepsOf(level.part.id).toReach(static_cast<int>(ranksOf(level).level), 0) - 1;
            delivery = {.slice = level, .failure = error};
        }
    }
    return deliveries;
}

bool CookedPages::reopen(const Job& job) {
    return file_.reopen([&](const ByteSourcePtr& other) { return untoldgs::readIndex(*other) == index_; },
                        job);
}

std::vector<Surfel> CookedPages::sample(const Job& job) {
    return sampleCooked(index_, *file_.bytes(job));
}

} // namespace stipple::inline loading
