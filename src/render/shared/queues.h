// This file declares the counts that a frame keeps on the GPU.

#ifndef STIPPLE_RENDER_SHARED_QUEUES_H
#define STIPPLE_RENDER_SHARED_QUEUES_H

#include "render/shared/begin.h"

const uint kGroupsPerRow = 1024; // See groupIndex().

/// A queue is a count that grows during the frame. It lies behind the arguments that dispatch one workgroup
/// for each item.
struct Queue {
    uint groupsX;
    uint groupsY;
    uint groupsZ;
    uint count;
};
CHECK_SIZE(Queue, 16);
ARRAY(Queues, Queue, 16);

// Runs are blended longest first, so that no long one starts last and finishes alone.
const uint kRunClasses = 8;

// Each class of short lists is half as long as the next, and is sorted by half as many threads.
const uint kShortClasses = 5;
const uint kShortestClassPairs = 512;

// A long list is split by a small workgroup, and one of this many pairs or more by a large one.
const uint kVastPairs = 16384;

const uint kPairQueue = 0;
const uint kPartialQueue = 1;
const uint kTileQueue = 2;  // Every tile of every run.
const uint kBatchQueue = 3; // The pieces of long lists.
const uint kListQueue = 4;  // The classes of short lists, then the long lists, then the vast ones.
const uint kLongClass = kShortClasses;
const uint kListClasses = kLongClass + 2;
const uint kRunClassQueue = kListQueue + kListClasses;
const uint kPlannedQueues = kRunClassQueue + kRunClasses;
const uint kGroupQueue = kPlannedQueues;
const uint kEyeGroupQueue = kGroupQueue + 1; // Every group, once for each eye.
const uint kBandQueue = kEyeGroupQueue + 1;
const uint kSiftQueue = kBandQueue + 1; // This queue and the next are empty unless a bin is drawn again.
const uint kPlanQueue = kSiftQueue + 1;
const uint kQueueCount = kPlanQueue + 1;

const uint kSweeps = 2;

// The solver tries this many values at a time.
const uint kTrials = 64;
const uint kDensityBins = 64;

// Tallies are 64 bits wide, and go by their place in Frame::tallies. First come those of the drawing passes.
const uint kDrawnSplats = 0;  // This tally and the next two have an entry for each sweep.
const uint kCountedPairs = 2; // It is two sums that cannot carry. See countInParts().
const uint kWantedPairs = 4;
const uint kDroppedSplats = 6;
const uint kUsedSlots = 7;
const uint kEvaluatedSamples = 8;
const uint kBlendedSamples = 9;
const uint kPickedSplat = 10; // Not a sum: its instance plus 1, and the bits of its depth.
const uint kUnreadPairs = 11; // It counts the pairs behind where each tile closed, in kUnreadUnit.
const uint kRepairedBins = 12;
const uint kCoveredSamples = 13; // It counts the samples of Frame::surface that splats cover.
const uint kDrawingTallies = 14;

const uint kUnreadUnit = 32;

const uint kWantedSlots = kDrawingTallies;
const uint kReservedSplats = 15;
const uint kVisibleChunks = 16;
const uint kCoarseChunks = 17;
const uint kCoarseSplats = 18;
const uint kFadingSplats = 19;
const uint kUnsettledChunks = 20;
const uint kExtraPace = 21;      // It sums how far each chunk's pace exceeds 1.
const uint kSolution = 22;       // Not a sum: the bits of log2 of the cap, and of its target.
const uint kKeptNodeSplats = 23; // It counts the splats of nodes' chunks that culling kept.
const uint kRoughTotals = 24;
const uint kFineTotals = kRoughTotals + kTrials;
const uint kAdmissionTotals = kFineTotals + kTrials;
const uint kDensityHistogram = kAdmissionTotals + kTrials;
const uint kTallyCount = kDensityHistogram + kDensityBins;

#include "render/shared/end.h"

#endif
