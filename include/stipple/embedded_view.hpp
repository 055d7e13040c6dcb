#pragma once

#include <stipple/host_device.hpp>
#include <stipple/view.hpp>

#include <future>

// An EmbeddedView draws splats into the frames of an application's own Vulkan renderer. docs/embedding.md has
// the rules.

namespace stipple {

/// The application's depth buffer, once its opaque surfaces and occluder shells are in it.
struct HostDepth {
    /// The view shows the depth aspect of an image that has one sample and can be sampled. Without a view
    /// nothing hides the splats.
    VkImageView view = VK_NULL_HANDLE;
    VkImageLayout layout = VK_IMAGE_LAYOUT_SHADER_READ_ONLY_OPTIMAL;

    /// The camera's picture starts at this pixel of the image.
    VkOffset2D offset{};

    /// The near plane is the camera's. Under perspective the far one may be infinite.
    double farPlane = Bounds::kInfinity;

    /// Whether the near plane is stored as 1, and the far one as 0.
    bool isReversed = true;

    /// Only EmbeddedView::writeDepth() needs the format.
    VkFormat format = VK_FORMAT_UNDEFINED;
};

/// These conventions cannot be read from an application's matrices.
struct MatrixConventions {
    /// Whether the viewport's height is negative.
    bool flipsViewport = false;

    /// Whether the view looks along +z, and not -z. It matters only to an orthographic projection.
    bool isLeftHanded = false;
};

struct HostEye {
    /// Makes an eye from the matrices that the application draws with, column after column. The projection
    /// maps to Vulkan's clip space, and its near plane is not oblique. The caller adds depth.view.
    static HostEye fromMatrices(std::span<const float, 16> view, std::span<const float, 16> projection,
                                VkExtent2D size, const MatrixConventions& conventions = {});

    Camera camera;
    HostDepth depth;
};

/// A colour attachment or a storage image of the application's, with one sample.
struct HostTarget {
    VkImageView view = VK_NULL_HANDLE;
    VkFormat format = VK_FORMAT_UNDEFINED;
    VkImageLayout layout = VK_IMAGE_LAYOUT_COLOR_ATTACHMENT_OPTIMAL;

    /// The camera's picture starts at this pixel of the image.
    VkOffset2D offset{};

    /// Shaders write colour to the target in this space. By default that is display-encoded for a UNORM
    /// format, and else linear light.
    std::optional<BlendSpace> space;
};

/// An image of the application's that is copied into, with one sample.
struct HostImage {
    VkImage image = VK_NULL_HANDLE;
    VkImageLayout layout = VK_IMAGE_LAYOUT_TRANSFER_DST_OPTIMAL;
    std::uint32_t layer = 0;

    /// The camera's picture starts at this pixel of the image.
    VkOffset2D offset{};
};

/// The hand-over says how an EmbeddedView's frames reach the application's images.
enum class HandOver {
    /// The splats are blended over what is there. The background and the tone map are the application's own
    /// business.
    composite,

    /// A finished picture, as a View draws it, replaces what is there. This moves a third of the bytes.
    copy,
};

/// A View that records into the application's command buffers, and never waits for them. The scene's device
/// must have been adopted. It draws no meshes.
///
/// Every call that takes a command buffer needs it to be outside a render pass. It leaves other pipelines,
/// descriptors, push constants and dynamic state bound. All of them must have ended before the view is
/// destroyed.
class EmbeddedView {
public:
    /// When record() is called, the frame of `framesInFlight` calls ago must have ended. `framesInFlight` is
    /// from 1 to 16.
    EmbeddedView(const Scene& scene, int framesInFlight, const ViewOptions& options = {},
                 HandOver handOver = HandOver::composite);
    ~EmbeddedView();
    EmbeddedView(EmbeddedView&&) noexcept;
    EmbeddedView& operator=(EmbeddedView&&) noexcept;

    const ViewOptions& options() const;
    void setOptions(const ViewOptions& options);

    /// Starts a frame, as View::draw() does, which must then be submitted. The size may change between any
    /// two. Returns the statistics of the frame of `framesInFlight` calls ago, if there was one. A call that
    /// throws ErrorKind::invalidArgument has recorded nothing; after any other error it still counts as a
    /// frame.
    std::optional<FrameStats> record(VkCommandBuffer commands, const HostEye& eye);
    std::optional<FrameStats> record(VkCommandBuffer commands, const HostEye& left, const HostEye& right);

    // These three are for HandOver::composite.

    /// Blends that frame's splats over the target, in the same command buffer or a later one of the frame.
    void composite(VkCommandBuffer commands, const HostTarget& target, int eye = 0);

    /// Writes the splats' depth, as View::depth() has it, to a float target's red, and their coverage to its
    /// green. Needs ViewOptions::keepDepth.
    void writeDepthAndCoverage(VkCommandBuffer commands, const HostTarget& target, int eye = 0);

    /// Writes that depth to a depth attachment, in the pixels that the splats cover by half or more. The
    /// layout must be one for writing. Needs ViewOptions::keepDepth.
    void writeDepth(VkCommandBuffer commands, const HostDepth& target, int eye = 0);

    // These three are for HandOver::copy.

    /// Copies that frame's picture, as View::image() has it, to an image of R8G8B8A8_UNORM or R8G8B8A8_SRGB.
    void copyImage(VkCommandBuffer commands, const HostImage& target, int eye = 0);

    /// Does the same from a compute shader, which some GPUs run several times as fast as a copy. The target
    /// is a storage image of R8G8B8A8_UNORM, in the general layout.
    void storeImage(VkCommandBuffer commands, const HostTarget& target, int eye = 0);

    /// Copies that frame's depth to an image of D32_SFLOAT, with the planes of the first eye's HostDepth.
    /// Pixels that the splats cover by less than half get the far plane. Needs ViewOptions::keepDepth.
    void copyDepth(VkCommandBuffer commands, const HostImage& target, int eye = 0);

    /// Asks what View::pick() would find in a coming frame. Each frame takes one question, and it is answered
    /// within the record() that returns that frame's statistics: poll the future, and do not wait for it.
    std::future<std::optional<Pick>> pick(int x, int y, int eye = 0);

    void cut();

private:
    struct State;

    std::unique_ptr<State> state_;
};

} // namespace stipple
