#version 460
// Decodes the splats of one group of slots, projects them for each eye, and counts them into the bins that
// they touch.

#include "binning.glsl"
#include "draws.glsl"
#include "footprint.glsl"
#include "motion.glsl"
#include "pyramid.glsl"
#include "shade.glsl"

layout(constant_id = 6) const uint kEyes = 1;

// These are the fields of Formats.
layout(constant_id = 8) const uint kSomeFormat = ~0u;
layout(constant_id = 9) const uint kEveryFormat = 0;

uint group;

shared uint drawnSplats;
shared uint countedPairs;
shared uint largeVisits;
shared vec4 largeExtents[kThreads];
shared float largeShears[kThreads];

Ellipse ellipseOwnedBy(uint owner) {
    vec4 extent = largeExtents[owner];
    return Ellipse(extent.xy, extent.zw, largeShears[owner]);
}

void visit(uint step, uint cell, uint key, uint entry) {
    atomicAdd(window[cell], 1);
}

// Applies a draw's fade, and its compensation if it is cut short.
void adjust(inout Gaussian gaussian, Instance instance, Draw draw, uint rank) {
    uint eighthsLeft = draw.about.z % (1u << kBandShift) - rank * kEighthsPerSplat;
    uint band = draw.about.z >> kBandShift;
    vec2 exponentAndGrowth = unpackHalf2x16(draw.about.w);
    // Two levels whose exponents add up to 1 let as much light through as either alone. Opacity is scaled
    // down for that, or a solid splat would stay solid until the last frame.
    const float kSolid = 0.9;
    float exponent = exponentAndGrowth.x;
    if (exponent != 1) {
        // A solid core grows back as its level fades in.
        float core = pow(max(gaussian.opacity, 1), min(exponent, 1));
        gaussian.opacity = core * (1 - pow(1 - min(gaussian.opacity, 1) * kSolid, exponent)) / kSolid;
    }
    if (eighthsLeft < band)
        gaussian.opacity *= float(eighthsLeft) / float(band);
    gaussian.opacity *= instance.toShX.w;
    gaussian.scale *= exponentAndGrowth.y;
}

// A Trace is what the counting needs to know of a splat in one eye.
struct Trace {
    Ellipse ellipse;
    uvec4 bins;
    uint footprint;
};

const Trace kNoTrace = Trace(Ellipse(vec2(0), vec2(0), 0), uvec4(0xffff, 0xffff, 0, 0), kNoFootprint);

Trace traceOf(uint eye, Projected splat, uint key) {
    Ellipse ellipse = ellipseOf(splat);
    vec2 columns = columnsOf(ellipse);
    vec2 rows = rowsOf(ellipse);
    if (!(columns.x <= columns.y && rows.x <= rows.y && ellipse.radii.y > 0))
        return kNoTrace;
    uvec4 pixels = uvec4(columns.x, rows.x, columns.y, rows.y);
    if (hasFlag(kCullOccluded) && isOccluded(eye, pixels, uintBitsToFloat(splat.appearance.w)))
        return kNoTrace;
    uvec4 tiles = pixels / uvec2(kTileWidth, kTileHeight).xyxy;
    uint footprint = footprintOf(eye, tiles.xy, tiles.zw, key);
    return footprint == kNoFootprint ? kNoTrace : Trace(ellipse, tiles / 2, footprint);
}

bool isCropped(vec3 world) {
    bool isInBox = clamp(world, frame.cropLow.xyz, frame.cropHigh.xyz) == world;
    bool isInSphere = distance(world, frame.cropSphere.xyz) <= frame.cropSphere.w;
    return isInBox == (frame.cropLow.w != 0) || isInSphere == (frame.cropHigh.w != 0);
}

uint slotOf(uint eye) {
    return (eye * frame.groupCapacity + group) * kGroupSplats + threadIndex();
}

// Projects this thread's splat, and returns a bit for each eye that may see it. A lone eye's trace comes at
// once, so that a splat which misses it reads no SH. Two traces would not fit in the registers.
uint projectSplat(out Projected splats[kEyes], inout uint key, inout Trace loneTrace) {
    Draw draw = drawHolding(group, slotOf(0));
    uint rank = slotOf(0) - draw.about.y;
    Instance instance = frame.instances.at[draw.about.x >> kInstanceShift];
    // This changes nothing, but tells the compiler which decoders it can leave out.
    instance.flags = instance.flags & (kSomeFormat | ~kFormatBits) | kEveryFormat;
    Level level = Levels(draw.addresses.zw).at[0];
    Gaussian gaussian;
    if (!hasFlag(kMotion) || level.filterScale.w == 0)
        gaussian = decodeSplat(instance.flags, level, draw.addresses.xy, rank);
    else if (!decodeMoving(instance, draw.addresses.xy, level.filterScale.w, rank, gaussian))
        return 0;
    adjust(gaussian, instance, draw, rank);
    vec3 world = toWorld(instance, gaussian.position);
    if (hasFlag(kCrop) && isCropped(world))
        return 0;
    // The bits of a positive float sort as the float does.
    key =
        floatBitsToUint(max(hasFlag(kSortByDistance) ? length(world) : dot(frame.forward.xyz, world), 1e-30));

    uint eyes = 0;
    [[unroll]] for (uint eye = 0; eye < kEyes; ++eye)
        eyes |=
            uint(projectShape(frame.eyes[eye], instance, gaussian, level.filterScale.xyz, world, splats[eye]))
            << eye;
    if (kEyes == 1 && eyes != 0)
        loneTrace = traceOf(0, splats[0], key);
    if (kEyes == 1 ? loneTrace.footprint == kNoFootprint : eyes == 0)
        return 0;

    vec3 color = colorOf(draw.about.x, instance, level, rank, gaussian.color, world);
    [[unroll]] for (uint eye = 0; eye < kEyes; ++eye) {
        splats[eye].appearance.y = packHalf2x16(color.rg);
        splats[eye].appearance.z |= packHalf2x16(vec2(color.b, 0)) & 0xffffu;
    }
    if (kEyes == 1)
        frame.projected.at[slotOf(0)] = splats[0];
    return eyes;
}

