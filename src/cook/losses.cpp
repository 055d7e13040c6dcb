#include "cook/losses.hpp"

#include "core/bake.hpp"
#include "core/math.hpp"
#include "core/parallel.hpp"
#include "core/rounded.hpp"
#include "core/splat_arrays.hpp"
#include "formats/ply/ply.hpp"
#include "formats/sample.hpp"
#include "formats/splat_streams.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <atomic>
#include <cmath>
#include <numbers>
#include <utility>

namespace stipple::inline cooking {
namespace {

/// Clamping by less than this share is no worse than rounding.
constexpr float kSlack = 1.01F;

/// Clamping spoils the picture if it takes this much, as a root mean square over all splats. It takes up to
/// 0.05 from the colours of real captures, and 0.6 from the log opacities of one that was merged down
/// tenfold.
constexpr double kVisibleColourExcess = 0.2;
constexpr double kVisibleLogOpacityExcess = 1.5;
constexpr double kVisibleLogSizeExcess = 0.5;

/// A survey is spoilt by a grid that is coarser than this, whatever the size of its splats.
constexpr double kCoarsestSurveyStep = 0.01;

/// These are the cosines of 1 and 20 degrees. A capture that leans less than the second is not worth turning
/// in a format that cannot turn it back.
constexpr double kLevel = 0.99985;
constexpr double kRoughlyLevel = 0.94;

bool exceeds(std::span<const float> values, float limit) {
    if (limit == FormatLimits::kAny)
        return false;
    int beyond = 0;
    for (const float value : values)
        beyond |= std::abs(value) > kSlack * limit;
    return beyond != 0;
}

/// Counts the splats that have a value which the writer will clamp.
struct Clamped {
    std::atomic<std::uint64_t> opacities = 0, colours = 0, shValues = 0, sizes = 0;

    void count(const Splats& batch, const FormatLimits& limits) {
        parallelBlocks(batch.size(), 4096, [&](std::size_t begin, std::size_t end) {
            std::uint64_t inOpacity = 0, inColour = 0, inSh = 0, inSize = 0;
            for (std::size_t i = begin; i < end; ++i) {
                inOpacity += batch.items[i].opacity > kSlack * limits.maxOpacity;
                inColour += exceeds(batch.items[i].dc, limits.maxDc);
                inSh += exceeds(batch.shOf(i), limits.maxSh);
                const float size = std::ranges::max(batch.items[i].logScale);
                inSize += size < kSlack * limits.minLogScale || size > kSlack * limits.maxLogScale;
            }
            opacities += inOpacity;
            colours += inColour;
            shValues += inSh;
            sizes += inSize;
        });
    }

    void report(std::span<const Splat> sample, const FormatLimits& limits, const Job& job) const {
        const auto reportOne = [&](std::uint64_t splats, std::string_view what, double visible,
                                   const auto& excessOf) {
            if (splats == 0)
                return;
            double squares = 0;
            for (const Splat& splat : sample)
                squares += std::min(splat.opacity, 1.0F) *
                           std::pow(std::clamp<double>(excessOf(splat), 0, 4 * visible), 2);
            double weight = 0;
            for (const Splat& splat : sample)
                weight += std::min(splat.opacity, 1.0F);
            const std::string message =
                fmt::format("clamped the {} of {} splats to what this format can store", what, splats);
            if (squares > weight * visible * visible)
                job.report(Severity::loss, fmt::format("{}, which changes the picture{}", message,
                                                       what == "opacity" ? "" : "; a .ply would hold them"));
            else
                job.warn(message);
        };
        reportOne(opacities, "opacity", kVisibleLogOpacityExcess,
                  [&](const Splat& splat) { return rounded::log(splat.opacity / limits.maxOpacity); });
        reportOne(colours, "base colour", kVisibleColourExcess, [&](const Splat& splat) {
            return kShDc * glm::length(glm::max(toGlm(splat.dc) - limits.maxDc, 0.0F)) /
                   std::numbers::sqrt3_v<float>;
        });
        reportOne(shValues, "SH", 1, [](const Splat&) { return 0; });
        reportOne(sizes, "size", kVisibleLogSizeExcess, [&](const Splat& splat) {
            const float size = std::ranges::max(splat.logScale);
            return std::isinf(size) ? 0 : std::max(limits.minLogScale - size, size - limits.maxLogScale);
        });
    }
};

std::string translateFlag(const Vec3& centre) {
    return fmt::format("--translate={},{},{}", 0 - centre[0], 0 - centre[1], 0 - centre[2]);
}

/// Follows the splats on their way to the writer, for the losses that only they can show.
class Fitting {
public:
    Fitting(const FormatLimits& limits, bool replacesSource, Job job)
        : limits_(limits), replacesSource_(replacesSource), job_(std::move(job)) {}

