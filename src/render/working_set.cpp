#include "render/working_set.hpp"

#include <algorithm>

namespace stipple {
namespace {

using shader::Frame;
using shader::kChunkSplats;

std::uint64_t withHeadroom(std::uint64_t count) {
    return count + count / 4;
}

} // namespace

std::uint64_t WorkingSet::maxPartials(const Load& load) const {
    // Only lists longer than a run are cut, so each piece is at least half a run long.
    const std::uint64_t fullRuns =
        std::max(std::min<std::uint64_t>(tuning_.runTarget, load.pairs / tuning_.minRunLength),
                 load.pairs / tuning_.maxRunLength);
    return 2 * (fullRuns + 1);
}

std::vector<WorkingSet::Array> WorkingSet::arraysFor(const Load& load) const {
    const std::uint64_t slots = load.chunks * kChunkSplats;
    const std::uint64_t bins = shape_.bins;
    const std::uint64_t partials = maxPartials(load);
    const std::uint64_t partialPixels = partials * tuning_.binWidth * tuning_.binHeight;
    std::vector<Array> arrays;
    const auto add = [&](Field field, std::uint64_t count, std::uint64_t itemBytes) {
        arrays.push_back({field, std::max<std::uint64_t>(count, 1) * itemBytes});
    };
    add(&Frame::instances, shape_.instances, sizeof(shader::Instance));
    add(&Frame::culled, shape_.chunks, 8);
    add(&Frame::culledPerGroup, shape_.chunks / shader::kCullGroupSize + 1, 4);
    add(&Frame::visibleChunks, load.chunks, sizeof(shader::VisibleChunk));
    add(&Frame::projected, slots, sizeof(shader::Projected));
    add(&Frame::footprints, slots, 8);
    add(&Frame::pairsPerBin, bins, 4);
    add(&Frame::lists, bins, 16);
    add(&Frame::pairs, load.pairs, 8);
    add(&Frame::scratch, load.pairs, 8);
    add(&Frame::longLists, bins, 4);
    add(&Frame::batches, bins + load.pairs / shader::kBatchStride, 8);
    add(&Frame::runs, shader::kRunClasses * (bins + partials), 16);
    add(&Frame::composites, bins, 16);
    add(&Frame::partialColors, partialPixels, 16);
    add(&Frame::partialDepths, shape_.depth ? partialPixels : 0, 4);
    return arrays;
}

std::uint64_t WorkingSet::bytesFor(const Load& load) const {
    std::uint64_t bytes = 0;
    for (const Array& array : arraysFor(load))
        bytes += array.bytes;
    return bytes;
}

std::uint64_t WorkingSet::bytesHeld() const {
    return arrays_.empty() ? 0 : bytesFor(capacity_);
}

/// `comfortable` if there is room for it, else `needed`, else the largest share of that which fits.
Load WorkingSet::affordable(const Load& needed, const Load& comfortable) const {
    const std::uint64_t maxBytes = device_.traits().maxBufferBytes;
    const Load most{
        std::min<std::uint64_t>(shape_.chunks, maxBytes / (kChunkSplats * sizeof(shader::Projected))),
        std::min<std::uint64_t>(tuning_.maxPairs, maxBytes / 8)};
    const auto limited = [&](const Load& load) {
        return Load{std::min(load.chunks, most.chunks), std::min(load.pairs, most.pairs)};
    };
    std::uint64_t room = ledger_.available();
    for (const Array& array : arrays_)
        room += array.bytes;

    if (bytesFor(limited(comfortable)) <= room)
        return limited(comfortable);
    Load load = limited(needed);
    while (bytesFor(load) > room && load.chunks + load.pairs > 0)
        load = {load.chunks * 31 / 32, load.pairs * 31 / 32};
    return load;
}

void WorkingSet::allocate(const Load& load) {
    std::vector<Array> arrays = arraysFor(load);
    for (std::size_t i = 0; i < arrays_.size(); ++i)
        if (arrays_[i].bytes == arrays[i].bytes)
            arrays[i] = std::move(arrays_[i]);
    // What is replaced goes first, so that the old and the new never count against the ceiling together.
    arrays_.clear();
    for (Array& array : arrays) {
        if (array.charge)
            continue;
        array.charge = ledger_.charge(array.bytes, "a view's working set");
        array.buffer = gpu::Buffer(device_, array.bytes, gpu::Memory::device);
    }
    arrays_ = std::move(arrays);
    capacity_ = load;
}

void WorkingSet::prepare(const FrameShape& shape) {
    if (shape == shape_ && !arrays_.empty())
        return;
    shape_ = shape;
    // Most splats touch one or two bins, and a few touch many.
    const Load guess{shape.chunks,
                     std::uint64_t{shape.chunks} * kChunkSplats * 3 / 2 + std::uint64_t{shape.bins} * 128};
    allocate(affordable(guess, guess));
}

bool WorkingSet::grow(const Load& wanted) {
    const Load before = capacity_;
    const Load next = affordable(wanted, {std::max(before.chunks, withHeadroom(wanted.chunks)),
                                          std::max(before.pairs, withHeadroom(wanted.pairs))});
    const bool helps = (wanted.chunks > before.chunks && next.chunks > before.chunks) ||
                       (wanted.pairs > before.pairs && next.pairs > before.pairs);
    if (helps)
        allocate(next);
    return helps;
}

void WorkingSet::describe(Frame& frame) const {
    frame.instanceCount = shape_.instances;
    frame.chunkCount = shape_.chunks;
    frame.chunkCapacity = static_cast<std::uint32_t>(capacity_.chunks);
    frame.pairCapacity = static_cast<std::uint32_t>(capacity_.pairs);
    frame.runCapacity = static_cast<std::uint32_t>(shape_.bins + maxPartials(capacity_));
    frame.runTarget = tuning_.runTarget;
    frame.minRunLength = tuning_.minRunLength;
    frame.maxRunLength = tuning_.maxRunLength;
    for (const Array& array : arrays_)
        frame.*array.field = array.buffer.address();
}

const gpu::Buffer& WorkingSet::buffer(Field field) const {
    return std::ranges::find(arrays_, field, &Array::field)->buffer;
}

} // namespace stipple
