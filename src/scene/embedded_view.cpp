#include "render/image_passes.hpp"
#include "render/shared/raster.h"
#include "scene/view_core.hpp"

#include <stipple/embedded_view.hpp>

#include <bit>

namespace stipple {
namespace {

constexpr int kMostFramesInFlight = 16;

gpu::ImageView viewOf(VkImageView view, VkImageLayout layout) {
    return {std::bit_cast<std::uint64_t>(view), layout};
}

gpu::Area areaOf(const Camera& camera, const VkOffset2D& offset) {
    if (offset.x < 0 || offset.y < 0)
        fail(ErrorKind::invalidArgument, "an offset in an image cannot be negative");
    return {offset.x, offset.y, static_cast<std::uint32_t>(camera.width),
            static_cast<std::uint32_t>(camera.height)};
}

std::uint64_t bytesOfDepths(const Camera& camera) {
    return sizeof(float) * camera.width * camera.height;
}

DepthRange rangeOf(const Camera& camera, const HostDepth& depth) {
    const bool isUsable =
        camera.projection == Projection::perspective ? camera.nearPlane > 0 : std::isfinite(depth.farPlane);
    if (!(isUsable && depth.farPlane > camera.nearPlane))
        fail(ErrorKind::invalidArgument, "no depth buffer of this projection reaches from {} to {}",
             camera.nearPlane, depth.farPlane);
    return {camera.projection, camera.nearPlane, depth.farPlane, depth.isReversed};
}

void checkDepth(const HostEye& eye, const HostEye& first) {
    if ((eye.depth.view == VK_NULL_HANDLE) != (first.depth.view == VK_NULL_HANDLE))
        fail(ErrorKind::invalidArgument, "the eyes of a pair must agree in having a depth buffer");
    if (eye.depth.view != VK_NULL_HANDLE)
        rangeOf(eye.camera, eye.depth);
    areaOf(eye.camera, eye.depth.offset);
}

void requireCommands(VkCommandBuffer commands) {
    if (commands == VK_NULL_HANDLE)
        fail(ErrorKind::invalidArgument, "a command buffer is needed");
}

std::size_t checkedFrames(const SceneCore& core, int framesInFlight) {
    if (!core.device->traits().isAdopted)
        fail(ErrorKind::invalidArgument, "an embedded view needs a scene on a device from Device::adopt()");
    if (framesInFlight < 1 || framesInFlight > kMostFramesInFlight)
        fail(ErrorKind::invalidArgument, "1 to {} frames may be in flight, not {}", kMostFramesInFlight,
             framesInFlight);
    return framesInFlight;
}

} // namespace

struct EmbeddedView::State : ViewCore {
    struct Question {
        PixelOfEye pixel;
        std::promise<std::optional<Pick>> answer;
    };

    /// A Flight holds what is remembered of a frame until it has ended.
    struct Flight {
        /// The reader watches this word, so the buffer must outlive it.
        gpu::Buffer isPending;
        std::optional<Pool::Reader> reader;
        std::optional<Question> question;
        std::vector<Camera> cameras;
        std::uint64_t sceneRevision = 0;
        std::uint64_t streamRevision = 0;
        bool wasSettled = false;
    };

    State(const std::shared_ptr<Scene::State>& seen, int framesInFlight, HandOver way)
        : ViewCore(seen, checkedFrames(*seen->core, framesInFlight)), handOver(way), flights(framesInFlight) {
        for (Flight& flight : flights)
            flight.isPending = gpu::Buffer(*core.device, sizeof(std::uint32_t), gpu::Memory::host);
    }

    /// A pick of a pixel outside the frame is answered with no hit.
    std::optional<Question> nextQuestion(std::span<const Eye> eyes) {
        while (!questions.empty()) {
            Question question = std::move(questions.front());
            questions.pop_front();
            const auto [x, y, eye] = question.pixel;
            if (x >= 0 && y >= 0 && eye >= 0 && eye < std::ssize(eyes) && x < eyes[eye].camera.width &&
                y < eyes[eye].camera.height)
                return question;
            question.answer.set_value(std::nullopt);
        }
        return std::nullopt;
    }

    std::optional<FrameStats> land(Flight& flight) {
        std::optional<FrameResult> result = renderer.collect();
        if (std::optional<Question> question = std::exchange(flight.question, {}))
            question->answer.set_value(result ? result->pick : std::nullopt);
        flight.reader.reset();
        if (!result)
            return std::nullopt;
        learnFrom(result->stats);
        followUp(result->stats, flight.streamRevision);
        return std::move(result->stats);
    }

    /// What the cache gives up is free only when the frames in flight have ended. It is kept for this view
    /// until then.
    void askForRoom(const FrameRequest& request) {
        if (isWaitingForRoom) {
            isWaitingForRoom = core.streamer.isMakingRoom();
            if (!isWaitingForRoom)
                renderer.reconsiderMemory();
            return;
        }
        room.reset();
        if (const std::uint64_t growth = growthFor(request); cacheCanYield(growth)) {
            room.emplace(core.streamer, growth);
            isWaitingForRoom = true;
            core.streamer.makeRoom(growth, leastCacheBytes());
        }
    }

