#include "core/fail.hpp"
#include "render/frame_setup.hpp"
#include "scene/composed_still.hpp"
#include "scene/shared_memory.hpp"
#include "scene/view_core.hpp"

#include <fmt/format.h>

#include <utility>

namespace stipple {
namespace {

// What a still wants depends on what it has seen of its chunks, so it asks again when more has come. Where it
// also depends on what is hidden, each round takes two frames and the last few would change next to nothing.
constexpr int kMaxStillRounds = 12;
constexpr int kMaxCorrectedRounds = 4;

/// A frame is planned at most this many times if the device keeps refusing memory.
constexpr int kMaxFramePlans = 4;

} // namespace

struct View::State : ViewCore {
    using ViewCore::ViewCore;

    /// Starts loading the splats and meshes that are near these eyes.
    LoadStatus approach(std::span<const Eye> eyes, decltype(ViewPosition::stillSince) stillSince = {}) {
        const ViewPosition watch{static_cast<ViewCore*>(this), eyes, stillSince};
        const LoadStatus splats = scene->approachSplats(watch);
        const LoadStatus tiles = scene->approachMeshes(watch);
        return {splats.isWaiting || tiles.isWaiting, splats.failure ? splats.failure : tiles.failure};
    }

    /// Returns why an entity cannot be loaded.
    std::optional<Error> waitForEntities(std::span<const Eye> eyes, const Job& job) {
        for (const auto start = std::chrono::steady_clock::now();; job.throwIfCancelled()) {
            if (const LoadStatus status = approach(eyes, start); !status.isWaiting)
                return status.failure;
            std::unique_lock lock(*scene->entities);
            scene->entities->loadEnded.wait_for(lock, std::chrono::milliseconds(10));
        }
    }

    /// Meshes and splats are taken from the same moment of the scene. A still draws its meshes once.
    void gatherAll(FrameRequest& request, std::optional<Pool::Reader>& reader) {
        std::unique_lock lock(*scene->entities);
        reader.emplace(core.pool);
        gather(request);
        if (!meshMs) {
            std::vector<MeshInstance> instances = scene->entities->registry.meshInstances();
            lock.unlock();
            if (options.debug.noOccluderShells)
                for (MeshInstance& instance : instances)
                    instance.look.shellShrink.reset();
            if (instances.empty())
                meshes.reset();
            else if (!meshes)
                meshes.emplace(*core.device);
            meshMs = meshes ? meshes->draw(std::move(instances), request.eyes) : 0;
        }
        request.occluders = meshes ? meshes->occluders() : 0;
        request.backdrop = meshes ? meshes->backdrop() : 0;
    }

    FrameStats drawOnce(std::span<const Eye> eyes, Continuity continuity, bool isProbe) {
        FrameRequest request = requestFor(eyes, options);
        request.isProbe = isProbe;
        request.continuity = continuity;
        renderer.pictures().forget();
        std::optional<Pool::Reader> reader;
        gatherAll(request, reader);
        const std::uint64_t growth = growthFor(request);
        const Streamer::Reservation room(core.streamer, growth);
        if (cacheCanYield(growth)) {
            reader.reset();
            core.streamer.makeRoom(growth, leastCacheBytes());
            gatherAll(request, reader);
        }
        request.bytesToLeave = bytesToLeave();
        FrameStats stats = renderer.draw(request, [&] { listNodeRequests(); });
        learnFrom(stats);
        stats.meshMs = meshMs.value_or(0);
        stats.settled = !sceneCut.isChanging() && stats.settled;
        return stats;
    }

    /// The working set copes with refusals itself. This frees memory for what cannot shrink, such as
    /// pictures.
    void giveWay(const gpu::OutOfMemory& refusal) {
        const std::uint64_t used = core.ledger.used();
        // Only working sets and the cache can shrink, so no ceiling makes room for more than they hold.
        const std::uint64_t elastic = core.ledger.used(Account::views) + core.pool.cacheBytes();
        if (elastic > refusal.bytes())
            core.ledger.lowerTo(used - std::min(used, std::max(refusal.bytes(), elastic / 16)));
        core.streamer.evictIdleLinked();
        core.streamer.makeRoom(0, leastCacheBytes());
        renderer.releaseMemory();
        renderer.cut();
    }

    FrameStats draw(std::span<const Eye> eyes, Continuity continuity, bool isProbe = false) {
        for (int plan = 1;; ++plan) {
            try {
                FrameStats stats = drawOnce(eyes, continuity, isProbe);
                if (stats.wantedBytes <= core.ledger.ceiling() || plan == kMaxFramePlans ||
                    !core.streamer.evictIdleLinked())
                    return stats;
            } catch (const gpu::OutOfMemory& refusal) {
                if (plan == kMaxFramePlans)
                    throw;
                giveWay(refusal);
            }
        }
    }

    void begin() {
        options = asked;
        composed.clear();
    }

