#include "formats/scene/entities.hpp"

#include "core/bake.hpp"
#include "core/fail.hpp"
#include "core/math.hpp"
#include "core/splat_arrays.hpp"
#include "formats/geo/reprojection.hpp"
#include "formats/geo/streams.hpp"
#include "formats/open.hpp"
#include "formats/scene/timeline.hpp"
#include "formats/sequence/reader.hpp"
#include "formats/splat_streams.hpp"

namespace stipple::inline formats {
namespace {

/// Sources that are used more than once stay decoded, up to this many bytes in all.
constexpr std::uint64_t kKeptBytes = std::uint64_t{256} << 20;

/// Entities share this stream. It is freed, with any splats it keeps, once the last of them has been read.
struct SharedStream {
    std::function<std::unique_ptr<SplatReader>()> openAnew;
    StreamHeader header;
    std::size_t uses = 0;
    bool keep = false;
    std::shared_ptr<const Splats> kept;

    std::uint64_t bytes() const {
        return header.maxCount * (sizeof(Splat) + 3 * sizeof(float) * shCoefficientCount(header.shDegree) +
                                  (header.capture.clip ? sizeof(Motion) : 0));
    }

    std::unique_ptr<SplatReader> open() {
        if (!keep)
            return openAnew();
        if (!kept)
            kept = std::make_shared<const Splats>(readAll(*openAnew(), {}));
        return readerOver(kept, header);
    }
};

/// Makes a part a stretch of the timeline.
void placeIn(const Clip& timeline, const Pass& pass, StreamPart& part) {
    part.header.capture.clip = timeline;
    part.header.capture.motionTerms.hasWindows |= std::isfinite(pass.start) || std::isfinite(pass.end);
    part.open = [timeline, pass, header = part.header, open = part.open] {
        return changed(open(), header, [timeline, pass](Splats& batch) {
            setClip(batch, timeline);
            if (pass == Pass{})
                return;
            for (Motion& motion : batch.motions)
                pass.place(motion, timeline);
            removeSplats(batch, [&](std::size_t i) { return windowOf(batch.motions[i]).empty(); });
        });
    };
}

} // namespace

/// Holds what is known of a source once it has been looked at. It holds no file open.
class MergedEntities::Source {
public:
    Source(std::string path, const ReadOptions& options, Job job)
        : path_(std::move(path)), options_(options), job_(std::move(job)) {}

    std::unique_ptr<SplatReader> open(const std::optional<double>& time) {
        ReadOptions options = options_;
        options.time = time;
        if (!frames_.empty())
            return openSequence(frames_, options, job_);
        const DetectedSource detected = detectSource(path_, job_);
        frames_ = detected.frames;
        return openAsset(detected, options, job_).reader;
    }

    const StreamHeader& wholeHeader() {
        if (!wholeHeader_)
            wholeHeader_ = open(std::nullopt)->header();
        return *wholeHeader_;
    }

private:
    std::string path_;
    ReadOptions options_;
    Job job_;
    std::vector<std::string> frames_;
    std::optional<StreamHeader> wholeHeader_;
};

/// Gathers the parts of one stream.
class MergedEntities::Parts {
public:
    Parts(Georeference& frame, Job job) : frame_(frame), job_(std::move(job)) {}

    StreamPart& add(const SceneFileEntity& entity, const std::shared_ptr<Source>& source,
                    const std::optional<double>& seconds) {
        std::shared_ptr<SharedStream>& stream = streams_[{source.get(), seconds}];
        if (!stream)
            stream = std::make_shared<SharedStream>(
                inFrame({[source, seconds] { return source->open(seconds); },
                         seconds ? source->open(seconds)->header() : source->wholeHeader()}));
        if (++stream->uses == 2 && keptBytes_ + stream->bytes() <= kKeptBytes) {
            stream->keep = true;
            keptBytes_ += stream->bytes();
        }
        StreamPart& part = parts_.emplace_back(StreamPart{stream->header, [stream] { return stream->open(); },
                                                          entity.transform * entity.splatToEntity,
                                                          entity.opacityScale, entity.exposureOffsetEv});
        Capture& capture = part.header.capture;
        capture.isPosed |= turns(part.transform);
        if (!allFinite(part.transform.apply(capture.origin)))
            fail(ErrorKind::corrupt, "{}: its entity's transform moves it by a number that is too large",
                 entity.splat);
        if (stream->uses > 1)
            capture.comments = capture.unread = std::vector<std::string>();
        return part;
    }

