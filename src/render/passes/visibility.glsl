// Estimates how much of a chunk is on the screen and not behind other splats. The second is judged from the
// last frame, so it only ever steers the budget: nothing is culled by it.

#include "decode.glsl"
#include "quota.glsl"

const uint kVisibilitySamples = 32;
const uint kSamplesInFlight = 8;

// A coarse level's surface lies off the fine one by about this share of the chunk's radius.
const float kSurfaceMargin = 0.3;

// Chebyshev's bound is loose, so the spread of depths is taken to be less.
const float kSpreadShare = 0.1;

// Each frame takes only this share of a new estimate, since samples are noisy.
const float kSmoothing = 0.125;

// Returns the light that reached a point from the eye that drew the surface, from the mean and the variance
// of the depths that were blended there. Donnelly and Lauritzen, Variance Shadow Maps, 2006.
float transmittanceTo(Viewpoint eye, uint eyeIndex, vec3 world, float margin) {
    vec3 point = toCamera(eye, world);
    vec2 pixel = toPixels(eye, point);
    bool wasOnScreen = point.z > frame.nearPlane && pixel == clamp(pixel, vec2(0), vec2(frame.imageSize));
    uvec2 size = surfaceSize();
    uvec2 at = wasOnScreen ? min(uvec2(pixel / float(kSurfaceSpacing) + 0.375), size - 1) : uvec2(0);
    vec4 sums = frame.surface.at[(eyeIndex * size.y + at.y) * size.x + at.x];

    float mean = sums.y / sums.x;
    float behind = point.z - margin - mean;
    float variance = kSpreadShare * max(sums.z / sums.x - mean * mean, 0);
    float blocked = sums.x * behind * behind / (variance + behind * behind);
    return wasOnScreen && behind > 0 && blocked > 0 ? max(1 - blocked, 0) : 1;
}

vec3 rayTo(Viewpoint eye, vec3 world) {
    vec3 ray = hasFlag(kOrthographic) ? vec3(0, 0, 1) : normalize(toCamera(eye, world));
    return mat3(eye.toCameraX.xyz, eye.toCameraY.xyz, eye.toCameraZ.xyz) * ray;
}

bool isNearScreen(Viewpoint eye, vec3 world) {
    vec3 point = toCamera(eye, world);
    vec2 offCentre = abs(toPixels(eye, point) / vec2(frame.imageSize) - 0.5);
    return point.z > frame.nearPlane && max(offCentre.x, offCentre.y) < 0.55;
}

float sampleVisibility(uint eye, Instance instance, Chunk chunk, bool knowsSurface, float margin) {
    uvec3 held = heldCounts(chunk.counts);
    uint finest = held == uvec3(0) ? 0 : finestFrom(0, held);
    Level level = Levels(chunk.levels).at[finest];
    uint count = held[finest];
    float sum = 0;
    for (uint first = 0; first < kVisibilitySamples; first += kSamplesInFlight) {
        uint positions[kSamplesInFlight];
        [[unroll]] for (uint i = 0; i < kSamplesInFlight; ++i)
            positions[i] = Words(level.records).at[4 * ((first + i) * count / (2 * kVisibilitySamples))];
        [[unroll]] for (uint i = 0; i < kSamplesInFlight; ++i) {
            vec3 world = toWorld(instance, packedPosition(level, positions[i]));
            float light = transmittanceTo(frame.lastEyes[eye], eye, world, margin);
            sum += !isNearScreen(frame.cullEyes[eye], world) ? 0 : knowsSurface ? light : 1;
        }
    }
    return count == 0 ? 1 : sum / float(kVisibilitySamples);
}

// `middle` and `radius` are the chunk's in the world.
float visibilityOf(Instance instance, Chunk chunk, vec3 middle, float radius, uvec4 history, uint pace) {
    if (!hasFlag(kWeighVisibility) || (instance.flags & kOfNodes) != 0)
        return 1;
    // What hid the chunk from another direction says nothing about this one.
    const float kCosineOfSameSide = 0.97;
    bool knowsSurface = hasFlag(kReadSurface) && dot(rayTo(frame.cullEyes[0], middle),
                                                     rayTo(frame.lastEyes[0], middle)) > kCosineOfSameSide;
    float now = 0;
    for (uint eye = 0; eye < frame.eyeCount; ++eye)
        now = max(now, sampleVisibility(eye, instance, chunk, knowsSurface, kSurfaceMargin * radius));
    if (history.z == kNoQuota.x)
        return now;
    float last = uintBitsToFloat(history.y);
    float share = hasFlag(kKeepVisibility) ? 0 : hasFlag(kFade) ? min(kSmoothing * float(pace), 1) : 1;
    return mix(last, now, share);
}
