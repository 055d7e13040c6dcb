#pragma once

#include <stipple/camera.hpp>
#include <stipple/device.hpp>
#include <stipple/entity.hpp>
#include <stipple/error.hpp>
#include <stipple/first_view.hpp>
#include <stipple/geometry.hpp>
#include <stipple/job.hpp>
#include <stipple/links.hpp>
#include <stipple/read.hpp>
#include <stipple/scene_file.hpp>
#include <stipple/splats.hpp>

#include <cstdint>
#include <functional>
#include <future>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace stipple {

/// Splats in a scene's GPU memory. Copies share them, and they are freed with the last copy or entity.
class Asset {
public:
    /// Counts the splats at the finest level of the finest tier, whether that is loaded or not.
    std::uint64_t splatCount() const;

    /// Returns the box that a cooked file records, or else that of the splats' centres, in the asset's frame.
    Bounds bounds() const;

    /// Whether it came from `.stipple` or `.untoldgs`, or had its levels built. A budget cuts such an asset,
    /// and a Streamed SOG.
    bool isCooked() const;

    /// Whether its splats are read as views want them: a `.stipple`, a Streamed SOG, tiers that mix by
    /// region, or a `.untoldgs` that is paged. For other tiers it says whether the coarsest is.
    bool isStreamed() const;

    /// Returns a clip if the asset changes with time. The asset's count and box are then those of all its
    /// moments.
    std::optional<Clip> clip() const;

    /// Returns where the asset's own frame lies on the Earth. The result may be empty.
    Georeference georeference() const;

    /// Returns how much of the pool the asset takes now.
    std::uint64_t gpuBytes() const;

    /// Counts the chunks or nodes that cannot be read at present. SceneOptions::onError is told why.
    std::uint64_t failedParts() const;

    /// Returns what Scene::firstView() would if the asset stood alone, in its own frame.
    FirstView firstView(const OrbitOptions& options = {}, const JobControl& control = {}) const;

    /// The state is opaque to applications.
    struct State;

private:
    friend class Scene;

    explicit Asset(std::shared_ptr<State> state) : state_(std::move(state)) {}

    std::shared_ptr<State> state_;
};

/// Triangles and their textures in a scene's GPU memory. Copies share them, as those of an Asset do.
class Mesh {
public:
    Bounds bounds() const;
    std::uint64_t triangleCount() const;

    /// Counts all that came from the mesh's file.
    std::uint64_t gpuBytes() const;

    /// The state is opaque to applications.
    struct State;

private:
    friend class Scene;

    explicit Mesh(std::shared_ptr<const State> state) : state_(std::move(state)) {}

    std::shared_ptr<const State> state_;
};

/// A tier set is the files `<base>_lod0.<extension>` (the finest), `<base>_lod1.<extension>` and so on.
struct TierSet {
    std::string base;

    /// Each tier is drawn up to its distance here. The distances must not fall; the last is usually infinite.
    /// Without any, the set is all the files that there are, and a view chooses by screen-space error: for
    /// each region if Stipple cooked them, and else for the whole.
    std::vector<double> maxDistances;

    std::string extension = "untoldgs";

    /// Entities take this box as theirs, in their own frame, in place of the one in the files.
    std::optional<Bounds> entityBounds;
};

/// Supplies the default budget and limits. Either works on any machine.
enum class Profile { desktop, mobile };

struct SceneOptions {
    /// The scene and its views take at most this many bytes of GPU memory, not counting their pictures. 0 is
    /// nine tenths of what a GPU has free, and no ceiling on a software driver. The ceiling falls when the
    /// device refuses memory, and rises again when more is free.
    std::uint64_t memory = 0;

    /// Data that is being fetched and decoded files may take this many bytes. The index of a `.untoldgs`
    /// comes on top, at about 0.5 KB a chunk. 0 is 1 GiB, or a quarter of what is free if that is less.
    std::uint64_t hostMemory = 0;

    Profile profile = Profile::desktop;

    /// A `.untoldgs` with more bytes of splats is paged. The default is 512 MiB, 64 on mobile, and 8 for a
    /// URL. It is also paged if the assets that are not would otherwise take over half the ceiling.
    std::optional<std::uint64_t> pageAbove;

