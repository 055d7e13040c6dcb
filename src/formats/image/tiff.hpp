#pragma once

#include "io/temp_file.hpp"

#include <array>
#include <memory>
#include <optional>

namespace stipple::inline formats {

struct TiffLayout {
    /// A pixel has four bytes either way.
    enum Samples { rgba, depth };

    /// A placement makes the file a GeoTIFF.
    struct Placement {
        /// These are the easting and northing of the top left corner.
        std::array<double, 2> corner;

        /// The easting and northing grow by this much from one pixel to the next along a row, and down a
        /// column.
        std::array<double, 2> across;
        std::array<double, 2> down;

        /// The projected system has this EPSG code, which is 0 if there is no system.
        std::uint16_t code = 0;
    };

    int width = 0;
    int height = 0;
    Samples samples = rgba;
    std::optional<Placement> placement;
};

/// Writes a tiled TIFF of any size, piece by piece. Throws ErrorKind::unsupported in a build without libtiff.
class TiffWriter {
public:
    static constexpr int kTileSide = 256;

    TiffWriter(TempFile& file, const TiffLayout& layout);
    ~TiffWriter();

    /// Each side of the rectangle lies on a multiple of kTileSide, or on the picture's edge.
    void add(int left, int top, int width, int height, ByteView pixels);

    void finish();

private:
    struct State;

    std::unique_ptr<State> state_;
};

} // namespace stipple::inline formats
