#include "core/math.hpp"
#include "formats/geo/crs_text.hpp"
#include "formats/geo/reprojection.hpp"
#include "formats/splat_reader.hpp"
#include "formats/words.hpp"
#include "io/url.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <numbers>

namespace stipple::inline formats {
namespace {

/// The names are indexed by SplatModel.
constexpr std::array<std::string_view, 3> kRenderModes{"default", "mip", "2dgs"};

/// Holds a comment in lower case, with its punctuation as spaces. It is a statement only if it has exactly a
/// statement's words, since prose may begin like one.
class Words {
public:
    explicit Words(const std::string& comment) : text_(lowerCased(comment)) {
        std::ranges::replace_if(
            text_, [](char letter) { return std::string_view(":=,()[]").find(letter) != std::string::npos; },
            ' ');
    }

    /// Returns whether the comment is `key` and then a program's name, with or without a version.
    bool namesProgram(std::string_view key) const {
        std::string_view rest = after(key).value_or("");
        if (takeWord(rest).empty())
            return false;
        const std::string_view version = takeWord(rest);
        return (version.empty() || version.find_first_of("0123456789") <= 1) && takeWord(rest).empty();
    }

    bool startsWith(std::string_view key) const { return after(key).has_value(); }

    /// Returns the one word after `key`, or nothing.
    std::string_view word(std::string_view key) const {
        std::string_view rest = after(key).value_or("");
        const std::string_view word = takeWord(rest);
        return takeWord(rest).empty() ? word : "";
    }

    template <std::size_t N>
    std::optional<std::array<double, N>> numbers(std::string_view key) const {
        std::string_view rest = after(key).value_or("");
        std::array<double, N> values{};
        for (double& value : values)
            value = parseNumber(takeWord(rest)).value_or(NAN);
        return allFinite(values) && takeWord(rest).empty() ? std::optional(values) : std::nullopt;
    }

private:
    std::optional<std::string_view> after(std::string_view key) const {
        std::string_view rest = text_;
        while (!key.empty())
            if (takeWord(key) != takeWord(rest))
                return std::nullopt;
        return rest;
    }

