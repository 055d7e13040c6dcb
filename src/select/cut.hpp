#pragma once

#include "select/frustum.hpp"
#include "select/request.hpp"

#include <utility>

// Cut is the only selector of levels of detail. It cuts the trees of all of a view's entities at once, by
// refining the node with the largest screen-space error until none is above the tolerance or the budget is
// spent. Its cost follows the cut and not the trees, and it knows no device, socket or clock.

namespace stipple::inline select {

/// A level takes this long to give way to another.
inline constexpr float kFadeSeconds = 32.0F / 60;

/// An entity whose asset is a tree.
struct TreeInstance {
    /// The key stays the same from frame to frame for as long as the entity keeps its asset.
    std::uint64_t key = 0;

    std::shared_ptr<NodePage> root;
    Transform toWorld;

    /// `toWorld` lengthens nothing by more than this factor.
    double stretch = 1;

    /// Cuts the tree at this level, whatever the error and the budget.
    std::optional<int> forcedLevel;

    /// TierLimits measure their distances to this point of the world.
    glm::dvec3 centre{0};

    /// A clip has its whole length here, and the moment to draw.
    std::optional<Period> clip;
    Instant instant;
};

struct CutRules {
    /// A node is refined while its spacing or its error is wider than this, in pixels, unless its spacing is
    /// down to half.
    float spacing = 1;

    std::uint64_t budget = UINT64_MAX;

    /// This second limit counts only those splats of the cut that lie in the picture.
    std::uint64_t mostOnScreen = UINT64_MAX;

    /// Once so many lie in the picture, a node is refined only if both are too wide, or if its spacing is two
    /// to four times too wide, the more the smaller its error. Fewer splats cost too little for that to be
    /// worth any loss.
    std::uint64_t ampleOnScreen = 1'000'000;

    /// These two come from DetailOptions, and apply to nodes with TierLimits. With a bias of 0 the finest
    /// tier is always in range.
    float tierBias = 1;
    float maxOverdraw = 0;

    /// This much time has passed since the last frame. Nothing fades if it is kFadeSeconds or more.
    float seconds = kFadeSeconds;

    /// The pace of clips is measured against this wall-clock time, in seconds.
    double now = 0;

    /// See DetailOptions::edgeFalloff.
    float edgeFalloff = 0;
};

/// Tells a node of an instance from all others, from frame to frame.
using NodeKey = std::uint64_t;

/// A node's visibility is the share of a node's splats in the picture that others do not hide.
struct NodeVisibility {
    NodeKey node = 0;
    float share = 1;
};

/// A Visibility holds what a frame found to be in sight.
struct Visibility {
    std::vector<NodeVisibility> nodes;

    /// Splats covered this many pixels of an eye's picture.
    std::optional<std::uint64_t> coveredPixels;
};

/// A Culling compares the splats of a frame's nodes that the GPU kept with what their cut had guessed.
struct Culling {
    double guessed = 0;
    std::uint64_t kept = 0;
};

/// A node's content as one frame draws it.
struct DrawnNode {
    const Node* node = nullptr;
    std::uint64_t table = 0;

    /// The presence says how far the node has faded in, from 0 to 1. The presences of a region's levels add
    /// up to 1.
    float presence = 1;

    /// Points to the asset of a linked node, which lives until Cut::takeLinkedAssets().
    const void* linked = nullptr;

    NodeKey key = 0;

    bool operator==(const DrawnNode&) const = default;
};

/// One view's cut, which carries its hysteresis and its fades from frame to frame.
class Cut {
public:
    /// Moves on by one frame. `cameras` are one eye or a pair.
    void advance(std::span<const TreeInstance> instances, std::span<const Camera> cameras,
                 const CutRules& rules);

    /// The next frame goes straight to the cut that it wants.
    void forget() { followsOn_ = false; }

    /// Later frames refine hidden nodes less. These visibilities replace all earlier ones, and outlast
    /// forget().
    void setVisibilities(std::span<const NodeVisibility> visibilities);

    /// Returns how many of the drawn nodes' splats should survive culling, going by their boxes alone.
    double guessedSplats() const { return guessedSplats_; }

    /// Has later cuts scale their guesses to a frame's count, if that passed the budget. With `mayRefine`
    /// they also do if the guess left some of it unused. Returns whether the scale has changed.
    bool correctGuesses(const Culling& culling, bool mayRefine);
    void forgetCorrection() { keptForEachGuessed_ = 1; }

    /// These four take the index that an instance had in the last call of advance().
    std::span<const DrawnNode> drawn(std::size_t instance) const;
    void addRequests(std::size_t instance, bool isLive, std::vector<Request>& requests) const;

    /// Returns null for a still, and the same object for as long as its requests are still good.
    std::shared_ptr<const LookAhead> lookAhead(std::size_t instance);

    /// Returns the moment that a clip's nodes are of, or null for a still. Until the wanted moment has a
    /// whole picture, it is the last that had.
    const Instant* instantOf(std::size_t instance) const;

    /// Counts the clips that show an earlier moment for that reason.
    std::uint64_t lateClips() const;

    /// Returns the pages that those requests point into.
    const std::vector<std::shared_ptr<NodePage>>& pages() const { return now_.pages; }

    std::vector<std::shared_ptr<void>> takeLinkedAssets() { return std::exchange(linkedAssets_, {}); }

    bool isFading() const { return isFading_; }
    bool hasChanged() const { return now_.drawn != last_.drawn; }

private:
    static constexpr std::uint32_t kNone = UINT32_MAX;

