#include "stage.hpp"

#include <algorithm>
#include <atomic>
#include <future>

namespace stipple::python {
namespace {

constexpr std::chrono::milliseconds kCancellationPoll{20};

/// With so much of the ceiling to spare, a second view does not lower the budget of the first.
constexpr std::uint64_t kRoomForSecondView = std::uint64_t{4} << 30;

/// The first picture of a batch makes room for all. It is taken over, which spares a single frame a copy.
template <typename T>
void store(std::vector<T>& batch, std::vector<T> picture, std::size_t index, std::size_t count) {
    if (index > 0) {
        std::ranges::copy(picture, batch.data() + index * picture.size());
        return;
    }
    batch = std::move(picture);
    batch.resize(batch.size() * count);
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

void Stage::add(const std::string& source, const EntityClock& clock, const JobControl& control) {
    const auto turn = takeTurn(control);
    Scene& scene = parts_->scene;
    const Listing listing = scene.addListing(source, options_.read, control);
    for (const Listing::Part& part : listing.parts) {
        parts_->twins.add({&part.entity, 1});
        EntityOptions options = scene.options(part.entity);
        options.antialiased = options_.antialiased;
        const EntityClock own = options.clock;
        options.clock = {own.offset + own.rate * clock.offset, own.rate * clock.rate,
                         own.loops || clock.loops};
        scene.setOptions(part.entity, options);

        const std::optional<Asset> asset = scene.asset(part.entity);
        const SceneFileEntity& listed = listing.file.entities[part.index];
        mayPage_ |= scene.link(part.entity) ||
                    (asset ? asset->isStreamed() || listed.tiersByRegion || !listed.maxDistances.empty()
                           : !listed.splat.empty());
    }
}

void Stage::add(const Splats& splats, const EntityClock& clock, const JobControl& control) {
    const auto turn = takeTurn(control);
    const Asset asset = parts_->scene.upload(splats, control);
    parts_->scene.add(asset, {.antialiased = options_.antialiased, .clock = clock});
    mayPage_ |= asset.isStreamed();
}

std::optional<Clip> Stage::timeline(const JobControl& control) {
    const auto turn = takeTurn(control);
    return parts_->scene.timeline();
}

FirstView Stage::firstView(const OrbitOptions& options, const JobControl& control) {
    const auto turn = takeTurn(control);
    return parts_->scene.firstView(options, control);
}

Camera Stage::topDown(double pixelSize, const std::optional<Vec3>& up, const OrthophotoFiles& files,
                      const ViewOptions& options, const JobControl& control) {
    const auto turn = takeTurn(control);
    Camera camera = parts_->scene.topDown(pixelSize, up, control);
    parts_->twins.settle(camera.position);
    writeOrthophoto(parts_->scene, camera, files, options, control);
    return camera;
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

    const std::size_t count = shoot.cameras.size();
    const Camera& first = shoot.cameras.at(0);
    const std::uint64_t pixels = count * static_cast<std::uint64_t>(first.width) * first.height;
    Stills stills{.onGpu = parts_->cuda->take(
                      shoot.isForCuda ? std::vector<std::uint64_t>{shoot.hasImages ? 4 * pixels : 0,
                                                                   options.keepLayer ? 16 * pixels : 0,
                                                                   options.keepDepth ? 4 * pixels : 0}
                                      : std::vector<std::uint64_t>(3))};
    stills.stats.resize(count);
    if (mayPage_)
        parts_->secondView.reset();
    drawOne(view, shoot, 0, stills, control);
    if (!drawRestOverlapped(shoot, stills, control))
        for (std::size_t index = 1; index < count; ++index)
            drawOne(view, shoot, index, stills, control);
    return stills;
}

void Stage::drawOne(View& view, const Shoot& shoot, std::size_t index, Stills& stills,
                    const JobControl& control) {
    if (control.isCancelled())
        throw Error(ErrorKind::cancelled, "cancelled");
    const std::size_t count = shoot.cameras.size();
    const auto placeIn = [&](const std::shared_ptr<const CudaMemory>& memory) {
        return memory ? std::optional(
                            PictureTargets::Place{memory->shared(), memory->shared().size() / count * index})
                      : std::nullopt;
    };
    ViewOptions options = shoot.options;
    options.time = shoot.times.at(index);
    view.setOptions(options);
    view.setTargets({placeIn(stills.onGpu[0]), placeIn(stills.onGpu[1]), placeIn(stills.onGpu[2])});
    const Camera& camera = shoot.cameras[index];
    if (mayPage_) {
        if (shoot.isRepeatable)
            view.unloadLeftovers(camera);
        parts_->twins.settle(camera.position);
    }
    stills.stats[index] = view.settle(camera, control);
    if (shoot.isForCuda)
        return;
    if (shoot.hasImages)
        store(stills.images, view.image().rgba, index, count);
    if (shoot.options.keepLayer)
        store(stills.layers, view.layer(), index, count);
    if (shoot.options.keepDepth)
        store(stills.depths, view.depth(), index, count);
}

bool Stage::drawRestOverlapped(const Shoot& shoot, Stills& stills, const JobControl& control) {
    const MemoryUse use = parts_->scene.memory();
    if (shoot.cameras.size() < 3 || mayPage_ || shoot.options.allowLoss ||
        use.ceiling < use.pool + use.meshes + kRoomForSecondView)
        return false;
    View& second = parts_->secondView ? *parts_->secondView : parts_->secondView.emplace(parts_->scene);
    std::atomic<std::size_t> next = 1;
    const auto drawWith = [&](View* view) {
        try {
            for (std::size_t index = next++; index < shoot.cameras.size(); index = next++)
                drawOne(*view, shoot, index, stills, control);
        } catch (...) {
            next = shoot.cameras.size();
            throw;
        }
    };
    try {
        std::future<void> helper = std::async(std::launch::async, drawWith, &second);
        drawWith(&parts_->view);
        helper.get();
        return true;
    } catch (const Error& error) {
        if (error.kind() != ErrorKind::limit)
            throw;
        parts_->secondView.reset();
        return false;
    }
}

void Stage::close() {
    const std::scoped_lock lock(mutex_);
    parts_.reset();
}

} // namespace stipple::python
