#pragma once

#include <compare>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <utility>

namespace stipple {

/// The pool's bookkeeping: hands out byte ranges of blocks that it never touches.
class RangeAllocator {
public:
    /// Sizes are rounded up to a multiple of this, so that freed ranges suit later requests.
    static constexpr std::uint64_t kGranule = 256;

    struct Place {
        std::uint32_t block = 0;
        std::uint64_t offset = 0;

        auto operator<=>(const Place&) const = default;
    };

    struct Range {
        Place place;
        std::uint64_t size = 0;
    };

    static std::uint64_t roundUp(std::uint64_t bytes) { return (bytes + kGranule - 1) / kGranule * kGranule; }

    /// Adds `size` free bytes, a multiple of the granule, and returns their block's number.
    std::uint32_t addBlock(std::uint64_t size);

    /// The tightest free range that holds `bytes`, which must not be 0.
    std::optional<Range> allocate(std::uint64_t bytes);

    /// Returns true if that emptied the range's block, which is then forgotten.
    bool release(Range range);

private:
    using FreeRanges = std::map<Place, std::uint64_t>;

    void insertFree(const Range& range);
    void eraseFree(FreeRanges::iterator range);

    std::map<std::uint32_t, std::uint64_t> blockSizes_;
    std::uint32_t nextBlock_ = 0;
    FreeRanges freeByPlace_;
    std::set<std::pair<std::uint64_t, Place>> freeBySize_;
};

} // namespace stipple