    /// The parts keep their georeference as long as one of those that have it has not been moved.
    std::vector<StreamPart> take() {
        const auto isLocal = [](const StreamPart& part) { return part.header.capture.georeference.empty(); };
        const auto isAnchor = [&](const StreamPart& part) {
            return !isLocal(part) && part.transform == Transform{};
        };
        if (std::ranges::none_of(parts_, isAnchor)) {
            for (StreamPart& part : parts_)
                part.header.capture.georeference = {};
            warnIfUnplaced(frame_, {}, "the scene file", job_);
        } else if (std::ranges::any_of(parts_, [&](const StreamPart& part) {
                       return isLocal(part) && part.transform == Transform{};
                   })) {
            job_.warn("some sources have no georeference, and are taken to be in the coordinates of the "
                      "first that has");
        }
        return std::move(parts_);
    }

private:
    SharedStream inFrame(SharedStream stream) {
        const Georeference own = stream.header.capture.georeference;
        if (frame_.empty())
            frame_ = own;
        if (own.empty() || haveSameFrame(own, frame_))
            return stream;
        const auto open = [inner = stream.openAnew, frame = frame_, job = job_] {
            return reprojected(inner(), frame, job);
        };
        return {open, open()->header()};
    }

    Georeference& frame_;
    Job job_;
    std::map<std::pair<const Source*, std::optional<double>>, std::shared_ptr<SharedStream>> streams_;
    std::uint64_t keptBytes_ = 0;
    std::vector<StreamPart> parts_;
};

ReadOptions optionsFor(const SceneFileEntity& entity, ReadOptions options) {
    options.sourceFps = entity.sourceFps.value_or(options.sourceFps);
    options.duration = entity.duration ? entity.duration : options.duration;
    return options;
}

MergedEntities::MergedEntities(std::vector<SceneFileEntity> entities, const ReadOptions& options, Job job)
    : entities_(std::move(entities)), options_(options), job_(std::move(job)) {}

std::shared_ptr<MergedEntities::Source> MergedEntities::sourceOf(const SceneFileEntity& entity) {
    const ReadOptions options = optionsFor(entity, options_);
    std::shared_ptr<Source>& source = sources_[{entity.splat, options.sourceFps, options.duration}];
    if (!source)
        source = std::make_shared<Source>(entity.splat, options, job_);
    return source;
}

std::optional<Clip> MergedEntities::clipOf(const SceneFileEntity& entity) {
    return sourceOf(entity)->wholeHeader().capture.clip;
}

std::optional<Clip> MergedEntities::timeline() {
    std::optional<Clip> all;
    for (const SceneFileEntity& entity : entities_)
        if (const std::optional<Clip> own = clipOf(entity))
            includeInTimeline(all, *own, entity.clock);
    for (const SceneFileEntity& entity : entities_)
        if (const std::optional<Clip> own = clipOf(entity); own && all)
            all->isSequence &= keepsFramesOf(*all, *own, entity.clock);
    return all;
}

std::optional<double> MergedEntities::secondsAt(const std::optional<double>& time,
                                                const SceneFileEntity& entity) {
    if (!time)
        return std::nullopt;
    // Only a loop needs the clip's length, which for a sequence takes the headers of all its frames.
    const std::optional<Clip> own = entity.clock.loops ? clipOf(entity) : std::nullopt;
    return clipSecondsOf(entity.clock, own.value_or(Clip{}), *time);
}

std::unique_ptr<SplatReader> MergedEntities::open(const std::optional<double>& time) {
    const std::optional<Clip> all = time ? std::nullopt : timeline();
    if (all)
        checkClip(*all, "the merged clips");
    Parts parts(frame_, job_);
    for (const SceneFileEntity& entity : entities_) {
        const std::shared_ptr<Source> source = sourceOf(entity);
        const std::optional<Clip> own = time ? std::nullopt : clipOf(entity);
        if (!own) {
            parts.add(entity, source, secondsAt(time, entity));
        } else if (!all) {
            parts.add(entity, source, secondsAt(0, entity));
        } else {
            for (const Pass& pass : passesOf(*own, entity.clock, *all, entity.splat))
                placeIn(*all, pass, parts.add(entity, source, pass.heldSeconds));
        }
    }
    // A transform can overflow a float.
    return cleaned(concatenated(parts.take(), job_), "the transformed scene", job_);
}

} // namespace stipple::inline formats
