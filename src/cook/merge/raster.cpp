// The derivatives are those of Kerbl et al., 3D Gaussian Splatting, 2023, taken front to back. Every sum
// runs over the sixteen pixels of a tile in one order, so the vector width does not change the result.

#include "cook/merge/raster.hpp"

#include "core/radix_sort.hpp"
#include "core/simd_targets.hpp"

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cook/merge/raster.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace stipple::inline cooking::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

static_assert(PixelTile::kPixels == kBatchLanes);
constexpr hn::CappedTag<float, kBatchLanes> kFloats;
constexpr hn::RebindToSigned<decltype(kFloats)> kIntegers;
using Floats = hn::Vec<decltype(kFloats)>;

alignas(64) constexpr Column kPixelX{0, 1, 2, 3, 0, 1, 2, 3, 0, 1, 2, 3, 0, 1, 2, 3};
alignas(64) constexpr Column kPixelY{0, 0, 0, 0, 1, 1, 1, 1, 2, 2, 2, 2, 3, 3, 3, 3};

/// This floor keeps the arithmetic clear of subnormal numbers, which are slow.
constexpr float kLeastTransmittance = 1e-6F;

constexpr float kMostAlpha = 0.99F;

HWY_INLINE Floats all(float value) {
    return hn::Set(kFloats, value);
}

HWY_INLINE Floats load(const Column& column, std::size_t lane) {
    return hn::Load(kFloats, &column[lane]);
}

HWY_INLINE void store(Floats values, Column& column, std::size_t lane) {
    hn::Store(values, kFloats, &column[lane]);
}

/// NaN becomes 0.
HWY_INLINE auto truncated(Floats value, int max) {
    const Floats positive = hn::IfThenElseZero(value > all(0), value);
    return hn::ConvertTo(kIntegers, hn::Min(positive, all(static_cast<float>(max))));
}

constexpr float kLongestSquaredReach = 16;

/// Returns exp(-x / 2) within 0.001, up to kLongestSquaredReach.
HWY_INLINE Floats falloff(Floats x) {
    Floats root = all(1) + x * (all(-0.06213F) + x * all(0.00162F));
    root *= root;
    root *= root;
    return root * root;
}

/// Returns the depths as sort keys.
HWY_INLINE auto prepareStamps(const Footprints& from, const Window& window, Stamps& to) {
    alignas(64) std::array<std::int32_t, kBatchLanes> depths;
    to.opacity = from.opacity;
    to.colour = from.colour;
    for (std::size_t lane = 0; lane < kBatchLanes; lane += hn::Lanes(kFloats)) {
        const Floats x = load(from.x, lane) - all(window.left), y = load(from.y, lane) - all(window.top);
        const Floats xx = load(from.xx, lane), xy = load(from.xy, lane), yy = load(from.yy, lane);
        const Floats determinant = xx * yy - xy * xy;
        store(x, to.x, lane);
        store(y, to.y, lane);
        store(yy / determinant, to.xx, lane);
        store(hn::Neg(xy) / determinant, to.xy, lane);
        store(xx / determinant, to.yy, lane);

        // The bits of a float, read as an integer, are its logarithm near enough.
        const auto bits = hn::BitCast(kIntegers, load(from.opacity, lane) * all(1 / kLeastAlpha));
        const Floats squaredReach =
            hn::Min((hn::ConvertTo(kFloats, bits) * all(0x1p-23F) - all(126.96F)) * all(1.3863F),
                    all(kLongestSquaredReach));
        store(squaredReach, to.squaredReach, lane);
        // Rounding spoils the inverse of a very long needle.
        const auto drawn = hn::And(squaredReach > all(0), determinant > all(1e-5F) * xx * yy);
        const auto span = [&](Floats centre, Floats variance, int tiles, std::int32_t* first,
                              std::int32_t* end) HWY_ATTR {
            const Floats reach = hn::Sqrt(squaredReach * variance);
            const int pixels = tiles * PixelTile::kSide;
            hn::Store(truncated(centre - reach + all(1), pixels), kIntegers, first);
            hn::Store(truncated(hn::IfThenElseZero(drawn, centre + reach + all(1)), pixels), kIntegers, end);
        };
        span(x, xx, window.tilesAcross, &to.left[lane], &to.right[lane]);
        span(y, yy, window.tilesDown, &to.top[lane], &to.bottom[lane]);
        hn::Store(truncated(load(from.depth, lane) * all(64) + all(32768), 65535), kIntegers, &depths[lane]);
    }
    return depths;
}

