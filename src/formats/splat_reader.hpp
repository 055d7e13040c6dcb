#pragma once

#include "core/job.hpp"
#include "formats/capture.hpp"

#include <stipple/read.hpp>
#include <stipple/splats.hpp>

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace stipple::inline formats {

/// A header is what is known of a stream of splats before any is read. Every batch has this degree, and the
/// model, origin, columns and clip of this capture.
struct StreamHeader {
    /// The count is an upper bound, since splats may be dropped on the way.
    std::uint64_t maxCount = 0;

    int shDegree = 0;
    Capture capture;

    /// A layered source has the count of splats at each level here, finest first. Other sources have none.
    std::vector<std::uint64_t> levels;
};

/// A reader is a source of splats, read once from start to end in batches of bounded size.
class SplatReader {
public:
    virtual ~SplatReader() = default;

    virtual const StreamHeader& header() const = 0;

    /// Replaces `batch` with the next splats and returns true, or returns false at the end. Batches depend
    /// on the data alone, never on threads or memory.
    virtual bool read(Splats& batch) = 0;
};

/// A part is one of several streams that are to be read as one.
struct StreamPart {
    StreamHeader header;
    std::function<std::unique_ptr<SplatReader>()> open;

    // These changes are baked in.
    Transform transform;
    float opacityScale = 1;
    float exposureOffsetEv = 0;
};

/// Opens any source, with its environment merged in. The splats come in the axes of a trained PLY with unit
/// rotations, and every value is finite but for the log scales of flat axes; the others are dropped and
/// counted in a warning. A clip comes with its motions, unless the options name a moment. The reader reports
/// no progress: its consumer does, from `maxCount`.
std::unique_ptr<SplatReader> openReader(const std::string& source, const ReadOptions& options,
                                        const Job& job);

} // namespace stipple::inline formats
