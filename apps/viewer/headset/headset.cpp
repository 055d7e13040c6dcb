#include "viewer/headset/headset.hpp"

#include <stipple/error.hpp>

#include <cstring>
#include <thread>

namespace stipple::viewer {
namespace {

constexpr XrViewConfigurationType kStereo = XR_VIEW_CONFIGURATION_TYPE_PRIMARY_STEREO;

Size recommendedSize(const Runtime& runtime) {
    const XrViewConfigurationView eye =
        listOf(XrViewConfigurationView{XR_TYPE_VIEW_CONFIGURATION_VIEW}, [&](auto... rest) {
            return runtime.xrEnumerateViewConfigurationViews(runtime.instance, runtime.system, kStereo,
                                                             rest...);
        }).at(0);
    return {static_cast<int>(eye.recommendedImageRectWidth),
            static_cast<int>(eye.recommendedImageRectHeight)};
}

XrSession createSession(const Runtime& runtime, const Graphics& graphics) {
    const XrGraphicsBindingVulkanKHR binding{XR_TYPE_GRAPHICS_BINDING_VULKAN_KHR,
                                             nullptr,
                                             *graphics.instance,
                                             *graphics.physical,
                                             *graphics.device,
                                             graphics.family};
    const XrSessionCreateInfo info{
        .type = XR_TYPE_SESSION_CREATE_INFO, .next = &binding, .systemId = runtime.system};
    XrSession session = XR_NULL_HANDLE;
    check(runtime.xrCreateSession(runtime.instance, &info, &session), "opening a session");
    return session;
}

} // namespace

Headset::Headset(const Runtime& runtime, Graphics& graphics, std::optional<Size> size)
    : runtime_(runtime), graphics_(graphics), size_(size.value_or(recommendedSize(runtime))),
      session_(createSession(runtime, graphics), runtime.xrDestroySession),
      controllers_(runtime, session_.get()),
      color_(Swapchain::create(runtime, graphics, session_.get(), Swapchain::Of::color, size_)),
      pool_(graphics.device.createCommandPool({.flags = vk::CommandPoolCreateFlagBits::eResetCommandBuffer,
                                               .queueFamilyIndex = graphics.family})) {
    if (!color_)
        throw Error(ErrorKind::device, "the OpenXR runtime has no images of R8G8B8A8_SRGB");
    if (runtime.takesDepth)
        depth_ = Swapchain::create(runtime, graphics, session_.get(), Swapchain::Of::depth, size_);
    // This space starts at the wearer's head, and is level.
    const XrReferenceSpaceCreateInfo room{XR_TYPE_REFERENCE_SPACE_CREATE_INFO,
                                          nullptr,
                                          XR_REFERENCE_SPACE_TYPE_LOCAL,
                                          {.orientation = {0, 0, 0, 1}}};
    check(runtime.xrCreateReferenceSpace(session_.get(), &room, &room_), "opening a session");
    for (vk::raii::CommandBuffer& commands : graphics.device.allocateCommandBuffers(
             {.commandPool = *pool_, .commandBufferCount = kFramesInFlight}))
        flights_.push_back({std::move(commands),
                            graphics.device.createFence({.flags = vk::FenceCreateFlagBits::eSignaled})});
}

void Headset::enter(XrSessionState state) {
    state_ = state;
    if (state == XR_SESSION_STATE_READY) {
        const XrSessionBeginInfo info{XR_TYPE_SESSION_BEGIN_INFO, nullptr, kStereo};
        check(runtime_.xrBeginSession(session_.get(), &info), "beginning the session");
        isRunning_ = true;
    } else if (state == XR_SESSION_STATE_STOPPING) {
        isRunning_ = false;
        const std::scoped_lock lock(graphics_.queueMutex);
        check(runtime_.xrEndSession(session_.get()), "ending the session");
    }
}

void Headset::followEvents() {
    while (true) {
        XrEventDataBuffer event{XR_TYPE_EVENT_DATA_BUFFER};
        const XrResult result = runtime_.xrPollEvent(runtime_.instance, &event);
        check(result, "telling its events");
        if (result == XR_EVENT_UNAVAILABLE)
            return;
        if (event.type == XR_TYPE_EVENT_DATA_SESSION_STATE_CHANGED) {
            XrEventDataSessionStateChanged change{};
            std::memcpy(&change, &event, sizeof change);
            enter(change.state);
        }
        if (event.type == XR_TYPE_EVENT_DATA_INSTANCE_LOSS_PENDING || state_ == XR_SESSION_STATE_LOSS_PENDING)
            throw Error(ErrorKind::device, "the headset was disconnected, or its runtime was stopped");
    }
}

std::optional<Headset::Moment> Headset::waitForMoment() {
    followEvents();
    if (!isRunning_) {
        std::this_thread::sleep_for(std::chrono::milliseconds(20));
        return std::nullopt;
    }
    // The wait for the GPU comes first, so that the poses are as fresh as can be.
    waitFor(flights_[frames_ % kFramesInFlight]);
    XrFrameState frame{XR_TYPE_FRAME_STATE};
    check(runtime_.xrWaitFrame(session_.get(), nullptr, &frame), "pacing the frames");
    {
        const std::scoped_lock lock(graphics_.queueMutex);
        check(runtime_.xrBeginFrame(session_.get(), nullptr), "beginning a frame");
    }
    Moment moment{frame.predictedDisplayTime, static_cast<double>(frame.predictedDisplayPeriod) * 1e-9};
    if (frame.shouldRender) {
        const XrViewLocateInfo where{XR_TYPE_VIEW_LOCATE_INFO, nullptr, kStereo, moment.time, room_};
        XrViewState found{XR_TYPE_VIEW_STATE};
        std::uint32_t count = 0;
        check(runtime_.xrLocateViews(session_.get(), &where, &found, 2, &count, moment.eyes.data()),
              "finding the eyes");
        constexpr XrViewStateFlags kValid =
            XR_VIEW_STATE_ORIENTATION_VALID_BIT | XR_VIEW_STATE_POSITION_VALID_BIT;
        moment.isSeen = (found.viewStateFlags & kValid) == kValid;
    }
    return moment;
}

void Headset::leave() {
    if (isRunning_)
        check(runtime_.xrRequestExitSession(session_.get()), "ending the session");
    else
        state_ = XR_SESSION_STATE_EXITING;
}

void Headset::waitFor(const Flight& flight) const {
    std::ignore = graphics_.device.waitForFences(*flight.done, true, UINT64_MAX);
}

std::optional<FrameStats> Headset::show(const Moment& moment, EmbeddedView& view,
                                        const std::array<Camera, 2>& cameras, Image* pair) {
    const Flight& flight = flights_[frames_++ % kFramesInFlight];
    const vk::raii::CommandBuffer& commands = flight.commands;
    commands.begin({.flags = vk::CommandBufferUsageFlagBits::eOneTimeSubmit});
    const HostDepth depth{.farPlane = cameras[0].nearPlane * Rig::kFarMetres / Rig::kNearMetres};
    std::optional<FrameStats> stats = view.record(*commands, {cameras[0], depth}, {cameras[1], depth});
    color_->acquire();
    color_->recordFill(commands, view);
    if (depth_) {
        depth_->acquire();
        depth_->recordFill(commands, view);
    }
    const std::function<Image()> download = pair ? color_->recordDownload(commands) : nullptr;
    commands.end();
    graphics_.device.resetFences(*flight.done);
    {
        const std::scoped_lock lock(graphics_.queueMutex);
        graphics_.queue.submit(vk::SubmitInfo{.commandBufferCount = 1, .pCommandBuffers = &*commands},
                               *flight.done);
    }
    if (pair) {
        waitFor(flight);
        *pair = download();
    }
    handOver(moment);
    return stats;
}

void Headset::handOver(const Moment& moment) {
    color_->release();
    if (depth_)
        depth_->release();
    std::array<XrCompositionLayerDepthInfoKHR, 2> depths{};
    std::array<XrCompositionLayerProjectionView, 2> views{};
    for (const int eye : {0, 1}) {
        // The depth is reversed, and swapping the near and far planes tells the runtime so.
        if (depth_)
            depths[eye] = {XR_TYPE_COMPOSITION_LAYER_DEPTH_INFO_KHR,
                           nullptr,
                           depth_->part(eye),
                           0,
                           1,
                           static_cast<float>(Rig::kFarMetres),
                           static_cast<float>(Rig::kNearMetres)};
        views[eye] = {XR_TYPE_COMPOSITION_LAYER_PROJECTION_VIEW, depth_ ? &depths[eye] : nullptr,
                      moment.eyes[eye].pose, moment.eyes[eye].fov, color_->part(eye)};
    }
    const XrCompositionLayerProjection layer{.type = XR_TYPE_COMPOSITION_LAYER_PROJECTION,
                                             .space = room_,
                                             .viewCount = views.size(),
                                             .views = views.data()};
    endFrame(moment, &layer);
}

void Headset::skip(const Moment& moment) {
    endFrame(moment, nullptr);
}

void Headset::endFrame(const Moment& moment, const XrCompositionLayerProjection* layer) {
    const auto* const header = reinterpret_cast<const XrCompositionLayerBaseHeader*>(layer);
    const XrFrameEndInfo info{XR_TYPE_FRAME_END_INFO,           nullptr,         moment.time,
                              XR_ENVIRONMENT_BLEND_MODE_OPAQUE, layer ? 1U : 0U, &header};
    const std::scoped_lock lock(graphics_.queueMutex);
    check(runtime_.xrEndFrame(session_.get(), &info), "taking a frame");
}

} // namespace stipple::viewer
