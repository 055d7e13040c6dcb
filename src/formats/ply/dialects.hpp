#pragma once

#include "formats/ply/motion_dialects.hpp"

// A dialect says what the properties of a splat PLY mean. Trainers and editors name and encode them in many
// ways.

namespace stipple::inline formats {

/// Maps the properties of a row to the values of a splat.
struct PlyDialect {
    /// A row is gathered into floats: the members of Splat in order, the filter radius, then SH as in Splats.
    static constexpr std::size_t kPosition = 0, kScale = 3, kRotation = 6, kDc = 10, kOpacity = 13,
                                 kFilter = 14, kSh = 15;

    /// A field sets `row[slot] = value * scale + bias`, in doubles. The first three fields are the position.
    struct Field {
        std::size_t slot;
        std::size_t property;
        double scale = 1;
        double bias = 0;
    };

    PlyElement vertex;
    std::vector<Field> fields;

    /// These fields are added to their slots afterwards.
    std::vector<Field> addends;

    /// No field stands for these properties.
    std::vector<std::size_t> others;

    int shDegree = 0;
    bool opacityIsLogit = true;
    bool hasFilter = false;
    bool isFlat = false;

    /// The motion is set if the splats move or fade.
    std::optional<PlyMotionDialect> motion;

    /// The caveat says why the colours are only near to the trainer's, and is empty if they are the same.
    std::string_view colourCaveat;
};

/// Throws, saying what the file is, if its vertices are not Gaussian splats.
PlyDialect dialectOf(const PlyHeader& ply, const ByteSource& source, int maxShDegree);

} // namespace stipple::inline formats
