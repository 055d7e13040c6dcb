#pragma once

#include "formats/json.hpp"
#include "formats/view_hints.hpp"

// These functions convert a first view to and from the JSON in the indices of cooked files.

namespace stipple::inline formats {

nlohmann::ordered_json jsonOf(const StartCamera& start);
nlohmann::ordered_json jsonOf(const ViewEstimate& estimate);

ViewEstimate parseEstimate(const Json& json);

} // namespace stipple::inline formats
