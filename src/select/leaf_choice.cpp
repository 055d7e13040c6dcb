#include "select/leaf_choice.hpp"

#include <algorithm>

namespace stipple {
namespace {

/// A step that is wanted already stays so until its leaf is a tenth smaller.
constexpr float kDeadBand = 0.14F;

/// The rest of the budget is for fades.
constexpr std::uint64_t kSteadyPercent = 92;

/// log2 of the spacing in pixels that a leaf would show without this step.
float errorWithout(const LeafTree::Step& step, float zoom, bool wasWanted) {
    return step.coarserSpacing + zoom + (wasWanted ? kDeadBand : 0);
}

void add(ChosenChunks& chosen, const LeafTree::Step& step) {
    if (!chosen.runs.empty() && chosen.runs.back().first + chosen.runs.back().count == step.chunks.first)
        chosen.runs.back().count += step.chunks.count;
    else
        chosen.runs.push_back(step.chunks);
    chosen.chunks += step.chunks.count;
    chosen.splats += step.splats;
}

/// Takes `cost` from `spare` if it is there.
bool afford(std::uint64_t cost, std::uint64_t& spare) {
    const bool fits = cost <= spare;
    spare -= fits ? cost : 0;
    return fits;
}

} // namespace

/// The splats that steps add, by the tolerance at which they are given up.
class LeafChoice::Costs {
public:
    explicit Costs(float tolerance) : least_(std::max(tolerance, kLeastTolerance)), exact_(tolerance) {}

    float least() const { return exact_; }

    void add(float error, std::int64_t splats) {
        splats_[static_cast<std::size_t>(
            std::clamp((error - least_) * kBinsPerOctave, 0.0F, kBins - 1.0F))] += splats;
    }

    /// The least under which they fit.
    float toleranceFor(std::uint64_t budget) const {
        std::int64_t total = splats_.back();
        for (std::size_t bin = kBins - 1; bin > 0; --bin) {
            total += splats_[bin - 1];
            if (static_cast<std::uint64_t>(std::max<std::int64_t>(total, 0)) > budget)
                return least_ + static_cast<float>(bin) / kBinsPerOctave;
        }
        return exact_;
    }

private:
    static constexpr float kLeastTolerance = -12;
    static constexpr float kBinsPerOctave = 32;
    static constexpr std::size_t kBins = 1024;

    float least_;
    float exact_;
    std::array<std::int64_t, kBins> splats_{};
};

void LeafChoice::look(float margin) {
    tree_.walk(viewers, margin, sightings_);
    for (const LeafTree::Sighting& sighting : sightings_) {
        State& state = states_[sighting.leaf];
        if (state.seenAt != frame_)
            state = {};
        state.seenAt = frame_ + 1;
    }
    ++frame_;
}

void LeafChoice::addCosts(Costs& costs) const {
    std::int64_t coarsest = 0;
    for (const auto& [leaf, zoom] : sightings_) {
        const std::span steps = tree_.steps(leaf);
        std::int64_t before = steps[0].splats;
        coarsest += before;
        for (int step = 1; step < std::ssize(steps); ++step) {
            const float error = errorWithout(steps[step], zoom, step <= states_[leaf].wanted);
            if (error <= costs.least())
                break;
            costs.add(error, steps[step].splats - before);
            before = steps[step].splats;
        }
    }
    costs.add(std::numeric_limits<float>::infinity(), coarsest);
}

std::uint64_t LeafChoice::want(float tolerance) {
    wishes_.resize(sightings_.size());
    std::uint64_t splats = 0;
    Wish* wish = wishes_.data();
    for (const auto& [leaf, zoom] : sightings_) {
        const std::span steps = tree_.steps(leaf);
        const std::int8_t before = states_[leaf].wanted;
        int step = 0;
        while (step + 1 < std::ssize(steps) && errorWithout(steps[step + 1], zoom, step < before) > tolerance)
            ++step;
        states_[leaf].wanted = static_cast<std::int8_t>(step);
        splats += steps[step].splats;
        *wish++ = {{leaf, stepBit(0) | stepBit(step)}, tree_.log2Area(leaf) + 2 * zoom};
    }
    return splats;
}

/// `spare` is what the budget has left once every leaf has the step that it wants.
void LeafChoice::follow(State& state, std::span<const LeafTree::Step> steps, Steps held, bool fades,
                        std::uint64_t& spare) {
    const auto isHeld = [&](int step) { return step >= 0 && (held & stepBit(step)) != 0; };
    const auto costWith = [&](int step, int other) {
        const std::uint64_t splats =
            std::uint64_t{steps[step].splats} + (other < 0 ? 0 : steps[other].splats);
        return splats - std::min<std::uint64_t>(splats, steps[state.wanted].splats);
    };
    if (state.framesLeft > 1 && fades && isHeld(state.shown) && isHeld(state.old) &&
        afford(costWith(state.shown, state.old), spare)) {
        --state.framesLeft;
        return;
    }
    state.framesLeft = 0;

    const Steps fitting = held & stepsBefore(state.wanted + 1);
    int best = fitting != 0 ? finestOf(fitting) : held != 0 ? std::countr_zero(held) : -1;
    if (best != state.wanted && state.shown > best && isHeld(state.shown) &&
        afford(costWith(state.shown, -1), spare))
        best = +state.shown;
    if (best != state.shown && fades && isHeld(state.shown) && afford(costWith(best, state.shown), spare)) {
        state.old = state.shown;
        state.framesLeft = kFadeFrames - 1;
    }
    state.shown = static_cast<std::int8_t>(best);
}

void LeafChoice::show(const Rules& rules, std::uint64_t& spare) {
    for (auto& [look, chosen] : drawn_)
        chosen.clear();
    ChosenChunks& steady = drawn_[{}];
    isFading_ = false;
    for (const LeafTree::Sighting& sighting : sightings_) {
        State& state = states_[sighting.leaf];
        const std::span steps = tree_.steps(sighting.leaf);
        const Steps held = held_[sighting.leaf];
        if (state.shown != state.wanted || state.framesLeft > 0 || (held & stepBit(state.wanted)) == 0)
            follow(state, steps, held, rules.fades, spare);

        if (state.framesLeft == 0 && state.shown >= 0 && !rules.keepsLevelsApart) {
            add(steady, steps[state.shown]);
            continue;
        }
        const auto draw = [&](int step, int presence) {
            const Look look{presence, rules.keepsLevelsApart ? steps[step].level : 0};
            add(drawn_[look], steps[step]);
        };
        if (state.shown >= 0)
            draw(state.shown, kFadeFrames - state.framesLeft);
        if (state.framesLeft > 0)
            draw(state.old, state.framesLeft);
        isFading_ = isFading_ || state.framesLeft > 0;
    }
    std::erase_if(drawn_, [](const auto& entry) { return entry.second.runs.empty(); });
}

void LeafChoice::advance(std::span<LeafChoice* const> choices, const Rules& rules) {
    Costs costs(rules.tolerance);
    for (LeafChoice* choice : choices) {
        choice->look(rules.margin);
        if (rules.budget != UINT64_MAX)
            choice->addCosts(costs);
    }
    const float tolerance = costs.toleranceFor(rules.budget / 100 * kSteadyPercent);
    std::uint64_t spare = rules.budget;
    for (LeafChoice* choice : choices)
        spare -= std::min(spare, choice->want(tolerance));
    for (LeafChoice* choice : choices)
        choice->show(rules, spare);
}

} // namespace stipple
