#include "viewer/model/measured_point.hpp"

#include <stipple/error.hpp>
#include <stipple/text.hpp>

#include <fmt/ranges.h>

namespace stipple::viewer {
namespace {

std::string numbersOf(const Vec3& point) {
    return fmt::format("{:.4f}", fmt::join(point, ","));
}

std::string captionOf(const std::string& crs) {
    const CrsInfo info = describeCrs(crs);
    return printable(
        fmt::format("{}, above {}", info.name,
                    info.verticalDatum.empty() ? "the ellipsoid" : "the sea (" + info.verticalDatum + ")"));
}

} // namespace

MeasuredPoint MeasuredPoint::at(const Vec3& position, const Georeference& georeference) {
    MeasuredPoint point{position,
                        {{numbersOf(position), georeference.place ? "Metres east, down and north" : ""}}};
    if (georeference.empty())
        return point;
    try {
        if (!georeference.place)
            point.readings[0].caption = captionOf(georeference.crs);
        const Place place = placeAt(georeference, position);
        point.readings.push_back(
            {fmt::format("{:.8f},{:.8f},{:.3f}", place.latitude, place.longitude, place.height),
             "Latitude, longitude, metres above the ellipsoid"});
        if (georeference.place && !georeference.crs.empty())
            point.readings.push_back({numbersOf(coordinatesAt(georeference, position, georeference.crs)),
                                      captionOf(georeference.crs)});
    } catch (const Error& error) {
        // The readings that need no PROJ, or no grid, still stand.
        point.readings.push_back({"", error.what()});
    }
    return point;
}

} // namespace stipple::viewer
