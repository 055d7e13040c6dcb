#include "render/frame_setup.hpp"
#include "render/renderer.hpp"
#include "scene/leaf_tracker.hpp"
#include "scene/scene_state.hpp"
#include "scene/tier_tracker.hpp"

#include <stipple/view.hpp>

#include <fmt/core.h>

namespace stipple {
namespace {

// What a still wants depends on what it has seen of its chunks, so it asks again when more has come. Where it
// also depends on what is hidden, each round takes two frames and the last few would change next to nothing.
constexpr int kMaxStillRounds = 12;
constexpr int kMaxCorrectedRounds = 4;

/// Views leave the cache this share of the ceiling.
constexpr std::uint64_t kLeastCacheDivisor = 8;

enum class Moment { live, still };

} // namespace

struct View::State {
    explicit State(std::shared_ptr<Scene::State> seen)
        : scene(std::move(seen)), core(*scene->core),
          renderer(*core.device, core.ledger, Tuning::forDevice(core.device->traits())),
          client(core.streamer) {}

    ~State() {
        const std::scoped_lock lock(scene->entities->mutex);
        scene->entities->proximity.unwatch(this);
    }

    /// Has the streamed entities loaded that these eyes are near to.
    Proximity::Outlook approach(std::span<const Eye> eyes, Moment moment) {
        Proximity::Work work;
        std::unique_lock lock(scene->entities->mutex);
        Proximity::Outlook outlook =
            scene->entities->proximity.watch(this, eyes, moment == Moment::still, work);
        lock.unlock();
        scene->carryOut(work);
        return outlook;
    }

    /// Returns why one cannot be loaded.
    std::optional<Error> waitForEntities(std::span<const Eye> eyes, const Job& job) {
        for (;; job.throwIfCancelled()) {
            if (const Proximity::Outlook outlook = approach(eyes, Moment::still); !outlook.isWaiting)
                return outlook.failure;
            std::unique_lock lock(scene->entities->mutex);
            scene->entities->loadEnded.wait_for(lock, std::chrono::milliseconds(10));
        }
    }

    /// The scene must be locked.
    std::span<const Placement* const> chooseTiers(std::span<const Eye> eyes) {
        return tiers.advance(scene->entities->roster.inDrawOrder(), eyes, options, scene->workers);
    }

    /// What it gathers stays in the pool for as long as `reader` lives.
    void gather(FrameRequest& request, std::optional<Pool::Reader>& reader) {
        const std::scoped_lock lock(scene->entities->mutex);
        reader.emplace(core.pool);
        streamRevision = core.streamer.revision();
        request.placements = chooseTiers(request.eyes);
        request.sceneRevision =
            scene->entities->roster.revision() + tiers.revision() + core.streamer.arrivals();
        if (core.streamer.hasAssets())
            request.placements = leaves.advance(request);
        else
            leaves.forget();
        renderer.gather(request);
    }

    std::uint64_t leastCacheBytes() const { return core.ledger.ceiling() / kLeastCacheDivisor; }

    /// Whether so much is not free, and the cache has any to give.
    bool cacheCanYield(std::uint64_t bytes) const {
        return bytes > core.ledger.available() && core.pool.cacheBytes() > leastCacheBytes();
    }

    FrameStats render(FrameRequest& request, Sequel sequel) {
        std::optional<Pool::Reader> reader;
        gather(request, reader);
        const std::uint64_t growth =
            core.streamer.hasAssets() ? renderer.growthFor(request) + lackingBytes : 0;
        const Streamer::Reservation room(core.streamer, growth);
        if (cacheCanYield(growth)) {
            reader.reset();
            core.streamer.makeRoom(growth, leastCacheBytes());
            gather(request, reader);
        }
        if (core.streamer.hasAssets())
            request.bytesToLeave = leastCacheBytes() - std::min(leastCacheBytes(), core.pool.cacheBytes());
        FrameStats stats = renderer.draw(request, sequel);
        const std::uint64_t lacking = stats.wantedBytes - std::min(stats.wantedBytes, stats.gpuBytes);
        lackingBytes = cacheCanYield(lacking) ? lacking : 0;
        return stats;
    }

    FrameStats draw(std::span<const Eye> eyes, Sequel sequel, bool isProbe = false) {
        FrameRequest request{.eyes = eyes,
                             .options = options,
                             .budget =
                                 budgetOf(options.detail, core.profile, core.ledger.ceiling(), eyes.size()),
                             .isProbe = isProbe};
        FrameStats stats = render(request, sequel);
        stats.settled = stats.settled && tiers.isSettled() && !leaves.isFading();
        tiers.takeMissing();
        return stats;
    }

    /// Passes on what the last frame would have drawn.
    Streamer::Status wish(Moment moment) {
        Wishlist wishlist = renderer.wishlist();
        leaves.addWishes(wishlist);
        wishlist.isLive = moment == Moment::live;
        return client.wish(std::move(wishlist));
    }

    /// Whether the last frame had all that it can get.
    bool hadAll(const Streamer::Status& status) const {
        return status.isSettled && core.streamer.revision() == streamRevision && lackingBytes == 0;
    }

