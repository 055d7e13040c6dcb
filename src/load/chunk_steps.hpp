#pragma once

#include "load/chunk_source.hpp"

#include <algorithm>

namespace stipple::inline loading {

/// A chunk is paged in by steps: its coarse levels from the coarsest, then pages of its fine splats.
class ChunkSteps {
public:
    explicit ChunkSteps(const LevelCounts& counts)
        : counts_(counts), coarseSteps_((counts[1] > 0) + (counts[2] > 0)),
          pageSplats_(counts[0] > 32 * kPageSplats ? 2 * kPageSplats : kPageSplats),
          // Fewer of its fine splats than this look worse than the first coarse level.
          firstPages_(coarseSteps_ > 0 ? pagesFor((counts[0] * 5 + 7) / 8) : 1) {}

    const LevelCounts& counts() const { return counts_; }
    int size() const { return toReach(0, counts_[0]); }
    std::size_t levelOf(int step) const { return std::max(coarseSteps_ - step, 0); }

    /// Returns the splats of each level that the first `steps` bring.
    LevelCounts after(int steps) const {
        LevelCounts held{};
        for (int step = 0; step < std::min(steps, coarseSteps_); ++step)
            held[levelOf(step)] = counts_[levelOf(step)];
        if (steps > coarseSteps_)
            held[0] = std::min(counts_[0], (steps - coarseSteps_ - 1 + firstPages_) * pageSplats_);
        return held;
    }

    /// Returns how many steps it takes to have the first `splats` of a level.
    int toReach(int level, std::uint32_t splats) const {
        if (level > 0)
            return std::max(coarseSteps_ - level, 0) + 1;
        const std::uint32_t pages = pagesFor(std::min(splats, counts_[0]));
        return coarseSteps_ + 1 + static_cast<int>(pages - std::min(pages, firstPages_));
    }

private:
    static constexpr std::uint32_t kPageSplats = 256;

    std::uint32_t pagesFor(std::uint32_t splats) const { return (splats + pageSplats_ - 1) / pageSplats_; }

    LevelCounts counts_;
    int coarseSteps_;
    std::uint32_t pageSplats_;
    std::uint32_t firstPages_;
};

} // namespace stipple::inline loading
