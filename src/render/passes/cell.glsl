// A cell is the few pixels of one thread of `blend`. This file blends splats into it.

#include "pixel.glsl"
#include "pyramid.glsl"
#include "slope.glsl"

layout(constant_id = 11) const bool kTestDepth = false;
layout(constant_id = 12) const bool kCapBlends = false;
layout(constant_id = 13) const bool kCutByUnderflow = false;

const bool kNeedsDepth = kWriteDepth || kWriteSurface || kTestDepth;
const uint kCellPixels = kCellWidth * kCellHeight;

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

// Transmittance is scaled so that a pixel is opaque below 2, which one bit of a float tells. The scale is a
// little more, so that rounding never makes isOpaque() disagree.
const uint kBitOfTwo = 1u << 30;

float clearValue() {
    return 2.0001 / frame.opaqueBelow;
}

Pixel pixels[kCellPixels];
float occluders[kCellPixels];
uint blendsLeft[kCellPixels];
uvec2 pixelsToEdge;
uint evaluatedSamples = 0;
uint blendedSamples = 0;

uvec2 offsetOfPixel(uint i) {
    return uvec2(i % kCellWidth, i / kCellWidth);
}

// `corner` is the cell's first pixel in the eye's picture.
void clearCell(uint eye, uvec2 corner) {
    [[unroll]] for (uint i = 0; i < kCellPixels; ++i) {
        pixels[i] = kEmptyPixel;
        pixels[i].transmittance = clearValue();
        blendsLeft[i] = frame.maxBlends;
        if (kTestDepth)
            occluders[i] = occluderAt(eye, corner + offsetOfPixel(i));
    }
    pixelsToEdge = frame.imageSize - min(corner, frame.imageSize);
}

// A cell may hang over the picture's edge.
bool isInPicture(uint i) {
    return all(lessThan(offsetOfPixel(i), pixelsToEdge));
}

bool isCellOpen() {
    uint bits = 0;
    [[unroll]] for (uint i = 0; i < kCellPixels; ++i)
        if (!kCapBlends || blendsLeft[i] > 0)
            bits |= hasFlag(kNoSaturationStop) ? kBitOfTwo : floatBitsToUint(pixels[i].transmittance);
    return (bits & kBitOfTwo) != 0;
}

// `precise` would keep an empty pixel exactly clear too, but it spreads to all the products before it.
Pixel finishedPixel(uint i) {
    Pixel pixel = pixels[i];
    float unit = 1 / clearValue();
    return Pixel(pixel.color * (showsOverdraw() ? 1 : kMaxAlpha * unit),
                 pixel.transmittance == clearValue() ? 1 : pixel.transmittance * unit,
                 pixel.depth * (kMaxAlpha * unit), pixel.slope / slopeUnit());
}

float greatestTransmittance() {
    float clearest = 0;
    [[unroll]] for (uint i = 0; i < kCellPixels; ++i)
        clearest = max(clearest, pixels[i].transmittance);
    return clearest;
}

bool isFinishedCellOpaque() {
    return isOpaque(greatestTransmittance());
}

// In motion, most cells that a limit leaves open miss being opaque by a hair. Where the picture need not be
// exact, they may let through this many times as much before their bin is drawn again.
const float kLeeway = 8;

// The cell must be finished, and not opaque.
bool leaksLight() {
    return frame.fillsIn == 0 || !isOpaque(greatestTransmittance() / kLeeway);
}

// The splats that an opaque cell went without are taken to look like those before them. That errs several
// times less than to let the background through, so a cell can stop sooner. Its pixels must be finished.
void fillInCell() {
    [[unroll]] for (uint i = 0; i < kCellPixels; ++i) {
        float gain = 1 / (1 - pixels[i].transmittance);
        pixels[i] = Pixel(gain * pixels[i].color, 0, gain * pixels[i].depth, pixels[i].slope);
    }
}

// A TileSplat is a Projected that is measured from a tile's corner: u = a x + b y + c, and v = d y + e.
struct TileSplat {
    vec4 shape; // a, b, c, e
    uvec4 look; // The bits of d and of the peak's exponent; red and green as halves; blue's bits.
    float depth;
};

