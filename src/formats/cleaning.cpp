#include "core/math.hpp"
#include "core/parallel.hpp"
#include "core/splat_arrays.hpp"
#include "formats/splat_streams.hpp"

#include <fmt/format.h>

#include <bit>
#include <limits>

namespace stipple::inline formats {
namespace {

/// Above this a variance no longer fits a float.
constexpr float kMaxLogScale = 44;

/// The loop has no branch, since it runs over every value of every file.
bool finiteThroughout(std::span<const float> values) {
    constexpr std::uint32_t kExponent = 0x7F800000;
    std::uint32_t infinite = 0;
    for (const float value : values)
        infinite |= (std::bit_cast<std::uint32_t>(value) & kExponent) == kExponent;
    return infinite == 0;
}

/// Returns false if the splat is beyond repair.
bool repair(Splat& splat, SplatModel model) {
    if (model == SplatModel::flat)
        splat.logScale[2] = -std::numeric_limits<float>::infinity();
    double squaredLength = 0;
    for (const double component : splat.rotation)
        squaredLength += component * component;
    const auto [x, y, z] = splat.logScale;
    if (!(x <= kMaxLogScale && y <= kMaxLogScale && z <= kMaxLogScale && squaredLength > 0 &&
          std::isfinite(squaredLength + splat.opacity) && allFinite(splat.position) && allFinite(splat.dc)))
        return false;
    splat.opacity = std::max(splat.opacity, 0.0F);
    // A quaternion that is unit to within rounding is left alone, so that it survives any number of copies.
    if (std::abs(squaredLength - 1) > 1e-6) {
        const double scale = 1 / std::sqrt(squaredLength);
        for (float& component : splat.rotation)
            component = static_cast<float>(component * scale);
    }
    return true;
}

/// A motion must be repaired before its splat, since a spin is relative to the length of the splat's
/// quaternion.
bool repair(Motion& motion, const Splat& splat) {
    const double length = glm::length(glm::dquat(toQuat(splat.rotation)));
    if (std::abs(length * length - 1) > 1e-6)
        for (float& component : motion.spin)
            component = static_cast<float>(component / length);
    // A splat that fades at once is never seen, which is no damage.
    constexpr float kShortestFade = 1e-9F;
    motion.fade = std::max(std::abs(motion.fade), kShortestFade);
    return std::isfinite(motion.time) && !std::isnan(motion.start) && !std::isnan(motion.end) &&
           !std::isnan(motion.fade) && allFinite(motion.velocity) && allFinite(motion.acceleration) &&
           allFinite(motion.jerk) && allFinite(motion.spin);
}

struct Dropped {
    std::uint64_t all = 0;

    /// No trainer writes a row of zeros, but an unfinished copy or download leaves them.
    std::uint64_t blank = 0;
};

void clean(Splats& batch, Dropped& dropped) {
    std::vector<std::uint8_t> unusable(batch.size());
    const std::size_t stride = batch.shStride();
    parallelBlocks(batch.size(), 2048, [&](std::size_t begin, std::size_t end) {
        const bool shIsFinite = finiteThroughout({batch.shOf(begin).data(), (end - begin) * stride});
        for (std::size_t i = begin; i < end; ++i)
            unusable[i] = (batch.clip && !repair(batch.motions[i], batch.items[i])) ||
                          !repair(batch.items[i], batch.model) ||
                          !(shIsFinite || finiteThroughout(batch.shOf(i)));
    });
    dropped.all += removeSplats(batch, [&](std::size_t i) {
        const Splat& splat = batch.items[i];
        dropped.blank += unusable[i] != 0 && splat.position == std::array<float, 3>{} &&
                         splat.dc == std::array<float, 3>{} && splat.rotation == std::array<float, 4>{};
        return unusable[i] != 0;
    });
}

/// Training leaves a few unusable splats in many a capture. More than a few are a sign of damage.
void reportDropped(const Dropped& dropped, std::uint64_t stored, const std::string& name, const Job& job) {
    constexpr std::uint64_t kFew = 32;
    const std::string message =
        fmt::format("{}: dropped {} of {} splats for a NaN, an infinity or an all-zero rotation", name,
                    dropped.all, stored);
    const std::string damaged =
        dropped.blank > 1
            ? fmt::format("{}; {} of them are all zeros, as in an unfinished copy", message, dropped.blank)
            : message + "; it may be damaged";
    if (dropped.all > std::max(kFew, stored / 20) && dropped.all < stored)
        job.report(Severity::loss, damaged);
    else if (dropped.all > std::max(kFew, stored / 100) || dropped.blank > 1)
        job.report(Severity::damage, damaged);
    else if (dropped.all > 0)
        job.warn(message);
}

} // namespace

std::unique_ptr<SplatReader> cleaned(std::unique_ptr<SplatReader> reader, const std::string& name,
                                     const Job& job) {
    const StreamHeader header = reader->header();
    const auto dropped = std::make_shared<Dropped>();
    const auto drop = [=](Splats& batch) {
        job.throwIfCancelled();
        clean(batch, *dropped);
    };
    return changed(std::move(reader), header, drop,
                   [=, stored = header.maxCount] { reportDropped(*dropped, stored, name, job); });
}

} // namespace stipple::inline formats
