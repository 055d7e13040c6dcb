#include "render/working_set.hpp"

#include <algorithm>
#include <utility>

namespace stipple::inline render {
namespace {

using shader::Frame;
using shader::kGroupSplats;

constexpr std::uint32_t kLeastRepairRun = 384;

std::uint64_t withHeadroom(std::uint64_t count) {
    return count + count / 4;
}

std::uint64_t groupsFor(std::uint64_t slots) {
    return (slots + kGroupSplats - 1) / kGroupSplats;
}

/// Returns the room to hold. It stays as it is while it is neither too little nor far too much, so that a
/// changing scene seldom reallocates.
std::uint64_t roomFor(std::uint64_t needed, std::uint64_t held) {
    if (needed > held)
        return held == 0 ? needed : withHeadroom(needed);
    return needed < held / 4 ? needed : held;
}

Load guessAt(const FrameShape& shape) {
    const std::uint64_t slots =
        std::min(shape.counts.slots, std::max(shape.likelySlots, shape.expected.slots));
    // Most splats touch one or two bins, and a few touch many.
    const std::uint64_t pairs = shape.layout.eyes * (slots * 3 / 2 + shape.layout.bins * 128);
    return {slots, std::max(shape.layout.isFinal ? 2 * pairs : pairs, shape.expected.pairs)};
}

} // namespace

std::uint64_t WorkingSet::pairPlaces(const Load& load) const {
    return load.pairs + shader::kSweeps * shader::kSparePairs * shape_.layout.eyes * shape_.layout.bins;
}

std::uint64_t WorkingSet::maxPartials(const Load& load) const {
    // Only lists longer than a run are cut, so each piece is at least half a run long.
    const std::uint64_t fullRuns =
        std::max(std::min<std::uint64_t>(tuning_.runTarget, pairPlaces(load) / tuning_.minRunLength),
                 pairPlaces(load) / tuning_.maxRunLength);
    return 2 * (fullRuns + 1);
}

std::vector<WorkingSet::Array> WorkingSet::arraysFor(const Load& load) const {
    const FrameShape::Counts& counts = shape_.counts;
    const FrameShape::Layout& layout = shape_.layout;
    const std::uint64_t groups = groupsFor(load.slots);
    const std::uint64_t slots = layout.eyes * groups * kGroupSplats;
    const std::uint64_t bins = layout.eyes * layout.bins;
    const std::uint64_t partials = maxPartials(load);
    const std::uint64_t partialPixels = partials * tuning_.binWidth * tuning_.binHeight;
    const std::uint64_t partialSamples =
        layout.surfaceSamples > 0 ? partialPixels / shader::kSurfaceSpacing / shader::kSurfaceSpacing : 0;
    const std::uint64_t pyramidTiles = layout.eyes * layout.pyramidTiles;
    // A chunk has two draws while it fades.
    const std::uint64_t draws = layout.solves ? 2 * counts.chunks : counts.chunks;
    std::vector<Array> arrays;
    const auto add = [&](Field field, std::uint64_t count, std::uint64_t itemBytes) {
        arrays.push_back({field, count * itemBytes});
    };
    add(&Frame::instances, counts.instances, sizeof(shader::Instance));
    add(&Frame::spans, counts.spans, sizeof(shader::Span));
    add(&Frame::pyramid, layout.hasOccluders ? pyramidTiles : 0, 4);
    add(&Frame::surface, layout.eyes * layout.surfaceSamples, 16);
    add(&Frame::candidates, counts.chunks, 16);
    add(&Frame::thresholds, layout.solves ? counts.chunks : 0, sizeof(shader::Thresholds));
    add(&Frame::demands, layout.pages ? counts.chunks : 0, 4);
    add(&Frame::nodeVisibility, layout.surfaceSamples > 0 ? counts.spans : 0, 8);
    add(&Frame::cullGroupSums, counts.chunks / shader::kCullGroupSize + 1, 8);
    add(&Frame::draws, draws, sizeof(shader::Draw));
    add(&Frame::drawBounds, layout.mayHide ? draws : 0, 16);
    add(&Frame::liveGroups, layout.mayHide ? groups : 0, 4);
    add(&Frame::groupDraws, groups + 1, 8);
    add(&Frame::groupBins, layout.eyes * groups, 8);
    add(&Frame::bands, load.pairs / shader::kLeastBandedPairs, 16);
    // Threads that have no splat to blend read the first.
    add(&Frame::projected, std::max<std::uint64_t>(slots, 1), sizeof(shader::Projected));
    add(&Frame::footprints, slots, 8);
    add(&Frame::saturations, bins, 4);
    add(&Frame::limits, layout.mayHide ? shader::kSweeps * pyramidTiles : 0, 4);
    add(&Frame::pairsPerBin, bins, 4);
    add(&Frame::lists, bins, 16);
    add(&Frame::pairs, pairPlaces(load), 8);
    add(&Frame::scratch, pairPlaces(load), 8);
    add(&Frame::listsByClass, shader::kListClasses * bins, 4);
    add(&Frame::batches, bins + pairPlaces(load) / shader::kBatchStride, 8);
    add(&Frame::runs, shader::kRunClasses * (bins + partials), 16);
    add(&Frame::siblings, partials, 8);
    add(&Frame::endedRuns, partials, 16);
    add(&Frame::partialColors, partialPixels, 16);
    add(&Frame::partialDepths, layout.depth ? partialPixels : partialSamples, 8);
    add(&Frame::partialSlopes, partialPixels, 4);
    add(&Frame::closedCells, partials, 16);
    add(&Frame::partialSaturations, partials, 16);
    return arrays;
}

std::uint64_t WorkingSet::bytesFor(const Load& load) const {
    std::uint64_t bytes = 0;
    for (const Array& array : arraysFor(load))
        bytes += array.bytes;
    return bytes;
}

std::uint64_t WorkingSet::bytesHeld() const {
    std::uint64_t bytes = 0;
    for (const Array& array : arrays_)
        bytes += array.bytes;
    return bytes;
}

Load WorkingSet::limits() const {
    const std::uint64_t maxBytes = device_.traits().maxBufferBytes;
    return {maxBytes / (shape_.layout.eyes * kGroupSplats * sizeof(shader::Projected)) * kGroupSplats,
            std::min<std::uint64_t>(tuning_.maxPairs, maxBytes / 8 - pairPlaces({}))};
}

/// Returns `comfortable` if there is room for it, else `needed`, else the largest share of that which fits.
Load WorkingSet::affordable(const Load& needed, const Load& comfortable) const {
    const Load most{std::min(shape_.counts.slots, limits().slots), limits().pairs};
    const auto limited = [&](const Load& load) {
        return Load{std::min(load.slots, most.slots), std::min(load.pairs, most.pairs)};
    };
    std::uint64_t room = ledger_.available(bytesHeld());
    room -= std::min(leftFree_, (room - std::min(room, bytesFor({}))) / 2);

    if (bytesFor(limited(comfortable)) <= room)
        return limited(comfortable);
    Load load = limited(needed);
    while (bytesFor(load) > room && load.slots + load.pairs > 0)
        load = {load.slots * 31 / 32, load.pairs * 31 / 32};
    return load;
}

/// If it throws, some arrays have no buffer, and no bytes.
void WorkingSet::replaceArrays(const Load& load) {
    std::vector<Array> arrays = arraysFor(load);
    // An application may change its size in every frame.
    std::uint64_t spare = shape_.layout.isFinal ? ledger_.available(bytesHeld()) : 0;
    spare -= std::min(spare, bytesFor(load));
    for (std::size_t i = 0; i < arrays_.size(); ++i) {
        const std::uint64_t excess = arrays_[i].bytes - arrays[i].bytes;
        if (gpu::stillServes(arrays_[i].bytes, arrays[i].bytes) && excess <= spare) {
            spare -= excess;
            arrays[i] = std::move(arrays_[i]);
        }
    }
    // What is replaced goes first, so that the old and the new never count against the ceiling together.
    arrays_ = std::move(arrays);
    std::vector<std::pair<Array*, std::uint64_t>> missing;
    for (Array& array : arrays_)
        if (!array.charge && array.bytes > 0)
            missing.emplace_back(&array, std::exchange(array.bytes, 0));
    for (const auto& [array, bytes] : missing) {
        Ledger::Charge charge = ledger_.charge(Account::views, bytes, "a view's working set");
        array->buffer = gpu::Buffer(device_, bytes, gpu::Memory::device);
        array->charge = std::move(charge);
        array->bytes = bytes;
    }
    capacity_ = load;
}

/// Takes less than `load` if the device refuses that.
void WorkingSet::allocate(Load load) {
    for (;; load = affordable(load, load)) {
        try {
            replaceArrays(load);
            return;
        } catch (const gpu::OutOfMemory& refusal) {
            ledger_.lowerTo(ledger_.used() + refusal.bytes() / 2);
        } catch (...) {
            release();
            throw;
        }
    }
}

FrameShape WorkingSet::withRoom(const FrameShape& shape) const {
    const auto& [counts, layout, likelySlots, expected] = shape;
    const FrameShape::Counts held = layout == shape_.layout ? shape_.counts : FrameShape::Counts{};
    return {{roomFor(counts.instances, held.instances), roomFor(counts.spans, held.spans),
             roomFor(counts.chunks, held.chunks),
             std::min(roomFor(counts.slots, held.slots), std::max(counts.slots, layout.budget))},
            layout,
            std::max(likelySlots, layout == shape_.layout ? capacity_.slots : 0),
            expected};
}

bool WorkingSet::suits(const FrameShape& roomy) const {
    return roomy.layout == shape_.layout && roomy.counts == shape_.counts && !arrays_.empty();
}

void WorkingSet::prepare(const FrameShape& shape) {
    if (const FrameShape roomy = withRoom(shape); std::exchange(isInDoubt_, false) || !suits(roomy)) {
        const auto held = ledger_.hold();
        shape_ = roomy;
        allocate(affordable(guessAt(roomy), guessAt(roomy)));
    }
}

std::uint64_t WorkingSet::growthFor(const FrameShape& shape) const {
    const FrameShape roomy = withRoom(shape);
    if (suits(roomy))
        return 0;
    WorkingSet trial(device_, ledger_, tuning_);
    trial.shape_ = roomy;
    return std::max(trial.bytesFor(guessAt(roomy)), bytesHeld()) - bytesHeld();
}

/// Grows to a little more than `wanted`, or else to as much of `needed` as there is room for.
bool WorkingSet::growToward(const Load& wanted, const Load& needed) {
    const auto held = ledger_.hold();
    const Load before = capacity_;
    const Load next = affordable(needed, {std::max(before.slots, withHeadroom(wanted.slots)),
                                          std::max(before.pairs, withHeadroom(wanted.pairs))});
    const bool helps = (wanted.slots > before.slots && next.slots > before.slots) ||
                       (wanted.pairs > before.pairs && next.pairs > before.pairs);
    if (helps)
        allocate(next);
    return helps;
}

bool WorkingSet::grow(const Load& wanted) {
    const auto held = ledger_.hold();
    if (growToward(wanted, wanted))
        return true;
    const Load next = affordable(wanted, wanted);
    const bool helps = shape_.layout.solves && wanted.pairs > capacity_.pairs && next.slots > 0 &&
                       next.slots < std::min(wanted.slots, capacity_.slots);
    if (helps)
        allocate(next);
    return helps;
}

void WorkingSet::regain(const Load& last) {
    const std::uint64_t slots = shape_.counts.slots;
    if (!shape_.layout.solves || capacity_.slots >= slots || last.slots <= capacity_.slots / 2 ||
        last.pairs == 0)
        return;
    const auto held = ledger_.hold();
    const Load whole{slots, std::max(withHeadroom(last.pairs) * slots / last.slots, guessAt(shape_).pairs)};
    if (const Load next = affordable(whole, whole);
        next.slots > std::min(withHeadroom(capacity_.slots), slots - 1))
        allocate(next);
}

void WorkingSet::growAhead(const Load& wanted, const Load& expected) {
    if (!growToward(expected, {}))
        grow(wanted);
}

void WorkingSet::describe(Frame& frame) const {
    frame.groupCapacity = static_cast<std::uint32_t>(groupsFor(capacity_.slots));
    frame.pairCapacity = static_cast<std::uint32_t>(capacity_.pairs);
    frame.runCapacity =
        static_cast<std::uint32_t>(shape_.layout.eyes * shape_.layout.bins + maxPartials(capacity_));
    frame.runTarget = tuning_.runTarget;
    // A run cannot know how many blends those before it have used up.
    frame.minRunLength = frame.maxBlends > 0 ? tuning_.maxRunLength : tuning_.minRunLength;
    frame.maxRunLength = tuning_.maxRunLength;
    for (const Array& array : arrays_)
        frame.*array.field = array.buffer.address();
    frame.repairLimits = frame.limits + shape_.layout.eyes * shape_.layout.pyramidTiles * 4;
}

void WorkingSet::describeRepair(Frame& frame) const {
    frame.sweep = 1;
    frame.limits = frame.repairLimits;
    std::swap(frame.queues, frame.otherQueues);
    // A few bins leave most of a GPU idle, so their lists are cut finer, as far as there are partial
    // pictures.
    if (frame.maxBlends == 0) {
        frame.runTarget =
            static_cast<std::uint32_t>(std::min<std::uint64_t>(frame.runTarget, maxPartials(capacity_) / 2));
        frame.minRunLength = std::min(frame.minRunLength, kLeastRepairRun);
    }
}

void WorkingSet::lendTo(gpu::Commands& commands) const {
    for (const Array& array : arrays_)
        commands.keep(array.buffer);
}

const gpu::Buffer& WorkingSet::buffer(Field field) const {
    return std::ranges::find(arrays_, field, &Array::field)->buffer;
}

} // namespace stipple::inline render