    void importDepths(gpu::Commands& recording, std::span<const HostEye> eyes) {
        recording.keep(occluders);
        for (std::size_t i = 0; i < eyes.size(); ++i) {
            const auto& [camera, depth] = eyes[i];
            importDepth(*core.device, recording, viewOf(depth.view, depth.layout),
                        areaOf(camera, depth.offset), rangeOf(camera, depth),
                        occluders.address() + i * bytesOfDepths(camera));
        }
        recording.barrier(gpu::Commands::Work::compute, gpu::Commands::Work::compute);
    }

    std::optional<FrameStats> record(VkCommandBuffer applications, std::span<const HostEye> hostEyes) {
        requireCommands(applications);
        std::vector<Eye> eyes;
        for (const HostEye& eye : hostEyes)
            eyes.emplace_back(eye.camera);
        checkEyes(eyes);
        for (const HostEye& eye : hostEyes)
            checkDepth(eye, hostEyes.front());
        const glm::vec4 depthMap = handOver == HandOver::copy && options.keepDepth
                                       ? depthMapOf(rangeOf(eyes.front().camera, hostEyes.front().depth))
                                       : glm::vec4(0);

        commands = nullptr;
        turn = (turn + 1) % flights.size();
        Flight& flight = flights[turn];
        std::optional<FrameStats> stats = land(flight);
        const bool waitsForEntities = scene->approachSplats({static_cast<ViewCore*>(this), eyes}).isWaiting;

        const bool hasDepth = hostEyes.front().depth.view != VK_NULL_HANDLE;
        const std::uint64_t depthBytes = hasDepth ? eyes.size() * bytesOfDepths(eyes.front().camera) : 0;
        if (!gpu::stillServes(occluders.size(), depthBytes))
            occluders = hasDepth ? gpu::Buffer(*core.device, depthBytes, gpu::Memory::device) : gpu::Buffer();
        recorded = options;
        recorded.keepLayer = handOver == HandOver::composite;
        recorded.layerOverBackground = false;
        FrameRequest request = requestFor(eyes, recorded);
        request.occluders = occluders.address();
        request.depthMap = depthMap;
        {
            const std::scoped_lock lock(*scene->entities);
            flight.reader.emplace(core.pool, new (flight.isPending.mapped().data()) std::uint32_t(1));
            gather(request);
        }
        if (stats && stats->wantedBytes > core.ledger.ceiling())
            core.streamer.evictIdleLinked();
        askForRoom(request);
        request.bytesToLeave = bytesToLeave();

        gpu::Commands& recording = renderer.begin(applications);
        if (hasDepth)
            importDepths(recording, hostEyes);
        flight.question = nextQuestion(eyes);
        if (flight.question)
            request.picked = flight.question->pixel;
        renderer.record(request);
        // The clear tells the pool that the frame has ended. Here submit() only lets the host see it.
        recording.clear({flight.isPending}, sizeof(std::uint32_t));
        recording.submit();
        commands = &recording;

        // An old frame speaks for this one only if nothing has changed since.
        const std::vector<Camera> earlierCameras = std::exchange(flight.cameras, camerasOf(eyes));
        const bool isSame = earlierCameras == flight.cameras;
        const bool sceneIsSame =
            std::exchange(flight.sceneRevision, request.sceneRevision) == request.sceneRevision;
        const bool wasSettled =
            std::exchange(flight.wasSettled, !sceneCut.isChanging() && !waitsForEntities && !room);
        flight.streamRevision = streamRevision;
        if (stats)
            stats->settled = stats->settled && isSame && sceneIsSame && wasSettled && flight.wasSettled;
        return stats;
    }

    /// Returns where an eye's picture goes in a target, and throws unless the view can hand it over that way.
    gpu::Area checkedArea(VkCommandBuffer applications, HandOver needed, int eye, const VkOffset2D& offset) {
        requireCommands(applications);
        if (handOver != needed)
            fail(ErrorKind::invalidArgument, "this call needs a view that was made with HandOver::{}",
                 needed == HandOver::copy ? "copy" : "composite");
        if (!commands)
            fail(ErrorKind::invalidArgument, "the view holds no frame yet");
        renderer.pictures().requireEye(eye);
        return areaOf(flights[turn].cameras[eye], offset);
    }

    void requireDepth() const {
        if (commands && !recorded.keepDepth)
            fail(ErrorKind::invalidArgument, "the frame was recorded without ViewOptions::keepDepth");
    }

