#include "columns.hpp"

#include <stipple/error.hpp>

#include <algorithm>
#include <cmath>
#include <cstddef>

namespace stipple::python {

Columns<std::vector<float>> columnsOf(const Splats& splats) {
    const std::size_t count = splats.size();
    const std::size_t stride = 3 + splats.shStride();
    using Floats = std::vector<float>;
    Columns<Floats> columns{Floats(3 * count), Floats(4 * count), Floats(3 * count), Floats(count),
                            Floats(stride * count)};
    for (std::size_t i = 0; i < count; ++i) {
        const Splat& splat = splats.items[i];
        std::ranges::copy(splat.position, &columns.means[3 * i]);
        std::ranges::copy(splat.rotation, &columns.quats[4 * i]);
        std::ranges::transform(splat.logScale, &columns.scales[3 * i],
                               [](double logScale) { return static_cast<float>(std::exp(logScale)); });
        columns.opacities[i] = splat.opacity;
        std::ranges::copy(splats.shOf(i), std::ranges::copy(splat.dc, &columns.sh[stride * i]).out);
    }
    return columns;
}

Splats splatsOf(const Columns<std::span<const float>>& columns, int shDegree) {
    Splats splats{.shDegree = shDegree};
    const std::size_t count = columns.opacities.size();
    const std::size_t stride = 3 + splats.shStride();
    if (columns.means.size() != 3 * count || columns.quats.size() != 4 * count ||
        columns.scales.size() != 3 * count || columns.sh.size() != stride * count)
        throw Error(ErrorKind::invalidArgument, "the arrays hold different numbers of splats");
    splats.resize(count);
    for (std::size_t i = 0; i < count; ++i) {
        Splat& splat = splats.items[i];
        std::copy_n(&columns.means[3 * i], 3, splat.position.begin());
        std::copy_n(&columns.quats[4 * i], 4, splat.rotation.begin());
        std::ranges::transform(columns.scales.subspan(3 * i, 3), splat.logScale.begin(),
                               [](double scale) { return static_cast<float>(std::log(scale)); });
        splat.opacity = columns.opacities[i];
        std::copy_n(&columns.sh[stride * i], 3, splat.dc.begin());
        std::ranges::copy(columns.sh.subspan(stride * i + 3, stride - 3), splats.shOf(i).begin());
    }
    return splats;
}

std::vector<Motion> motionsOf(std::span<const std::uint8_t> records, std::size_t count) {
    // MOTION in _clips.py must change with these.
    static_assert(sizeof(Motion) == 80 && offsetof(Motion, fade) == 24 && offsetof(Motion, spin) == 64);
    if (records.size() != count * sizeof(Motion))
        throw Error(ErrorKind::invalidArgument, "there must be one motion for each splat");
    std::vector<Motion> motions(count);
    std::ranges::copy(std::as_bytes(records), std::as_writable_bytes(std::span(motions)).begin());
    return motions;
}

} // namespace stipple::python
