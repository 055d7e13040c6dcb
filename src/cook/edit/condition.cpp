#include "cook/edit/condition.hpp"

#include "core/fail.hpp"
#include "core/rounded.hpp"
#include "formats/words.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <map>

namespace stipple::inline cooking {
namespace {

using Column = std::function<double(const Splats&, std::size_t)>;

/// The columns have the names and the units that they have in a PLY, but opacity runs from 0 to 1.
std::map<std::string, Column, std::less<>> columnsOf(const StreamHeader& header) {
    std::map<std::string, Column, std::less<>> columns{
        {"opacity", [](const Splats& batch, std::size_t i) { return batch.items[i].opacity; }},
        {"size", [](const Splats& batch, std::size_t i) {
             return rounded::exp(std::ranges::max(batch.items[i].logScale));
         }}};
    const std::size_t coefficients = shCoefficientCount(header.shDegree);
    for (std::size_t k = 0; k < 3; ++k) {
        columns[{"xyz"[k]}] = [k](const Splats& batch, std::size_t i) {
            return batch.origin[k] + batch.items[i].position[k];
        };
        columns[std::array{"red", "green", "blue"}[k]] = [k](const Splats& batch, std::size_t i) {
            return 0.5F + kShDc * batch.items[i].dc[k];
        };
        columns[fmt::format("scale_{}", k)] = [k](const Splats& batch, std::size_t i) {
            return batch.items[i].logScale[k];
        };
        columns[fmt::format("f_dc_{}", k)] = [k](const Splats& batch, std::size_t i) {
            return batch.items[i].dc[k];
        };
        for (std::size_t c = 0; c < coefficients; ++c)
            columns[fmt::format("f_rest_{}", k * coefficients + c)] =
                [=](const Splats& batch, std::size_t i) { return batch.shOf(i)[3 * c + k]; };
    }
    for (std::size_t k = 0; k < 4; ++k)
        columns[fmt::format("rot_{}", k)] = [k](const Splats& batch, std::size_t i) {
            return batch.items[i].rotation[k];
        };
    for (std::size_t k = 0; k < header.capture.columns.size(); ++k)
        columns[header.capture.columns[k].name] = [k](const Splats& batch, std::size_t i) {
            return batch.columnsOf(i)[k];
        };
    return columns;
}

} // namespace

Condition::Condition(std::string_view text, const StreamHeader& header) {
    constexpr std::array<std::string_view, 7> kComparisons{"<", "<=", "=", "==", "!=", ">=", ">"};
    const std::size_t begin = std::min(text.find_first_of("<>=!"), text.size());
    const std::size_t end = std::min(text.find_first_not_of("<>=!", begin), text.size());
    const std::string_view name = trimmed(text.substr(0, begin));
    const std::string_view comparison = text.substr(begin, end - begin);
    number_ = parseNumber(trimmed(text.substr(end))).value_or(NAN);
    if (std::isnan(number_) || std::ranges::count(kComparisons, comparison) == 0)
        fail(ErrorKind::invalidArgument,
             "{:?} is not a condition such as \"opacity > 0.5\"; compare a column with a number by <, <=, "
             "==, !=, >= or >",
             text);
    allowsLess_ = comparison[0] == '<' || comparison == "!=";
    allowsGreater_ = comparison[0] == '>' || comparison == "!=";
    allowsEqual_ = comparison.back() == '=' && comparison != "!=";

    const auto columns = columnsOf(header);
    if (const auto found = columns.find(name); found != columns.end()) {
        valueOf_ = found->second;
        return;
    }
    std::vector<std::string> names{"x",     "y",    "z",       "opacity", "size",  "red",
                                   "green", "blue", "scale_N", "rot_N",   "f_dc_N"};
    if (header.shDegree > 0)
        names.emplace_back("f_rest_N");
    std::ranges::transform(header.capture.columns, std::back_inserter(names), &SplatColumn::name);
    fail(ErrorKind::invalidArgument, "the splats have no column {:?}; they have {:.400}", name,
         fmt::to_string(fmt::join(names, ", ")));
}

bool Condition::holdsFor(const Splats& batch, std::size_t index) const {
    const double value = valueOf_(batch, index);
    // Most columns are floats, and one that was saved as 0.1 should equal 0.1.
    if (value == number_ || (std::abs(number_) < 1e7 && value == static_cast<float>(number_)))
        return allowsEqual_;
    return value < number_ ? allowsLess_ : allowsGreater_ && (value > number_ || allowsLess_);
}

} // namespace stipple::inline cooking
