// The parts of `view --xr` that need no runtime. tests/integrations has the rest.

#include "support/program.hpp"
#include "viewer/camera/rig.hpp"
#include "viewer/model/governor.hpp"

#include <glm/gtc/quaternion.hpp>
#include <gmock/gmock.h>

#include <deque>

namespace stipple::test {
namespace {

using testing::DoubleNear;
using testing::Pointwise;

constexpr viewer::FieldOfView kLens{-0.9, 0.7, 0.8, -0.6};
const viewer::RoomPose kAside{{0.5, 0, 0}};

/// It stands on a map, with z up, and looks north and down.
viewer::Rig rigFacingNorth(SubjectKind kind = SubjectKind::site) {
    FirstView first{.target = {10, 24, 0}, .up = {0, 0, 1}, .kind = kind};
    first.camera.lookAt({10, 20, 3}, first.target, first.up);
    return {first, std::nullopt};
}

Vec3 axisOf(const Camera& camera, int column) {
    return {camera.rotation[0][column], camera.rotation[1][column], camera.rotation[2][column]};
}

auto isNear(const Vec3& expected) {
    return Pointwise(DoubleNear(1e-9), expected);
}

TEST(Rig, TheWearerStartsLevelAtTheFirstViewAndAnObjectIsWithinReach) {
    const Camera camera = rigFacingNorth().camera(kAside, kLens, {200, 100});
    EXPECT_THAT(camera.position, isNear({10.5, 20, 3}));
    EXPECT_THAT(axisOf(camera, 1), isNear({0, 0, -1}));
    EXPECT_THAT(axisOf(camera, 2), isNear({0, 1, 0}));
    EXPECT_NEAR(*camera.cx + camera.fx * std::tan(kLens.right), 200, 1e-9);
    EXPECT_NEAR(*camera.cy - camera.fy * std::tan(kLens.up), 0, 1e-9);
    EXPECT_NEAR(rigFacingNorth(SubjectKind::object).unitsPerMetre(), 5 / 1.5, 1e-9);
}

TEST(Rig, TheLeftStickMovesWhereTheHeadLooksAndOneAtRestDoesNot) {
    viewer::Rig rig = rigFacingNorth();
    const viewer::RoomPose lookingLeft{{}, glm::angleAxis(glm::radians(90.0), glm::dvec3(0, 1, 0))};
    rig.steer({{0.1, -0.1}, {0.1, 0.15}}, lookingLeft, 100);
    rig.steer({.left = {0, 1}}, lookingLeft, 2);
    rig.steer({.right = {0, 1}}, lookingLeft, 1);
    EXPECT_THAT(rig.camera({}, kLens, {1, 1}).position, isNear({7, 20, 4.5}));
}

TEST(Rig, EachPushOfTheRightStickTurnsOneStepAboutTheHead) {
    viewer::Rig rig = rigFacingNorth();
    for (const double push : {1.0, 1.0, 0.5, 1.0, 0.0, 1.0, 0.0, 1.0})
        rig.steer({.right = {push, 0}}, kAside, 1);
    const Camera camera = rig.camera(kAside, kLens, {1, 1});
    EXPECT_THAT(axisOf(camera, 2), isNear({1, 0, 0}));
    EXPECT_THAT(camera.position, isNear({10.5, 20, 3}));
}

TEST(Governor, HoldsTheRateOfASlowGpuAndGivesTheBudgetBackToAFastOne) {
    std::uint64_t inView = 3'000'000;
    constexpr double kPeriodMs = 11;
    viewer::Governor governor(0, 2);
    std::deque<FrameStats> inFlight;
    // Returns how many of the frames were late.
    const auto play = [&](int frames, double msPerMillion) {
        int late = 0;
        for (; frames > 0; --frames) {
            FrameStats& frame = inFlight.emplace_back();
            frame.budget.quota = std::min(governor.budget() > 0 ? governor.budget() : inView, inView);
            frame.gpuMs = 1 + msPerMillion * static_cast<double>(frame.budget.quota) / 1e6;
            late += frame.gpuMs > kPeriodMs;
            if (inFlight.size() > 2) {
                // A runtime gives a late program whole multiples of the display's period.
                governor.noteFrame(inFlight.front(), std::ceil(frame.gpuMs / kPeriodMs) * kPeriodMs / 1000);
                inFlight.pop_front();
            }
        }
        return late;
    };
    play(20, 1);
    play(1, 100);
    play(5, 1);
    EXPECT_EQ(governor.budget(), 0);

    EXPECT_LE(play(100, 10), 10);
    const std::uint64_t held = governor.budget();
    EXPECT_GT(held, 550'000);
    EXPECT_EQ(play(100, 10), 0);
    EXPECT_EQ(governor.budget(), held);

    // The wearer turns to far more splats, which are quicker to draw.
    inView = 30'000'000;
    EXPECT_EQ(play(300, 1), 0);
    EXPECT_GT(governor.budget(), 5'000'000);

    inView = 1'000'000;
    play(10, 1);
    EXPECT_EQ(governor.budget(), 0);
}

TEST(Headset, WithoutARuntimeItSaysSo) {
    const Outcome outcome = runProgram({"view", "--xr", "any.ply"}, {"XR_RUNTIME_JSON=/none"});
    EXPECT_EQ(outcome.status, 1);
    EXPECT_THAT(outcome.err, testing::ContainsRegex("stipple: .*OpenXR"));
}

} // namespace
} // namespace stipple::test
