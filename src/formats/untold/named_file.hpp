#pragma once

#include "core/job.hpp"

namespace stipple::inline formats::untold {

/// Where to open the texture or payload that the scene at `scene` calls `name`. Untold Engine tries the name
/// as it is, its last part beside the scene, and the name in any letter case. So does this, among the places
/// that an index may name. If the file is in none of them, the first is returned; if there is none, it
/// throws.
std::string locateNamedFile(const std::string& scene, std::string name, const Job& job);

} // namespace stipple::inline formats::untold
