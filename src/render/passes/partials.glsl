// A list that is cut into runs has a partial picture for each run. Of the workgroups that share a tile, the
// last to end lays them over each other. So none waits, and that work overlaps the blending of other tiles.

#include "coherent.glsl"
#include "votes.glsl"

uint partialIndex(uint partial, uvec2 inBin) {
    return partial * kBinPixels + inBin.y * kBinWidth + inBin.x;
}

// Without a depth picture, a partial one keeps depth only where the surface is sampled.
uint partialDepthIndex(uint partial, uvec2 inBin) {
    uint spacing = kWriteDepth ? 1 : kSurfaceSpacing;
    return (partial * (kBinHeight / spacing) + inBin.y / spacing) * (kBinWidth / spacing) + inBin.x / spacing;
}

void storePartial(uint partial, uvec2 inBin, Pixel pixel) {
    SharedFloats4(frame.partialColors).at[partialIndex(partial, inBin)] =
        vec4(pixel.color, pixel.transmittance);
    if (kKeepSlope)
        SharedWords(frame.partialSlopes).at[partialIndex(partial, inBin)] =
            packHalf2x16(clamp(pixel.slope, -1e3, 1e3));
    if (kWriteDepth || samplesSurface(inBin))
        SharedFloats2(frame.partialDepths).at[partialDepthIndex(partial, inBin)] = pixel.depth;
}

Pixel loadPartial(uint partial, uvec2 inBin) {
    vec4 stored = SharedFloats4(frame.partialColors).at[partialIndex(partial, inBin)];
    Pixel pixel = Pixel(stored.rgb, stored.a, vec2(0), vec2(0));
    if (kKeepSlope)
        pixel.slope = unpackHalf2x16(SharedWords(frame.partialSlopes).at[partialIndex(partial, inBin)]);
    if (kWriteDepth || samplesSurface(inBin))
        pixel.depth = SharedFloats2(frame.partialDepths).at[partialDepthIndex(partial, inBin)];
    return pixel;
}

// A run was blended without the slope of those before it. Its splats would each have been weakened by that
// slope, and this weakens their sum, the run's optical depth, by as much. A run that is opaque by itself
// covers the whole pixel, and later runs have relied on that.
Pixel behindSlope(Pixel run, vec2 slope) {
    float overlap = dot(slope, run.slope);
    if (overlap == 0 || isOpaque(run.transmittance) || run.transmittance > 0.999 || showsOverdraw())
        return run;
    float opticalDepth = -log(max(run.transmittance, 1e-30));
    float strength = max(1 - overlap / opticalDepth, 0);
    float transmittance = exp(-strength * opticalDepth);
    float gain = (1 - transmittance) / (1 - run.transmittance);
    return Pixel(gain * run.color, transmittance, gain * run.depth, strength * run.slope);
}

// Every thread must have stored its pixels.
bool endsLast(uvec2 siblings, uint tile) {
    memoryBarrierBuffer();
    barrier();
    uint ended = 0;
    if (threadIndex() == 0)
        ended = atomicAdd(SharedWords(frame.endedRuns).at[kTilesPerBin * siblings.x + tile], 1) + 1;
    barrier();
    bool isLast = anyVote(ended == siblings.y);
    memoryBarrierBuffer();
    return isLast;
}

// Replaces the cell's pixels with those of all runs together. Returns the run that made the cell opaque, or
// else the number of runs.
uint composeCell(uvec2 siblings, uvec2 inBin) {
    [[unroll]] for (uint i = 0; i < kCellPixels; ++i)
        pixels[i] = kEmptyPixel;
    uint run = 0;
    for (; run < siblings.y; ++run) {
        [[unroll]] for (uint i = 0; i < kCellPixels; ++i) {
            Pixel pixel = pixels[i];
            Pixel behind = loadPartial(siblings.x + run, inBin + offsetOfPixel(i));
            if (kKeepSlope)
                behind = behindSlope(behind, pixel.slope);
            pixels[i] = Pixel(pixel.color + (showsOverdraw() ? 1 : pixel.transmittance) * behind.color,
                              pixel.transmittance * behind.transmittance,
                              pixel.depth + pixel.transmittance * behind.depth, pixel.slope + behind.slope);
        }
        if (isFinishedCellOpaque())
            break;
    }
    return run;
}
