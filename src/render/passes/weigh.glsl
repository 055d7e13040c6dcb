// Computes the thresholds of a chunk in view, by each of the rules.

#include "chunk_view.glsl"
#include "thresholds.glsl"
#include "visibility.glsl"

// Returns the share of the screen that a box covers, within a guard band of an eighth on each side.
float areaOf(Viewpoint eye, Box box) {
    if (reachesBehindEye(box))
        return 1.5625;
    vec4 rectangle = clamp(rectangleOf(eye, box) / vec2(frame.imageSize).xyxy, -0.125, 1.125);
    return (rectangle.z - rectangle.x) * (rectangle.w - rectangle.y);
}

// Returns log2 of the pixels that the chunk covers.
float log2PixelsOf(Instance instance, Chunk chunk) {
    float area = areaOf(frame.cullEyes[0], boxOf(frame.cullEyes[0], instance, chunk, 0));
    return log2(max(area * float(frame.imageSize.x) * float(frame.imageSize.y), 1e-9));
}

uint densityBin(float log2Density) {
    return uint(clamp(floor(2 * log2Density) + 4, 0, kDensityBins - 1));
}

struct Weighing {
    float weight;

    // `caps` are the least caps that draw the fine level and the first coarse one. `floorCaps` are the least
    // density floors that do.
    vec2 caps;
    vec2 floorCaps;
};

// Untold Engine's rule: a level is left when the cap, or the floor, falls to a certain bin of the histogram.
Weighing weighByArea(float area, uint bin, vec2 ratios) {
    vec2 bins = float(bin) - 2 * (ratios - 1);
    vec2 caps = mix(bins / 2 - 2, vec2(-kEndless), lessThanEqual(bins, vec2(0)));
    return Weighing(log2(area), caps, caps);
}

// The squared error of leaving a splat out is its cover in pixels, times the share of that which is seen,
// times the square of how far its colour is from its neighbours'. The constants are fitted to the PSNR of
// real captures.
const float kLeastVisibility = 1.0 / 128;
const float kLeastContrast = 1.0 / 360;
const vec2 kLevelBias = vec2(0.8, 0.5);

// Nearer than this many of its radii, a chunk's middle says little about the size of its splats.
const float kLeastDepth = 2;

float zoomAt(float depth) {
    return frame.cullEyes[0].lens.y / (hasFlag(kOrthographic) ? 1 : depth);
}

Weighing weighByError(Instance instance, Chunk chunk, float log2Count, vec2 ratios, float depth,
                      float visibility) {
    mat3 linear = mat3(instance.toWorldX.xyz, instance.toWorldY.xyz, instance.toWorldZ.xyz);
    float areaScale = (dot(linear[0], linear[0]) + dot(linear[1], linear[1]) + dot(linear[2], linear[2])) / 3;
    float zoom = zoomAt(depth);
    float cover = chunk.look.x * areaScale * zoom * zoom * min(instance.toShX.w, 1);
    float error = log2(clamp(cover * (chunk.look.z + kLeastContrast), 1e-30, 1e30));
    float weight = clamp(log2Count + kErrorExponent * (error + log2(visibility + kLeastVisibility)),
                         kLeastWeight, kGreatestWeight);

    // A level is left for the next once the allowance falls to near the geometric mean of their counts.
    vec2 shares = min(kLevelBias - vec2(ratios.x, ratios.x + ratios.y) / 2, 0);
    float log2Pixels = log2(float(frame.imageSize.x) * float(frame.imageSize.y));
    return Weighing(weight, log2Count + shares - weight,
                    log2Pixels + kErrorAtFloor - error + (shares - shares.x) / kErrorExponent);
}

vec2 levelCapsOf(Weighing weighing, uvec3 counts, uint lastLevel) {
    // Going finer takes half an octave more than staying there.
    vec2 hysteresis = vec2(lastLevel > 0, lastLevel > 1) / 2;
    vec2 caps = mix(weighing.caps + hysteresis, vec2(2 * kEndless),
                    greaterThan(weighing.floorCaps + hysteresis, vec2(frame.log2DensityFloor)));
    if (hasFlag(kCoarseOnly))
        caps = vec2(2 * kEndless);
    if (counts.z == 0)
        caps.y = -kEndless;
    if (counts.y == 0 || hasFlag(kFineOnly))
        caps = vec2(-kEndless);
    return vec2(caps.x, min(caps.x, caps.y));
}

// A change lasts no longer than its chunk takes to move by this share of the picture's height. The motion
// hides it, and at its usual length a turn would sweep the chunk past before it is sharp.
const float kTravelOfChange = 0.05;

// In a headset the eyes hold a chunk still while the head turns, so nothing is hidden there.
uint paceOf(vec3 middle, float depth) {
    float shift = distance(toCamera(frame.lastEyes[0], middle), toCamera(frame.cullEyes[0], middle));
    float pace = float(kFadeFrames) * shift * zoomAt(depth) / (kTravelOfChange * float(frame.imageSize.y));
    return max(pace > 1 && frame.eyeCount == 1 ? uint(min(pace, float(kFadeFrames))) : 1, frame.leastPace);
}

// `seenBy` has a bit for each eye that keeps the chunk. `bin` is its place in the histogram of densities.
Thresholds thresholdsOf(Instance instance, Chunk chunk, uint seenBy, uvec4 history, out uint bin) {
    vec3 middle = toWorld(instance, (chunk.low.xyz + chunk.high.xyz) / 2);
    float radius = length(toWorld(instance, chunk.high.xyz) - middle);
    float area = exp2(kLeastWeight);
    float depth = kEndless;
    for (uint eye = 0; eye < frame.eyeCount; ++eye) {
        if ((seenBy >> eye & 1) == 0)
            continue;
        // Untold Engine pads a box by 3.5 standard deviations, where a reach is 3.33.
        area = max(area, areaOf(frame.cullEyes[eye],
                                boxOf(frame.cullEyes[eye], instance, chunk, 1.05 * chunk.low.w)));
        depth = min(depth, max(toCamera(frame.cullEyes[eye], middle).z, max(kLeastDepth * radius, 1e-9)));
    }
    uvec3 counts = levelCounts(chunk.counts);
    float log2Count = log2(float(counts.x));
    bin = densityBin(log2Count - log2(area));

    vec2 ratios = vec2(uvec2(instance.flags, instance.flags >> 4) >> kFirstRatioShift & 15);
    uint pace = paceOf(middle, depth);
    uint visibilityAndPace =
        packVisibility(visibilityOf(instance, chunk, middle, radius, history, pace), pace);
    Weighing weighing = frame.rule == kByError ? weighByError(instance, chunk, log2Count, ratios, depth,
                                                              visibilityIn(visibilityAndPace))
                                               : weighByArea(area, bin, ratios);
    if (frame.rule == kUniformly)
        weighing.weight = log2Count;
    // The cut has evened out the errors of its nodes already, so they share a shortage more evenly.
    if (frame.rule == kByError && (instance.flags & kOfNodes) != 0)
        weighing.weight = (weighing.weight + log2Count) / 2;
    if (seenBy == 0)
        weighing.weight = kLeastWeight;
    uint lastLevel = history.z == kNoQuota.x ? 0 : unpackQuota(history.zw).level;
    return Thresholds(vec3(levelCapsOf(weighing, counts, lastLevel), weighing.weight), visibilityAndPace,
                      uvec4(chunk.counts, history.zw));
}
