#version 460
// Shades a mesh in linear light, premultiplied. The lamp is fixed to the camera, so it suits any up axis.

#include "mesh.glsl"

layout(binding = 0) uniform sampler2D baseTexture;
layout(location = 0) in Surface surface;
layout(location = 0) out vec4 result;

const vec3 kToLamp = normalize(vec3(-0.35, -0.55, -0.76));
const float kAmbient = 0.3;

// Returns a dither threshold from an 8x8 Bayer matrix.
float thresholdAt(uvec2 pixel) {
    uint rank = 0;
    for (uint bit = 0; bit < 3; ++bit)
        rank = rank << 2 | ((pixel.x ^ pixel.y) >> bit & 1) << 1 | pixel.y >> bit & 1;
    return (float(rank) + 0.5) / 64;
}

bool isBehindOccluder() {
    if (uvec2(draw.occluders) == uvec2(0))
        return false;
    float occluder = draw.occluders.at[indexOf(gl_FragCoord.xy, uvec2(0), draw.size)];
    return occluder > 0 && occluder < surface.depth;
}

void main() {
    uvec2 pixel = uvec2(gl_FragCoord.xy);
    vec4 base = draw.material.at[0] * surface.color * texture(baseTexture, surface.uv);
    vec4 emissionAndCutoff = draw.material.at[1];
    bool hasFaded = hasFlag(kFadeIn | kFadeOut) && hasFlag(kFadeOut) == thresholdAt(pixel) < draw.amount;
    if (hasFaded || base.a < emissionAndCutoff.w || isBehindOccluder())
        discard;

    float facing = dot(surface.normal, kToLamp) / max(length(surface.normal), 1e-6);
    float light = hasFlag(kUnlit) ? 1 : mix(kAmbient, 1, max(gl_FrontFacing ? facing : -facing, 0));
    result = vec4(light * base.rgb + emissionAndCutoff.rgb, 1) * (hasFlag(kTranslucent) ? base.a : 1);
    if (hasFlag(kShell))
        result = vec4(0);
    if (hasFlag(kPaintNumber))
        result = vec4(uvec3(draw.number) >> uvec3(0, 10, 20) & 1023, 1);
}
