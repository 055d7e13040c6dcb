#include "core/quantile.hpp"

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

namespace stipple::test {
namespace {

RC_GTEST_PROP(Selection, PutsAValueWhereSortingWouldWithNoneOnTheWrongSide, ()) {
    const int distinct = *rc::gen::element(1, 3, 1000);
    auto values = *rc::gen::container<std::vector<int>>(*rc::gen::inRange<std::size_t>(1, 300),
                                                        rc::gen::inRange(0, distinct));
    std::vector<int> sorted = values;
    std::ranges::sort(sorted);
    const auto nth = *rc::gen::inRange<std::size_t>(0, values.size());
    selectNth(std::span(values), nth);
    RC_ASSERT(values[nth] == sorted[nth]);
    std::ranges::sort(std::span(values).first(nth));
    std::ranges::sort(std::span(values).subspan(nth));
    RC_ASSERT(values == sorted);
}

} // namespace
} // namespace stipple::test
