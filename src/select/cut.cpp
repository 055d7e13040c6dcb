// A frame takes three steps. refine() finds the cut that the view wants, whatever is resident. resolve()
// finds the nearest to it that can be drawn, and moves the fades on. emit() lists the result.
//
// Clark, Hierarchical Geometric Models for Visible Surface Algorithms, 1976. Funkhouser and Sequin, Adaptive
// Display Algorithm for Interactive Frame Rates, 1993.

#include "select/cut.hpp"

#include "core/camera.hpp"

#include <algorithm>
#include <bit>
#include <numbers>
#include <ranges>
#include <unordered_map>

namespace stipple::inline select {
namespace {

/// A node that is refined stays so until it is a tenth smaller on the screen. This is in octaves.
constexpr float kDeadBand = 0.14F;

/// A live frame refines new nodes only within this share of the budget. The rest is room for fades, and keeps
/// the nodes at the edge of the budget from changing places.
constexpr double kGrowingShare = 0.92;

constexpr double kMostUnused = 0.2;

/// Boxes are grown by this share on each side, so that what a turn brings into view has been requested.
/// A node that was in view gets twice as much, so that it does not come and go at the edge.
constexpr float kMargin = 0.1F;

/// A node of which only the edges of large splats may be in view is refined as if it were so many octaves
/// smaller. Any other is taken to have at least this share in view on each side.
constexpr float kFringeOctaves = 3;
constexpr float kLeastShare = 1.0F / 16;

/// Nothing has an error beyond this, in octaves of pixels.
constexpr float kLargestError = 40;

/// The nearest point of a box that the eye is in says nothing of its splats, so distances are at least this
/// share of half its diagonal.
constexpr float kLeastDistance = 0.25F;

/// A fade lasts no longer than its node takes to move by this share of the picture's height. The motion hides
/// the change, and at the usual length a turn would sweep the node past before it is sharp.
constexpr float kTravelOfFade = 0.05F;

/// A node of which so much is visible is refined as far as one in full view, budget permitting.
constexpr float kAmpleVisibility = 0.25F;

/// What is wholly hidden counts as if this much were visible, so that it is not far too coarse when it
/// emerges.
constexpr float kLeastVisibility = 1.0F / 16;

/// A smaller node is refined by its spacing alone. Its error is always large, and thousands of far entities
/// would each take the CPU one level deeper.
constexpr std::uint64_t kLeastSplatsForError = 256;

/// A sky stands for more pixels than any other node.
constexpr float kLog2PixelsOfSky = 24;

/// The result is within 0.01 of log2(value), and finite for any bits.
float quickLog2(float value) {
    const auto bits = std::bit_cast<std::uint32_t>(value);
    const float fraction = static_cast<float>(bits & 0x7FFFFF) * 0x1p-23F;
    return static_cast<float>(static_cast<int>(bits >> 23 & 255) - 127) +
           fraction * (1.3466F - 0.3466F * fraction);
}

/// An error is seen in proportion to the root of the area that shows it.
float octavesHidden(float visibility) {
    return quickLog2(std::clamp(visibility, kLeastVisibility, 1.0F)) / 2;
}

/// Ground that is seen edge-on shows its error in fewer pixels. Returns log2 of the root of the area that the
/// ellipsoid in a box shows along `ray`, against its root mean square over all directions.
float slantOf(const glm::vec3& half, const glm::vec3& ray) {
    constexpr float kSteepest = -2;
    const glm::vec3 faces(half.y * half.z, half.z * half.x, half.x * half.y);
    const glm::vec3 shown = faces * ray;
    // A box without faces, or an eye at its centre, makes this NaN.
    const float squared = 3 * glm::dot(shown, shown) / (glm::dot(faces, faces) * glm::dot(ray, ray));
    return squared < 4 ? std::max(quickLog2(squared) / 4, kSteepest) : 0;
}

/// Returns the square of the tangent of the angle between the camera's axis and the nearest part of a box. It
/// grows slowly at first, so the middle of the picture loses next to nothing.
float eccentricityOf(const glm::vec3& centre, const glm::vec3& half) {
    constexpr float kGreatest = 2;
    const float radius = glm::length(half);
    const float aside = std::max(glm::length(glm::vec2(centre)) - radius, 0.0F);
    const float tangent = aside / std::max(centre.z + radius, 1e-30F);
    return std::min(tangent * tangent, kGreatest);
}

/// Estimates the share of a node's box that lies within some planes, as if they cut it independently. Returns
/// -1 if none of its splats can reach in.
float shareWithin(const auto& planes, const Node& node, float margin) {
    const glm::vec3 centre = node.extent.centre();
    const glm::vec3 half = node.extent.half();
    float share = 1;
    for (const auto& [inward, offset, reachFactor] : planes) {
        const float inside = glm::dot(inward, centre) + offset;
        const float radius = glm::dot(glm::abs(inward), half);
        if (inside >= radius)
            continue;
        const float grown = (1 + 2 * margin) * radius;
        if (inside + std::max(grown, radius + node.extent.reach * reachFactor) < 0)
            return -1;
        share *= inside + grown > 0 ? std::max(0.5F + inside / (2 * radius), kLeastShare) : 0;
    }
    return share;
}

/// Estimates the share of a node's splats that the GPU keeps. It keeps every chunk that reaches within the
/// planes, which adds a border to the share that lies there. The factors are fitted to real captures.
float shareKeptBy(const auto& planes, const Node& node) {
    const glm::vec3 centre = node.extent.centre();
    const glm::vec3 half = node.extent.half();
    const float chunkShare = 2.7F / std::sqrt(static_cast<float>(node.chunks));
    // Most chunks reach less far than their node, and some formats give only a bound on that.
    const float reach = std::min(0.3F * node.extent.reach, 0.4F * std::max({half.x, half.y, half.z}));
    float share = 1;
    for (const auto& [inward, offset, reachFactor] : planes) {
        const float radius = glm::dot(glm::abs(inward), half);
        const float inside = glm::dot(inward, centre) + offset + chunkShare * radius + reach * reachFactor;
        if (inside < radius)
            share *= inside > -radius ? 0.5F + inside / (2 * radius) : 0;
    }
    return share;
}

/// Hands out visits by their error, the largest first, to within a 32nd of an octave. A child's error is
/// never above its parent's, so one sweep down the buckets serves a whole frame.
class ErrorQueue {
public:
    void push(float error, std::uint32_t visit) {
        const auto bucket = static_cast<std::size_t>(
            std::clamp((error + kLargestError) * kBucketsPerOctave, 0.0F, static_cast<float>(kBuckets - 1)));
        links_.push_back({visit, std::exchange(heads_[bucket], static_cast<std::uint32_t>(links_.size()))});
        top_ = std::max(top_, bucket);
    }

