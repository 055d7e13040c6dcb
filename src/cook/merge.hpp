#pragma once

#include "core/job.hpp"
#include "formats/splat_reader.hpp"

#include <stipple/splats.hpp>

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

// The one merge behind coarse levels, tiers and decimation. Results depend on the arguments alone, never on
// the thread count. Positions must be finite.

namespace stipple::inline cooking {

/// What mergeDown() holds for each splat, beside its input and result.
inline constexpr std::size_t kMergeBytesPerSplat = 400;

struct MergeOptions {
    /// 0 is the quickest. 1 tries more partners, in three times as long. 2 also draws pictures of the
    /// originals, to learn which of them matter and to fit the merged splats to. That takes six times as long
    /// again and gains the most.
    int effort = 2;

    /// The greatest opacity that the destination can store. Coverage is kept within it.
    float maxOpacity = 1;

    /// The standard deviation of the trainer's filter in scene units, with which the merged splats will be
    /// drawn. At 0 it is guessed from the size of the splats.
    double filterWidth = 0;

    /// The shares of their usual pictures that weighing and fitting draw, at effort 2.
    double weighingShare = 1;
    double fittingShare = 1;
};

struct Merged {
    Splats splats;

    /// How far the merge moved what is seen, as a root mean square length in scene units.
    double error = 0;

    /// The squared difference of colour that the fit left in a picture, times its area in scene units. It is
    /// 0 without a fit.
    double residual = 0;
};

/// Merges `splats` down to exactly `count` (at least 1), or returns them as they are if there are no more.
/// Below effort 2, a splat that found no partner is copied.
Merged mergeDown(const Splats& splats, std::size_t count, const MergeOptions& options, const Job& job);

/// MergeOptions::filterWidth for a stream, from the centres of an even `sample` of its splats.
double trainedWidthOf(const StreamHeader& header, std::span<const Vec3> sample);

/// The same for an output that other viewers draw, whose fixed filters make far splats bolder.
double filterWidthOf(const StreamHeader& header, std::span<const Vec3> sample);

/// Lowers an opacity above `maxOpacity` to it, and widens the splat to make up for the solid core it had.
void capOpacity(Splat& splat, float maxOpacity);

/// What merging a block of a scene would cost, so that blocks can be compared without holding them.
struct MergeCurve {
    static constexpr std::size_t kSteps = 512;

    /// The merges, cheapest first, that take the block down to one splat. Each step costs a constant factor
    /// more than the one before.
    std::array<std::uint32_t, kSteps> merges{};

    std::size_t splats = 0;
};

MergeCurve measureMerging(const Splats& block, const Job& job);

/// How many splats each block should keep for the least error over all. The counts add up to `total`, except
/// that every block keeps at least one of its splats and no more than it has.
std::vector<std::size_t> shareCount(std::span<const MergeCurve> blocks, std::size_t total);

} // namespace stipple::inline cooking
