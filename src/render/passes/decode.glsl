// Reads splats from the pool, in either of its encodings. load/wide_record.hpp describes the wide one, and
// formats/untoldgs/codec.hpp the packed one.

#ifndef STIPPLE_DECODE_GLSL
#define STIPPLE_DECODE_GLSL

#include "pass.glsl"

struct Gaussian {
    vec3 position;
    vec3 scale;
    mat3 rotation;
    vec3 color;
    float opacity;
};

// `twice` is 2 over the squared length of q, whose real part is w.
mat3 rotationOf(vec4 q, float twice) {
    vec3 s = q.xyz * twice;
    return mat3(1 - s.y * q.y - s.z * q.z, s.x * q.y + s.z * q.w, s.x * q.z - s.y * q.w,  //
                s.x * q.y - s.z * q.w, 1 - s.x * q.x - s.z * q.z, s.y * q.z + s.x * q.w,  //
                s.x * q.z + s.y * q.w, s.y * q.z - s.x * q.w, 1 - s.x * q.x - s.y * q.y); //
}

// The record holds the quaternion divided by its real part. rotationOf() takes it at any length.
vec4 wideRotation(uvec4 first, uvec4 second) {
    ivec3 codes = ivec3(bitfieldExtract(int(first.w), 0, 16), int(first.w) >> 16,
                        bitfieldExtract(int(second.x), 0, 16));
    return vec4(vec3(codes) / 32767, 1);
}

Gaussian decodeWide(uvec4 first, uvec4 second, vec4 rotation) {
    uvec3 scaleCodes = uvec3(second.x >> 16, splitWord(second.y));
    vec4 rgba = vec4(unpackHalf2x16(second.z), unpackHalf2x16(second.w));
    return Gaussian(uintBitsToFloat(first.xyz),
                    mix(exp2(vec3(scaleCodes) / 1024 - 40), vec3(0), equal(scaleCodes, uvec3(0))),
                    rotationOf(rotation, 2 / dot(rotation, rotation)), rgba.rgb, rgba.a);
}

vec3 tripletCodes(uint word) {
    return vec3(word >> 21, word >> 11 & 1023, word & 2047);
}

vec3 packedPosition(Level level, uint word) {
    return level.low.xyz + tripletCodes(word) * level.step.xyz;
}

Gaussian decodePacked(Level level, uvec4 record) {
    vec3 kept = (vec3(uvec3(record.y >> 20, record.y >> 10, record.y) & 1023) / 1023 - 0.5) * sqrt(2);
    float largest = sqrt(max(1 - dot(kept, kept), 0));
    uint dropped = record.y >> 30;
    vec4 rotation = dropped == 0   ? vec4(largest, kept)
                    : dropped == 1 ? vec4(kept.x, largest, kept.yz)
                    : dropped == 2 ? vec4(kept.xy, largest, kept.z)
                                   : vec4(kept, largest);
    vec4 abgr = unpackUnorm4x8(record.w);
    return Gaussian(packedPosition(level, record.x),
                    exp2(level.low.w + tripletCodes(record.z) / vec3(2047, 1023, 2047) * level.step.w),
                    rotationOf(rotation, 2 / dot(rotation, rotation)), abgr.wzy, abgr.x);
}

// `records` are the level's own. A caller that has them at hand saves waiting for the level to be loaded.
Gaussian decodeSplat(uint format, Level level, uvec2 records, uint rank) {
    if ((format & kPacked) != 0)
        return decodePacked(level, Words4(records).at[rank]);
    uvec4 first = Words4(records).at[2 * rank];
    uvec4 second = Words4(records).at[2 * rank + 1];
    return decodeWide(first, second, wideRotation(first, second));
}

