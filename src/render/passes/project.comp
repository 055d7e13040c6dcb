#version 460
// Decodes and projects the splats of one visible chunk, and counts them into the bins they touch.
//
// Zwicker et al., EWA Splatting, 2002. Kerbl et al., 3D Gaussian Splatting, 2023. Yu et al., Mip-Splatting,
// 2024.

#include "binning.glsl"
#include "decode.glsl"
#include "srgb.glsl"

shared uint drawnSplats;
shared uint countedPairs;

void visit(uint step, uint cell, uint owner) {
    atomicAdd(window[cell], 1);
}

// Fills in everything but the colour. Returns false if the splat cannot be seen.
bool projectShape(Instance instance, Gaussian gaussian, vec3 centre, out Projected splat) {
    bool orthographic = hasFlag(kOrthographic);
    float inverseDepth = orthographic ? 1 : 1 / centre.z;
    vec2 onPlane = centre.xy * inverseDepth;
    vec2 slope = orthographic ? vec2(0) : clamp(onPlane, frame.slopeRange.xy, frame.slopeRange.zw);
    vec2 zoom = frame.lens.xy * inverseDepth;

    // The covariance on the screen is the Gram matrix of these two rows. Its determinant is then the squared
    // length of their cross product, which stays accurate for needles where xx * yy - xy^2 does not.
    vec3 across = (zoom.x * (instance.toCameraX.xyz - slope.x * instance.toCameraZ.xyz)) * gaussian.axes;
    vec3 down = (zoom.y * (instance.toCameraY.xyz - slope.y * instance.toCameraZ.xyz)) * gaussian.axes;
    vec3 area = cross(across, down);
    float sharpDeterminant = dot(area, area);
    float yy = dot(down, down) + instance.filterVariance;
    float determinant = sharpDeterminant + instance.filterVariance * (dot(across, across) + yy);

    float opacity = gaussian.opacity * instance.opacityScale;
    if (instance.antialiased != 0)
        opacity *= sqrt(sharpDeterminant / determinant);

    const float kHalfLog2E = 0.72134752;
    float a = sqrt(kHalfLog2E * yy / determinant);
    float b = -a * dot(across, down) / yy;
    float d = sqrt(kHalfLog2E / yy);
    splat.centreAB = vec4(onPlane * frame.lens.xy + (frame.lens.zw - 0.5), a, b);
    splat.appearance =
        uvec4(floatBitsToUint(d), 0, packHalf2x16(vec2(0, log2(opacity))), floatBitsToUint(centre.z));

    // Written so that an overflow or a NaN anywhere above fails.
    return centre.z > frame.nearPlane && opacity >= 1.0 / 255 && determinant > 1e-30 && determinant < 1e36 &&
           abs(splat.centreAB.x) + abs(splat.centreAB.y) + centre.z < 1e18;
}

vec3 colorOf(Instance instance, VisibleChunk chunk, Gaussian gaussian, vec3 centre) {
    vec3 color = gaussian.color;
    if (instance.shDegree > 0) {
        vec3 ray = hasFlag(kOrthographic) ? vec3(0, 0, 1) : normalize(centre);
        vec3 direction = ray * mat3(instance.toShX.xyz, instance.toShY.xyz, instance.toShZ.xyz);
        color += viewDependentColor(chunk, threadIndex(), instance.shDegree, direction);
    }
    color = max(color, 0);
    const float kLargestHalf = 65504;
    return min(hasFlag(kBlendLinear) ? srgbToLinear(color) : color, kLargestHalf);
}

// Writes this thread's splat to its slot. Returns its footprint, and the rectangle of its bins if it has one.
uint projectSplat(VisibleChunk chunk, uint slot, inout uint key, inout uvec4 bins) {
    Instance instance = frame.instances.at[chunk.about.x];
    Gaussian gaussian = decodeSplat(chunk, threadIndex());
    vec3 centre = toCamera(instance, gaussian.position);
    Projected splat;
    if (!projectShape(instance, gaussian, centre, splat))
        return kNoFootprint;

    Ellipse ellipse = ellipseOf(splat);
    vec2 columns = columnsOf(ellipse);
    vec2 rows = rowsOf(ellipse);
    if (!(columns.x <= columns.y && rows.x <= rows.y && ellipse.radii.y > 0))
        return kNoFootprint;

    vec3 color = colorOf(instance, chunk, gaussian, centre);
    splat.appearance.y = packHalf2x16(color.rg);
    splat.appearance.z |= packHalf2x16(vec2(color.b, 0)) & 0xffffu;
    frame.projected.at[slot] = splat;

    // The bits of a positive float sort as the float does.
    key = floatBitsToUint(hasFlag(kSortByDistance) ? length(centre) : centre.z);
    bins = uvec4(columns.x, rows.x, columns.y, rows.y) / uvec2(kBinWidth, kBinHeight).xyxy;
    uint footprint = footprintOf(bins.xy, bins.zw);
    if (footprint == kLargeFootprint)
        shareLargeSplat(withMargin(ellipse));
    return footprint;
}

void countPairs(uvec4 rectangle, uint footprint) {
    for (uint row = rectangle.y; row <= rectangle.w;) {
        Strip strip = stripAt(rectangle, row);
        visitBins(0, strip, footprint);
        barrier();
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
}

void main() {
    uint place = groupIndex();
    if (place >= queueLength(kChunkQueue))
        return;
    VisibleChunk chunk = frame.visibleChunks.at[place];
    resetBounds();
    clearWindow(Strip(uvec2(0), uvec2(kWindowBins, 1)));
    if (threadIndex() == 0)
        largeCount = drawnSplats = countedPairs = 0;
    barrier();

    uint slot = place * kChunkSplats + threadIndex();
    uint key = 0;
    uvec4 bins = uvec4(0xffff, 0xffff, 0, 0);
    uint footprint = kNoFootprint;
    if (threadIndex() < chunk.about.y)
        footprint = projectSplat(chunk, slot, key, bins);
    frame.footprints.at[slot] = uvec2(key, footprint);

    includeInBounds(bins.xy, bins.zw);
    uint drawnHere = subgroupAdd(uint(footprint != kNoFootprint));
    if (subgroupElect())
        atomicAdd(drawnSplats, drawnHere);
    barrier();

    uvec4 rectangle = workgroupBounds();
    countPairs(rectangle, footprint);

    if (threadIndex() == 0) {
        frame.visibleChunks.at[place].about =
            uvec4(chunk.about.xy, joinWord(rectangle.xy), joinWord(rectangle.zw));
        atomicAdd(frame.tallies.at[kDrawnSplats], drawnSplats);
        if (atomicAdd(frame.tallies.at[kWantedPairsLow], countedPairs) > ~countedPairs)
            atomicAdd(frame.tallies.at[kWantedPairsHigh], 1);
    }
}
