#include "stage.hpp"

namespace stipple::python {
namespace {

constexpr std::chrono::milliseconds kCancellationPoll{20};

} // namespace

Stage::Stage(const Device& device, const Options& options, const JobControl& control) : options_(options) {
    const Scene scene(device, options.scene);
    // Stills do not flicker, and a margin would make each depend on the last.
    const TwinOptions twins{.revertMargin = 0, .read = options.read, .control = {.access = control.access}};
    parts_ = std::make_unique<Parts>(Parts{scene, Twins(scene, twins), View(scene)});
}

std::unique_lock<std::timed_mutex> Stage::takeTurn(const JobControl& control) {
    std::unique_lock lock(mutex_, std::defer_lock);
    while (!lock.try_lock_for(kCancellationPoll))
        if (control.isCancelled())
            throw Error(ErrorKind::cancelled, "cancelled");
    if (!parts_)
        throw Error(ErrorKind::invalidArgument, "the scene is closed");
    return lock;
}

void Stage::add(const std::string& source, const JobControl& control) {
    const auto turn = takeTurn(control);
    Scene& scene = parts_->scene;
    const Listing listing = scene.addListing(source, options_.read, control);
    for (const Listing::Part& part : listing.parts) {
        parts_->twins.add({&part.entity, 1});
        EntityOptions options = scene.options(part.entity);
        options.antialiased = options_.antialiased;
        scene.setOptions(part.entity, options);

        const std::optional<Asset> asset = scene.asset(part.entity);
        const SceneFileEntity& listed = listing.file.entities[part.index];
        mayPage_ |= asset ? asset->isStreamed() || listed.tiersByRegion || !listed.maxDistances.empty()
                          : !listed.splat.empty() || scene.link(part.entity);
    }
}

void Stage::add(const Splats& splats, const JobControl& control) {
    const auto turn = takeTurn(control);
    parts_->scene.add(parts_->scene.upload(splats, control), {.antialiased = options_.antialiased});
}

std::vector<Camera> Stage::orbit(const OrbitOptions& options, const JobControl& control) {
    const auto turn = takeTurn(control);
    return parts_->scene.orbit(options, control);
}

Still Stage::draw(const Camera& camera, ViewOptions options, bool isRepeatable, const JobControl& control) {
    const auto turn = takeTurn(control);
    View& view = parts_->view;
    options.keepLayer = options.keepDepth = true;
    // The usual rule weighs a chunk by as much of it as has been read so far, and this one by its box.
    if (isRepeatable && mayPage_)
        options.detail.rule = BudgetRule::density;
    view.setOptions(options);
    if (isRepeatable)
        view.unloadLeftovers(camera);
    parts_->twins.settle(camera.position);
    FrameStats stats = view.settle(camera, control);
    return {std::move(stats), view.image(), view.layer(), view.depth()};
}

void Stage::close() {
    const std::scoped_lock lock(mutex_);
    parts_.reset();
}

} // namespace stipple::python
