#pragma once

#include "formats/ply/header.hpp"

// A motion dialect says what the properties of a PLY of moving splats mean. Each method names them, and
// counts time, in its own way.

namespace stipple::inline formats {

struct PlyMotionDialect {
    enum class Method { sogst, spacetime, superSplat, freeTime, ftgs, native4d, unity };

    /// A row is gathered into doubles, in these places. `kSpin` has the second rotor of a native 4D Gaussian.
    static constexpr std::size_t kTime = 0, kLifetime = 1, kVelocity = 2, kAcceleration = 5, kJerk = 8,
                                 kSpin = 11, kStart = 15, kEnd = 16;
    using Row = std::array<double, 17>;

    /// The places that no property fills have these values.
    static constexpr Row kBlankRow = [] {
        Row row{};
        row[kStart] = -Motion::kForever;
        row[kEnd] = Motion::kForever;
        return row;
    }();

    struct Field {
        std::size_t slot;
        std::size_t property;
    };

    Method method;

    /// The first field is the time.
    std::vector<Field> fields;

    MotionTerms terms;

    /// Returns the motion on the file's own clock, with a fade of at least `shortestFade`. A native 4D
    /// Gaussian also gets the shape of its cross-section.
    Motion motionOf(const Row& row, double shortestFade, Splat& splat) const;
};

/// The sogst dialect has no word for a splat that never fades, so it is written with a fade of this many
/// seconds.
inline constexpr float kEndlessFade = 1e9F;

inline constexpr std::array<std::string_view, 3> kAccelerationNames{"ax", "ay", "az"};

/// Our own files use these names for the terms which sogst lacks.
inline constexpr std::array<std::string_view, 3> kJerkNames{"jx", "jy", "jz"};
inline constexpr std::array<std::string_view, 4> kSpinNames{"spin_0", "spin_1", "spin_2", "spin_3"};
inline constexpr std::array<std::string_view, 2> kWindowNames{"t_start", "t_end"};

/// Returns nothing for still splats. Throws if a term lacks some of its properties.
std::optional<PlyMotionDialect> motionDialectOf(const PlyElement& vertex, const ByteSource& source);

/// For vertices of no known dialect, it returns a property which shows that they move all the same, or
/// nothing.
std::string_view signOfMotionIn(const PlyElement& vertex);

} // namespace stipple::inline formats
