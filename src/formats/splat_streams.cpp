#include "formats/splat_streams.hpp"

#include "core/bake.hpp"
#include "core/colour.hpp"
#include "core/fail.hpp"
#include "core/math.hpp"
#include "core/splat_arrays.hpp"
#include "formats/geo/crs_text.hpp"
#include "formats/geo/reprojection.hpp"
#include "formats/geo/streams.hpp"
#include "formats/parallel_reader.hpp"
#include "formats/peeked_reader.hpp"
#include "formats/transformed_capture.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

namespace stipple::inline formats {
namespace {

class MemoryReader final : public ParallelReader {
public:
    MemoryReader(std::shared_ptr<const Splats> splats, const StreamHeader& header)
        : ParallelReader(header), splats_(std::move(splats)) {
        header_.maxCount = splats_->size();
    }

private:
    void decode(const SplatBlock& block) const override {
        std::copy_n(&splats_->items[block.first], block.items.size(), block.items.begin());
        std::copy_n(splats_->shOf(block.first).data(), block.sh.size(), block.sh.begin());
        std::copy_n(splats_->columnsOf(block.first).data(), block.columnValues.size(),
                    block.columnValues.begin());
        if (!block.motions.empty())
            std::copy_n(&splats_->motions[block.first], block.motions.size(), block.motions.begin());
    }

    std::shared_ptr<const Splats> splats_;
};

class ChangedReader final : public SplatReader {
public:
    ChangedReader(std::unique_ptr<SplatReader> reader, StreamHeader header,
                  std::function<void(Splats&)> change, std::function<void()> atEnd)
        : reader_(std::move(reader)), header_(std::move(header)), change_(std::move(change)),
          atEnd_(std::move(atEnd)) {}

    const StreamHeader& header() const override { return header_; }

