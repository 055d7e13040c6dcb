#include "formats/output/forgotten_output.hpp"

#include "io/paths.hpp"
#include "io/url.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <set>

namespace stipple::inline formats {
namespace {

namespace fs = std::filesystem;

/// The order depends on the locale: by bytes, or without regard to case and perhaps to punctuation.
bool canSortBefore(const std::string& first, const std::string& second) {
    const auto letters = [](const std::string& path) {
        std::string text = lowerCased(path);
        std::erase_if(text,
                      [](char letter) { return std::string_view(" -._").find(letter) != std::string::npos; });
        return text;
    };
    return first < second || lowerCased(first) < lowerCased(second) || letters(first) < letters(second);
}

} // namespace

bool areNumberedAlike(std::string first, std::string second) {
    const auto isDigit = [](char letter) { return letter >= '0' && letter <= '9'; };
    std::erase_if(first, isDigit);
    std::erase_if(second, isDigit);
    return first == second;
}

bool isExpansionOfPattern(const std::vector<std::string>& paths) {
    std::string_view start = paths.back();
    std::string_view ending = paths.back();
    for (auto path = paths.begin(); path + 1 != paths.end(); ++path) {
        if (!canSortBefore(*path, paths.back()))
            return false;
        while (!path->starts_with(start))
            start.remove_suffix(1);
        while (!path->ends_with(ending))
            ending.remove_prefix(1);
    }
    // Files of several formats that fill a small folder are more often a source and its output.
    if (ending.find('.') == std::string_view::npos)
        return false;
    const std::string folder(start.substr(0, lengthOfFolder(start)));
    const std::string below(ending.substr(std::min(ending.size(), ending.find_first_of(kSeparators))));
    std::set<std::string> matches;
    std::error_code ignored;
    for (fs::directory_iterator entry(folder + ".", ignored); entry != end(entry); entry.increment(ignored)) {
        const std::string name = entry->path().filename().string();
        const std::string path = fmt::format("{}{}{}", folder, name, below);
        if (!name.starts_with('.') && path.starts_with(start) && path.ends_with(ending) &&
            fs::exists(path, ignored))
            matches.insert(path);
    }
    return matches == std::set(paths.begin(), paths.end());
}

} // namespace stipple::inline formats
