#pragma once

#include <array>
#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <vector>

namespace stipple {

/// These figures say how a frame spent its budget. Counts are of splats unless they say otherwise.
struct BudgetStats {
    static constexpr double kWhole = std::numeric_limits<double>::infinity();

    /// The capacity is the budget in force.
    std::uint64_t capacity = 0;

    /// Visible chunks hold `requested` splats in entities that may be cut, and `reserved` in the others.
    std::uint64_t requested = 0;
    std::uint64_t reserved = 0;

    /// The request was allowed `grant` splats, and its chunks then took `quota`, fades included.
    std::uint64_t grant = 0;
    std::uint64_t quota = 0;

    /// `density` caps a chunk's splats for each unit of its weight, and is climbing to `targetDensity`. Under
    /// BudgetRule::density the weight is the share of the screen that the chunk covers.
    double density = kWhole;
    double targetDensity = kWhole;

    /// Under BudgetRule::uniform each chunk keeps the share `scale` of its splats, which is climbing to
    /// `targetScale`.
    double scale = 1;
    double targetScale = 1;

    /// This histogram counts the fine splats of chunks that may be cut, by their number per screen. Bin i
    /// starts at 2^(i/2 - 2).
    std::array<std::uint64_t, 64> splatsByDensity{};

    /// The highest bin that holds any splats ends at this density.
    double fullDensity = 0;

    /// The walk of the trees left `testedChunks` for the GPU to cull, and the GPU kept `visibleChunks`.
    std::uint64_t testedChunks = 0;
    std::uint64_t visibleChunks = 0;

    std::uint64_t coarseChunks = 0;
    std::uint64_t coarseSplats = 0;

    /// These splats belong to levels that are fading out.
    std::uint64_t fadingSplats = 0;
};

/// The sample counts are means over all pixels. A sample is one splat at one pixel.
struct OverdrawStats {
    /// A sample is evaluated if its alpha was computed, and blended if that alpha was enough to count. Both
    /// vary a little between equal frames, since parts of a long list learn at different times that they are
    /// hidden.
    double evaluated = 0;
    double blended = 0;

    /// The whole frame sorted this many pairs of a splat and a part of the screen.
    std::uint64_t pairs = 0;
};

/// Bytes are those in the pool. A part is a chunk of a paged asset, or a node of a tree. The figures
/// may be a few frames old.
struct StreamingStats {
    /// Streamed splats may take `capacity` bytes for all views together, and now take `heldBytes`.
    std::uint64_t capacity = 0;
    std::uint64_t heldBytes = 0;

    /// This view draws `shortParts` parts with less detail than it wants. Of what they lack, `pendingBytes`
    /// are on their way, and `deniedBytes` have no room.
    std::uint64_t shortParts = 0;
    std::uint64_t pendingBytes = 0;
    std::uint64_t deniedBytes = 0;

    /// This many of the short parts show nothing at all.
    std::uint64_t emptyParts = 0;

    /// This many parts of the whole scene could not be read.
    std::uint64_t failedParts = 0;

    /// These two are the whole scene's totals so far. A fetch reads neighbouring chunks, or one file.
    std::uint64_t fetches = 0;
    std::uint64_t evictedBytes = 0;

    /// In this frame, this many streamed clips showed an earlier moment because theirs had not arrived.
    std::uint64_t lateClips = 0;

    /// Every streamed clip has a whole picture for `bufferedSeconds` ahead, and all the detail that the view
    /// wants for `detailedSeconds`. Neither exceeds how far clips are fetched ahead. Both are 0 without
    /// streamed clips.
    double bufferedSeconds = 0;
    double detailedSeconds = 0;
};

struct FrameStats {
    struct Stage {
        std::string name;
        double gpuMs = 0;
    };

    /// This many splats were found to touch the picture, or either picture of a pair. A live frame may skip
    /// those that others hide, and counts one twice if it had to draw it again.
    std::uint64_t drawn = 0;

    /// This many splats were left out of some or all of the picture for lack of memory. The picture is right
    /// only if this is 0.
    std::uint64_t overflow = 0;

    /// No fade, climb or load is under way, so the same camera will give the same picture again.
    bool settled = true;

    /// The frame would be settled, were it not for data that is on its way. Another frame is of no use before
    /// that comes.
    bool waitsForData = false;

    BudgetStats budget;
    StreamingStats streaming;

    /// Overdraw is counted only with ViewOptions::countSamples or Tint::overdraw.
    std::optional<OverdrawStats> overdraw;

    /// The scene and all its views hold this much GPU memory, not counting their pictures.
    std::uint64_t gpuBytes = 0;

    /// After an overflow, `gpuBytes` would have to be about this large. Otherwise this is 0.
    std::uint64_t wantedBytes = 0;

    /// `cpuMs` is the CPU's time until the frame was submitted, and `gpuMs` is the GPU's time after that. A
    /// GPU without timestamps is timed by the host's clock. Its stages then have times of 0, as has a whole
    /// frame of an EmbeddedView.
    double cpuMs = 0;
    double gpuMs = 0;

    /// Choosing tiers, levels and chunks took this part of `cpuMs`.
    double selectMs = 0;

    /// The meshes took this much GPU time, on top of `gpuMs`.
    double meshMs = 0;

    /// The stages are in the order in which they ran. Their names may change between releases.
    std::vector<Stage> stages;

    /// Returns the main figures as `name=value` words, for a log.
    std::string profileLine() const;
};

} // namespace stipple
