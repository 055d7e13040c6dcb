#pragma once

#include "io/resource.hpp"

namespace stipple::inline io {

/// For a reader that goes through a file in small steps: of a remote one, these are served from a few large
/// blocks.
ResourcePtr withReadAhead(ResourcePtr file);

} // namespace stipple::inline io
