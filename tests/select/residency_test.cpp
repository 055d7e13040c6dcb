#include "select/residency.hpp"

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

namespace stipple {
namespace {

/// Chunks a unit apart along x, with steps of 1, 10 and 100 bytes.
struct Row : Catalogue {
    explicit Row(int count = 4) {
        for (int part = 0; part < count; ++part)
            addCoarsest({static_cast<PartId>(part)}, 1);
    }

    std::uint64_t bytesOf(const Part& /*part*/, int steps) const override {
        return std::array{0, 1, 11, 111}.at(steps);
    }

    Extent extentOf(const Part& part) const override { return {{part.id, 0, -0.1F}, {part.id, 0, 0.1F}}; }

    void request(const std::vector<Request>& requests, float eye = 0, std::uint32_t framesLater = 1) {
        residency.beginRequests(residency.frame + 1);
        residency.frame += framesLater - 1;
        residency.rays = {{{eye, 1, 0}, forward}};
        for (const Request& each : requests)
            residency.add(each);
    }

    /// Plans, and does as the plan says.
    Plan step(std::uint64_t capacity) {
        const Plan plan = planResidency(std::array{&residency}, {capacity});
        for (const std::vector<Plan::Move>& moves : {plan.evictions, plan.loads})
            for (const Plan::Move& move : moves)
                residency.find(move.part)->held = static_cast<std::uint8_t>(move.steps);
        residency.forgetUnused();
        return plan;
    }

    std::vector<int> held() const {
        std::vector<int> steps;
        for (const Part& part : coarsestParts())
            steps.push_back(residency.find(part.id) ? residency.find(part.id)->held : 0);
        return steps;
    }

