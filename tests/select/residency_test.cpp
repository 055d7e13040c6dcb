#include "select/residency.hpp"

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

namespace stipple {
namespace {

/// Parts a unit apart along x, with steps of 1, 10 and 100 bytes.
struct Row {
    explicit Row(bool isCumulative, int count = 4) : catalogue(catalogueOf(isCumulative, count)) {}

    static Catalogue catalogueOf(bool isCumulative, int count) {
        Catalogue catalogue(isCumulative);
        for (int part = 0; part < count; ++part)
            catalogue.addPart({{part, 0, 0}, 0.1F}, std::array<std::uint64_t, 3>{1, 10, 100});
        return catalogue;
    }

    void wish(const std::vector<Wish>& wishes, float eye = 0, std::uint32_t framesLater = 1) {
        holdings.beginWishes(holdings.frame + 1);
        holdings.frame += framesLater - 1;
        holdings.gazes = {{{eye, 1, 0}, forward}};
        for (const Wish& each : wishes)
            holdings.add(each);
    }

    /// Plans, and does as the plan says.
    Plan step(std::uint64_t capacity) {
        const Plan plan = planResidency(std::array{&holdings}, capacity);
        for (const Plan::Move& drop : plan.drops)
            holdings.parts[drop.slice.part].held &= ~drop.slice.steps;
        for (const Plan::Move& load : plan.loads)
            holdings.parts[load.slice.part].held |= load.slice.steps;
        return plan;
    }

    std::vector<Steps> held() const {
        std::vector<Steps> steps;
        for (const Holdings::Part& part : holdings.parts)
            steps.push_back(part.held);
        return steps;
    }

