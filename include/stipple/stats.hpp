#pragma once

#include <array>
#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <vector>

namespace stipple {

/// How a frame spent its budget. Counts are of splats unless they say otherwise.
struct BudgetStats {
    static constexpr double kWhole = std::numeric_limits<double>::infinity();

    /// The budget in force.
    std::uint64_t capacity = 0;

    /// In the visible chunks of the entities that may be cut, and of those that may not.
    std::uint64_t requested = 0;
    std::uint64_t reserved = 0;

    /// What the request was allowed, and what its chunks then took, fades included.
    std::uint64_t grant = 0;
    std::uint64_t quota = 0;

    /// The cap on a chunk's splats for each unit of its weight, and the cap that it is climbing to. Under
    /// BudgetRule::density the weight is the share of the screen that the chunk covers.
    double density = kWhole;
    double targetDensity = kWhole;

    /// The same for BudgetRule::uniform: the share of its splats that each chunk keeps.
    double scale = 1;
    double targetScale = 1;

    /// The fine splats of chunks that may be cut, by their number per screen. Bin i starts at 2^(i/2 - 2).
    std::array<std::uint64_t, 64> splatsByDensity{};

    /// The top of the highest bin that holds any.
    double fullDensity = 0;

    /// The chunks that the walk of the trees left to the GPU, and those that it kept.
    std::uint64_t testedChunks = 0;
    std::uint64_t visibleChunks = 0;

    std::uint64_t coarseChunks = 0;
    std::uint64_t coarseSplats = 0;

    /// Of levels that are fading out.
    std::uint64_t fadingSplats = 0;
};

/// Means over all pixels. A sample is one splat at one pixel.
struct OverdrawStats {
    /// Those whose alpha was computed, and those among them where it was enough to count. Both vary a little
    /// between equal frames, since parts of a long list learn at different times that they are hidden.
    double evaluated = 0;
    double blended = 0;

    /// Pairs of a splat and a part of the screen that were sorted, in all.
    std::uint64_t pairs = 0;
};

/// Bytes are those in the pool. A part is a chunk of a paged asset, or a node of a tree. The figures
/// may be a few frames old.
struct StreamingStats {
    /// What streamed splats may take, for all views together, and what they do.
    std::uint64_t capacity = 0;
    std::uint64_t heldBytes = 0;

    /// The parts that this view draws with less than it wants. Of what they lack, some is on its way, and
    /// some has no room.
    std::uint64_t shortParts = 0;
    std::uint64_t pendingBytes = 0;
    std::uint64_t deniedBytes = 0;

    /// Of those parts, the ones that show nothing at all.
    std::uint64_t emptyParts = 0;

    /// In the whole scene: those that could not be read.
    std::uint64_t failedParts = 0;

    /// In the whole scene, so far. A fetch is of neighbouring chunks, or of one file.
    std::uint64_t fetches = 0;
    std::uint64_t evictedBytes = 0;

    /// Of this frame: the streamed clips whose moment had not arrived, so that they showed an earlier one.
    std::uint64_t lateClips = 0;

    /// For how many seconds ahead every streamed clip has a whole picture, and for how many it has all the
    /// detail that the view wants. Neither exceeds how far it is fetched ahead. They are 0 without such
    /// clips.
    double bufferedSeconds = 0;
    double detailedSeconds = 0;
};

struct FrameStats {
    struct Stage {
        std::string name;
        double gpuMs = 0;
    };

    /// Splats that were found to touch the picture, or either picture of a pair. A live frame may skip those
    /// that others hide, and counts one twice if it had to draw it again.
    std::uint64_t drawn = 0;

    /// Splats left out of some or all of the picture for lack of memory. It is right only if this is 0.
    std::uint64_t overflow = 0;

    /// No fade, climb or load is under way, so the same camera will give the same picture again.
    bool settled = true;

    /// It would be settled, were it not for data that is on its way. Another frame is of no use before that
    /// comes.
    bool waitsForData = false;

    BudgetStats budget;
    StreamingStats streaming;

    /// With ViewOptions::countSamples or Tint::overdraw.
    std::optional<OverdrawStats> overdraw;

    /// GPU memory held by the scene and all its views, their pictures apart.
    std::uint64_t gpuBytes = 0;

    /// After an overflow, about what `gpuBytes` would have to be; otherwise 0.
    std::uint64_t wantedBytes = 0;

    /// The CPU's time until the frame was submitted, and then the GPU's. A GPU without timestamps is timed
    /// by the host's clock. Its stages then have times of 0, as has a whole frame of an EmbeddedView.
    double cpuMs = 0;
    double gpuMs = 0;

    /// The part of `cpuMs` in which tiers, levels and chunks were chosen.
    double selectMs = 0;

    /// The GPU's time for the meshes, which comes on top.
    double meshMs = 0;

    /// In the order they ran. Names may change between releases.
    std::vector<Stage> stages;

    /// The main figures as `name=value` words, for a log.
    std::string profileLine() const;
};

} // namespace stipple
