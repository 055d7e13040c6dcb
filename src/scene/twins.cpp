// This file uses the public API alone, so that an application can copy it and write a policy of its own.

#include <stipple/twins.hpp>

#include <algorithm>
#include <cmath>
#include <set>
#include <utility>

namespace stipple {
namespace {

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

void requireNotNegative(double value, const std::string& what) {
    if (!(value >= 0))
        throw Error(ErrorKind::invalidArgument, what + " cannot be negative");
}

struct Twin {
    SplatLink link;
    std::optional<Bounds> meshBounds;
    float opacityScale = 1;
    bool ownsSplats = true;
    TwinState state = TwinState::armed;

    /// The progress runs from 0 for the mesh to 1 for the splats.
    double progress = 0;

    std::future<void> load;
    std::optional<Error> failure;
};

} // namespace

struct Twins::State {
    Twin& find(Entity entity) {
        const auto found = twins.find(entity);
        if (found == twins.end())
            throw Error(ErrorKind::invalidArgument, "the entity is not among the twins");
        return found->second;
    }

    bool isNear(Entity entity, const Twin& twin, const Vec3& eye, double margin) const {
        if (twin.link.swapDistance == 0)
            return true;
        // Without a mesh, the box would come and go with the splats.
        const Bounds box = twin.meshBounds ? *twin.meshBounds : scene.meshBounds(entity);
        Vec3 middle{};
        for (int axis = 0; axis < 3 && !box.empty(); ++axis)
            middle[axis] = (box.min[axis] + box.max[axis]) / 2;
        const auto [x, y, z] = scene.options(entity).transform.apply(middle);
        return std::hypot(x - eye[0], y - eye[1], z - eye[2]) <= twin.link.swapDistance + margin;
    }

    void enter(Entity entity, Twin& twin, TwinState state) const {
        if (std::exchange(twin.state, state) != state && options.onChange)
            options.onChange(entity, state);
    }

    void show(Entity entity, const Twin& twin) {
        scene.changeOptions(entity, [&](EntityOptions& look) {
            look.opacityScale = twin.opacityScale * opacityAt(twin.progress);
            look.mesh = {};
            if (twin.link.isMeshTwin && twin.progress == 1)
                look.mesh = {.shellShrink = twin.link.occluderShrink, .drawsColor = false};
            else if (twin.link.isMeshTwin && twin.progress > 0)
                look.mesh = {MeshLook::Fade::out, ditherAt(twin.progress), twin.link.occluderShrink};
        });
    }

    /// Twins that wait for the same payload fail with it.
    void finishLoad(Twin& twin) {
        try {
            twin.load.get();
        } catch (const Error& error) {
            twin.failure = error;
            for (auto& [entity, other] : twins)
                if (other.state == TwinState::loading && other.link.payload == twin.link.payload &&
                    error.kind() != ErrorKind::cancelled)
                    other.failure = error;
        }
    }

    /// Takes the splats of a twin that has them, waits for one that is loading them, or else loads them.
    /// Returns whether they have come or failed.
    bool obtain(Entity entity, Twin& twin) {
        if (twin.load.valid() && twin.load.wait_for(std::chrono::seconds(0)) != std::future_status::ready)
            return false;
        if (twin.load.valid()) {
            finishLoad(twin);
            return true;
        }
        if (twin.failure)
            return true;
        std::set<Entity>& sharing = holders[twin.link.payload];
        for (const Entity other : sharing) {
            if (const std::optional<Asset> asset = scene.asset(other)) {
                scene.attach(entity, *asset);
                sharing.insert(entity);
                return true;
            }
            if (find(other).load.valid())
                return false;
        }
        twin.load =
            scene.attachAsync(entity, twin.link.payload,
                              {.read = options.read, .control = options.control, .waitForCoarsest = true});
        sharing.insert(entity);
        return false;
    }

    void release(Entity entity, Twin& twin) {
        if (!twin.ownsSplats)
            return;
        twin.load = {};
        twin.failure.reset();
        if (std::set<Entity>& sharing = holders[twin.link.payload]; sharing.erase(entity), sharing.empty())
            holders.erase(twin.link.payload);
        scene.detach(entity);
    }

