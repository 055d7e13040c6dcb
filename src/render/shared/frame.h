// This file declares what the passes of a frame are told, and what they hand to each other.

#ifndef STIPPLE_RENDER_SHARED_FRAME_H
#define STIPPLE_RENDER_SHARED_FRAME_H

#include "render/shared/pool.h"
#include "render/shared/queues.h"

// The headers above open and close the same namespace and macros, and so come first.
#include "render/shared/begin.h"

const uint kGroupSplats = 256;   // Slots projected by one workgroup.
const uint kCullGroupSize = 256; // Chunks culled by one workgroup.
const uint kSolveGroupChunks = 64;
const uint kSiftGroupSize = 256; // Groups sifted by one workgroup.
const uint kPlanGroupSize = 256; // Bins planned by one workgroup.

const uint kTilesPerBin = 4;
const uint kTileCells = 32;

// A group with many pairs is listed in bands of about this many, side by side, or it would finish last.
const uint kBandPairs = 1536;
const uint kLeastBandedPairs = 768; // Lighter groups are listed by workgroups of half the size.

// A short list is sorted in shared memory. A long one is first cut into batches, every kBatchStride pairs
// give or take the difference to kBatchPairs.
const uint kBatchPairs = 2048;
const uint kBatchStride = 1664;
const uint kPairsPerSortThread = 8;

// Each list has this much room beyond what was counted, in case a splat that grazes its bin is rounded
// differently twice.
const uint kSparePairs = 2;

const uint kFadeFrames = 32;

const uint kTickRate = 48000;

// The depth pyramid's smallest tile is kPyramidTile pixels on a side. The splats' surface is sampled every
// kSurfaceSpacing pixels.
const uint kPyramidTile = 8;
const uint kSurfaceSpacing = 4;

// A node's visibility is the light that reaches this many samples of each of its chunks. A sample in full
// light adds kFullLight to the sum.
const uint kNodeVisibilitySamples = 16;
const float kFullLight = 255;

// This many mips are enough for the largest picture to end in one tile.
const uint kPyramidMips = 12;

// An instance's flags lie in the bits above its format.
const uint kAntialiased = 1 << 5;
const uint kBudgeted = 1 << 6;
const uint kRecolored = 1 << 7;
const uint kTakesRoomTint = 1 << 8;
const uint kOfNodes = 1 << 9;     // Its chunks come and go with a tree's nodes, so they have no history.
const uint kFirstRatioShift = 16; // Four bits for each coarse level.

/// An instance is an asset as one view sees it, along the world's axes and from the point between the eyes.
/// Positions are taken relative to `anchor`, a point near the eyes in the asset's frame, before they are
/// turned: what is close stays precise however large the asset is.
struct Instance {
    vec4 toWorldX; // Rows of the map from the asset's frame; w is where the anchor lands.
    vec4 toWorldY;
    vec4 toWorldZ;
    vec4 anchor; // w turns a chunk's reach into a distance in the world.
    vec4 toShX;  // Rows of the rotation from the world to the frame of the SH; w is the opacity scale,
    vec4 toShY;  // and here the variance of the filter.
    vec4 toShZ;  // Here w is the fraction of a tick since `tick`.
    uint flags;
    uint firstHistory; // Its chunks start here in Frame::histories.
    uint salt;         // The salt tells this entity's histories from those of an earlier one in their place.
    uint tick;         // The moment of its clip.
    vec4 red;          // Rows of the map of linear colour.
    vec4 green;
    vec4 blue;
    vec4 padding; // This fills the last cache line, which matters only with kRecolored or kTakesRoomTint.
};
CHECK_SIZE(Instance, 192);
CONST_ARRAY(Instances, Instance, 16);

/// A span is a run of consecutive chunks of one table that the CPU could not cull.
struct Span {
    uint firstCandidate; // The number of chunks in earlier spans.
    uint instance;
    uvec2 chunks; // The address of the table.
    uint firstChunk;
    float presence; // How far its node has faded in, from 0 to 1.
    uint nodeLevel;
    uint unused;
};
CHECK_SIZE(Span, 32);
CONST_ARRAY(Spans, Span, 16);