    /// These limit the splats in a `.untoldgs`, and in an asset that is loaded whole. 0 takes them from the
    /// profile: 20 million and 5,242,880 for mobile, and no limit for desktop.
    std::uint64_t maxCookedSplats = 0;
    std::uint64_t maxUncookedSplats = 0;

    /// This callback is told of what goes wrong outside any call: a tier, chunk or file that cannot be read,
    /// or a change in the number of splats that a view has no room for. It may be called on any thread, and
    /// must not throw.
    std::function<void(const Error&)> onError;
};

struct AsyncOptions {
    ReadOptions read;
    JobControl control;

    /// The entity gets this opacity scale at the moment that the asset is attached.
    std::optional<float> opacityScale;

    /// A streamed asset is attached only once all of it has its coarsest level, so that it appears whole.
    bool waitForCoarsest = false;

    /// The loading thread calls this before the future is ready, with null or with what went wrong.
    std::function<void(const Error*)> onDone;
};

/// A Listing holds what a source lists, and the entities that were made of it.
struct Listing {
    struct Part {
        Entity entity{};

        /// The part comes from this entry of `file.entities`. A `.untold` with links makes several parts of
        /// one entry.
        std::size_t index = 0;

        /// The mesh file, or the georeference, puts the part here. The entity's transform is the listed one
        /// times this.
        Transform transform;

        /// The part's link has this id in its `.untold`.
        std::optional<std::uint32_t> linkId;
    };

    SceneFile file;
    std::vector<Part> parts;
};

enum class MemoryPressure { warning, critical };

struct MemoryUse {
    std::uint64_t ceiling = 0;

    /// These count the bytes of the blocks that hold the assets, of all views' working sets, and of the
    /// meshes with their textures.
    std::uint64_t pool = 0;
    std::uint64_t views = 0;
    std::uint64_t meshes = 0;
};

/// A scene holds entities that are drawn together, in one sort, from one pool of memory. Copies share the
/// scene. Any thread may make any call, also while a view is drawing. A call that throws leaves the scene as
/// it was.
class Scene {
public:
    explicit Scene(const Device& device, const SceneOptions& options = {});

    /// Reads a source into GPU memory, or only its index if it is streamed. This changes nothing that is
    /// drawn, so it can run on another thread and its result be attached or dropped later. A scene file is
    /// merged into one asset. A path without an extension may stand for a `.untoldgs` or, failing that, a
    /// `.ply`.
    Asset load(const std::string& source, const ReadOptions& options = {}, const JobControl& control = {});

    /// Loads the coarsest tier. Finer ones are loaded in the background when a view wants them, with
    /// `control`'s threads and access. Those that no view needs are kept in up to an eighth of the ceiling.
    /// Of tiers that mix by region it reads only the indexes.
    Asset load(const TierSet& tiers, const ReadOptions& options = {}, const JobControl& control = {});

    /// Copies splats into GPU memory. Unusable ones are dropped and counted in a warning.
    Asset upload(const Splats& splats, const JobControl& control = {});

    /// Reads a `.glb`, `.gltf` or `.untold` as one mesh. As with load(), nothing that is drawn changes.
    Mesh loadMesh(const std::string& source, const JobControl& control = {});

    /// Adds an entity with nothing to show yet.
    Entity add(const EntityOptions& options = {});

    /// The asset must come from this scene. Entities of one asset share its memory.
    Entity add(const Asset& asset, const EntityOptions& options = {});

    /// Loads a source and adds it, or adds each entity of a scene file, loading every file once. Each link
    /// of a `.untold` gets an entity of its own. The splats of a link or a twin are not loaded: see
    /// <stipple/twins.hpp>. Throws if all that it lists is files without splats.
    std::vector<Entity> addSource(const std::string& source, const ReadOptions& options = {},
                                  const JobControl& control = {});

    /// Does what addSource() does, and tells where each entity came from, so that an editor can save it
    /// again.
    Listing addListing(const std::string& source, const ReadOptions& options = {},
                       const JobControl& control = {});

    /// Replaces the entity's splats and, in the same frame, its opacity scale.
    void attach(Entity entity, const Asset& asset, std::optional<float> opacityScale = {});

