// What the host and the shaders share. Both C++ and GLSL compile this file.

#ifndef STIPPLE_RENDER_FRAME_DATA_H
#define STIPPLE_RENDER_FRAME_DATA_H

#ifdef __cplusplus
#include <glm/vec2.hpp>
#include <glm/vec3.hpp>
#include <glm/vec4.hpp>

#include <cstddef>
#include <cstdint>

namespace stipple::shader {

using glm::uvec2, glm::uvec4, glm::vec2, glm::vec3, glm::vec4;
using uint = std::uint32_t;

/// The device address of some number of `Item`s.
#define ARRAY(Name, Item, alignment) using Name = std::uint64_t
#define CONST_ARRAY ARRAY
#define CHECK_SIZE(Type, bytes) static_assert(sizeof(Type) == (bytes))
#else
#define ARRAY(Name, Item, alignment)                                                                         \
    layout(buffer_reference, buffer_reference_align = alignment) buffer Name {                               \
        Item at[];                                                                                           \
    }
#define CONST_ARRAY(Name, Item, alignment)                                                                   \
    layout(buffer_reference, buffer_reference_align = alignment) readonly buffer Name {                      \
        Item at[];                                                                                           \
    }
#define CHECK_SIZE(Type, bytes) const uint kSizeOf##Type = bytes
#endif

const uint kChunkSplats = 256;   // The most splats in a chunk: one workgroup's share.
const uint kCullGroupSize = 256; // Chunks culled by one workgroup.
const uint kPlanGroupSize = 256; // Bins planned by one workgroup.
const uint kGroupsPerRow = 1024; // See groupIndex().

// A list of up to kBatchPairs is sorted in shared memory. A longer one is first cut every kBatchStride pairs,
// give or take the difference of the two.
const uint kBatchPairs = 2048;
const uint kBatchStride = 1536;

// Runs are blended longest first, so that no long one starts last and finishes alone.
const uint kRunClasses = 4;

ARRAY(Words, uint, 4);
ARRAY(Words2, uvec2, 8);
ARRAY(Words4, uvec4, 16);
ARRAY(Floats, float, 4);
ARRAY(Floats4, vec4, 16);

/// Splats that lie close together in one asset.
struct Chunk {
    vec4 low; // The box of their centres; w is the farthest that any is visible from its centre at opacity 1.
    vec4 high; // w is their number.
    uvec2 records;
    uvec2 sh;
};
CHECK_SIZE(Chunk, 48);
CONST_ARRAY(Chunks, Chunk, 16);

/// An asset as one view sees it. Positions are taken relative to `anchor`, a point near the camera in the
/// asset's frame, before they are turned: what is close stays precise however large the asset is.
struct Instance {
    vec4 toCameraX; // Rows of the map from the asset's frame; w is where the anchor lands.
    vec4 toCameraY;
    vec4 toCameraZ;
    vec4 toShX; // Rows of the rotation from the camera's frame to that of the SH.
    vec4 toShY;
    vec4 toShZ;
    vec4 anchor; // w turns a chunk's reach into a distance in the camera's frame.
    uvec2 chunks;
    uint firstChunk; // The number of chunks in earlier instances.
    uint shDegree;
    float opacityScale;
    float filterVariance;
    uint antialiased;
    uint unused;
};
CHECK_SIZE(Instance, 144);
CONST_ARRAY(Instances, Instance, 16);

struct VisibleChunk {
    uvec2 records;
    uvec2 sh;
    uvec4 about; // Its instance, its splat count, and the first and last bin it touches as 16-bit x and y.
};
CHECK_SIZE(VisibleChunk, 32);
ARRAY(VisibleChunks, VisibleChunk, 16);

/// A splat on the screen. With (dx, dy) measured from its centre, its alpha is
///     exp2(log2Opacity - (a dx + b dy)^2 - (d dy)^2).
/// This Cholesky form has no cancellation, and solves for a scanline's span with one square root.
struct Projected {
    vec4 centreAB;    // The centre, in pixel indices; a; b.
    uvec4 appearance; // The bits of d; red and green as halves; blue and log2Opacity as halves; the bits of
                      // depth.
};
CHECK_SIZE(Projected, 32);
ARRAY(ProjectedSplats, Projected, 16);

/// A count that grows during the frame, behind the arguments that dispatch one workgroup for each item.
struct Queue {
    uint groupsX;
    uint groupsY;
    uint groupsZ;
    uint count;
};
CHECK_SIZE(Queue, 16);
ARRAY(Queues, Queue, 16);

const uint kPairQueue = 0;
const uint kPartialQueue = 1;
const uint kLongListQueue = 2;
const uint kBatchQueue = 3; // Every bin, and then the pieces of long lists.
const uint kComposeQueue = 4;
const uint kRunQueue = 5;
const uint kRunClassQueue = 6;
const uint kPlannedQueues = kRunClassQueue + kRunClasses;
const uint kChunkQueue = kPlannedQueues;
const uint kQueueCount = kChunkQueue + 1;

// The frame's tallies, by their place in Frame::tallies.
const uint kWantedChunks = 0; // Chunks that passed the cull, whether there was room for them or not.
const uint kDrawnSplats = 1;
const uint kWantedPairsLow = 2;
const uint kWantedPairsHigh = 3;
const uint kDroppedSplats = 4;
const uint kTallyCount = 8;

const uint kOrthographic = 1;
const uint kSortByDistance = 2;
const uint kBlendLinear = 4;
const uint kWriteLayer = 8;

/// The uniform block of every pass.
struct Frame {
    vec4 lens;       // fx, fy, cx, cy
    vec4 slopeRange; // The least x/z and y/z at which a Jacobian is taken, then the greatest.
    vec4 background; // Premultiplied, in the blend space.
    uvec2 imageSize;
    uvec2 binCount;
    float nearPlane;
    uint flags;
    uint instanceCount;
    uint chunkCount;
    uint chunkCapacity;
    uint pairCapacity;
    uint runCapacity;  // Of each class.
    uint runTarget;    // Lists are cut into runs no longer than this fraction of all pairs...
    uint minRunLength; // ...within these bounds.
    uint maxRunLength;

    Instances instances;
    Queues queues;
    Words tallies;

    Words2 culled; // Per chunk: its instance, and its rank among its workgroup's survivors.
    Words culledPerGroup;
    VisibleChunks visibleChunks;
    ProjectedSplats projected; // A splat's slot is its place here: kChunkSplats for each visible chunk.
    Words2 footprints;         // Per slot: the sort key and the bins touched.

    Words pairsPerBin;
    Words4 lists;      // Per bin: its first pair, the next free one, and the end of its room.
    Words2 pairs;      // Sort key and slot, by bin.
    Words2 scratch;    // Holds long lists until they are split, and then the sorted slots of all lists.
    Words longLists;   // Their bins.
    Words2 batches;    // Begin and end of the pieces of long lists.
    Words4 runs;       // Begin, end, bin, and the partial picture to write or kNoPartial.
    Words4 composites; // First partial picture, their number, and bin.
    Floats4 partialColors;
    Floats partialDepths;

    Words image;
    Floats4 layer;
    Floats depth;
};
CHECK_SIZE(Frame, 272);

#ifdef __cplusplus
static_assert(offsetof(Frame, instances) == 104 && offsetof(Instance, chunks) == 112);

#undef ARRAY
#undef CONST_ARRAY
#undef CHECK_SIZE
} // namespace stipple::shader
#endif

#endif
