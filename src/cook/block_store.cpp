// The store is built by a distribution sort in three steps:
//  1. The stream is packed into runs as it comes, and one splat in every 256 is kept as a sample.
//  2. The samples are cut into a k-d tree, and each run is sorted by the leaves of that tree, in place.
//  3. A block is read as its stretch of every run.
// The sort is stable, so the length of the runs, which follows the memory, leaves no trace in a block. The
// disk never holds more than one copy of a splat.

#include "cook/block_store.hpp"

#include "core/math.hpp"
#include "core/parallel.hpp"

#include <algorithm>
#include <utility>

namespace stipple::inline cooking {
namespace {

constexpr int kLog2SplatsPerSample = 8;
constexpr std::uint64_t kEvenSampleSize = 4096;
constexpr std::uint64_t kMinRunBytes = 1 << 20;
constexpr std::uint64_t kMaxRunBytes = 1 << 29;
constexpr std::size_t kSplatsPerPack = 1 << 12;
constexpr std::size_t kSplatsPerSort = 1 << 15;

/// A batch has this many blocks for each thread, so that few threads wait for its last block.
constexpr std::size_t kBlocksPerThread = 4;

/// Returns a splat's group of 256, which also tells apart splats that lie in one place.
std::uint32_t groupOf(std::uint64_t splat) {
    return static_cast<std::uint32_t>(splat >> kLog2SplatsPerSample);
}

/// The sample's place varies from group to group, so that it cannot follow a pattern in the source.
std::uint64_t sampleOfGroup(std::uint64_t group) {
    std::uint64_t bits = (group + 1) * 0x9E3779B97F4A7C15;
    bits = (bits ^ bits >> 32) * 0xBF58476D1CE4E5B9;
    return group << kLog2SplatsPerSample | bits >> (64 - kLog2SplatsPerSample);
}

void gather(const std::uint8_t* records, std::size_t recordBytes, std::span<const std::uint32_t> order,
            std::uint8_t* to) {
    for (std::size_t i = 0; i < order.size(); ++i)
        std::memcpy(to + i * recordBytes, records + order[i] * recordBytes, recordBytes);
}

} // namespace

BlockStore::BlockStore(SplatReader& reader, Precision precision, std::size_t blockSplats,
                       const Workspace& workspace, const Job& job)
    : header_(reader.header()), packing_(header_, precision), blockSplats_(blockSplats),
      workspace_(workspace) {
    // Records are reordered and hold only the splats, so further columns are dropped.
    Capture& capture = header_.capture;
    for (const SplatColumn& column : std::exchange(capture.columns, {}))
        capture.unread.push_back(column.name);
    drain(reader, job.part(0, 0.8, "read"));
    header_.maxCount = count_;

    const std::size_t blocks =
        std::min<std::size_t>((count_ + blockSplats - 1) / blockSplats, samples_.size());
    addRegion(samples_, 0, std::max<std::size_t>(blocks, 1));
    samples_ = std::vector<IndexedPoint>();

    const Job sorting = job.part(0.8, 1, "sort");
    splatsBefore_.resize(blockCount() + 1);
    Bytes buffer;
    for (Run& run : runs_) {
        if (run.records)
            orderByBlock(run, run.records.get());
        else
            sortSpilled(run, buffer);
        for (std::size_t block = 0; block <= blockCount(); ++block)
            splatsBefore_[block] += run.blockStarts[block];
        sorting.progress(static_cast<double>(splatsBefore_.back()) / static_cast<double>(count_));
    }
}

void BlockStore::drain(SplatReader& reader, const Job& job) {
    const std::uint64_t runBytes = std::clamp(workspace_.memory / 8, kMinRunBytes, kMaxRunBytes);
    const std::uint64_t expected = std::max<std::uint64_t>(header_.maxCount, 1);
    const std::size_t runSplats = std::min(runBytes / packing_.recordBytes(), expected);
    Splats batch;
    Splats next;
    for (bool more = reader.read(batch); more; std::swap(batch, next)) {
        parallelTasks(2, [&](std::size_t task) {
            if (task == 0)
                more = reader.read(next);
            else
                add(batch, runSplats);
        });
        job.progress(static_cast<double>(count_) / static_cast<double>(expected));
    }
}

void BlockStore::add(const Splats& batch, std::size_t runSplats) {
    for (std::uint64_t splat = 0; (splat = sampleOfGroup(samples_.size())) < count_ + batch.size();)
        samples_.push_back({batch.items[splat - count_].position, groupOf(splat)});
    const std::uint64_t stride = header_.maxCount / kEvenSampleSize | 1;
    for (std::uint64_t splat = evenSample_.size() * stride; splat < count_ + batch.size(); splat += stride)
        evenSample_.push_back(toArray(glm::dvec3(toGlm(batch.items[splat - count_].position))));

    const std::size_t recordBytes = packing_.recordBytes();
    for (std::size_t done = 0; done < batch.size();) {
        if (runs_.empty() || runs_.back().size == runSplats) {
            runs_.push_back({.firstSplat = count_});
            if ((count_ + runSplats) * (recordBytes + sizeof(std::uint32_t)) <= workspace_.memory / 2) {
                runs_.back().records =
                    std::make_unique_for_overwrite<std::uint8_t[]>(runSplats * recordBytes);
            } else if (!spill_) {
                spill_ = std::make_unique<TempFile>(workspace_.beside);
                firstSpilledSplat_ = count_;
            }
        }
        Run& run = runs_.back();
        const std::size_t count = std::min(batch.size() - done, runSplats - run.size);
        parallelBlocks(count, kSplatsPerPack, [&](std::size_t begin, std::size_t end) {
            const std::size_t bytes = (end - begin) * recordBytes;
            if (run.records) {
                packing_.pack(batch, done + begin, {&run.records[(run.size + begin) * recordBytes], bytes});
            } else {
                Bytes records(bytes);
                packing_.pack(batch, done + begin, records);
                spill_->write(spillOffset(run, run.size + begin), records);
            }
        });
        run.size += count;
        count_ += count;
        done += count;
    }
}

std::uint32_t BlockStore::addRegion(std::span<IndexedPoint> samples, std::size_t firstBlock,
                                    std::size_t blockCount) {
    const auto number = static_cast<std::uint32_t>(regions_.size());
    Region region{firstBlock, blockCount, {number, number}};
    regions_.push_back(region);
    if (blockCount == 1) {
        middles_.push_back(samples.empty() ? std::array<float, 3>{} : middleOf(samples));
        return number;
    }
    const std::size_t frontBlocks = blockCount / 2;
    const std::size_t frontSamples = samples.size() * frontBlocks / blockCount;
    region.plane = splitOff(samples, frontSamples);
    region.children[0] = addRegion(samples.first(frontSamples), firstBlock, frontBlocks);
    region.children[1] =
        addRegion(samples.subspan(frontSamples), firstBlock + frontBlocks, blockCount - frontBlocks);
    regions_[number] = region;
    return number;
}

/// Many splats descend the tree together, so that the CPU need not wait for one splat's previous step.
void BlockStore::findBlocks(const std::uint8_t* records, std::uint64_t firstSplat,
                            std::span<std::uint32_t> blocks) const {
    std::array<IndexedPoint, 64> points;
    for (std::size_t first = 0; first < blocks.size(); first += points.size()) {
        const std::span places = blocks.subspan(first, std::min(points.size(), blocks.size() - first));
        for (std::size_t i = 0; i < places.size(); ++i) {
            points[i] = {Packing::positionOf(records + (first + i) * packing_.recordBytes()),
                         groupOf(firstSplat + first + i)};
            places[i] = 0;
        }
        for (std::size_t leaves = 1; leaves < blockCount(); leaves *= 2) {
            for (std::size_t i = 0; i < places.size(); ++i) {
                const Region& region = regions_[places[i]];
                places[i] = region.children[!region.plane.isBefore(points[i])];
            }
        }
        for (std::uint32_t& place : places)
            place = static_cast<std::uint32_t>(regions_[place].firstBlock);
    }
}

/// Does a counting sort, in which each slice of the run counts and places its own records.
void BlockStore::orderByBlock(Run& run, const std::uint8_t* records) const {
    const std::size_t sliceSplats = std::max(kSplatsPerSort, 8 * blockCount());
    std::vector<std::uint32_t> blocks(run.size);
    std::vector cursors((run.size + sliceSplats - 1) / sliceSplats, std::vector<std::uint32_t>(blockCount()));
    parallelBlocks(run.size, sliceSplats, [&](std::size_t begin, std::size_t end) {
        std::vector<std::uint32_t>& counts = cursors[begin / sliceSplats];
        findBlocks(records + begin * packing_.recordBytes(), run.firstSplat + begin,
                   std::span(blocks).subspan(begin, end - begin));
        for (std::size_t i = begin; i < end; ++i)
            ++counts[blocks[i]];
    });

    std::uint32_t placed = 0;
    run.blockStarts.assign(blockCount() + 1, 0);
    for (std::size_t block = 0; block < blockCount(); ++block) {
        for (std::vector<std::uint32_t>& slice : cursors)
            placed += std::exchange(slice[block], placed);
        run.blockStarts[block + 1] = placed;
    }

    run.order.resize(run.size);
    parallelBlocks(run.size, sliceSplats, [&](std::size_t begin, std::size_t end) {
        std::vector<std::uint32_t>& next = cursors[begin / sliceSplats];
        for (std::size_t i = begin; i < end; ++i)
            run.order[next[blocks[i]]++] = static_cast<std::uint32_t>(i);
    });
}

void BlockStore::sortSpilled(Run& run, Bytes& records) {
    const std::size_t recordBytes = packing_.recordBytes();
    records.resize(run.size * recordBytes);
    parallelBlocks(run.size, kSplatsPerSort, [&](std::size_t begin, std::size_t end) {
        spill_->read(spillOffset(run, begin), {&records[begin * recordBytes], (end - begin) * recordBytes});
    });
    orderByBlock(run, records.data());
    const std::vector<std::uint32_t> order = std::move(run.order);
    parallelBlocks(run.size, kSplatsPerPack, [&](std::size_t begin, std::size_t end) {
        Bytes sorted((end - begin) * recordBytes);
        gather(records.data(), recordBytes, std::span(order).subspan(begin, end - begin), sorted.data());
        spill_->write(spillOffset(run, begin), sorted);
    });
}

std::uint64_t BlockStore::spillOffset(const Run& run, std::size_t record) const {
    return (run.firstSplat - firstSpilledSplat_ + record) * packing_.recordBytes();
}

std::size_t BlockStore::blocksAtOnce(std::size_t bytesPerSplat) const {
    return std::clamp<std::size_t>(workspace_.memory / 3 / (blockSplats_ * bytesPerSplat), 1,
                                   kBlocksPerThread * threadCount());
}

Bytes BlockStore::readBlock(std::size_t block) const {
    const std::size_t recordBytes = packing_.recordBytes();
    Bytes records((splatsBefore(block + 1) - splatsBefore(block)) * recordBytes);
    std::uint8_t* to = records.data();
    for (const Run& run : runs_) {
        const std::size_t first = run.blockStarts[block];
        const std::size_t count = run.blockStarts[block + 1] - first;
        if (run.records)
            gather(run.records.get(), recordBytes, std::span(run.order).subspan(first, count), to);
        else if (count > 0)
            spill_->read(spillOffset(run, first), {to, count * recordBytes});
        to += count * recordBytes;
    }
    return records;
}

void BlockStore::discardBefore(std::size_t block) {
    for (const Run& run : runs_)
        if (!run.records && run.blockStarts[block] > 0)
            spill_->discard(spillOffset(run, 0), run.blockStarts[block] * packing_.recordBytes());
}

} // namespace stipple::inline cooking