/// Thresholds say what a chunk in view may have under any cap. See passes/thresholds.glsl.
struct Thresholds {
    vec3 caps;
    uint visibilityAndPace; // The visibility is in the low 16 bits, and the pace above.
    uvec4 counts;           // xy are the counts of its levels, and zw its quota in the last frame.
};
CHECK_SIZE(Thresholds, 32);
ARRAY(ThresholdsArray, Thresholds, 16);

// A quota moves by fractions of a splat, or the last of a few large ones would pop.
const uint kEighthsPerSplat = 8;
const uint kBandShift = 18;
const uint kLongestBand = (1 << (32 - kBandShift)) - 1;

// A draw's first word holds its level, above it the red, green and blue bits of a debug tint, and above those
// its instance.
const uint kTintShift = 2;
const uint kInstanceShift = 5;

/// A draw is the first splats of one level, which fill consecutive slots.
struct Draw {
    uvec4 addresses; // Of the records, and of the Level.
    uvec4 about; // Instance and level; first slot; eighths and fading band; opacity's exponent and growth.
};
CHECK_SIZE(Draw, 32);
ARRAY(Draws, Draw, 16);

/// Projected is a splat on the screen. With (dx, dy) measured from its centre, its alpha is
///     exp2(log2Opacity - (a dx + b dy)^2 - (d dy)^2).
/// This Cholesky form has no cancellation, and solves for a scanline's span with one square root. Under
/// kAutoFilter the lowest byte of d holds the splat's minification; see passes/slope.glsl.
struct Projected {
    vec4 centreAB;    // The centre, in pixel indices; a; b.
    uvec4 appearance; // The bits of d; red and green as halves; blue and log2Opacity as halves; depth's bits.
};
CHECK_SIZE(Projected, 32);
ARRAY(ProjectedSplats, Projected, 16);

struct Viewpoint {
    vec4 toCameraX; // Rows of the map from the instances' frame.
    vec4 toCameraY;
    vec4 toCameraZ;
    vec4 lens;       // fx, fy, cx, cy
    vec4 slopeRange; // The least x/z and y/z at which a Jacobian is taken, then the greatest.
};
CHECK_SIZE(Viewpoint, 80);

const uint kOrthographic = 1 << 0;
const uint kSortByDistance = 1 << 1;
const uint kBlendLinear = 1 << 2;
const uint kWriteLayer = 1 << 3;
const uint kReinhard = 1 << 4;
const uint kAces = 1 << 5;
const uint kKeepCaptureTones = 1 << 6;
const uint kRoomTint = 1 << 7;
const uint kTintLevels = 1 << 8;
const uint kTintTiers = 1 << 9;
const uint kNoChunkCull = 1 << 10;
const uint kCullOccluded = 1 << 11;
const uint kChooseDetail = 1 << 12; // The solver runs.
const uint kFineOnly = 1 << 13;
const uint kCoarseOnly = 1 << 14;
const uint kFade = 1 << 15;
const uint kFollowsOn = 1 << 16; // There was a frame before this one.
const uint kWeighVisibility = 1 << 17;
const uint kReadSurface = 1 << 18;    // Frame::surface is what Frame::lastEyes saw.
const uint kKeepVisibility = 1 << 19; // Nothing has moved for a while.
const uint kTintOverdraw = 1 << 20;
const uint kTallySamples = 1 << 21;
const uint kNoSaturationStop = 1 << 22;
const uint kTellDemands = 1 << 23;
const uint kTintResidency = 1 << 24;
const uint kAutoFilter = 1 << 25;
const uint kLayerOverBackground = 1 << 26;
const uint kCullHidden = 1 << 27; // See passes/limits.glsl.
const uint kTellNodeVisibility = 1 << 28;
const uint kCrop = 1 << 29;
const uint kMotion = 1 << 30; // Some instance is a clip.

// A demand is a need, or 0 for a chunk out of view, and above it log2 of the pixels that the chunk stands
// for. A need is a count of splats, and above it their level plus 1.
const uint kNeedLevelShift = 16;
const uint kPixelsShift = 24;
const float kLeastLog2Pixels = -32;
const float kPixelCodesPerOctave = 4;

// These values match those of BudgetRule.
const uint kByError = 0;
const uint kByDensity = 1;
const uint kUniformly = 2;

