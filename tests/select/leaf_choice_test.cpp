#include "select/leaf_choice.hpp"

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

namespace stipple {
namespace {

constexpr int kSide = 12;

/// Unit cubes on the ground, with 16, 256 and 4,096 splats.
struct Field {
    static std::vector<LeafTree::LeafInput> leaves() {
        std::vector<LeafTree::LeafInput> inputs;
        for (double z = 0; z < kSide; ++z)
            for (double x = 0; x < kSide; ++x)
                inputs.push_back({{{x, 0, z}, {x + 1, 1, z + 1}}, {{2, 16}, {1, 256}, {0, 4096}}});
        return inputs;
    }

    void hold(Steps steps) {
        for (std::uint32_t leaf = 0; leaf < tree.size(); ++leaf)
            held.set(leaf, steps);
    }

    /// Returns the splats drawn.
    std::uint64_t advance(const Vec3& eye, const LeafChoice::Rules& rules, const Vec3& target = {6, 0, 6}) {
        Camera camera{.width = 200, .height = 200};
        camera.setFieldOfView(60);
        camera.lookAt(eye, target, {0, -1, 0});
        choice.viewers = {{camera, {}, 1}};
        LeafChoice::advance(std::array{&choice}, rules);
        std::uint64_t splats = 0;
        for (const auto& [look, chunks] : choice.drawn())
            splats += chunks.splats;
        return splats;
    }

    /// The wanted step of each leaf in view.
    std::map<std::uint32_t, int> wishes() const {
        std::map<std::uint32_t, int> all;
        for (const LeafChoice::Wishes& run : choice.wishes())
            for (std::uint32_t i = 0; i < run.steps.size(); ++i)
                all.emplace(run.firstLeaf + i, run.steps[i]);
        return all;
    }

