#version 460
// Blends one run of a bin's sorted list, front to back. Each thread owns a cell of a few pixels.
//
// Most splats cover a few cells, so a loop in which all threads take every splat would mostly compute zeros.
// Instead each round of splats is first scan-converted, one thread a splat, into a bit mask for each cell.
// A thread then walks its own mask alone: it meets only splats that touch its pixels, and stops once they are
// opaque, whatever its neighbours do.

#include "pixel.glsl"
#include "pyramid.glsl"
#include "slope.glsl"

layout(constant_id = 10) const bool kTestDepth = false;
layout(constant_id = 11) const bool kCapBlends = false;
layout(constant_id = 12) const bool kCutByUnderflow = false;

// Alpha is computed as a share of kMaxAlpha, since a clamp to 1 costs nothing.
const float kLog2MaxAlpha = -0.01449957;
const float kLog2MinShare = kLog2MinAlpha - kLog2MaxAlpha;

// Where exp2() flushes what is below 2^-126 to zero, exponents are shifted so that this is what drops samples
// that are too faint. It saves a comparison and a selection for each.
const float kShift = kCutByUnderflow ? -126 - kLog2MinShare : 0;

// Slopes are kept in this unit, so that the product of two is on the scale of the factor that undoes the
// shift. It saves a product for each sample.
float slopeUnit() {
    return exp2(-kShift / 2);
}

const bool kNeedsDepth = kWriteDepth || kWriteSurface || kTestDepth;

const uint kCellPixels = kCellWidth * kCellHeight;
const uint kColumns = kBinWidth / kCellWidth;
const uint kRows = kBinHeight / kCellHeight;
const uint kMaskWords = kThreads / 32;

// Padded so that the cells of 32 neighbouring threads fall in different banks.
const uint kColumnStride = kMaskWords * kRows + 32 / kColumns;

shared uint masks[kColumns * kColumnStride];

// The round's splats, as Projected but measured from the bin's corner: u = a x + b y + c and v = d y + e.
shared vec4 shapes[kThreads]; // a, b, c, e
// The bits of d and of the peak's exponent; red and green as halves; blue's bits.
shared uvec4 looks[kThreads];
shared float depths[kNeedsDepth ? kThreads : 1];

// A bit for each row of cells that can still change. Rounds alternate between the two.
shared uint openRows[2];

// The place in the list of the last round that had a minified splat. Other rounds skip the slope.
shared uint slopedRound;

Pixel pixels[kCellPixels];
float occluders[kCellPixels];
uint blendsLeft[kCellPixels];
uvec2 pixelsToEdge;
uint evaluatedSamples = 0;
uint blendedSamples = 0;

// Masks run from the highest bit down, since GPUs find that one in a single instruction.
uint takeHighestBit(inout uint bits) {
    uint highest = findMSB(bits);
    bits ^= 1u << highest;
    return highest;
}

uint maskIndex(uint word, uint column, uint row) {
    return column * kColumnStride + word * kRows + row;
}

// A subgroup runs as long as its busiest thread. It takes whole rows, since the splats of a round are of one
// depth, and on the ground those lie side by side.
uvec2 ownCell() {
    return uvec2(threadIndex() % kColumns, threadIndex() / kColumns);
}

// `isLater` is set if it is not the first of its bin.
uvec4 ownRun(out bool isLater) {
    uint index = groupIndex();
    uint offset = 0;
    [[unroll]] for (uint runClass = 0; runClass + 1 < kRunClasses; ++runClass) {
        uint runs = queueLength(kRunClassQueue + runClass);
        if (offset == runClass * frame.runCapacity && index >= runs) {
            index -= runs;
            offset += frame.runCapacity;
        }
    }
    uvec4 run = frame.runs.at[offset + index];
    uvec2 bin = splitWord(run.z);
    uvec2 list = listedRange(frame.lists.at[bin.y * frame.binCount.x + bin.x]);
    run.y = min(run.y, list.y);
    isLater = run.x > list.x;
    return run;
}

