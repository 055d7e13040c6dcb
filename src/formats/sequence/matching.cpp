#include "formats/sequence/matching.hpp"

#include "core/parallel.hpp"
#include "core/radix_sort.hpp"
#include "formats/sequence/near_matching.hpp"
#include "io/crc32.hpp"

#include <algorithm>

namespace stipple::inline formats {
namespace {

/// The keys are shared among tasks by their highest bits.
constexpr int kShareBits = 6;

/// Only this many splats with one hash are tried, so that no file can make the search slow.
constexpr std::size_t kMostTries = 16;

std::array<ByteView, 3> bytesOf(const Splats& splats, std::size_t row) {
    return {asBytes(std::span(&splats.items[row], 1)), asBytes(splats.shOf(row)),
            asBytes(splats.columnsOf(row))};
}

std::uint32_t hashOf(const Splats& splats, std::size_t row) {
    std::uint32_t hash = 0;
    for (const ByteView bytes : bytesOf(splats, row))
        hash = crc32Of(bytes, hash);
    return hash;
}

bool areSame(const Splats& a, std::size_t rowOfA, const Splats& b, std::size_t rowOfB) {
    return std::ranges::equal(bytesOf(a, rowOfA), bytesOf(b, rowOfB), [](ByteView first, ByteView second) {
        return asText(first) == asText(second);
    });
}

std::span<const std::uint64_t> shareOf(const IndexedFrame& frame, std::size_t share) {
    return std::ranges::equal_range(
        frame.keys, share, {}, [](std::uint64_t key) -> std::size_t { return key >> (64 - kShareBits); });
}

} // namespace

IndexedFrame::IndexedFrame(Splats frame, std::vector<float> errors)
    : splats(std::move(frame)), positionErrors(std::move(errors)), keys(splats.size()) {
    parallelBlocks(splats.size(), 4096, [&](std::size_t begin, std::size_t end) {
        for (std::size_t row = begin; row < end; ++row)
            keys[row] = keyed(hashOf(splats, row), row);
    });
    std::vector<std::uint64_t> spare;
    sortByKey(keys, spare, 32);
}

std::vector<std::uint32_t> matchesIn(const IndexedFrame& earlier, const IndexedFrame& later) {
    std::vector<std::uint32_t> matches(later.splats.size(), kNoMatch);
    parallelTasks(std::size_t{1} << kShareBits, [&](std::size_t share) {
        const std::span<const std::uint64_t> all = shareOf(earlier, share);
        std::vector<std::uint64_t> candidates(all.begin(), all.end());
        std::size_t first = 0;
        for (const std::uint64_t key : shareOf(later, share)) {
            while (first < candidates.size() && candidates[first] >> 32 < key >> 32)
                ++first;
            const std::size_t end = std::min(first + kMostTries, candidates.size());
            for (std::size_t i = first; i < end && candidates[i] >> 32 == key >> 32; ++i) {
                if (areSame(earlier.splats, valueOf(candidates[i]), later.splats, valueOf(key))) {
                    matches[valueOf(key)] = valueOf(candidates[i]);
                    candidates[i] = candidates[first++];
                    break;
                }
            }
        }
    });
    if (!earlier.positionErrors.empty() && !later.positionErrors.empty())
        addNearMatches(earlier, later, matches);
    return matches;
}

} // namespace stipple::inline formats
