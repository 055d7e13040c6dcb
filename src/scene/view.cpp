#include "render/frame_setup.hpp"
#include "render/renderer.hpp"
#include "scene/scene_state.hpp"
#include "scene/tier_tracker.hpp"

#include <stipple/view.hpp>

#include <fmt/core.h>

namespace stipple {

struct View::State {
    explicit State(std::shared_ptr<Scene::State> seen)
        : scene(std::move(seen)), core(*scene->core),
          renderer(*core.device, core.ledger, Tuning::forDevice(core.device->traits())) {}

    /// The scene must be locked.
    std::span<const Placement* const> choosePlacements(std::span<const Eye> eyes) {
        return tiers.advance(scene->entities->roster.inDrawOrder(), eyes, options, scene->workers);
    }

    FrameStats draw(std::span<const Eye> eyes, Sequel sequel) {
        FrameRequest request{.eyes = eyes,
                             .options = options,
                             .budget =
                                 budgetOf(options.detail, core.profile, core.ledger.ceiling(), eyes.size())};
        checkEyes(eyes);
        std::unique_lock lock(scene->entities->mutex);
        const Pool::Reader reader(core.pool);
        request.placements = choosePlacements(eyes);
        request.sceneRevision = scene->entities->roster.revision() + tiers.revision();
        renderer.gather(request);
        lock.unlock();

        FrameStats stats = renderer.draw(request, sequel);
        stats.settled = stats.settled && tiers.isSettled();
        tiers.takeMissing();
        if (std::exchange(lastOverflow, stats.overflow) != stats.overflow && stats.overflow > 0)
            core.report({ErrorKind::limit, fmt::format("{} splats found no room in a view", stats.overflow)});
        return stats;
    }

    void cut() {
        tiers.forget();
        renderer.cut();
    }

    FrameStats settle(std::span<const Eye> eyes) {
        checkEyes(eyes);
        cut();
        {
            const std::scoped_lock lock(scene->entities->mutex);
            choosePlacements(eyes);
        }
        for (const TierTracker::Load& load : tiers.takeMissing())
            load.asset->waitFor(load.tier);
        cut();

        FrameStats stats = draw(eyes, Sequel::follows);
        // Only a picture can tell what is hidden.
        if (!stats.settled)
            stats = draw(eyes, Sequel::corrects);
        stats.settled = true;
        return stats;
    }

    std::shared_ptr<Scene::State> scene;
    SceneCore& core;
    Renderer renderer;
    TierTracker tiers;
    ViewOptions options;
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
    return state_->draw({&eye, 1}, Sequel::follows);
}

FrameStats View::draw(const Eye& left, const Eye& right) {
    return state_->draw(std::array{left, right}, Sequel::follows);
}

FrameStats View::settle(const Eye& eye) {
    return state_->settle({&eye, 1});
}

FrameStats View::settle(const Eye& left, const Eye& right) {
    return state_->settle(std::array{left, right});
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
