// The counts that a frame keeps on the GPU.

#ifndef STIPPLE_RENDER_SHARED_QUEUES_H
#define STIPPLE_RENDER_SHARED_QUEUES_H

#include "render/shared/begin.h"

const uint kGroupsPerRow = 1024; // See groupIndex().

/// A count that grows during the frame, behind the arguments that dispatch one workgroup for each item.
struct Queue {
    uint groupsX;
    uint groupsY;
    uint groupsZ;
    uint count;
};
CHECK_SIZE(Queue, 16);
ARRAY(Queues, Queue, 16);

// Runs are blended longest first, so that no long one starts last and finishes alone.
const uint kRunClasses = 4;

const uint kPairQueue = 0;
const uint kPartialQueue = 1;
const uint kLongListQueue = 2;
const uint kBatchQueue = 3; // Every bin, and then the pieces of long lists.
const uint kComposeQueue = 4;
const uint kRunQueue = 5;
const uint kRunClassQueue = 6;
const uint kPlannedQueues = kRunClassQueue + kRunClasses;
const uint kGroupQueue = kPlannedQueues;
const uint kEyeGroupQueue = kGroupQueue + 1; // Every group, once for each eye.
const uint kQueueCount = kEyeGroupQueue + 1;

// The solver tries this many values at a time.
const uint kTrials = 64;
const uint kDensityBins = 64;

// Tallies are 64 bits wide, and go by their place in Frame::tallies. First come those of the drawing passes.
const uint kDrawnSplats = 0;
const uint kCountedPairs = 1; // Two sums that cannot carry: see countInParts().
const uint kWantedPairs = 2;
const uint kDroppedSplats = 3;
const uint kUsedSlots = 4;
const uint kEvaluatedSamples = 5;
const uint kBlendedSamples = 6;
const uint kPickedSplat = 7; // Not a sum: its instance plus 1, and the bits of its depth.
const uint kDrawingTallies = 8;

const uint kWantedSlots = 8;
const uint kReservedSplats = 9;
const uint kVisibleChunks = 10;
const uint kCoarseChunks = 11;
const uint kCoarseSplats = 12;
const uint kFadingSplats = 13;
const uint kUnsettledChunks = 14;
const uint kExtraPace = 15; // By how much the chunks' paces pass 1.
const uint kSolution = 16;  // Not a sum: the bits of log2 of the cap, and of its target.
const uint kRoughTotals = 17;
const uint kFineTotals = kRoughTotals + kTrials;
const uint kAdmissionTotals = kFineTotals + kTrials;
const uint kDensityHistogram = kAdmissionTotals + kTrials;
const uint kTallyCount = kDensityHistogram + kDensityBins;

#include "render/shared/end.h"

#endif
