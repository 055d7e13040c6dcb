#include "formats/parallel_reader.hpp"

#include "core/parallel.hpp"
#include "formats/splat_streams.hpp"

namespace stipple::inline formats {

bool ParallelReader::read(Splats& batch) {
    // A block is small enough that its bytes are still in the cache when they are decoded.
    constexpr std::size_t kBlockSize = 1024;

    const std::size_t count = std::min<std::uint64_t>(kBatchSize, header_.maxCount - next_);
    if (count == 0)
        return false;
    fetch(next_, count);
    prepareBatch(batch, header_, count);
    const std::size_t stride = batch.shStride();
    const std::size_t columns = batch.columns.size();
    parallelBlocks(count, kBlockSize, [&](std::size_t begin, std::size_t end) {
        decode({next_ + begin, std::span(batch.items).subspan(begin, end - begin),
                std::span(batch.sh).subspan(begin * stride, (end - begin) * stride), stride,
                std::span(batch.columnValues).subspan(begin * columns, (end - begin) * columns),
                batch.clip ? std::span(batch.motions).subspan(begin, end - begin) : std::span<Motion>()});
    });
    next_ += count;
    return true;
}

} // namespace stipple::inline formats
