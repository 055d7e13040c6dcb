#include "scene/scene_cut.hpp"

#include "render/frame_setup.hpp"
#include "select/budget.hpp"

#include <algorithm>
#include <numbers>
#include <utility>

namespace stipple::inline scene {
namespace {

/// Smaller trees are fetched and drawn too quickly for hidden nodes to matter, if the budget holds them.
constexpr std::uint64_t kLeastSplatsToHide = 1'000'000;

/// A scene counts as covering at least this many pixels, since the samples of a smaller one say too little.
constexpr std::uint64_t kLeastCoveredPixels = 1024;

/// Splats seldom cover less than this share of the pixels of their bounding ball.
constexpr std::uint64_t kLeastCoveredDivisor = 8;

/// Asking what is visible slows a frame, so in motion only one frame in this many asks.
constexpr std::uint64_t kFramesPerQuery = 4;

/// What is hidden depends on what is drawn, which depends on what is hidden. So that this cannot go round for
/// ever, it is asked only this many times once all is at rest, and again after only so many rounds of
/// loading.
constexpr int kQueriesAtRest = 2;
constexpr int kRoundsAtRest = 2;

/// A still's cut may be made finer in so many rounds of correction, and coarser in a few more.
constexpr int kRefiningRounds = 2;
constexpr int kCorrectingRounds = 6;

bool isTree(const Placement& placement) {
    return placement.kind() == GpuAsset::Kind::tree && placement.isDrawn();
}

/// Returns about how many pixels the ball covers.
double pixelsOf(const Ball& ball, const Camera& camera) {
    const double depth = camera.projection == Projection::orthographic
                             ? 1
                             : std::max<double>(glm::length(ball.centre) - ball.radius, 1e-30);
    return std::min(std::numbers::pi * std::pow(camera.fy * ball.radius / depth, 2),
                    static_cast<double>(camera.width) * camera.height) +
           1;
}

/// Returns the budget for trees' nodes. Whole assets in view take their splats first. Those that only the GPU
/// can cut keep a share by the pixels that they cover, and the GPU then has the last word on both kinds.
std::uint64_t budgetOfNodes(std::span<const Registry::Member* const> members, const FrameRequest& request,
                            std::span<const Camera> cameras) {
    if (request.options.debug.noBudget || request.budget == kNoLimit)
        return kNoLimit;
    const Frusta frusta(cameras, toGlm(cameras.front().position), 0);
    std::uint64_t left = request.budget;
    double flatSplats = 0;
    double flatPixels = 0;
    double pixels = 1;
    for (const Registry::Member* member : members) {
        const Placement& placement = *member->placement;
        const Ball ball = placement.ballFrom(frusta.origin());
        if (!placement.isDrawn() ||
            (!request.options.debug.noChunkCull && frusta.overlapOf(ball) == Overlap::none))
            continue;
        const GpuAsset& asset = placement.asset();
        if (!asset.root() && !placement.isBudgeted()) {
            left -= std::min(left, asset.facts().count);
            continue;
        }
        pixels += pixelsOf(ball, cameras.front());
        if (!asset.root() || asset.root()->nodes.front().limits) {
            flatSplats += static_cast<double>(asset.facts().count);
            flatPixels += pixelsOf(ball, cameras.front());
        }
    }
    left -= static_cast<std::uint64_t>(std::min(flatSplats, static_cast<double>(left) * flatPixels / pixels));
    return left;
}

CutRules rulesOf(const ViewOptions& options, const Camera& camera, std::optional<std::uint64_t> coveredPixels,
                 std::uint64_t budget) {
    const std::uint64_t picture = static_cast<std::uint64_t>(camera.width) * camera.height;
    const std::uint64_t pixels = std::min(coveredPixels.value_or(picture), picture);
    const bool isFull = options.detail.quality == Quality::full;
    const LevelMode mode = options.debug.levelMode;
    return {.spacing = mode == LevelMode::coarseOnly ? INFINITY
                       : mode == LevelMode::fineOnly ? 0
                                                     : nodeSpacingOf(options.detail),
            .budget = budget,
            .mostOnScreen = options.debug.noBudget || mode == LevelMode::fineOnly
                                ? kNoLimit
                                : mostNodeSplatsOf(options.detail, pixels),
            .tierBias = isFull ? 0 : options.detail.tierBias,
            .maxOverdraw = isFull ? 0 : options.detail.maxOverdraw,
            .seconds = isFull || options.debug.noFades ? kFadeSeconds : options.frameSeconds,
            .edgeFalloff = isFull ? 0 : options.detail.edgeFalloff};
}

} // namespace

void SceneCut::addInstance(const Registry::Member& member, const FrameRequest& request) {
    const Placement& placement = *member.placement;
    const GpuAsset& asset = placement.asset();
    TreeInstance& instance = instances_.emplace_back(
        TreeInstance{member.attachedAt, asset.root(), placement.toWorld(), placement.stretch()});
    if (const std::optional<Clip>& clip = asset.facts().clip) {
        instance.clip = periodOf(*clip);
        instance.instant = placement.instantAt(request.options.time);
    }
    if (asset.facts().hasTiers)
        instance.forcedLevel = member.options.forcedTier;
    if (asset.root()->nodes.front().limits) {
        const Bounds box = member.bounds();
        instance.centre =
            box.empty()
                ? midpointOf(request.cullEyes)
                : toGlm(member.options.transform.apply(toArray((toGlm(box.min) + toGlm(box.max)) / 2.0)));
    } else if (member.options.neverCut && asset.facts().isCooked) {
        instance.forcedLevel = instance.forcedLevel.value_or(0);
    }
    requesters_.push_back({asset.streamId(), placement.viewRayOf(request.cullEyes.front().camera)});
}

/// A placement takes too long to work out in every frame, so those that the last frame drew are kept.
const Placement& SceneCut::placementOf(const Registry::Member& member, const DrawnNode& linked,
                                       LinkedPlacements& earlier) {
    const auto& asset = *static_cast<const GpuAsset*>(linked.linked);
    const LinkedPlacements::key_type key(member.attachedAt, linked.node->level);
    if (auto kept = earlier.extract(key); kept && kept.mapped().changedAt == member.changedAt &&
                                          &kept.mapped().placement.asset() == &asset &&
                                          kept.mapped().placement.chunks() == asset.chunks())
        return linkedPlacements_.insert(std::move(kept)).position->second.placement;
    std::uint64_t chunksBefore = 0;
    for (const Node* node = member.asset->gpu->root()->nodes.data(); node != linked.node; ++node)
        chunksBefore += node->chunks;
    return linkedPlacements_
        .emplace(key, LinkedPlacement{member.placementOf(asset, chunksBefore), member.changedAt})
        .first->second.placement;
}

void SceneCut::forget() {
    cut_.forget();
    if (isLive())
        forgetVisibility();
}

void SceneCut::forgetVisibility() {
    cut_.setVisibilities({});
    cut_.forgetCorrection();
    coveredPixels_.reset();
    // The next live frames ask again, even if nothing has moved.
    cameras_.clear();
}

void SceneCut::setVisibility(const Visibility& visibility) {
    if (hidesNodes_)
        cut_.setVisibilities(visibility.nodes);
    // An empty picture may only be waiting for its first splats.
    if (!limitsDensity_ || visibility.coveredPixels.value_or(0) == 0) {
        coveredPixels_.reset();
        return;
    }
    // The cut changes the coverage a little, which must not change the cut in turn.
    const std::uint64_t covered = std::max(*visibility.coveredPixels, kLeastCoveredPixels);
    const auto [fewer, more] = std::minmax({covered, coveredPixels_.value_or(0)});
    if (more - fewer > more / 16)
        coveredPixels_ = covered;
}

/// A view at rest soon stops refining, or it might swing between two cuts for ever.
void SceneCut::noteCulling(const Culling& culling) {
    isCorrected_ = isLive() && cut_.correctGuesses(culling, queriesLeft_ > 0);
}

bool SceneCut::correctStill(const Culling& culling, int round) {
    return round < kCorrectingRounds && cut_.correctGuesses(culling, round < kRefiningRounds);
}

bool SceneCut::asksAgain(bool lacksData) {
    if (!std::exchange(lackedData_, lacksData) || lacksData || !usesVisibility() || roundsLeft_ == 0)
        return false;
    --roundsLeft_;
    queriesLeft_ = kQueriesAtRest + 1;
    return true;
}

void SceneCut::setAim(Aim aim) {
    aim_ = aim;
    if (aim == Aim::prepass)
        forgetVisibility();
}

/// The request's revision must not count this cut's own changes yet.
void SceneCut::planVisibility(FrameRequest& request, const std::vector<Camera>& cameras, const Trees& trees) {
    const DebugOptions& debug = request.options.debug;
    const DetailOptions& detail = request.options.detail;
    const bool isOverBudget = trees.splats > request.budget;
    const bool mayAsk = (nodeSpacingOf(detail) > 0 || isOverBudget) &&
                        debug.levelMode == LevelMode::automatic && !debug.noVisibility && !debug.noBudget;
    const std::uint64_t leastCovered =
        std::max(static_cast<std::uint64_t>(trees.pixels) / kLeastCoveredDivisor, kLeastCoveredPixels);
    const bool hidNodes =
        std::exchange(hidesNodes_, mayAsk && (isOverBudget || trees.splats >= kLeastSplatsToHide));
    limitsDensity_ =
        mayAsk && trees.coverAlike && (hidesNodes_ || trees.splats > mostNodeSplatsOf(detail, leastCovered));
    if (hidNodes && !hidesNodes_)
        cut_.setVisibilities({});
    if (!limitsDensity_)
        coveredPixels_.reset();
    const bool hasChanged =
        std::exchange(cameras_, cameras) != cameras || sceneRevision_ != request.sceneRevision;
    sceneRevision_ = request.sceneRevision;
    queriesLeft_ = hasChanged ? kQueriesAtRest + 1 : std::max(queriesLeft_ - 1, 0);
    roundsLeft_ = hasChanged ? kRoundsAtRest : roundsLeft_;
    const bool isDue = hasChanged ? ++frames_ % kFramesPerQuery == 0 : queriesLeft_ > 0;
    request.mayQueryVisibility = usesVisibility();
    request.queriesVisibility =
        usesVisibility() && !debug.freezeCulling && (aim_ == Aim::prepass || (isLive() && isDue));
}

std::span<const Drawable> SceneCut::advance(Registry& registry, FrameRequest& request) {
    const std::span members = registry.inDrawOrder();
    const std::vector<Camera> cameras = camerasOf(request.cullEyes);
    instances_.clear();
    requesters_.clear();
    // The scene-wide flag comes first, since reading a placement costs a cache miss for each entity.
    const auto hasTree = [&](const Registry::Member* member) {
        return registry.hasTrees() && isTree(*member->placement);
    };
    Trees trees;
    for (const Registry::Member* member : members) {
        if (hasTree(member)) {
            addInstance(*member, request);
            const GpuAsset& asset = member->placement->asset();
            // What hides a clip's nodes changes faster than it can be measured.
            const bool mayHide = !asset.root()->nodes.front().limits && !asset.facts().clip;
            // Other tools' coarse levels may be thinned, or lack what their children add.
            trees.coverAlike = trees.coverAlike && mayHide && asset.facts().isCooked;
            trees.splats += mayHide ? asset.facts().count : 0;
            if (mayHide && trees.splats < kLeastSplatsToHide)
                trees.pixels +=
                    pixelsOf(member->placement->ballFrom(midpointOf(request.cullEyes)), cameras.front());
        }
    }
    planVisibility(request, cameras, trees);
    CutRules rules = rulesOf(request.options, cameras.front(), coveredPixels_,
                             instances_.empty() ? 0 : budgetOfNodes(members, request, cameras));
    if (request.queriesVisibility && aim_ == Aim::prepass) {
        // One level coarser has about a quarter of the splats, so a third of the budget holds it.
        rules.spacing *= 2;
        rules.budget /= 3;
        rules.mostOnScreen /= 3;
    }
    rules.now = std::chrono::duration<double>(request.start.time_since_epoch()).count();
    cut_.advance(instances_, cameras, rules);
    revision_ += cut_.hasChanged();
    request.guessedNodeSplats = cut_.guessedSplats();

    drawables_.clear();
    LinkedPlacements earlier = std::exchange(linkedPlacements_, {});
    for (std::size_t instance = 0; const Registry::Member* member : members) {
        const Instant* const instant = hasTree(member) ? cut_.instantOf(instance) : nullptr;
        const std::span nodes = hasTree(member) ? cut_.drawn(instance++) : std::span<const DrawnNode>();
        if (nodes.empty() || !nodes.front().linked)
            drawables_.push_back({&*member->placement, nodes, instant});
        else
            for (const DrawnNode& linked : nodes)
                drawables_.push_back({&placementOf(*member, linked, earlier), {&linked, 1}});
    }
    for (std::shared_ptr<void>& linked : cut_.takeLinkedAssets())
        registry.displace(std::move(linked));
    return drawables_;
}

void SceneCut::addRequests(ViewRequests& requests) {
    for (std::size_t instance = 0; instance < requesters_.size(); ++instance) {
        const auto& [asset, ray] = requesters_[instance];
        requests.addRay(asset, instances_[instance].root->nodes.front().extent.centre(), ray);
        cut_.addRequests(instance, requests.isLive, requests.assets[asset].requests);
        if (auto ahead = requests.isLive ? cut_.lookAhead(instance) : nullptr)
            requests.assets[asset].ahead.push_back(std::move(ahead));
    }
    requests.pages = cut_.pages();
}

} // namespace stipple::inline scene