/// Calls `visit(place, alpha, isMet)` for one vector of pixels in each tile of a stamp's box. `isMet` says
/// whether the stamp reaches any of them.
template <typename Visit>
HWY_INLINE void forEachTile(const Stamps& stamps, std::size_t i, std::size_t pixel, int tilesAcross,
                            Visit visit) {
    constexpr int kSide = PixelTile::kSide;
    const int left = stamps.left[i] / kSide, right = (stamps.right[i] + kSide - 1) / kSide;
    // A vector that is narrower than a tile skips the tiles in which the stamp misses its own rows.
    const auto firstRow = static_cast<int>(pixel / kSide);
    const auto lastRow = static_cast<int>((pixel + hn::Lanes(kFloats) - 1) / kSide);
    const int top = (stamps.top[i] - lastRow + kSide - 1) / kSide;
    const int bottom = (stamps.bottom[i] - firstRow + kSide - 1) / kSide;
    const Floats xx = all(stamps.xx[i]), xy = all(2 * stamps.xy[i]), yy = all(stamps.yy[i]);
    const Floats opacity = all(stamps.opacity[i]);
    const float firstX = static_cast<float>(kSide * left) - stamps.x[i];
    const Floats firstDx = load(kPixelX, pixel) + all(firstX), rows = load(kPixelY, pixel);
    for (int row = top; row < bottom; ++row) {
        const Floats y = rows + all(static_cast<float>(kSide * row));
        // A wider vector must leave those rows alone too, however its arithmetic rounds.
        const Floats squaredReach = hn::IfThenElse(hn::And(y >= all(static_cast<float>(stamps.top[i])),
                                                           y < all(static_cast<float>(stamps.bottom[i]))),
                                                   all(stamps.squaredReach[i]), all(-INFINITY));
        Tape::Place place{row * tilesAcross + left, firstX, static_cast<float>(kSide * row) - stamps.y[i]};
        const Floats dy = y - all(stamps.y[i]);
        Floats dx = firstDx;
        const Floats linear = xy * dy, constant = yy * dy * dy;
        for (; place.tile < row * tilesAcross + right; ++place.tile, place.x += kSide, dx += all(kSide)) {
            const Floats squaredDistance = (xx * dx + linear) * dx + constant;
            const Floats alpha = hn::Min(opacity * falloff(squaredDistance), all(kMostAlpha));
            const auto isWithin = squaredDistance < squaredReach;
            visit(place, hn::IfThenElseZero(isWithin, alpha), !hn::AllFalse(kFloats, isWithin));
        }
    }
}

/// Reads a tape run by run.
class Replay {
public:
    explicit Replay(const Tape& tape)
        : places_(tape.places.data()), alphas_(tape.alphas.data()), end_(tape.ends.data()) {}

    /// Calls `visit(place, alpha)` for each vector of the next run.
    template <typename Visit>
    HWY_INLINE void forEachOfRun(Visit visit) {
        std::size_t next = next_;
        for (next_ = *end_++; next < next_; ++next)
            visit(places_[next], hn::LoadU(kFloats, alphas_ + next * hn::Lanes(kFloats)));
    }

private:
    const Tape::Place* places_;
    const float* alphas_;
    const std::uint32_t* end_;
    std::size_t next_ = 0;
};

/// Lets `alpha` of the light that reaches a tile's pixels stop there, and returns how much that is.
HWY_INLINE Floats absorb(PixelTile& tile, std::size_t pixel, Floats alpha) {
    const Floats through = load(tile.transmittance, pixel);
    const Floats weight = alpha * through;
    store(hn::Max(through - weight, all(kLeastTransmittance)), tile.transmittance, pixel);
    return weight;
}

HWY_INLINE std::array<Floats, 3> colourOf(const Colours& colours, std::size_t i) {
    return {all(colours[0][i]), all(colours[1][i]), all(colours[2][i])};
}

HWY_INLINE void clear(std::span<PixelTile> tiles) {
    for (PixelTile& tile : tiles) {
        for (std::size_t pixel = 0; pixel < PixelTile::kPixels; pixel += hn::Lanes(kFloats)) {
            for (Column& channel : tile.colour)
                store(all(0), channel, pixel);
            store(all(1), tile.transmittance, pixel);
        }
    }
}

