#version 460
// Lays the partial pictures of one bin's runs over each other, front to back.

#include "pixel.glsl"

void main() {
    if (groupIndex() >= queueLength(kComposeQueue))
        return;
    uvec4 composite = frame.composites.at[groupIndex()];
    for (uint i = threadIndex(); i < kBinPixels; i += kThreads) {
        uvec2 inBin = uvec2(i % kBinWidth, i / kBinWidth);
        Pixel pixel = kEmptyPixel;
        for (uint run = 0; run < composite.y && !isOpaque(pixel.transmittance); ++run) {
            Pixel behind = loadPartial(composite.x + run, inBin);
            pixel.color += (showsOverdraw() ? 1 : pixel.transmittance) * behind.color;
            pixel.depth += pixel.transmittance * behind.depth;
            pixel.transmittance *= behind.transmittance;
        }
        storePixel(binOf(composite.z), inBin, pixel);
    }
}
