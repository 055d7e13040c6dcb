#include "stream/simulation.hpp"

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <algorithm>

namespace stipple::test {
namespace {

std::set<int> levelsOf(const Simulation& sim) {
    std::set<int> levels;
    for (const DrawnNode& each : sim.drawn())
        levels.insert(each.node->level);
    return levels;
}

// A node of level n has a spacing of 2^n / 32, which is 15 * 2^n / height pixels straight below the camera.
TEST(Cut, TakesTheCoarsestLevelWhoseSpacingIsWithinTheTolerance) {
    for (const auto& [height, level] : {std::pair(20, 0), {56, 1}, {100, 2}, {185, 3}, {100'000, 9}}) {
        Simulation sim(10);
        sim.settle(above(256.5, 256.5, height));
        EXPECT_EQ(*levelsOf(sim).begin(), level) << height;
        EXPECT_EQ(sim.presenceAt(256.5, 256.5), 1);
    }
}

TEST(Cut, ItsSizeAndItsLoadsFollowThePictureAndNotTheTree) {
    Simulation small(8);
    Simulation vast(18);
    for (Simulation* sim : {&small, &vast})
        sim->settle(above(64, 64, 40));
    EXPECT_EQ(vast.drawnSplats(), small.drawnSplats());
    EXPECT_LT(vast.drawnSplats(), 4 * 640 * 480);
    EXPECT_LT(vast.heldBytes, small.heldBytes * 11 / 10);
}

TEST(Cut, DetailFallsOffTowardsTheEdgeOfAWidePictureAndNotInItsMiddle) {
    Camera wide = above(256.5, 256.5, 10);
    wide.fx = wide.fy = 160;
    Simulation even(10);
    Simulation falling(10);
    falling.rules.edgeFalloff = 1;
    for (Simulation* sim : {&even, &falling})
        sim->settle(wide);
    EXPECT_EQ(*levelsOf(falling).begin(), *levelsOf(even).begin());
    EXPECT_GT(*levelsOf(falling).rbegin(), *levelsOf(even).rbegin());
    EXPECT_LT(falling.drawnSplats(), even.drawnSplats() * 3 / 4);
    EXPECT_EQ(falling.presenceAt(275.5, 256.5), 1);
}

TEST(Cut, OnlyALargeOneLeavesOutWhatGainsLittle) {
    const auto splatsOf = [](const Camera& camera, std::uint64_t ample, float spacing = 1) {
        Simulation sim(10);
        sim.rules.ampleOnScreen = ample;
        sim.rules.spacing = spacing;
        sim.settle(camera);
        return sim.drawnSplats();
    };
    // Ground that is seen edge-on shows less of its error than ground below the camera.
    Camera grazing = above(256, 256, 4);
    grazing.lookAt(grazing.position, {256, 0, 280}, {0, -1, 0});
    const std::uint64_t whole = splatsOf(grazing, UINT64_MAX);
    EXPECT_EQ(splatsOf(grazing, 2 * whole), whole);
    EXPECT_LT(splatsOf(grazing, 0), whole * 3 / 4);
    // The faintest ground gets splats that lie more than twice as far apart, but not four times.
    EXPECT_LT(splatsOf(grazing, 0), splatsOf(grazing, UINT64_MAX, 2));
    EXPECT_GE(splatsOf(grazing, 0), splatsOf(grazing, UINT64_MAX, 4));
    EXPECT_EQ(splatsOf(above(256.5, 256.5, 40), 0), splatsOf(above(256.5, 256.5, 40), UINT64_MAX));
}

TEST(Cut, FillsTheBudgetAndRefinesTheNearestFirst) {
    for (const std::uint64_t budget : {50'000, 200'000}) {
        Simulation sim(10);
        sim.rules.spacing = 0;
        sim.rules.budget = budget;
        Camera camera = above(256, 256, 4);
        camera.lookAt(camera.position, {256, 0, 280}, {0, -1, 0});
        sim.settle(camera);
        // The nodes at the edge of the picture count only for the share of them that is in it.
        EXPECT_GT(sim.drawnSplats(), budget * 8 / 10);
        EXPECT_LT(sim.drawnSplats(), budget * 2);
        const auto levelAt = [&](float z) {
            return std::ranges::find_if(sim.drawn(),
                                        [&](const DrawnNode& each) {
                                            return each.node->extent.low.x == 256 &&
                                                   each.node->extent.low.z <= z &&
                                                   z < each.node->extent.high.z;
                                        })
                ->node->level;
        };
        EXPECT_LT(levelAt(265), levelAt(300));
        EXPECT_LT(levelAt(300), levelAt(500));
    }
}

TEST(Cut, TheGpusCountCorrectsWhatItGuessesOfTheBudget) {
    Simulation sim(10);
    sim.isLive = false;
    sim.rules.budget = 200'000;
    const auto guessAfter = [&](double keptForEach, bool mayRefine) {
        const double guessed = sim.cut.guessedSplats();
        sim.cut.correctGuesses({guessed, static_cast<std::uint64_t>(keptForEach * guessed)}, mayRefine);
        sim.settle(above(256, 256, 30));
        return sim.cut.guessedSplats();
    };
    const double first = guessAfter(1, true);
    EXPECT_NEAR(first, 190'000, 10'000);
    EXPECT_EQ(guessAfter(0.98, true), first);
    EXPECT_EQ(guessAfter(0.6, false), first);
    EXPECT_NEAR(0.6 * guessAfter(0.6, true), 190'000, 10'000);
    EXPECT_NEAR(1.5 * guessAfter(1.5, false), 190'000, 10'000);
}

TEST(Cut, ALevelThatJustPassesTheBudgetIsTakenForTheGpuToThin) {
    for (const auto& [budget, nodes] : {std::pair(3800, 4), {2000, 1}}) {
        Simulation sim(4);
        sim.rules.spacing = 0;
        sim.rules.budget = budget;
        sim.settle(above(4, 4, 100));
        EXPECT_EQ(sim.drawnSplats(), nodes * Ground::kNodeSplats) << budget;
    }
}

TEST(Cut, AChangeFadesOverTheSameTimeAtAnyFrameRate) {
    for (const int rate : {30, 60, 240}) {
        Simulation sim(2);
        sim.rules = {.spacing = 0, .seconds = 1.0F / static_cast<float>(rate)};
        sim.settle(above(1, 1, 100));
        sim.rules.spacing = 100;
        int frames = 0;
        do {
            sim.frame(above(1, 1, 100));
            ++frames;
            ASSERT_NEAR(sim.presenceAt(0.5, 0.5), 1, 1e-6);
        } while (sim.cut.isFading());
        EXPECT_NEAR(frames, kFadeSeconds * static_cast<float>(rate), 1);
        EXPECT_EQ(levelsOf(sim), std::set{1});
    }
}

TEST(Cut, AFadeEndsOnceItsNodeHasMovedByATwentiethOfThePicture) {
    Simulation sim(2);
    sim.rules.spacing = 0;
    sim.settle(above(1, 1, 100));
    sim.rules.spacing = 100;
    // The picture is 100 units high.
    for (const double x : {3, 5})
        sim.frame(above(x, 1, 100));
    EXPECT_TRUE(sim.cut.isFading());
    sim.frame(above(7, 1, 100));
    EXPECT_FALSE(sim.cut.isFading());
}

TEST(Cut, ACameraThatTremblesChangesNothing) {
    for (const std::uint64_t budget : {std::uint64_t{100'000}, UINT64_MAX}) {
        Simulation sim(10);
        sim.rules.budget = budget;
        for (const double height : {59.5, 60.5, 59.5, 60.5})
            sim.settle(above(200, 200, height));
        const std::map<int, int> fetched = sim.ground->fetched;
        for (int frame = 0; frame < 20; ++frame) {
            sim.frame(above(200, 200, 59.5 + frame % 2));
            ASSERT_FALSE(sim.cut.isFading());
        }
        EXPECT_EQ(sim.ground->fetched, fetched);
    }
}

TEST(Cut, AParentStaysUntilAllItsChildrenInViewHaveCome) {
    Simulation sim(2);
    sim.ground->faultOf = [](const Node& node) {
        return node.level == 0 && node.extent.low == glm::vec3(0) ? std::optional(ErrorKind::corrupt)
                                                                  : std::nullopt;
    };
    sim.settle(above(1, 1, 10));
    EXPECT_EQ(levelsOf(sim), std::set{1});
    sim.settle(above(1.8, 1.8, 0.3));
    EXPECT_EQ(levelsOf(sim), std::set{0});
}

TEST(Cut, ChildrenTakeThePlaceOfANodeThatCannotBeRead) {
    Simulation sim(2);
    sim.ground->faultOf = [](const Node& node) {
        return node.level == 1 ? std::optional(ErrorKind::corrupt) : std::nullopt;
    };
    sim.settle(above(1, 1, 1000));
    EXPECT_EQ(sim.drawn().size(), 4);
    EXPECT_FALSE(sim.status.failure);
}

RC_GTEST_PROP(Cut, NoMoveOrOutageLeavesAHoleOrDrawsARegionTwice, ()) {
    Simulation sim(6, *rc::gen::inRange(0, 3));
    sim.cacheLimit = *rc::gen::element(1 << 20, 4 << 20, 64 << 20);
    sim.rules.budget = *rc::gen::element(20'000, 300'000);
    sim.settle(above(16, 16, 100));
    for (int move = 0; move < 8; ++move) {
        const auto x = static_cast<float>(*rc::gen::resize(100, rc::gen::inRange(0, 32))) + 0.5F;
        const double height = std::exp2(*rc::gen::resize(100, rc::gen::inRange(0, 9)));
        sim.isLinkDown = *rc::gen::arbitrary<bool>();
        for (int frame = *rc::gen::resize(100, rc::gen::inRange(1, 12)); frame > 0; --frame) {
            sim.frame(above(x, 16.5, height));
            RC_ASSERT(std::abs(sim.presenceAt(x, 16.5F) - 1) < 1e-5F);
            RC_ASSERT(sim.heldBytes <= sim.cacheLimit);
        }
    }
    sim.isLinkDown = false;
    sim.settle(above(16, 16, 8));
}

} // namespace
} // namespace stipple::test
