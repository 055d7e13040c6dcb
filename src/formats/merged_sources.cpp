#include "formats/merged_sources.hpp"

#include "core/fail.hpp"
#include "formats/open.hpp"
#include "formats/scene/scene.hpp"
#include "formats/splat_streams.hpp"

namespace stipple::inline formats {

MergedSources::MergedSources(const std::vector<std::string>& sources, const ReadOptions& options, Job job)
    : options_(options), job_(std::move(job)) {
    checkReadOptions(options);
    if (sources.empty())
        fail(ErrorKind::invalidArgument, "there is no source to read");
    name_ = sources[0];
    if (DetectedSource first = detectSource(name_, job_);
        sources.size() == 1 && first.format != Format::scene) {
        asset_ = std::move(first);
        return;
    }
    std::vector<SceneFileEntity> entities;
    for (const std::string& source : sources) {
        SceneFile scene = splatSceneOf(source, job_);
        std::ranges::move(scene.entities, std::back_inserter(entities));
        up_ = up_ ? up_ : scene.up;
        start_ = start_ ? start_ : scene.start;
    }
    entities_.emplace(std::move(entities), options, job_);
}

std::optional<Clip> MergedSources::clip() {
    return entities_ ? entities_->timeline() : open(std::nullopt)->header().capture.clip;
}

std::unique_ptr<SplatReader> MergedSources::open(const std::optional<double>& time) {
    ReadOptions options = options_;
    options.time = time;
    auto reader = entities_ ? withChosenView(entities_->open(time), up_, start_)
                            : openAsset(asset_.value(), options, job_).reader;
    checkLevel(options, reader->header().levels.size(), name_);
    return reader;
}

} // namespace stipple::inline formats
