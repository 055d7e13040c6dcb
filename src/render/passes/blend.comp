#version 460
// Blends one tile with one run of its bin's sorted list, front to back. Each thread owns a cell of a few
// pixels.
//
// Most splats cover a few cells, so a loop in which all threads take every splat would mostly compute zeros.
// Instead each round of 32 splats is first scan-converted into a bit mask for each cell. A thread then walks
// its own mask alone: it meets only splats that touch its pixels, and stops once they are opaque.
//
// The splats of a round are of one depth, and on a surface those lie side by side. So a few cells get most of
// them, and the others go ahead into the next round meanwhile. The workgroup is as small as a GPU's subgroup,
// so that no part of a bin waits for another.

#include "coverage.glsl"
#include "partials.glsl"
#include "tile_list.glsl"

void stage(TileSplat splat, uint index) {
    stagedShapes[index] = splat.shape;
    stagedLooks[index] = splat.look;
    if (kNeedsDepth)
        words[kFirstDepth + index] = floatBitsToUint(splat.depth);
}

TileSplat stagedSplat(uint index) {
    return TileSplat(stagedShapes[index], stagedLooks[index],
                     kNeedsDepth ? uintBitsToFloat(words[kFirstDepth + index]) : 0);
}

// A Walk is a cell's place in the masks of two rounds. Masks run from the highest bit down, which GPUs find
// in one instruction.
struct Walk {
    uint mask;
    uint start; // The splats of the mask are staged from here on.
    int bit;
};

// Goes to the highest bit, in the newer round once the older has none.
void seek(inout Walk walk, uint newer, uint newerStart) {
    [[flatten]] if (walk.mask == 0) {
        walk.mask = newer;
        walk.start = newerStart;
    }
    walk.bit = findMSB(walk.mask);
}

// Blends `steps` splats, which must be at least 1, or as many as close the cell, and ends at the one after
// them.
void blendSplats(inout Walk walk, uint newer, uint newerStart, uint steps, vec2 corner, bool hasSlope) {
    TileSplat splat = stagedSplat(walk.start + walk.bit);
    do {
        Samples samples;
        // Loading ahead pays only for the long steps with a slope, and never on a software driver. Compilers
        // drop those loads if they go unused.
        if (!kIsOneSubgroup || !hasSlope)
            splat = stagedSplat(walk.start + walk.bit);
        takeSamples(splat, corner, samples);
        // The next splat is on its way while this one is blended.
        walk.mask ^= 1u << walk.bit;
        seek(walk, newer, newerStart);
        splat = stagedSplat(walk.start + max(walk.bit, 0));
        blendSamples(samples, hasSlope);
    } while (bool(uint(--steps > 0) & uint(isCellOpen())));
}

uvec4 ownRun() {
    uint index = groupIndex() / kTilesPerBin;
    uint offset = 0;
    [[unroll]] for (uint runClass = 0; runClass + 1 < kRunClasses; ++runClass) {
        uint runs = queueLength(kRunClassQueue + runClass);
        if (offset == runClass * frame.runCapacity && index >= runs) {
            index -= runs;
            offset += frame.runCapacity;
        }
    }
    return frame.runs.at[offset + index];
}

// A cell that one run has made opaque is never composed from the later ones, so they stop as soon as they
// hear of it. No run waits, and the moment at which it hears affects only the speed.
// What is volatile is coherent too, and to say both makes SPIR-V that is not valid.
layout(buffer_reference, buffer_reference_align = 4) volatile buffer News {
    uint at[];
};

uint ownTile() {
    return groupIndex() % kTilesPerBin;
}

uint cellsClosedIn(uint partial) {
    return News(frame.closedCells).at[kTilesPerBin * partial + ownTile()];
}

void announceClosed(uint partial) {
    atomicOr(News(frame.closedCells).at[kTilesPerBin * partial + ownTile()], 1u << threadIndex());
}

// Saturation tells when a tile became opaque, as a number of its splats.
struct Saturation {
    uint staged; // The rounds so far have had room for this many splats.
    uvec2 slots; // This thread staged these in the older round and the newer.
    uint ofCell; // This stays kNever while the cell is open.
};

void reportSlot(Bin bin, uint partial, uint slot) {
    uint key = frame.footprints.at[slot].x;
    if (partial == kNoPartial)
        reportSaturation(bin, key, false);
    else
        SharedWords(frame.partialSaturations).at[kTilesPerBin * partial + ownTile()] = key;
}

// Each thread gives the saturation of its finished cell, or 0 if that has been reported.
void reportCells(Bin bin, uint key) {
    bool leaks = subgroupBallot(key == kNever && leaksLight()) != uvec4(0);
    key = subgroupMax(key);
    if (key > 0 && subgroupElect())
        reportSaturation(bin, key, leaks);
}

void reportTile(Saturation saturation, Bin bin, uvec4 run, TileList list, uvec2 listed) {
    barrier();
    uint saturationOfTile = greatestOfSubgroups(subgroupMax(saturation.ofCell));
    if (saturationOfTile == kNever) {
        // Several runs together may still close it, anywhere up to the end of this one.
        if (threadIndex() == 0 && run.w != kNoPartial && run.x < list.end)
            reportSlot(bin, run.w, slotIn(list.sorted.at[list.end - 1]));
        return;
    }
    // The splat that closed the last cell is of the last two rounds, so one thread still has its slot.
    uint age = saturation.staged - saturationOfTile;
    if (saturationOfTile > 0 && age % kThreads == threadIndex()) {
        reportSlot(bin, run.w, age < kThreads ? saturation.slots.y : saturation.slots.x);
        // When a later run closes is a matter of timing, and what is decided from this must not be.
        if (run.x == listed.x)
            atomicAdd(Words(frame.tallies).at[2 * kUnreadPairs],
                      (listed.y - min(list.place, list.end)) / kUnreadUnit);
    }
}