// Shares this thread's splat, and flips its bit where it enters and leaves each row of cells.
void markEdges(Projected splat, vec2 origin, uint rowsToMark) {
    vec2 centre = splat.centreAB.xy - origin;
    float a = splat.centreAB.z;
    float b = splat.centreAB.w;
    float d = uintBitsToFloat(splat.appearance.x);
    float c = -(a * centre.x + b * centre.y);
    float e = -d * centre.y;
    uint index = threadIndex() ^ 31;
    shapes[index] = vec4(a, b, c, e);
    vec2 blueAndLog2Opacity = unpackHalf2x16(splat.appearance.z);
    looks[index] = uvec4(splat.appearance.x, floatBitsToUint(blueAndLog2Opacity.y + (kShift - kLog2MaxAlpha)),
                         splat.appearance.y, floatBitsToUint(blueAndLog2Opacity.x));
    if (kNeedsDepth)
        depths[index] = uintBitsToFloat(splat.appearance.w);

    float radiusSquared = blueAndLog2Opacity.y - kLog2MinAlpha;
    float halfHeight = sqrt(radiusSquared) / d;
    uint firstRow = uint(clamp(ceil(centre.y - halfHeight), 0, kBinHeight - 1)) / kCellHeight;
    uint lastRow = uint(clamp(centre.y + halfHeight, 0, kBinHeight - 1)) / kCellHeight;
    rowsToMark &= (~0u << firstRow) & (~0u >> (31 - lastRow));

    float inverseA = 1 / a;
    uint word = index / 32;
    uint bit = 1u << (index % 32);
    while (rowsToMark != 0) {
        uint row = takeHighestBit(rowsToMark);
        vec2 span = vec2(1e30, -1e30); // In units of 1 / a.
        [[unroll]] for (uint line = 0; line < kCellHeight; ++line) {
            float y = float(row * kCellHeight) + float(line);
            float v = d * y + e;
            float room = radiusSquared - v * v;
            if (room > 0) {
                float middle = -(b * y + c);
                float halfWidth = sqrt(room);
                span = vec2(min(span.x, middle - halfWidth), max(span.y, middle + halfWidth));
            }
        }
        int first = int(ceil(clamp(span.x * inverseA, 0, kBinWidth)));
        int last = int(floor(clamp(span.y * inverseA, -1, kBinWidth - 1)));
        if (first > last)
            continue;
        atomicXor(masks[maskIndex(word, uint(first) / kCellWidth, row)], bit);
        uint after = uint(last) / kCellWidth + 1;
        if (after < kColumns)
            atomicXor(masks[maskIndex(word, after, row)], bit);
    }
}

// Fills the spans between the edges, 32 splats at a time.
void fillSpans() {
    for (uint line = threadIndex(); line < kMaskWords * kRows; line += kThreads) {
        uint inside = 0;
        [[unroll]] for (uint column = 0; column < kColumns; ++column) {
            inside ^= masks[column * kColumnStride + line];
            masks[column * kColumnStride + line] = inside;
        }
    }
}

// A cell may hang over the picture's edge.
bool isInPicture(uint pixel) {
    return pixel % kCellWidth < pixelsToEdge.x && pixel / kCellWidth < pixelsToEdge.y;
}

// Compilers keep a product with zero, in case the other factor is infinite.
float stepped(float start, float step, uint steps) {
    return steps == 0 ? start : start + float(steps) * step;
}

