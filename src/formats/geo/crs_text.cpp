#include "formats/geo/crs_text.hpp"

#include "formats/words.hpp"
#include "io/url.hpp"

#include <algorithm>
#include <array>

namespace stipple::inline formats {
namespace {

constexpr std::array<std::string_view, 3> kAuthorities{"epsg:", "esri:", "ignf:"};
constexpr std::array<std::string_view, 4> kKeys{"crs", "srs", "projection", "coordinate system"};
constexpr std::array<std::string_view, 9> kWktOpenings{"projcs[",   "projcrs[",     "geogcs[",
                                                       "geogcrs[",  "geoccs[",      "geodcrs[",
                                                       "compd_cs[", "compoundcrs[", "boundcrs["};

/// Some tools write a code of 0 for a capture that has no system.
bool isCode(std::string_view lower) {
    constexpr std::string_view kLetters = "abcdefghijklmnopqrstuvwxyz0123456789:+_";
    return lower.find_first_not_of(kLetters) == std::string_view::npos &&
           std::ranges::any_of(kAuthorities, [&](std::string_view authority) {
               return lower.starts_with(authority) && lower.size() > authority.size() &&
                      lower[authority.size()] != '0';
           });
}

/// Returns what follows `key` and a separator.
std::optional<std::string_view> valueOf(std::string_view comment, std::string_view key) {
    constexpr std::string_view kSeparators = " \t:=";
    if (comment.size() <= key.size() || lowerCased(std::string(comment.substr(0, key.size()))) != key ||
        kSeparators.find(comment[key.size()]) == std::string_view::npos)
        return std::nullopt;
    return comment.substr(std::min(comment.find_first_not_of(kSeparators, key.size()), comment.size()));
}

/// Returns the system that a text gives by a bare number, or by EPSG codes among other words, as in
/// "urn:ogc:def:crs:EPSG::32633" or "UTM 33N (EPSG 32633)". Two codes count only if a + joins them.
std::optional<std::string> codeWithin(std::string_view text) {
    constexpr std::string_view kDigits = "0123456789";
    const std::string lower = lowerCased(std::string(text));
    if (lower.size() >= 4 && lower.find_first_not_of(kDigits) == std::string::npos)
        return crsDefinitionIn("EPSG:" + lower);
    std::string codes;
    for (std::size_t end = 0, at = 0; (at = lower.find("epsg", end)) != std::string::npos;) {
        if (!codes.empty() && trimmed(std::string_view(lower).substr(end, at - end)) != "+")
            return std::nullopt;
        const std::size_t begin = std::min(lower.find_first_not_of(": ", at + 4), lower.size());
        end = std::min(lower.find_first_not_of("0123456789+", begin), lower.size());
        end = std::max(lower.find_last_not_of('+', end - 1) + 1, begin);
        if (end == begin)
            return std::nullopt;
        codes += (codes.empty() ? "EPSG:" : "+") + lower.substr(begin, end - begin);
    }
    return crsDefinitionIn(codes);
}

} // namespace

std::optional<std::string> crsDefinitionIn(std::string_view text) {
    std::string line(text);
    std::ranges::replace_if(line, [](unsigned char letter) { return letter < ' '; }, ' ');
    line = std::string(trimmed(line));
    const std::string lower = lowerCased(line);
    if (isCode(lower)) {
        for (char& letter : line)
            letter = static_cast<char>(letter >= 'a' && letter <= 'z' ? letter - 'a' + 'A' : letter);
        return line;
    }
    const bool isWkt = lower.ends_with(']') && std::ranges::any_of(kWktOpenings, [&](std::string_view word) {
                           return lower.starts_with(word);
                       });
    return isWkt || lower.starts_with("+proj=") ? std::optional(line) : std::nullopt;
}

std::optional<std::string> crsStatedBy(std::string_view comment) {
    comment = trimmed(comment);
    if (const auto code = valueOf(comment, "epsg"))
        return code->find_first_not_of("0123456789+") == std::string_view::npos
                   ? crsDefinitionIn("EPSG:" + std::string(*code))
                   : std::nullopt;
    for (const std::string_view key : kKeys)
        if (const auto value = valueOf(comment, key))
            return crsDefinitionIn(*value) ? crsDefinitionIn(*value) : codeWithin(*value);
    return std::nullopt;
}

} // namespace stipple::inline formats
