#pragma once

#include "core/job.hpp"
#include "formats/splat_reader.hpp"

#include <stipple/splats.hpp>

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

// Coarse levels, tiers and decimation all use this merge. Results depend on the arguments alone, never on the
// thread count. Positions must be finite.

namespace stipple::inline cooking {

/// mergeDown() holds this many bytes for each splat, beside its input and result.
inline constexpr std::size_t kMergeBytesPerSplat = 400;

struct MergeOptions {
    /// Effort 0 is the quickest. 1 tries more partners, in three times as long. 2 also draws pictures of the
    /// originals, to learn which of them matter and to fit the merged splats to. That takes six times as long
    /// again and gains the most.
    int effort = 2;

    /// The destination can store no greater opacity, so coverage is kept within it.
    float maxOpacity = 1;

    /// The merged splats will be drawn with the trainer's filter, which has this standard deviation in scene
    /// units. At 0 it is guessed from the size of the splats.
    double filterWidth = 0;

    /// At effort 2, weighing and fitting draw these shares of their usual number of pictures.
    double weighingShare = 1;
    double fittingShare = 1;
};

struct Merged {
    Splats splats;

    /// The error is how far the merge moved what is seen, as a root mean square length in scene units.
    double error = 0;

    /// The residual is the squared difference of colour that the fit left in a picture, times its area in
    /// scene units. It is 0 without a fit.
    double residual = 0;
};

/// Merges `splats` down to exactly `count` (at least 1), or returns them as they are if there are no more.
/// Below effort 2, a splat that found no partner is copied.
Merged mergeDown(const Splats& splats, std::size_t count, const MergeOptions& options, const Job& job);

/// Returns MergeOptions::filterWidth for a stream, from the centres of an even `sample` of its splats.
double trainedWidthOf(const StreamHeader& header, std::span<const Vec3> sample);

/// Returns MergeOptions::filterWidth for an output that other viewers draw, whose fixed filters make far
/// splats bolder.
double filterWidthOf(const StreamHeader& header, std::span<const Vec3> sample);

/// Lowers an opacity above `maxOpacity` to it, and widens the splat to make up for the solid core it had.
void capOpacity(Splat& splat, float maxOpacity);

/// A curve records what merging a block of a scene would cost, so that blocks can be compared without holding
/// them.
struct MergeCurve {
    static constexpr std::size_t kSteps = 512;

    /// The steps count the merges, cheapest first, that take the block down to one splat. Each step costs a
    /// constant factor more than the one before.
    std::array<std::uint32_t, kSteps> merges{};

    std::size_t splats = 0;
};

MergeCurve measureMerging(const Splats& block, const Job& job);

/// Returns how many splats each block should keep for the least error over all. The counts add up to `total`,
/// except that every block keeps at least one of its splats and no more than it has.
std::vector<std::size_t> shareCount(std::span<const MergeCurve> blocks, std::size_t total);

} // namespace stipple::inline cooking
