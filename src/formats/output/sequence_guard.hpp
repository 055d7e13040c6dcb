#pragma once

#include "formats/output/guard.hpp"
#include "formats/sequence/frame_names.hpp"

namespace stipple::inline formats {

/// Works as guardedOutput() does, for the frames of `pattern`, which is the request's path. They replace an
/// earlier sequence of that pattern whole, so that no frame of a longer one is left to play after them.
OutputSet guardedSequence(const OutputRequest& request, const FramePattern& pattern, const Job& job);

} // namespace stipple::inline formats
