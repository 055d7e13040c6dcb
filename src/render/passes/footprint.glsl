// Projects a splat's shape onto the screen.
//
// Zwicker et al., EWA Splatting, 2002. Kerbl et al., 3D Gaussian Splatting, 2023.

#include "decode.glsl"
#include "filter.glsl"
#include "frame.glsl"
#include "slope.glsl"

// Shortens the axes of a covariance so that it is visible to Frame::maxRadius at most, and keeps its soft
// edge.
void capRadius(float opacity, float xx, inout float xy, inout float yy, inout float determinant) {
    float radius = min(frame.maxRadius, float(min(frame.imageSize.x, frame.imageSize.y)));
    float limit = radius * radius / max(2 * log(255 * opacity), 1e-3);
    float spread = length(vec2(xx - yy, 2 * xy));
    float major = (xx + yy + spread) / 2;
    if (major <= limit)
        return;
    float minor = min(determinant / major, limit);
    float shrink = (limit - minor) / max(spread, 1e-20);
    yy = (limit + minor + (yy - xx) * shrink) / 2;
    xy *= shrink;
    determinant = limit * minor;
}

// Fills in everything but the colour. Returns false if the splat cannot be seen.
bool projectShape(Viewpoint eye, Instance instance, Gaussian gaussian, vec3 filterScale, vec3 world,
                  out Projected splat) {
    vec3 centre = toCamera(eye, world);
    bool orthographic = hasFlag(kOrthographic);
    float inverseDepth = orthographic ? 1 : 1 / centre.z;
    vec2 onPlane = centre.xy * inverseDepth;
    vec2 slope = orthographic ? vec2(0) : clamp(onPlane, eye.slopeRange.xy, eye.slopeRange.zw);
    vec2 zoom = eye.lens.xy * inverseDepth;

    // The covariance on the screen is the Gram matrix of these two rows. Its determinant is then the squared
    // length of their cross product, which stays accurate for needles where xx * yy - xy^2 does not.
    mat3 fromWorld = mat3(instance.toWorldX.xyz, instance.toWorldY.xyz, instance.toWorldZ.xyz);
    vec3 across = fromWorld * (zoom.x * (eye.toCameraX.xyz - slope.x * eye.toCameraZ.xyz));
    vec3 down = fromWorld * (zoom.y * (eye.toCameraY.xyz - slope.y * eye.toCameraZ.xyz));
    float minification = 0;
    if (hasFlag(kAutoFilter))
        minification = minificationOf(filterScale, sqrt((dot(across, across) + dot(down, down)) / 2),
                                      orthographic ? kEndless : eye.lens.y);
    across = (across * gaussian.rotation) * gaussian.scale;
    down = (down * gaussian.rotation) * gaussian.scale;
    vec3 area = cross(across, down);
    float sharpDeterminant = dot(area, area);
    float xy = dot(across, down);
    float trainedVariance = instance.toShY.w * (1 - minification);
    vec2 diagonal = vec2(dot(across, across), dot(down, down) + trainedVariance);
    float determinant = sharpDeterminant + trainedVariance * (diagonal.x + diagonal.y);
    diagonal.x += trainedVariance;

    float opacity = gaussian.opacity;
    if ((instance.flags & kAntialiased) != 0)
        opacity *= sqrt(sharpDeterminant / determinant);
    if (minification > 0) {
        float screenVariance = kScreenVariance * minification;
        float widened = determinant + screenVariance * (diagonal.x + diagonal.y + screenVariance);
        opacity = opacityAfter(opacity, sqrt(determinant / widened), gaussian.position);
        diagonal += screenVariance;
        determinant = widened;
    }
    float yy = diagonal.y;
    if (frame.maxRadius > 0)
        capRadius(opacity, diagonal.x, xy, yy, determinant);

    const float kHalfLog2E = 0.72134752;
    float a = sqrt(kHalfLog2E * yy / determinant);
    uint bitsOfD = floatBitsToUint(sqrt(kHalfLog2E / yy));
    if (hasFlag(kAutoFilter))
        bitsOfD = withMinification(bitsOfD, minification);
    splat.centreAB = vec4(onPlane * eye.lens.xy + (eye.lens.zw - 0.5), a, -a * xy / yy);
    splat.appearance = uvec4(bitsOfD, 0, packHalf2x16(vec2(0, log2(opacity))), floatBitsToUint(centre.z));

    // The test is written so that an overflow or a NaN anywhere above fails.
    return centre.z > frame.nearPlane && opacity >= 1.0 / 255 && determinant > 1e-30 && determinant < 1e36 &&
           abs(splat.centreAB.x) + abs(splat.centreAB.y) + centre.z < 1e18;
}
