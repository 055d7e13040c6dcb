#pragma once

#include "select/held_steps.hpp"
#include "select/leaf_tree.hpp"

#include <map>
#include <optional>

namespace stipple::inline select {

/// One view's choice of a level for each leaf of one entity, and its fades from one to the next. Leaves are
/// weighed in clumps, and a clump again only once the eye has moved by a share of its distance. One that
/// shows all it wants is not visited leaf by leaf.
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

    /// Consecutive leaves in view.
    struct Wishes {
        std::uint32_t firstLeaf;
        std::span<const std::int8_t> steps;

        /// log2 of the pixels that each stands for.
        std::span<const float> worths;
    };

    LeafChoice(const LeafTree& tree, const HeldSteps& held);

    /// Set before each frame.
    std::vector<LeafTree::Viewer> viewers;

    /// Moves all of a view's entities on by one frame. The tolerance is widened until they fit the budget.
    static void advance(std::span<LeafChoice* const> choices, const Rules& rules);

    const std::map<Look, ChosenChunks>& drawn() const { return drawn_; }

    /// In the order of the leaves.
    std::vector<Wishes> wishes() const;

    bool isFading() const { return isFading_; }

private:
    static constexpr std::uint32_t kClumpLeaves = HeldSteps::kGroupParts;

    struct Showing {
        std::int8_t step = -1;
        std::int8_t old = -1;
        std::int8_t framesLeft = 0;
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
        ChosenChunks wanted;

        /// The revision of what is held at which each leaf showed just the step that it wants.
        std::optional<std::uint64_t> restsAt;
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
    void show(Clump& clump, const Rules& rules, ChosenChunks& steady, std::uint64_t& spare);
    void follow(std::uint32_t leaf, bool fades, std::uint64_t& spare);

    const LeafTree& tree_;
    const HeldSteps& held_;
    std::vector<Clump> clumps_;
    std::vector<std::int8_t> wanted_;
    std::vector<Showing> shown_;
    std::vector<float> zooms_;
    std::vector<float> worths_;

    /// Of the leaves in view. It is kept up to date as they change.
    Costs costs_;
    bool isOrthographic_ = false;

    /// As the budget left it in the last frame.
    float tolerance_ = -std::numeric_limits<float>::infinity();

    std::vector<std::uint64_t> inView_;
    std::map<Look, ChosenChunks> drawn_;
    bool isFading_ = false;
};

} // namespace stipple::inline select