    Catalogue catalogue;
    Holdings holdings{catalogue};
    glm::vec3 forward{0, 0, 1};
};

using Held = std::vector<Steps>;

TEST(Residency, ALiveViewClimbsByOneLevelInBetweenWhichThenGivesWay) {
    for (const bool isLive : {false, true}) {
        Row row(false, 1);
        row.wish({{{0, 0b101}}});
        row.holdings.wantsSurround = isLive;
        EXPECT_EQ(row.step(111).loads.at(0).slice.steps, isLive ? 0b111 : 0b101);
        row.step(101);
        EXPECT_EQ(row.held(), Held{0b101});
    }
}

TEST(Residency, EveryFirstStepComesBeforeAnyDetailAndTheSurroundLast) {
    Row row(true);
    row.holdings.parts[0].held = 1;
    row.wish({{{0, 7}, 30}, {{1, 7}, -5}});
    row.holdings.wantsSurround = true;
    std::vector<std::uint32_t> order;
    for (const Plan::Move& load : row.step(1000).loads)
        order.push_back(load.slice.part);
    EXPECT_EQ(order, (std::vector<std::uint32_t>{1, 0, 2, 3}));
    EXPECT_EQ(row.held(), (Held{7, 7, 1, 1}));
}

TEST(Residency, ALevelThatDoesNotFitGivesWayToACoarserOne) {
    Row row(false);
    row.wish({{{0, 5}, 10}, {{1, 5}, 12}});
    row.step(115);
    EXPECT_EQ(row.held(), (Held{3, 5, 0, 0}));
}

TEST(Residency, AFailedStepIsReplacedOrEndsTheClimb) {
    for (const bool isCumulative : {false, true}) {
        Row row(isCumulative);
        row.holdings.parts[0].failed = 4;
        row.holdings.parts[1].failed = 2;
        const Steps all = isCumulative ? 7 : 5;
        row.wish({{{0, all}, 10}, {{1, all}, 10}});
        row.step(1000);
        EXPECT_EQ(row.held(), (Held{3, isCumulative ? 1U : 5U, 0, 0}));
    }
}

TEST(Residency, ANewcomerMustBeClearlyBetter) {
    Row row(true);
    for (const auto& [worth, expected] :
         {std::pair(9.F, Held{7, 3, 0, 0}), {10.3F, {7, 3, 0, 0}}, {11.F, {3, 7, 0, 0}}}) {
        row.wish({{{0, 7}, 10}, {{1, 7}, worth}});
        row.step(130);
        EXPECT_EQ(row.held(), expected);
    }
}

TEST(Residency, OfWhatNobodyWantsTheFineTheFarAndTheOldGoFirst) {
    Row far(true);
    far.wish({{{0, 7}, 10}, {{2, 7}, 10}}, 1);
    far.step(250);
    far.wish({{{3, 7}, 10}}, 3);
    far.step(250);
    EXPECT_EQ(far.held(), (Held{3, 0, 7, 7}));

    Row old(true);
    old.wish({{{2, 7}, 10}}, 1);
    old.step(250);
    old.wish({{{0, 7}, 10}}, 1, 100);
    old.step(250);
    old.wish({{{1, 7}, 10}}, 1);
    old.step(250);
    EXPECT_EQ(old.held(), (Held{7, 7, 3, 0}));
}

TEST(Residency, AFarChunksCheapStepOutlastsANearOnesDearStep) {
    Row row(true);
    row.wish({{{0, 7}, 10}, {{1, 7}, 9}});
    row.step(250);
    row.wish({});
    row.step(115);
    EXPECT_EQ(row.held(), (Held{3, 3, 0, 0}));
}

TEST(Residency, AChunkIsKeptForTheMostThatItWasWorth) {
    Row row(true);
    row.wish({{{0, 7}, 10}, {{2, 7}, 12}}, 1);
    row.step(250);
    row.wish({{{0, 7}, 10}, {{2, 3}, 4}}, 1);
    row.wish({}, 1);
    row.step(125);
    EXPECT_EQ(row.held(), (Held{3, 0, 7, 0}));
}

TEST(Residency, FirstStepsOutlastAllOthersThoughNoViewLooksAtThem) {
    Row unseen(true);
    unseen.holdings.parts[0].held = 1;
    Row seen(true);
    seen.wish({{{0, 3}, 20}});
    seen.step(250);
    seen.wish({});
    const Plan plan = planResidency(std::array{&unseen.holdings, &seen.holdings}, 11);
    ASSERT_EQ(plan.drops.size(), 1);
    EXPECT_EQ(plan.drops[0].asset, 1);
    EXPECT_EQ(plan.drops[0].slice, (Slice{0, 2}));
}

TEST(Residency, WhatIsBehindTheCameraGoesBeforeWhatIsBesideIt) {
    for (const auto& [x, expected] : {std::pair(0.6F, Held{3, 7, 7, 0}), {-0.6F, {7, 7, 3, 0}}}) {
        Row row(true);
        row.wish({{{0, 7}, 10}, {{2, 7}, 10}}, 1);
        row.step(250);
        row.forward = {x, 0, 0.8F};
        row.wish({{{1, 7}, 10}}, 1);
        row.step(250);
        EXPECT_EQ(row.held(), expected);
    }
}

TEST(Residency, WhatWouldFillThePictureAfterATurnOutlastsWhatIsSmallAndAhead) {
    for (const bool isCumulative : {false, true}) {
        Row row(isCumulative, 5);
        const Steps all = isCumulative ? 7 : 5;
        row.forward = {1, 0, 0};
        row.wish({{{0, all}, 14}, {{4, all}, 8}}, 1);
        row.step(250);
        row.wish({{{2, all}, 10}}, 1);
        row.step(250);
        EXPECT_EQ(row.held()[0], all);
        EXPECT_EQ(row.held()[4] & 4, 0);
    }
}

TEST(Residency, OfTwoSpareLevelsTheOneAsDenseAsWhatIsWantedNowStays) {
    // The other part wants 10 bytes, for few pixels or for many.
    for (const auto& [worth, expected] : {std::pair(6.F, Steps{0b101}), {10.F, 0b011}}) {
        Row row(false, 2);
        row.holdings.parts[0].held = 7;
        row.wish({{{0, 5}, 10}});
        row.wish({{{1, 3}, worth}});
        row.step(112);
        EXPECT_EQ(row.held()[0], expected);
    }
}

TEST(Residency, ALevelThatTheCameraHasPassedGoesBeforeOneThatItNeedOnlyTurnTo) {
    Row row(false, 40);
    row.wish({{{0, 3}, 10}, {{39, 3}, 10}}, 6);
    row.step(125);
    row.wish({{{1, 5}, 10}}, 0);
    row.step(115);
    EXPECT_EQ(row.held()[0], 1);
    EXPECT_EQ(row.held()[39], 3);
}

RC_GTEST_PROP(Residency, KeepsTheCapacityAndComesToRest, (bool isCumulative)) {
    Row row(isCumulative, 12);
    for (int round = 0; round < 6; ++round) {
        std::vector<Wish> wishes;
        for (std::uint32_t part = 0; part < 12; ++part)
            if (const int step = *rc::gen::inRange(-2, 3); step >= 0)
                wishes.push_back({{part, isCumulative ? stepsBefore(step + 1) : 1 | stepBit(step)},
                                  static_cast<float>(*rc::gen::inRange(0, 40)) / 4});
        row.wish(wishes, static_cast<float>(round));
        row.holdings.wantsSurround = round % 2 == 0;
        const std::uint64_t capacity = *rc::gen::resize(100, rc::gen::inRange(0, 600));
        row.step(capacity);
        std::uint64_t bytes = 0;
        for (std::uint32_t part = 0; part < 12; ++part) {
            const Steps held = row.holdings.parts[part].held;
            bytes += row.catalogue.bytesOf({part, held});
            RC_ASSERT(!isCumulative || (held & (held + 1)) == 0U);
        }
        RC_ASSERT(bytes <= capacity);
        for (int turn = 0; turn < 4; ++turn)
            row.step(capacity);
        const Plan again = row.step(capacity);
        RC_ASSERT(again.loads.empty() && again.drops.empty());
    }
}

} // namespace
} // namespace stipple
