#pragma once

#include <string>
#include <vector>

// These functions say what is already there, where an output is to go. Any file is safe to ask about, and
// none of them throws for a missing or damaged one.

namespace stipple::inline formats {

/// This says what a file holds, going by its bytes.
enum class Content { text, json, picture, film, cameras, scene, untold, splats, unknown };

enum class Maker {
    stipple,
    other,
    unsaid, ///< The format has no room to say.
};

struct EarlierFile {
    /// An empty file counts as text, and a glTF file as splats even if it has only meshes.
    Content content = Content::unknown;

    /// Only splats, pictures and films have a maker. Any PNG counts as Stipple's, since cameras do not write
    /// that format.
    Maker maker = Maker::other;
};

EarlierFile examine(const std::string& path);

/// Returns the other files of the set that `output` names: the images of a meta.json, the files in the level
/// and environment folders of a lod-meta.json, the tiles of a tileset.json, or the tiers of one cook to
/// NAME.untoldgs.
std::vector<std::string> partsOf(const std::string& output);

} // namespace stipple::inline formats
