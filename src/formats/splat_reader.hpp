#pragma once

#include "core/job.hpp"

#include <stipple/read.hpp>
#include <stipple/splats.hpp>

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace stipple::inline formats {

/// What a .untoldgs says of its capture.
struct CaptureLabels {
    bool isEnvironment = false;
    float exposureEv = 0;
    std::array<float, 3> whiteBalance{1, 1, 1};

    bool operator==(const CaptureLabels&) const = default;
};

/// What is known of a stream of splats before any is read. Every batch has this degree, model and origin.
struct StreamHeader {
    /// An upper bound: splats may be dropped on the way.
    std::uint64_t maxCount = 0;

    int shDegree = 0;
    SplatModel model = SplatModel::standard;
    Vec3 origin{};

    /// As SourceInfo::up.
    std::optional<Vec3> up;

    /// For a layered source, the splats stored at each level, finest first. Otherwise empty.
    std::vector<std::uint64_t> levels;

    /// Free text, such as credits, for the formats that can pass it on.
    std::vector<std::string> comments;

    /// Per-splat values of the source that Splats has no place for.
    std::vector<std::string> unreadFields;

    CaptureLabels labels;
};

/// A source of splats, read once from start to end in batches of bounded size.
class SplatReader {
public:
    virtual ~SplatReader() = default;

    virtual const StreamHeader& header() const = 0;

    /// Replaces `batch` with the next splats and returns true, or returns false at the end. Batches depend
    /// on the data alone, never on threads or memory.
    virtual bool read(Splats& batch) = 0;
};

/// Opens any source. The splats come in the axes of a trained PLY with unit rotations, and every value is
/// finite but for the log scales of flat axes; the others are dropped and counted in a warning.
/// The reader reports no progress: its consumer does, from `maxCount`.
std::unique_ptr<SplatReader> openReader(const std::string& source, const ReadOptions& options,
                                        const Job& job);

} // namespace stipple::inline formats
