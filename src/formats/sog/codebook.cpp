// In the best quantiser every cell has about the same distortion (Panter and Dite, 1951). So the sorted
// values are cut greedily into cells of a given distortion, and the least that needs few enough cells is
// searched for.

#include "formats/sog/codebook.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <span>

namespace stipple::inline formats {
namespace {

constexpr std::size_t kEntries = 256;

using Cell = std::span<const float>;

/// Gives up once there are more cells than the codebook has entries.
std::vector<Cell> cutIntoCells(Cell rest, double logDistortion, const CodebookOptions& options) {
    std::vector<Cell> cells;
    while (!rest.empty() && cells.size() <= kEntries) {
        const auto end = std::ranges::partition_point(rest, [&](const float& last) {
            const double width = static_cast<double>(last) - rest.front();
            const auto count = static_cast<double>(&last - rest.data() + 1);
            return width <= options.leastStep ||
                   2 * std::log(width) + std::log(count) / 3 + options.favourHigh * last <= logDistortion;
        });
        // Equal values stay together.
        cells.emplace_back(rest.begin(), std::upper_bound(end, rest.end(), end[-1]));
        rest = rest.subspan(cells.back().size());
    }
    return cells;
}

} // namespace

Codebook::Codebook(std::vector<float> values, const CodebookOptions& options) {
    std::ranges::sort(values);
    const double greatestFavour = options.favourHigh * std::max(-values.front(), values.back());
    double tooLow = -250 - greatestFavour;
    double enough = 250 + greatestFavour;
    for (int halving = 0; halving < 24; ++halving) {
        const double middle = (tooLow + enough) / 2;
        (cutIntoCells(values, middle, options).size() > kEntries ? tooLow : enough) = middle;
    }
    const std::vector<Cell> cells = cutIntoCells(values, enough, options);

    for (std::size_t i = 0; i < cells.size(); ++i)
        entries_[i] = static_cast<float>(std::accumulate(cells[i].begin(), cells[i].end(), 0.0) /
                                         static_cast<double>(cells[i].size()));
    std::ranges::fill(std::span(entries_).subspan(cells.size()), entries_[cells.size() - 1]);
    borders_.fill(std::numeric_limits<double>::infinity());
    for (std::size_t i = 0; i + 1 < cells.size(); ++i)
        borders_[i] = std::midpoint<double>(entries_[i], entries_[i + 1]);
}

} // namespace stipple::inline formats
