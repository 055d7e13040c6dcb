#pragma once

#include <stipple/first_view.hpp>
#include <stipple/geometry.hpp>
#include <stipple/job.hpp>
#include <stipple/splats.hpp>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

// A source is the path of a splat file, of a folder that holds a meta.json or lod-meta.json, or of a scene
// file. A folder of numbered files, or a pattern such as frame_%04d.ply, is a sequence. Content decides the
// format. Any bytes are safe to pass: bad ones throw stipple::Error.

namespace stipple {

/// An SPZ file's axes are right/up/back as its specification says, or a PLY's right/down/front.
enum class SpzFrame { rub, rdf };

struct ReadOptions {
    /// This level of a layered source is read; 0 is the finest.
    int level = 0;

    /// Higher SH bands are not read.
    int maxShDegree = kMaxShDegree;

    /// An SPZ file that does not name its own axes is read with these. If this is not set they are taken to
    /// be `rub`, with a warning for other tools' files, since those come in both frames.
    std::optional<SpzFrame> spzFrame;

    /// Whether the environment of a Streamed SOG or a .stipple, such as a sky, is read along with its scene.
    bool environment = true;

    /// Whether readSplats() fills in Splats::columns. A conversion keeps them wherever its output can.
    bool columns = false;

    /// If a source without levels of detail, such as a PLY, has more splats than this, a Scene builds them,
    /// so that views can draw it within their budget. The result is a `.stipple` in the cache folder, which
    /// later loads reuse. A source that would not fit in memory gets one in any case.
    std::optional<std::uint64_t> buildLevelsAbove;

    /// Reads only this moment of a clip, in seconds, as a still. One outside the clip gives its nearer end.
    std::optional<double> time;

    /// A sequence plays this many frames a second.
    double sourceFps = 30;

    /// A clip whose file has a clock from 0 to 1 lasts this many seconds. If it is not set it is taken to be
    /// 1, with a warning.
    std::optional<double> duration;

    /// The source's positions are taken to be in this coordinate system, such as "EPSG:32633", in place of
    /// the one that it states. A source that has a place, such as a tileset, keeps that.
    std::string crs;
};

struct SourceInfo {
    /// The format is "ply", "compressed-ply", "spz", "sog", "streamed-sog", "stipple", "sequence", "scene"
    /// and so on.
    std::string format;

    /// Each level stores this many splats, finest first. The list is never empty.
    std::vector<std::uint64_t> levels;

    int shDegree = 0;
    SplatModel model = SplatModel::standard;

    /// The box holds the splats' centres. For a mesh file, which has no splats, it holds the meshes.
    Bounds bounds;

    /// The up vector points to the sky, in the axes of the splats as read, if the file says. Some files are
    /// right about the axis and wrong about its sign.
    std::optional<Vec3> up;

    /// The environment has this many splats, which belong to no level and lie outside `bounds`.
    std::uint64_t environmentSplats = 0;

    /// This box holds the centres of all but the strays and a far background.
    Bounds bulk;

    /// Scene::firstView() gives this view by default. A mesh file has none.
    std::optional<FirstView> firstView;

    /// The size counts the source itself, and the files that it names if they are on this machine.
    std::uint64_t bytes = 0;

    /// The clip is set if the source changes with time. The counts and boxes are then those of all its
    /// moments.
    std::optional<Clip> clip;

    /// The georeference is empty unless the source, or ReadOptions::crs, says where on the Earth it lies.
    Georeference georeference;
};

struct InspectOptions {
    ReadOptions read;

    /// Reads every byte of every level and checks every checksum. Signs of damage that would otherwise be
    /// warnings are then errors, and so is a source with nothing to see.
    bool verify = false;
};

/// Describes a source, in bounded memory.
SourceInfo inspect(const std::string& source, const InspectOptions& options = {},
                   const JobControl& control = {});

/// Reads a whole source into memory, with its exposure baked in. Unusable splats are dropped and counted in a
/// warning.
Splats readSplats(const std::string& source, const ReadOptions& options = {}, const JobControl& control = {});

} // namespace stipple
