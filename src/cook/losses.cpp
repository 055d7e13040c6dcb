#include "cook/losses.hpp"

#include "core/parallel.hpp"
#include "core/splat_arrays.hpp"
#include "formats/splat_streams.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <atomic>
#include <cmath>

namespace stipple::inline cooking {
namespace {

/// Clamping by less than this share is no worse than rounding.
constexpr float kSlack = 1.01F;

bool exceeds(std::span<const float> values, float limit) {
    if (limit == FormatLimits::kAny)
        return false;
    int beyond = 0;
    for (const float value : values)
        beyond |= std::abs(value) > kSlack * limit;
    return beyond != 0;
}

/// How many splats have a value that the writer will clamp.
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

    void warn(const Job& job) const {
        for (const auto& [splats, what] : {std::pair{opacities.load(), "opacity"},
                                           {colours, "base colour"},
                                           {shValues, "SH"},
                                           {sizes, "size"}})
            if (splats > 0)
                job.warn(
                    fmt::format("clamped the {} of {} splats to what this format can store", what, splats));
    }
};

} // namespace

std::unique_ptr<SplatReader> fittedTo(const FormatLimits& limits, std::unique_ptr<SplatReader> reader,
                                      const Job& job) {
    const StreamHeader& header = reader->header();
    if (header.shDegree > limits.maxShDegree)
        job.warn(
            fmt::format("this format stores SH up to degree {}, so the source's bands up to {} are left out",
                        limits.maxShDegree, header.shDegree));
    if (header.model == SplatModel::antialiased && !limits.storesAntialiasing)
        job.warn("this format cannot mark splats as antialiased, so small ones will look bolder");
    if (header.labels != CaptureLabels{} && !limits.storesLabels)
        job.warn("this format cannot record the source's exposure, white balance or environment label");
    if (!header.unreadFields.empty())
        job.warn(fmt::format("left out these fields of the source: {:.200}",
                             fmt::to_string(fmt::join(header.unreadFields, ", "))));
    if (!limits.storesOrigin)
        reader = withoutOrigin(std::move(reader), job);

    StreamHeader fitted = reader->header();
    fitted.shDegree = std::min(fitted.shDegree, limits.maxShDegree);
    const auto clamped = std::make_shared<Clamped>();
    const auto fit = [=, degree = fitted.shDegree](Splats& batch) {
        setShDegree(batch, degree);
        clamped->count(batch, limits);
    };
    return changed(std::move(reader), fitted, fit, [=] { clamped->warn(job); });
}

} // namespace stipple::inline cooking
