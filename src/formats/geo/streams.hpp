#pragma once

#include "formats/splat_reader.hpp"

// These functions apply georeferences to streams of splats.

namespace stipple::inline formats {

/// Gives a capture the system that the caller names, if any, and the up that its system implies.
void applyCrs(const std::string& crs, Capture& capture);

/// Takes a system that stands among the free text for the capture's own, unless it has one.
void adoptStatedCrs(Capture& capture);

/// Returns a point with whole coordinates amid the first splats. The stream still gives all of them.
Vec3 centreOf(std::unique_ptr<SplatReader>& reader);

/// Returns the same splats, on the same spots of the Earth, under another georeference. Each centre is
/// reprojected exactly. The stream must have a georeference.
std::unique_ptr<SplatReader> reprojected(std::unique_ptr<SplatReader> reader, const Georeference& to,
                                         const Job& job);

/// Warns if a step has cost a capture its georeference. `cause` is the subject of the message.
void warnIfUnplaced(const Georeference& before, const Capture& after, std::string_view cause, const Job& job);

} // namespace stipple::inline formats
