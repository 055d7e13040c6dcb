// These calls draw splats into the frames of an application's own Vulkan renderer.

#include "boundary.hpp"

using namespace stipple;
using namespace stipple::c;

namespace {

EmbeddedView& embeddedViewOf(AnyView& view) {
    if (!view.embedded)
        refuse("only an embedded view records into a command buffer");
    return *view.embedded;
}

VkImageLayout layoutOf(const StippleVulkanImage& image, VkImageLayout usual) {
    return image.layout != VK_IMAGE_LAYOUT_UNDEFINED ? image.layout : usual;
}

HostDepth inImage(HostDepth depth, const StippleVulkanImage& image, VkImageLayout usual) {
    depth.view = image.view;
    depth.layout = layoutOf(image, usual);
    depth.offset = {image.x, image.y};
    depth.format = image.format;
    return depth;
}

HostEye hostEyeOf(const StippleVulkanEye* given) {
    const StippleVulkanEye whole = taken(required(given, "eye"), "eye");
    if (whole.reserved != 0)
        throw Error(ErrorKind::unsupported, "`eye` sets members of a later release");
    HostEye eye = eyeOf(whole.camera);
    eye.depth = inImage(eye.depth, taken(whole.depth, "depth"), VK_IMAGE_LAYOUT_SHADER_READ_ONLY_OPTIMAL);
    return eye;
}

HostTarget targetOf(const StippleVulkanImage& image) {
    constexpr std::array<std::optional<BlendSpace>, 3> kSpaces{std::nullopt, BlendSpace::display,
                                                               BlendSpace::linear};
    if (image.space >= kSpaces.size())
        refuse("there is no space " + std::to_string(image.space));
    return {image.view,
            image.format,
            layoutOf(image, VK_IMAGE_LAYOUT_COLOR_ATTACHMENT_OPTIMAL),
            {image.x, image.y},
            kSpaces[image.space]};
}

} // namespace

StippleResult stipple_camera_from_matrices(const float view[16], const float projection[16], int32_t width,
                                           int32_t height, uint32_t flags, StippleCamera* camera) {
    return guarded([&] {
        if (flags > (STIPPLE_FLIPS_VIEWPORT | STIPPLE_LEFT_HANDED))
            refuse("there are no flags " + std::to_string(flags));
        giveCamera(HostEye::fromMatrices(
                       std::span<const float, 16>(required(view, "view"), 16),
                       std::span<const float, 16>(required(projection, "projection"), 16),
                       {static_cast<uint32_t>(width), static_cast<uint32_t>(height)},
                       {(flags & STIPPLE_FLIPS_VIEWPORT) != 0, (flags & STIPPLE_LEFT_HANDED) != 0}),
                   camera);
    });
}

StippleResult stipple_device_adopt(const StippleVulkanDevice* host, StippleDevice* device) {
    return guarded([&] {
        handles().devices.add(device, [&] {
            const StippleVulkanDevice given = taken(required(host, "host"), "host");
            required(given.lock_queue, "lock_queue");
            required(given.unlock_queue, "unlock_queue");
            return std::make_shared<Device>(Device::adopt(
                {.instance = given.instance,
                 .physicalDevice = given.physical_device,
                 .device = given.device,
                 .queueFamily = static_cast<uint32_t>(std::min<uint64_t>(given.queue_family, UINT32_MAX)),
                 .queue = given.queue,
                 .lockQueue = [given] { given.lock_queue(given.user); },
                 .unlockQueue = [given] { given.unlock_queue(given.user); },
                 .apiVersion = given.version != 0 ? given.version : VK_API_VERSION_1_3}));
        });
    });
}

StippleResult stipple_view_create_embedded(StippleScene scene, int32_t frames,
                                           const StippleViewOptions* options, StippleView* view) {
    return guarded([&] {
        handles().views.add(view, [&] {
            auto made = std::make_shared<AnyView>();
            made->embedded.emplace(*handles().scenes[scene], frames, optionsOf(options));
            return made;
        });
    });
}

StippleResult stipple_view_record(StippleView view, VkCommandBuffer commands, const StippleVulkanEye* eye,
                                  const StippleVulkanEye* right) {
    return withView(view, [&](AnyView& any) {
        std::vector eyes{hostEyeOf(eye)};
        if (right)
            eyes.push_back(hostEyeOf(right));
        EmbeddedView& embedded = embeddedViewOf(any);
        std::erase_if(any.picks, [](const auto& pick) { return isReady(pick.second); });
        if (auto stats =
                right ? embedded.record(commands, eyes[0], eyes[1]) : embedded.record(commands, eyes[0]))
            any.stats = std::move(*stats);
        any.eyes = std::move(eyes);
    });
}

StippleResult stipple_view_composite(StippleView view, VkCommandBuffer commands, int32_t eye,
                                     const StippleVulkanImage* target) {
    return withView(view, [&](AnyView& any) {
        embeddedViewOf(any).composite(commands, targetOf(taken(required(target, "target"), "target")), eye);
    });
}

StippleResult stipple_view_write_depth(StippleView view, VkCommandBuffer commands, int32_t eye,
                                       const StippleVulkanImage* target) {
    return withView(view, [&](AnyView& any) {
        EmbeddedView& embedded = embeddedViewOf(any);
        const StippleVulkanImage image = taken(required(target, "target"), "target");
        if (eye < 0 || eye >= std::ssize(any.eyes))
            refuse("the view holds no frame with an eye " + std::to_string(eye));
        if (image.format >= VK_FORMAT_D16_UNORM && image.format <= VK_FORMAT_D32_SFLOAT_S8_UINT)
            embedded.writeDepth(
                commands,
                inImage(any.eyes[eye].depth, image, VK_IMAGE_LAYOUT_DEPTH_STENCIL_ATTACHMENT_OPTIMAL), eye);
        else
            embedded.writeDepthAndCoverage(commands, targetOf(image), eye);
    });
}