    /// `step` is a share of the whole fade.
    void advance(Entity entity, Twin& twin, bool wantsSplats, double step) {
        if (twin.state == TwinState::failed ||
            twin.state == (wantsSplats ? TwinState::swapped : TwinState::armed)) {
            // The application may have set the entity's options afresh.
            show(entity, twin);
            return;
        }
        if (twin.state == TwinState::armed && twin.ownsSplats)
            enter(entity, twin, TwinState::loading);
        if (twin.state == TwinState::loading && wantsSplats) {
            if (!obtain(entity, twin))
                return;
            enter(entity, twin, twin.failure ? TwinState::failed : TwinState::crossFading);
            if (twin.failure && options.onError)
                options.onError(entity, *twin.failure);
            if (twin.failure)
                return;
        }
        // Steps that add up to the whole must end it, however they were rounded.
        const double progress = twin.progress + (wantsSplats ? step : -step);
        twin.progress = wantsSplats ? (progress > 0.9999 ? 1 : progress) : (progress < 0.0001 ? 0 : progress);
        show(entity, twin);
        if (!wantsSplats && twin.progress == 0)
            release(entity, twin);
        enter(entity, twin,
              wantsSplats ? (twin.progress == 1 ? TwinState::swapped : TwinState::crossFading)
                          : (twin.progress == 0 ? TwinState::armed : TwinState::reverting));
    }

    Scene scene;
    TwinOptions options;
    std::map<Entity, Twin> twins;

    /// Each payload maps to the twins that have it, or are loading it.
    std::map<std::string, std::set<Entity>> holders;
};

Twins::Twins(Scene scene, TwinOptions options)
    : state_(std::make_unique<State>(std::move(scene), std::move(options))) {
    requireNotNegative(state_->options.fadeSeconds, "the time of a fade");
    requireNotNegative(state_->options.revertMargin, "a revert margin");
}

Twins::~Twins() = default;
Twins::Twins(Twins&&) noexcept = default;
Twins& Twins::operator=(Twins&&) noexcept = default;

void Twins::add(Entity entity, const SplatLink& link, const std::optional<Bounds>& meshBounds) {
    requireNotNegative(link.swapDistance, "a swap distance");
    requireNotNegative(link.occluderShrink, "a shell's shrink");
    if (state_->twins.contains(entity))
        throw Error(ErrorKind::invalidArgument, "the entity is among the twins already");
    Twin twin{.link = link, .meshBounds = meshBounds, .ownsSplats = !state_->scene.asset(entity)};
    state_->scene.changeOptions(entity, [&](EntityOptions& options) {
        twin.opacityScale = std::exchange(options.opacityScale, 0);
        options.mesh = {};
        options.exposureOffsetEv += link.exposureOffsetEv;
        if (link.alignment)
            options.splatToEntity = link.alignment->toTransform();
    });
    state_->twins.emplace(entity, std::move(twin));
}

void Twins::add(std::span<const Entity> entities) {
    for (const Entity entity : entities)
        if (const std::optional<SplatLink> link = state_->scene.link(entity))
            add(entity, *link);
}

void Twins::remove(Entity entity) {
    Twin twin = std::move(state_->find(entity));
    state_->twins.erase(entity);
    state_->release(entity, twin);
    state_->scene.changeOptions(entity, [&](EntityOptions& options) {
        options.mesh = {};
        options.opacityScale = twin.opacityScale;
        options.exposureOffsetEv -= twin.link.exposureOffsetEv;
    });
}

TwinState Twins::state(Entity entity) const {
    return state_->find(entity).state;
}

bool Twins::update(const Vec3& eye, double seconds) {
    requireNotNegative(seconds, "the time since the last frame");
    const TwinOptions& options = state_->options;
    const double step = options.fadeSeconds > 0 ? seconds / options.fadeSeconds : 1;
    bool isAtRest = true;
    for (auto& [entity, twin] : state_->twins) {
        const bool wasNear = twin.state != TwinState::armed && twin.state != TwinState::reverting;
        state_->advance(entity, twin, state_->isNear(entity, twin, eye, wasNear ? options.revertMargin : 0),
                        step);
        isAtRest = isAtRest && (twin.state == TwinState::armed || twin.state == TwinState::swapped ||
                                twin.state == TwinState::failed);
    }
    return isAtRest;
}

void Twins::settle(const Vec3& eye) {
    // What leaves makes room first, and all loads start before any is waited for.
    for (const bool wantsSplats : {false, true})
        for (auto& [entity, twin] : state_->twins)
            if (state_->isNear(entity, twin, eye, 0) == wantsSplats)
                state_->advance(entity, twin, wantsSplats, 1);
    while (std::ranges::any_of(state_->twins,
                               [](const auto& each) { return each.second.state == TwinState::loading; })) {
        for (auto& [entity, twin] : state_->twins) {
            if (twin.load.valid())
                twin.load.wait();
            if (twin.state == TwinState::loading)
                state_->advance(entity, twin, true, 1);
        }
    }
    for (const auto& [entity, twin] : state_->twins)
        if (twin.failure && state_->isNear(entity, twin, eye, 0))
            throw Error(*twin.failure);
}

} // namespace stipple
