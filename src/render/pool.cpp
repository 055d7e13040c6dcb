#include "render/pool.hpp"

#include <algorithm>

namespace stipple::inline render {
namespace {

// Small assets share a block, since drivers allow few allocations.
constexpr std::uint64_t kSmallestBlock = 4 << 20;
constexpr std::uint64_t kLargestBlock = 256 << 20;

/// A full cache has at least this many blocks, so that giving one back costs little.
constexpr std::uint64_t kCacheBlocks = 16;

constexpr std::chrono::seconds kEmbeddedFrameTimeout{2};
constexpr std::chrono::milliseconds kEmbeddedFramePoll{2};

} // namespace

Pool::Allocation Pool::Allocation::splitOff(std::uint64_t bytes) {
    const std::uint64_t kept = RangeAllocator::roundUp(bytes);
    if (kept >= size())
        return {};
    if (kept == 0)
        return std::move(*this);
    RangeAllocator::Range& own = block_.get_deleter().range;
    const RangeAllocator::Range rest{own.offset + kept, own.size - kept};
    own.size = kept;
    return {*block_, rest};
}

Pool::Reader::Reader(Pool& pool, const std::uint32_t* isPending) : pool_(pool) {
    const std::scoped_lock lock(pool_.mutex_);
    retired_ =
        pool_.readers_.insert(pool_.readers_.end(), {.frame = ++pool_.frames_, .isPending = isPending});
    if (!isPending)
        return;
    retired_->embeddingThread = std::this_thread::get_id();
    retired_->awaitedUntil = std::chrono::steady_clock::now() + kEmbeddedFrameTimeout;
}

Pool::Reader::~Reader() {
    const std::scoped_lock lock(pool_.mutex_);
    pool_.readers_.erase(retired_);
    pool_.frameEnded_.notify_all();
}

Pool::Allocation Pool::findRoom(std::uint64_t bytes, Use use) {
    for (Block& block : blocks_)
        if (block.use == use)
            if (const std::optional<RangeAllocator::Range> range = block.ranges.allocate(bytes))
                return {block, *range};
    return {};
}

void Pool::addBlock(std::uint64_t size, Use use) {
    blocks_.push_back({*this, ledger_.charge(Account::pool, size, "the splats"),
                       gpu::Buffer(device_, size, gpu::Memory::device), RangeAllocator(size), use});
    cacheBytes_ += use == Use::cache ? size : 0;
}

Pool::Allocation Pool::allocate(std::uint64_t bytes, std::uint64_t bytesToCome) {
    const std::scoped_lock lock(mutex_);
    if (Allocation allocation = findRoom(bytes, Use::lasting))
        return allocation;
    const std::uint64_t spare = std::min(kSmallestBlock, ledger_.available() / 16);
    addBlock(RangeAllocator::roundUp(std::max(bytes, std::clamp(bytesToCome, spare, kLargestBlock))),
             Use::lasting);
    return findRoom(bytes, Use::lasting);
}

Pool::Allocation Pool::findCacheRoom(std::uint64_t bytes, std::uint64_t limit) {
    if (Allocation allocation = findRoom(bytes, Use::cache))
        return allocation;
    const std::uint64_t usual =
        std::min(std::clamp(cacheBytes_ / 4, kSmallestBlock, kLargestBlock), limit / kCacheBlocks);
    const std::uint64_t left = std::min(limit - std::min(limit, cacheBytes()), ledger_.available());
    const std::uint64_t size =
        std::min(RangeAllocator::roundUp(std::max(usual, 8 * bytes)), left - left % RangeAllocator::kGranule);
    if (size < bytes)
        return {};
    try {
        addBlock(size, Use::cache);
    } catch (const gpu::OutOfMemory&) {
        ledger_.lowerTo(ledger_.used() + size / 2);
    } catch (const Error& error) {
        // Another thread has taken the memory.
        if (error.kind() != ErrorKind::limit)
            throw;
    }
    return findRoom(bytes, Use::cache);
}

std::optional<std::vector<Pool::Allocation>> Pool::tryAllocate(std::span<const std::uint64_t> sizes,
                                                               std::uint64_t limit) {
    std::vector<Allocation> rooms;
    rooms.reserve(sizes.size());
    const std::scoped_lock lock(mutex_);
    for (const std::uint64_t bytes : sizes) {
        if (bytes == 0) {
            rooms.emplace_back();
        } else if (!rooms.emplace_back(findCacheRoom(bytes, limit))) {
            for (Allocation& room : rooms)
                if (room)
                    release(*room.block_.release(), room.range());
            return std::nullopt;
        }
    }
    return rooms;
}

bool Pool::closeCacheAbove(std::uint64_t limit) {
    const std::scoped_lock lock(mutex_);
    const bool closes = cacheBytes_ > limit;
    for (auto block = blocks_.rbegin(); cacheBytes_ > limit; ++block) {
        if (block->use == Use::cache) {
            block->use = Use::closed;
            cacheBytes_ -= block->buffer.size();
        }
    }
    return closes;
}

bool Pool::hasClosedBlocks() {
    const std::scoped_lock lock(mutex_);
    return std::ranges::count(blocks_, Use::closed, &Block::use) > 0;
}

bool Pool::hasEmbeddedFrame() {
    const std::scoped_lock lock(mutex_);
    return std::ranges::count(readers_, std::optional(std::this_thread::get_id()),
                              &Retired::embeddingThread) > 0;
}

void Pool::freezeCache() {
    const std::scoped_lock lock(mutex_);
    for (Block& block : blocks_)
        block.use = Use::lasting;
    cacheBytes_ = 0;
}

bool Pool::reclaim() {
    const std::scoped_lock lock(mutex_);
    bool mayFreeMore = false;
    for (Retired& reader : readers_) {
        // In the other order, a frame that ended in between would be neither freed nor awaited.
        mayFreeMore = mayFreeMore || (reader.isAwaited() && !reader.ranges.empty());
        if (reader.hasEnded())
            reader.ranges.clear();
    }
    return mayFreeMore;
}

void Pool::waitForFrames() {
    if (!hasEmbeddedFrame()) {
        std::unique_lock lock(mutex_);
        const auto isAwaited = [last = frames_](const Retired& reader) {
            return reader.frame <= last && reader.isAwaited();
        };
        while (std::ranges::any_of(readers_, isAwaited))
            frameEnded_.wait_for(lock, kEmbeddedFramePoll);
    }
    reclaim();
}

void Pool::retire(Block& block, const RangeAllocator::Range& range) {
    const std::scoped_lock lock(mutex_);
    const std::shared_ptr<void> hold(nullptr, [this, &block, range](void*) { release(block, range); });
    for (Retired& retired : readers_)
        if (!retired.hasEnded())
            retired.ranges.push_back(hold);
}

void Pool::release(Block& block, const RangeAllocator::Range& range) {
    block.ranges.release(range);
    if (block.ranges.used() == 0) {
        cacheBytes_ -= block.use == Use::cache ? block.buffer.size() : 0;
        blocks_.erase(std::ranges::find(blocks_, &block, [](const Block& each) { return &each; }));
    }
}

} // namespace stipple::inline render
