#include "stage.hpp"

namespace stipple::python {
namespace {

constexpr std::chrono::milliseconds kCancellationPoll{20};

/// The first of `count` is taken over, which spares a single frame a copy.
template <typename T>
void append(std::vector<T>& batch, std::vector<T> picture, std::size_t count) {
    if (!batch.empty()) {
        batch.insert(batch.end(), picture.begin(), picture.end());
        return;
    }
    batch = std::move(picture);
    batch.reserve(batch.size() * count);
}

} // namespace

Stage::Stage(const Device& device, const Options& options, const JobControl& control) : options_(options) {
    const Scene scene(device, options.scene);
    // Stills do not flicker, and a margin would make each depend on the last.
    const TwinOptions twins{.revertMargin = 0, .read = options.read, .control = {.access = control.access}};
    parts_ = std::make_unique<Parts>(
        Parts{scene, Twins(scene, twins), View(scene), std::make_shared<CudaPool>(device)});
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

Stills Stage::draw(Shoot shoot, const JobControl& control) {
    const auto turn = takeTurn(control);
    View& view = parts_->view;
    ViewOptions& options = shoot.options;
    // The usual rule weighs a chunk by as much of it as has been read so far, and this one by its box.
    if (shoot.isRepeatable && mayPage_)
        options.detail.rule = BudgetRule::density;
    view.setOptions(options);

    const std::size_t count = shoot.cameras.size();
    const Camera& first = shoot.cameras.at(0);
    const std::uint64_t pixels = count * static_cast<std::uint64_t>(first.width) * first.height;
    Stills stills{.onGpu = parts_->cuda->take(
                      shoot.isForCuda ? std::vector<std::uint64_t>{shoot.hasImages ? 4 * pixels : 0,
                                                                   options.keepLayer ? 16 * pixels : 0,
                                                                   options.keepDepth ? 4 * pixels : 0}
                                      : std::vector<std::uint64_t>(3))};
    const auto placeIn = [&](const std::shared_ptr<const CudaMemory>& memory) {
        return memory ? std::optional(PictureTargets::Place{
                            memory->shared(), memory->shared().size() / count * stills.stats.size()})
                      : std::nullopt;
    };
    for (const Camera& camera : shoot.cameras) {
        if (control.isCancelled())
            throw Error(ErrorKind::cancelled, "cancelled");
        view.setTargets({placeIn(stills.onGpu[0]), placeIn(stills.onGpu[1]), placeIn(stills.onGpu[2])});
        if (shoot.isRepeatable)
            view.unloadLeftovers(camera);
        parts_->twins.settle(camera.position);
        stills.stats.push_back(view.settle(camera, control));
        if (shoot.hasImages && !shoot.isForCuda)
            append(stills.images, view.image().rgba, count);
        if (options.keepLayer && !shoot.isForCuda)
            append(stills.layers, view.layer(), count);
        if (options.keepDepth && !shoot.isForCuda)
            append(stills.depths, view.depth(), count);
    }
    return stills;
}

void Stage::close() {
    const std::scoped_lock lock(mutex_);
    parts_.reset();
}

} // namespace stipple::python
