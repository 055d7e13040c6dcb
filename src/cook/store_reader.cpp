#include "cook/store_reader.hpp"

#include "core/parallel.hpp"

namespace stipple::inline cooking {

StoreReader::StoreReader(std::unique_ptr<BlockStore> store, std::uint64_t count, std::size_t bytesPerSplat,
                         MakeBatch makeBatch)
    : store_(std::move(store)), header_(store_->header()), blocksAtOnce_(store_->blocksAtOnce(bytesPerSplat)),
      makeBatch_(std::move(makeBatch)) {
    header_.maxCount = count;
}

bool StoreReader::read(Splats& batch) {
    if (ready_.empty() && store_ && header_.maxCount > 0) {
        ready_.resize(std::min(blocksAtOnce_, store_->blockCount() - nextBlock_));
        parallelTasks(ready_.size(), [&](std::size_t i) { ready_[i] = makeBatch_(*store_, nextBlock_ + i); });
        nextBlock_ += ready_.size();
        store_->discardBefore(nextBlock_);
        if (nextBlock_ == store_->blockCount())
            store_.reset();
    }
    if (ready_.empty())
        return false;
    batch = std::move(ready_.front());
    ready_.pop_front();
    return true;
}

} // namespace stipple::inline cooking
