#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace stipple::test {

/// A fenced block of a page.
struct Sample {
    std::string language;
    std::string text;
};

std::filesystem::path projectFolder();

/// The README and all of docs/, from the project's folder.
std::vector<std::string> pages();

std::string textOf(const std::string& page);

/// With no language, all of them.
std::vector<Sample> samplesOf(const std::string& page, const std::string& language = {});

/// The page without its samples.
std::vector<std::string> proseOf(const std::string& page);

std::vector<std::string> linesOf(const std::string& text);
std::string replaced(std::string text, std::string_view old, std::string_view fresh);

} // namespace stipple::test
