// A pixel as splats are blended into it, and its way to the outputs.

#include "frame.glsl"
#include "srgb.glsl"

const uint kBinPixels = kBinWidth * kBinHeight;

struct Pixel {
    vec3 color; // Premultiplied.
    float transmittance;
    float depth; // Weighted as the colour is.
};

const Pixel kEmptyPixel = Pixel(vec3(0), 1, 0);

uvec2 originOf(uint binXy) {
    return splitWord(binXy) * uvec2(kBinWidth, kBinHeight);
}

void storePartial(uint partial, uvec2 inBin, Pixel pixel) {
    uint index = partial * kBinPixels + inBin.y * kBinWidth + inBin.x;
    frame.partialColors.at[index] = vec4(pixel.color, pixel.transmittance);
    if (kWriteDepth)
        frame.partialDepths.at[index] = pixel.depth;
}

Pixel loadPartial(uint partial, uvec2 inBin) {
    uint index = partial * kBinPixels + inBin.y * kBinWidth + inBin.x;
    vec4 stored = frame.partialColors.at[index];
    return Pixel(stored.rgb, stored.a, kWriteDepth ? frame.partialDepths.at[index] : 0);
}

void storePixel(uvec2 position, Pixel pixel) {
    if (any(greaterThanEqual(position, frame.imageSize)))
        return;
    uint index = position.y * frame.imageSize.x + position.x;
    vec4 layer = vec4(pixel.color, 1 - pixel.transmittance);
    if (hasFlag(kWriteLayer))
        frame.layer.at[index] = layer;
    if (kWriteDepth)
        frame.depth.at[index] = layer.a > 0 ? pixel.depth / layer.a : 0;

    vec4 shown = layer + pixel.transmittance * frame.background;
    vec3 straight = shown.a > 0 ? shown.rgb / shown.a : vec3(0);
    frame.image.at[index] =
        packUnorm4x8(vec4(hasFlag(kBlendLinear) ? linearToSrgb(straight) : straight, shown.a));
}
