#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <utility>

namespace stipple::inline core {

/// Hands out byte ranges of a block that it never touches.
class RangeAllocator {
public:
    /// Sizes are rounded up to a multiple of this, so that freed ranges suit later requests.
    static constexpr std::uint64_t kGranule = 256;

    struct Range {
        std::uint64_t offset = 0;
        std::uint64_t size = 0;
    };

    static std::uint64_t roundUp(std::uint64_t bytes) { return (bytes + kGranule - 1) / kGranule * kGranule; }

    /// `size` is a multiple of the granule.
    explicit RangeAllocator(std::uint64_t size) { insertFree({0, size}); }

    /// Allocates from the tightest free range that holds `bytes`, which must not be 0.
    std::optional<Range> allocate(std::uint64_t bytes);

    /// Takes back a range, or some whole granules of one.
    void release(Range range);

    std::uint64_t used() const { return used_; }

private:
    using FreeRanges = std::map<std::uint64_t, std::uint64_t>;

    void insertFree(const Range& range);
    void eraseFree(FreeRanges::iterator range);

    FreeRanges freeByOffset_;
    std::set<std::pair<std::uint64_t, std::uint64_t>> freeBySize_;
    std::uint64_t used_ = 0;
};

} // namespace stipple::inline core
