#include "viewer/model/studio.hpp"

#include "viewer/clock.hpp"

#include <algorithm>
#include <utility>

namespace stipple::viewer {
namespace {

/// After a rest, a fade starts at its beginning.
constexpr double kLongestStepSeconds = 0.1;
constexpr double kShortestStepSeconds = 1e-4;

/// The session answers a lost device itself, and an error would stay after it has.
void reportUnlessLost(Notices& notices, const Error& error) {
    if (error.kind() != ErrorKind::deviceLost)
        notices.fail(error.what());
}

SceneOptions reportingTo(Notices& notices, SceneOptions options) {
    options.onError = [&notices](const Error& error) {
        // Overflow changes with every frame, and ends by itself.
        if (error.kind() == ErrorKind::limit)
            notices.post({Notice::Kind::warning, error.what(), "limit"});
        else
            reportUnlessLost(notices, error);
    };
    return options;
}

/// Returns the link for the twins' policy, if that is to show the piece at all. Alignment and exposure are
/// left out, so that editing them reloads nothing.
std::optional<SplatLink> policyOf(const Item& item, const Piece& piece) {
    if (!piece.link || !item.isVisible || piece.shows == TwinShow::mesh)
        return std::nullopt;
    return SplatLink{.payload = piece.link->payload,
                     .isMeshTwin = piece.link->isMeshTwin && piece.shows != TwinShow::both,
                     .occluderShrink = piece.link->occluderShrink,
                     .swapDistance = piece.shows == TwinShow::byDistance ? piece.link->swapDistance : 0};
}

int eyesOf(const Request& request) {
    return request.eyeSeparation ? 2 : 1;
}

} // namespace

Studio::Studio(const Device& device, const std::optional<GpuId>& screenGpu, cli::DrawArguments arguments,
               const JobControl& control, Notices& notices, std::function<void()> onResult)
    : arguments_(std::move(arguments)), notices_(notices),
      scene_(device, reportingTo(notices, arguments_.scene)),
      twins_(scene_,
             {.read = arguments_.read,
              .control = control,
              .onError = [&notices](Entity, const Error& error) { reportUnlessLost(notices, error); }}),
      sharingDevice_(screenGpu && screenGpu == device.sharingUuid() ? std::optional(device) : std::nullopt),
      worker_(std::move(onResult)) {}

void Studio::release(Entity twin) {
    if (links_.erase(twin) > 0)
        twins_.remove(twin);
}

void Studio::applyNow(const Item& item, const Piece& piece) {
    const std::optional<SplatLink> policy = policyOf(item, piece);
    if (const auto known = links_.find(piece.entity);
        known != links_.end() && (!policy || known->second != std::pair(*policy, item.listed.opacityScale)))
        release(piece.entity);

    EntityOptions options = scene_.options(piece.entity);
    options.transform = item.listed.transform * piece.transform;
    options.splatToEntity = piece.link ? piece.link->alignment->toTransform() : item.listed.splatToEntity;
    options.exposureOffsetEv = item.listed.exposureOffsetEv + (piece.link ? piece.link->exposureOffsetEv : 0);
    options.clock = item.listed.clock;
    cli::applyEntityFlags(options, arguments_);
    const bool isInPolicy = links_.contains(piece.entity);
    if (!isInPolicy) {
        options.opacityScale = item.isVisible && piece.shows != TwinShow::mesh ? item.listed.opacityScale : 0;
        options.mesh.drawsColor = item.isVisible;
    }
    scene_.setOptions(piece.entity, options);

    if (policy && !isInPolicy) {
        twins_.add(piece.entity, *policy);
        links_.emplace(piece.entity, std::pair(*policy, item.listed.opacityScale));
    }
}

std::future<void> Studio::apply(std::vector<Item> items) {
    return worker_.submit([this, items = std::move(items)] {
        for (const Item& item : items)
            for (const Piece& piece : item.pieces)
                notices_.attempt([&] { applyNow(item, piece); });
    });
}

void Studio::remove(std::vector<Item> items) {
    worker_.submit([this, items = std::move(items)] {
        for (const Item& item : items) {
            for (const Piece& piece : item.pieces) {
                release(piece.entity);
                scene_.remove(piece.entity);
            }
        }
    });
}

void Studio::replaceSplats(Entity entity, const Asset& asset) {
    worker_.submit([=, this] {
        notices_.attempt([&] { scene_.attach(entity, asset); });
        settlesNext_ = true;
    });
}

void Studio::setOverlay(std::optional<Asset> asset) {
    worker_.submit([this, asset = std::move(asset)] {
        if (const std::optional<Entity> earlier = std::exchange(overlay_, std::nullopt))
            scene_.remove(*earlier);
        if (asset)
            overlay_ = scene_.add(*asset);
    });
}

/// Memory that no picture holds is used again, since the window has to import any that is new.
std::shared_ptr<const SharedMemory> Studio::freeMemory(std::uint64_t bytes) {
    const auto isFree = [](const auto& memory) { return memory.use_count() == 1; };
    std::erase_if(memories_, [&](const auto& memory) { return isFree(memory) && memory->size() < bytes; });
    const auto found = std::ranges::find_if(
        memories_, [&](const auto& memory) { return isFree(memory) && memory->size() >= bytes; });
    return found != memories_.end()
               ? *found
               : memories_.emplace_back(std::make_shared<SharedMemory>(*sharingDevice_, bytes));
}

Frame Studio::drawNow(const Request& request) {
    const double start = now();
    const double step = std::min(start - std::exchange(drawnAt_, start), kLongestStepSeconds);
    Frame frame{.isSettled = twins_.update(request.shots.front().camera.position, step)};
    frame.waitsForData = frame.isSettled;

    const cli::FrameKind kind =
        std::exchange(settlesNext_, false) ? cli::FrameKind::still : cli::FrameKind::live;
    while (views_.size() > request.shots.size())
        views_.pop_back();
    while (views_.size() < request.shots.size())
        views_.emplace_back(scene_);
    for (auto view = views_.begin(); const Shot& shot : request.shots) {
        ViewOptions options = shot.options;
        options.frameSeconds = static_cast<float>(std::max({step, frameSeconds_, kShortestStepSeconds}));
        view->setOptions(options);
        const Size size{shot.camera.width, shot.camera.height};
        const std::uint64_t pictureBytes = std::uint64_t{4} * size.width * size.height;
        // A supersampled still is averaged on the CPU.
        std::shared_ptr<const SharedMemory> memory;
        if (sharingDevice_ && (kind == cli::FrameKind::live || options.supersample == 1))
            memory = freeMemory(pictureBytes * eyesOf(request));
        view->setTargets({.image = memory ? std::optional(PictureTargets::Place{*memory}) : std::nullopt});
        frame.stats.push_back(cli::drawOnce(*view, shot.camera, kind, request.eyeSeparation));
        const FrameStats& stats = frame.stats.back();
        frame.isSettled = frame.isSettled && stats.settled;
        frame.waitsForData = frame.waitsForData && (stats.settled || stats.waitsForData);
        for (int eye = 0; eye < eyesOf(request); ++eye)
            frame.pictures.push_back(
                memory ? std::make_shared<const Picture>(Picture{size, memory, eye * pictureBytes})
                       : Picture::of(view->image(eye)));
        ++view;
    }
    frameSeconds_ = frame.seconds = now() - start;
    frame.memory = scene_.memory();
    frame.bytesRead = scene_.bytesRead();
    frame.timeline = scene_.timeline();
    pictureSizes_.clear();
    for (const auto& picture : frame.pictures)
        pictureSizes_.push_back(picture->size);
    return frame;
}

std::future<Frame> Studio::draw(Request request) {
    return worker_.submit([this, request = std::move(request)] { return drawNow(request); });
}

std::future<std::optional<Pick>> Studio::pick(std::size_t picture, double x, double y) {
    return worker_.submit([=, this]() -> std::optional<Pick> {
        if (picture >= pictureSizes_.size())
            return std::nullopt;
        const auto pixelAt = [](double share, int side) {
            return std::clamp(static_cast<int>(share * side), 0, side - 1);
        };
        const std::size_t view = std::min(picture, views_.size() - 1);
        return views_[view].pick(pixelAt(x, pictureSizes_[picture].width),
                                 pixelAt(y, pictureSizes_[picture].height), static_cast<int>(picture - view));
    });
}

Image drawStill(const Scene& scene, const Request& request, const JobControl& control) {
    std::vector<Image> pictures;
    for (const Shot& shot : request.shots) {
        View view(scene, shot.options);
        if (shot.frozenCamera)
            cli::drawOnce(view, *shot.frozenCamera, cli::FrameKind::still, request.eyeSeparation, control);
        cli::drawOnce(view, shot.camera, cli::FrameKind::still, request.eyeSeparation, control);
        for (int eye = 0; eye < eyesOf(request); ++eye)
            pictures.push_back(view.image(eye));
    }
    return pictures.size() == 1 ? pictures[0] : cli::sideBySide(pictures[0], pictures[1]);
}

} // namespace stipple::viewer
