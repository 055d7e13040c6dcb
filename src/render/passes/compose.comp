#version 460
// Lays the partial pictures of one bin's runs over each other, front to back.

#include "pixel.glsl"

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

void main() {
    if (groupIndex() >= queueLength(kComposeQueue))
        return;
    uvec4 composite = frame.composites.at[groupIndex()];
    Bin bin = binOf(composite.z);
    uint saturation = 0;
    for (uint i = threadIndex(); i < kBinPixels; i += kThreads) {
        uvec2 inBin = uvec2(i % kBinWidth, i / kBinWidth);
        Pixel pixel = kEmptyPixel;
        uint run = 0;
        for (; run < composite.y && !isOpaque(pixel.transmittance); ++run) {
            Pixel behind = loadPartial(composite.x + run, inBin);
            if (kKeepSlope)
                behind = behindSlope(behind, pixel.slope);
            pixel.slope += behind.slope;
            pixel.color += (showsOverdraw() ? 1 : pixel.transmittance) * behind.color;
            pixel.depth += pixel.transmittance * behind.depth;
            pixel.transmittance *= behind.transmittance;
        }
        storePixel(bin, inBin, pixel);
        if (all(lessThan(bin.origin + inBin, frame.imageSize)))
            saturation = max(saturation, isOpaque(pixel.transmittance)
                                             ? frame.partialSaturations.at[composite.x + run - 1]
                                             : kNever);
    }
    saturation = subgroupMax(saturation);
    if (subgroupElect())
        reportSaturation(bin, saturation);
}
