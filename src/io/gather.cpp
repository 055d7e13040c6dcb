#include "io/gather.hpp"

#include <algorithm>

namespace stipple::inline io {
namespace {

/// A gap of this size covers the padding between two chunks, and its bytes arrive sooner than the reply to
/// another request would.
constexpr std::uint64_t kRemoteGapBytes = 16 << 10;

} // namespace

void gather(const Resource& file, std::span<RangeToRead> ranges, const Job& job) {
    const std::uint64_t gap = file.description().isRemote ? kRemoteGapBytes : 0;
    std::ranges::sort(ranges, {}, &RangeToRead::offset);
    Bytes joined;
    while (!ranges.empty()) {
        job.throwIfCancelled();
        const std::uint64_t begin = ranges.front().offset;
        std::uint64_t end = begin;
        std::size_t count = 0;
        for (; count < ranges.size() && ranges[count].offset <= end + gap; ++count)
            end = std::max(end, ranges[count].offset + ranges[count].into.size());
        joined.resize(end - begin);
        file.read(begin, joined, job);
        for (const RangeToRead& range : ranges.first(count))
            std::ranges::copy(ByteView(joined).subspan(range.offset - begin, range.into.size()),
                              range.into.begin());
        ranges = ranges.subspan(count);
    }
}

} // namespace stipple::inline io
