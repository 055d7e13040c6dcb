#pragma once

#include "io/resource.hpp"

namespace stipple::inline io {

/// Wraps a file for a reader that goes through it in small steps. If the file is remote, those reads are
/// served from a few large blocks.
ResourcePtr withReadAhead(ResourcePtr file);

} // namespace stipple::inline io
