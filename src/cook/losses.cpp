#include "cook/losses.hpp"

#include "core/parallel.hpp"
#include "core/splat_arrays.hpp"
#include "formats/splat_streams.hpp"

#include <fmt/format.h>

#include <atomic>
#include <cmath>

namespace stipple {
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

class FittedReader final : public SplatReader {
public:
    FittedReader(const FormatLimits& limits, std::unique_ptr<SplatReader> reader, Job job)
        : limits_(limits), reader_(std::move(reader)), header_(reader_->header()), job_(std::move(job)) {
        header_.shDegree = std::min(header_.shDegree, limits.maxShDegree);
    }

    const StreamHeader& header() const override { return header_; }

    bool read(Splats& batch) override {
        if (!reader_->read(batch)) {
            warnOfClamping(opacities_, "opacity");
            warnOfClamping(colours_, "base colour");
            warnOfClamping(shValues_, "SH");
            return false;
        }
        setShDegree(batch, header_.shDegree);
        parallelBlocks(batch.size(), 4096,
                       [&](std::size_t begin, std::size_t end) { count(batch, begin, end); });
        return true;
    }

private:
    void count(const Splats& batch, std::size_t begin, std::size_t end) {
        std::uint64_t opacities = 0, colours = 0, shValues = 0;
        for (std::size_t i = begin; i < end; ++i) {
            opacities += batch.items[i].opacity > kSlack * limits_.maxOpacity;
            colours += exceeds(batch.items[i].dc, limits_.maxDc);
            shValues += exceeds(batch.shOf(i), limits_.maxSh);
        }
        opacities_ += opacities;
        colours_ += colours;
        shValues_ += shValues;
    }

    void warnOfClamping(std::uint64_t count, std::string_view what) const {
        if (count > 0)
            job_.warn(fmt::format("clamped the {} of {} splats to what this format can store", what, count));
    }

    FormatLimits limits_;
    std::unique_ptr<SplatReader> reader_;
    StreamHeader header_;
    Job job_;
    std::atomic<std::uint64_t> opacities_ = 0;
    std::atomic<std::uint64_t> colours_ = 0;
    std::atomic<std::uint64_t> shValues_ = 0;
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
    if (!header.unreadFields.empty())
        job.warn(fmt::format("left out these fields of the source: {:.200}",
                             fmt::to_string(fmt::join(header.unreadFields, ", "))));
    if (!limits.storesOrigin)
        reader = withoutOrigin(std::move(reader), job);
    return std::make_unique<FittedReader>(limits, std::move(reader), job);
}

} // namespace stipple
