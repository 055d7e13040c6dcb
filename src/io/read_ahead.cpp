#include "io/read_ahead.hpp"

#include <algorithm>
#include <list>
#include <mutex>

namespace stipple::inline io {
namespace {

constexpr std::uint64_t kBlockBytes = 1 << 20;
constexpr std::size_t kMaxBlocks = 16;

/// Opening has fetched this much, and many readers want no more.
constexpr std::uint64_t kFetchedHeadBytes = 64 << 10;

class ReadAhead final : public Resource {
public:
    explicit ReadAhead(ResourcePtr file) : Resource(file->description()), file_(std::move(file)) {}

    void read(std::uint64_t offset, std::span<std::uint8_t> into, const Job& job) const override {
        if (into.size() >= kBlockBytes || offset + into.size() <= kFetchedHeadBytes) {
            file_->read(offset, into, job);
            return;
        }
        while (!into.empty()) {
            const std::shared_ptr<Block> block = blockAt(offset - offset % kBlockBytes);
            const std::scoped_lock lock(block->mutex);
            if (block->bytes.empty()) {
                Bytes bytes(std::min(kBlockBytes, description().size - block->offset));
                file_->read(block->offset, bytes, job);
                block->bytes = std::move(bytes);
            }
            const ByteView rest = ByteView(block->bytes).subspan(offset - block->offset);
            const std::size_t count = std::min(rest.size(), into.size());
            std::ranges::copy(rest.first(count), into.begin());
            offset += count;
            into = into.subspan(count);
        }
    }

private:
    struct Block {
        std::uint64_t offset = 0;
        std::mutex mutex;
        Bytes bytes;
    };

    std::shared_ptr<Block> blockAt(std::uint64_t offset) const {
        const std::scoped_lock lock(mutex_);
        auto found = std::ranges::find(blocks_, offset, [](const auto& block) { return block->offset; });
        if (found == blocks_.end()) {
            found = blocks_.insert(found, std::make_shared<Block>());
            (*found)->offset = offset;
        }
        blocks_.splice(blocks_.begin(), blocks_, found);
        blocks_.resize(std::min(blocks_.size(), kMaxBlocks));
        return blocks_.front();
    }

    ResourcePtr file_;
    mutable std::mutex mutex_;
    mutable std::list<std::shared_ptr<Block>> blocks_; ///< The latest comes first.
};

} // namespace

ResourcePtr withReadAhead(ResourcePtr file) {
    return file->description().isRemote ? std::make_shared<ReadAhead>(std::move(file)) : std::move(file);
}

} // namespace stipple::inline io