    /// Replaces the entity's mesh, or takes it away. Its splats stay as they are.
    void setMesh(Entity entity, const std::optional<Mesh>& mesh);

    /// Loads on a worker, then attaches. If the entity is removed, detached or given another asset first, or
    /// the scene is closed, the load ends in ErrorKind::cancelled. The future may be dropped. Whatever the
    /// outcome, the entity is no longer loaded by distance.
    std::future<void> attachAsync(Entity entity, const std::string& source, const AsyncOptions& options = {});

    /// Has the entity loaded and unloaded as views come and go, until it is detached or given another asset.
    /// Reads at most a header or an index. Throws if that leaves its box unknown, or if the scene has tiles
    /// and none holds the entity's position. Later loads keep `control`'s threads and access.
    void attachWhenNear(Entity entity, const std::string& source, const ProximityOptions& options = {},
                        const ReadOptions& read = {}, const JobControl& control = {});
    void attachWhenNear(Entity entity, const TierSet& tiers, const ProximityOptions& options = {},
                        const ReadOptions& read = {}, const JobControl& control = {});

    /// Reads an Untold Engine tile manifest, in place of any earlier one. Its tiles bound where entities may
    /// be loaded by distance, and load their meshes as Views come near.
    void loadTiles(const std::string& manifest, const JobControl& control = {});

    /// Lets go of the entity's asset and keeps the entity.
    void detach(Entity entity);

    void remove(Entity entity);

    EntityOptions options(Entity entity) const;

    /// Costs nothing if the options are unchanged.
    void setOptions(Entity entity, const EntityOptions& options);

    /// Reads and sets the options atomically, so that nothing that another thread sets is lost. `change` must
    /// not call the scene.
    void changeOptions(Entity entity, const std::function<void(EntityOptions&)>& change);

    std::optional<Asset> asset(Entity entity) const;
    std::optional<Mesh> mesh(Entity entity) const;

    /// Returns the link that addSource() found for the entity. The link's payload is a source.
    std::optional<SplatLink> link(Entity entity) const;

    /// Returns the box of the entity's mesh, or else that of its splats, in the entity's frame.
    Bounds bounds(Entity entity) const;

    /// These return the box of the mesh alone and of the splats alone, which is the asset's box moved by
    /// `splatToEntity`. What is loaded by distance has its box even while it is not loaded, and what is
    /// missing has an empty one.
    Bounds meshBounds(Entity entity) const;
    Bounds splatBounds(Entity entity) const;

    /// Returns the start camera that the files have, or else one that is chosen from the splats. The first
    /// call of this or the next two may read a coarse sample of each streamed asset.
    FirstView firstView(const OrbitOptions& options = {}, const JobControl& control = {}) const;

    /// Returns an orthographic camera that looks straight down on the subject, with pixels so many units
    /// wide. It may exceed kMaxImageSide: see <stipple/orthophoto.hpp>.
    Camera topDown(double pixelSize, const std::optional<Vec3>& up = {},
                   const JobControl& control = {}) const;

    /// Returns upright cameras that frame the scene's subject, leaving out stray splats and a far background.
    /// In an interior they turn on the spot.
    std::vector<Camera> orbit(const OrbitOptions& options = {}, const JobControl& control = {}) const;

    /// Returns the time by which every entity has played its clip through, and the highest of their frame
    /// rates, both on the views' clock. A scene without clips has none.
    std::optional<Clip> timeline() const;

    /// Returns where the scene's coordinates lie on the Earth. They are those of the first georeferenced
    /// source that addSource() or addListing() added, and these put later ones in their places among them.
    Georeference georeference() const;

    /// Counts the bytes read from all sources so far.
    std::uint64_t bytesRead() const;

    MemoryUse memory() const;

    /// Gives back half of what streamed splats take, or three quarters if it is critical, for ten seconds.
    /// Also unloads the tiers that no view needs.
    void relieveMemory(MemoryPressure pressure);

    /// The state is opaque to applications.
    struct State;

private:
    friend class EmbeddedView;
    friend class View;

    std::shared_ptr<State> state_;
};

} // namespace stipple
