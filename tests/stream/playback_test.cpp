// A sequence played through the cut and the scheduler, over a link of a given rate.

#include "stream/simulation.hpp"

#include <gtest/gtest.h>

namespace stipple::test {
namespace {

class Playback : public testing::Test {
protected:
    static constexpr int kFrames = 600;
    static constexpr std::uint64_t kFrameSplats = 16 * Ground::kNodeSplats;

    /// The rate of the leaves alone.
    static constexpr double kFullRate = 30.0 * kFrameSplats * 32;

    struct Tally {
        int late = 0;
        std::uint64_t fewestSplats = UINT64_MAX;
        double meanSplats = 0;
    };

    /// Every picture must be all of one frame.
    Tally play(double seconds, double pace = 1) {
        Tally tally;
        const int steps = static_cast<int>(seconds * 60);
        for (int step = 0; step < steps; ++step) {
            world.time += pace / 60;
            world.frame(camera);
            for (const DrawnNode& each : world.drawn())
                EXPECT_EQ(each.node->period, world.drawn().front().node->period);
            for (const float x : {0.5F, 3.5F})
                EXPECT_FLOAT_EQ(world.presenceAt(x, 4 - x), 1) << world.time;
            tally.late += static_cast<int>(world.cut.lateClips());
            tally.fewestSplats = std::min(tally.fewestSplats, world.drawnSplats());
            tally.meanSplats += static_cast<double>(world.drawnSplats()) / steps;
        }
        return tally;
    }

    int shownFrame() const { return static_cast<int>(world.drawn().front().node->period.start / 1600); }

    Simulation world{3, 0, kFrames};
    const Camera camera = above(2, 2, 5);
};

TEST_F(Playback, AFastLinkHasEveryFrameInFullAndInTime) {
    world.bytesPerSecond = 2 * kFullRate;
    world.settle(camera);
    EXPECT_EQ(world.status.stats.bufferedSeconds, kCoarseSecondsAhead);
    EXPECT_EQ(world.status.stats.detailedSeconds, kDetailSecondsAhead);
    const Tally tally = play(6);
    EXPECT_EQ(tally.late, 0);
    EXPECT_EQ(tally.fewestSplats, kFrameSplats);
    EXPECT_EQ(shownFrame(), 180);
}

TEST_F(Playback, ASlowLinkLowersTheDetailAndKeepsTheClock) {
    for (const auto& [share, leastMean] :
         {std::pair(0.7, 0.4), std::pair(0.35, 0.22), std::pair(0.1, 0.0625)}) {
        world.bytesPerSecond = share * kFullRate;
        world.settle(camera);
        play(2);
        const Tally tally = play(4);
        EXPECT_EQ(tally.late, 0) << share;
        EXPECT_GE(tally.meanSplats, leastMean * kFrameSplats * 0.999) << share;
        EXPECT_LE(tally.meanSplats, share * kFrameSplats * 1.2) << share;
    }
}

TEST_F(Playback, ASeekHoldsTheLastPictureUntilOneSmallFetchHasCome) {
    world.settle(camera);
    world.isLinkDown = true;
    world.time = 13;
    EXPECT_EQ(play(1, 0).late, 60);
    EXPECT_EQ(shownFrame(), 0);
    EXPECT_EQ(world.status.stats.bufferedSeconds, 0);

    world.isLinkDown = false;
    const double before = world.bytesBrought;
    world.frame(camera);
    EXPECT_LT(world.bytesBrought - before, 8 * 32 * Ground::kNodeSplats);
    EXPECT_EQ(play(1.0 / 60, 0).late, 0);
    EXPECT_EQ(shownFrame(), 390);
}

TEST_F(Playback, TheLookAheadFollowsThePaceAndGoesRoundTheEnd) {
    world.time = 10;
    world.settle(camera);
    play(1, -3);
    EXPECT_EQ(play(2, -3).fewestSplats, kFrameSplats);

    world.time = 18;
    world.settle(camera);
    play(1.95);
    world.time = 0;
    world.isLinkDown = true;
    EXPECT_EQ(play(0.5).fewestSplats, kFrameSplats);
}

TEST_F(Playback, ASmallCacheGivesUpTheLookAheadBeforeThePicture) {
    world.cacheLimit = 16 * 32 * kFrameSplats;
    world.settle(camera);
    play(1);
    const Tally tally = play(4);
    EXPECT_EQ(tally.late, 0);
    EXPECT_EQ(tally.fewestSplats, kFrameSplats);
    EXPECT_LE(world.heldBytes, world.cacheLimit);
}

TEST_F(Playback, TheHeldPictureOutlastsTheLookAhead) {
    world.cacheLimit = 40 * 32 * Ground::kNodeSplats;
    world.settle(camera);
    world.isLinkDown = true;
    EXPECT_GT(play(3).late, 0);
}

TEST_F(Playback, WhatTheBudgetWouldNotDrawIsNotFetchedAhead) {
    world.rules.budget = 5 * Ground::kNodeSplats;
    world.settle(camera);
    const int leaves = world.ground->fetched[0];
    EXPECT_EQ(play(3).fewestSplats, 4 * Ground::kNodeSplats);
    EXPECT_EQ(world.ground->fetched[0], leaves);
}

TEST_F(Playback, ADamagedFrameIsSkipped) {
    world.ground->faultOf = [](const Node& node) {
        return node.period == periodOfFrame(10, 30) ? std::optional(ErrorKind::corrupt) : std::nullopt;
    };
    world.settle(camera);
    EXPECT_EQ(play(1).late, 2);
    EXPECT_EQ(shownFrame(), 30);
}

TEST_F(Playback, AStillFetchesOnlyItsOwnMoment) {
    world.isLive = false;
    world.time = 7;
    world.settle(camera);
    EXPECT_EQ(world.drawnSplats(), kFrameSplats);
    EXPECT_EQ(world.ground->fetched[2], 1);
}

} // namespace
} // namespace stipple::test
