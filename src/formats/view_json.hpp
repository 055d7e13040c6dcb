#pragma once

#include "formats/json.hpp"
#include "formats/view_hints.hpp"

// A first view as the indices of cooked files store it.

namespace stipple::inline formats {

nlohmann::ordered_json jsonOf(const StartCamera& start);
nlohmann::ordered_json jsonOf(const ViewEstimate& estimate);

ViewEstimate parseEstimate(const Json& json);

} // namespace stipple::inline formats
