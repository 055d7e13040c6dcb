#version 460
// Gives the splats of every cut consecutive slots, in the order of the chunks. A splat's slot breaks ties in
// depth, so an atomic counter here would make frames differ from one run to the next.

#include "cut.glsl"

shared uvec2 earlierRoom;

uvec2 exclusiveSums(uvec2 values) {
    uint first = workgroupExclusiveSum(values.x);
    barrier();
    return uvec2(first, workgroupExclusiveSum(values.y));
}

// How the splats of a level are drawn when only some are: the steps in the band at their end that fades, and
// by how much the others grow in opacity and in size to cover for those left out.
struct Mending {
    uint band;
    float exponent;
    float growth;
};

Mending mendingOf(Chunk chunk, uint level, uint steps) {
    uint whole = levelCounts(chunk.counts)[level] * kStepsPerSplat;
    if (steps == whole)
        return Mending(kStepsPerSplat, 1, 1);
    uint count = steps / kStepsPerSplat;
    if (frame.rule != kByError)
        return Mending((count - count * 4 / 5) * kStepsPerSplat, 1, 1);

    // The share of opacity times area that is kept, were it to fall off evenly from the survey's first half
    // to its second.
    float share = float(steps) / float(whole);
    float concentration = level == 0 ? clamp(1 / max(chunk.look.y, 1e-6) - 1, 1, 1000) : 1;
    float kept = max(concentration * share / (1 + (concentration - 1) * share), 1.0 / 64);
    // Fitted to real captures, where the opacity makes up for nearly all of it and the size for some more.
    return Mending(max(min(steps / 32, whole - steps), kStepsPerSplat), 1 / kept, pow(kept, -0.33));
}

// 1 if the chunk is whole, 2 if it lacks some fine splats, and 3 if it lacks all.
uint residencyOf(Chunk chunk) {
    uint held = heldCounts(chunk.counts).x;
    return held == levelCounts(chunk.counts).x ? 1 : held > 0 ? 2 : 3;
}

// `place` is the next slot and the next draw. `presence` goes from 0 to 1 as a level fades in.
void addDraw(uint instance, Chunk chunk, uint level, uint steps, float presence, inout uvec2 place) {
    if (steps == 0)
        return;
    uvec2 address = offsetAddress(chunk.levels, level * kSizeOfLevel);
    Mending mending = mendingOf(chunk, level, steps);
    uint shade = hasFlag(kTintResidency) ? residencyOf(chunk) : level;
    frame.draws.at[place.y] =
        Draw(uvec4(Levels(address).at[0].records, address),
             uvec4(instance << 2 | shade, place.x, steps | min(mending.band, kLongestBand) << kBandShift,
                   packHalf2x16(vec2(presence * mending.exponent, mending.growth))));
    uint end = place.x + divideRoundingUp(steps, kStepsPerSplat);
    uint endGroup = min(divideRoundingUp(end, kGroupSplats), frame.groupCapacity + 1);
    for (uint group = divideRoundingUp(place.x, kGroupSplats); group < endGroup; ++group)
        frame.groupDraws.at[group] = uvec2(place.y, end);
    place = uvec2(end, place.y + 1);
}

void startProjection(uvec2 room) {
    uint slots = min(room.x, frame.groupCapacity * kGroupSplats);
    uint groups = divideRoundingUp(slots, kGroupSplats);
    frame.tallies.at[kUsedSlots] = uvec2(slots, 0);
    enqueue(kGroupQueue, groups);
    enqueue(kEyeGroupQueue, groups * frame.eyeCount);
    // The last group looks here for where its draws end.
    if (groups * kGroupSplats >= room.x)
        frame.groupDraws.at[groups] = uvec2(room.y - 1, 0);
}

void main() {
    uint group = groupIndex();
    // Past 2^31 splats the sums below could wrap, and nothing is drawn.
    if (group * kThreads >= frame.candidateCount || tallyOf(kWantedSlots) >= 1u << 31)
        return;

    uvec2 share = uvec2(0);
    for (uint earlier = threadIndex(); earlier < group; earlier += kThreads)
        share += frame.cullGroupSums.at[earlier];
    if (threadIndex() == 0)
        earlierRoom = uvec2(0);
    barrier();
    share = subgroupAdd(share);
    if (subgroupElect()) {
        atomicAdd(earlierRoom.x, share.x);
        atomicAdd(earlierRoom.y, share.y);
    }

    uint index = group * kThreads + threadIndex();
    uvec4 candidate = index < frame.candidateCount ? frame.candidates.at[index] : uvec4(0);
    Cut cut = unpackCut(candidate.zw);
    uvec2 place = exclusiveSums(roomOf(cut));
    place += earlierRoom;
    if (index == frame.candidateCount - 1)
        startProjection(place + roomOf(cut));
    if (costOf(cut) == 0)
        return;

    Chunk chunk = Chunks(frame.instances.at[candidate.x].chunks).at[candidate.y];
    // Eased, since many faint splats add up to much: an even fade would make a quarter of its change at once.
    float fadingOut = smoothstep(0, kFadeFrames, float(cut.framesLeft));
    addDraw(candidate.x, chunk, cut.level, stepsOf(cut), 1 - fadingOut, place);
    addDraw(candidate.x, chunk, cut.oldLevel, cut.oldCount * kStepsPerSplat, fadingOut, place);
}