    /// The view in an instance's own frame.
    struct LocalView {
        struct Plane {
            glm::vec3 inward;
            float offset;
            float reachFactor;
        };

        std::array<std::array<Plane, 5>, 2> frusta;
        glm::vec3 eye;

        /// Turns an offset from the eye into the camera's axes, and keeps the asset's units.
        glm::mat3 toCamera;

        /// The focal length is in pixels. Under an orthographic projection it is for each unit of the asset.
        float focalLength;
    };

    /// A Visit holds what a frame finds out about a node. A node's visit comes after its parent's.
    struct Visit {
        NodePage* page = nullptr;
        const Node* node = nullptr;
        std::uint64_t table = NodePage::kAbsent;
        const void* linked = nullptr;
        std::uint32_t instance = 0;

        /// `last` indexes the same node's visit in the last frame, and `firstChild` the first child's in this
        /// one.
        std::uint32_t last = kNone;
        std::uint32_t firstChild = kNone;

        /// This share of the node's box is in view. It is 0 if only the edges of large splats may be.
        float share = 0;

        /// About this share of its splats survives culling.
        float kept = 0;

        /// `zoom` is log2 of the pixels that a unit covers at the node's nearest point, and `error` is log2
        /// of the screen-space error.
        float zoom = 0;
        float error = 0;

        /// The visibility is NodeVisibility::share. A node that was not measured has its parent's.
        float visibility = 1;
        bool isMeasured = false;

        /// The blend says how far the children have taken over, from 0 to 1.
        float blend = 0;

        bool isInView = false;
        bool isRefined = false;
        bool wantsPage = false;

        /// Whether it or anything beneath it had any presence.
        bool isReached = false;

        bool isResident() const { return table > NodePage::kFailed || linked != nullptr || node->isBlank; }

        /// Returns what the node takes of the budget, and about how many of its splats are on the screen. A
        /// whole tier has levels of its own, with which the GPU fits it into the budget.
        glm::dvec2 cost() const {
            return glm::dvec2(kept, share) * static_cast<double>(node->limits ? 0 : node->splats);
        }

        std::uint32_t index() const { return static_cast<std::uint32_t>(node - page->nodes.data()); }
    };

    struct Playback {
        Playhead playhead;
        Instant drawn;

        /// Whether `drawn` has a whole picture.
        bool isWhole = false;

        /// The look-ahead was worked out at the wall-clock time `lookedAt`.
        std::shared_ptr<const LookAhead> ahead;
        double lookedAt = 0;
    };

    struct Frame {
        /// Each instance has one entry in each of these four, and its root is the visit with the same index.
        std::vector<LocalView> views;
        std::vector<std::uint64_t> keys;
        std::vector<std::size_t> drawnEnds;
        std::vector<std::optional<Playback>> playbacks;

        std::vector<Visit> visits;
        std::vector<DrawnNode> drawn;
        std::vector<std::shared_ptr<NodePage>> pages;
    };

    LocalView localViewOf(const TreeInstance& instance, const Camera& camera, const Frusta& frusta) const;
    void visitRoots(std::span<const Camera> cameras);
    Visit look(NodePage& page, std::uint32_t index, std::uint32_t instance, std::uint32_t last,
               const Visit* parent) const;
    void visit(NodePage& page, std::uint32_t index, std::uint32_t instance, std::uint32_t last,
               const Visit* parent);
    bool visitChildren(std::uint32_t parent);

    /// Returns log2 of the node's spacing on the screen against the widest that the rules allow.
    float octavesTooCoarse(const Visit& visit) const;
    bool wantsChildren(const Visit& visit) const;

    /// Returns whether a cut past CutRules::ampleOnScreen leaves the node as it is.
    bool gainsLittle(const Visit& visit) const;

    bool isWithinLimits(const Visit& tier, bool wasWanted) const;
    glm::dvec2 open(std::uint32_t number, float parentError, std::vector<std::uint32_t>& frontier);
    void refine();

    float fadeStepOf(const Visit& visit) const;
    bool resolve(std::uint32_t number, bool isLeaving);
    void emit(std::uint32_t number, float presence);

    float errorOf(const Visit& visit, float parentError) const;
    static float log2PixelsOf(const Visit& visit, const Visit* parent);

    // This is in cut_requests.cpp.
    void request(std::uint32_t number, bool isLive, bool isWanted, const Visit* parent, PartId standIn,
                 std::vector<Request>& requests) const;

    // These are in cut_in_time.cpp.
    Playback playbackOf(const TreeInstance& instance, std::uint32_t last) const;
    void requestAhead(Visit visit, const Visit* parent, const Playback& playback, LookAhead& ahead) const;

    NodeKey keyOf(const Visit& visit) const;

    /// Returns null after forget(), which only visibilities outlast.
    const Visit* lastOf(const Visit& visit) const {
        return visit.last == kNone || !followsOn_ ? nullptr : &last_.visits[visit.last];
    }

    /// These three are the arguments of the last advance(). The instances must last until the requests are
    /// made.
    std::span<const TreeInstance> instances_;
    std::vector<Camera> cameras_;
    CutRules rules_;

    Frame now_;
    Frame last_;
    std::vector<std::shared_ptr<void>> linkedAssets_;

    /// This is the largest error of any node that the budget left unrefined.
    float refusedError_ = 0;

    double guessedSplats_ = 0;
    double keptForEachGuessed_ = 1;

    bool followsOn_ = false;
    bool isFading_ = false;
};

} // namespace stipple::inline select
