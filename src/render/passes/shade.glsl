// A splat's colour, as it is blended.

#include "decode.glsl"
#include "frame.glsl"
#include "srgb.glsl"

vec3 debugTint(uint flags, uint level) {
    if (hasFlag(kTintResidency))
        return vec3(level > 1, level < 3, 0);
    if (hasFlag(kTintLevels) && (flags & kOfLeaves) == 0)
        return vec3(1, level < 2, level < 1);
    // The bits of red, green, blue, yellow, magenta and cyan.
    uint bits = 0x653421u >> 4 * ((flags >> kTierShift) % 6);
    return vec3(uvec3(bits, bits >> 1, bits >> 2) & 1);
}

// `world` is where the splat stands.
vec3 colorOf(uint instanceIndex, Instance instance, Level level, uint levelIndex, uint rank, vec3 base,
             vec3 world) {
    vec3 color = base;
    if ((instance.flags & 3) > 0 && levelIndex == 0) {
        vec3 ray = hasFlag(kOrthographic) ? frame.forward.xyz : normalize(world);
        vec3 direction = ray * mat3(instance.toShX.xyz, instance.toShY.xyz, instance.toShZ.xyz);
        color += viewDependentColor(instance.flags, level, rank, direction);
    }
    color = max(color, 0);
    if (hasFlag(kTintLevels | kTintTiers | kTintResidency))
        color = (0.25 + 0.25 * min(color.r + color.g + color.b, 3)) * debugTint(instance.flags, levelIndex);

    bool isTinted = (instance.flags & kTakesRoomTint) != 0 && hasFlag(kRoomTint);
    bool isRecolored = isTinted || (instance.flags & kRecolored) != 0;
    if (isRecolored || hasFlag(kBlendLinear))
        color = srgbToLinear(color);
    if (isRecolored) {
        Instance rows = frame.instances.at[instanceIndex];
        color =
            max(applyRows(rows.red, rows.green, rows.blue, isTinted ? color * frame.roomTint.rgb : color), 0);
        if (!hasFlag(kBlendLinear))
            color = linearToSrgb(color);
    }
    const float kLargestHalf = 65504;
    return min(color, kLargestHalf);
}
