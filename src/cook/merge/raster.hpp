#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

// This small differentiable rasteriser compares merged splats with their originals.

namespace stipple::inline cooking {

/// Splats go in batches, with a column for each value, so that plain loops over them vectorise.
inline constexpr std::size_t kBatchLanes = 16;
using Column = std::array<float, kBatchLanes>;
using Colours = std::array<Column, 3>;

/// Footprints are projected splats, in pixels, or the derivatives of a loss by their values. Spare lanes have
/// opacity 0.
struct alignas(64) Footprints {
    Column x, y;
    Column depth;      ///< Depths are told apart to 1/64 of a pixel, within 512 of zero.
    Column xx, xy, yy; ///< The covariance.
    Column opacity;
    Colours colour;
};

/// A tile is four by four pixels, row by row.
struct alignas(64) PixelTile {
    static constexpr int kSide = 4;
    static constexpr std::size_t kPixels = 16;

    std::array<std::array<float, kPixels>, 3> colour; ///< Premultiplied.
    std::array<float, kPixels> transmittance;
};

/// The first pixel is sampled at (left, top).
struct Window {
    float left = 0, top = 0;
    int tilesAcross = 0, tilesDown = 0;
};

/// Stamps are footprints made ready for the inner loops.
struct alignas(64) Stamps {
    Column x, y;       ///< From the window's corner.
    Column xx, xy, yy; ///< The inverse covariance.
    Column opacity;
    Column squaredReach; ///< In standard deviations.
    Colours colour;
    std::array<std::int32_t, kBatchLanes> left, right, top, bottom; ///< In pixels; far ends are excluded.
};

/// A tape keeps the alphas of a drawing for its derivatives, in the order in which they were blended. It
/// leaves out the vectors of pixels that a stamp missed, which are a quarter of those within its box.
struct Tape {
    /// A vector's tile has its first pixel at (x, y) from the stamp's centre.
    struct Place {
        std::int32_t tile;
        float x, y;
    };

    std::vector<Place> places;
    std::vector<float> alphas;

    /// Each stamp has a run of vectors for each vector of a tile, which ends here.
    std::vector<std::uint32_t> ends;
};

/// Between two pictures, the loss is half the sum over all pixels of the squared differences of each channel,
/// seen against this grey, plus this multiple of the squared difference of transmittance.
inline constexpr float kLossBackground = 0.2F;
inline constexpr float kLossOfTransmittance = 0.1F;

/// A splat adds nothing where its alpha would be lower than about this.
inline constexpr float kLeastAlpha = 1.0F / 128;

class Picture {
public:
    /// Blends front to back. differentiate() and addSensitivities() need a picture drawn this way.
    void draw(std::span<const Footprints> footprints, const Window& window);

    /// Also blends back to front into `opposite`, with the colours that the splats have from that side. The
    /// two pictures share every alpha, so the second costs little. It can serve only as a target.
    void drawBothSides(std::span<const Footprints> footprints, const Window& window,
                       std::span<const Colours> oppositeColours, Picture& opposite);

    std::span<const PixelTile> tiles() const { return tiles_; }

    /// Computes the derivatives, by the footprints just drawn, of the loss against `target`, which has the
    /// same window. Those by depth are 0, and `opacity` gets those by its logarithm. Both pictures are
    /// spoilt.
    void differentiate(Picture& target, std::span<Footprints> gradients);

    /// For each of the footprints just drawn, adds to `sums` the second derivative of the loss by the
    /// logarithm of its opacity: how much the picture depends on it. The picture is spoilt.
    void addSensitivities(std::span<Column> sums);

private:
    /// Sizes the picture, and sorts the footprints that touch it.
    void start(std::span<const Footprints> footprints, const Window& window);

    int tilesAcross_ = 0;
    std::vector<Stamps> stamps_;
    std::vector<std::uint64_t> order_, spare_;
    Tape tape_;
    std::vector<PixelTile> tiles_;
};

} // namespace stipple::inline cooking
