#ifndef STIPPLE_SRGB_GLSL
#define STIPPLE_SRGB_GLSL

vec3 srgbToLinear(vec3 encoded) {
    return mix(pow((encoded + 0.055) / 1.055, vec3(2.4)), encoded / 12.92,
               lessThanEqual(encoded, vec3(0.04045)));
}

vec3 linearToSrgb(vec3 light) {
    return mix(1.055 * pow(light, vec3(1 / 2.4)) - 0.055, 12.92 * light,
               lessThanEqual(light, vec3(0.0031308)));
}

// Both conversions take and return premultiplied colour.
vec4 layerToLinear(vec4 layer) {
    return vec4(layer.a > 0 ? srgbToLinear(layer.rgb / layer.a) * layer.a : vec3(0), layer.a);
}

vec4 layerToSrgb(vec4 layer) {
    return vec4(layer.a > 0 ? linearToSrgb(layer.rgb / layer.a) * layer.a : vec3(0), layer.a);
}

#endif