HWY_INLINE void blendBehind(PixelTile& tile, std::size_t pixel, const std::array<Floats, 3>& colour,
                            Floats alpha) {
    const Floats weight = absorb(tile, pixel, alpha);
    for (int c = 0; c < 3; ++c)
        store(load(tile.colour[c], pixel) + weight * colour[c], tile.colour[c], pixel);
}

/// Leaves the transmittance alone, which is the same from both sides. Colours are lifted a little, or one
/// that black splats cover would become subnormal.
HWY_INLINE void blendInFront(PixelTile& tile, std::size_t pixel, const std::array<Floats, 3>& colour,
                             Floats alpha) {
    for (int c = 0; c < 3; ++c) {
        const Floats behind = load(tile.colour[c], pixel);
        store(behind + alpha * (colour[c] + all(kLeastTransmittance) - behind), tile.colour[c], pixel);
    }
}

HWY_INLINE float total(const Column& values) {
    constexpr hn::CappedTag<float, 4> kFour;
    std::array<float, 4> sums;
    for (std::size_t i = 0; i < 4; i += hn::Lanes(kFour)) {
        const auto part = [&](std::size_t first) HWY_ATTR { return hn::Load(kFour, &values[first + i]); };
        hn::StoreU((part(0) + part(4)) + (part(8) + part(12)), kFour, &sums[i]);
    }
    return (sums[0] + sums[2]) + (sums[1] + sums[3]);
}

/// Leaves the loss's derivatives by the colours in `target`. In `drawn` the first channel becomes what the
/// whole pixel adds to the loss, to first order, and the light starts afresh.
HWY_INLINE void compare(PixelTile& drawn, PixelTile& target) {
    for (std::size_t pixel = 0; pixel < PixelTile::kPixels; pixel += hn::Lanes(kFloats)) {
        const Floats through = load(drawn.transmittance, pixel);
        const Floats leak = through - load(target.transmittance, pixel);
        Floats worth = all(kLossOfTransmittance) * leak * through;
        for (int c = 0; c < 3; ++c) {
            const Floats colour = load(drawn.colour[c], pixel);
            const Floats error = colour - load(target.colour[c], pixel) + all(kLossBackground) * leak;
            store(error, target.colour[c], pixel);
            worth += error * (colour + all(kLossBackground) * through);
        }
        store(worth, drawn.colour[0], pixel);
        store(all(1), drawn.transmittance, pixel);
    }
}

/// Sums the derivative by log alpha over a stamp's pixels, with its moments, in the places of `gradients`.
HWY_INLINE void sumMoments(const Stamps& stamps, std::size_t i, Replay& replay, PixelTile* remaining,
                           const PixelTile* errors, Footprints& gradients) {
    const std::array colour = colourOf(stamps.colour, i);
    alignas(64) std::array<Column, 9> byPixel;
    for (std::size_t pixel = 0; pixel < PixelTile::kPixels; pixel += hn::Lanes(kFloats)) {
        std::array<Floats, 9> sums{};
        sums.fill(all(0));
        replay.forEachOfRun([&](const Tape::Place& place, Floats alpha) HWY_ATTR {
            const int tile = place.tile;
            const Floats dx = load(kPixelX, pixel) + all(place.x), dy = load(kPixelY, pixel) + all(place.y);
            const Floats weight = absorb(remaining[tile], pixel, alpha);
            Floats own = all(0);
            for (int c = 0; c < 3; ++c) {
                const Floats byColour = weight * load(errors[tile].colour[c], pixel);
                sums[6 + c] += byColour;
                own += byColour * colour[c];
            }
            const Floats behind = load(remaining[tile].colour[0], pixel) - own;
            store(behind, remaining[tile].colour[0], pixel);
            // No small change of a splat moves the alpha of its solid core.
            const Floats byLogAlpha =
                hn::IfThenElseZero(alpha < all(kMostAlpha), own - behind * alpha / (all(1) - alpha));
            const Floats timesDx = byLogAlpha * dx, timesDy = byLogAlpha * dy;
            sums[0] += byLogAlpha;
            sums[1] += timesDx;
            sums[2] += timesDy;
            sums[3] += timesDx * dx;
            sums[4] += timesDx * dy;
            sums[5] += timesDy * dy;
        });
        for (std::size_t k = 0; k < sums.size(); ++k)
            store(sums[k], byPixel[k], pixel);
    }
    const float a = stamps.xx[i], b = stamps.xy[i], c = stamps.yy[i];
    const float x = total(byPixel[1]), y = total(byPixel[2]);
    const float xx = total(byPixel[3]), xy = total(byPixel[4]), yy = total(byPixel[5]);
    gradients.opacity[i] = total(byPixel[0]);
    gradients.x[i] = a * x + b * y;
    gradients.y[i] = b * x + c * y;
    gradients.xx[i] = (a * a * xx + 2 * a * b * xy + b * b * yy) / 2;
    gradients.xy[i] = a * b * xx + (a * c + b * b) * xy + b * c * yy;
    gradients.yy[i] = (b * b * xx + 2 * b * c * xy + c * c * yy) / 2;
    for (int channel = 0; channel < 3; ++channel)
        gradients.colour[channel][i] = total(byPixel[6 + channel]);
}

