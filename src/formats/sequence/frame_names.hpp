#pragma once

#include "core/job.hpp"

#include <optional>
#include <string>
#include <vector>

namespace stipple::inline formats {

/// A pattern is a path or URL whose last name has a place for a number, as in frame_%04d.ply or frame_%d.ply.
/// For an unbundled SOG the place may be in its folder, as in frame_%04d/meta.json.
struct FramePattern {
    std::string before;
    std::string after;

    /// Shorter numbers are padded to this many digits with zeros.
    std::size_t digits = 0;

    /// Returns nothing if `text` has no such place.
    static std::optional<FramePattern> of(const std::string& text);

    std::string nameOf(std::uint64_t number) const;

    /// Returns the numbers of the files on this machine that it matches, in rising order.
    std::vector<std::uint64_t> numbersOnDisk() const;
};

/// Returns the frames of a pattern or of a folder of numbered files, in order, and none for any other source.
/// Throws if they have a gap or mix formats, or if a folder holds several sequences.
std::vector<std::string> framesOf(const std::string& source, const Job& job);

} // namespace stipple::inline formats
