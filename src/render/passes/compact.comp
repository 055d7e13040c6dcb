#version 460
// Gives the splats of every quota consecutive slots, in the order of the chunks. A splat's slot breaks ties
// in depth, so an atomic counter here would make frames differ from one run to the next.

#include "chunk_view.glsl"
#include "quota.glsl"

shared uvec2 earlierRoom;

uvec2 exclusiveSums(uvec2 values) {
    uint first = workgroupExclusiveSum(values.x);
    barrier();
    return uvec2(first, workgroupExclusiveSum(values.y));
}

// Compensation applies when only some splats of a level are drawn. It gives the eighths in the band at their
// end that fades, and by how much the others grow in opacity and in size to cover for those left out.
struct Compensation {
    uint band;
    float exponent;
    float growth;
};

Compensation compensationOf(Chunk chunk, uint level, uint eighths) {
    uint whole = levelCounts(chunk.counts)[level] * kEighthsPerSplat;
    if (eighths == whole)
        return Compensation(kEighthsPerSplat, 1, 1);
    uint count = eighths / kEighthsPerSplat;
    if (frame.rule != kByError)
        return Compensation((count - count * 4 / 5) * kEighthsPerSplat, 1, 1);

    // `kept` is the share of opacity times area that is drawn, if that falls off evenly from the survey's
    // first half to its second.
    float share = float(eighths) / float(whole);
    float concentration = level == 0 ? clamp(1 / max(chunk.look.y, 1e-6) - 1, 1, 1000) : 1;
    float kept = max(concentration * share / (1 + (concentration - 1) * share), 1.0 / 64);
    // The exponents are fitted to real captures, where the opacity makes up for nearly all of it and the size
    // for some more.
    return Compensation(max(min(eighths / 32, whole - eighths), kEighthsPerSplat), 1 / kept,
                        pow(kept, -0.33));
}

const uint kRed = 1;
const uint kYellow = 3;
const uint kGreen = 2;
const uint kWhite = 7;

// Returns the bits of red, green and blue that include/stipple/detail.hpp describes.
uint tintOf(Span span, Chunk chunk, uint level) {
    uint held = heldCounts(chunk.counts).x;
    if (hasFlag(kTintResidency))
        return held == levelCounts(chunk.counts).x ? kGreen : held > 0 ? kYellow : kRed;
    if (hasFlag(kTintLevels) && (frame.instances.at[span.instance].flags & kOfNodes) == 0)
        return level == 0 ? kWhite : level == 1 ? kYellow : kRed;
    return 0x653421u >> 4 * (span.nodeLevel % 6) & kWhite;
}

// `place` is the next slot and the next draw. `presence` goes from 0 to 1 as a level fades in.
void addDraw(Span span, Chunk chunk, uint level, uint eighths, float presence, inout uvec2 place) {
    if (eighths == 0)
        return;
    uvec2 address = offsetAddress(chunk.levels, level * kSizeOfLevel);
    Compensation compensation = compensationOf(chunk, level, eighths);
    uint owner = span.instance << kInstanceShift | tintOf(span, chunk, level) << kTintShift | level;
    frame.draws.at[place.y] = Draw(
        uvec4(Levels(address).at[0].records, address),
        uvec4(owner, place.x, eighths | min(compensation.band, kLongestBand) << kBandShift,
              packHalf2x16(vec2(span.presence * presence * compensation.exponent, compensation.growth))));
    if (hasFlag(kCullHidden)) {
        float reach = (level == 0 ? chunk.low.w : chunk.high.w) * compensation.growth;
        frame.drawBounds.at[place.y] =
            uvec4(boundsOf(frame.instances.at[span.instance], chunk, reach), place.x);
    }
    uint end = place.x + divideRoundingUp(eighths, kEighthsPerSplat);
    uint endGroup = min(divideRoundingUp(end, kGroupSplats), frame.groupCapacity + 1);
    for (uint group = divideRoundingUp(place.x, kGroupSplats); group < endGroup; ++group)
        frame.groupDraws.at[group] = uvec2(place.y, end);
    place = uvec2(end, place.y + 1);
}

void startProjection(uvec2 room) {
    uint slots = min(room.x, frame.groupCapacity * kGroupSplats);
    uint groups = divideRoundingUp(slots, kGroupSplats);
    frame.tallies.at[kUsedSlots] = uvec2(slots, 0);
    if (!hasFlag(kCullHidden))
        enqueueGroups(groups);
    // The last group looks here for where its draws end.
    if (groups * kGroupSplats >= room.x)
        frame.groupDraws.at[groups] = uvec2(room.y - 1, 0);
}

void main() {
    uint group = groupIndex();
    // The bins' counts are cleared here, since a command to clear them would hold up the whole frame.
    uint threads = gl_NumWorkGroups.x * gl_NumWorkGroups.y * kThreads;
    for (uint bin = group * kThreads + threadIndex(); bin < totalBins(); bin += threads)
        frame.pairsPerBin.at[bin] = 0;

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
    Quota quota = unpackQuota(candidate.zw);
    uvec2 place = exclusiveSums(roomOf(quota));
    place += earlierRoom;
    if (index == frame.candidateCount - 1)
        startProjection(place + roomOf(quota));
    if (costOf(quota) == 0)
        return;

    Span span = frame.spans.at[candidate.x];
    Chunk chunk = Chunks(span.chunks).at[candidate.y];
    // The fade is eased, since many faint splats add up to much: an even fade would make a quarter of its
    // change at once.
    float fadingOut = smoothstep(0, kFadeFrames, float(quota.framesLeft));
    addDraw(span, chunk, quota.level, eighthsOf(quota), 1 - fadingOut, place);
    addDraw(span, chunk, quota.oldLevel, quota.oldCount * kEighthsPerSplat, fadingOut, place);
}