    std::unique_ptr<SplatReader> fitLabels(std::unique_ptr<SplatReader> reader) const {
        if (limits_.storesLabels)
            return reader;
        if (reader->header().capture.labels.isEnvironment)
            job_.warn("this format cannot record the source's environment label");
        return withGainBaked(std::move(reader));
    }

    std::unique_ptr<SplatReader> fitUp(std::unique_ptr<SplatReader> reader) const {
        const Capture& capture = reader->header().capture;
        const Vec3 up = capture.up.value_or(kUsualUp);
        const double level = glm::dot(toGlm(up), toGlm(kUsualUp));
        const std::string sky =
            fmt::format("the capture's up is ({:.3g})", fmt::join(toArray(toGlm(up) + 0.0), ", "));
        if (!limits_.definesUp) {
            // Without a hint, viewers take y for the vertical axis.
            if (!limits_.storesComments && std::abs(level) < kLevel)
                job_.warn(sky + ", which this format cannot record");
        } else if (level < kLevel &&
                   (capture.isPosed || (!limits_.storesComments && level > kRoughlyLevel))) {
            job_.warn(sky +
                      ", and viewers of this format take up to be (0, -1, 0), so they will show it tilted");
        } else if (level < kLevel && !limits_.storesComments) {
            job_.warn(sky + ", so it was turned to stand upright in this format");
            return transformed(std::move(reader), uprightTurn(up));
        }
        return reader;
    }

    StreamHeader fitHeader(StreamHeader header) {
        Capture& capture = header.capture;
        source_ = capture;
        if (header.shDegree > limits_.maxShDegree)
            job_.warn(fmt::format(
                "this format stores SH up to degree {}, so the source's bands up to {} are left out",
                limits_.maxShDegree, header.shDegree));
        header.shDegree = std::min(header.shDegree, limits_.maxShDegree);
        fitOrigin(capture);
        fitFilter(capture);
        fitData(capture);
        fitted_ = header;
        return header;
    }

    void fit(Splats& batch) {
        setShDegree(batch, fitted_.shDegree);
        setColumns(batch, fitted_.capture.columns);
        bakeTransform(batch, {}, fitted_.capture.origin);
        batch.model = fitted_.capture.model;
        clamped_.count(batch, limits_);
        sample_.add(batch.items);
        if (limits_.positionStep)
            includeCentres(batch);
    }

    void finish() const {
        if (sample_.count() == 0)
            return;
        reportRounding();
        reportFilterChange(sample_, source_, fitted_.capture,
                           limits_.flagsAntialiasing ? "this format cannot record a filter variance"
                                                     : "this format cannot mark splats as antialiased",
                           "a .ply, .sog or .spz can", job_);
        clamped_.report(sample_.splats(), limits_, job_);
        if (const auto& elements = fitted_.capture.elements; elements && !elements->suit(sample_.count()))
            leaveOut(elements->names, "may refer to splats that are no longer there");
    }

private:
    void fitOrigin(Capture& capture) const {
        const Vec3 origin = capture.origin;
        if (origin == Vec3{} || limits_.placesOrigin)
            return;
        if (limits_.storesComments)
            return job_.warn(
                fmt::format("to keep their precision, positions are written relative to ({}); the file's "
                            "Offset comment says so, but most other tools ignore it",
                            fmt::join(origin, ", ")));
        capture.origin = {};
        if (originNear(origin) == Vec3{})
            return;
        const double step = floatStepAt(toArray(glm::vec3(toGlm(origin))));
        const std::string message =
            fmt::format("this format stores no origin, so positions near ({}) are rounded to steps of {:.2g} "
                        "or more; to keep "
                        "their precision, write a .ply, .sog or .glb, or move them by a further {}",
                        fmt::join(origin, ", "), step, translateFlag(origin));
        if (step > kCoarsestSurveyStep)
            job_.report(Severity::loss, message);
        else
            job_.warn(message);
    }

    void fitFilter(Capture& capture) const {
        const bool isUnmarked = capture.model == SplatModel::antialiased && !limits_.flagsAntialiasing;
        if (limits_.storesComments && isUnmarked)
            job_.warn("only Stipple will know that these splats are antialiased; other viewers will draw "
                      "small ones bolder");
        if (limits_.storesComments)
            return;
        capture.filterVariance = kUsualFilterVariance;
        if (isUnmarked)
            capture.model = SplatModel::standard;
    }

    void fitData(Capture& capture) const {
        if (!limits_.storesComments && !capture.comments.empty())
            job_.warn(fmt::format(
                "this format cannot hold comments, so pass any credit on with the file yourself: {:.200}",
                fmt::to_string(fmt::join(capture.comments, "; "))));
        if (!limits_.storesComments && capture.view.start)
            job_.warn("this format cannot record the start camera");
        if (!limits_.storesComments && !capture.georeference.empty())
            job_.warn(fmt::format("this format cannot record where on the Earth the capture lies: {:.200}",
                                  fmt::to_string(fmt::join(statementsOf(capture.georeference), "; "))));
        std::vector<std::string> names = capture.unread;
        if (!limits_.storesColumns)
            for (const SplatColumn& column : std::exchange(capture.columns, {}))
                names.push_back(column.name);
        leaveOut(names, limits_.storesColumns ? "cannot be carried over" : "this format cannot hold");
    }