    const LeafTree tree{leaves()};
    HeldSteps held{tree.size()};
    LeafChoice choice{tree, held};
};

constexpr std::uint64_t kLeaves = kSide * kSide;

TEST(LeafChoice, AFarFieldIsOneRunAndNothingIsWantedBehindTheCamera) {
    Field field;
    field.hold(7);
    EXPECT_EQ(field.advance({6, -10, -500}, {}), 16 * kLeaves);
    EXPECT_EQ(field.choice.drawn().begin()->second.runs.size(), 1);
    EXPECT_EQ(field.choice.wishes().size(), 1);
    EXPECT_EQ(field.advance({6, 0, -1}, {}, {6, 0, -9}), 0);
    EXPECT_TRUE(field.wishes().empty());
}

TEST(LeafChoice, ALeafShowsTheBestItHasAndFadesToWhatComes) {
    Field field;
    const LeafChoice::Rules finest{.tolerance = -100};
    const Vec3 eye{6, -10, -30};
    EXPECT_EQ(field.advance(eye, finest), 0);
    EXPECT_EQ(field.wishes().at(0), 2);
    field.hold(1);
    EXPECT_EQ(field.advance(eye, finest), 16 * kLeaves);
    field.hold(5);
    for (int frame = 1; frame < LeafChoice::kFadeFrames; ++frame) {
        EXPECT_EQ(field.advance(eye, finest), (16 + 4096) * kLeaves);
        EXPECT_EQ(field.choice.drawn().begin()->first.presence +
                      field.choice.drawn().rbegin()->first.presence,
                  LeafChoice::kFadeFrames);
    }
    EXPECT_EQ(field.advance(eye, finest), 4096 * kLeaves);
    // It keeps the finer level until the one that it wants has come.
    EXPECT_EQ(field.advance({6, -10, -100}, {.tolerance = -2}), 4096 * kLeaves);
}

TEST(LeafChoice, ALeafAtRestStopsDrawingALevelAsSoonAsItIsDropped) {
    Field field;
    field.hold(5);
    const auto draw = [&] { return field.advance({6, -10, -30}, {.tolerance = -100}); };
    std::uint64_t splats = 4096 * kLeaves;
    for (const std::uint32_t leaf : {63, 64, 143}) {
        EXPECT_EQ(draw(), splats);
        field.held.set(leaf, 1);
        splats -= 4096 - 16;
        EXPECT_EQ(draw(), splats);
    }
}

TEST(LeafChoice, ACameraThatTremblesChangesNothing) {
    Field field;
    field.hold(7);
    const LeafChoice::Rules rules{.tolerance = -1.3F, .fades = false};
    const std::uint64_t near = field.advance({6, -10, -25}, rules);
    EXPECT_EQ(field.advance({6, -10, -26.5}, rules), near);
    Field fresh;
    fresh.hold(7);
    EXPECT_NE(fresh.advance({6, -10, -26.5}, rules), near);
}

TEST(LeafChoice, LeavesKeepTheirLevelsWhileTheBudgetWavers) {
    Field field;
    field.hold(7);
    const auto draw = [&](std::uint64_t budget) {
        return field.advance({6, -6, -8}, {.tolerance = -100, .budget = budget, .fades = false});
    };
    const std::uint64_t splats = draw(300'000);
    EXPECT_GT(splats, 200'000);
    EXPECT_EQ(draw(splats * 100 / 94), splats);
    EXPECT_EQ(draw(splats * 100 / 89), splats);
    EXPECT_GT(draw(splats * 100 / 70), splats);
    EXPECT_LT(draw(splats), splats);
}

TEST(LeafChoice, SmallStepsAddUpToWhatOneLeapChooses) {
    Field walked;
    Field leapt;
    walked.hold(7);
    leapt.hold(7);
    const LeafChoice::Rules rules{.tolerance = -1.3F, .fades = false};
    std::uint64_t splats = 0;
    for (int step = 0; step <= 1000; ++step)
        splats = walked.advance({6, -10, -25 - 0.1 * (1000 - step)}, rules);
    EXPECT_LE(splats, leapt.advance({6, -10, -25}, rules));
    Field farther;
    farther.hold(7);
    EXPECT_GE(splats, farther.advance({6, -10, -26}, rules));
}

RC_GTEST_PROP(LeafChoice, RemembersNothingOfWhatHasLeftTheView, ()) {
    Field wandered;
    Field fresh;
    wandered.hold(7);
    fresh.hold(7);
    const auto between = [](int low, int high) { return *rc::gen::resize(100, rc::gen::inRange(low, high)); };
    LeafChoice::Rules rules{.budget = static_cast<std::uint64_t>(between(3000, 200'000))};
    Vec3 eye{6, -3, -4};
    for (int frame = 0; frame < 30; ++frame) {
        eye[frame % 3] += between(-100, 100) / (frame % 4 == 0 ? 30.0 : 1000.0);
        rules.tolerance = frame % 10 == 0 ? static_cast<float>(between(-3, 2)) : rules.tolerance;
        wandered.advance(eye, rules, {static_cast<double>(between(0, 12)), 5, 6.5});
    }
    wandered.advance({6, 0, -1}, rules, {6, 0, -9});
    RC_ASSERT(wandered.advance({6, -4, -3}, rules) == fresh.advance({6, -4, -3}, rules));
}

RC_GTEST_PROP(LeafChoice, KeepsTheBudgetAndDrawsEveryLeafInSight, ()) {
    Field field;
    const LeafChoice::Rules rules{
        .budget = *rc::gen::resize(100, rc::gen::inRange<std::uint64_t>(17 * kLeaves + 300, 200'000))};
    const auto place = [] { return static_cast<double>(*rc::gen::resize(100, rc::gen::inRange(-20, 30))); };
    for (int frame = 0; frame < 12; ++frame) {
        for (std::uint32_t leaf = 0; leaf < kLeaves; ++leaf)
            field.held.set(leaf, 1 | (frame * 7 + leaf * 3) % 5 % 4 << 1);
        RC_ASSERT(field.advance({place() + 0.5, -2, place()}, rules) <= rules.budget);
        std::uint64_t presence = 0;
        for (const auto& [look, chunks] : field.choice.drawn())
            for (const auto& [leaf, wanted] : field.wishes())
                for (const LeafTree::Step& step : field.tree.steps(leaf))
                    for (const ChunkRun& run : chunks.runs)
                        presence += step.chunks.first - run.first < run.count ? look.presence : 0;
        RC_ASSERT(presence == LeafChoice::kFadeFrames * field.wishes().size());
    }
}

} // namespace
} // namespace stipple
