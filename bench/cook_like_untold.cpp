// cook_like_untold SOURCE OUTPUT.untoldgs
//
// Encodes the fine splats as Untold Engine's own cook does, for Stipple's to be measured against: fixed cuts
// of a Morton curve, ordered by opacity times area, with colour clipped and SH truncated.

#include "core/splat_arrays.hpp"
#include "formats/untoldgs/writer.hpp"
#include "io/output_set.hpp"

#include <stipple/cook.hpp>

#include <fmt/format.h>

#include <cmath>
#include <numeric>

namespace stipple {
namespace {

std::uint64_t mortonKey(const Splat& splat, const Bounds& box) {
    std::uint64_t key = 0;
    for (int axis = 0; axis < 3; ++axis) {
        const double along = (splat.position[axis] - box.min[axis]) / (box.max[axis] - box.min[axis]);
        const std::uint64_t cell = untoldgs::quantise(static_cast<float>(along), (1 << 21) - 1);
        for (int bit = 0; bit < 21; ++bit)
            key |= (cell >> bit & 1) << (3 * bit + axis);
    }
    return key;
}

float importanceOf(const Splat& splat) {
    const auto [x, y, z] = splat.logScale;
    return splat.opacity * (std::exp(x + y) + std::exp(y + z) + std::exp(z + x));
}

void cookLikeUntold(const std::string& source, const std::string& output) {
    Splats splats = readSplats(source, {.maxShDegree = untoldgs::kMaxDegree});
    removeSplats(splats, [&](std::size_t i) { return splats.items[i].opacity < CookOptions().minOpacity; });
    for (float& value : splats.sh)
        value = std::trunc(std::clamp(value, -1.0F, 1.0F) * 127) / 128;

    const Bounds box = boundsOf(splats);
    std::vector<std::uint64_t> keys;
    for (const Splat& splat : splats.items)
        keys.push_back(mortonKey(splat, box));
    std::vector<std::uint32_t> order(splats.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, {}, [&](std::uint32_t i) { return keys[i]; });

    const untoldgs::Header header{.shDegree = static_cast<std::uint8_t>(splats.shDegree)};
    untoldgs::Leaf all;
    for (std::span<std::uint32_t> rest = order; !rest.empty();) {
        const auto members = rest.first(std::min<std::size_t>(rest.size(), header.chunkCapacity()));
        std::ranges::stable_sort(members, std::greater(),
                                 [&](std::uint32_t i) { return importanceOf(splats.items[i]); });
        all.chunks.push_back({untoldgs::encodeChunk(splats, members)});
        rest = rest.subspan(members.size());
    }
    OutputSet outputs;
    untoldgs::Writer writer(outputs.create(output), header, all.chunks.size(), 1);
    writer.add(all);
    writer.finish(untoldgs::Box::empty(), 0);
    outputs.commit();
}

} // namespace
} // namespace stipple

int main(int argc, char** argv) try {
    if (argc != 3)
        throw std::invalid_argument("usage: cook_like_untold SOURCE OUTPUT.untoldgs");
    stipple::cookLikeUntold(argv[1], argv[2]);
} catch (const std::exception& error) {
    fmt::print(stderr, "{}\n", error.what());
    return 1;
}
