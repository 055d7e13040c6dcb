#pragma once

#include <stipple/geometry.hpp>
#include <stipple/job.hpp>
#include <stipple/read.hpp>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace stipple {

/// The steps run in the order of these members.
struct ConvertOptions {
    /// `spzFrame` is also the frame in which SPZ is written.
    ReadOptions read;

    /// The transform is baked into the splats, SH included.
    Transform transform;

    /// Keeps the splats whose transformed centres lie in this box.
    std::optional<Bounds> crop;

    /// Splats outside `cropSphere` are dropped next, and then those inside any cut box or cut sphere.
    std::optional<Sphere> cropSphere;
    std::vector<Bounds> cutBoxes;
    std::vector<Sphere> cutSpheres;

    /// Drops fainter splats.
    float minOpacity = 0;

    /// Drops the splats whose greatest standard deviation is larger.
    std::optional<double> maxSize;

    /// Keeps the splats that meet all of these, such as "label != 3". docs/cleaning.md lists the columns.
    std::vector<std::string> conditions;

    /// Drops floaters, haze and far islands.
    bool clean = false;

    /// Writes the splats that `clean` would drop, and none of the others.
    bool keepsOnlyFloaters = false;

    /// The direction of the sky and the start camera are given in the sources' own coordinates. The output
    /// keeps them if it can.
    std::optional<Vec3> up;
    std::optional<StartCamera> start;

    /// Turns the capture about its origin, so that it stands upright by the output format's convention.
    bool upright = false;

    /// Merges the splats down to this many, or to this share of them, above 0 and up to 1. Set one at most.
    std::optional<std::uint64_t> decimateCount;
    std::optional<double> decimateFraction;

    /// A Streamed SOG gets this many levels of detail, and a .untoldgs this many tiers. 0 leaves the choice
    /// to the format. A .stipple always has all of its levels.
    int lodLevels = 0;

    /// The effort says how hard to merge for decimation and levels, from 0 to 2. Each step down is several
    /// times quicker and gives a worse picture.
    int effort = 2;

    /// SPZ is written as version 3 (gzip, which older viewers need) or 4 (Zstandard).
    int spzVersion = 4;

    /// SOG is written as version 2, or as 3, which keeps opacity above 1 but which many viewers refuse.
    int sogVersion = 2;

    /// Work beyond this many bytes of host memory spills to the output's disk; 0 is half of what is free. The
    /// output does not depend on it.
    std::uint64_t memory = 0;

    /// Replaces files even if they are protected: see output.hpp.
    bool overwrite = false;

    /// This source, such as a sky, takes the place of the sources' own environment. A Streamed SOG and a
    /// .stipple keep it apart. Any other output holds it as ordinary splats.
    std::string environment;

    /// Goes on with a warning where the output would be visibly wrong, instead of throwing ErrorKind::loss.
    bool allowLoss = false;

    /// A sequence is written with this many frames a second. By default it has the clip's own rate.
    std::optional<double> fps;

    /// Whether the tiles of a tileset.json are plain glTF, which three.js reads, and not SPZ, which CesiumJS
    /// needs.
    bool plainTiles = false;

    /// Stands the capture upright and puts its zero here. Its units are taken for metres.
    std::optional<Place> place;

    /// With a place, the upright capture's z points this many degrees clockwise from north.
    double heading = 0;

    /// Reprojects a georeferenced capture into this system. "local" gives metres around a place within it.
    /// This and `place` come just before the decimation.
    std::string toCrs;
};

struct ConvertReport {
    std::uint64_t splatsRead = 0;

    /// Only the finest level is counted.
    std::uint64_t splatsWritten = 0;

    /// The path names the output, or the finest of the tiers that are named after it.
    std::string path;

    /// The frame count is 0 unless a sequence was written. The counts are then those of all its frames.
    std::uint64_t frames = 0;

    /// This is set if a clip was written as one file.
    std::optional<Clip> clip;
};

/// Merges `sources` and writes the format that `output` names: .stipple, .ply, .compressed.ply, .spz, .sog,
/// meta.json, lod-meta.json, tileset.json, .untoldgs, .splat or .glb. The output is replaced whole or not at
/// all, and may be a source. It is an error if no splat is left to write.
///
/// A .stipple holds any clip, and a .ply one of moving splats. A name with a number's place in it, such as
/// out_%04d.sog, gets a file for each frame. Any other output needs ReadOptions::time to choose a moment.
ConvertReport convert(const std::vector<std::string>& sources, const std::string& output,
                      const ConvertOptions& options = {}, const JobControl& control = {});

/// Writes splats from memory, as convert() writes sources. Unusable ones are dropped and counted in a
/// warning.
ConvertReport writeSplats(const Splats& splats, const std::string& output, const ConvertOptions& options = {},
                          const JobControl& control = {});

} // namespace stipple