/// Frame is the uniform block of every pass. Arrays of slots, groups, bins and pixels hold one eye's after
/// the other's.
struct Frame {
    Viewpoint eyes[2];
    Viewpoint cullEyes[2]; // Chunks are culled and weighed for these eyes.
    Viewpoint lastEyes[2];
    vec4 forward;    // The direction of view lies between those of the eyes.
    vec4 background; // Display-encoded, with straight alpha.
    vec4 roomTint;
    vec4 cropLow;  // Its w is 1 if the box is cut out, and 0 if it is kept.
    vec4 cropHigh; // Its w is 1 if the sphere is cut out, and 0 if it is kept.
    vec4 cropSphere;
    vec4 depthMap; // Unless z is 0, `depth` is encoded as in a depth buffer. See passes/depth_map.glsl.
    uvec4 picked;  // A pixel, and its eye.
    uvec4 mipStarts[kPyramidMips / 4];
    uvec2 imageSize;
    uvec2 binCount;
    uint eyeCount;
    float nearPlane;
    uint flags;
    uint number; // The number rises by 1 with each frame.

    uint rule;
    uint budget;
    float log2DensityFloor;
    float maxRadius;
    uint maxBlends;
    float opaqueBelow; // A pixel is opaque once its transmittance is below this.
    uint fillsIn;      // Unless this is 0, an opaque cell is scaled up to full coverage.

    uint spanCount;
    uint candidateCount;
    uint groupCapacity;
    uint pairCapacity;
    uint runCapacity;  // Each class has room for this many runs.
    uint runTarget;    // Lists are cut into runs no longer than this fraction of all pairs...
    uint minRunLength; // ...within these bounds.
    uint maxRunLength;
    uint pyramidTiles; // One eye's pyramid has this many tiles.
    uint leastPace;    // This frame stands for at least this many frames of a fade.
    uint sweep;        // The sweep is 1 in the passes that draw some bins again, and otherwise 0.

    Instances instances;
    Spans spans;
    Queues queues;
    Queues otherQueues; // The other sweep uses these queues.
    Words2 tallies;

    Floats occluders;
    Words2 backdrop; // Per pixel, four halves: the premultiplied linear colour of the meshes.
    Words pyramid;
    Floats4 surface;  // Coverage, and the sums of depth and its square weighted as colour is.
    Words4 histories; // Two caps, by turns; then per chunk: when it was seen, how well, and its quota.

    Words4 candidates; // Span, chunk or kCulled, and quota.
    ThresholdsArray thresholds;
    Words demands;
    Words nodeVisibility; // Per span: the light at its samples, and their number.
    Words2 cullGroupSums; // Slots and draws.
    Draws draws;
    Words4 drawBounds; // Per draw: the first and last bin it may touch, its least key and its first slot.
    Words liveGroups;
    Words2 groupDraws; // The draw that holds a group's first slot, and the slot at which that ends.
    Words2 groupBins;  // The first and last bin that a group touches, as 16-bit x and y.
    Words4 bands;      // A group, and as in groupBins the part of its bins that one workgroup lists it in.
    ProjectedSplats projected; // By slot.
    Words2 footprints;         // Per slot: the sort key and the bins touched.

    Words saturations; // The saturations last until the next frame is planned.
    Words limits;
    Words repairLimits; // These lie right after `limits`, and become the limits of the second sweep.

    Words pairsPerBin;
    Words4 lists;       // Per bin: its first pair, next free pair, end of room and first batch.
    Words2 pairs;       // Sort key and entry, by bin.
    Words2 scratch;     // Long lists lie here until they are split, and then their sorted entries do.
    Words listsByClass; // Per class: the bins whose lists are of that class.
    Words2 batches;     // Begin and end of the pieces of long lists.
    Words4 runs;        // Begin, end, bin, and the partial picture to write or kNoPartial.
    Words2 siblings;    // Per partial picture: the first of its bin, and their number.
    Words4 endedRuns;   // Per first partial picture and tile.
    Floats4 partialColors;
    Floats2 partialDepths;
    Words partialSlopes;       // Two halves.
    Words4 closedCells;        // Per partial picture: a bit for each cell.
    Words4 partialSaturations; // Per partial picture and tile.

    Words image;
    Floats4 layer;
    Floats depth;
};

#ifdef __cplusplus
static_assert(offsetof(Frame, instances) == offsetof(Frame, imageSize) + 104 &&
              offsetof(Instance, red) == 128);
#endif

#include "render/shared/end.h"

#endif
