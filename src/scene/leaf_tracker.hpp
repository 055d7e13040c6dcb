#pragma once

#include "render/leaf_asset.hpp"
#include "render/renderer.hpp"
#include "select/leaf_choice.hpp"

#include <deque>
#include <unordered_map>

namespace stipple::inline scene {

/// One view's choices among the leaves of its entities, as placements to draw and as wishes.
class LeafTracker {
public:
    /// Moves on by one frame, and returns the request's placements with each one of leaves replaced by what
    /// it shows. A frame that is as the last costs nothing for each leaf.
    std::span<const Placement* const> advance(const FrameRequest& request);

    void addWishes(Wishlist& wishlist) const;

    /// The next frame goes straight to the levels that it wants.
    void forget() {
        inOrder_.clear();
        tracks_.clear();
    }

    bool isFading() const;

private:
    struct Track {
        explicit Track(const LeafAsset& asset) : id(asset.id()), choice(asset.leaves(), asset.held()) {}

        std::uint64_t id;
        LeafChoice choice;
        Bounds bounds;
        Gaze gaze;
        std::uint64_t revision = 0;
        bool isUsed = false;
    };

    struct Circumstances {
        std::vector<Camera> cameras;
        std::uint64_t sceneRevision = 0;
        LeafChoice::Rules rules;

        bool operator==(const Circumstances&) const = default;
    };

    void addPlacements(const Placement& whole, const LeafChoice& choice);

    /// By the salts of their entities.
    std::unordered_map<std::uint32_t, Track> tracks_;

    std::vector<Track*> inOrder_;
    Circumstances last_;
    std::deque<Placement> shown_;
    std::vector<const Placement*> placements_;
};

} // namespace stipple::inline scene
