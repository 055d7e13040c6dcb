#pragma once

#include "formats/splat_reader.hpp"

namespace stipple::inline formats {

/// Returns the clip of a sequence of `frames` frames. Throws ErrorKind::limit, about `name`, if it is too
/// long.
Clip clipOfSequence(std::size_t frames, double frameRate, const std::string& name);

/// Returns the frame that shows at `seconds`, counted from 0.
std::uint64_t frameAt(const Clip& clip, double seconds);

/// Opens one of a sequence's frames, with its environment merged in. Throws if it is a clip itself.
std::unique_ptr<SplatReader> openFrame(const std::string& frame, const ReadOptions& options, const Job& job);

/// If the options name a moment, it opens that frame alone. Otherwise the result is a clip of motionless
/// splats. One that stays the same through a run of frames comes once, with that run as its window, and the
/// splats come in the order of their windows' ends. At most three frames are in memory at a time.
std::unique_ptr<SplatReader> openSequence(const std::vector<std::string>& frames, const ReadOptions& options,
                                          const Job& job);

} // namespace stipple::inline formats
