// Reads splats from the pool. load/wide_record.hpp describes the encoding.

#include "frame.glsl"

struct Gaussian {
    vec3 position;
    mat3 axes; // Columns one standard deviation long.
    vec3 color;
    float opacity;
};

// Cayley's formula, for the quaternion (1, g).
mat3 rotationOf(vec3 g) {
    vec3 s = g * (2 / (1 + dot(g, g)));
    return mat3(1 - s.y * g.y - s.z * g.z, s.x * g.y + s.z, s.x * g.z - s.y,  //
                s.x * g.y - s.z, 1 - s.x * g.x - s.z * g.z, s.y * g.z + s.x,  //
                s.x * g.z + s.y, s.y * g.z - s.x, 1 - s.x * g.x - s.y * g.y); //
}

Gaussian decodeSplat(VisibleChunk chunk, uint index) {
    uvec4 first = Words4(chunk.records).at[2 * index];
    uvec4 second = Words4(chunk.records).at[2 * index + 1];

    uvec3 scaleCodes = uvec3(second.x >> 16, splitWord(second.y));
    vec3 scale = mix(exp2(vec3(scaleCodes) / 1024 - 40), vec3(0), equal(scaleCodes, uvec3(0)));
    mat3 rotation = rotationOf(vec3(unpackSnorm2x16(first.w), unpackSnorm2x16(second.x).x));
    vec4 rgba = vec4(unpackHalf2x16(second.z), unpackHalf2x16(second.w));
    return Gaussian(uintBitsToFloat(first.xyz),
                    mat3(rotation[0] * scale.x, rotation[1] * scale.y, rotation[2] * scale.z), rgba.rgb,
                    rgba.a);
}

vec3 shTerm(uint word, float basis) {
    float unit = uintBitsToFloat(((word >> 27) + (127 - 31)) << 23);
    ivec3 mantissas = ivec3(bitfieldExtract(int(word), 0, 9), bitfieldExtract(int(word), 9, 9),
                            bitfieldExtract(int(word), 18, 9));
    return vec3(mantissas) * (unit * basis);
}

vec3 shTerms(uvec4 words, vec4 basis) {
    return shTerm(words.x, basis.x) + shTerm(words.y, basis.y) + shTerm(words.z, basis.z) +
           shTerm(words.w, basis.w);
}

// What the bands above 0 add to a splat's colour, seen along the unit vector d.
vec3 viewDependentColor(VisibleChunk chunk, uint index, uint degree, vec3 d) {
    Words4 sh = Words4(chunk.sh);
    uint first = index << (degree - 1);
    vec3 square = d * d;

    vec3 color = shTerms(sh.at[first], vec4(0.48860251 * vec3(-d.y, d.z, -d.x), 1.09254843 * d.x * d.y));
    if (degree < 2)
        return color;
    color += shTerms(sh.at[first + 1],
                     vec4(-1.09254843 * d.y * d.z, 0.31539157 * (2 * square.z - square.x - square.y),
                          -1.09254843 * d.x * d.z, 0.54627422 * (square.x - square.y)));
    if (degree < 3)
        return color;
    float tesseral = -0.45704580 * (4 * square.z - square.x - square.y);
    color += shTerms(sh.at[first + 2],
                     vec4(-0.59004359 * d.y * (3 * square.x - square.y), 2.89061144 * d.x * d.y * d.z,
                          tesseral * d.y, 0.37317633 * d.z * (2 * square.z - 3 * square.x - 3 * square.y)));
    return color + shTerms(sh.at[first + 3], vec4(tesseral * d.x, 1.44530572 * d.z * (square.x - square.y),
                                                  -0.59004359 * d.x * (square.x - 3 * square.y), 0));
}