    void finish(FrameStats& stats, const Streamer::Status& status) {
        stats.streaming = status.stats;
        // Below full quality, only parts that have nothing at all to show spoil the picture.
        const bool isFull = options.detail.quality == Quality::full;
        if (const std::uint64_t lost = isFull ? status.deniedSplats : status.deniedFirstSplats; lost > 0) {
            stats.overflow += lost;
            const std::uint64_t wanted = std::max(stats.wantedBytes, stats.gpuBytes) +
                                         status.stats.deniedBytes +
                                         status.deniedSplats * kBytesPerBudgetSplat * 3 / 4;
            stats.wantedBytes = wanted + wanted / 4;
        }
        if (std::exchange(lastOverflow, stats.overflow) != stats.overflow && stats.overflow > 0)
            core.report({ErrorKind::limit, fmt::format("{} splats found no room in a view", stats.overflow)});
    }

    FrameStats drawLive(std::span<const Eye> eyes) {
        checkEyes(eyes);
        const bool waitsForEntities = approach(eyes, Moment::live).isWaiting;
        FrameStats stats = draw(eyes, Sequel::follows);
        Streamer::Status status = client.status();
        // A vast scene takes many frames to plan for, and those need not copy their demands.
        if (status.isAnswered && !options.debug.freezePaging)
            status = wish(Moment::live);
        stats.settled = stats.settled && !waitsForEntities && (!core.streamer.hasAssets() || hadAll(status));
        finish(stats, status);
        reportFailures();
        return stats;
    }

    void reportFailures(const std::optional<Error>& thrown = {}) const {
        for (const Error& failure : core.streamer.takeFailures())
            if (!thrown || std::string_view(thrown->what()) != failure.what())
                core.report(failure);
    }

    void cut() {
        tiers.forget();
        leaves.forget();
        renderer.cut();
    }

    void waitForTiers(std::span<const Eye> eyes, const Job& job) {
        cut();
        {
            const std::scoped_lock lock(scene->entities->mutex);
            chooseTiers(eyes);
        }
        for (const TierTracker::Load& load : tiers.takeMissing())
            load.asset->waitFor(load.tier, job);
    }

    /// Asks for what the last frame lacked, and waits for it. Returns false if nothing came.
    bool fetchMore(const Job& job) {
        wish(Moment::still);
        return !hadAll(client.waitUntilSettled(job));
    }

    /// Fetches all that can be told without a picture.
    void probe(std::span<const Eye> eyes, const Job& job) {
        for (int round = 0; round < kMaxStillRounds && core.streamer.hasAssets(); ++round) {
            cut();
            if (!draw(eyes, Sequel::follows, true).settled || !fetchMore(job))
                return;
        }
    }

    FrameStats drawStill(std::span<const Eye> eyes, const Job& job) {
        probe(eyes, job);
        for (int round = 1, corrected = 0;; ++round) {
            cut();
            FrameStats stats = draw(eyes, Sequel::follows);
            // Only a picture can tell what is hidden.
            if (!stats.settled) {
                stats = draw(eyes, Sequel::corrects);
                ++corrected;
            }
            if (!core.streamer.hasAssets() || round == kMaxStillRounds || corrected == kMaxCorrectedRounds ||
                !fetchMore(job))
                return stats;
        }
    }

    FrameStats settle(std::span<const Eye> eyes, const JobControl& control) {
        checkEyes(eyes);
        FrameStats stats;
        std::optional<Error> missingEntity;
        Job::run(control, [&](const Job& job) {
            missingEntity = waitForEntities(eyes, job);
            waitForTiers(eyes, job);
            stats = drawStill(eyes, job);
        });
        stats.settled = true;
        const Streamer::Status status = core.streamer.hasAssets() ? client.status() : Streamer::Status{};
        finish(stats, status);
        reportFailures(status.failure);
        if (status.failure || missingEntity)
            throw Error(status.failure ? *status.failure : *missingEntity);
        return stats;
    }

    std::shared_ptr<Scene::State> scene;
    SceneCore& core;
    Renderer renderer;
    TierTracker tiers;
    LeafTracker leaves;
    Streamer::Client client;
    ViewOptions options;

    /// The streamer's, when the last frame began.
    std::uint64_t streamRevision = 0;

    /// What the last frame lacked, and the cache may give up.
    std::uint64_t lackingBytes = 0;

    std::uint64_t lastOverflow = 0;
};

View::View(const Scene& scene, const ViewOptions& options) : state_(std::make_unique<State>(scene.state_)) {
    setOptions(options);
}

View::~View() = default;
View::View(View&&) noexcept = default;
View& View::operator=(View&&) noexcept = default;

const ViewOptions& View::options() const {
    return state_->options;
}

void View::setOptions(const ViewOptions& options) {
    checkViewOptions(options);
    state_->options = options;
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

void View::cut() {
    state_->cut();
}

Image View::image(int eye) const {
    return state_->renderer.pictures().image(eye);
}

std::vector<float> View::layer(int eye) const {
    return state_->renderer.pictures().layer(eye);
}

std::vector<float> View::depth(int eye) const {
    return state_->renderer.pictures().depth(eye);
}

} // namespace stipple
