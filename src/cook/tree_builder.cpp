#include "cook/tree_builder.hpp"

#include "cook/merge/moving.hpp"
#include "cook/partition.hpp"
#include "core/curve_order.hpp"
#include "core/math.hpp"
#include "core/quantile.hpp"
#include "core/rounded.hpp"
#include "core/splat_arrays.hpp"
#include "io/crc32.hpp"

#include <algorithm>
#include <numeric>
#include <ranges>
#include <utility>

namespace stipple::inline cooking {
namespace {

using namespace dot_stipple;

constexpr std::size_t kLevelRatio = 4;

/// A level is cut into at least this many nodes, as far as NodeFormat::leastSplats allows.
constexpr std::size_t kLeastNodesInLevel = 16;

/// A capture of fewer splats has so few nodes that a budget is hard to share out, so from level 2 on they are
/// half the usual size. Larger captures are joined by the hundred, and such small nodes would slow the
/// selector.
constexpr std::uint64_t kSplatsOfSmallCapture = 1'000'000;

/// A capture of fewer splats is packed thoroughly in a fraction of a second. That pays where it has SH, whose
/// many short columns each need an entropy code.
constexpr std::uint64_t kSplatsOfTinyCapture = 100'000;

/// Merging draws these shares of its usual pictures, for parents of level 1, 2, and all above. The first
/// level has three quarters of the merged splats, and gains least from more. Those from the third on have
/// few, and each passes its errors to the next.
struct PictureShares {
    double weighing, fitting;
};
constexpr std::array<PictureShares, 3> kPictureShares{{{0.33, 0.33}, {0.33, 1}, {1, 2}}};

/// A capture of fewer splats is cooked in seconds anyway, and so is fitted to more pictures.
constexpr double kSplatsOfLargeCapture = 4e6;

/// Doubling the number of pictures gains about a third of a decibel. Past this multiple of the usual number,
/// that is not worth the time.
constexpr double kMostFittingShare = 6;

/// A merged splat is further from the finest than rounding takes it, so its steps are this much wider.
/// Its base colour keeps the finer step, or a plain wall would show blotches.
constexpr float kCoarsenessOfMerged = 2;

/// Where the root of a node's gain for each splat is this share of its spacing, its error equals its spacing.
/// The share is fitted to the PSNR of real captures against the time of their frames.
constexpr double kTypicalContrast = 0.055;

/// A merge blurs what the last one blurred, so their errors add up to more than their sum. Refining a node
/// therefore also takes back this share of the residuals beneath it.
constexpr double kInheritedShare = 0.5;

/// Returns the factor by which a small capture gets more pictures. SH have more to learn from them.
double thoroughnessFor(std::uint64_t splats, int shDegree) {
    const double factor = std::sqrt(kSplatsOfLargeCapture / static_cast<double>(splats));
    return shDegree > 0 ? std::clamp(1.7 * factor, 1.0, 10.0) : std::clamp(factor, 1.0, 3.0);
}

/// The steps are fitted to the PSNR of real captures against their bytes.
Steps stepsFor(const Splats& splats, double filterWidth, bool isMerged) {
    std::vector<float> widths;
    std::vector<float> lengths;
    for (const Splat& splat : splats.items) {
        std::array<float, 3> logScale = splat.logScale;
        std::ranges::sort(logScale);
        widths.push_back(logScale[1]);
        lengths.push_back(logScale[2]);
    }
    // The narrow splats of a node place its edges, but none is drawn narrower than the filter.
    const double width = std::hypot(rounded::exp(std::min(quantile(widths, 0.25), 30.0F)), filterWidth / 2);
    const float coarseness = isMerged ? kCoarsenessOfMerged : 1;
    const auto position = static_cast<float>(std::clamp(coarseness * width / 12, 1e-20, 1e12));
    return {.position = position,
            .logScale = coarseness / 24,
            .rotation = coarseness / 180,
            .rootOfOpacity = coarseness / 128,
            .dc = 1.0F / 32,
            .sh = isMerged ? 1.0F / 12 : 1.0F / 36,
            .displacement = 1.5F * position,
            .spin = coarseness / 40,
            .preciseAboveLogScale = quantile(lengths, 0.96)};
}

Extent extentOf(const Splats& splats, const Period& period, const Steps& steps) {
    Extent extent{toGlm(splats.items[0].position), toGlm(splats.items[0].position)};
    float logScale = -INFINITY;
    for (const Splat& splat : splats.items) {
        extent = joined(extent, {toGlm(splat.position), toGlm(splat.position)});
        logScale = std::max(logScale, std::ranges::max(splat.logScale));
    }
    for (std::size_t i = 0; i < splats.motions.size(); ++i) {
        const auto& [splat, motion] = std::tie(splats.items[i], splats.motions[i]);
        const Extent path = pathOf(splat, motion, lifeOf(splat, motion, period));
        extent = i == 0 ? path : joined(extent, path);
    }
    const float rounding = steps.position / 2 + (splats.clip ? 4 * steps.displacement : 0);
    // An opaque splat is seen out to 3.33 standard deviations. The rest allows for rounding and solid cores.
    return {glm::clamp(extent.low - rounding, -kMaxCoordinate, kMaxCoordinate),
            glm::clamp(extent.high + rounding, -kMaxCoordinate, kMaxCoordinate),
            3.7F * rounded::exp(std::min(logScale, 30.0F))};
}

/// Returns the distance between the splats, were they spread over the outlines of small groups of them.
float spacingOf(const Splats& splats) {
    constexpr std::size_t kGroupSplats = 32;
    std::vector<IndexedPoint> points = pointsOf(splats);
    partitionIntoRuns(points, kGroupSplats);
    std::vector<float> areas;
    for (std::span rest = std::span(points); !rest.empty();
         rest = rest.subspan(std::min(kGroupSplats, rest.size()))) {
        Extent box{toGlm(rest[0].position), toGlm(rest[0].position)};
        for (const IndexedPoint& point : rest.first(std::min(kGroupSplats, rest.size())))
            box = joined(box, {toGlm(point.position), toGlm(point.position)});
        const glm::vec3 size = glm::min(box.high - box.low, kMaxCoordinate);
        const glm::vec3 sides = glm::max(size, std::ranges::max(toArray(size)) / kGroupSplats);
        areas.push_back(glm::dot(sides, glm::vec3(sides.y, sides.z, sides.x)) / 2);
    }
    // A floater stretches its group's box over space that it does not cover.
    const float most = 16 * quantile(areas, 0.5);
    double area = 0;
    for (const float each : areas)
        area += std::min(each, most);
    // On real captures a group fills only this much of its box, and surfaces lie behind one another.
    constexpr double kCoveredShare = 0.3;
    return static_cast<float>(std::sqrt(kCoveredShare * area / static_cast<double>(splats.size())));
}

std::uint16_t levelOf(const OpenNodes& nodes) {
    return std::ranges::max(
        nodes | std::views::transform([](const OpenNode& node) { return node.tree.record.level; }));
}

std::size_t splatsIn(const OpenNodes& nodes) {
    return std::transform_reduce(nodes.begin(), nodes.end(), std::size_t{0}, std::plus(),
                                 [](const OpenNode& node) { return node.splats.size(); });
}

} // namespace

std::size_t TreeBuilder::nodeSplatsAt(int level) const {
    const double ofLevel = static_cast<double>(splats_) / std::pow(kLevelRatio, level);
    if (level == 0 || format_.leastSplats >= format_.splats)
        return format_.splats;
    const std::size_t parts = level > 1 && splats_ < kSplatsOfSmallCapture ? 2 : 1;
    return std::clamp(static_cast<std::size_t>(ofLevel) / (parts * kLeastNodesInLevel),
                      format_.leastSplats / parts, format_.splats);
}

OpenNode TreeBuilder::nodeOf(const Splats& splats, const Period& period, bool isMerged) {
    job_.throwIfCancelled();
    OpenNode node{.splats = gatherSplats(splats, curveOrder(splats.items))};
    Steps steps = stepsFor(splats, merging_.filterWidth, isMerged);
    steps.packsThoroughly = splats.shDegree > 0 && splats_ < kSplatsOfTinyCapture;
    NodeRecord& record = node.tree.record;
    record = {.extent = extentOf(splats, period, steps),
              .splats = static_cast<std::uint32_t>(splats.size()),
              .movement = !splats.clip                     ? Movement::none
                          : termsOf(splats.motions).curves ? Movement::curved
                                                           : Movement::straight,
              .period = period};
    const Bytes content = format_.encode(node.splats, record, steps);
    record.content = {scratch_.append(content), static_cast<std::uint32_t>(content.size()), crc32Of(content)};
    return node;
}

OpenNode TreeBuilder::leafOf(const Splats& splats) {
    Period lives = splats.clip ? Period{kLastTick, 0} : period_;
    for (std::size_t i = 0; i < splats.motions.size(); ++i)
        lives = joined(lives, lifeOf(splats.items[i], splats.motions[i], period_));
    return nodeOf(splats, lives, false);
}

OpenNodes TreeBuilder::parentOf(OpenNodes children) {
    Splats all = emptyLike(children[0].splats);
    Period period = children[0].tree.record.period;
    double inherited = 0;
    for (OpenNode& child : children) {
        inherited += child.residual;
        appendSplats(all, std::exchange(child.splats, {}));
        period = joined(period, child.tree.record.period);
    }
    MergeOptions merging = merging_;
    const PictureShares& shares =
        kPictureShares[std::min<std::size_t>(levelOf(children), kPictureShares.size() - 1)];
    const double thoroughness = thoroughnessFor(splats_, all.shDegree);
    merging.weighingShare = std::min(shares.weighing * thoroughness, 1.0);
    merging.fittingShare = std::min(shares.fitting * thoroughness, kMostFittingShare);
    merging.maxOpacity = format_.maxOpacity;
    // Rounding down lets a budget of a quarter hold all of the first level.
    const std::size_t count = std::max<std::size_t>(all.size() / kLevelRatio, 1);
    const Merged merged =
        all.clip ? mergeMoving(all, period, count, merging, job_) : mergeDown(all, count, merging, job_);

    OpenNode parent = nodeOf(merged.splats, period, true);
    NodeRecord& record = parent.tree.record;
    record.spacing = spacingOf(merged.splats);
    // Splats that all lie in one place have no spacing, and are told apart as soon as they cover a pixel.
    record.spacing = record.spacing > 0 ? record.spacing : record.extent.reach;
    const double gain = merged.residual + kInheritedShare * inherited;
    parent.residual = merged.residual + inherited;
    record.error =
        merged.residual > 0
            ? static_cast<float>(std::min(std::sqrt(gain / record.splats) / kTypicalContrast, 1e30))
            : record.spacing;
    for (OpenNode& child : children) {
        const NodeRecord& below = child.tree.record;
        cover(record, below);
        record.spacing = std::max(record.spacing, below.spacing);
        record.error = std::max(record.error, below.error);
        parent.tree.children.push_back(std::move(child.tree));
    }
    OpenNodes alone;
    alone.push_back(std::move(parent));
    return alone;
}

OpenNodes TreeBuilder::gather(OpenNodes nodes) {
    while (splatsIn(nodes) >= leastChildSplats(nodeSplatsAt(levelOf(nodes) + 1)))
        nodes = parentOf(std::move(nodes));
    return nodes;
}

OpenNodes TreeBuilder::join(OpenNodes front, OpenNodes back) {
    // A parent thins its children alike, so they should be of one level. A few strays are left as they are.
    OpenNodes& finer = levelOf(front) < levelOf(back) ? front : back;
    while (levelOf(front) != levelOf(back) && splatsIn(finer) >= nodeSplatsAt(levelOf(finer)) / kLevelRatio)
        finer = parentOf(std::move(finer));
    std::ranges::move(back, std::back_inserter(front));
    return gather(std::move(front));
}

StoredTree TreeBuilder::finish(OpenNodes tops, std::size_t mostSplats) {
    while (tops.size() > 1 || splatsIn(tops) > mostSplats)
        tops = parentOf(std::move(tops));
    return std::move(tops[0].tree);
}

void cover(NodeRecord& parent, const NodeRecord& child) {
    parent.extent = joined(parent.extent, child.extent);
    parent.period = joined(parent.period, child.period);
    parent.level = std::max<std::uint16_t>(parent.level, child.level + 1);
}

void inheritFilterScales(StoredTree& tree) {
    if (tree.children.empty() || tree.record.filterScale[0] > 0)
        return;
    std::vector<std::array<float, 3>> scales;
    for (StoredTree& child : tree.children) {
        inheritFilterScales(child);
        scales.push_back(child.record.filterScale);
    }
    std::ranges::sort(scales);
    tree.record.filterScale = scales[(scales.size() - 1) / 2];
}

} // namespace stipple::inline cooking
