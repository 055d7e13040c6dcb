#include "formats/concatenation.hpp"

#include "core/bake.hpp"
#include "core/colour.hpp"
#include "core/math.hpp"
#include "core/splat_arrays.hpp"
#include "formats/geo/reprojection.hpp"
#include "formats/ply/ply.hpp"
#include "formats/sample.hpp"
#include "formats/splat_streams.hpp"

#include <fmt/format.h>

#include <cassert>
#include <map>
#include <set>
#include <utility>

namespace stipple::inline formats {
namespace {

/// Returns the origin that suits most parts.
Vec3 commonOrigin(const std::vector<StreamPart>& parts) {
    Vec3 median{};
    std::vector<double> values(parts.size());
    for (int axis = 0; axis < 3; ++axis) {
        std::ranges::transform(parts, values.begin(), [&](const StreamPart& part) {
            return part.transform.apply(part.header.capture.origin)[axis];
        });
        std::ranges::sort(values);
        median[axis] = values[(values.size() - 1) / 2];
    }
    return originNear(median);
}

/// Chooses the model, filter and training pixel of most splats. Flat splats keep their shape under any model.
void chooseFilter(const std::vector<StreamPart>& parts, Capture& common) {
    std::map<std::pair<bool, float>, std::uint64_t> counts;
    bool allAreFlat = true;
    for (const StreamPart& part : parts) {
        const Capture& capture = part.header.capture;
        counts[{capture.model == SplatModel::antialiased, capture.filterVariance}] += part.header.maxCount;
        allAreFlat &= capture.model == SplatModel::flat;
    }
    const auto [isAntialiased, variance] =
        std::ranges::max_element(counts, {}, &decltype(counts)::value_type::second)->first;
    common.model = allAreFlat      ? SplatModel::flat
                   : isAntialiased ? SplatModel::antialiased
                                   : SplatModel::standard;
    common.filterVariance = variance;
    const StreamPart& largest =
        *std::ranges::max_element(parts, {}, [](const StreamPart& part) { return part.header.maxCount; });
    common.trainingPixel = scaledTrainingPixel(largest.header.capture, largest.transform);
}

/// A part that does not know its up is taken to stand as the others do.
std::optional<Vec3> commonUp(const std::vector<StreamPart>& parts, const Job& job) {
    const bool isPosed =
        std::ranges::any_of(parts, [](const StreamPart& part) { return turns(part.transform); });
    std::optional<Vec3> common;
    for (const StreamPart& part : parts) {
        const auto up = turnedUp(part.header.capture.up, part.transform);
        if (up && common && glm::dot(toGlm(*up), toGlm(*common)) < 0.999) {
            if (!isPosed)
                job.warn("the parts differ in which way is up; they are merged as they lie, so turn them "
                         "alike in a scene file");
            return std::nullopt;
        }
        common = common ? common : up;
    }
    return common;
}

/// The hints of the largest part serve the whole, except its estimate, which describes that part alone.
ViewHints commonView(const std::vector<StreamPart>& parts, bool hasUp) {
    const StreamPart& largest =
        *std::ranges::max_element(parts, {}, [](const StreamPart& part) { return part.header.maxCount; });
    ViewHints view = transformedHints(largest.header.capture.view, largest.transform);
    view.isUpConfirmed &= hasUp;
    if (parts.size() > 1)
        view.estimate.reset();
    return view;
}

/// A part without a georeference is taken to lie in the coordinates of the others.
Georeference commonGeoreference(const std::vector<StreamPart>& parts, const Job& job) {
    Georeference common;
    for (const StreamPart& part : parts) {
        const Georeference& own = part.header.capture.georeference;
        if (common.empty()) {
            common = own;
        } else if (!own.empty() && !haveSameFrame(common, own)) {
            job.warn("the parts differ in their georeferences; they are taken as they lie, and have none");
            return {};
        }
    }
    return common;
}

void appendNew(std::vector<std::string>& to, std::set<std::string>& seen,
               const std::vector<std::string>& from) {
    for (const std::string& text : from)
        if (seen.insert(text).second)
            to.push_back(text);
}

void addColumns(std::vector<SplatColumn>& to, const std::vector<SplatColumn>& from) {
    for (const SplatColumn& column : from) {
        const auto known = std::ranges::find(to, column.name, &SplatColumn::name);
        if (known == to.end())
            to.push_back(column);
        else if (known->type != column.type)
            known->type = ColumnType::f64;
    }
}

/// A part with fewer levels gives its coarsest to those it lacks.
std::vector<std::uint64_t> summedLevels(const std::vector<StreamPart>& parts) {
    std::vector<std::uint64_t> sums;
    for (const StreamPart& part : parts)
        sums.resize(std::max(sums.size(), part.header.levels.size()));
    for (const StreamPart& part : parts) {
        const auto& levels = part.header.levels;
        for (std::size_t level = 0; level < sums.size(); ++level)
            sums[level] += levels.empty() ? part.header.maxCount : levels[std::min(level, levels.size() - 1)];
    }
    return sums;
}

class ConcatenatedReader final : public SplatReader {
public:
    ConcatenatedReader(std::vector<StreamPart> parts, Job job)
        : header_(commonHeader(parts, job)), parts_(std::move(parts)), job_(std::move(job)) {}