    Residency residency{*this};
    glm::vec3 forward{0, 0, 1};
};

using Held = std::vector<int>;

Request of(PartId chunk, int steps, float log2Pixels) {
    return {{chunk}, static_cast<std::uint8_t>(steps), Need::drawn, true, log2Pixels};
}

TEST(Residency, EveryFirstStepInViewComesBeforeAnyDetailAndThoseOutOfViewLast) {
    Row row;
    row.residency.stateOf({0}).held = 1;
    row.request({of(0, 3, 30), of(1, 3, -5)});
    row.residency.isLive = true;
    std::vector<PartId> order;
    for (const Plan::Move& load : row.step(1000).loads)
        order.push_back(load.part);
    EXPECT_EQ(order, (std::vector<PartId>{1, 0, 2, 3}));
    EXPECT_EQ(row.held(), (Held{3, 3, 1, 1}));
}

TEST(Residency, AFailedStepEndsTheClimb) {
    Row row;
    row.residency.stateOf({0}).failedStep = 2;
    row.residency.stateOf({1}).failedStep = 1;
    row.request({of(0, 3, 10), of(1, 3, 10)});
    row.step(1000);
    EXPECT_EQ(row.held(), (Held{2, 1, 0, 0}));
}

TEST(Residency, ANewcomerMustBeClearlyBetter) {
    Row row;
    for (const auto& [pixels, expected] :
         {std::pair(9.F, Held{3, 2, 0, 0}), {10.3F, {3, 2, 0, 0}}, {11.F, {2, 3, 0, 0}}}) {
        row.request({of(0, 3, 10), of(1, 3, pixels)});
        row.step(130);
        EXPECT_EQ(row.held(), expected);
    }
}

TEST(Residency, OfWhatNobodyWantsTheFineTheFarAndTheOldGoFirst) {
    Row far;
    far.request({of(0, 3, 10), of(2, 3, 10)}, 1);
    far.step(250);
    far.request({of(3, 3, 10)}, 3);
    far.step(250);
    EXPECT_EQ(far.held(), (Held{2, 0, 3, 3}));

    Row old;
    old.request({of(2, 3, 10)}, 1);
    old.step(250);
    old.request({of(0, 3, 10)}, 1, 100);
    old.step(250);
    old.request({of(1, 3, 10)}, 1);
    old.step(250);
    EXPECT_EQ(old.held(), (Held{3, 3, 2, 0}));
}

TEST(Residency, AFarChunksCheapStepOutlastsANearOnesDearStep) {
    Row row;
    row.request({of(0, 3, 10), of(1, 3, 9)});
    row.step(250);
    row.request({});
    row.step(115);
    EXPECT_EQ(row.held(), (Held{2, 2, 0, 0}));
}

TEST(Residency, AChunkIsKeptForTheMostPixelsThatItStoodFor) {
    Row row;
    row.request({of(0, 3, 10), of(2, 3, 12)}, 1);
    row.step(250);
    row.request({of(0, 3, 10), of(2, 2, 4)}, 1);
    row.request({}, 1);
    row.step(125);
    EXPECT_EQ(row.held(), (Held{2, 0, 3, 0}));
}

TEST(Residency, FirstStepsOutlastAllOthersThoughNoViewLooksAtThem) {
    Row unseen;
    Row seen;
    unseen.request({of(0, 1, 0)});
    seen.request({of(0, 2, 20)});
    for (Row* row : {&unseen, &seen}) {
        row->step(250);
        row->request({});
    }
    const Plan plan = planResidency(std::array{&unseen.residency, &seen.residency}, {11});
    ASSERT_EQ(plan.evictions.size(), 1);
    EXPECT_EQ(plan.evictions[0].asset, 1);
    EXPECT_EQ(plan.evictions[0].steps, 1);
}

TEST(Residency, WhatIsBehindTheCameraGoesBeforeWhatIsBesideIt) {
    for (const auto& [x, expected] : {std::pair(0.6F, Held{2, 3, 3, 0}), {-0.6F, {3, 3, 2, 0}}}) {
        Row row;
        row.request({of(0, 3, 10), of(2, 3, 10)}, 1);
        row.step(250);
        row.forward = {x, 0, 0.8F};
        row.request({of(1, 3, 10)}, 1);
        row.step(250);
        EXPECT_EQ(row.held(), expected);
    }
}

TEST(Residency, WhatWouldFillThePictureAfterATurnOutlastsWhatIsSmallAndAhead) {
    Row row(5);
    row.forward = {1, 0, 0};
    row.request({of(0, 3, 14), of(4, 3, 8)}, 1);
    row.step(250);
    row.request({of(2, 3, 10)}, 1);
    row.step(250);
    EXPECT_EQ(row.held(), (Held{3, 0, 3, 0, 2}));
}

TEST(Residency, ItKnowsOnlyOfThePartsThatAreWantedOrHeld) {
    Row row(100'000);
    for (PartId chunk = 0; chunk < 1000; ++chunk) {
        row.request({of(100 * chunk, 3, 10)});
        row.step(120);
    }
    EXPECT_LE(row.residency.parts().size(), 10);
}

RC_GTEST_PROP(Residency, KeepsTheCapacityAndComesToRest, ()) {
    Row row(12);
    for (int round = 0; round < 6; ++round) {
        std::vector<Request> requests;
        for (PartId chunk = 0; chunk < 12; ++chunk)
            if (const int steps = *rc::gen::inRange(-1, 4); steps > 0)
                requests.push_back(of(chunk, steps, static_cast<float>(*rc::gen::inRange(0, 40)) / 4));
        row.request(requests, static_cast<float>(round));
        row.residency.isLive = round % 2 == 0;
        const std::uint64_t capacity = *rc::gen::resize(100, rc::gen::inRange(0, 600));
        row.step(capacity);
        std::uint64_t bytes = 0;
        for (const int steps : row.held())
            bytes += row.bytesOf({}, steps);
        RC_ASSERT(bytes <= capacity);

        for (int turn = 0; turn < 4; ++turn)
            row.step(capacity);
        const Plan again = row.step(capacity);
        RC_ASSERT(again.loads.empty() && again.evictions.empty());
    }
}

} // namespace
} // namespace stipple
