#pragma once

#include <stipple/scene.hpp>

namespace stipple::viewer {

/// Says which half of a twin is drawn.
enum class TwinShow { byDistance, mesh, splats, both };

/// A piece is one of the scene's entities.
struct Piece : Listing::Part {
    std::uint64_t splats = 0;
    std::uint64_t triangles = 0;

    /// The splats of an uncut piece are drawn whole under any budget.
    bool isUncut = false;

    /// A piece has a clip if its splats change with time.
    std::optional<Clip> clip;

    /// Only a twin has a link. The link's alignment is always set, and is the one that is edited.
    std::optional<SplatLink> link;
    TwinShow shows = TwinShow::byDistance;

    /// The alignment is unsaved if the piece's `.untold` holds another one.
    bool isAlignmentUnsaved = false;
};

/// A placing is a transform in the numbers that people type.
struct Placing {
    /// Returns nothing if the transform shears.
    static std::optional<Placing> of(const Transform& transform);

    Transform toTransform() const;

    Vec3 translation{};

    /// The rotation is about x, then y, then z.
    Vec3 degrees{};
    Vec3 scale{1, 1, 1};
};

/// An item is an entity as a scene file lists it.
struct Item {
    std::string label() const;

    /// Returns the clip of the first piece that has one.
    std::optional<Clip> clip() const;

    SceneFileEntity listed;
    std::optional<Placing> placing;
    bool isVisible = true;

    /// The item came from this source of the document, and has this index in it.
    std::size_t source = 0;
    std::size_t index = 0;

    /// An item is loaded while its pieces are in the scene.
    bool isLoaded = true;
    std::vector<Piece> pieces;
};

/// Describes a source that has just been added to a scene.
struct LoadedSource {
    /// A clip keeps the rate or length that `read` gave it, so that a scene file opens it as it is now.
    static LoadedSource of(const Scene& scene, Listing listing, const ReadOptions& read);

    /// The file's entities are in `items`, and not here.
    SceneFile file;
    std::vector<Item> items;
};

/// The document is what is open, with its edits. It outlives a scene, and can be loaded into another.
class Document {
public:
    /// The first time, the source's items are appended. After that they are matched with those that are here,
    /// and the ones that have been removed since are returned.
    std::vector<Item> adopt(std::size_t source, LoadedSource loaded);

    /// Takes these earlier items in place of its own, and returns those that it had beyond them. One that it
    /// no longer has comes back as not loaded.
    std::vector<Item> restore(std::vector<Item> earlier);

    SceneFile sceneFile() const;

    /// Returns true if `file` has replaced one of the sources. All the items then come from that source.
    bool noteSavedAs(const std::string& file);

    /// Returns the scene file that the document was saved as, else its first source if that is a scene file
    /// on this machine, else a new name.
    std::string scenePath() const;

    /// Returns what the names of files that are made from it begin with.
    std::string stem() const;

    /// The title is empty if nothing is open.
    std::string title() const;

    /// Returns the last source's folder with a slash at its end, or an empty string if that source is a URL.
    std::string folder() const;

    bool hasUnsavedAlignment() const;

    /// Counts the splats of the visible items that no budget can cut.
    std::uint64_t uncutSplats() const;

    struct Source {
        std::string location;
        bool isAdopted = false;

        /// A source is merged once its items have been saved into another of the sources.
        bool isMerged = false;
    };

    std::vector<Source> sources;
    std::vector<Item> items;

    /// Only edits since the document was opened or saved as a scene file count.
    bool isEdited = false;
    std::string savedAs;

private:
    SceneFile file_;
};

/// Returns the short name by which people know a source. A URL's password and query are left out.
std::string nameOf(std::string source);

} // namespace stipple::viewer
