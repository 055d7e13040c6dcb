#pragma once

#include "select/leaf_tree.hpp"
#include "select/residency.hpp"

#include <atomic>
#include <map>

namespace stipple {

/// One view's choice of a level for each leaf of one entity, and its fades from one to the next.
class LeafChoice {
public:
    static constexpr int kFadeFrames = 32;

    /// Chunks that are drawn alike.
    struct Look {
        /// Of kFadeFrames.
        int presence = kFadeFrames;

        /// 0 unless levels are kept apart.
        std::uint32_t level = 0;

        auto operator<=>(const Look&) const = default;
    };

    struct Rules {
        /// log2 of the widest spacing of splats that is good enough, in pixels.
        float tolerance = 0;

        std::uint64_t budget = UINT64_MAX;

        /// As for LeafTree::walk().
        float margin = 0;

        bool fades = true;
        bool keepsLevelsApart = false;

        bool operator==(const Rules&) const = default;
    };

    /// `held` has the steps of each leaf that are in the pool.
    LeafChoice(const LeafTree& tree, std::span<const std::atomic<Steps>> held)
        : tree_(tree), held_(held), states_(tree.size()) {}

    /// Set before each frame.
    std::vector<LeafTree::Viewer> viewers;

    /// Moves all of a view's entities on by one frame. The tolerance is widened until they fit the budget.
    static void advance(std::span<LeafChoice* const> choices, const Rules& rules);

    const std::map<Look, ChosenChunks>& drawn() const { return drawn_; }

    /// In the order of the leaves.
    std::span<const Wish> wishes() const { return wishes_; }

    bool isFading() const { return isFading_; }

private:
    struct State {
        std::uint32_t seenAt = 0;
        std::int8_t wanted = -1;
        std::int8_t shown = -1;
        std::int8_t old = -1;
        std::int8_t framesLeft = 0;
    };

    class Costs;

    void look(float margin);
    void addCosts(Costs& costs) const;
    std::uint64_t want(float tolerance);
    void show(const Rules& rules, std::uint64_t& spare);
    void follow(State& state, std::span<const LeafTree::Step> steps, Steps held, bool fades,
                std::uint64_t& spare);

    const LeafTree& tree_;
    std::span<const std::atomic<Steps>> held_;
    std::vector<State> states_;
    std::uint32_t frame_ = 1;

    std::vector<LeafTree::Sighting> sightings_;
    std::vector<Wish> wishes_;
    std::map<Look, ChosenChunks> drawn_;
    bool isFading_ = false;
};

} // namespace stipple
