#version 460
// Finds the splat that brings one pixel's transmittance below a half. It runs as one workgroup, in which each
// thread takes a stretch of the pixel's sorted list.

#include "draws.glsl"
#include "pyramid.glsl"
#include "tiles.glsl"

shared float stretchTransmittances[kThreads];

uint listBegin; // The bin's list starts here, as in Frame::lists.

uint slotAt(uint place) {
    return slotIn(sortedEntries(listBegin).at[place]);
}

float transmittanceOf(Projected splat, float occluder) {
    vec4 shape = splat.centreAB;
    uvec4 appearance = splat.appearance;
    vec2 offset = vec2(frame.picked.xy) - shape.xy;
    vec2 uv = vec2(dot(shape.zw, offset), uintBitsToFloat(appearance.x) * offset.y);
    float exponent = unpackHalf2x16(appearance.z).y - dot(uv, uv);
    bool counts = exponent >= kLog2MinAlpha && uintBitsToFloat(appearance.w) <= occluder;
    return counts ? 1 - min(exp2(exponent), kMaxAlpha) : 1;
}

void main() {
    uint eye = frame.picked.z;
    uvec2 bin = frame.picked.xy / uvec2(kBinWidth, kBinHeight);
    uvec4 room = frame.lists.at[eye * binsPerEye() + bin.y * frame.binCount.x + bin.x];
    uvec2 list = listedRange(room);
    listBegin = room.x;
    uint stretch = divideRoundingUp(list.y - list.x, kThreads);
    uvec2 own = min(list.x + (threadIndex() + uvec2(0, 1)) * stretch, list.y);
    float occluder = kEndless;
    if (uvec2(frame.occluders) != uvec2(0))
        occluder = occluderAt(eye, frame.picked.xy);

    float through = 1;
    for (uint place = own.x; place < own.y; ++place)
        through *= transmittanceOf(frame.projected.at[slotAt(place)], occluder);
    stretchTransmittances[threadIndex()] = through;
    barrier();
    float before = 1;
    for (uint thread = 0; thread < threadIndex(); ++thread)
        before *= stretchTransmittances[thread];
    if (before <= 0.5 || before * through > 0.5)
        return;

    uint slot = 0;
    for (uint place = own.x; place < own.y && before > 0.5; ++place) {
        slot = slotAt(place);
        before *= transmittanceOf(frame.projected.at[slot], occluder);
    }
    uvec4 appearance = frame.projected.at[slot].appearance;
    slot -= eye * frame.groupCapacity * kGroupSplats;
    uvec4 about = drawHolding(slot / kGroupSplats, slot).about;
    frame.tallies.at[kPickedSplat] = uvec2((about.x >> kInstanceShift) + 1, appearance.w);
}
