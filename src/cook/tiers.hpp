#pragma once

#include "cook/block_store.hpp"
#include "cook/tier_plan.hpp"
#include "formats/untoldgs/layout.hpp"

namespace stipple::inline cooking {

struct TierFile {
    TempFile* file = nullptr;

    /// The header has what untoldgs::Writer asks for at first, and is complete afterwards.
    untoldgs::Header header;

    /// Each coarse level has its count of splats here, once the file is written.
    std::vector<std::uint64_t> coarseSplats;
};

/// Cooks the store into one file for each tier of the plan, in one pass that uses the store up. Every tier's
/// tree is the finest tier's, cut off at some depth: the same path from the root leads to the same part of
/// the scene, and a leaf stands for exactly the splats that finer tiers have under that path.
void writeTiers(BlockStore& store, const TierPlan& plan, std::size_t chunkSize, std::span<TierFile> tiers,
                const Job& job);

} // namespace stipple::inline cooking
