#include "formats/credits.hpp"

#include "formats/splat_reader.hpp"

#include <stipple/text.hpp>

#include <fmt/format.h>

#include <sstream>

namespace stipple::inline formats {

void addCredits(const Json& asset, Capture& capture) {
    if (!asset.isObject())
        return;
    if (const auto copyright = asset.find("copyright"); copyright && copyright->isText())
        for (std::istringstream lines(copyright->text()); lines.peek() != EOF;)
            std::getline(lines, capture.comments.emplace_back());
    for (const auto& object : {std::optional(asset), asset.find("extras")})
        for (const char* key : {"title", "author", "license", "licence", "attribution", "source"})
            if (const auto value = object && object->isObject() ? object->find(key) : std::nullopt;
                value && value->isText())
                capture.comments.push_back(fmt::format("{}: {}", key, value->text()));
}

std::string asHtml(const std::string& text) {
    std::string html;
    for (const char letter : printable(text))
        html += std::string_view("&<>\"'").find(letter) == std::string::npos
                    ? std::string(1, letter)
                    : fmt::format("&#{};", static_cast<int>(letter));
    return html;
}

} // namespace stipple::inline formats
