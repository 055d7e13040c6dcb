#include "cook/edit/placing.hpp"

#include "cook/edit/upright.hpp"
#include "core/bake.hpp"
#include "core/fail.hpp"
#include "core/math.hpp"
#include "formats/geo/reprojection.hpp"
#include "formats/geo/streams.hpp"
#include "formats/splat_streams.hpp"

namespace stipple::inline cooking {
namespace {

constexpr std::string_view kLocal = "local";

/// Gives the stream a georeference and the usual up, which no estimate then overrules.
std::unique_ptr<SplatReader> upright(std::unique_ptr<SplatReader> reader, const Georeference& georeference) {
    StreamHeader header = reader->header();
    header.capture.up = kUsualUp;
    header.capture.view.isUpConfirmed = true;
    header.capture.georeference = georeference;
    return described(std::move(reader), header);
}

std::unique_ptr<SplatReader> putAtPlace(std::unique_ptr<SplatReader> reader, const ConvertOptions& options,
                                        const FormatLimits& limits, const Workspace& workspace,
                                        const Job& job) {
    const Capture capture = reader->header().capture;
    if (!capture.georeference.place && !capture.georeference.empty())
        fail(ErrorKind::invalidArgument,
             "--place is for a local capture, and this one has the coordinates of {:.80}; to move it, first "
             "convert it with --to-crs local",
             capture.georeference.crs);
    Transform levelling;
    if (capture.up) {
        if (!capture.view.isUpConfirmed)
            reader = withUpChecked(*reader, workspace, job);
        levelling = uprightTurn(reader->header().capture.up.value_or(kUsualUp));
    } else {
        // stoodUpright() turns about the capture's origin, but it is zero that must stay in place.
        Transform turn;
        reader = stoodUpright(*reader, kUsualUp, limits, turn, workspace, job);
        levelling.translation = toArray(-toGlm(turn.translation));
    }
    const Transform heading = Transform::compose({}, Quaternion::fromEulerDegrees({0, options.heading, 0}));
    return upright(transformed(std::move(reader), heading * levelling), {options.place});
}

/// A capture that has no place gets one amid its splats.
std::unique_ptr<SplatReader> aroundPlace(std::unique_ptr<SplatReader> reader, bool keepsCrs, const Job& job) {
    const Georeference from = reader->header().capture.georeference;
    Georeference to{from.place, keepsCrs ? from.crs : ""};
    if (!to.place) {
        to.place = placeAt({.crs = checkedCrs(from.crs)}, centreOf(reader));
        checkPlace(*to.place);
    }
    return reprojected(std::move(reader), to, job);
}

} // namespace

void checkPlacing(const ConvertOptions& options, const FormatLimits& limits, bool writesFrames) {
    if (options.place)
        checkPlace(*options.place);
    if (!std::isfinite(options.heading) || (options.heading != 0 && !options.place))
        fail(ErrorKind::invalidArgument, "a heading must be finite, and needs a place");
    if (options.place && !options.read.crs.empty())
        fail(ErrorKind::invalidArgument,
             "--place is for a local capture, and --crs for one that has coordinates; "
             "leave out one of them");
    if (!options.toCrs.empty() && options.toCrs != kLocal) {
        checkedCrs(options.toCrs);
        if (limits.isEastDownNorth || options.upright)
            fail(ErrorKind::invalidArgument,
                 "{} has axes of its own, so it cannot be in {:.80}; leave out --to-crs",
                 options.upright ? "an upright capture" : "this format", options.toCrs);
    }
    if (writesFrames && options.toCrs == kLocal)
        fail(ErrorKind::invalidArgument, "--to-crs local would give each frame a place of its own; convert "
                                         "the clip to a .stipple with it first");
    if (writesFrames && options.place && !options.up)
        fail(ErrorKind::invalidArgument, "--place could turn each frame in its own way; add --up");
}

std::unique_ptr<SplatReader> placed(std::unique_ptr<SplatReader> reader, const ConvertOptions& options,
                                    const FormatLimits& limits, const Workspace& workspace, const Job& job) {
    if (options.place)
        reader = putAtPlace(std::move(reader), options, limits, workspace, job);
    const Capture capture = reader->header().capture;
    const Georeference& georeference = capture.georeference;
    if (georeference.empty()) {
        if (!options.toCrs.empty())
            fail(ErrorKind::invalidArgument,
                 "--to-crs needs to know where the capture is; add --crs or --place");
        if (limits.isEastDownNorth && !capture.isPosed && originNear(capture.origin) != Vec3{})
            job.warn("the capture has large coordinates but names no system, so the tileset has no place on "
                     "the Earth; add --crs");
        if (limits.isEastDownNorth && capture.up && *capture.up != kUsualUp && !capture.isPosed)
            return upright(transformed(std::move(reader), uprightTurn(*capture.up)), {});
        return reader;
    }
    if (limits.isEastDownNorth || options.toCrs == kLocal)
        return aroundPlace(std::move(reader), options.toCrs != kLocal, job);
    if (!options.toCrs.empty())
        return reprojected(std::move(reader), {.crs = checkedCrs(options.toCrs)}, job);
    // A format that cannot name the system is better off with small numbers.
    if (georeference.place && !georeference.crs.empty() && limits.storesComments && !options.upright)
        return reprojected(std::move(reader), {.crs = georeference.crs}, job);
    return reader;
}

} // namespace stipple::inline cooking
