#pragma once

#include "io/referrer.hpp"

namespace stipple::inline formats::untold {

/// Returns where to open the texture or payload that `scene` calls `name`. Untold Engine tries the name as it
/// is, its last part beside the scene, and the name in any letter case. So does this, among the places that
/// an asset may name. If the file is in none of them, the first is returned, or refused if it may not be
/// named.
std::string locateNamedFile(const Referrer& scene, std::string name, const Job& job);

/// Works like locateNamedFile() for a payload, which is later opened as a source. Throws if that would lead
/// further than the scene may: through a scene file, or through a link in place of a folder's index or of an
/// implied extension.
std::string locatePayload(const Referrer& scene, const std::string& name, const Job& job);

} // namespace stipple::inline formats::untold
