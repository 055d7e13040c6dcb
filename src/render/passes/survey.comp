#version 460
// Measures one chunk when it is loaded: what a picture would lose if the chunk were cut or merged.

#include "decode.glsl"

layout(binding = 0) uniform SurveyBlock {
    Survey survey;
};

// The sums are weighted by cover, which is opacity times area. They add up the colour and its squared length,
// then 1 and whether the splat is in the later half.
shared vec4 colorSums[kThreads];
shared vec2 coverSums[kThreads];

// Estimates what all the fine splats are likely to show, from what a coarse level or the first of them do.
// Merging hides contrast, by factors that are measured on real captures. They are taken on the high side: a
// chunk that asks for too much is measured again when that has come, and one that asks for too little is not.
vec4 estimate(vec4 look, uint level, float share) {
    const float kUsualLaterHalf = 0.2;
    if (level > 0)
        return vec4(look.x * (level == 1 ? 1.15 : 2), kUsualLaterHalf, look.z * (level == 1 ? 1.6 : 2.5), 0);
    float concentration = 1 / kUsualLaterHalf - 1;
    float kept = concentration * share / (1 + (concentration - 1) * share);
    return vec4(look.x / kept, kUsualLaterHalf, look.zw);
}

void main() {
    if (groupIndex() >= survey.chunkCount)
        return;
    uvec4 entry = survey.list.at[groupIndex()];
    Chunk chunk = Chunks(entry.xy).at[0];
    uvec3 held = heldCounts(chunk.counts);
    uint finest = finestFrom(0, held);
    Level level = Levels(chunk.levels).at[finest];
    uint count = held[finest];
    uint whole = levelCounts(chunk.counts).x;
    vec4 color = vec4(0);
    vec2 cover = vec2(0);
    for (uint rank = threadIndex(); rank < count; rank += kThreads) {
        Gaussian gaussian = decodeSplat(entry.z, level, level.records, rank);
        float weight = min(gaussian.opacity * dot(gaussian.scale, gaussian.scale.yzx), 1e30);
        color += weight * vec4(gaussian.color, dot(gaussian.color, gaussian.color));
        cover += weight * vec2(1, 2 * rank >= whole);
    }
    colorSums[threadIndex()] = color;
    coverSums[threadIndex()] = cover;
    barrier();
    if (threadIndex() > 0)
        return;

    for (uint other = 1; other < kThreads; ++other) {
        color += colorSums[other];
        cover += coverSums[other];
    }
    cover = max(cover, 1e-30);
    vec4 mean = color / cover.x;
    vec4 look = vec4(cover.x / float(whole), cover.y / cover.x, max(mean.w - dot(mean.rgb, mean.rgb), 0), 0);
    Chunks(entry.xy).at[0].look =
        held.x == whole ? look : estimate(look, finest, float(count) / float(whole));
}
