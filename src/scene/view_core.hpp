#pragma once

#include "render/frame_setup.hpp"
#include "scene/scene_cut.hpp"
#include "scene/scene_state.hpp"

namespace stipple::inline scene {

/// ViewCore holds the work that a view does around each frame, whether it draws it or records it for an
/// application.
struct ViewCore {
    explicit ViewCore(std::shared_ptr<Scene::State> seen, std::size_t embeddedFrames = 0);
    ~ViewCore();

    /// Returns these eyes, or those at which culling was frozen.
    std::span<const Eye> cullEyesFor(std::span<const Eye> eyes);

    bool isOnlyView() const { return core.views == 1; }

    FrameRequest requestFor(std::span<const Eye> eyes, const ViewOptions& asked);

    /// The scene must be locked. What this gathers stays in the pool for as long as a Pool::Reader lives that
    /// was made before it.
    void gather(FrameRequest& frame);

    /// Returns what the frame would like to add to the view's memory, if that may have to come from the
    /// cache.
    std::uint64_t growthFor(const FrameRequest& request) const;

    /// Returns whether fewer than `bytes` are free, and the cache has memory to give up.
    bool cacheCanYield(std::uint64_t bytes) const;
    std::uint64_t leastCacheBytes() const;
    std::uint64_t bytesToLeave() const;

    /// Takes note of what the frame that was collected last lacked, and what it could see.
    void learnFrom(const FrameStats& stats);

    /// Lists what the cut wants. That needs nothing from the GPU, so it can be done while the GPU draws.
    void listNodeRequests();

    /// Passes on what the last frame would have drawn.
    Streamer::Status submitRequests();

    /// Returns whether a frame that began at this revision of the streamer had all that it can get.
    bool hadAll(const Streamer::Status& status, std::uint64_t revision) const;

    /// Passes a live frame's requests on, and adds to its statistics how streaming stands.
    void followUp(FrameStats& stats, std::uint64_t revision);

    void finish(FrameStats& stats, const Streamer::Status& status);
    void reportFailures(const std::optional<Error>& thrown = {}) const;
    void cut();

    std::shared_ptr<Scene::State> scene;
    SceneCore& core;
    Renderer renderer;
    SceneCut sceneCut;
    Streamer::Client client;
    ViewOptions options;
    std::vector<Eye> frozenEyes;
    std::optional<ViewRequests> nodeRequests;

    /// The streamer was at this revision when the last frame began.
    std::uint64_t streamRevision = 0;

    /// The last frame lacked these bytes, which the cache may give up.
    std::uint64_t lackingBytes = 0;

    /// The revision counts the frames in which a new time changed the picture.
    std::uint64_t timeRevision = 0;
    double lastTime = 0;

    std::uint64_t lastOverflow = 0;
    std::uint64_t liveFrames = 0;
};

} // namespace stipple::inline scene
