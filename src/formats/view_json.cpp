#include "formats/view_json.hpp"

#include <nlohmann/json.hpp>

#include <algorithm>

namespace stipple::inline formats {
namespace {

/// The names are indexed by SubjectKind.
constexpr std::array<std::string_view, 3> kKinds{"object", "site", "interior"};

} // namespace

nlohmann::ordered_json jsonOf(const StartCamera& start) {
    return {{"position", start.position}, {"target", start.target}};
}

nlohmann::ordered_json jsonOf(const ViewEstimate& estimate) {
    nlohmann::ordered_json json{{"up", estimate.up},
                                {"isUpSure", estimate.isUpSure},
                                {"kind", kKinds[static_cast<std::size_t>(estimate.kind)]}};
    if (estimate.start)
        json["start"] = jsonOf(*estimate.start);
    return json;
}

/// A kind that this version does not know is shown as an object is.
ViewEstimate parseEstimate(const Json& json) {
    const auto* const kind = std::ranges::find(kKinds, json["kind"].text());
    const std::optional<Json> start = json.find("start");
    return {parseUp(json["up"]), json["isUpSure"].boolean(),
            static_cast<SubjectKind>(kind == kKinds.end() ? 0 : kind - kKinds.begin()),
            start ? std::optional(parseStartCamera(*start)) : std::nullopt};
}

} // namespace stipple::inline formats
