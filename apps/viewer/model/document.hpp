#pragma once

#include <stipple/scene.hpp>

namespace stipple::viewer {

/// Which half of a twin is drawn.
enum class TwinShow { byDistance, mesh, splats, both };

/// One of the scene's entities.
struct Piece : Listing::Part {
    std::uint64_t splats = 0;
    std::uint64_t triangles = 0;

    /// Whether its splats are drawn whole under any budget.
    bool isUncut = false;

    /// It is set if its splats change with time.
    std::optional<Clip> clip;

    /// Of a twin. Its alignment is always set, and is the one that is edited.
    std::optional<SplatLink> link;
    TwinShow shows = TwinShow::byDistance;

    /// Whether its `.untold` holds another alignment.
    bool isAlignmentUnsaved = false;
};

/// A transform in the numbers that people type.
struct Placing {
    /// Nothing if it shears.
    static std::optional<Placing> of(const Transform& transform);

    Transform toTransform() const;

    Vec3 translation{};

    /// About x, then y, then z.
    Vec3 degrees{};
    Vec3 scale{1, 1, 1};
};

/// An entity as a scene file lists it.
struct Item {
    std::string label() const;

    /// Returns that of its first piece that has one.
    std::optional<Clip> clip() const;

    SceneFileEntity listed;
    std::optional<Placing> placing;
    bool isVisible = true;

    /// Which of the document's sources it came from, and its place there.
    std::size_t source = 0;
    std::size_t index = 0;

    /// Whether its pieces are in the scene.
    bool isLoaded = true;
    std::vector<Piece> pieces;
};

/// A source as it has just been added to a scene.
struct LoadedSource {
    /// A clip keeps the rate or length that `read` gave it, so that a scene file opens it as it is now.
    static LoadedSource of(const Scene& scene, Listing listing, const ReadOptions& read);

    /// Without its entities.
    SceneFile file;
    std::vector<Item> items;
};

/// What is open, with its edits. It outlives a scene, and can be loaded into another.
class Document {
public:
    /// The first time, the source's items are appended. After that they are matched with those that are here,
    /// and the ones that have been removed since are returned.
    std::vector<Item> adopt(std::size_t source, LoadedSource loaded);

    /// Takes these earlier items in place of its own, and returns those that it had beyond them. One that it
    /// no longer has comes back as not loaded.
    std::vector<Item> restore(std::vector<Item> earlier);

    SceneFile sceneFile() const;

    /// If that has replaced one of the sources, all the items come from there now, and it returns true.
    bool noteSavedAs(const std::string& file);

    /// Where it came from if that is one scene file on this machine, or else a new name.
    std::string scenePath() const;

    /// Returns what the names of files that are made from it begin with.
    std::string stem() const;

    /// Empty if nothing is open.
    std::string title() const;

    /// That of the last source on this machine, with a slash at its end, or else nothing.
    std::string folder() const;

    bool hasUnsavedAlignment() const;

    /// Of the items that are shown.
    std::uint64_t uncutSplats() const;

    struct Source {
        std::string location;
        bool isAdopted = false;

        /// Its items have been saved into another of the sources.
        bool isMerged = false;
    };

    std::vector<Source> sources;
    std::vector<Item> items;

    /// Since it was opened or saved as a scene file.
    bool isEdited = false;
    std::string savedAs;

private:
    SceneFile file_;
};

/// The short name by which people know a source. A URL's password and query are left out.
std::string nameOf(std::string source);

} // namespace stipple::viewer
