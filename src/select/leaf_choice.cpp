#include "select/leaf_choice.hpp"

#include <algorithm>

namespace stipple::inline select {
namespace {

/// A step that is wanted already stays so until its leaf is a tenth smaller.
constexpr float kDeadBand = 0.14F;

/// The share by which a clump may grow or shrink on the screen before it is weighed again.
constexpr float kDrift = 0.02F;

constexpr float kInfinity = std::numeric_limits<float>::infinity();

/// The tolerance stays while the leaves take between these shares of the budget, whose rest is for fades. If
/// it followed each leaf that comes into view, many would fetch one level only to want another soon after.
constexpr std::uint64_t kLeastPercent = 88;
constexpr std::uint64_t kMostPercent = 95;

/// log2 of the spacing in pixels that a leaf would show without this step.
float errorWithout(const LeafTree::Step& step, float zoom, bool wasWanted) {
    return step.coarserSpacing + zoom + (wasWanted ? kDeadBand : 0);
}

void add(ChosenChunks& chosen, ChunkRun chunks) {
    if (!chosen.runs.empty() && chosen.runs.back().first + chosen.runs.back().count == chunks.first)
        chosen.runs.back().count += chunks.count;
    else
        chosen.runs.push_back(chunks);
    chosen.chunks += chunks.count;
}

void add(ChosenChunks& chosen, const LeafTree::Step& step) {
    add(chosen, step.chunks);
    chosen.splats += step.splats;
}

void add(ChosenChunks& chosen, const ChosenChunks& more) {
    for (const ChunkRun& run : more.runs)
        add(chosen, run);
    chosen.splats += more.splats;
}

/// Takes `cost` from `spare` if it is there.
bool afford(std::uint64_t cost, std::uint64_t& spare) {
    const bool fits = cost <= spare;
    spare -= fits ? cost : 0;
    return fits;
}

} // namespace

void LeafChoice::Costs::add(float error, std::int64_t splats) {
    const float bin = (error - std::max(tolerance, kLeastTolerance)) * kBinsPerOctave;
    bins[static_cast<std::size_t>(std::clamp(bin, 0.0F, kBins - 1.0F))] += splats;
}

float LeafChoice::Costs::toleranceFor(std::uint64_t budget) const {
    std::int64_t total = bins.back();
    for (std::size_t bin = kBins - 1; bin > 0; --bin) {
        total += bins[bin - 1];
        if (static_cast<std::uint64_t>(std::max<std::int64_t>(total, 0)) > budget)
            return std::max(tolerance, kLeastTolerance) + static_cast<float>(bin) / kBinsPerOctave;
    }
    return tolerance;
}

LeafChoice::LeafChoice(const LeafTree& tree, const HeldSteps& held)
    : tree_(tree), held_(held), wanted_(tree.size(), -1), shown_(tree.size()), zooms_(tree.size()),
      worths_(tree.size()) {
    for (std::uint32_t first = 0; first < tree.size(); first += kClumpLeaves)
        clumps_.push_back({first});
}

/// Adds a leaf to the costs, or takes it out before its zoom or its wanted step changes.
void LeafChoice::count(std::uint32_t leaf, int sign) {
    const std::span steps = tree_.steps(leaf);
    std::int64_t before = steps[0].splats;
    costs_.bins.back() += sign * before;
    for (int step = 1; step < std::ssize(steps); ++step) {
        const float error = errorWithout(steps[step], zooms_[leaf], step <= wanted_[leaf]);
        if (error <= costs_.tolerance)
            break;
        costs_.add(error, sign * (steps[step].splats - before));
        before = steps[step].splats;
    }
}

void LeafChoice::weigh(Clump& clump) {
    const LeafTree::Viewer& viewer = viewers.front();
    const std::span zooms =
        std::span(zooms_).subspan(clump.firstLeaf, std::min(kClumpLeaves, tree_.size() - clump.firstLeaf));
    tree_.findZooms(viewer, clump.firstLeaf, zooms);
    for (std::uint32_t leaf = clump.firstLeaf; leaf < clump.firstLeaf + zooms.size(); ++leaf)
        worths_[leaf] = tree_.log2Area(leaf) + 2 * zooms_[leaf];
    clump.eye = viewer.eye;
    clump.focalLength = viewer.focalLength;
    clump.leeway =
        viewer.isOrthographic ? kInfinity : kDrift * viewer.focalLength / std::exp2(std::ranges::max(zooms));
}

void LeafChoice::look(const Rules& rules) {
    const LeafTree::Viewer& viewer = viewers.front();
    tree_.walk(viewers, rules.margin, inView_);
    const bool startsOver = rules.tolerance != costs_.tolerance || viewer.isOrthographic != isOrthographic_;
    if (startsOver)
        costs_ = {rules.tolerance};
    isOrthographic_ = viewer.isOrthographic;

    for (Clump& clump : clumps_) {
        const std::uint64_t inView = inView_[clump.firstLeaf / kClumpLeaves];
        if ((inView | clump.inView) == 0)
            continue;
        const bool holds = !startsOver && clump.inView != 0 &&
                           glm::distance(viewer.eye, clump.eye) <= clump.leeway &&
                           std::abs(viewer.focalLength - clump.focalLength) <= kDrift * clump.focalLength;
        if (holds && inView == clump.inView)
            continue;
        const std::uint64_t kept = holds ? inView & clump.inView : 0;
        if (!startsOver)
            forEachLeaf(clump, clump.inView & ~kept, [&](std::uint32_t leaf) { count(leaf, -1); });
        forEachLeaf(clump, clump.inView & ~inView, [&](std::uint32_t leaf) {
            wanted_[leaf] = -1;
            shown_[leaf] = {};
        });
        if (!holds)
            weigh(clump);
        forEachLeaf(clump, inView & ~kept, [&](std::uint32_t leaf) { count(leaf, 1); });
        clump.inView = inView;
        clump.leastTolerance = kInfinity;
    }
}

void LeafChoice::want(Clump& clump, float tolerance) {
    clump.leastTolerance = -kInfinity;
    clump.toleranceLimit = kInfinity;
    clump.wanted.clear();
    clump.restsAt.reset();
    forEachLeaf(clump, clump.inView, [&](std::uint32_t leaf) {
        const std::span steps = tree_.steps(leaf);
        const float zoom = zooms_[leaf];
        int step = 0;
        while (step + 1 < std::ssize(steps) &&
               errorWithout(steps[step + 1], zoom, step < wanted_[leaf]) > tolerance)
            ++step;
        if (step != wanted_[leaf]) {
            count(leaf, -1);
            wanted_[leaf] = static_cast<std::int8_t>(step);
            count(leaf, 1);
        }
        add(clump.wanted, steps[step]);
        clump.toleranceLimit = std::min(clump.toleranceLimit, errorWithout(steps[step], zoom, true));
        if (step + 1 < std::ssize(steps))
            clump.leastTolerance = std::max(clump.leastTolerance, errorWithout(steps[step + 1], zoom, false));
    });
}

std::uint64_t LeafChoice::want(float tolerance) {
    tolerance_ = tolerance;
    std::uint64_t splats = 0;
    for (Clump& clump : clumps_) {
        if (tolerance < clump.leastTolerance || tolerance >= clump.toleranceLimit)
            want(clump, tolerance);
        splats += clump.wanted.splats;
    }
    return splats;
}

/// `spare` is what the budget has left once every leaf has the step that it wants.
void LeafChoice::follow(std::uint32_t leaf, bool fades, std::uint64_t& spare) {
    const std::span steps = tree_.steps(leaf);
    const Steps held = held_[leaf];
    const int wanted = +wanted_[leaf];
    Showing& shown = shown_[leaf];
    const auto isHeld = [&](int step) { return step >= 0 && (held & stepBit(step)) != 0; };
    const auto costWith = [&](int step, int other) {
        const std::uint64_t splats =
            std::uint64_t{steps[step].splats} + (other < 0 ? 0 : steps[other].splats);
        return splats - std::min<std::uint64_t>(splats, steps[wanted].splats);
    };
    if (shown.framesLeft > 1 && fades && isHeld(shown.step) && isHeld(shown.old) &&
        afford(costWith(shown.step, shown.old), spare)) {
        --shown.framesLeft;
        return;
    }
    shown.framesLeft = 0;

    const Steps fitting = held & stepsBefore(wanted + 1);
    int best = fitting != 0 ? finestOf(fitting) : held != 0 ? std::countr_zero(held) : -1;
    if (best != wanted && shown.step > best && isHeld(shown.step) && afford(costWith(shown.step, -1), spare))
        best = +shown.step;
    if (best != shown.step && fades && isHeld(shown.step) && afford(costWith(best, shown.step), spare)) {
        shown.old = shown.step;
        shown.framesLeft = kFadeFrames - 1;
    }
    shown.step = static_cast<std::int8_t>(best);
}

void LeafChoice::show(Clump& clump, const Rules& rules, ChosenChunks& steady, std::uint64_t& spare) {
    const std::uint64_t revision = held_.revisionOfGroupWith(clump.firstLeaf);
    if (clump.restsAt != revision) {
        bool rests = true;
        forEachLeaf(clump, clump.inView, [&](std::uint32_t leaf) {
            const Showing& shown = shown_[leaf];
            const auto isThere = [&] { return shown.step == wanted_[leaf] && shown.framesLeft == 0; };
            if (!isThere() || (held_[leaf] & stepBit(shown.step)) == 0)
                follow(leaf, rules.fades, spare);
            rests = rests && isThere();
        });
        clump.restsAt = rests ? std::optional(revision) : std::nullopt;
    }
    if (clump.restsAt && !rules.keepsLevelsApart) {
        add(steady, clump.wanted);
        return;
    }
    forEachLeaf(clump, clump.inView, [&](std::uint32_t leaf) {
        const auto draw = [&](const LeafTree::Step& step, int presence) {
            const Look look{presence, rules.keepsLevelsApart ? step.level : 0};
            add(look == Look{} ? steady : drawn_[look], step);
        };
        const Showing& shown = shown_[leaf];
        if (shown.step >= 0)
            draw(tree_.steps(leaf)[shown.step], kFadeFrames - shown.framesLeft);
        if (shown.framesLeft > 0)
            draw(tree_.steps(leaf)[shown.old], shown.framesLeft);
        isFading_ = isFading_ || shown.framesLeft > 0;
    });
}

void LeafChoice::show(const Rules& rules, std::uint64_t& spare) {
    for (auto& [look, chosen] : drawn_)
        chosen.clear();
    ChosenChunks& steady = drawn_[{}];
    isFading_ = false;
    for (Clump& clump : clumps_)
        if (clump.inView != 0)
            show(clump, rules, steady, spare);
    std::erase_if(drawn_, [](const auto& entry) { return entry.second.runs.empty(); });
}

std::vector<LeafChoice::Wishes> LeafChoice::wishes() const {
    std::vector<Wishes> all;
    for (const Clump& clump : clumps_) {
        // Each round clears the lowest run of set bits.
        for (std::uint64_t left = clump.inView; left != 0; left &= left + (left & -left)) {
            const int skipped = std::countr_zero(left);
            std::uint32_t first = clump.firstLeaf + skipped;
            const std::uint32_t end = first + std::countr_one(left >> skipped);
            if (!all.empty() && all.back().firstLeaf + all.back().steps.size() == first) {
                first = all.back().firstLeaf;
                all.pop_back();
            }
            all.push_back({first, {&wanted_[first], end - first}, {&worths_[first], end - first}});
        }
    }
    return all;
}

void LeafChoice::advance(std::span<LeafChoice* const> choices, const Rules& rules) {
    Costs costs{rules.tolerance};
    float tolerance = -kInfinity;
    for (LeafChoice* choice : choices) {
        choice->look(rules);
        std::ranges::transform(costs.bins, choice->costs_.bins, costs.bins.begin(), std::plus());
        tolerance = std::max(tolerance, choice->tolerance_);
    }
    tolerance = std::clamp(tolerance, costs.toleranceFor(rules.budget / 100 * kMostPercent),
                           costs.toleranceFor(rules.budget / 100 * kLeastPercent));
    std::uint64_t spare = rules.budget;
    for (LeafChoice* choice : choices)
        spare -= std::min(spare, choice->want(tolerance));
    for (LeafChoice* choice : choices)
        choice->show(rules, spare);
}

} // namespace stipple::inline select
