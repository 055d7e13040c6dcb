// These functions measure a chunk's box as an eye sees it.

#ifndef STIPPLE_CHUNK_VIEW_GLSL
#define STIPPLE_CHUNK_VIEW_GLSL

#include "pyramid.glsl"

// A box is its centre and half of each of its edges, in the camera's frame.
struct Box {
    vec3 centre;
    mat3 halfEdges;
};

// Returns the box of the chunk's centres, grown on every side by `padding`.
Box boxOf(Viewpoint eye, Instance instance, Chunk chunk, float padding) {
    mat3 linear = transpose(mat3(instance.toWorldX.xyz, instance.toWorldY.xyz, instance.toWorldZ.xyz) *
                            mat3(eye.toCameraX.xyz, eye.toCameraY.xyz, eye.toCameraZ.xyz));
    // The last term covers the rounding of the centre.
    vec3 size =
        (chunk.high.xyz - chunk.low.xyz) / 2 + padding + 2e-7 * (abs(chunk.low.xyz) + abs(chunk.high.xyz));
    return Box(toCamera(eye, toWorld(instance, (chunk.low.xyz + chunk.high.xyz) / 2)),
               mat3(linear[0] * size.x, linear[1] * size.y, linear[2] * size.z));
}

// Returns the greatest value of dot(normal, point) over the box.
float support(Box box, vec3 normal) {
    return dot(normal, box.centre) + dot(abs(normal * box.halfEdges), vec3(1));
}

float nearestDepth(Box box) {
    return -support(box, vec3(0, 0, -1));
}

bool reachesBehindEye(Box box) {
    return !hasFlag(kOrthographic) && nearestDepth(box) <= 1e-9;
}

// Returns the least and greatest pixel coordinates of the box's corners, which must all be in front of the
// eye.
vec4 rectangleOf(Viewpoint eye, Box box) {
    vec4 rectangle = vec2(kEndless, -kEndless).xxyy;
    [[unroll]] for (uint corner = 0; corner < 8; ++corner) {
        vec3 signs = vec3(uvec3(corner, corner >> 1, corner >> 2) & 1) * 2 - 1;
        vec2 pixel = toPixels(eye, box.centre + box.halfEdges * signs);
        rectangle = vec4(min(rectangle.xy, pixel), max(rectangle.zw, pixel));
    }
    return rectangle;
}

// A splat's ellipse is the image of its ellipsoid under the Jacobian, not under the true projection, so
// padding the box would lose splats at wide angles. But a sphere of radius r at depth z reaches at most
// f r sqrt(1 + slope^2) / z pixels from its centre, which makes "touches the screen" linear in the centre.
vec2 sidewaysReach(Viewpoint eye, float reach) {
    vec2 slope = max(abs(eye.slopeRange.xy), abs(eye.slopeRange.zw));
    return hasFlag(kOrthographic) ? vec2(reach) : reach * sqrt(1 + slope * slope);
}

bool touchesFrustum(Viewpoint eye, Box centres, vec2 reach, float filterPixels) {
    if (support(centres, vec3(0, 0, 1)) < 0.999 * frame.nearPlane)
        return false;
    vec2 first = (-filterPixels - eye.lens.zw) / eye.lens.xy;
    vec2 last = (vec2(frame.imageSize) + filterPixels - eye.lens.zw) / eye.lens.xy;
    vec4 places = vec4(-first, last);
    vec4 slopes = hasFlag(kOrthographic) ? vec4(0) : places;
    vec4 inside = vec4(support(centres, vec3(1, 0, slopes.x)), support(centres, vec3(0, 1, slopes.y)),
                       support(centres, vec3(-1, 0, slopes.z)), support(centres, vec3(0, -1, slopes.w)));
    return all(greaterThanEqual(inside + (places - slopes), -reach.xyxy));
}

// No filter takes a splat farther than this.
float filterPixelsOf(Instance instance) {
    return 1 + 6 * sqrt(instance.toShY.w);
}

// Returns the first and last pixel that splats can touch whose centres are in the box, and no nearer than
// `depth`.
uvec4 pixelsReached(Viewpoint eye, Box centres, float depth, vec2 sideways, float filterPixels) {
    vec2 margin = filterPixels + sideways * eye.lens.xy / (hasFlag(kOrthographic) ? 1 : depth);
    vec4 pixels = rectangleOf(eye, centres) + vec4(-margin, margin);
    return uvec4(clamp(pixels, vec4(0), vec2(frame.imageSize - 1).xyxy));
}

// Returns whether any splat with its centre in the chunk's box, and visible to `reach` from there, can show.
bool isSeenBy(uint eyeIndex, Instance instance, Chunk chunk, float reach) {
    Viewpoint eye = frame.cullEyes[eyeIndex];
    Box centres = boxOf(eye, instance, chunk, 0);
    vec2 sideways = sidewaysReach(eye, reach * instance.anchor.w);
    float filterPixels = filterPixelsOf(instance);
    if (!touchesFrustum(eye, centres, sideways, filterPixels))
        return false;

    // A splat is tested at the depth of its centre, wherever it reaches to.
    float depth = 0.9999 * nearestDepth(centres);
    if (!hasFlag(kCullOccluded) || depth <= 1e-9)
        return true;
    return !isOccluded(eyeIndex, pixelsReached(eye, centres, depth, sideways, filterPixels), depth);
}

// Returns a lower bound on the sort keys of all points in the chunk's box.
uint leastKeyOf(Instance instance, Chunk chunk) {
    Viewpoint between = Viewpoint(vec4(1, 0, 0, 0), vec4(0, 1, 0, 0), vec4(0, 0, 1, 0), vec4(0), vec4(0));
    Box box = boxOf(between, instance, chunk, 0);
    vec3 axis = hasFlag(kSortByDistance) ? box.centre / max(length(box.centre), 1e-30) : frame.forward.xyz;
    float key = -support(box, -axis) - 1e-4 * length(box.centre);
    return key > 0 ? floatBitsToUint(key) : 0;
}

// Returns the bounds, in the form of Frame::drawBounds, of a chunk's splats in either eye. The splats are
// visible to `reach` from their centres.
uvec3 boundsOf(Instance instance, Chunk chunk, float reach) {
    uvec4 pixels = uvec4(frame.imageSize, 0, 0);
    for (uint eyeIndex = 0; eyeIndex < frame.eyeCount; ++eyeIndex) {
        Viewpoint eye = frame.eyes[eyeIndex];
        Box centres = boxOf(eye, instance, chunk, 0);
        float depth = 0.9999 * nearestDepth(centres);
        uvec4 own = uvec4(0, 0, frame.imageSize - 1);
        if (depth > 1e-9)
            own = pixelsReached(eye, centres, depth, sidewaysReach(eye, reach * instance.anchor.w),
                                filterPixelsOf(instance));
        pixels = uvec4(min(pixels.xy, own.xy), max(pixels.zw, own.zw));
    }
    uvec4 bins = pixels / uvec2(kBinWidth, kBinHeight).xyxy;
    return uvec3(joinWord(bins.xy), joinWord(bins.zw), leastKeyOf(instance, chunk));
}

#endif