    std::optional<std::uint32_t> pop() {
        while (top_ > 0 && heads_[top_] == 0)
            --top_;
        const std::uint32_t head = std::exchange(heads_[top_], links_[heads_[top_]].next);
        return head > 0 ? std::optional(links_[head].visit) : std::nullopt;
    }

private:
    static constexpr float kBucketsPerOctave = 32;
    static constexpr auto kBuckets = static_cast<std::size_t>((2 * kLargestError + 1) * kBucketsPerOctave);

    struct Link {
        std::uint32_t visit = 0;
        std::uint32_t next = 0;
    };

    /// Link 0 ends every list.
    std::vector<Link> links_{1};
    std::array<std::uint32_t, kBuckets> heads_{};
    std::size_t top_ = 0;
};

} // namespace

Cut::LocalView Cut::localViewOf(const TreeInstance& instance, const Camera& camera,
                                const Frusta& frusta) const {
    const glm::dmat3 linear = toGlm(instance.toWorld.linear);
    const glm::dvec3 shift = toGlm(instance.toWorld.translation) - frusta.origin();
    const bool isFlattened = !std::isnormal(glm::determinant(linear));
    const bool isOrthographic = camera.projection == Projection::orthographic;
    LocalView view{.eye = isFlattened ? glm::dvec3(0) : glm::inverse(linear) * -shift,
                   .toCamera = worldToCamera(camera) * linear / std::max(instance.stretch, 1e-30),
                   .focalLength = static_cast<float>(camera.fy * (isOrthographic ? instance.stretch : 1))};
    for (std::size_t eye = 0; eye < cameras_.size(); ++eye) {
        std::ranges::transform(frusta.eyes()[eye].sides, view.frusta[eye].begin(), [&](const auto& side) {
            const double offset = side.offset + glm::dot(side.normal, shift);
            // The last term covers the rounding of floats far from the asset's zero.
            return LocalView::Plane{side.normal * linear,
                                    static_cast<float>(offset + 1e-6 * std::abs(offset)),
                                    static_cast<float>(side.reachFactor * instance.stretch)};
        });
    }
    return view;
}

NodeKey Cut::keyOf(const Visit& visit) const {
    return now_.keys[visit.instance] * 0x9E3779B97F4A7C15 + visit.node->content;
}

/// A node that was refined is as visible as the best of its children, since the cut could not reach them
/// otherwise.
void Cut::setVisibilities(std::span<const NodeVisibility> visibilities) {
    std::vector sorted(visibilities.begin(), visibilities.end());
    std::ranges::sort(sorted, {}, &NodeVisibility::node);
    for (Visit& visit : now_.visits | std::views::reverse) {
        // -1 stands for unknown.
        float share = -1;
        if (visit.firstChild != kNone)
            for (const Visit& child :
                 std::span(now_.visits).subspan(visit.firstChild, visit.node->childCount))
                share = std::max(share, child.isMeasured ? child.visibility : -1);
        // A node without content has no key, and only passes its children's share on.
        if (visit.isInView && visit.node->splats > 0) {
            const auto known = std::ranges::lower_bound(sorted, keyOf(visit), {}, &NodeVisibility::node);
            if (known != sorted.end() && known->node == keyOf(visit))
                share = std::max(share, known->share);
        }
        visit.isMeasured = share >= 0;
        visit.visibility = visit.isMeasured ? share : visit.visibility;
    }
}

/// Returns how the view sees a node, at whatever moment. `parent` may be null.
Cut::Visit Cut::look(NodePage& page, std::uint32_t index, std::uint32_t instance, std::uint32_t last,
                     const Visit* parent) const {
    // A node that is wholly in view spares its children the test.
    float share = parent ? parent->share : 0;
    const Node& node = page.nodes[index];
    const LocalView& view = now_.views[instance];
    if (node.isEnvironment) {
        share = 1;
    } else if (share < 1) {
        share = -1;
        const float margin =
            followsOn_ && last != kNone && last_.visits[last].isInView ? 2 * kMargin : kMargin;
        for (const auto& planes : std::span(view.frusta).first(cameras_.size()))
            share = std::max(share, shareWithin(planes, node, margin));
    }
    Visit visit{.page = &page,
                .node = &node,
                .table = page.table(index),
                .instance = instance,
                .last = last,
                .share = std::max(share, 0.0F),
                .kept = std::max(share, 0.0F),
                // Tiers follow the distance alone.
                .isInView = share >= 0 || node.limits};
    if (share >= 0 && share < 1 && node.splats > 0)
        for (const auto& planes : std::span(view.frusta).first(cameras_.size()))
            visit.kept = std::max(visit.kept, shareKeptBy(planes, node));
    visit.isMeasured = last != kNone && last_.visits[last].isMeasured && node.splats > 0;
    visit.visibility = visit.isMeasured ? last_.visits[last].visibility : parent ? parent->visibility : 1;

    const glm::vec3 half = node.extent.half();
    const glm::vec3 gap = glm::max(glm::abs(view.eye - node.extent.centre()) - half, 0.0F);
    const bool isOrthographic = cameras_.front().projection == Projection::orthographic;
    const float squaredDistance =
        isOrthographic ? 1
                       : std::max(glm::dot(gap, gap), kLeastDistance * kLeastDistance * glm::dot(half, half));
    visit.zoom = quickLog2(view.focalLength) - quickLog2(squaredDistance) / 2;
    visit.zoom += lastOf(visit) && lastOf(visit)->isRefined ? kDeadBand : 0;
    visit.zoom -= visit.share > 0 ? 0 : kFringeOctaves;
    if (rules_.edgeFalloff > 0 && !isOrthographic)
        visit.zoom -=
            rules_.edgeFalloff * eccentricityOf(view.toCamera * (node.extent.centre() - view.eye), half);
    return visit;
}

/// `parent` must not lie among the visits.
void Cut::visit(NodePage& page, std::uint32_t index, std::uint32_t instance, std::uint32_t last,
                const Visit* parent) {
    Visit& visit = now_.visits.emplace_back(look(page, index, instance, last, parent));
    if (const Instant* const instant = instantOf(instance))
        visit.isInView = visit.isInView && visit.node->period.contains(instant->tick);
    if (visit.node->isLinked)
        visit.linked = linkedAssets_.emplace_back(page.link(index)).get();
}

/// A child's error is never above its parent's.
float Cut::errorOf(const Visit& visit, float parentError) const {
    const LocalView& view = now_.views[visit.instance];
    const glm::vec3 ray = cameras_.front().projection == Projection::orthographic
                              ? glm::vec3(0, 0, 1) * view.toCamera
                              : visit.node->extent.centre() - view.eye;
    return std::min(quickLog2(visit.node->error) + visit.zoom + slantOf(visit.node->extent.half(), ray) +
                        octavesHidden(visit.visibility),
                    std::min(parentError, kLargestError));
}

/// `parent` is the nearest ancestor with content. Siblings take its place together, so they share its
/// priority.
float Cut::log2PixelsOf(const Visit& visit, const Visit* parent) {
    const Node& node = *visit.node;
    const float spacing = parent ? parent->error - 1 : quickLog2(node.spacing) + visit.zoom;
    return node.isEnvironment ? kLog2PixelsOfSky
                              : 2 * spacing + quickLog2(static_cast<float>(node.splats + 1));
}

void Cut::visitRoots(std::span<const Camera> cameras) {
    constexpr double kFilterPixels = 8;
    const Frusta frusta(cameras, toGlm(cameras.front().position), kFilterPixels);
    std::unordered_map<std::uint64_t, std::uint32_t> lastPlaces;
    for (std::uint32_t place = 0; place < instances_.size(); ++place) {
        const TreeInstance& instance = instances_[place];
        std::uint32_t last = place;
        if (place >= last_.keys.size() || last_.keys[place] != instance.key) {
            for (auto known = static_cast<std::uint32_t>(lastPlaces.size()); known < last_.keys.size();
                 ++known)
                lastPlaces[last_.keys[known]] = known;
            const auto found = lastPlaces.find(instance.key);
            last = found == lastPlaces.end() ? kNone : found->second;
        }
        now_.keys.push_back(instance.key);
        now_.playbacks.push_back(
            instance.clip ? std::optional(playbackOf(instance, followsOn_ ? last : kNone)) : std::nullopt);
        now_.views.push_back(localViewOf(instance, cameras.front(), frusta));
        if (now_.pages.empty() || now_.pages.back() != instance.root)
            now_.pages.push_back(instance.root);
        visit(*instance.root, 0, place, last, nullptr);
    }
}

/// Returns false if there are none, or if their page is not loaded.
bool Cut::visitChildren(std::uint32_t parent) {
    const Visit above = now_.visits[parent];
    const Node& node = *above.node;
    if (above.firstChild != kNone || node.childCount == 0)
        return node.childCount > 0;
    NodePage* page = above.page;
    if (node.childPage != kNoPart) {
        std::shared_ptr<NodePage> loaded = std::static_pointer_cast<NodePage>(page->link(above.index()));
        if (!loaded)
            return false;
        page = now_.pages.emplace_back(std::move(loaded)).get();
    }
    now_.visits[parent].firstChild = static_cast<std::uint32_t>(now_.visits.size());
    const std::uint32_t last = above.last == kNone ? kNone : last_.visits[above.last].firstChild;
    for (std::uint32_t child = 0; child < node.childCount; ++child)
        visit(*page, node.firstChild + child, above.instance, last == kNone ? kNone : last + child, &above);
    return true;
}

/// Going finer takes a margin, so that an entity at a boundary does not flicker.
bool Cut::isWithinLimits(const Visit& tier, bool wasWanted) const {
    constexpr double kMarginShare = 0.1;
    constexpr double kLargestMargin = 5;
    const TreeInstance& instance = instances_[tier.instance];
    const Node& finer = tier.page->nodes[tier.node->firstChild];
    const auto [maxDistance, meanSquaredExtent] = finer.limits.value_or(TierLimits{});
    const double distance = glm::distance(
        instance.centre, (toGlm(cameras_.front().position) + toGlm(cameras_.back().position)) / 2.0);
    const double margin = wasWanted ? 0 : std::min(kLargestMargin, kMarginShare * maxDistance);
    if (distance * rules_.tierBias > std::max(maxDistance - margin, 0.0))
        return false;

    const double radius = glm::length(finer.extent.half());
    const double depth =
        cameras_.front().projection == Projection::orthographic ? 1 : distance - radius * instance.stretch;
    if (rules_.maxOverdraw == 0 || meanSquaredExtent == 0 || depth <= 0)
        return true;
    // A splat counts as one pixel at most: merging keeps the area that splats cover, so a coarser tier saves
    // samples only where they are smaller than that. The filter gives the smallest 0.3 square pixels.
    const double scale = std::pow(cameras_.front().fy * instance.stretch / depth, 2);
    const double samples = static_cast<double>(finer.splats) * std::min(scale * meanSquaredExtent + 0.3, 1.0);
    return samples / std::max(std::numbers::pi * scale * radius * radius, 1.0) <=
           rules_.maxOverdraw * (wasWanted ? 1 : 1 - kMarginShare);
}

float Cut::octavesTooCoarse(const Visit& visit) const {
    return quickLog2(visit.node->spacing) + visit.zoom + octavesHidden(visit.visibility / kAmpleVisibility) -
           quickLog2(rules_.spacing);
}

bool Cut::wantsChildren(const Visit& visit) const {
    if (visit.node->hasSpares && visit.node->level == 0)
        return false;
    if (const std::optional<int> forced = instances_[visit.instance].forcedLevel)
        return visit.node->level > *forced;
    if (visit.node->limits)
        return isWithinLimits(visit, !lastOf(visit) || lastOf(visit)->isRefined);
    const Node& node = *visit.node;
    const float harsher = node.splats < kLeastSplatsForError
                              ? 0
                              : std::clamp(quickLog2(node.error) - quickLog2(node.spacing), 0.0F, 1.0F);
    return octavesTooCoarse(visit) + harsher > 0 || rules_.spacing == 0;
}

bool Cut::gainsLittle(const Visit& visit) const {
    const float octavesFaint = quickLog2(rules_.spacing) - visit.error;
    const float allowed = octavesFaint > 0 ? 1 + std::min(octavesFaint, 1.0F) : 0;
    return rules_.spacing > 0 && octavesTooCoarse(visit) < allowed;
}

/// Puts a node into the cut, or its children if it has nothing to show. Adds those that want to be refined to
/// `frontier`, and returns their cost. `parentError` is that of the nearest ancestor with content, or
/// infinite if there is none.
glm::dvec2 Cut::open(std::uint32_t number, float parentError, std::vector<std::uint32_t>& frontier) {
    Visit& visit = now_.visits[number];
    const Node& node = *visit.node;
    if (!visit.isInView)
        return {};
    visit.error = std::min(parentError, kLargestError);
    if (!node.isGroup()) {
        visit.error = errorOf(visit, parentError);
        // An ancestor stands in for a node that has failed. Without one, or with spares, its children do.
        if ((parentError < INFINITY && !node.hasSpares) || visit.table != NodePage::kFailed ||
            node.childCount == 0) {
            if (node.childCount > 0 && wantsChildren(visit))
                frontier.push_back(number);
            return visit.cost();
        }
        parentError = visit.error;
    }
    visit.isRefined = true;
    visit.wantsPage = node.childPage != kNoPart;
    glm::dvec2 splats{};
    if (visitChildren(number))
        for (std::uint32_t child = 0; child < node.childCount; ++child)
            splats += open(now_.visits[number].firstChild + child, parentError, frontier);
    return splats;
}

void Cut::refine() {
    const glm::dvec2 limits = glm::max(
        glm::dvec2(static_cast<double>(rules_.budget) / keptForEachGuessed_, rules_.mostOnScreen), 1.0);
    const auto fillOf = [&](const glm::dvec2& cost) {
        return std::max(cost.x / limits.x, cost.y / limits.y);
    };
    std::vector<std::uint32_t> frontier;
    glm::dvec2 splats{};
    for (std::uint32_t root = 0; root < instances_.size(); ++root)
        splats += open(root, INFINITY, frontier);

    // Forced levels and tiers are not bound by the budget, so they are refined first.
    const auto isBound = [&](const Visit& visit) {
        return !instances_[visit.instance].forcedLevel && !visit.node->limits;
    };
    ErrorQueue worst;
    while (true) {
        for (const std::uint32_t each : frontier)
            worst.push(isBound(now_.visits[each]) ? now_.visits[each].error : INFINITY, each);
        frontier.clear();
        const std::uint32_t number = worst.pop().value_or(kNone);
        if (number == kNone)
            return;
        const Visit& parent = now_.visits[number];
        const bool isNew = followsOn_ && !(lastOf(parent) && lastOf(parent)->isRefined);
        const double limit = !isBound(parent) ? INFINITY : isNew ? kGrowingShare : 1;
        if (fillOf(splats) >= limit) {
            refusedError_ = std::max(refusedError_, parent.error);
            continue;
        }
        if (splats.y >= limit * static_cast<double>(rules_.ampleOnScreen) && gainsLittle(parent))
            continue;
        now_.visits[number].wantsPage = parent.node->childPage != kNoPart;
        // Visiting the children may reallocate the visits, so `parent` is not used after that.
        const auto [error, children] = std::pair(parent.error, parent.node->childCount);
        glm::dvec2 more = -parent.cost();
        if (!visitChildren(number))
            continue;
        for (std::uint32_t child = 0; child < children; ++child)
            more += open(now_.visits[number].firstChild + child, error, frontier);
        // In a small budget one step may be most of it. Thinning it a little is then better than doing
        // without.
        const double unused = 1 - fillOf(splats);
        if (fillOf(splats + more) <= (unused > kMostUnused ? std::max(1 + unused / 2, limit) : limit)) {
            splats += more;
            now_.visits[number].isRefined = true;
            continue;
        }
        frontier.clear();
        refusedError_ = std::max(refusedError_, error);
        // Smaller steps may still fit, but the last few are not worth a look at every node of the cut.
        if (!isNew && fillOf(splats) > 0.98)
            return;
    }
}

float Cut::fadeStepOf(const Visit& visit) const {
    // A node that is soon gone would spend much of its life in fades, and much of the budget on them.
    if (secondsOf(visit.node->period.length()) < 8 * kFadeSeconds)
        return 1;
    const float step = rules_.seconds / kFadeSeconds;
    // In a headset the eyes hold a node still while the head turns, so its motion hides nothing.
    if (cameras_.size() > 1)
        return step;
    const auto seenBy = [centre = visit.node->extent.centre()](const LocalView& view) {
        return view.toCamera * (centre - view.eye);
    };
    const LocalView& view = now_.views[visit.instance];
    const glm::vec3 place = seenBy(view);
    const float depth = cameras_.front().projection == Projection::orthographic
                            ? 1
                            : std::max(glm::length(place), 2 * glm::length(visit.node->extent.half()));
    const float travel = glm::distance(place, seenBy(last_.views[lastOf(visit)->instance])) *
                         view.focalLength / (depth * static_cast<float>(cameras_.front().height));
    return std::max(step, travel / kTravelOfFade);
}

/// Returns whether the node's region can be drawn without a hole. If `isLeaving`, the node lies beneath the
/// wanted cut, and keeps the levels that it had.
bool Cut::resolve(std::uint32_t number, bool isLeaving) {
    const Visit before = now_.visits[number];
    if (!before.isInView)
        return true;
    const Visit* const last = lastOf(before) && lastOf(before)->isReached ? lastOf(before) : nullptr;
    const bool isRefined = before.isRefined && !isLeaving;
    bool childrenCover = before.node->isGroup() && before.node->childCount == 0;
    if ((isRefined || before.node->isGroup() || (last && last->blend > 0)) && visitChildren(number)) {
        childrenCover = true;
        for (std::uint32_t child = 0; child < before.node->childCount; ++child)
            childrenCover = resolve(now_.visits[number].firstChild + child, !isRefined) && childrenCover;
        // The children of a blank node only add detail, so a missing one leaves no hole.
        childrenCover = childrenCover || before.node->isBlank;
    }

    Visit& visit = now_.visits[number];
    visit.isRefined = isRefined;
    if (!visit.isResident() || !childrenCover) {
        visit.blend = visit.isResident() || visit.firstChild == kNone ? 0 : 1;
        return visit.isResident() || childrenCover;
    }
    visit.blend = isRefined || (isLeaving && last && last->blend > 0.5F) ? 1 : 0;
    if (last && last->blend != visit.blend)
        if (const float step = fadeStepOf(visit); std::abs(visit.blend - last->blend) > 1.001F * step)
            visit.blend = last->blend + std::copysign(step, visit.blend - last->blend);
    return true;
}

void Cut::emit(std::uint32_t number, float presence) {
    Visit& visit = now_.visits[number];
    visit.isReached = visit.isInView;
    if (!visit.isInView)
        return;
    // Many faint splats add up to much, so an even fade would make a quarter of its change at once.
    const float below = glm::smoothstep(0.0F, 1.0F, visit.blend);
    isFading_ = isFading_ || (visit.blend > 0 && visit.blend < 1);
    if (visit.blend < 1 && visit.isResident() && !visit.node->isBlank) {
        now_.drawn.push_back({visit.node, visit.table, presence * (1 - below), visit.linked, keyOf(visit)});
        guessedSplats_ += visit.cost().x;
    }
    if (visit.blend > 0)
        for (std::uint32_t child = 0; child < visit.node->childCount; ++child)
            emit(visit.firstChild + child, presence * below);
}

void Cut::advance(std::span<const TreeInstance> instances, std::span<const Camera> cameras,
                  const CutRules& rules) {
    instances_ = instances;
    cameras_.assign(cameras.begin(), cameras.end());
    rules_ = rules;
    std::swap(now_, last_);
    now_.views.clear();
    now_.keys.clear();
    now_.drawnEnds.clear();
    now_.playbacks.clear();
    now_.visits.clear();
    now_.drawn.clear();
    now_.pages.clear();
    isFading_ = false;
    guessedSplats_ = 0;
    refusedError_ = -INFINITY;

    if (!instances.empty())
        visitRoots(cameras);
    refine();
    for (std::uint32_t root = 0; root < instances.size(); ++root) {
        resolve(root, false);
        emit(root, 1);
        now_.drawnEnds.push_back(now_.drawn.size());
    }
    followsOn_ = true;
}

/// Too high a guess only leaves room unused. Too low a one has the GPU thin the nodes, and thinning by 2%
/// can cost 3 dB. So the scale errs on the high side, and falls only by enough to be worth another cut.
bool Cut::correctGuesses(const Culling& culling, bool mayRefine) {
    constexpr double kCaution = 1.01;
    constexpr double kLeastFall = 0.95;
    if (culling.guessed < 1)
        return false;
    const double scale = std::clamp(static_cast<double>(culling.kept) / culling.guessed, 0.25, 2.0);
    const bool isTooFine = culling.kept > rules_.budget && scale > keptForEachGuessed_;
    const bool isBoundByBudget = refusedError_ > -INFINITY && culling.guessed * keptForEachGuessed_ >
                                                                  static_cast<double>(rules_.budget) / 2;
    if (!isTooFine && !(mayRefine && isBoundByBudget && scale < kLeastFall * keptForEachGuessed_))
        return false;
    keptForEachGuessed_ = kCaution * scale;
    return true;
}

std::span<const DrawnNode> Cut::drawn(std::size_t instance) const {
    return std::span(now_.drawn)
        .first(now_.drawnEnds[instance])
        .subspan(instance > 0 ? now_.drawnEnds[instance - 1] : 0);
}

} // namespace stipple::inline select