    FrameStats drawLive(std::span<const Eye> eyes) {
        checkEyes(eyes);
        begin();
        sceneCut.setAim(SceneCut::Aim::live);
        meshMs.reset();
        const bool waitsForEntities = approach(eyes).isWaiting;
        FrameStats stats = draw(eyes, Continuity::follows);
        followUp(stats, streamRevision);
        if (waitsForEntities && std::exchange(stats.settled, false))
            stats.waitsForData = true;
        return stats;
    }

    /// Throws the reason why a still lacks something, unless loss is allowed.
    void noteLoss(const Error& error, const Job& job) const {
        if (!options.allowLoss || error.kind() == ErrorKind::cancelled)
            throw error;
        job.warn(error.what());
    }

    Error overflowOf(const FrameStats& stats) const {
        const std::optional<std::string> limit = renderer.passedLimit();
        const std::string cause =
            limit
                ? *limit
                : fmt::format("this view would take about {} MiB of GPU memory, and got {} MiB{}",
                              (stats.wantedBytes >> 20) + 1, stats.gpuBytes >> 20, core.ledger.whyLowered());
        const std::string advice =
            fmt::format("; {}, draw cooked splats within a budget, or allow the loss (render --allow-loss)",
                        limit ? "draw a smaller picture" : "give it more memory");
        return {ErrorKind::limit, fmt::format("{} splats found no room: {}{}", stats.overflow, cause,
                                              options.allowLoss ? "" : advice)};
    }

    /// Returns whether a still has less detail than it would with the ceiling that was asked for.
    bool isCrowdedOut(const FrameStats& stats, std::size_t eyes) const {
        const std::uint64_t usual =
            budgetOf(options.detail, core.profile, core.ledger.fullCeiling(), eyes, isOnlyView());
        return core.ledger.ceiling() < core.ledger.fullCeiling() &&
               (stats.streaming.deniedBytes > 0 ||
                stats.budget.capacity < std::min(usual, stats.budget.requested + stats.budget.reserved));
    }

    /// Asks for what the last frame lacked, and waits for it. Returns false if nothing came.
    bool fetchMore(const Job& job) {
        submitRequests();
        return !hadAll(client.waitUntilSettled(job), streamRevision);
    }

    /// Fetches all that can be told without a picture.
    void probe(std::span<const Eye> eyes, const Job& job) {
        for (int round = 0; round < kMaxStillRounds && core.streamer.hasAssets(); ++round) {
            cut();
            if (!draw(eyes, Continuity::follows, true).settled || !fetchMore(job))
                return;
        }
    }

    FrameStats drawStill(std::span<const Eye> eyes, const Job& job) {
        sceneCut.setAim(SceneCut::Aim::prepass);
        probe(eyes, job);
        if (core.streamer.hasAssets() && sceneCut.usesVisibility()) {
            cut();
            draw(eyes, Continuity::follows);
            sceneCut.setAim(SceneCut::Aim::still);
            probe(eyes, job);
            for (int round = 0; sceneCut.correctStill(renderer.culling(), round); ++round)
                probe(eyes, job);
        }
        sceneCut.setAim(SceneCut::Aim::still);
        for (int round = 1, corrected = 0;; ++round) {
            cut();
            FrameStats stats = draw(eyes, Continuity::follows);
            // Only a picture can tell what is hidden.
            if (!stats.settled) {
                stats = draw(eyes, Continuity::corrects);
                ++corrected;
            }
            if (!core.streamer.hasAssets() || round == kMaxStillRounds || corrected == kMaxCorrectedRounds ||
                !fetchMore(job))
                return stats;
        }
    }

    /// `failure` is set to the first reason why the still lacks something, unless loss is allowed.
    FrameStats settleOnce(std::span<const Eye> eyes, std::optional<Error>& failure, const Job& job) {
        meshMs.reset();
        const std::optional<Error> missingEntity = waitForEntities(eyes, job);
        FrameStats stats = drawStill(eyes, job);
        stats.settled = true;
        const Streamer::Status status = core.streamer.hasAssets() ? client.status() : Streamer::Status{};
        finish(stats, status);
        reportFailures(status.failure);
        for (const std::optional<Error>& loss :
             {status.failure, missingEntity,
              stats.overflow > 0 ? std::optional(overflowOf(stats)) : std::nullopt}) {
            if (loss && options.allowLoss)
                noteLoss(*loss, job);
            else if (!failure)
                failure = loss;
        }
        if (!failure && stats.overflow == 0 && isCrowdedOut(stats, eyes.size()))
            job.warn(fmt::format("the picture is drawn coarser, within {} MiB{}", core.ledger.ceiling() >> 20,
                                 core.ledger.whyLowered()));
        return stats;
    }

