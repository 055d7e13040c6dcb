// Moves, turns and fades a splat of a clip, by the formula of <stipple/clip.hpp>. load/wide_record.hpp
// describes the record.

#include "decode.glsl"

// Returns false if the splat is not there at the instance's moment. Its own record is then never read.
bool decodeMoving(Instance instance, uvec2 records, float toMotions, uint rank, out Gaussian gaussian) {
    bool curves = toMotions < 0;
    Words4 motion = Words4(offsetAddress(records, uint(abs(toMotions)) + rank * (curves ? 64 : 32)));
    vec4 velocityAndInverseFade = uintBitsToFloat(motion.at[0]);
    uvec4 timing = motion.at[1];
    uint now = instance.tick;
    float ticks = now >= timing.x ? float(now - timing.x) : -float(timing.x - now);
    float d = (ticks + instance.toShZ.w) / kTickRate - uintBitsToFloat(timing.y);
    float fades = d * velocityAndInverseFade.w;
    // Beyond this many standard deviations even the most solid splat has gone.
    const float kMostFades = 6;
    if (now < timing.z || now >= timing.w || abs(fades) > kMostFades)
        return false;

    vec3 velocity = velocityAndInverseFade.xyz;
    vec4 turn = vec4(0);
    if (curves) {
        uvec4 first = motion.at[2];
        uvec4 second = motion.at[3];
        velocity += d * (uintBitsToFloat(first.xyz) + d * uintBitsToFloat(uvec3(first.w, second.xy)));
        turn = d * vec4(unpackHalf2x16(second.z), unpackHalf2x16(second.w));
    }
    uvec4 front = Words4(records).at[2 * rank];
    uvec4 back = Words4(records).at[2 * rank + 1];
    gaussian = decodeWide(front, back, wideRotation(front, back) + turn);
    gaussian.position += d * velocity;
    gaussian.opacity *= exp(-fades * fades / 2);
    return true;
}