// Returns the harmonics above band 0, and a zero, seen along the unit vector d. Bands above `degree` are 0.
vec4[4] shBasis(vec3 d, uint degree) {
    vec3 square = d * d;
    float second = degree >= 2 ? 1 : 0;
    float third = degree >= 3 ? 1 : 0;
    float tesseral = -0.45704580 * (4 * square.z - square.x - square.y);
    return vec4[](vec4(0.48860251 * vec3(-d.y, d.z, -d.x), second * 1.09254843 * d.x * d.y),
                  second * vec4(-1.09254843 * d.y * d.z, 0.31539157 * (2 * square.z - square.x - square.y),
                                -1.09254843 * d.x * d.z, 0.54627422 * (square.x - square.y)),
                  third * vec4(-0.59004359 * d.y * (3 * square.x - square.y), 2.89061144 * d.x * d.y * d.z,
                               tesseral * d.y,
                               0.37317633 * d.z * (2 * square.z - 3 * square.x - 3 * square.y)),
                  third * vec4(tesseral * d.x, 1.44530572 * d.z * (square.x - square.y),
                               -0.59004359 * d.x * (square.x - 3 * square.y), 0));
}

vec3 wideTerm(uint word, float basis) {
    float unit = uintBitsToFloat(((word >> 27) + (127 - 31)) << 23);
    ivec3 mantissas = ivec3(bitfieldExtract(int(word), 0, 9), bitfieldExtract(int(word), 9, 9),
                            bitfieldExtract(int(word), 18, 9));
    return vec3(mantissas) * (unit * basis);
}

// `degree` must be a constant, here and below.
vec3 wideSh(uvec2 address, uint rank, uint degree, vec4 basis[4]) {
    vec3 color = vec3(0);
    [[unroll]] for (uint i = 0; i < 1u << (degree - 1); ++i) {
        uvec4 words = Words4(address).at[(rank << (degree - 1)) + i];
        color += wideTerm(words.x, basis[i].x) + wideTerm(words.y, basis[i].y) +
                 wideTerm(words.z, basis[i].z) + wideTerm(words.w, basis[i].w);
    }
    return color;
}

// Packed SH have a byte for each coefficient, channel after channel. At degrees 1 and 3 a splat may start
// within a word.
vec3 packedSh(uvec2 address, uint rank, uint degree, vec4 basis[4]) {
    uint coefficients = degree * (degree + 2);
    uint wordCount = (3 * coefficients + 3) / 4;
    uint start = rank * 3 * coefficients;
    uint words[12];
    [[unroll]] for (uint i = 0; i < wordCount; ++i)
        words[i] = Words(address).at[start / 4 + i];
    if (degree != 2) {
        uint shift = 8 * (start % 4);
        [[unroll]] for (uint i = 0; i < wordCount; ++i)
            words[i] = words[i] >> shift | (i + 1 < wordCount ? words[i + 1] << 1 << (31 - shift) : 0);
    }

    // A byte b is put into the mantissa of a half, two at a time, which gives 1 + b / 1024 without a
    // conversion.
    vec4 values[12];
    [[unroll]] for (uint i = 0; i < wordCount; ++i) {
        values[i].xz = unpackHalf2x16(words[i] & 0x00ff00ffu | 0x3c003c00u);
        values[i].yw = unpackHalf2x16(words[i] >> 8 & 0x00ff00ffu | 0x3c003c00u);
    }
    vec3 color = vec3(0);
    float basisSum = 0;
    [[unroll]] for (uint k = 0; k < coefficients; ++k) {
        basisSum += basis[k / 4][k % 4];
        [[unroll]] for (uint channel = 0; channel < 3; ++channel) {
            uint place = channel * coefficients + k;
            color[channel] += basis[k / 4][k % 4] * values[place / 4][place % 4];
        }
    }
    return 8 * color - 9 * basisSum;
}

// Returns what the bands above 0 add to a fine splat's colour, seen along the unit vector d.
vec3 viewDependentColor(uint format, Level level, uint rank, vec3 d) {
    uint stored = format >> kStoredDegreeShift & 3;
    // Each call works out only the harmonics that it needs.
    uint drawn = format & kDrawnDegree;
    if ((format & kPacked) != 0)
        return stored == 1   ? packedSh(level.sh, rank, 1, shBasis(d, 1))
               : stored == 2 ? packedSh(level.sh, rank, 2, shBasis(d, drawn))
                             : packedSh(level.sh, rank, 3, shBasis(d, drawn));
    return stored == 1   ? wideSh(level.sh, rank, 1, shBasis(d, 1))
           : stored == 2 ? wideSh(level.sh, rank, 2, shBasis(d, drawn))
                         : wideSh(level.sh, rank, 3, shBasis(d, drawn));
}

#endif
