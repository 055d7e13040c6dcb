#pragma once

#include "render/renderer.hpp"
#include "scene/registry.hpp"
#include "select/cut.hpp"

#include <map>

namespace stipple::inline scene {

/// SceneCut is one view's Cut of a scene. It turns entities into trees to cut, and the cut into drawables and
/// requests. A flat asset is a tree of one node, which is drawn without a choice.
class SceneCut {
public:
    /// Moves on by one frame and returns what to draw, which is valid until the registry is unlocked. It sets
    /// whether the frame tells what is visible.
    std::span<const Drawable> advance(Registry& registry, FrameRequest& request);

    void addRequests(ViewRequests& requests);

    std::uint64_t lateClips() const { return cut_.lateClips(); }

    /// The next frame goes straight to the levels that it wants. Only within a still is what was visible
    /// kept.
    void forget();

    void setVisibility(const Visibility& visibility);

    /// These pass a frame's count on to Cut::correctGuesses(). The first heeds only live frames. The second
    /// returns whether a still must be cut again.
    void noteCulling(const Culling& culling);
    bool correctStill(const Culling& culling, int round);

    /// Takes whether the view still lacks data. Returns true if the last of it has just come, and the next
    /// frames will therefore ask again what is visible.
    bool asksAgain(bool lacksData);

    /// A still first finds out what is visible from a coarser cut, which is all that it fetches of the rest.
    enum class Aim { live, prepass, still };
    void setAim(Aim aim);
    bool isLive() const { return aim_ == Aim::live; }

    /// Returns whether the last frame had trees so large or dense that it pays to ask what is visible.
    bool usesVisibility() const { return hidesNodes_ || limitsDensity_; }

    /// Returns whether the cut may yet change, though nothing moves or arrives.
    bool isChanging() const {
        return cut_.isFading() || isCorrected_ || (usesVisibility() && isLive() && queriesLeft_ > 0);
    }

    /// Counts the frames in which the cut changed.
    std::uint64_t revision() const { return revision_; }

private:
    /// A Requester holds what an instance's requests need to know of that instance.
    struct Requester {
        std::uint64_t asset;
        ViewRay ray;
    };

    /// Trees describes those of a frame's trees whose nodes can be told to be hidden.
    struct Trees {
        std::uint64_t splats = 0;

        /// Their bounding balls cover this many pixels. The sum stops once the splats alone call for a query.
        double pixels = 0;

        /// Whether every tree of the frame is one of these, with levels that all cover the same pixels.
        bool coverAlike = true;
    };

    struct LinkedPlacement {
        Placement placement;
        std::uint64_t changedAt;
    };

    /// A key is the revision at which an asset was attached, and the level of a linked node.
    using LinkedPlacements = std::map<std::pair<std::uint64_t, int>, LinkedPlacement>;

    void addInstance(const Registry::Member& member, const FrameRequest& request);
    void planVisibility(FrameRequest& request, const std::vector<Camera>& cameras, const Trees& trees);
    void forgetVisibility();
    const Placement& placementOf(const Registry::Member& member, const DrawnNode& linked,
                                 LinkedPlacements& earlier);

    Cut cut_;
    std::vector<TreeInstance> instances_;
    std::vector<Requester> requesters_;
    std::vector<Drawable> drawables_;
    LinkedPlacements linkedPlacements_;
    std::uint64_t revision_ = 0;

    Aim aim_ = Aim::live;
    bool isCorrected_ = false;
    bool hidesNodes_ = false;
    bool limitsDensity_ = false;
    std::optional<std::uint64_t> coveredPixels_;

    /// The last frame had these cameras and this revision. Unless they change, `queriesLeft_` more frames
    /// will ask what is visible.
    std::vector<Camera> cameras_;
    std::uint64_t sceneRevision_ = 0;
    int queriesLeft_ = 0;
    int roundsLeft_ = 0;
    bool lackedData_ = false;
    std::uint64_t frames_ = 0;
};

} // namespace stipple::inline scene
