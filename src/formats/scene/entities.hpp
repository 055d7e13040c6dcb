#pragma once

#include "formats/splat_reader.hpp"

#include <stipple/scene_file.hpp>

#include <map>

namespace stipple::inline formats {

/// Returns `options` with the frame rate and the duration that the entity gives its source.
ReadOptions optionsFor(const SceneFileEntity& entity, ReadOptions options);

/// Opens entities as one stream, with their transforms and clocks baked in. It can do so for one moment after
/// another, and lists the frames of a sequence only once.
class MergedEntities {
public:
    MergedEntities(std::vector<SceneFileEntity> entities, const ReadOptions& options, Job job);

    /// Returns the clip that the entities make together, or nothing if all stand still.
    std::optional<Clip> timeline();

    /// Returns the moment of its clip that one of the entities shows at `time`, or nothing if there is no
    /// time.
    std::optional<double> secondsAt(const std::optional<double>& time, const SceneFileEntity& entity);

    /// Returns the georeference of the first entity that has one. The others are reprojected to it, before
    /// their transforms apply. It is known once a stream has been opened.
    const Georeference& frame() const { return frame_; }

    /// The result is a still if there is a time. It may outlive this object.
    std::unique_ptr<SplatReader> open(const std::optional<double>& time);

private:
    class Source;
    class Parts;

    std::optional<Clip> clipOf(const SceneFileEntity& entity);
    std::shared_ptr<Source> sourceOf(const SceneFileEntity& entity);

    std::vector<SceneFileEntity> entities_;
    ReadOptions options_;
    Job job_;
    Georeference frame_;

    /// The sources are keyed by path, frame rate and duration.
    std::map<std::tuple<std::string, double, std::optional<double>>, std::shared_ptr<Source>> sources_;
};

} // namespace stipple::inline formats