    void cover(VkCommandBuffer applications, const HostTarget& target, int eye, std::uint32_t mode) {
        const gpu::Area area = checkedArea(applications, HandOver::composite, eye, target.offset);
        if (target.view == VK_NULL_HANDLE || target.format == VK_FORMAT_UNDEFINED ||
            gpu::isDepth(target.format))
            fail(ErrorKind::invalidArgument, "a target needs a view and a format of colour");
        commands->continueIn(applications);
        stipple::composite(*core.device, *commands, renderer.pictures(), eye,
                           viewOf(target.view, target.layout), target.format, area, mode);
    }

    void copy(VkCommandBuffer applications, const HostImage& target, int eye, bool isDepth) {
        const gpu::Area area = checkedArea(applications, HandOver::copy, eye, target.offset);
        if (target.image == VK_NULL_HANDLE)
            fail(ErrorKind::invalidArgument, "a copy needs an image");
        commands->continueIn(applications);
        renderer.pictures().copyTo(
            *commands, eye,
            {std::bit_cast<std::uint64_t>(target.image), target.layout, target.layer, isDepth}, area);
    }

    HandOver handOver;
    std::vector<Flight> flights;
    std::size_t turn = 0;
    std::deque<Question> questions;
    gpu::Buffer occluders;

    /// The last frame was recorded with these options.
    ViewOptions recorded;
    gpu::Commands* commands = nullptr;

    std::optional<Streamer::Reservation> room;
    bool isWaitingForRoom = false;
};

EmbeddedView::EmbeddedView(const Scene& scene, int framesInFlight, const ViewOptions& options,
                           HandOver handOver)
    : state_(std::make_unique<State>(scene.state_, framesInFlight, handOver)) {
    setOptions(options);
}

EmbeddedView::~EmbeddedView() = default;
EmbeddedView::EmbeddedView(EmbeddedView&&) noexcept = default;
EmbeddedView& EmbeddedView::operator=(EmbeddedView&&) noexcept = default;

const ViewOptions& EmbeddedView::options() const {
    return state_->options;
}

void EmbeddedView::setOptions(const ViewOptions& options) {
    checkViewOptions(options);
    state_->options = options;
}

std::optional<FrameStats> EmbeddedView::record(VkCommandBuffer commands, const HostEye& eye) {
    return state_->record(commands, {&eye, 1});
}

std::optional<FrameStats> EmbeddedView::record(VkCommandBuffer commands, const HostEye& left,
                                               const HostEye& right) {
    return state_->record(commands, std::array{left, right});
}

void EmbeddedView::composite(VkCommandBuffer commands, const HostTarget& target, int eye) {
    const BlendSpace space =
        target.space.value_or(gpu::isUnorm(target.format) ? BlendSpace::display : BlendSpace::linear);
    const std::uint32_t change = space == BlendSpace::linear ? shader::kToLinear : shader::kToDisplay;
    state_->cover(commands, target, eye, space == state_->recorded.blendSpace ? shader::kAsItIs : change);
}

void EmbeddedView::writeDepthAndCoverage(VkCommandBuffer commands, const HostTarget& target, int eye) {
    state_->requireDepth();
    state_->cover(commands, target, eye, shader::kDepthAndCoverage);
}

void EmbeddedView::writeDepth(VkCommandBuffer commands, const HostDepth& target, int eye) {
    state_->requireDepth();
    const gpu::Area area = state_->checkedArea(commands, HandOver::composite, eye, target.offset);
    if (target.view == VK_NULL_HANDLE || !gpu::isDepth(target.format))
        fail(ErrorKind::invalidArgument, "a target for depth needs a view and a format of depth");
    const DepthRange range = rangeOf(state_->flights[state_->turn].cameras[eye], target);
    state_->commands->continueIn(commands);
    exportDepth(*state_->core.device, *state_->commands, state_->renderer.pictures(), eye,
                viewOf(target.view, target.layout), target.format, area, range);
}

void EmbeddedView::copyImage(VkCommandBuffer commands, const HostImage& target, int eye) {
    state_->copy(commands, target, eye, false);
}

void EmbeddedView::storeImage(VkCommandBuffer commands, const HostTarget& target, int eye) {
    const gpu::Area area = state_->checkedArea(commands, HandOver::copy, eye, target.offset);
    if (target.view == VK_NULL_HANDLE || target.format != VK_FORMAT_R8G8B8A8_UNORM ||
        target.layout != VK_IMAGE_LAYOUT_GENERAL)
        fail(ErrorKind::invalidArgument,
             "a storage image needs a view, the format R8G8B8A8_UNORM and the general layout");
    state_->commands->continueIn(commands);
    stipple::storeImage(*state_->core.device, *state_->commands, state_->renderer.pictures(), eye,
                        viewOf(target.view, target.layout), area);
}

void EmbeddedView::copyDepth(VkCommandBuffer commands, const HostImage& target, int eye) {
    state_->requireDepth();
    state_->copy(commands, target, eye, true);
}

std::future<std::optional<Pick>> EmbeddedView::pick(int x, int y, int eye) {
    return state_->questions.emplace_back(PixelOfEye{x, y, eye}).answer.get_future();
}

void EmbeddedView::cut() {
    state_->cut();
}

} // namespace stipple
