#pragma once

#include <cstdint>

// These options set how much of a cooked or streamed asset a view draws. docs/detail.md explains the choice.

namespace stipple {

enum class Quality {
    low,
    medium,
    high,
    /// Every splat is drawn at its finest level, with no budget, coarse levels, tiers, fades or caps. Pixels
    /// stop taking splats where trainers do, and not sooner.
    full,
};

/// The rule says how chunks share a budget that is too small.
enum class BudgetRule {
    /// Chunks share by the error that each would show, so hidden and plain ones get little.
    error,
    /// Chunks share by their area on the screen, as in Untold Engine.
    density,
    /// Every chunk keeps the same share of its splats, and there are no coarse levels.
    uniform,
};

struct DetailOptions {
    Quality quality = Quality::high;

    /// The budget is the most splats in a frame. 0 takes it from the scene's profile and the quality. It is
    /// lowered to what a quarter of the scene's memory can hold, or half of a small one, and raised to the
    /// splats of the entities that are never cut.
    std::uint64_t budget = 0;

    BudgetRule rule = BudgetRule::error;

    /// Chunks much denser than this on the screen are drawn at a coarse level even if the budget has room.
    /// A tree is cut at the coarsest nodes that are dense enough, and at four times this for each pixel that
    /// it covers. This is for `high`; lower qualities divide it. 0 turns it off.
    float maxSplatsPerPixel = 1;

    /// Multiplies the distance by which tiers are chosen. Above 1 is coarser.
    float tierBias = 1;

    /// A coarser tier is taken while an entity would blend more samples than this in each pixel that it
    /// covers. 0 turns it off.
    float maxOverdraw = 12;

    /// These two caps trade picture quality for time; 0 is no cap. Untold Engine uses 64 and 512 on mobile
    /// devices, and twice that on a desktop.
    std::uint32_t maxBlendsPerPixel = 0;
    float maxScreenRadius = 0;

    /// Draws a tree coarser towards the edge of a wide picture, where a headset's lens blurs it. At 45
    /// degrees from the camera's axis its splats lie 2 to this power times as far apart. 0 turns it off.
    float edgeFalloff = 0;

    bool operator==(const DetailOptions&) const = default;
};

enum class LevelMode { automatic, fineOnly, coarseOnly };

enum class Tint {
    none,
    level, ///< White for fine splats, yellow for the first coarse level, red for the second.
    tier,  ///< Red, green, blue, yellow, magenta and cyan, from the finest. Either of these two shows the
           ///< levels of a tree so.
    /// A chunk is green if it is wholly in the pool, yellow if only some of its fine splats are, and red if
    /// none are.
    residency,
    /// A heat map shows the number of splats blended into each pixel: navy for 1, then blue, green, yellow,
    /// red and white at each power of 4. The colours of View::layer() are the counts.
    overdraw,
};

/// Each option changes only what it names, and may be flipped between any two frames.
struct DebugOptions {
    bool noChunkCull = false;

    /// What meshes or other splats hide is projected and sorted all the same.
    bool noOcclusionCull = false;

    bool noDepthTest = false;
    bool noOccluderShells = false;
    bool noBlendCap = false;
    bool noBudget = false;

    /// Pixels go on taking splats once they are opaque.
    bool noSaturationStop = false;

    /// Chunks and nodes behind other splats are given as much of the budget as those in sight.
    bool noVisibility = false;

    /// Levels, tiers and quotas change at once.
    bool noFades = false;

    /// View::draw() asks for nothing new.
    bool freezePaging = false;

    /// Of the streamed splats that no view wants, the farthest go first. One view sets this for all.
    bool evictFarthest = false;

    /// Chunks, levels and tiers go on being chosen for the cameras of the first frame that has this set, so
    /// that the choice can be looked at from elsewhere.
    bool freezeCulling = false;

    LevelMode levelMode = LevelMode::automatic;
    Tint tint = Tint::none;

    bool operator==(const DebugOptions&) const = default;
};

} // namespace stipple
