#include "formats/words.hpp"

#include <fast_float/fast_float.h>

#include <algorithm>

namespace stipple::inline formats {
namespace {

bool isSpace(char letter) {
    return letter == ' ' || letter == '\t' || letter == '\r';
}

} // namespace

std::string_view trimmed(std::string_view text) {
    while (!text.empty() && isSpace(text.front()))
        text.remove_prefix(1);
    while (!text.empty() && isSpace(text.back()))
        text.remove_suffix(1);
    return text;
}

std::string_view takeWord(std::string_view& text) {
    const auto* const begin = std::ranges::find_if_not(text, isSpace);
    const auto* const end = std::find_if(begin, text.end(), isSpace);
    text = {end, text.end()};
    return {begin, end};
}

std::optional<double> parseNumber(std::string_view word) {
    if (word.starts_with('+'))
        word.remove_prefix(1);
    double value = 0;
    const auto [end, error] = fast_float::from_chars(word.begin(), word.end(), value);
    return error == std::errc() && end == word.end() ? std::optional(value) : std::nullopt;
}

} // namespace stipple::inline formats
