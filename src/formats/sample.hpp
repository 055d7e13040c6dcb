#pragma once

#include "core/job.hpp"
#include "formats/capture.hpp"

#include <functional>
#include <span>

// These functions estimate how much a change to splats would show. They work on a sample, so they cost next
// to nothing.

namespace stipple::inline formats {

/// Keeps a few thousand splats from all over a stream. Which ones does not depend on the size of the batches.
class SplatSample {
public:
    /// The sample holds fewer splats than `limit`, which is even, and half as many at least if the stream has
    /// them.
    explicit SplatSample(std::size_t limit = 8192) : limit_(limit) {}

    void add(std::span<const Splat> batch);

    std::span<const Splat> splats() const { return splats_; }

    /// Returns the number of splats in the whole stream.
    std::uint64_t count() const { return count_; }

    /// Returns how many of the stream's splats each one of the sample stands for.
    std::uint64_t stride() const { return stride_; }

private:
    std::size_t limit_;
    std::vector<Splat> splats_;
    std::uint64_t stride_ = 1;
    std::uint64_t count_ = 0;
};

/// Returns the surfels of the sample that can be seen, with `origin` added.
std::vector<Surfel> surfelsOf(const SplatSample& sample, const Vec3& origin);

/// Returns the step to which a format rounds the coordinates of a position.
using PositionStep = std::function<double(const std::array<float, 3>& position)>;

double floatStepAt(const std::array<float, 3>& position);

/// Measures how much the rounding of positions shows: the share of its overlap with its true self that a
/// splat loses, as a mean weighted by opacity. It is 0.06 if the step is the length of every splat. A point
/// with no neighbour nearby counts as larger, since nobody sees it move by a small part of the gap.
class RoundingError {
public:
    /// An error above this is worth a warning, or more bits. Real captures stay below it in every format.
    static constexpr double kNoticeable = 0.03;

    /// An error above this spoils the picture: it scores under 30 dB from close by.
    static constexpr double kVisible = 0.1;

    RoundingError() = default;

    /// Each of `splats` stands for `stride` of the scene. No more than `most` of them are judged.
    RoundingError(std::span<const Splat> splats, std::uint64_t stride, const PositionStep& stepAt,
                  std::size_t most = SIZE_MAX);

    RoundingError(const SplatSample& sample, const PositionStep& stepAt)
        : RoundingError(sample.splats(), sample.stride(), stepAt) {}

    RoundingError& operator+=(const RoundingError& other);

    double mean() const { return weight_ > 0 ? error_ / weight_ : 0; }

    /// Reports an error that would show. `remedy` says what would avoid it.
    void report(std::string_view remedy, const Job& job) const;

private:
    double weight_ = 0;
    double error_ = 0;

    // These sums are weighted by the error, so that the message describes the splats that suffer.
    double logSteps_ = 0;
    double logSizes_ = 0;
};

/// Returns the error of a chunk whose positions have 11, 10 and 11 bits across its box, as in a compressed
/// PLY or a .untoldgs.
RoundingError roundingInChunk(std::span<const Splat> chunk);

/// Reports that splats which were trained with the filter of `trained` will be drawn with that of `drawn`.
/// `cause` says why, and `remedy` what would avoid it.
void reportFilterChange(const SplatSample& sample, const Capture& trained, const Capture& drawn,
                        std::string_view cause, std::string_view remedy, const Job& job);

/// Returns the box around all but the strays. There must be some splats.
Bounds boundsOfBulk(std::span<const Splat> splats);

} // namespace stipple::inline formats