/// `remaining` holds the colour that is still to come, background included, and `whole` the finished picture.
HWY_INLINE float sensitivityOf(const Stamps& stamps, std::size_t i, Replay& replay, PixelTile* remaining,
                               const PixelTile* whole) {
    const std::array colour = colourOf(stamps.colour, i);
    alignas(64) Column byPixel;
    for (std::size_t pixel = 0; pixel < PixelTile::kPixels; pixel += hn::Lanes(kFloats)) {
        Floats sum = all(0);
        replay.forEachOfRun([&](const Tape::Place& place, Floats alpha) HWY_ATTR {
            const int tile = place.tile;
            const Floats weight = absorb(remaining[tile], pixel, alpha);
            const Floats hiding = alpha / (all(1) - alpha);
            const Floats leak = hiding * load(whole[tile].transmittance, pixel);
            sum += all(kLossOfTransmittance) * leak * leak;
            for (int c = 0; c < 3; ++c) {
                const Floats behind = load(remaining[tile].colour[c], pixel) - weight * colour[c];
                store(behind, remaining[tile].colour[c], pixel);
                const Floats change = weight * colour[c] - hiding * behind;
                sum += change * change;
            }
        });
        store(sum, byPixel, pixel);
    }
    return total(byPixel);
}

} // namespace

/// Lists the stamps that touch the window, keyed by depth, and returns how many they are.
std::size_t prepare(std::span<const Footprints> footprints, const Window& window, Stamps* stamps,
                    std::uint64_t* order) {
    std::size_t count = 0;
    for (std::size_t batch = 0; batch < footprints.size(); ++batch) {
        Stamps& s = stamps[batch];
        const auto depths = prepareStamps(footprints[batch], window, s);
        for (std::size_t i = 0; i < kBatchLanes; ++i) {
            order[count] = keyed(depths[i], batch * kBatchLanes + i);
            count += std::min(s.right[i] - s.left[i], s.bottom[i] - s.top[i]) > 0 ? 1 : 0;
        }
    }
    return count;
}

/// Blends front to back, and keeps the alphas in `tape`.
void blend(const Stamps* stamps, std::span<const std::uint64_t> order, int tilesAcross,
           std::span<PixelTile> tiles, Tape& tape) {
    clear(tiles);
    const std::size_t parts = PixelTile::kPixels / hn::Lanes(kFloats);
    tape.ends.resize(order.size() * parts);
    std::uint32_t* end = tape.ends.data();
    std::size_t taped = 0;
    for (const std::uint64_t entry : order) {
        const Stamps& batch = stamps[valueOf(entry) / kBatchLanes];
        const std::size_t i = valueOf(entry) % kBatchLanes;
        const std::array colour = colourOf(batch.colour, i);
        if (const std::size_t most = taped + parts * tiles.size(); most > tape.places.size()) {
            tape.places.resize(most + most / 4);
            tape.alphas.resize(tape.places.size() * hn::Lanes(kFloats));
        }
        Tape::Place* const places = tape.places.data();
        float* const alphas = tape.alphas.data();
        for (std::size_t pixel = 0; pixel < PixelTile::kPixels; pixel += hn::Lanes(kFloats)) {
            forEachTile(batch, i, pixel, tilesAcross,
                        [&](const Tape::Place& place, Floats alpha, bool isMet) HWY_ATTR {
                            blendBehind(tiles[place.tile], pixel, colour, alpha);
                            places[taped] = place;
                            hn::StoreU(alpha, kFloats, alphas + taped * hn::Lanes(kFloats));
                            taped += isMet ? 1 : 0;
                        });
            *end++ = static_cast<std::uint32_t>(taped);
        }
    }
}

