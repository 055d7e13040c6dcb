#pragma once

#include <stipple/georeference.hpp>

#include <vector>

namespace stipple::viewer {

struct MeasuredPoint {
    /// A reading is one way to say where the point is.
    struct Reading {
        std::string numbers;

        /// The caption says what the numbers are. Those of a scene without a georeference need none.
        std::string caption;
    };

    /// Reads the point in the scene's coordinates, and in those of the Earth if the georeference has any.
    static MeasuredPoint at(const Vec3& position, const Georeference& georeference);

    Vec3 position{};
    std::vector<Reading> readings;
};

} // namespace stipple::viewer
