#version 460
// Measures one chunk when it is loaded: what a picture would lose if the chunk were cut or merged.

#include "decode.glsl"

layout(binding = 0) uniform SurveyBlock {
    Survey survey;
};

// Weighted by cover, which is opacity times area: the colour and its squared length, then 1 and whether the
// splat is in the later half.
shared vec4 colorSums[kThreads];
shared vec2 coverSums[kThreads];

void main() {
    if (groupIndex() >= survey.chunkCount)
        return;
    Chunk chunk = survey.chunks.at[groupIndex()];
    Level level = Levels(chunk.levels).at[0];
    uint count = levelCounts(chunk.counts).x;
    vec4 color = vec4(0);
    vec2 cover = vec2(0);
    for (uint rank = threadIndex(); rank < count; rank += kThreads) {
        Gaussian gaussian = decodeSplat(survey.format, level, level.records, rank);
        float weight = min(gaussian.opacity * dot(gaussian.scale, gaussian.scale.yzx), 1e30);
        color += weight * vec4(gaussian.color, dot(gaussian.color, gaussian.color));
        cover += weight * vec2(1, 2 * rank >= count);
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
    survey.chunks.at[groupIndex()].look =
        vec4(cover.x / float(count), cover.y / cover.x, max(mean.w - dot(mean.rgb, mean.rgb), 0), 0);
}