    bool read(Splats& batch) override {
        const bool more = reader_->read(batch);
        if (more)
            change_(batch);
        else if (atEnd_)
            atEnd_();
        return more;
    }

private:
    std::unique_ptr<SplatReader> reader_;
    StreamHeader header_;
    std::function<void(Splats&)> change_;
    std::function<void()> atEnd_;
};

StreamHeader headerOf(const Splats& splats) {
    // The application may have turned the splats since `up` was set.
    return {splats.size(),
            splats.shDegree,
            {.model = splats.model,
             .filterVariance = splats.filterVariance,
             .trainingPixel = splats.trainingPixel,
             .origin = splats.origin,
             .up = splats.up,
             .isPosed = true,
             .comments = splats.comments,
             .columns = splats.columns,
             .clip = splats.clip,
             .motionTerms = termsOf(splats.motions),
             .georeference = splats.georeference}};
}

} // namespace

void prepareBatch(Splats& batch, const StreamHeader& header, std::size_t count) {
    batch.shDegree = header.shDegree;
    batch.model = header.capture.model;
    batch.origin = header.capture.origin;
    batch.columns = header.capture.columns;
    batch.clip = header.capture.clip;
    batch.resize(count);
}

std::unique_ptr<SplatReader> readerOver(Splats splats) {
    const StreamHeader header = headerOf(splats);
    return readerOver(std::make_shared<const Splats>(std::move(splats)), header);
}

std::unique_ptr<SplatReader> readerOver(std::shared_ptr<const Splats> splats, const StreamHeader& header) {
    return std::make_unique<MemoryReader>(std::move(splats), header);
}

std::unique_ptr<SplatReader> openSplats(const Splats& splats, const std::string& name, const Job& job) {
    if (splats.shDegree < 0 || splats.shDegree > kMaxShDegree ||
        splats.sh.size() != splats.size() * splats.shStride())
        fail(ErrorKind::invalidArgument, "{}: {} SH values do not suit {} splats of degree {}", name,
             splats.sh.size(), splats.size(), splats.shDegree);
    if (!allFinite(splats.origin))
        fail(ErrorKind::invalidArgument, "{}: the origin is not finite", name);
    if (splats.columnValues.size() != splats.size() * splats.columns.size())
        fail(ErrorKind::invalidArgument, "{}: {} values do not suit {} splats with {} columns", name,
             splats.columnValues.size(), splats.size(), splats.columns.size());
    if (splats.motions.size() != (splats.clip ? splats.size() : 0))
        fail(ErrorKind::invalidArgument, "{}: {} motions do not suit {} splats {} a clip", name,
             splats.motions.size(), splats.size(), splats.clip ? "of" : "without");
    if (splats.clip)
        checkClip(*splats.clip, name);
    if (!(splats.filterVariance >= 0 && splats.filterVariance <= 1000))
        fail(ErrorKind::invalidArgument, "{}: the filter variance must be from 0 to 1000", name);
    if (splats.trainingPixel && !(*splats.trainingPixel > 0 && std::isfinite(*splats.trainingPixel)))
        fail(ErrorKind::invalidArgument, "{}: the training pixel must be finite and above 0", name);
    if (splats.up && !std::isnormal(glm::length(toGlm(*splats.up))))
        fail(ErrorKind::invalidArgument, "{}: up must be a direction", name);
    StreamHeader header = headerOf(splats);
    if (splats.up)
        header.capture.up = toArray(glm::normalize(toGlm(*splats.up)));
    Georeference& georeference = header.capture.georeference;
    if (georeference.place)
        checkPlace(*georeference.place);
    if (!georeference.crs.empty() && !crsDefinitionIn(georeference.crs))
        fail(ErrorKind::invalidArgument,
             "{}: its coordinate system must be a code such as EPSG:32633, a PROJ string or WKT", name);
    georeference.crs = crsDefinitionIn(georeference.crs).value_or("");
    adoptStatedCrs(header.capture);
    const std::shared_ptr<const Splats> borrowed(&splats, [](const Splats*) {});
    return cleaned(readerOver(borrowed, header), name, job);
}

void forEachBatch(SplatReader& reader, const Job& job, const std::function<void(Splats&)>& consume) {
    const double total = std::max(1.0, static_cast<double>(reader.header().maxCount));
    double done = 0;
    job.progress(0);
    for (Splats batch; reader.read(batch);) {
        done += static_cast<double>(batch.size());
        consume(batch);
        job.progress(done / total);
    }
    job.progress(1);
}

Splats readAll(SplatReader& reader, const Job& job) {
    Splats all;
    prepareBatch(all, reader.header(), 0);
    const Capture& capture = reader.header().capture;
    all.filterVariance = capture.filterVariance;
    all.trainingPixel = capture.trainingPixel;
    all.up = capture.up;
    all.comments = capture.comments;
    all.georeference = capture.georeference;
    forEachBatch(reader, job, [&](const Splats& batch) {
        // The count may be a false claim, so it is trusted only so far beyond what has arrived.
        if (const std::size_t needed = all.size() + batch.size(); needed > all.items.capacity()) {
            const std::size_t room = std::min<std::uint64_t>(reader.header().maxCount, 1024 * needed);
            all.items.reserve(room);
            all.sh.reserve(room * all.shStride());
        }
        appendSplats(all, batch);
    });
    return all;
}

std::unique_ptr<SplatReader> changed(std::unique_ptr<SplatReader> reader, StreamHeader header,
                                     std::function<void(Splats&)> change, std::function<void()> atEnd) {
    return std::make_unique<ChangedReader>(std::move(reader), std::move(header), std::move(change),
                                           std::move(atEnd));
}

std::unique_ptr<SplatReader> thinned(std::unique_ptr<SplatReader> reader,
                                     std::function<std::size_t(Splats&)> drop,
                                     std::function<void(std::uint64_t)> report) {
    const StreamHeader header = reader->header();
    const auto dropped = std::make_shared<std::uint64_t>();
    return changed(
        std::move(reader), header, [=](Splats& batch) { *dropped += drop(batch); },
        [=] {
            if (*dropped > 0)
                report(*dropped);
        });
}

std::unique_ptr<SplatReader> described(std::unique_ptr<SplatReader> reader, StreamHeader header) {
    return changed(std::move(reader), std::move(header), [](Splats&) {});
}

std::unique_ptr<SplatReader> withChosenView(std::unique_ptr<SplatReader> reader,
                                            const std::optional<Vec3>& up,
                                            const std::optional<StartCamera>& start) {
    checkChosenView(up, start);
    StreamHeader header = reader->header();
    Capture& capture = header.capture;
    if (up) {
        capture.up = toArray(glm::normalize(toGlm(*up)));
        capture.view.isUpConfirmed = true;
    }
    if (start)
        capture.view.start = start;
    return described(std::move(reader), std::move(header));
}

std::unique_ptr<SplatReader> transformed(std::unique_ptr<SplatReader> reader, const Transform& transform) {
    if (transform == Transform{})
        return reader;
    StreamHeader header = reader->header();
    Capture& capture = header.capture;
    const Vec3 oldOrigin = capture.origin;
    capture.origin = originNear(transform.apply(oldOrigin));
    // The transform may bring splats that are stored far from their origin near zero, so the new origin
    // follows the splats.
    if (capture.origin != Vec3{}) {
        auto peeked = std::make_unique<PeekedReader>(std::move(reader));
        const Vec3 offset = originNear(medianOf(peeked->first()));
        capture.origin = originNear(transform.apply(Transform{.translation = offset}.apply(oldOrigin)));
        reader = std::move(peeked);
    }
    transformCapture(capture, transform);
    return changed(std::move(reader), header, [transform, origin = capture.origin](Splats& batch) {
        bakeTransform(batch, transform, origin);
    });
}

std::unique_ptr<SplatReader> atDegree(std::unique_ptr<SplatReader> reader, int degree) {
    StreamHeader header = reader->header();
    if (std::exchange(header.shDegree, degree) == degree)
        return reader;
    return changed(std::move(reader), header, [degree](Splats& batch) { setShDegree(batch, degree); });
}

std::unique_ptr<SplatReader> frozen(std::unique_ptr<SplatReader> reader, const std::optional<double>& time) {
    StreamHeader header = reader->header();
    if (!time || !header.capture.clip)
        return reader;
    const Instant instant = instantOf(*std::exchange(header.capture.clip, std::nullopt), *time);
    header.capture.motionTerms = {};
    return changed(std::move(reader), header, [instant](Splats& batch) { freeze(batch, instant); });
}

std::unique_ptr<SplatReader> withGainBaked(std::unique_ptr<SplatReader> reader) {
    StreamHeader header = reader->header();
    CaptureLabels& labels = header.capture.labels;
    const Vec3 gain = std::exchange(labels, {.isEnvironment = labels.isEnvironment}).gain();
    return changed(std::move(reader), header, [gain](Splats& batch) { bakeGain(batch, gain); });
}

std::unique_ptr<SplatReader> encodedAsSrgb(std::unique_ptr<SplatReader> reader, const std::string& name,
                                           const Job& job) {
    job.warn(name + ": its colours are linear light; they are converted to sRGB, so blends differ a little");
    const StreamHeader header = reader->header();
    return changed(std::move(reader), header, encodeAsSrgb);
}

} // namespace stipple::inline formats
