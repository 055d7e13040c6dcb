// This uses the public API alone, so that an application can copy it and write a policy of its own.

#include <stipple/twins.hpp>

#include <algorithm>
#include <cmath>
#include <utility>

namespace stipple {
namespace {

using enum TwinState;

/// Splats lie many deep, so a tenth of their opacity already covers most of what is behind. This brings their
/// coverage up at about an even pace.
float opacityAt(double progress) {
    return static_cast<float>(std::pow(progress, 1.5));
}

/// The mesh starts to go once the splats cover for it.
float ditherAt(double progress) {
    constexpr double kLag = 0.45;
    return static_cast<float>(std::max(progress - kLag, 0.0) / (1 - kLag));
}

template <typename Twins>
auto& find(Twins& twins, Entity entity) {
    const auto found = twins.find(entity);
    if (found == twins.end())
        throw Error(ErrorKind::invalidArgument, "the entity is not among the twins");
    return found->second;
}

void requireNotNegative(double value, const std::string& what) {
    if (!(value >= 0))
        throw Error(ErrorKind::invalidArgument, what + " cannot be negative");
}

} // namespace

Twins::Twins(Scene scene, TwinOptions options) : scene_(std::move(scene)), options_(std::move(options)) {
    requireNotNegative(options_.fadeSeconds, "the time of a fade");
    requireNotNegative(options_.revertMargin, "a revert margin");
}

void Twins::add(Entity entity, const SplatLink& link, const std::optional<Bounds>& meshBounds) {
    requireNotNegative(link.swapDistance, "a swap distance");
    requireNotNegative(link.occluderShrink, "a shell's shrink");
    if (twins_.contains(entity))
        throw Error(ErrorKind::invalidArgument, "the entity is among the twins already");
    EntityOptions options = scene_.options(entity);
    Twin twin{link, meshBounds, std::exchange(options.opacityScale, 0), !scene_.asset(entity)};
    options.mesh = {};
    options.exposureOffsetEv += link.exposureOffsetEv;
    if (link.alignment)
        options.splatToEntity = link.alignment->toTransform();
    scene_.setOptions(entity, options);
    twins_.emplace(entity, std::move(twin));
}

void Twins::add(std::span<const Entity> entities) {
    for (const Entity entity : entities)
        if (const std::optional<SplatLink> link = scene_.link(entity))
            add(entity, *link);
}

void Twins::remove(Entity entity) {
    const Twin twin = std::move(find(twins_, entity));
    twins_.erase(entity);
    if (twin.ownsSplats)
        scene_.detach(entity);
    EntityOptions options = scene_.options(entity);
    options.mesh = {};
    options.opacityScale = twin.opacityScale;
    options.exposureOffsetEv -= twin.link.exposureOffsetEv;
    scene_.setOptions(entity, options);
}

TwinState Twins::state(Entity entity) const {
    return find(twins_, entity).state;
}

bool Twins::isNear(Entity entity, const Twin& twin, const Vec3& eye, double margin) const {
    if (twin.link.swapDistance == 0)
        return true;
    // Without a mesh, the box would come and go with the splats.
    const Bounds box = twin.meshBounds ? *twin.meshBounds : scene_.meshBounds(entity);
    Vec3 middle{};
    for (int axis = 0; axis < 3 && !box.empty(); ++axis)
        middle[axis] = (box.min[axis] + box.max[axis]) / 2;
    const auto [x, y, z] = scene_.options(entity).transform.apply(middle);
    return std::hypot(x - eye[0], y - eye[1], z - eye[2]) <= twin.link.swapDistance + margin;
}

void Twins::enter(Entity entity, Twin& twin, TwinState state) {
    if (std::exchange(twin.state, state) != state && options_.onChange)
        options_.onChange(entity, state);
}

void Twins::show(Entity entity, const Twin& twin) {
    EntityOptions options = scene_.options(entity);
    options.opacityScale = twin.opacityScale * opacityAt(twin.progress);
    options.mesh = {};
    if (twin.link.isMeshTwin && twin.progress == 1)
        options.mesh = {.shellShrink = twin.link.occluderShrink, .drawsColor = false};
    else if (twin.link.isMeshTwin && twin.progress > 0)
        options.mesh = {MeshLook::Fade::out, ditherAt(twin.progress), twin.link.occluderShrink};
    scene_.setOptions(entity, options);
}

void Twins::finishLoad(Entity entity, Twin& twin) {
    try {
        twin.load.get();
    } catch (const Error& error) {
        twin.failure = error;
    }
    enter(entity, twin, twin.failure ? failed : crossFading);
    if (twin.failure && options_.onError)
        options_.onError(entity, *twin.failure);
}

/// `step` is a share of the whole fade.
void Twins::advance(Entity entity, Twin& twin, bool wantsSplats, double step) {
    if (twin.state == failed || twin.state == (wantsSplats ? swapped : armed)) {
        // The application may have set the entity's options afresh.
        show(entity, twin);
        return;
    }
    if (twin.state == armed && twin.ownsSplats) {
        twin.load = scene_.attachAsync(entity, twin.link.payload, {options_.read, options_.control});
        enter(entity, twin, loading);
    }
    if (twin.state == loading && wantsSplats) {
        if (twin.load.wait_for(std::chrono::seconds(0)) != std::future_status::ready)
            return;
        finishLoad(entity, twin);
        if (twin.failure)
            return;
    }
    // Steps that add up to the whole must end it, however they were rounded.
    const double progress = twin.progress + (wantsSplats ? step : -step);
    twin.progress = wantsSplats ? (progress > 0.9999 ? 1 : progress) : (progress < 0.0001 ? 0 : progress);
    show(entity, twin);
    if (!wantsSplats && twin.progress == 0 && twin.ownsSplats)
        scene_.detach(entity);
    enter(entity, twin,
          wantsSplats ? (twin.progress == 1 ? swapped : crossFading)
                      : (twin.progress == 0 ? armed : reverting));
}

bool Twins::update(const Vec3& eye, double seconds) {
    requireNotNegative(seconds, "the time since the last frame");
    const double step = options_.fadeSeconds > 0 ? seconds / options_.fadeSeconds : 1;
    bool isAtRest = true;
    for (auto& [entity, twin] : twins_) {
        const bool wasNear = twin.state != armed && twin.state != reverting;
        advance(entity, twin, isNear(entity, twin, eye, wasNear ? options_.revertMargin : 0), step);
        isAtRest = isAtRest && (twin.state == armed || twin.state == swapped || twin.state == failed);
    }
    return isAtRest;
}

void Twins::settle(const Vec3& eye) {
    // What leaves makes room first, and all loads start before any is waited for.
    for (const bool wantsSplats : {false, true})
        for (auto& [entity, twin] : twins_)
            if (isNear(entity, twin, eye, 0) == wantsSplats)
                advance(entity, twin, wantsSplats, 1);
    const Error* failure = nullptr;
    for (auto& [entity, twin] : twins_) {
        if (twin.state == loading) {
            twin.load.wait();
            advance(entity, twin, true, 1);
        }
        if (!failure && twin.failure && isNear(entity, twin, eye, 0))
            failure = &*twin.failure;
    }
    if (failure)
        throw Error(*failure);
}

} // namespace stipple
