// Computes the colour with which a splat is blended.

#include "decode.glsl"
#include "frame.glsl"
#include "srgb.glsl"

// `owner` is the first word of the splat's draw, and `world` is where the splat stands.
vec3 colorOf(uint owner, Instance instance, Level level, uint rank, vec3 base, vec3 world) {
    vec3 color = base;
    if ((instance.flags & kDrawnDegree) > 0 && owner % (1 << kTintShift) == 0) {
        // The rows are loaded only now, or they would hold registers all through the projection.
        Instance rows = frame.instances.at[owner >> kInstanceShift];
        vec3 ray = hasFlag(kOrthographic) ? frame.forward.xyz : normalize(world);
        vec3 direction = ray * mat3(rows.toShX.xyz, rows.toShY.xyz, rows.toShZ.xyz);
        color += viewDependentColor(instance.flags, level, rank, direction);
    }
    color = max(color, 0);
    if (hasFlag(kTintLevels | kTintTiers | kTintResidency))
        color = (0.25 + 0.25 * min(color.r + color.g + color.b, 3)) *
                vec3(uvec3(owner) >> kTintShift + uvec3(0, 1, 2) & 1);

    bool isTinted = (instance.flags & kTakesRoomTint) != 0 && hasFlag(kRoomTint);
    bool isRecolored = isTinted || (instance.flags & kRecolored) != 0;
    if (isRecolored || hasFlag(kBlendLinear))
        color = srgbToLinear(color);
    if (isRecolored) {
        Instance rows = frame.instances.at[owner >> kInstanceShift];
        color =
            max(applyRows(rows.red, rows.green, rows.blue, isTinted ? color * frame.roomTint.rgb : color), 0);
        if (!hasFlag(kBlendLinear))
            color = linearToSrgb(color);
    }
    const float kLargestHalf = 65504;
    return min(color, kLargestHalf);
}
