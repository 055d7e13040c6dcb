#version 460
// Colours and textures are display-encoded.

// This is true if the target encodes what is written to it, which must then be linear.
layout(constant_id = 0) const bool kIsTargetSrgb = false;

layout(binding = 0) uniform sampler2D image;

layout(location = 0) in vec2 uv;
layout(location = 1) in vec4 color;

layout(location = 0) out vec4 result;

vec3 decoded(vec3 value) {
    return mix(pow((value + 0.055) / 1.055, vec3(2.4)), value / 12.92, lessThanEqual(value, vec3(0.04045)));
}

void main() {
    result = color * textureLod(image, uv, 0);
    if (kIsTargetSrgb)
        result.rgb = decoded(result.rgb);
}