// `run` is what composeCell() returned.
uint composedSaturation(uvec2 siblings, uint run) {
    uint key = SharedWords(frame.partialSaturations)
                   .at[kTilesPerBin * (siblings.x + min(run, siblings.y - 1)) + ownTile()];
    return !isInPicture(0) ? 0 : run < siblings.y ? key : kNever;
}

void main() {
    if (groupIndex() >= queueLength(kTileQueue))
        return;
    uvec4 run = ownRun();
    Bin bin = binOf(run.z);
    uvec2 tile = uvec2(ownTile() % 2, ownTile() / 2);
    uvec2 origin = bin.origin + tile * uvec2(kTileWidth, kTileHeight);
    uvec2 corner = cellOf(threadIndex()) * uvec2(kCellWidth, kCellHeight);
    clearCell(bin.eye, origin + corner);
    Saturation saturation =
        Saturation(0, uvec2(0), all(lessThan(origin + corner, frame.imageSize)) ? kNever : 0);

    uvec4 binsList = frame.lists.at[splitWord(run.z).y * frame.binCount.x + splitWord(run.z).x];
    uvec2 listed = listedRange(binsList);
    // A cell that has used up its blends is closed too, but hides nothing.
    bool hearsNews = run.x > listed.x && !kCapBlends;
    TileList list = openList(binsList.x, tile, uvec2(run.x, min(run.y, listed.y)));

    // Splats are loaded a round ahead of their use.
    uint slot;
    uint count = takeSplats(list, slot);
    Projected next = frame.projected.at[slot];
    uint older = 0;
    bool wasSloped = false;
    // NVIDIA's compiler copies fewer registers in a loop with one exit.
    bool goesOn = count > 0;
    for (uint start = 0; goesOn; start ^= kThreads) {
        bool isOpen = saturation.ofCell == kNever;
        bool hasSplat = threadIndex() + count >= kThreads;
        // Only a lone subgroup can afford to ask whether it needs the slope.
        bool isSloped = kKeepSlope && (!kIsOneSubgroup || anyVote(hasSplat && isMinified(next.appearance.x)));
        uint hidden = hearsNews ? cellsClosedIn(run.w - 1) : 0;
        TileSplat splat = tileSplatOf(next, vec2(origin));
        stage(splat, start + threadIndex());
        uint cells = cellsReached(splat.shape, uintBitsToFloat(splat.look.x), squaredRadiusOf(next));
        uint newer = transposed(hasSplat ? cells : 0);
        bool isHidden = (hidden >> threadIndex() & 1) != 0;
        uint newest = saturation.staged + count;
        saturation.staged += kThreads;
        saturation.slots = uvec2(saturation.slots.y, slot);
        count = takeSplats(list, slot);
        next = frame.projected.at[slot];
        barrier();

        // The older round must end now, since the next one is staged in its place.
        uint waiting = bitCount(older) + bitCount(newer);
        uint allowed = count > 0 ? subgroupMax(isOpen ? bitCount(older) : 0) : waiting;
        // While no cell is idle, more steps cost nothing extra, and may close the tile a round sooner.
        allowed = max(allowed, subgroupMin(isOpen ? waiting : kStaged));
        uint steps = isOpen ? min(waiting, allowed) : 0;
        Walk walk = Walk(older, start ^ kThreads, 0);
        seek(walk, newer, start);
        // Each call is compiled for its constant, so that splats which are not minified skip the slope.
        if (steps > 0) {
            [[dont_flatten]] if (kKeepSlope && (isSloped || wasSloped)) {
                blendSplats(walk, newer, start, steps, vec2(corner), true);
            } else {
                blendSplats(walk, newer, start, steps, vec2(corner), false);
            }
        }
        wasSloped = isSloped;
        older = steps == waiting ? 0 : walk.mask;

        if (isOpen && (!isCellOpen() || isHidden)) {
            // The walk stands at the cell's next splat, unless it may have passed the last.
            uint place = walk.start + walk.bit ^ start;
            saturation.ofCell =
                isHidden || (walk.mask == newer && steps == waiting) ? newest : saturation.staged - place;
            if (run.w != kNoPartial)
                announceClosed(run.w);
        }
        barrier();
        goesOn = anyVote(saturation.ofCell == kNever) && count > 0;
    }
    reportTile(saturation, bin, run, list, listed);
    if (kCountSamples) {
        addUp(kEvaluatedSamples, evaluatedSamples);
        addUp(kBlendedSamples, blendedSamples);
    }

    uvec2 inBin = origin - bin.origin + corner;
    [[unroll]] for (uint i = 0; i < kCellPixels; ++i)
        pixels[i] = finishedPixel(i);
    uint key = saturation.ofCell == kNever ? kNever : 0;
    if (run.w != kNoPartial) {
        [[unroll]] for (uint i = 0; i < kCellPixels; ++i)
            storePartial(run.w, inBin + offsetOfPixel(i), pixels[i]);
        uvec2 siblings = frame.siblings.at[run.w];
        if (!endsLast(siblings, ownTile()))
            return;
        key = composedSaturation(siblings, composeCell(siblings, inBin));
    }
    reportCells(bin, key);
    if (frame.fillsIn != 0 && !showsOverdraw() && isFinishedCellOpaque())
        fillInCell();
    [[unroll]] for (uint i = 0; i < kCellPixels; ++i)
        storePixel(bin, inBin + offsetOfPixel(i), pixels[i]);
}