void blendBothSides(const Stamps* stamps, const Colours* oppositeColours,
                    std::span<const std::uint64_t> order, int tilesAcross, std::span<PixelTile> tiles,
                    std::span<PixelTile> opposite) {
    clear(tiles);
    clear(opposite);
    for (const std::uint64_t entry : order) {
        const std::size_t batch = valueOf(entry) / kBatchLanes, i = valueOf(entry) % kBatchLanes;
        const std::array colour = colourOf(stamps[batch].colour, i);
        const std::array oppositeColour = colourOf(oppositeColours[batch], i);
        for (std::size_t pixel = 0; pixel < PixelTile::kPixels; pixel += hn::Lanes(kFloats)) {
            forEachTile(stamps[batch], i, pixel, tilesAcross,
                        [&](const Tape::Place& place, Floats alpha, bool) HWY_ATTR {
                            blendBehind(tiles[place.tile], pixel, colour, alpha);
                            blendInFront(opposite[place.tile], pixel, oppositeColour, alpha);
                        });
        }
    }
    for (std::size_t tile = 0; tile < tiles.size(); ++tile)
        opposite[tile].transmittance = tiles[tile].transmittance;
}

void unblend(const Stamps* stamps, std::span<const std::uint64_t> order, const Tape& tape,
             std::span<PixelTile> drawn, PixelTile* target, Footprints* gradients) {
    for (std::size_t i = 0; i < drawn.size(); ++i)
        compare(drawn[i], target[i]);
    Replay replay(tape);
    for (const std::uint64_t entry : order) {
        const std::size_t batch = valueOf(entry) / kBatchLanes;
        sumMoments(stamps[batch], valueOf(entry) % kBatchLanes, replay, drawn.data(), target,
                   gradients[batch]);
    }
}

void sumSensitivities(const Stamps* stamps, std::span<const std::uint64_t> order, const Tape& tape,
                      std::span<PixelTile> drawn, const PixelTile* whole, Column* sums) {
    for (std::size_t i = 0; i < drawn.size(); ++i) {
        drawn[i].transmittance.fill(1);
        for (Column& channel : drawn[i].colour)
            for (std::size_t pixel = 0; pixel < PixelTile::kPixels; ++pixel)
                channel[pixel] += kLossBackground * whole[i].transmittance[pixel];
    }
    Replay replay(tape);
    for (const std::uint64_t entry : order) {
        const std::size_t batch = valueOf(entry) / kBatchLanes, lane = valueOf(entry) % kBatchLanes;
        sums[batch][lane] += sensitivityOf(stamps[batch], lane, replay, drawn.data(), whole);
    }
}

} // namespace stipple::inline cooking::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace stipple::inline cooking {

HWY_EXPORT(prepare);
HWY_EXPORT(blend);
HWY_EXPORT(blendBothSides);
HWY_EXPORT(unblend);
HWY_EXPORT(sumSensitivities);

void Picture::start(std::span<const Footprints> footprints, const Window& window) {
    tilesAcross_ = window.tilesAcross;
    tiles_.resize(window.tilesAcross * window.tilesDown);
    stamps_.resize(footprints.size());
    order_.resize(footprints.size() * kBatchLanes);
    order_.resize(HWY_DYNAMIC_DISPATCH(prepare)(footprints, window, stamps_.data(), order_.data()));
    sortByKey(order_, spare_, 16);
}

void Picture::draw(std::span<const Footprints> footprints, const Window& window) {
    start(footprints, window);
    HWY_DYNAMIC_DISPATCH(blend)(stamps_.data(), order_, tilesAcross_, tiles_, tape_);
}

void Picture::drawBothSides(std::span<const Footprints> footprints, const Window& window,
                            std::span<const Colours> oppositeColours, Picture& opposite) {
    start(footprints, window);
    opposite.tiles_.resize(tiles_.size());
    HWY_DYNAMIC_DISPATCH(blendBothSides)(stamps_.data(), oppositeColours.data(), order_, tilesAcross_, tiles_,
                                         opposite.tiles_);
}

void Picture::differentiate(Picture& target, std::span<Footprints> gradients) {
    std::ranges::fill(gradients, Footprints{});
    HWY_DYNAMIC_DISPATCH(unblend)(stamps_.data(), order_, tape_, tiles_, target.tiles_.data(),
                                  gradients.data());
}

void Picture::addSensitivities(std::span<Column> sums) {
    const std::vector<PixelTile> whole = tiles_;
    HWY_DYNAMIC_DISPATCH(sumSensitivities)(stamps_.data(), order_, tape_, tiles_, whole.data(), sums.data());
}

} // namespace stipple::inline cooking
#endif