    void leaveOut(const std::vector<std::string>& names, std::string_view why) const {
        if (names.empty())
            return;
        const std::string message = fmt::format("left out these fields of the source, which {}: {:.200}", why,
                                                fmt::to_string(fmt::join(names, ", ")));
        if (replacesSource_)
            job_.report(Severity::loss, message + "; write to another file, so that the source keeps them");
        else
            job_.warn(message);
    }

    void includeCentres(const Splats& batch) {
        glm::vec3 low = toGlm(bounds_.min);
        glm::vec3 high = toGlm(bounds_.max);
        for (const Splat& splat : batch.items) {
            low = glm::min(low, toGlm(splat.position));
            high = glm::max(high, toGlm(splat.position));
        }
        bounds_ = {toArray(glm::dvec3(low)), toArray(glm::dvec3(high))};
    }

    /// Returns the rounding error if the splats that are written spanned `bounds`, and were moved by `shift`.
    RoundingError roundingWithin(const Bounds& bounds, const Vec3& shift = {}) const {
        const Bounds moved = Transform{.translation = shift}.apply(bounds);
        return {sample_, [&](const std::array<float, 3>& position) {
                    return limits_.positionStep(moved, toArray(toGlm(position) + glm::vec3(toGlm(shift))));
                }};
    }

    void reportRounding() const {
        const std::string moveToZero = "move them by a further " + translateFlag(source_.origin);
        if (!limits_.positionStep) {
            if (source_.origin != fitted_.capture.origin)
                RoundingError(sample_, floatStepAt).report(moveToZero, job_);
            return;
        }
        const RoundingError error = roundingWithin(bounds_);
        if (error.mean() > RoundingError::kNoticeable)
            error.report(remedyForRounding(), job_);
    }

    std::string remedyForRounding() const {
        const auto helps = [](const RoundingError& error) {
            return error.mean() <= RoundingError::kNoticeable;
        };
        constexpr std::string_view kRoomier = "write a Streamed SOG (lod-meta.json), .untoldgs or .ply";
        const Bounds bulk = boundsOfBulk(sample_.splats());
        const Bounds box = Transform{.translation = fitted_.capture.origin}.apply(bulk);
        const Vec3 middle = toArray(glm::round((toGlm(bulk.min) + toGlm(bulk.max)) / 2.0));
        if (helps(roundingWithin(bulk)))
            return fmt::format("far floaters stretch the range, so drop them with --crop={},{}, or {}",
                               fmt::join(toArray(glm::floor(toGlm(box.min))), ","),
                               fmt::join(toArray(glm::ceil(toGlm(box.max))), ","), kRoomier);
        if (helps(roundingWithin(bounds_, toArray(-toGlm(middle)))))
            return "they lie far from zero, so move them by a further " + translateFlag(middle);
        return fmt::format("the scene is too wide for this format, so {}", kRoomier);
    }

    FormatLimits limits_;
    bool replacesSource_;
    Job job_;
    Capture source_;
    StreamHeader fitted_;
    Clamped clamped_;
    SplatSample sample_;
    Bounds bounds_; ///< The box holds the centres, relative to the origin.
};

} // namespace

bool holdsEveryMoment(const FormatLimits& limits, const Capture& capture, const Job& job) {
    const std::optional<Clip>& clip = capture.clip;
    if (!clip || (clip->isSequence ? limits.storesSequence : limits.storesMotion))
        return true;
    job.report(
        Severity::loss,
        fmt::format("the source is a {} of {:.4g} seconds, and this format would keep only its first moment; "
                    "choose one with --time, write each frame by a pattern such as out_%04d.sog, or write "
                    "a .stipple",
                    clip->isSequence ? "sequence" : "clip", clip->duration));
    return false;
}

std::unique_ptr<SplatReader> fittedTo(const FormatLimits& limits, std::unique_ptr<SplatReader> reader,
                                      bool replacesSource, const Job& job) {
    if (!holdsEveryMoment(limits, reader->header().capture, job))
        reader = frozen(std::move(reader), 0);
    const auto fitting = std::make_shared<Fitting>(limits, replacesSource, job);
    reader = fitting->fitLabels(std::move(reader));
    const StreamHeader header = fitting->fitHeader(reader->header());
    reader = changed(
        std::move(reader), header, [fitting](Splats& batch) { fitting->fit(batch); },
        [fitting] { fitting->finish(); });
    // Turning comes last, so that the flags which messages suggest are in the user's own axes.
    return fitting->fitUp(std::move(reader));
}

} // namespace stipple::inline cooking
