#pragma once

#include "select/leaf_tree.hpp"
#include "select/residency.hpp"

#include <atomic>
#include <map>

namespace stipple {

/// One view's choice of a level for each leaf of one entity, and its fades from one to the next. Leaves are
/// weighed in clumps, and a clump again only once the eye has moved by a share of its distance.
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
    LeafChoice(const LeafTree& tree, std::span<const std::atomic<Steps>> held);

    /// Set before each frame.
    std::vector<LeafTree::Viewer> viewers;

    /// Moves all of a view's entities on by one frame. The tolerance is widened until they fit the budget.
    static void advance(std::span<LeafChoice* const> choices, const Rules& rules);

    const std::map<Look, ChosenChunks>& drawn() const { return drawn_; }

    /// In the order of the leaves.
    template <typename Visitor>
    void forEachWish(Visitor visit) const {
        for (const Clump& clump : clumps_)
            forEachLeaf(clump, clump.inView, [&](std::uint32_t leaf) {
                visit(Wish{{leaf, stepBit(0) | stepBit(states_[leaf].wanted)}, worths_[leaf]});
            });
    }

    bool isFading() const { return isFading_; }

private:
    static constexpr std::uint32_t kClumpLeaves = 64;

    struct State {
        std::int8_t wanted = -1;
        std::int8_t shown = -1;
        std::int8_t old = -1;
        std::int8_t framesLeft = 0;

        /// Of the step that is wanted, so that a leaf at rest need not look it up.
        std::uint32_t splats = 0;
        ChunkRun chunks;
    };

    struct Clump {
        std::uint32_t firstLeaf = 0;
        std::uint64_t inView = 0;

        /// What its zooms were found for, and how far the eye may stray from there.
        glm::vec3 eye{0};
        float focalLength = 0;
        float leeway = 0;

        /// Its leaves want the same at any tolerance from the first of these to below the second.
        float leastTolerance = 0;
        float toleranceLimit = 0;
        std::uint64_t wantedSplats = 0;
    };

    /// The splats that steps add, by the tolerance at which they are given up.
    struct Costs {
        static constexpr float kLeastTolerance = -12;
        static constexpr float kBinsPerOctave = 32;
        static constexpr std::size_t kBins = 1024;

        void add(float error, std::int64_t splats);

        /// The least under which they fit.
        float toleranceFor(std::uint64_t budget) const;

        /// Steps that are not worth this are left out.
        float tolerance = 0;
        std::array<std::int64_t, kBins> bins{};
    };

    template <typename Visitor>
    static void forEachLeaf(const Clump& clump, std::uint64_t leaves, Visitor visit) {
        for (; leaves != 0; leaves &= leaves - 1)
            visit(clump.firstLeaf + std::countr_zero(leaves));
    }

    void look(const Rules& rules);
    void weigh(Clump& clump);
    void count(std::uint32_t leaf, int sign);
    std::uint64_t want(float tolerance);
    void want(Clump& clump, float tolerance);
    void show(const Rules& rules, std::uint64_t& spare);
    void showChanging(std::uint32_t leaf, Steps held, const Rules& rules, std::uint64_t& spare);
    static void follow(State& state, std::span<const LeafTree::Step> steps, Steps held, bool fades,
                       std::uint64_t& spare);

    const LeafTree& tree_;
    std::span<const std::atomic<Steps>> held_;
    std::vector<Clump> clumps_;
    std::vector<State> states_;
    std::vector<float> zooms_;
    std::vector<float> worths_;

    /// Of the leaves in view. It is kept up to date as they change.
    Costs costs_;
    bool isOrthographic_ = false;

    std::vector<std::uint64_t> inView_;
    std::map<Look, ChosenChunks> drawn_;
    bool isFading_ = false;
};

} // namespace stipple