TileSplat tileSplatOf(Projected splat, vec2 origin) {
    vec2 centre = splat.centreAB.xy - origin;
    vec2 ab = splat.centreAB.zw;
    vec2 blueAndLog2Opacity = unpackHalf2x16(splat.appearance.z);
    float peak = blueAndLog2Opacity.y + (kShift - kLog2MaxAlpha);
    return TileSplat(vec4(ab, -dot(ab, centre), -uintBitsToFloat(splat.appearance.x) * centre.y),
                     uvec4(splat.appearance.x, floatBitsToUint(peak), splat.appearance.y,
                           floatBitsToUint(blueAndLog2Opacity.x)),
                     uintBitsToFloat(splat.appearance.w));
}

// Samples holds a splat's values at the pixels of one cell.
struct Samples {
    float exponents[kCellPixels];
    vec2 falloffs[kCellPixels];
    vec3 color;
    float depth;
};

// Compilers keep a product with zero, in case the other factor is infinite.
float stepped(float start, float step, uint steps) {
    return steps == 0 ? start : start + float(steps) * step;
}

// `corner` is the cell's first pixel in the tile.
void takeSamples(TileSplat splat, vec2 corner, out Samples samples) {
    vec4 shape = splat.shape;
    float d = uintBitsToFloat(splat.look.x);
    float uAtCorner = shape.x * corner.x + (shape.y * corner.y + shape.z);
    float vAtCorner = d * corner.y + shape.w;
    vec3 slopeTerms = vec3(shape.xy, d) * (slopeScaleOf(splat.look.x) * slopeUnit());
    [[unroll]] for (uint line = 0; line < kCellHeight; ++line) {
        float v = stepped(vAtCorner, d, line);
        float peak = uintBitsToFloat(splat.look.y) - v * v;
        float uAtLeft = stepped(uAtCorner, shape.y, line);
        [[unroll]] for (uint column = 0; column < kCellWidth; ++column) {
            float u = stepped(uAtLeft, shape.x, column);
            samples.exponents[line * kCellWidth + column] = peak - u * u;
            samples.falloffs[line * kCellWidth + column] =
                vec2(slopeTerms.x * u, slopeTerms.y * u + slopeTerms.z * v);
        }
    }
    samples.color = vec3(unpackHalf2x16(splat.look.z), uintBitsToFloat(splat.look.w));
    samples.depth = splat.depth;
}

void blendSamples(Samples samples, bool hasSlope) {
    [[unroll]] for (uint i = 0; i < kCellPixels; ++i) {
        bool counts = kCutByUnderflow || samples.exponents[i] >= kLog2MinShare;
        if (kTestDepth)
            counts = counts && samples.depth <= occluders[i];
        if (kCapBlends) {
            counts = counts && blendsLeft[i] > 0;
            blendsLeft[i] -= uint(counts);
        }
        vec2 falloff = samples.falloffs[i];
        float gain = exp2(-kShift);
        if (hasSlope)
            gain = fma(-pixels[i].slope.x, falloff.x, fma(-pixels[i].slope.y, falloff.y, gain));
        float share = counts ? clamp(exp2(samples.exponents[i]) * gain, 0, 1) : 0;
        if (hasSlope)
            pixels[i].slope += share * falloff;
        float weight = share * pixels[i].transmittance;
        if (showsOverdraw())
            pixels[i].color += float(counts);
        else
            pixels[i].color += weight * samples.color;
        if (kCountSamples) {
            ++evaluatedSamples;
            blendedSamples += uint(counts && isInPicture(i));
        }
        pixels[i].transmittance -= kMaxAlpha * weight;
        // The surface is sampled at the first pixel of a cell or not at all.
        if (kWriteDepth || (kWriteSurface && i == 0))
            pixels[i].depth.x += weight * samples.depth;
        if (kWriteSurface && i == 0)
            pixels[i].depth.y += weight * samples.depth * samples.depth;
    }
}
