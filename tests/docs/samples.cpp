#include "docs/samples.hpp"

#include "support/files.hpp"

#include <algorithm>
#include <sstream>

namespace stipple::test {
namespace {

namespace fs = std::filesystem;

struct Markdown {
    explicit Markdown(const std::string& name) {
        bool isInSample = false;
        for (const std::string& line : linesOf(textOf(name))) {
            if (line.starts_with("```")) {
                isInSample = !isInSample;
                if (isInSample)
                    samples.push_back({line.substr(3)});
            } else if (isInSample) {
                samples.back().text += line + '\n';
            } else {
                prose.push_back(line);
            }
        }
    }

    std::vector<Sample> samples;
    std::vector<std::string> prose;
};

} // namespace

fs::path projectFolder() {
    return STIPPLE_SOURCE_DIR;
}

std::vector<std::string> pages() {
    std::vector<std::string> names{"README.md"};
    for (const fs::path& file : fs::directory_iterator(projectFolder() / "docs"))
        if (file.extension() == ".md")
            names.push_back("docs" / file.filename());
    std::ranges::sort(names);
    return names;
}

std::string textOf(const std::string& page) {
    return readFile(projectFolder() / page);
}

std::vector<Sample> samplesOf(const std::string& page, const std::string& language) {
    std::vector<Sample> samples = Markdown(page).samples;
    std::erase_if(samples,
                  [&](const Sample& each) { return !language.empty() && each.language != language; });
    return samples;
}

std::vector<std::string> proseOf(const std::string& page) {
    return Markdown(page).prose;
}

std::vector<std::string> linesOf(const std::string& text) {
    std::vector<std::string> lines;
    std::istringstream stream(text);
    for (std::string line; std::getline(stream, line);)
        lines.push_back(line);
    return lines;
}

std::string replaced(std::string text, std::string_view old, std::string_view fresh) {
    for (std::size_t at = 0; (at = text.find(old, at)) != std::string::npos; at += fresh.size())
        text.replace(at, old.size(), fresh);
    return text;
}

} // namespace stipple::test
