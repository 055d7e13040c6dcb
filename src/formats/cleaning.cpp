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

/// Branch-free, since it runs over every value of every file.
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

std::size_t clean(Splats& batch) {
    std::vector<std::uint8_t> unusable(batch.size());
    const std::size_t stride = batch.shStride();
    parallelBlocks(batch.size(), 2048, [&](std::size_t begin, std::size_t end) {
        const bool shIsFinite = finiteThroughout({batch.shOf(begin).data(), (end - begin) * stride});
        for (std::size_t i = begin; i < end; ++i)
            unusable[i] =
                !repair(batch.items[i], batch.model) || !(shIsFinite || finiteThroughout(batch.shOf(i)));
    });
    return removeSplats(batch, [&](std::size_t i) { return unusable[i] != 0; });
}

} // namespace

std::unique_ptr<SplatReader> cleaned(std::unique_ptr<SplatReader> reader, const std::string& name,
                                     const Job& job) {
    const std::uint64_t stored = reader->header().maxCount;
    const auto drop = [job](Splats& batch) {
        job.throwIfCancelled();
        return clean(batch);
    };
    return thinned(std::move(reader), drop, [=](std::uint64_t dropped) {
        job.warn(fmt::format("{}: dropped {} of {} splats for a NaN, an infinity or an all-zero rotation",
                             name, dropped, stored));
    });
}

} // namespace stipple::inline formats