void blendSplat(vec4 shape, uvec4 look, float depth, vec2 corner, bool hasSlope) {
    vec3 color = vec3(unpackHalf2x16(look.z), uintBitsToFloat(look.w));
    float d = uintBitsToFloat(look.x);
    float uAtCorner = shape.x * corner.x + (shape.y * corner.y + shape.z);
    float vAtCorner = d * corner.y + shape.w;
    vec3 slopeTerms = vec3(shape.xy, d) * (slopeScaleOf(look.x) * slopeUnit());

    [[unroll]] for (uint line = 0; line < kCellHeight; ++line) {
        float v = stepped(vAtCorner, d, line);
        float peak = uintBitsToFloat(look.y) - v * v;
        float uAtLeft = stepped(uAtCorner, shape.y, line);
        [[unroll]] for (uint column = 0; column < kCellWidth; ++column) {
            uint i = line * kCellWidth + column;
            float u = stepped(uAtLeft, shape.x, column);
            float exponent = peak - u * u;
            bool counts = kCutByUnderflow || exponent >= kLog2MinShare;
            if (kTestDepth)
                counts = counts && depth <= occluders[i];
            if (kCapBlends) {
                counts = counts && blendsLeft[i] > 0;
                blendsLeft[i] -= uint(counts);
            }
            vec2 falloff = vec2(slopeTerms.x * u, slopeTerms.y * u + slopeTerms.z * v);
            float gain = exp2(-kShift);
            if (hasSlope)
                gain = fma(-pixels[i].slope.x, falloff.x, fma(-pixels[i].slope.y, falloff.y, gain));
            float share = counts ? clamp(exp2(exponent) * gain, 0, 1) : 0;
            if (hasSlope)
                pixels[i].slope += share * falloff;
            float weight = share * pixels[i].transmittance;
            if (showsOverdraw())
                pixels[i].color += float(counts) / kMaxAlpha;
            else
                pixels[i].color += weight * color;
            if (kCountSamples) {
                ++evaluatedSamples;
                blendedSamples += uint(counts && isInPicture(i));
            }
            pixels[i].transmittance -= kMaxAlpha * weight;
            // The surface is sampled at the first pixel of a cell or not at all.
            if (kWriteDepth || (kWriteSurface && i == 0))
                pixels[i].depth.x += weight * depth;
            if (kWriteSurface && i == 0)
                pixels[i].depth.y += weight * depth * depth;
        }
    }
}

// One loop over all the words, so that a thread with few splats in one word does not wait for the others.
// They queue in registers, so that no step waits for a load before it knows its splat.
void blendRound(uvec2 cell, vec2 corner, bool hasSlope) {
    uvec4 queued = uvec4(0);
    uint firstIndices = 0; // A byte for each.
    [[unroll]] for (uint word = kMaskWords; word > 0; --word) {
        uint mask = masks[maskIndex(word - 1, cell.x, cell.y)];
        if (mask != 0) {
            queued = uvec4(mask, queued.xyz);
            firstIndices = firstIndices << 8 | (word - 1) * 32;
        }
    }
    while (queued.x != 0) {
        uint mask = queued.x;
        uint index = (firstIndices & 255) + takeHighestBit(mask);
        vec4 shape = shapes[index];
        uvec4 look = looks[index];
        float depth = kNeedsDepth ? depths[index] : 0;
        queued.x = mask;
        [[flatten]] if (mask == 0) {
            queued = uvec4(queued.yzw, 0);
            firstIndices >>= 8;
        }
        // Each call is compiled for its constant. One loop around both is quicker than a loop for each.
        [[dont_flatten]] if (hasSlope) {
            blendSplat(shape, look, depth, corner, true);
        } else {
            blendSplat(shape, look, depth, corner, false);
        }
    }
}

// Asked once a round: after every splat, the question costs more than it saves.
bool isCellOpen() {
    float clearest = 0;
    [[unroll]] for (uint i = 0; i < kCellPixels; ++i)
        clearest = max(clearest, kCapBlends && blendsLeft[i] == 0 ? 0 : pixels[i].transmittance);
    return !isOpaque(clearest);
}

// A cell that one run has made opaque is never composed from the later ones, so they stop as soon as they
// hear of it. Nobody waits, and when they hear changes only the time.
layout(buffer_reference, buffer_reference_align = 4) coherent volatile buffer News {
    uint at[];
};

