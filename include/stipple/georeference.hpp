#pragma once

#include <stipple/geometry.hpp>

#include <optional>
#include <string>

// A georeference says where a capture lies on the Earth. docs/maps.md explains it.

namespace stipple {

/// A point by WGS 84, in degrees and in metres above the ellipsoid.
struct Place {
    double latitude = 0;
    double longitude = 0;
    double height = 0;

    bool operator==(const Place&) const = default;
};

struct Georeference {
    /// If a place is set, positions are metres from here, with x east, y down and z north.
    std::optional<Place> place;

    /// Without a place, positions are coordinates of this system, such as "EPSG:32633", with the easting
    /// first. With one, it is the system that the capture came in. It may be empty.
    std::string crs;

    bool empty() const { return !place && crs.empty(); }

    bool operator==(const Georeference&) const = default;
};

struct CrsInfo {
    std::string name;

    /// x and y are in this unit, such as "metre".
    std::string unit;

    /// The datum names the sea level from which heights count. It is empty if they count from the ellipsoid.
    std::string verticalDatum;
};

// A coordinate system is looked up in PROJ. These throw ErrorKind::unsupported if they need it and the build
// lacks it, or if a grid that they need is not installed.

CrsInfo describeCrs(const std::string& crs);

/// Returns where a position of a capture lies. The georeference must not be empty.
Place placeAt(const Georeference& georeference, const Vec3& position);

/// Returns where a position of a capture lies, as coordinates of `crs`.
Vec3 coordinatesAt(const Georeference& georeference, const Vec3& position, const std::string& crs);

} // namespace stipple