    /// The statistics are those of the part with the most splats, and the time is that of all.
    FrameStats settleParts(std::span<const Eye> eyes, std::optional<Error>& failure, const Job& job) {
        if (renderer.pictures().hasTargets())
            fail(ErrorKind::invalidArgument,
                 "a supersampled still or a panorama cannot be drawn into shared memory");
        std::vector<std::unique_ptr<ComposedStill>> stills;
        for (const Eye& eye : eyes)
            stills.push_back(ComposedStill::of(eye, options));
        options.keepLayer = options.keepLayer || options.keepDepth;
        options.detail.maxScreenRadius *= static_cast<float>(options.supersample);
        // Only the order by distance is the same in every direction.
        if (eyes.front().camera.projection == Projection::equirect)
            options.sortKey = SortKey::distance;

        FrameStats busiest;
        for (int number = 0; number < stills.front()->partCount(); ++number) {
            std::vector<ComposedStill::Part> parts;
            std::vector<Eye> partEyes;
            for (const std::unique_ptr<ComposedStill>& still : stills) {
                const ComposedStill::Part& part = parts.emplace_back(still->part(number));
                partEyes.emplace_back(part.camera, part.occluders);
            }
            FrameStats stats = settleOnce(partEyes, failure, job);
            Pictures& pictures = renderer.pictures();
            for (int eye = 0; eye < std::ssize(stills); ++eye)
                stills[eye]->add(number, {pictures.image(eye),
                                          options.keepLayer ? pictures.layer(eye) : std::vector<float>(),
                                          options.keepDepth ? pictures.depth(eye) : std::vector<float>()});
            if (number == 0 || stats.drawn > busiest.drawn)
                std::swap(stats, busiest);
            busiest.gpuMs += stats.gpuMs;
            busiest.meshMs += stats.meshMs;
            busiest.overflow += stats.overflow;
        }
        composed = std::move(stills);
        return busiest;
    }

    FrameStats settle(std::span<const Eye> eyes, const JobControl& control) {
        checkEyes(eyes, eyes.size() == 1);
        begin();
        core.reviewCeiling();
        FrameStats stats;
        Job::run(control, [&](const Job& job) {
            std::optional<Error> failure;
            stats = ComposedStill::isNeeded(eyes.front(), options) ? settleParts(eyes, failure, job)
                                                                   : settleOnce(eyes, failure, job);
            if (failure)
                throw Error(*failure);
        });
        return stats;
    }

    /// Returns null unless the last still was composed of several frames.
    const ComposedStill* composedFor(int eye) {
        if (composed.empty())
            return nullptr;
        renderer.pictures().requireEye(eye);
        return composed[eye].get();
    }

    /// The application set these options. The parts of a composed still are drawn with others.
    ViewOptions asked;

    std::vector<std::unique_ptr<ComposedStill>> composed;
    std::optional<MeshRenderer> meshes;

    /// The time is set once this frame's meshes are drawn.
    std::optional<double> meshMs;
};

View::View(const Scene& scene, const ViewOptions& options) : state_(std::make_unique<State>(scene.state_)) {
    setOptions(options);
}

View::~View() = default;
View::View(View&&) noexcept = default;
View& View::operator=(View&&) noexcept = default;

const ViewOptions& View::options() const {
    return state_->asked;
}

void View::setOptions(const ViewOptions& options) {
    checkViewOptions(options);
    state_->asked = options;
}

FrameStats View::draw(const Eye& eye) {
    return state_->drawLive({&eye, 1});
}

FrameStats View::draw(const Eye& left, const Eye& right) {
    return state_->drawLive(std::array{left, right});
}

FrameStats View::settle(const Eye& eye, const JobControl& control) {
    return state_->settle({&eye, 1}, control);
}

FrameStats View::settle(const Eye& left, const Eye& right, const JobControl& control) {
    return state_->settle(std::array{left, right}, control);
}

void View::setTargets(const PictureTargets& targets) {
    const auto placeOf = [&](const std::optional<PictureTargets::Place>& target) -> Pictures::Place {
        if (!target)
            return {};
        if (target->memory.state_->device != state_->core.device)
            fail(ErrorKind::invalidArgument, "the shared memory belongs to another device");
        return {target->memory.state_->buffer, target->offset};
    };
    state_->renderer.pictures().setTargets(
        {placeOf(targets.image), placeOf(targets.layer), placeOf(targets.depth)});
}

void View::cut() {
    state_->sceneCut.setAim(SceneCut::Aim::live);
    state_->cut();
}

void View::unloadLeftovers(const Camera& camera) {
    checkEyes(std::array{Eye(camera)}, true);
    state_->scene->unloadLeftovers(camera);
}

Image View::image(int eye) const {
    const ComposedStill* const still = state_->composedFor(eye);
    return still ? still->image() : state_->renderer.pictures().image(eye);
}

std::vector<float> View::layer(int eye) const {
    const ComposedStill* const still = state_->composedFor(eye);
    return still ? still->layer() : state_->renderer.pictures().layer(eye);
}

std::vector<float> View::depth(int eye) const {
    const ComposedStill* const still = state_->composedFor(eye);
    return still ? still->depth() : state_->renderer.pictures().depth(eye);
}

std::optional<Pick> View::pick(int x, int y, int eye) const {
    if (state_->composedFor(eye) != nullptr)
        fail(ErrorKind::invalidArgument,
             "a supersampled still or a panorama cannot be picked from; draw a plain one first");
    const std::optional<Pick> splat = state_->renderer.pick({x, y, eye});
    const std::optional<Pick> mesh =
        !splat && state_->meshes ? state_->meshes->pick(x, y, eye) : std::nullopt;
    return splat ? splat : mesh;
}

} // namespace stipple
