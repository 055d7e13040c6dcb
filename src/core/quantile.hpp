#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <functional>
#include <span>
#include <vector>

// A cook spends much of its time in splitting sets of splats. The standard library's algorithms for that
// branch on every comparison, and the processor mispredicts many of those branches, so these avoid them.

namespace stipple::inline core {

/// Works like std::partition(), and returns how many values are in front.
template <typename Value>
std::size_t moveToFront(std::span<Value> values, const auto& belongsInFront) {
    std::size_t front = 0;
    for (Value& value : values) {
        const bool belongs = belongsInFront(value);
        // A load stalls if it spans several recent stores, so values are copied whole and not by member.
        std::array<std::byte, sizeof(Value)> moved;
        std::memcpy(moved.data(), &value, sizeof value);
        std::memmove(&value, &values[front], sizeof value);
        std::memcpy(&values[front], moved.data(), sizeof value);
        front += belongs ? 1 : 0;
    }
    return front;
}

/// Works like std::nth_element(), which takes over when few values are left or the pivots are unlucky.
template <typename Value, typename Less = std::less<>>
void selectNth(std::span<Value> values, std::size_t nth, const Less& less = {}) {
    for (auto rounds = 2 * std::bit_width(values.size()); rounds > 0 && values.size() > 8; --rounds) {
        const auto [low, high] = std::minmax(values.front(), values.back(), less);
        const Value pivot = std::clamp(values[values.size() / 2], low, high, less);
        const std::size_t below = moveToFront(values, [&](const Value& value) { return less(value, pivot); });
        if (below == 0)
            break;
        values = nth < below ? values.first(below) : values.subspan(below);
        nth -= nth < below ? 0 : below;
    }
    std::nth_element(values.begin(), values.begin() + static_cast<std::ptrdiff_t>(nth), values.end(), less);
}

/// Returns the value whose rank is nearest to that share of the way from the least to the greatest. So a
/// share of a half gives the median, or the greater of the two in the middle. `values` must not be empty.
template <typename Value>
Value quantile(std::vector<Value> values, double share) {
    const auto nth = static_cast<std::size_t>(std::lround(share * static_cast<double>(values.size() - 1)));
    selectNth(std::span(values), nth);
    return values[nth];
}

} // namespace stipple::inline core
