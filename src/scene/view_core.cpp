#include "scene/view_core.hpp"

#include <fmt/format.h>

namespace stipple::inline scene {
namespace {

/// Views leave the cache this share of the ceiling.
constexpr std::uint64_t kLeastCacheDivisor = 8;

/// Asking the driver for its free memory takes too long to do in every frame.
constexpr std::uint64_t kFramesPerReview = 256;

} // namespace

ViewCore::ViewCore(std::shared_ptr<Scene::State> seen, std::size_t embeddedFrames)
    : scene(std::move(seen)), core(*scene->core),
      renderer(*core.device, core.ledger, Tuning::forDevice(core.device->traits()), embeddedFrames),
      client(core.streamer) {
    ++core.views;
}

ViewCore::~ViewCore() {
    --core.views;
    const std::scoped_lock lock(*scene->entities);
    scene->entities->nearSplats.unwatch(this);
    scene->entities->nearMeshes.unwatch(this);
}

std::span<const Eye> ViewCore::cullEyesFor(std::span<const Eye> eyes) {
    if (!options.debug.freezeCulling) {
        frozenEyes.clear();
        return eyes;
    }
    const Camera& lens = eyes.front().camera;
    if (frozenEyes.size() != eyes.size() || frozenEyes.front().camera.projection != lens.projection) {
        const std::vector<Camera> cameras = camerasOf(eyes);
        frozenEyes.assign(cameras.begin(), cameras.end());
    }
    for (Eye& eye : frozenEyes)
        if (eye.camera.width != lens.width || eye.camera.height != lens.height)
            eye.camera.resize(lens.width, lens.height);
    return frozenEyes;
}

FrameRequest ViewCore::requestFor(std::span<const Eye> eyes, const ViewOptions& asked) {
    return {.eyes = eyes,
            .cullEyes = cullEyesFor(eyes),
            .options = asked,
            .budget = budgetOf(asked.detail, core.profile, core.ledger.ceiling(), eyes.size(), isOnlyView())};
}

void ViewCore::gather(FrameRequest& frame) {
    const auto start = std::chrono::steady_clock::now();
    streamRevision = core.streamer.revision();
    nodeRequests.reset();
    Registry& registry = scene->entities->registry;
    frame.sceneRevision = registry.revision() + core.streamer.arrivals();
    frame.drawables = sceneCut.advance(registry, frame);
    frame.sceneRevision += sceneCut.revision();
    renderer.gather(frame);
    timeRevision +=
        std::exchange(lastTime, frame.options.time) != frame.options.time && renderer.drawsClips();
    frame.sceneRevision += timeRevision;
    frame.selectMs =
        std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count();
}

std::uint64_t ViewCore::growthFor(const FrameRequest& request) const {
    return core.streamer.hasAssets() ? renderer.growthFor(request) + lackingBytes : 0;
}

std::uint64_t ViewCore::leastCacheBytes() const {
    return core.ledger.ceiling() / kLeastCacheDivisor;
}

bool ViewCore::cacheCanYield(std::uint64_t bytes) const {
    return bytes > core.ledger.available() && core.pool.cacheBytes() > leastCacheBytes();
}

std::uint64_t ViewCore::bytesToLeave() const {
    return core.streamer.hasAssets() ? leastCacheBytes() - std::min(leastCacheBytes(), core.pool.cacheBytes())
                                     : 0;
}

void ViewCore::learnFrom(const FrameStats& stats) {
    if (const std::optional<Visibility> visibility = renderer.visibility())
        sceneCut.setVisibility(*visibility);
    sceneCut.noteCulling(renderer.culling());
    const std::uint64_t lacking = stats.wantedBytes - std::min(stats.wantedBytes, stats.gpuBytes);
    lackingBytes = cacheCanYield(lacking) ? lacking : 0;
}

void ViewCore::listNodeRequests() {
    nodeRequests =
        ViewRequests{.isLive = sceneCut.isLive(),
                     .eviction = options.debug.evictFarthest ? Eviction::farthest : Eviction::leastBenefit};
    sceneCut.addRequests(*nodeRequests);
}

Streamer::Status ViewCore::submitRequests() {
    if (!nodeRequests)
        listNodeRequests();
    ViewRequests requests = std::exchange(nodeRequests, std::nullopt).value_or(ViewRequests{});
    renderer.addRequests(requests);
    return client.submit(std::move(requests));
}

bool ViewCore::hadAll(const Streamer::Status& status, std::uint64_t revision) const {
    return status.isSettled && core.streamer.revision() == revision && lackingBytes == 0;
}

void ViewCore::followUp(FrameStats& stats, std::uint64_t revision) {
    if (++liveFrames % kFramesPerReview == 0)
        core.reviewCeiling();
    Streamer::Status status = client.status();
    // A vast scene takes many frames to plan for, and those need not copy their demands.
    if (status.isAnswered && !options.debug.freezePaging)
        status = submitRequests();
    const bool lacksData = core.streamer.hasAssets() && !hadAll(status, revision);
    stats.waitsForData =
        stats.settled && lacksData && core.streamer.revision() == revision && lackingBytes == 0;
    stats.settled = !sceneCut.asksAgain(lacksData) && stats.settled && !lacksData;
    finish(stats, status);
    reportFailures();
}

void ViewCore::finish(FrameStats& stats, const Streamer::Status& status) {
    stats.streaming = status.stats;
    stats.streaming.lateClips = sceneCut.lateClips();
    // Below full quality, only parts that have nothing at all to show spoil the picture.
    const bool isFull = options.detail.quality == Quality::full;
    if (const std::uint64_t lost = isFull ? status.deniedSplats : status.deniedCoarsestSplats; lost > 0) {
        stats.overflow += lost;
        const std::uint64_t wanted = std::max(stats.wantedBytes, stats.gpuBytes) + status.stats.deniedBytes +
                                     status.deniedSplats * kBytesPerBudgetSplat * 3 / 4;
        stats.wantedBytes = wanted + wanted / 4;
    }
    // Which splats miss the last places of a list is a race, so a still camera's count wavers.
    const auto [fewer, more] = std::minmax(lastOverflow, stats.overflow);
    if (more - fewer <= more / 8)
        return;
    lastOverflow = stats.overflow;
    if (stats.overflow > 0)
        core.report({ErrorKind::limit, fmt::format("{} splats found no room in a view", stats.overflow)});
}

void ViewCore::reportFailures(const std::optional<Error>& thrown) const {
    for (const Error& failure : core.streamer.takeFailures())
        if (!thrown || std::string_view(thrown->what()) != failure.what())
            core.report(failure);
}

void ViewCore::cut() {
    sceneCut.forget();
    renderer.cut();
}

} // namespace stipple::inline scene