    const StreamHeader& header() const override { return header_; }

    bool read(Splats& batch) override {
        for (; next_ < parts_.size(); ++next_) {
            const StreamPart& part = parts_[next_];
            if (!reader_)
                reader_ = part.open();
            if (reader_->read(batch)) {
                conform(batch, part);
                return true;
            }
            reportLosses(part);
            reader_.reset();
            parts_[next_].open = nullptr;
        }
        return false;
    }

private:
    void conform(Splats& batch, const StreamPart& part) {
        const Capture& common = header_.capture;
        const CaptureLabels& labels = part.header.capture.labels;
        const Vec3 gain = labels == common.labels ? Vec3{1, 1, 1} : labels.gain();
        bakeGain(batch, toArray(toGlm(gain) * std::exp2(static_cast<double>(part.exposureOffsetEv))));
        bakeTransform(batch, part.transform, common.origin);
        setShDegree(batch, header_.shDegree);
        setColumns(batch, common.columns);
        setClip(batch, common.clip);
        batch.model = common.model;
        if (part.opacityScale != 1)
            for (Splat& splat : batch.items)
                splat.opacity *= part.opacityScale;
        sample_.add(batch.items);
    }

    void reportLosses(const StreamPart& part) {
        const SplatSample sample = std::exchange(sample_, SplatSample());
        constexpr std::string_view kRemedy = "a scene file can show them together as they are";
        reportFilterChange(sample, part.header.capture, header_.capture,
                           "the parts were trained with different filters", kRemedy, job_);
        const glm::dvec3 offset =
            toGlm(part.transform.apply(part.header.capture.origin)) - toGlm(header_.capture.origin);
        if (originNear(toArray(offset)) != Vec3{})
            RoundingError(sample, floatStepAt)
                .report(fmt::format("the parts lie {:.0f} apart, and {}", glm::length(offset), kRemedy),
                        job_);
    }

    StreamHeader header_;
    std::vector<StreamPart> parts_;
    Job job_;
    std::size_t next_ = 0;
    std::unique_ptr<SplatReader> reader_;
    SplatSample sample_; ///< The sample is of the part that is being read.
};

} // namespace

StreamHeader commonHeader(const std::vector<StreamPart>& parts, const Job& job) {
    if (parts.empty())
        return {};
    StreamHeader header{.capture = {.origin = commonOrigin(parts),
                                    .up = commonUp(parts, job),
                                    .labels = parts[0].header.capture.labels},
                        .levels = summedLevels(parts)};
    Capture& common = header.capture;
    common.view = commonView(parts, common.up.has_value());
    common.georeference = commonGeoreference(parts, job);
    chooseFilter(parts, common);
    std::set<std::string> comments;
    std::set<std::string> unread;
    for (const StreamPart& part : parts) {
        const Capture& capture = part.header.capture;
        header.maxCount += part.header.maxCount;
        header.shDegree = std::max(header.shDegree, part.header.shDegree);
        common.isPosed |= capture.isPosed;
        assert(!common.clip || !capture.clip || common.clip == capture.clip);
        common.clip = common.clip ? common.clip : capture.clip;
        common.motionTerms = common.motionTerms | capture.motionTerms;
        if (capture.labels != parts[0].header.capture.labels)
            common.labels = {};
        appendNew(common.comments, comments, capture.comments);
        appendNew(common.unread, unread, capture.unread);
        addColumns(common.columns, capture.columns);
        if (!common.elements)
            common.elements = capture.elements;
        else if (capture.elements)
            appendNew(common.unread, unread, capture.elements->names);
        for (StreamPart sky : capture.environment) {
            sky.transform = part.transform * sky.transform;
            sky.opacityScale *= part.opacityScale;
            sky.exposureOffsetEv += part.exposureOffsetEv;
            common.environment.push_back(std::move(sky));
        }
    }
    return header;
}

std::unique_ptr<SplatReader> concatenated(std::vector<StreamPart> parts, const Job& job) {
    return std::make_unique<ConcatenatedReader>(std::move(parts), job);
}

std::unique_ptr<SplatReader> withEnvironmentMerged(std::unique_ptr<SplatReader> reader, const Job& job) {
    StreamHeader scene = reader->header();
    std::vector<StreamPart> parts = std::exchange(scene.capture.environment, {});
    if (parts.empty())
        return reader;
    for (StreamPart& sky : parts) {
        sky.header.capture.up.reset();
        sky.header.capture.georeference = {};
    }
    const auto held = std::make_shared<std::unique_ptr<SplatReader>>(std::move(reader));
    parts.insert(parts.begin(), {scene, [held] { return std::move(*held); }});
    reader = concatenated(std::move(parts), job);
    StreamHeader header = reader->header();
    header.capture.view = scene.capture.view;
    return described(std::move(reader), header);
}

} // namespace stipple::inline formats
