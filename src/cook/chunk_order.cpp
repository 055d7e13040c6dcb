// A splat's worth is the squared error that leaving it out would cause: its opacity squared, times its area,
// and more if its colour stands out. That is then marked down where worthier splats of a like colour already
// cover its place, so that a prefix spreads over the chunk instead of piling up in layers.

#include "cook/chunk_order.hpp"

#include "core/math.hpp"
#include "core/radix_sort.hpp"
#include "formats/quantise.hpp"

#include <algorithm>
#include <bit>

namespace stipple::inline cooking {
namespace {

// These constants are tuned by the PSNR of halves and quarters of real captures.
constexpr float kContrastWeight = 10;
constexpr float kCoverWeight = 9;
constexpr float kLocalContrastWeight = 5;

/// Cover is counted in cubes, of which this many fit along the chunk's longest side.
constexpr int kCells = 8;

struct Look {
    glm::vec3 colour;
    float cover; ///< Opacity times area, up to a constant.
};

/// A layer adds up the cover and the colour of several splats.
struct Layer {
    glm::vec3 weightedColour{0};
    float cover = 0;

    void add(const Look& look) {
        weightedColour += look.cover * look.colour;
        cover += look.cover;
    }

    float contrastWith(const Look& look) const {
        const glm::vec3 difference = cover > 0 ? look.colour - weightedColour / cover : glm::vec3(0);
        return glm::dot(difference, difference);
    }
};

Look lookOf(const Splat& splat) {
    const glm::vec3 sigma = glm::vec3(glm::exp(glm::dvec3(toGlm(splat.logScale))));
    const glm::vec3 colour(colourFromDc(splat.dc[0]), colourFromDc(splat.dc[1]), colourFromDc(splat.dc[2]));
    return {glm::clamp(colour, 0.0F, 1.0F),
            splat.opacity * (sigma.x * sigma.y + sigma.y * sigma.z + sigma.z * sigma.x)};
}

/// Sorts by the top 16 bits of each float, which tell values 1% apart. Ties keep their order.
std::vector<std::uint32_t> greatestFirst(const std::vector<float>& values) {
    std::vector<std::uint64_t> entries(values.size());
    for (std::size_t i = 0; i < values.size(); ++i)
        entries[i] = keyed(~std::bit_cast<std::uint32_t>(values[i]) >> 16, i);
    std::vector<std::uint64_t> spare;
    sortByKey(entries, spare, 16);
    std::vector<std::uint32_t> order(values.size());
    std::ranges::transform(entries, order.begin(), valueOf);
    return order;
}

} // namespace

std::vector<std::uint32_t> orderForPrefixes(const Splats& chunk) {
    std::vector<Look> looks(chunk.size());
    std::ranges::transform(chunk.items, looks.begin(), lookOf);
    Layer whole;
    glm::vec3 low(std::numeric_limits<float>::max());
    glm::vec3 high = -low;
    for (std::size_t i = 0; i < chunk.size(); ++i) {
        whole.add(looks[i]);
        low = glm::min(low, toGlm(chunk.items[i].position));
        high = glm::max(high, toGlm(chunk.items[i].position));
    }
    std::vector<float> worth(chunk.size());
    for (std::size_t i = 0; i < chunk.size(); ++i)
        worth[i] =
            chunk.items[i].opacity * looks[i].cover * (1 + kContrastWeight * whole.contrastWith(looks[i]));

    const float cellsPerUnit = kCells / std::max({high.x - low.x, high.y - low.y, high.z - low.z, 1e-12F});
    std::array<Layer, kCells * kCells * kCells> cells{};
    for (const std::uint32_t i : greatestFirst(worth)) {
        const glm::ivec3 at =
            glm::min(glm::ivec3((toGlm(chunk.items[i].position) - low) * cellsPerUnit), kCells - 1);
        Layer& cell = cells[(at.x * kCells + at.y) * kCells + at.z];
        const float bare = 1 / (1 + kCoverWeight * cell.cover * cellsPerUnit * cellsPerUnit);
        worth[i] *= bare + (1 - bare) * kLocalContrastWeight * cell.contrastWith(looks[i]);
        cell.add(looks[i]);
    }
    return greatestFirst(worth);
}

} // namespace stipple::inline cooking
