#include "cook/chunk_encoding.hpp"
#include "cook/chunk_order.hpp"
#include "cook/chunking.hpp"
#include "cook/fit_ranges.hpp"
#include "cook/partition.hpp"
#include "cook/tier_plan.hpp"
#include "core/sh.hpp"
#include "formats/quantise.hpp"
#include "support/random_splats.hpp"

#include <gtest/gtest.h>

#include <numeric>
#include <random>

namespace stipple {
namespace {

std::vector<IndexedPoint> pointsInCube(std::size_t count) {
    return pointsOf(test::randomSplats({.count = count}));
}

/// Checks that they hold each point once.
std::vector<ChunkMembers> chunksOf(const std::vector<IndexedPoint>& points, std::size_t chunkSize) {
    const std::vector<ChunkMembers> chunks = cutIntoChunks(points, chunkSize).allChunks();
    std::vector<int> uses(points.size());
    for (const ChunkMembers& chunk : chunks) {
        EXPECT_TRUE(!chunk.empty() && chunk.size() <= chunkSize);
        for (const std::uint32_t index : chunk)
            ++uses[index];
    }
    EXPECT_EQ(std::ranges::count(uses, 1), std::ssize(uses));
    return chunks;
}

float widthOf(const ChunkMembers& chunk, const std::vector<IndexedPoint>& points) {
    untoldgs::Box box = untoldgs::Box::empty();
    for (const std::uint32_t index : chunk)
        box.include({points[index].position, points[index].position});
    return std::ranges::max(toArray(toGlm(box.max) - toGlm(box.min)));
}

TEST(Chunking, EvenPointsFillCompactChunks) {
    const std::vector<IndexedPoint> points = pointsInCube(64 * 256 - 7);
    const std::vector<ChunkMembers> chunks = chunksOf(points, 256);
    EXPECT_EQ(chunks.size(), 64U);
    for (const ChunkMembers& chunk : chunks)
        EXPECT_LT(widthOf(chunk, points), 1.1);
}

TEST(Chunking, FloatersStretchNoChunkOfTheSubject) {
    std::vector<IndexedPoint> points = pointsInCube(64 * 256);
    const auto isFloater = [](std::uint32_t index) { return index % 100 == 0; };
    for (IndexedPoint& point : points)
        if (isFloater(point.index))
            point.position =
                toArray(glm::normalize(toGlm(point.position)) * (point.index % 300 == 0 ? 1e6F : 50));
    const std::vector<ChunkMembers> chunks = chunksOf(points, 256);
    EXPECT_LE(chunks.size(), 68U);
    for (const ChunkMembers& chunk : chunks) {
        const bool nearFloaters = std::ranges::any_of(chunk, [](std::uint32_t i) { return i % 300 != 0; });
        EXPECT_LT(widthOf(chunk, points), !std::ranges::all_of(chunk, isFloater) ? 1.2
                                          : nearFloaters                         ? 101
                                                                                 : 3e6);
    }
}

TEST(Chunking, NoChunkSpansTheGapBetweenTwoObjects) {
    std::vector<IndexedPoint> points = pointsInCube(3000);
    for (std::size_t i = 0; i < 1500; ++i)
        points[i].position[0] += 1000;
    for (const ChunkMembers& chunk : chunksOf(points, 1024))
        EXPECT_LT(widthOf(chunk, points), 2);
}

TEST(Chunking, CopesWithPointsInOnePlaceAndOnEveryScale) {
    std::vector<IndexedPoint> points = pointsInCube(1000);
    for (IndexedPoint& point : points)
        point.position = {};
    EXPECT_EQ(chunksOf(points, 16).size(), 63U);
    EXPECT_EQ(chunksOf(points, 2).size(), 500U);
    for (IndexedPoint& point : points)
        point.position[0] = std::ldexp(1.0F, static_cast<int>(point.index % 200) - 100);
    EXPECT_LT(chunksOf(points, 256).size(), 30U);
}

TEST(Chunking, ChunksAreCutShortOnlyToFillTheirPages) {
    EXPECT_EQ(chunkSizeFor(1024, 0), 1024U);
    EXPECT_EQ(chunkSizeFor(1024, 2), 768U);
    EXPECT_EQ(chunkSizeFor(1024, 3), 1024U);
    EXPECT_EQ(chunkSizeFor(16, 2), 16U);
}

constexpr Splat kGreySplat{.logScale = {-3, -3, -3}, .opacity = 0.5};

TEST(ChunkOrder, LargeOpaqueAndStrikingSplatsComeFirst) {
    Splats chunk{.items = std::vector(5, kGreySplat)};
    for (std::size_t i = 0; i < chunk.size(); ++i)
        chunk.items[i].position[0] = static_cast<float>(i);
    chunk.items[0].opacity = 0.1F;
    chunk.items[2].logScale = {-1, -1, -20};
    chunk.items[3].opacity = 0.6F;
    chunk.items[4].dc = {1.7F, -1.7F, -1.7F};
    EXPECT_EQ(orderForPrefixes(chunk), (std::vector<std::uint32_t>{2, 4, 3, 1, 0}));
}

TEST(ChunkOrder, APrefixCoversEveryPlaceBeforeItPilesUp) {
    // Eight layers in each of eight places. The splats of the first places are somewhat larger.
    Splats chunk;
    for (int i = 0; i < 64; ++i) {
        const auto place = static_cast<float>(i >> 3);
        const float size = -1 - 0.02F * place;
        chunk.items.push_back({.position = {place, 0, 0}, .logScale = {size, size, size}});
    }
    const std::vector<std::uint32_t> order = orderForPrefixes(chunk);
    for (std::uint32_t place = 0; place < 8; ++place)
        EXPECT_EQ(order[place] / 8, place);
}

TEST(FitRanges, LeavesAloneWhatTheFormatHolds) {
    const Splats splats = test::randomSplats({.shDegree = 2});
    Splats fitted = splats;
    fitToUntoldgs(fitted);
    EXPECT_EQ(fitted.items, splats.items);
    EXPECT_EQ(fitted.sh, splats.sh);
}

TEST(FitRanges, AHighlightKeepsMostOfItsLight) {
    Splats chunk{.items = std::vector(1000, kGreySplat)};
    chunk.items[0].dc.fill(dcFromColour(2));
    chunk.items[0].opacity = 0.2F;
    fitToUntoldgs(chunk);
    // Over grey it added 0.3, and clipped it would add 0.1.
    const Splat& fitted = chunk.items[0];
    EXPECT_NEAR(fitted.opacity * (std::min(colourFromDc(fitted.dc[0]), 1.0F) - 0.5), 0.3, 0.05);
    EXPECT_EQ(fitted.logScale, kGreySplat.logScale);
}

TEST(FitRanges, OpacityAboveOneBecomesArea) {
    Splats chunk{.items = {kGreySplat}};
    chunk.items[0].opacity = 4;
    const auto errorAgainstOriginal = [](const Splat& splat) {
        const double variance = std::exp(2 * (splat.logScale[0] + 3.0));
        double sum = 0;
        for (int step = 0; step < 4000; ++step) {
            const double half = 0.005 * step;
            sum += std::pow(std::min(1.0, 4 * std::exp(-half)) - std::exp(-half / variance), 2);
        }
        return sum;
    };
    const double clipped = errorAgainstOriginal(chunk.items[0]);
    fitToUntoldgs(chunk);
    EXPECT_EQ(chunk.items[0].opacity, 1);
    EXPECT_LT(errorAgainstOriginal(chunk.items[0]), 0.5 * clipped);
}

TEST(FitRanges, LobesBelowBlackStayBlack) {
    Splats chunk{.items = {kGreySplat}, .sh = std::vector(9, 0.3F), .shDegree = 1};
    chunk.items[0].dc = {dcFromColour(-0.3F), 0, 0};
    fitToUntoldgs(chunk);
    const glm::dvec3 brightest = glm::normalize(glm::dvec3(-1, -1, 1));
    const glm::dvec3 seen = colourSeenAlong(chunk.items[0], chunk.sh, brightest);
    EXPECT_GE(colourFromDc(chunk.items[0].dc[0]), -1e-6);
    EXPECT_LT(seen.r, 0.08) << "0.25 if the base colour were only clipped";
    EXPECT_NEAR(seen.g, 0.754, 1e-3);
}

TEST(FitRanges, FlatAxesStayThinWithoutStretchingTheScaleRange) {
    Splats chunk = test::randomSplats({.count = 100});
    chunk.items[0].logScale[1] = -INFINITY;
    chunk.items[1].logScale.fill(-INFINITY);
    const untoldgs::ChunkEntry entry = cookChunk(chunk, {}, {}).levels[0].entry;
    EXPECT_LT(entry.logScaleMin, -13);
    EXPECT_GT(entry.logScaleMin, -15);
}

TEST(TierPlan, HalvesOrFollowsTheFractionsInBoundedSteps) {
    using Counts = std::vector<std::uint64_t>;
    EXPECT_EQ(planTiers(5, {.tiers = 5}, 1024).counts, (Counts{5, 3, 2, 1, 1}));
    EXPECT_EQ(planTiers(4097, {.tiers = 0}, 1024).counts, (Counts{4097, 2049, 1025, 513}));
    const TierPlan plan = planTiers(3000, {.tierFractions = {1, 0.1, 0.01}}, 1024);
    EXPECT_EQ(plan.counts, (Counts{3000, 750, 300, 75, 30}));
    EXPECT_EQ(plan.stepOfTier, (std::vector<std::size_t>{0, 2, 4}));
    EXPECT_EQ(plan.sourceOf(2), 1U);
    EXPECT_EQ(planTiers(4097, {.tiers = 6}, 1024).sourceOf(5), 2U);
    EXPECT_EQ(planTiers(4097, {.tiers = 6, .effort = 1}, 1024).sourceOf(5), 4U);
}

TEST(TierPlan, PartsAddUpAndNeverGainOrVanish) {
    std::mt19937 random(1);
    for (int trial = 0; trial < 2000; ++trial) {
        const std::array<std::uint64_t, 2> sizes{1 + (random() >> random() % 32),
                                                 1 + (random() >> random() % 32)};
        std::vector<std::uint64_t> counts{sizes[0] + sizes[1]};
        while (counts.size() < 12)
            counts.push_back(std::max<std::uint64_t>(counts.back() * (1 + random() % 4) / 4, 2));
        const auto parts = shareSteps(counts, sizes, 768);
        for (std::size_t step = 1; step < counts.size(); ++step) {
            ASSERT_EQ(parts[0][step] + parts[1][step], counts[step]);
            for (const std::vector<std::uint64_t>& part : parts)
                ASSERT_TRUE(part[step] >= 1 && part[step] <= part[step - 1]);
        }
    }
    EXPECT_EQ(shareSteps(std::vector<std::uint64_t>{100'040, 10'000}, {100'000, 40}, 1024)[1][1], 40U);
}

} // namespace
} // namespace stipple
