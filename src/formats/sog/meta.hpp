#pragma once

#include "formats/json.hpp"
#include "formats/splat_reader.hpp"

namespace stipple::inline formats {

/// Holds a SOG's meta.json, with every version's quantisation brought to one form.
struct SogMeta {
    /// A codebook says what each value of a byte stands for.
    using Codebook = std::array<float, 256>;

    /// These constants are indices into `images`.
    static constexpr std::size_t kMeansLow = 0, kMeansHigh = 1, kScales = 2, kRotations = 3, kColours = 4,
                                 kPalette = 5, kLabels = 6;

    int version = 0;
    StreamHeader header;

    /// The last two images are there only if the header has SH.
    std::vector<std::string> images;

    Vec3 logMin{};
    Vec3 logMax{};
    std::array<Codebook, 3> logScale{};
    std::array<Codebook, 3> dc{};
    Codebook opacity{};
    Codebook sh{};

    /// A splat whose label is this count or more has no SH.
    std::uint64_t paletteCount = 0;
};

/// `json` is the content of `source`. No image is opened unless it alone tells the SH degree.
SogMeta parseSogMeta(const Json& json, const ByteSource& source);

/// Sets what the "comments" and "model" of a SOG or Streamed SOG say.
void parseSogDescription(const Json& json, Capture& capture);

} // namespace stipple::inline formats
