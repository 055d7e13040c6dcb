#pragma once

#include "formats/detect.hpp"
#include "formats/scene/entities.hpp"

namespace stipple::inline formats {

/// Opens the same as openMerged(), for callers that want one moment after another. The sources are detected
/// only once.
class MergedSources {
public:
    /// The options' time is ignored.
    MergedSources(const std::vector<std::string>& sources, const ReadOptions& options, Job job);

    /// Returns the clip that the sources make together, or nothing if they are still.
    std::optional<Clip> clip();

    /// The result is a still if there is a time. It may outlive this object.
    std::unique_ptr<SplatReader> open(const std::optional<double>& time);

private:
    std::string name_;
    ReadOptions options_;
    Job job_;

    // Either `asset_` or `entities_` is set.
    std::optional<DetectedSource> asset_;
    std::optional<MergedEntities> entities_;

    std::optional<Vec3> up_;
    std::optional<StartCamera> start_;
};

} // namespace stipple::inline formats