    std::string text_;
};

bool interpretUp(const Words& words, Capture& capture) {
    if (const auto vector = words.numbers<3>("vertical axis");
        vector && std::isnormal(glm::length(toGlm(*vector)))) {
        capture.up = toArray(glm::normalize(toGlm(*vector)));
        return true;
    }
    const std::string_view word = words.word("vertical axis");
    if (word.empty() || word.back() < 'x' || word.back() > 'z')
        return false;
    const int axis = word.back() - 'x';
    const std::string_view sign = word.substr(0, word.size() - 1);
    if (!sign.empty() && sign != "+" && sign != "-")
        return false;
    // A trained scene's y points down.
    capture.up.emplace()[axis] = sign == "-" || (sign.empty() && axis == 1) ? -1 : 1;
    return true;
}

std::string describeUp(const Vec3& up) {
    for (int axis = 0; axis < 3; ++axis) {
        const double usualSign = axis == 1 ? -1 : 1;
        if (std::abs(up[axis]) > 1 - 1e-9)
            return fmt::format("{}{}", up[axis] * usualSign > 0 ? "" : (up[axis] > 0 ? "+" : "-"),
                               "xyz"[axis]);
    }
    return fmt::format("{:.9g}", fmt::join(up, " "));
}

bool interpretOrigin(const Words& words, Capture& capture) {
    if (const auto offset = words.numbers<3>("offset")) {
        capture.origin = *offset;
        return true;
    }
    for (int axis = 0; axis < 3; ++axis) {
        if (const auto offset = words.numbers<1>(fmt::format("offset{}", "xyz"[axis]))) {
            capture.origin[axis] = offset->front();
            return true;
        }
    }
    return false;
}

bool interpretModel(const Words& words, Capture& capture) {
    if (const auto* const mode = std::ranges::find(kRenderModes, words.word("splatrendermode"));
        mode != kRenderModes.end()) {
        capture.model = static_cast<SplatModel>(mode - kRenderModes.begin());
        capture.filterVariance = *mode == "mip" ? kMipFilterVariance : kUsualFilterVariance;
        return true;
    }
    for (const std::string_view key : {"postshot.anti_aliasing", "antialiased"}) {
        if (const std::string_view value = words.word(key); value == "0" || value == "1") {
            capture.model = value == "1" ? SplatModel::antialiased : SplatModel::standard;
            capture.filterVariance = kUsualFilterVariance;
            return true;
        }
    }
    return false;
}

std::optional<float> statedVariance(const Words& words) {
    const auto variance = words.numbers<1>("filter variance");
    if (variance && variance->front() >= 0 && variance->front() <= 1000)
        return static_cast<float>(variance->front());
    return std::nullopt;
}

bool interpretTrainingPixel(const Words& words, Capture& capture) {
    const auto width = words.numbers<1>("training pixel");
    if (!width || width->front() <= 0)
        return false;
    capture.trainingPixel = width->front();
    return true;
}

bool interpretView(const Words& words, ViewHints& view) {
    if (words.word("vertical axis confirmed") == "1")
        return view.isUpConfirmed = true;
    const auto numbers = words.numbers<6>("start camera");
    const auto [x, y, z, atX, atY, atZ] = numbers.value_or(std::array<double, 6>{});
    const StartCamera start{{x, y, z}, {atX, atY, atZ}};
    if (isUsable(start))
        view.start = start;
    return isUsable(start);
}

bool interpretGeoreference(const std::string& comment, const Words& words, Georeference& georeference) {
    if (const auto numbers = words.numbers<3>("geographic place")) {
        const Place place{(*numbers)[0], (*numbers)[1], (*numbers)[2]};
        if (isOnEarth(place))
            georeference.place = place;
        return isOnEarth(place);
    }
    const std::optional<std::string> crs = crsStatedBy(comment);
    georeference.crs = crs.value_or(georeference.crs);
    return crs.has_value();
}

bool interpret(const std::string& comment, Capture& capture) {
    const Words words(comment);
    return interpretGeoreference(comment, words, capture.georeference) ||
           interpretTrainingPixel(words, capture) || interpretUp(words, capture) ||
           interpretView(words, capture.view) || interpretOrigin(words, capture) ||
           interpretModel(words, capture) || statedVariance(words);
}

} // namespace

Vec3 CaptureLabels::gain() const {
    return toArray(glm::dvec3(toGlm(whiteBalance)) * std::exp2(-static_cast<double>(exposureEv)));
}

void interpretComments(const std::vector<std::string>& comments, Capture& capture) {
    // A stated variance wins over the one that a model implies, in whichever order they come.
    std::optional<float> variance;
    for (const std::string& comment : comments) {
        const Words words(comment);
        if (const auto stated = statedVariance(words))
            variance = stated;
        // What a file says of its own making would be untrue of a copy.
        if (!interpret(comment, capture) && !words.namesProgram("generated by") &&
            !words.startsWith("sh degree"))
            capture.comments.push_back(comment);
    }
    capture.filterVariance = variance.value_or(capture.filterVariance);
}

std::vector<std::string> statementsOf(const Capture& capture) {
    std::vector<std::string> lines;
    if (capture.model != SplatModel::standard)
        lines.push_back(fmt::format("SplatRenderMode: {}", kRenderModes[static_cast<int>(capture.model)]));
    if (capture.model == SplatModel::antialiased || capture.filterVariance != kUsualFilterVariance)
        lines.push_back(fmt::format("Filter variance: {}", capture.filterVariance));
    if (capture.trainingPixel)
        lines.push_back(fmt::format("Training pixel: {:.6g}", *capture.trainingPixel));
    if (capture.up)
        lines.push_back("Vertical Axis: " + describeUp(*capture.up));
    if (capture.up && capture.view.isUpConfirmed)
        lines.emplace_back("Vertical axis confirmed: 1");
    if (const std::optional<StartCamera>& start = capture.view.start)
        lines.push_back(fmt::format("Start camera: {} {}", fmt::join(start->position, " "),
                                    fmt::join(start->target, " ")));
    if (capture.origin != Vec3{})
        lines.push_back(fmt::format("Offset: {}", fmt::join(capture.origin, " ")));
    std::ranges::move(statementsOf(capture.georeference), std::back_inserter(lines));
    return lines;
}

std::vector<std::string> statementsOf(const Georeference& georeference) {
    std::vector<std::string> lines;
    if (const std::optional<Place>& place = georeference.place)
        lines.push_back(
            fmt::format("Geographic place: {} {} {}", place->latitude, place->longitude, place->height));
    if (!georeference.crs.empty())
        lines.push_back("CRS: " + georeference.crs);
    return lines;
}

std::optional<double> scaledTrainingPixel(const Capture& capture, const Transform& transform) {
    const glm::dmat3 linear = toGlm(transform.linear);
    const double scale =
        glm::length(glm::dvec3(glm::length(linear[0]), glm::length(linear[1]), glm::length(linear[2]))) /
        std::numbers::sqrt3;
    const double width = capture.trainingPixel.value_or(0) * scale;
    return std::isnormal(width) ? std::optional(width) : std::nullopt;
}

std::vector<std::string> creditsOf(const Capture& capture) {
    std::vector<std::string> lines;
    for (std::string line : capture.comments) {
        std::ranges::replace_if(line, [](char letter) { return letter == '\n' || letter == '\r'; }, ' ');
        if (Capture ignored; !interpret(line, ignored))
            lines.push_back(std::move(line));
    }
    return lines;
}

std::vector<std::string> commentsOf(const Capture& capture) {
    std::vector<std::string> lines = creditsOf(capture);
    std::ranges::move(statementsOf(capture), std::back_inserter(lines));
    return lines;
}

} // namespace stipple::inline formats
