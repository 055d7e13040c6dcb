#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

namespace stipple::inline core {

/// Returns the value whose rank is nearest to that share of the way from the least to the greatest. So a
/// share of a half gives the median, or the greater of the two in the middle. `values` must not be empty.
template <typename Value>
Value quantile(std::vector<Value> values, double share) {
    const auto nth = values.begin() + std::lround(share * static_cast<double>(values.size() - 1));
    std::ranges::nth_element(values, nth);
    return *nth;
}

} // namespace stipple::inline core
