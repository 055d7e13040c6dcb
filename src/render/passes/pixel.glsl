// This file defines a pixel as splats are blended into it, and writes it to the outputs.

#include "depth_map.glsl"
#include "limits.glsl"
#include "srgb.glsl"

layout(constant_id = 6) const bool kWriteDepth = false;
layout(constant_id = 7) const bool kWriteSurface = false;
layout(constant_id = 8) const bool kCountSamples = false;
layout(constant_id = 9) const bool kHasBackdrop = false;
layout(constant_id = 10) const bool kKeepSlope = false;

const uint kBinPixels = kBinWidth * kBinHeight;

struct Pixel {
    vec3 color; // Premultiplied.
    float transmittance;
    vec2 depth; // Depth and its square are weighted as the colour is.
    vec2 slope; // See slope.glsl.
};

const Pixel kEmptyPixel = Pixel(vec3(0), 1, vec2(0), vec2(0));

// A bin is known by its eye, and its first pixel in that eye's picture. The second eye's rows of bins follow
// the first's.
struct Bin {
    uint eye;
    uvec2 origin;
};

Bin binOf(uint binXy) {
    uvec2 at = splitWord(binXy);
    uint eye = uint(at.y >= frame.binCount.y);
    return Bin(eye, uvec2(at.x, at.y - eye * frame.binCount.y) * uvec2(kBinWidth, kBinHeight));
}

void reportSaturation(Bin bin, uint key, bool leaks) {
    reportSaturation(bin.eye, bin.origin / uvec2(kBinWidth, kBinHeight), key, leaks);
}

// Returns whether splats behind the pixel need no longer be blended.
bool isOpaque(float transmittance) {
    return transmittance < frame.opaqueBelow && !hasFlag(kNoSaturationStop);
}

// When overdraw is shown, a pixel's colour is the number of splats blended into it.
bool showsOverdraw() {
    return kCountSamples && hasFlag(kTintOverdraw);
}

bool samplesSurface(uvec2 inBin) {
    return kWriteSurface && inBin % kSurfaceSpacing == uvec2(0);
}

// Narkowicz, ACES Filmic Tone Mapping Curve, 2016.
vec3 toneMap(vec3 x) {
    return hasFlag(kReinhard) ? x / (1 + x) : min(x * (2.51 * x + 0.03) / (x * (2.43 * x + 0.59) + 0.14), 1);
}

// Returns the meshes over the background: display-encoded, with straight alpha.
vec4 behindSplats(uint index) {
    vec4 background = frame.background;
    if (!kHasBackdrop)
        return background;
    uvec2 halves = frame.backdrop.at[index];
    vec4 meshes = vec4(unpackHalf2x16(halves.x), unpackHalf2x16(halves.y));
    vec4 both = meshes + (1 - meshes.a) * background.a * vec4(srgbToLinear(background.rgb), 1);
    return meshes.a > 0 ? vec4(linearToSrgb(both.rgb / both.a), both.a) : background;
}

// Returns the splats over `behind`. Both that and the result are display-encoded, with straight alpha.
vec4 shownOver(vec4 layer, vec4 behind) {
    bool isMapped = hasFlag(kReinhard | kAces);
    bool isLinear = hasFlag(kBlendLinear);
    vec3 background = behind.rgb;
    if (isMapped && hasFlag(kKeepCaptureTones)) {
        background = linearToSrgb(toneMap(srgbToLinear(background)));
        isMapped = false;
    }
    if (isMapped && !isLinear) {
        layer = layerToLinear(layer);
        isLinear = true;
    }
    if (isLinear)
        background = srgbToLinear(background);

    vec4 shown = layer + (1 - layer.a) * behind.a * vec4(background, 1);
    vec3 straight = shown.a > 0 ? shown.rgb / shown.a : vec3(0);
    if (isMapped)
        straight = toneMap(straight);
    return vec4(isLinear ? linearToSrgb(straight) : straight, shown.a);
}

// Returns black for no samples, and then a colour for each power of 4 from 1 to 1,024.
vec4 heatOf(float samples) {
    const vec3 kStops[] = vec3[](vec3(0.05, 0.05, 0.4), vec3(0, 0.45, 0.9), vec3(0.1, 0.75, 0.35),
                                 vec3(1, 0.85, 0), vec3(0.9, 0.1, 0.05), vec3(1));
    vec3 color = kStops[0];
    [[unroll]] for (uint stop = 1; stop < kStops.length(); ++stop)
        color = mix(color, kStops[stop], clamp(log2(max(samples, 1)) / 2 - float(stop - 1), 0, 1));
    return vec4(samples < 0.5 ? vec3(0) : color, 1);
}

void storePixel(Bin bin, uvec2 inBin, Pixel pixel) {
    uvec2 position = bin.origin + inBin;
    if (any(greaterThanEqual(position, frame.imageSize)))
        return;
    uint index = pixelIndex(bin.eye, position);
    vec4 layer = vec4(pixel.color, 1 - pixel.transmittance);
    if (hasFlag(kWriteLayer)) {
        float behind = hasFlag(kLayerOverBackground) ? pixel.transmittance * frame.background.a : 0;
        frame.layer.at[index] = layer + vec4(behind * frame.background.rgb, 0);
    }
    if (kWriteDepth) {
        float depth = layer.a > 0 ? pixel.depth.x / layer.a : 0;
        if (frame.depthMap.z != 0)
            depth = layer.a < kLeastCoverage ? frame.depthMap.x : storedDepthOf(frame.depthMap, depth);
        frame.depth.at[index] = depth;
    }
    if (samplesSurface(inBin)) {
        uvec2 size = surfaceSize();
        uvec2 at = position / kSurfaceSpacing;
        frame.surface.at[(bin.eye * size.y + at.y) * size.x + at.x] = vec4(layer.a, pixel.depth, 0);
    }
    // Most frames are plain, and a tile of few splats would spend most of its time in the general path.
    bool isPlain = !kHasBackdrop && frame.background.a == 1 && !hasFlag(kReinhard | kAces | kBlendLinear) &&
                   !showsOverdraw();
    [[dont_flatten]] if (isPlain) {
        frame.image.at[index] =
            packUnorm4x8(vec4(pixel.color + pixel.transmittance * frame.background.rgb, 1));
    } else {
        frame.image.at[index] =
            packUnorm4x8(showsOverdraw() ? heatOf(layer.r) : shownOver(layer, behindSplats(index)));
    }
}
