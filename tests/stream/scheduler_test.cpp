#include "stream/simulation.hpp"

#include <gtest/gtest.h>

#include <algorithm>

namespace stipple::test {
namespace {

using Fetched = std::map<int, int>;

TEST(Scheduler, TheRootComesFirstAndNothingIsFetchedTwice) {
    Simulation sim(4);
    sim.frame(above(4, 4, 16));
    ASSERT_EQ(sim.underWay.size(), 1);
    EXPECT_EQ(sim.status.stats.emptyParts, 1);
    sim.settle(above(4, 4, 16));
    EXPECT_EQ(sim.ground->fetched, (Fetched{{0, 64}, {1, 16}, {2, 4}, {3, 1}}));
    EXPECT_EQ(sim.status.stats.heldBytes, sim.heldBytes);
    EXPECT_EQ(sim.status.stats.shortParts + sim.status.stats.pendingBytes + sim.status.stats.emptyParts, 0);
}

TEST(Scheduler, AViewThatComesBackFindsAllThatItLeft) {
    Simulation sim(6);
    sim.settle(above(16, 16, 8));
    const std::uint64_t splats = sim.drawnSplats();
    const std::size_t pages = sim.ground->pages.size();
    sim.settle(above(16, 16, 2000));
    sim.settle(above(16, 16, 8));
    EXPECT_EQ(sim.drawnSplats(), splats);
    EXPECT_EQ(sim.ground->pages.size(), pages);
}

TEST(Scheduler, OnlyALiveViewFetchesTheSiblingsOutOfView) {
    for (const bool isLive : {false, true}) {
        Simulation sim(2);
        sim.isLive = isLive;
        sim.settle(above(0.3, 0.3, 0.3));
        EXPECT_EQ(sim.ground->fetched[0], isLive ? 4 : 1);
    }
}

TEST(Scheduler, ALevelInBetweenIsHeldOnlyIfTheWantedOneHasNoRoomOrFails) {
    const auto levelsHeld = [](std::uint64_t limit, int faultyLevel) {
        Simulation sim(1, 3);
        sim.cacheLimit = limit;
        sim.ground->faultOf = [=](const Node& node) {
            return node.level == faultyLevel ? std::optional(ErrorKind::corrupt) : std::nullopt;
        };
        sim.settle(above(0.5, 0.5, 1));
        return std::pair(+sim.drawn()[0].node->level, sim.status.deniedSplats > 0);
    };
    EXPECT_EQ(levelsHeld(10 << 15, -1), std::pair(0, false));
    EXPECT_EQ(levelsHeld(6 << 15, -1), std::pair(1, true));
    EXPECT_EQ(levelsHeld(10 << 15, 0), std::pair(1, false));
}

TEST(Scheduler, ACacheThatIsTooSmallIsFilledAndComesToRest) {
    Simulation sim(10);
    sim.cacheLimit = 8 << 20;
    sim.settle(above(256, 256, 40));
    EXPECT_GT(sim.status.stats.deniedBytes, 0);
    EXPECT_EQ(sim.status.deniedCoarsestSplats, 0);
    EXPECT_GT(sim.heldBytes, sim.cacheLimit * 9 / 10);
    EXPECT_EQ(sim.presenceAt(256.5, 256.5), 1);
}

TEST(Scheduler, PagesOfNodesGoWithTheirContent) {
    Simulation sim(14);
    sim.cacheLimit = 16 << 20;
    const auto livePages = [&] {
        return std::ranges::count_if(sim.ground->pages, [](const auto& page) { return !page.expired(); });
    };
    sim.settle(above(100, 100, 10));
    for (int stop = 1; stop < 40; ++stop)
        sim.settle(above(200 * stop, 100, 10));
    EXPECT_GT(sim.ground->pages.size(), 2000);
    EXPECT_LT(livePages(), 512);
}

TEST(Scheduler, WhatNoViewWantsAnyMoreIsCancelledAndIsNoFailure) {
    Simulation sim(6);
    sim.settle(above(16, 16, 200));
    sim.isLinkDown = true;
    sim.frame(above(16, 16, 4));
    ASSERT_FALSE(sim.underWay.empty());
    sim.frame(above(16, 16, 200));
    EXPECT_TRUE(
        std::ranges::all_of(sim.underWay, [](const auto& batch) { return batch->isCancelled.load(); }));
    sim.isLinkDown = false;
    sim.settle(above(16, 16, 200));
    EXPECT_TRUE(sim.scheduler.takeFailures().empty());
}

TEST(Scheduler, AnOutageIsToldOnceAndTriedAgainAtGrowingPausesButDamageIsNot) {
    for (const ErrorKind kind : {ErrorKind::io, ErrorKind::corrupt}) {
        Simulation sim(1);
        sim.ground->faultOf = [=](const Node&) { return kind; };
        for (int frame = 0; frame < 10 * 60; ++frame)
            sim.frame(above(0.5, 0.5, 1));
        EXPECT_EQ(sim.scheduler.takeFailures().size(), 1);
        EXPECT_EQ(sim.status.failure.value().kind(), kind);
        // The pauses are of 1, 2, 4 and 8 seconds.
        EXPECT_EQ(sim.ground->fetched[0], kind == ErrorKind::io ? 4 : 1);

        sim.ground->faultOf = nullptr;
        for (int frame = 0; frame < 10 * 60; ++frame)
            sim.frame(above(0.5, 0.5, 1));
        EXPECT_EQ(sim.drawn().size(), kind == ErrorKind::io ? 1 : 0);
    }
}

TEST(Scheduler, AnOutageLongAfterAnotherIsTriedAgainAsSoon) {
    Simulation sim(8);
    const auto failAndHeal = [&](const Camera& camera, int seconds) {
        sim.ground->faultOf = [](const Node&) { return ErrorKind::io; };
        for (int frame = 0; frame < seconds * 60; ++frame)
            sim.frame(camera);
        EXPECT_TRUE(sim.status.failure);
        sim.ground->faultOf = nullptr;
        int frames = 0;
        for (; sim.status.failure && frames < 20 * 60; ++frames)
            sim.frame(camera);
        return frames;
    };
    EXPECT_GT(failAndHeal(above(10, 10, 2), 20), 5 * 60);
    sim.settle(above(10, 10, 2));
    sim.now += std::chrono::minutes(5);
    EXPECT_LE(failAndHeal(above(100, 100, 2), 2), 90);
}

TEST(Scheduler, AnInnerNodeThatFailsGivesWayToItsParentAndComesBack) {
    const Camera camera = above(256.5, 256.5, 185);
    Simulation healthy(10);
    healthy.settle(camera);
    const int level = healthy.drawn().front().node->level;

    Simulation sim(10);
    sim.ground->faultOf = [=](const Node& node) {
        return node.level <= level ? std::optional(ErrorKind::io) : std::nullopt;
    };
    sim.settle(camera);
    EXPECT_EQ(sim.drawn().front().node->level, level + 1);
    EXPECT_EQ(sim.presenceAt(256.5, 256.5), 1);
    EXPECT_TRUE(sim.status.failure);
    EXPECT_EQ(sim.ground->fetched[level - 1], 0);

    sim.ground->faultOf = nullptr;
    for (int frame = 0; frame < 4 * 60; ++frame)
        sim.frame(camera);
    EXPECT_EQ(sim.drawnSplats(), healthy.drawnSplats());
}

TEST(Scheduler, ARootThatFailsGivesWayToItsChildrenAndNoFurther) {
    const Camera camera = above(256, 256, 100'000);
    Simulation sim(10);
    sim.ground->faultOf = [](const Node& node) {
        return node.level == 9 ? std::optional(ErrorKind::io) : std::nullopt;
    };
    sim.settle(camera);
    EXPECT_EQ(sim.drawn().size(), 4);

    Simulation down(10);
    down.ground->faultOf = [](const Node&) { return ErrorKind::io; };
    down.settle(camera);
    EXPECT_EQ(down.ground->fetched[7], 0);
}

} // namespace
} // namespace stipple::test