bool isClosedIn(uint partial) {
    return (News(frame.closedCells).at[4 * partial + threadIndex() / 32] >> threadIndex() % 32 & 1) != 0;
}

void announceClosed(uint partial) {
    atomicOr(News(frame.closedCells).at[4 * partial + threadIndex() / 32], 1u << threadIndex() % 32);
}

uint slotAt(uint place, uint end) {
    return Words(frame.scratch).at[min(place, end - 1)];
}

void main() {
    if (groupIndex() >= queueLength(kRunQueue))
        return;
    bool isLater;
    uvec4 run = ownRun(isLater);
    Bin bin = binOf(run.z);
    uvec2 cell = ownCell();
    uvec2 corner = cell * uvec2(kCellWidth, kCellHeight);
    [[unroll]] for (uint i = 0; i < kCellPixels; ++i) {
        pixels[i] = kEmptyPixel;
        blendsLeft[i] = frame.maxBlends;
        if (kTestDepth)
            occluders[i] = occluderAt(bin.eye, bin.origin + corner + uvec2(i % kCellWidth, i / kCellWidth));
    }
    bool isOpen = all(lessThan(bin.origin + corner, frame.imageSize));
    pixelsToEdge = frame.imageSize - (bin.origin + corner);

    // Splats are loaded a round ahead of their use, and their slots two.
    Projected next = Projected(vec4(0), uvec4(0));
    uint nextSlot = 0;
    if (run.x < run.y) {
        next = frame.projected.at[slotAt(run.x + threadIndex(), run.y)];
        nextSlot = slotAt(run.x + kThreads + threadIndex(), run.y);
    }
    if (threadIndex() == 0) {
        openRows[0] = ~0u;
        slopedRound = ~0u;
    }

    for (uint first = run.x, parity = 0; first < run.y; first += kThreads, parity ^= 1) {
        [[unroll]] for (uint word = 0; word < kMaskWords; ++word)
            masks[maskIndex(word, cell.x, cell.y)] = 0;
        barrier();
        uint rowsToMark = openRows[parity];
        if (rowsToMark == 0)
            break;
        if (threadIndex() == 0)
            openRows[parity ^ 1] = 0;
        if (first + threadIndex() < run.y)
            markEdges(next, vec2(bin.origin), rowsToMark);
        next = frame.projected.at[nextSlot];
        nextSlot = slotAt(first + 2 * kThreads + threadIndex(), run.y);
        barrier();
        fillSpans();
        if (kKeepSlope && first + (threadIndex() ^ 31) < run.y && isMinified(looks[threadIndex()].x))
            slopedRound = first;
        barrier();

        if (isOpen) {
            // A cell that has used up its blends is closed too, but hides nothing.
            bool isHidden = isLater && !kCapBlends && isClosedIn(run.w - 1);
            blendRound(cell, vec2(corner), kKeepSlope && slopedRound == first);
            isOpen = isCellOpen() && !isHidden;
            if (!isOpen && run.w != kNoPartial)
                announceClosed(run.w);
        }
        // NVIDIA's driver 580 loses bits here if a subgroup first combines its own.
        if (isOpen)
            atomicOr(openRows[parity ^ 1], 1u << cell.y);
    }

    [[unroll]] for (uint i = 0; i < kCellPixels; ++i) {
        uvec2 inBin = corner + uvec2(i % kCellWidth, i / kCellWidth);
        pixels[i].color *= kMaxAlpha;
        pixels[i].depth *= kMaxAlpha;
        pixels[i].slope /= slopeUnit();
        if (run.w == kNoPartial)
            storePixel(bin, inBin, pixels[i]);
        else
            storePartial(run.w, inBin, pixels[i]);
    }
    if (kCountSamples) {
        addUp(kEvaluatedSamples, evaluatedSamples);
        addUp(kBlendedSamples, blendedSamples);
    }
}