uvec2 joinCorners(uvec4 rectangle) {
    return uvec2(joinWord(rectangle.xy), joinWord(rectangle.zw));
}

// Tells the pass that fills the lists which bins the group touches.
void handOver(uint eyeGroup, uvec4 rectangle, uint pairs) {
    uint rows = rectangle.w - rectangle.y + 1;
    uint bandCount = clamp(pairs / kBandPairs, 1, rows);
    if (pairs >= kLeastBandedPairs) {
        uint first = enqueue(kBandQueue, bandCount);
        uint room = frame.pairCapacity / kLeastBandedPairs;
        uint top = rectangle.y;
        // What finds no room stays with the group.
        for (uint band = 0; band < bandCount && first + band < room; ++band) {
            uint next = top + rows * (band + 1) / bandCount;
            frame.bands.at[first + band] = uvec4(joinCorners(uvec4(rectangle.xyz, next - 1)), eyeGroup, 0);
            rectangle.y = next;
        }
    }
    frame.groupBins.at[eyeGroup] = joinCorners(rectangle);
}

// `largeTotal` and the bounds must have been reset before the last barrier.
void countPairs(uint eye, Trace trace, uint key) {
    if (trace.footprint == kLargeFootprint) {
        Ellipse ellipse = withMargin(trace.ellipse);
        largeExtents[threadIndex()] = vec4(ellipse.centre, ellipse.radii);
        largeShears[threadIndex()] = ellipse.shear;
    }
    includeInBounds(trace.bins.xy, trace.bins.zw);
    barrier();

    uvec4 rectangle = workgroupBounds();
    for (uint row = rectangle.y; row <= rectangle.w;) {
        Strip strip = stripAt(eye, rectangle, row);
        visitSmallSplat(0, strip, smallSplatIn(strip, trace.footprint), key, threadIndex());
        if (trace.footprint == kLargeFootprint)
            shareLargeSplat(strip, threadIndex(), key);
        barrier();
        uint total = largeTotal;
        if (total > 0) {
            visits = 0;
            visitLargeSplats(0, strip, total);
            if (hasFlag(kCullHidden) && visits > 0)
                atomicAdd(largeVisits, visits);
            barrier();
            if (threadIndex() == 0)
                largeTotal = 0;
        }
        for (uint cell = threadIndex(); cell < strip.size.x * strip.size.y; cell += kThreads) {
            uint count = window[cell];
            if (count == 0)
                continue;
            window[cell] = 0;
            atomicAdd(frame.pairsPerBin.at[binAt(strip, cell)], count);
            atomicAdd(countedPairs, count);
        }
        barrier();
        row += strip.size.y;
    }
    if (threadIndex() == 0) {
        countInParts(kCountedPairs + frame.sweep, countedPairs);
        handOver(eye * frame.groupCapacity + group, rectangle, max(countedPairs, largeVisits));
    }
}

void resetCounting() {
    resetBounds();
    if (threadIndex() == 0)
        largeTotal = countedPairs = largeVisits = 0;
    barrier();
}

void main() {
    uint usedSlots = tallyOf(kUsedSlots);
    if (groupIndex() >= queueLength(kGroupQueue))
        return;
    group = liveGroup(groupIndex());
    clearWindow();
    if (threadIndex() == 0)
        drawnSplats = 0;
    resetCounting();

    Projected splats[kEyes];
    Trace trace = kNoTrace;
    uint key = 0;
    uint eyes = slotOf(0) < usedSlots ? projectSplat(splats, key, trace) : 0;
    bool isDrawn = false;
    // If this loop is unrolled, it takes so many registers that fewer workgroups run at a time.
    [[dont_unroll]] for (uint eye = 0; eye < kEyes; ++eye) {
        if (kEyes > 1) {
            Projected splat = eye == 0 ? splats[0] : splats[kEyes - 1];
            trace = (eyes >> eye & 1) != 0 ? traceOf(eye, splat, key) : kNoTrace;
            if (trace.footprint != kNoFootprint)
                frame.projected.at[slotOf(eye)] = splat;
        }
        if (trace.footprint != kNoFootprint && !isDrawn)
            atomicAdd(drawnSplats, 1);
        isDrawn = isDrawn || trace.footprint != kNoFootprint;
        frame.footprints.at[slotOf(eye)] = uvec2(key, trace.footprint);
        if (eye > 0) {
            barrier();
            resetCounting();
        }
        countPairs(eye, trace, key);
    }
    if (threadIndex() == 0) {
        // There are no more drawn splats than slots, so the sum never carries.
        atomicAdd(Words(frame.tallies).at[2 * (kDrawnSplats + frame.sweep)], drawnSplats);
    }
}
