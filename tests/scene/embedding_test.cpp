// Splats in another engine's frames. The engine is the example's.

#include "embedding/boxes.hpp"
#include "scene/mesh_fixture.hpp"
#include "support/program.hpp"

#include <stipple/embedded_view.hpp>

#include <glm/ext/matrix_clip_space.hpp>
#include <glm/ext/matrix_transform.hpp>
#include <glm/gtc/type_ptr.hpp>
#include <gmock/gmock.h>

#include <cstring>
#include <deque>
#include <thread>

namespace stipple::test {
namespace {

using namespace engine;
using enum vk::Format;
using testing::HasSubstr;

constexpr int kInFlight = 3;
constexpr vk::Extent2D kSize{160, 128};

/// Closes the device while validation messages can still fail the run.
class Host : public testing::Environment {
public:
    void TearDown() override {
        adopted.reset();
        EXPECT_TRUE(!gpu || gpu->complaints == 0);
        gpu.reset();
    }

    const Device& device() {
        if (!gpu)
            adopted = Device::adopt(gpu.emplace().forStipple());
        return *adopted;
    }

    std::optional<Gpu> gpu;
    std::optional<Device> adopted;
};

Host* const host = static_cast<Host*>(testing::AddGlobalTestEnvironment(new Host));

std::span<const float, 16> spanOf(const glm::mat4& matrix) {
    return std::span<const float, 16>(glm::value_ptr(matrix), 16);
}

glm::mat4 flipped(const glm::mat4& projection) {
    return glm::scale(glm::mat4(1), {1, -1, 1}) * projection;
}

glm::mat4 reversed(const glm::mat4& projection) {
    return glm::scale(glm::translate(glm::mat4(1), {0, 0, 1}), {1, 1, -1}) * projection;
}

glm::mat4 endless(glm::mat4 projection, float nearPlane) {
    projection[2][2] = -1;
    projection[3][2] = -nearPlane;
    return projection;
}

const glm::mat4 kView = glm::lookAt(glm::vec3(0.6, -0.8, -2.8), glm::vec3(0), glm::vec3(0, -1, 0));
const glm::mat4 kPerspective = flipped(glm::frustumRH_ZO(-0.3F, 0.25F, -0.2F, 0.24F, 0.5F, 40.0F));
const glm::mat4 kOrthographic = flipped(glm::orthoRH_ZO(-1.6F, 1.4F, -1.2F, 1.2F, -2.0F, 9.0F));

/// A wall whose face is the plane z = 0 of this frame, at a slant through the globe.
const Transform kWall = Transform::compose({}, Quaternion::fromEulerDegrees({0, 30, 0}));
const std::array kBoxes{
    Box{glm::scale(glm::translate(glm::rotate(glm::mat4(1), glm::radians(30.0F), {0, 1, 0}), {0, 0, 1}),
                   {30, 30, 1}),
        {0, 0, 0, 1}}};

double linearOf(double encoded) {
    return encoded <= 0.04045 ? encoded / 12.92 : std::pow((encoded + 0.055) / 1.055, 2.4);
}

std::vector<float> floatsOf(const std::vector<std::uint8_t>& bytes) {
    std::vector<float> floats(bytes.size() / sizeof(float));
    std::memcpy(floats.data(), bytes.data(), bytes.size());
    return floats;
}

class Embedded : public testing::Test {
protected:
    struct Canvas {
        Canvas(vk::Format colors, vk::Format depths, bool isReversed, vk::Extent2D size = kSize)
            : color(*host->gpu, size, colors), depth(*host->gpu, size, depths),
              boxes(*host->gpu, colors, depths, isReversed) {}

        HostTarget target() const { return {*color.view, static_cast<VkFormat>(color.format)}; }

        Image image() {
            return {static_cast<int>(color.size.width), static_cast<int>(color.size.height),
                    download(*host->gpu, color)};
        }

        Attachment color;
        Attachment depth;
        BoxRenderer boxes;
    };

    Embedded() {
        while (frames.size() < kInFlight)
            frames.emplace_back(*host->gpu);
    }

    void TearDown() override {
        host->gpu->waitUntilIdle();
        EXPECT_EQ(host->gpu->complaints.exchange(0), 0);
    }

    void submit(const std::function<void(const vk::raii::CommandBuffer&)>& record) {
        frames[frameCount++ % kInFlight].submit(record);
    }

    /// Splats alone, over black.
    std::optional<FrameStats> draw(EmbeddedView& view, Canvas& canvas, const Camera& camera) {
        std::optional<FrameStats> stats;
        submit([&](const vk::raii::CommandBuffer& commands) {
            canvas.boxes.draw(commands, canvas.color, canvas.depth, {}, {}, {0, 0, 0, 1});
            stats = view.record(*commands, {camera});
            view.composite(*commands, canvas.target());
        });
        return stats;
    }

    FrameStats drawUntilSettled(EmbeddedView& view, Canvas& canvas, const Camera& camera) {
        std::optional<FrameStats> stats;
        EXPECT_TRUE(eventually([&] { return (stats = draw(view, canvas, camera)) && stats->settled; }));
        host->gpu->waitUntilIdle();
        return stats.value();
    }

    Image stillOf(const Eye& eye, const ViewOptions& options = kFullQuality) const {
        View view(scene, options);
        view.settle(eye);
        return view.image();
    }

    Scene scene{host->device()};
    std::deque<Frame> frames;
    int frameCount = 0;
};

TEST_F(Embedded, TheHostsDepthHidesSplatsAsInTheOracleHoweverItIsStored) {
    scene.add(scene.upload(globe()));
    const glm::mat4 leftHanded = glm::scale(glm::mat4(1), {1, 1, -1});
    const std::vector<std::tuple<glm::mat4, glm::mat4, vk::Format, double>> ways{
        {kView, kPerspective, eD32Sfloat, 55},
        {kView, kPerspective, eD16Unorm, 45},
        {kView, reversed(kPerspective), eD32Sfloat, 55},
        {kView, endless(kPerspective, 0.5F), eD32Sfloat, 55},
        {kView, reversed(endless(kPerspective, 0.5F)), eD32Sfloat, 55},
        {leftHanded * kView, kPerspective * leftHanded, eD32Sfloat, 55},
        {kView, kOrthographic, eD32Sfloat, 55},
        {kView, reversed(kOrthographic), eD32Sfloat, 55}};
    for (const auto& [view, projection, depths, decibels] : ways) {
        HostEye eye = HostEye::fromMatrices(spanOf(view), spanOf(projection), kSize);
        Canvas canvas(eR8G8B8A8Unorm, depths, eye.depth.isReversed);
        eye.depth.view = *canvas.depth.view;
        EmbeddedView splats(scene, kInFlight);
        splats.setOptions({.filter = Filter::trained});
        submit([&, toClip = projection * view](const vk::raii::CommandBuffer& commands) {
            canvas.boxes.draw(commands, canvas.color, canvas.depth, toClip, kBoxes, {0, 0, 0, 1});
            splats.record(*commands, eye);
            splats.composite(*commands, canvas.target());
        });
        const Image expected = drawOracle({{globe()}}, {eye.camera, depthsOfPlane(kWall, eye.camera)}).image;
        EXPECT_GT(compareImages(expected, canvas.image()).psnr, decibels) << frameCount;
        EXPECT_LT(compareImages(expected, drawOracle({{globe()}}, eye.camera).image).psnr, 30);
    }
}

TEST(HostEye, ProjectsAsItsMatricesDo) {
    const glm::vec4 point(0.4, -0.3, 0.7, 1);
    for (const bool flips : {false, true}) {
        const glm::mat4 projection = flips ? flipped(kPerspective) : kPerspective;
        const auto [camera, depth] = HostEye::fromMatrices(spanOf(kView), spanOf(projection), kSize, {flips});
        const glm::vec4 clip = kPerspective * kView * point;
        Vec3 seen{};
        for (int axis = 0; axis < 3; ++axis)
            for (int row = 0; row < 3; ++row)
                seen[axis] += camera.rotation[row][axis] * (point[row] - camera.position[row]);
        EXPECT_NEAR(seen[0] / seen[2] * camera.fx + *camera.cx, (clip.x / clip.w + 1) * 80, 1e-3);
        EXPECT_NEAR(seen[1] / seen[2] * camera.fy + *camera.cy, (clip.y / clip.w + 1) * 64, 1e-3);
        EXPECT_TRUE(std::abs(camera.nearPlane - 0.5) < 1e-5 && std::abs(depth.farPlane - 40) < 1e-2 &&
                    !depth.isReversed);
    }
    const HostEye box =
        HostEye::fromMatrices(spanOf(glm::mat4(1)), spanOf(glm::orthoLH_ZO(-1.F, 1.F, -1.F, 1.F, 1.F, 100.F)),
                              kSize, {.flipsViewport = true, .isLeftHanded = true});
    EXPECT_TRUE(box.camera.rotation[2][2] == 1 && box.camera.position == Vec3{} && !box.depth.isReversed);

    glm::mat4 oblique = kPerspective;
    oblique[0][2] = 0.1F;
    EXPECT_TRUE(throwsError(ErrorKind::invalidArgument, "oblique",
                            [&] { HostEye::fromMatrices(spanOf(kView), spanOf(oblique), kSize); }));
    EXPECT_TRUE(throwsError(ErrorKind::invalidArgument, "no usable camera",
                            [] { HostEye::fromMatrices(spanOf(kView), spanOf(glm::mat4(0)), kSize); }));
}

TEST_F(Embedded, SrgbAndFloatTargetsGetLinearLightAndDepthComesBack) {
    // Some colours lie above 1, and some below 0.
    Splats lurid = globe();
    for (Splat& splat : lurid.items)
        splat.dc[1] = 8 * splat.position[0];
    scene.add(scene.upload(lurid), {.opacityScale = 0.3F});
    View reference(scene, {.keepLayer = true, .keepDepth = true});
    reference.settle(kGlobeCamera);
    const std::vector<float> layer = reference.layer();

    Canvas floats(eR32G32B32A32Sfloat, eD32Sfloat, true);
    Canvas srgb(eR8G8B8A8Srgb, eD32Sfloat, true);
    Canvas depths(eR32G32Sfloat, eD32Sfloat, true);
    EmbeddedView view(scene, kInFlight, {.keepDepth = true});
    submit([&](const vk::raii::CommandBuffer& commands) {
        for (Canvas* canvas : {&floats, &srgb, &depths})
            canvas->boxes.draw(commands, canvas->color, canvas->depth, {}, {}, {0.25F, 0.25F, 0.25F, 1});
        view.record(*commands, {kGlobeCamera});
        view.composite(*commands, floats.target());
    });
    submit([&](const vk::raii::CommandBuffer& later) {
        view.composite(*later, srgb.target());
        view.writeDepthAndCoverage(*later, depths.target());
    });

    const std::vector<float> light = floatsOf(download(*host->gpu, floats.color));
    const std::vector<std::uint8_t> bytes = srgb.image().rgba;
    const std::vector<float> pairs = floatsOf(download(*host->gpu, depths.color));
    const std::vector<float> depth = reference.depth();
    for (std::size_t pixel = 0; pixel < depth.size(); ++pixel) {
        const float coverage = layer[4 * pixel + 3];
        const double expected =
            (coverage > 0 ? linearOf(layer[4 * pixel + 1] / coverage) * coverage : 0) + (1 - coverage) / 4;
        ASSERT_NEAR(light[4 * pixel + 1], expected, 1e-3 * std::max(expected, 1.0));
        ASSERT_NEAR(linearOf(bytes[4 * pixel + 1] / 255.0), std::min(expected, 1.0), 0.01);
        ASSERT_EQ(std::pair(pairs[2 * pixel], pairs[2 * pixel + 1]), std::pair(depth[pixel], coverage));
    }
    EXPECT_GT(std::ranges::max(depth), 2);
    EXPECT_GT(std::ranges::max(light), 2);
}

TEST_F(Embedded, APairGoesSideBySideIntoOneImage) {
    scene.add(scene.upload(globe()));
    std::array<HostEye, 2> eyes{{{kFrontCamera}, {kFrontCamera}}};
    eyes[1].camera.position[0] = 0.2;
    Canvas canvas(eR8G8B8A8Unorm, eD32Sfloat, true, {192, 64});
    // It covers the right half of the image, at the near plane.
    const std::array shutter{
        Box{glm::translate(glm::scale(glm::mat4(1), {1, 1, 0.5}), {1, 0, 1}), {0, 0, 0, 1}}};
    EmbeddedView view(scene, kInFlight);
    for (const bool isShut : {false, true}) {
        submit([&](const vk::raii::CommandBuffer& commands) {
            canvas.boxes.draw(commands, canvas.color, canvas.depth, glm::mat4(1),
                              std::span(shutter).first(isShut), {0, 0, 0, 1});
            eyes[0].depth = {*canvas.depth.view};
            eyes[1].depth = {.view = *canvas.depth.view, .offset = {96, 0}};
            view.record(*commands, eyes[0], eyes[1]);
            HostTarget target = canvas.target();
            view.composite(*commands, target, 0);
            target.offset.x = 96;
            view.composite(*commands, target, 1);
        });
        const Image both = canvas.image();
        for (const int eye : {0, 1})
            EXPECT_NEAR(colorAt(both, 96 * eye + 40, 20)[1],
                        isShut && eye == 1 ? 0 : colorAt(stillOf(eyes[eye].camera), 40, 20)[1], 3);
    }
}

TEST_F(Embedded, CopiesGiveEachEyeTheImageOfAViewAndADepthBuffer) {
    scene.add(scene.upload(globe()));
    const ViewOptions options{.background = {0.2F, 0.4F, 0.6F, 1}, .keepLayer = true, .keepDepth = true};
    std::array<Camera, 2> cameras{kFrontCamera, kFrontCamera};
    cameras[1].position[0] = 0.2;
    View reference(scene, options);
    reference.settle(cameras[0], cameras[1]);

    Canvas canvas(eR8G8B8A8Srgb, eD32Sfloat, true, {192, 64});
    Attachment storage(*host->gpu, {192, 64}, eR8G8B8A8Unorm, vk::ImageUsageFlagBits::eStorage);
    EmbeddedView view(scene, kInFlight, options, HandOver::copy);
    for (const bool isReversed : {true, false}) {
        const HostDepth planes{.farPlane = 50, .isReversed = isReversed};
        submit([&](const vk::raii::CommandBuffer& commands) {
            view.record(*commands, {cameras[0], planes}, {cameras[1], planes});
            canvas.color.changeLayout(commands, vk::ImageLayout::eTransferDstOptimal);
            canvas.depth.changeLayout(commands, vk::ImageLayout::eTransferDstOptimal);
            storage.changeLayout(commands, vk::ImageLayout::eGeneral);
            for (const int eye : {0, 1}) {
                view.storeImage(
                    *commands,
                    {*storage.view, VK_FORMAT_R8G8B8A8_UNORM, VK_IMAGE_LAYOUT_GENERAL, {96 * eye, 0}}, eye);
                view.copyImage(*commands, {.image = *canvas.color.image, .offset = {96 * eye, 0}}, eye);
                view.copyDepth(*commands, {.image = *canvas.depth.image, .offset = {96 * eye, 0}}, eye);
            }
        });
        const Image both = canvas.image();
        EXPECT_EQ(download(*host->gpu, storage), both.rgba);
        const std::vector<float> stored = floatsOf(download(*host->gpu, canvas.depth));
        for (const int eye : {0, 1}) {
            const Image image = reference.image(eye);
            const std::vector<float> layer = reference.layer(eye);
            const std::vector<float> depth = reference.depth(eye);
            for (int pixel = 0; pixel < 96 * 64; ++pixel) {
                const int x = pixel % 96, y = pixel / 96;
                const double nearness =
                    layer[4 * pixel + 3] < 0.5F
                        ? 0
                        : (1 / depth[pixel] - 1 / 50.0) / (1 / cameras[0].nearPlane - 1 / 50.0);
                ASSERT_EQ(colorAt(both, 96 * eye + x, y), colorAt(image, x, y));
                ASSERT_NEAR(stored[192 * y + 96 * eye + x], isReversed ? nearness : 1 - nearness, 1e-6);
            }
        }
        EXPECT_LT(std::ranges::min(stored), std::ranges::max(stored));
    }
}

TEST_F(Embedded, APictureMayStartAndEndWithinAQuadOfPixels) {
    scene.add(scene.upload(globe()));
    Camera odd = kGlobeCamera;
    odd.resize(157, 125);
    Canvas canvas(eR8G8B8A8Unorm, eD32Sfloat, true);
    EmbeddedView view(scene, kInFlight, {.keepDepth = true});
    submit([&](const vk::raii::CommandBuffer& commands) {
        canvas.boxes.draw(commands, canvas.color, canvas.depth, {}, {}, {0, 0, 0, 1});
        view.record(*commands, {odd});
        HostTarget target = canvas.target();
        target.offset = {1, 3};
        view.composite(*commands, target);
        canvas.depth.changeLayout(commands, vk::ImageLayout::eDepthStencilAttachmentOptimal);
        view.writeDepth(*commands, {.view = *canvas.depth.view,
                                    .layout = VK_IMAGE_LAYOUT_DEPTH_STENCIL_ATTACHMENT_OPTIMAL,
                                    .offset = target.offset,
                                    .format = VK_FORMAT_D32_SFLOAT});
    });
    EXPECT_NEAR(colorAt(canvas.image(), 81, 63)[1], colorAt(stillOf(odd), 80, 60)[1], 1);
}

TEST_F(Embedded, StatisticsAndPicksComeBackWhenTheirFrameHasEnded) {
    const Entity entity = scene.add(scene.upload(globe()));
    Canvas canvas(eR8G8B8A8Unorm, eD32Sfloat, true);
    EmbeddedView view(scene, kInFlight);
    auto outside = view.pick(-1, 0);
    auto middle = view.pick(80, 64);
    auto corner = view.pick(0, 0);
    for (int frame = 0; frame < kInFlight; ++frame)
        EXPECT_FALSE(draw(view, canvas, kGlobeCamera));
    EXPECT_EQ(middle.wait_for(std::chrono::seconds(0)), std::future_status::timeout);

    // The frames in flight still draw it.
    scene.remove(entity);
    EXPECT_GT(scene.memory().pool, 0);
    const FrameStats first = draw(view, canvas, kGlobeCamera).value();
    EXPECT_TRUE(first.drawn == kGlobeSplats && !first.settled);
    EXPECT_EQ(first.gpuMs > 0,
              host->gpu->physical.getQueueFamilyProperties()[host->gpu->family].timestampValidBits > 0);
    const Pick pick = middle.get().value();
    EXPECT_EQ(pick.entity, entity);
    EXPECT_NEAR(std::hypot(pick.position[0], pick.position[1], pick.position[2]), 1, 0.03);
    EXPECT_EQ(drawUntilSettled(view, canvas, kGlobeCamera).drawn, 0);
    EXPECT_TRUE(!outside.get() && !corner.get() && scene.memory().pool == 0);
}

TEST_F(Embedded, RoomForLargeSplatsIsMadeAFewFramesLate) {
    Splats fog = globe();
    for (Splat& splat : fog.items) {
        splat.logScale.fill(0);
        splat.opacity = 0.01F;
    }
    scene.add(scene.upload(fog));
    Canvas canvas(eR8G8B8A8Unorm, eD32Sfloat, true);
    EmbeddedView view(scene, kInFlight);
    std::vector<std::uint64_t> overflows;
    for (int frame = 0; frame < 3 * kInFlight; ++frame)
        if (const std::optional<FrameStats> stats = draw(view, canvas, kGlobeCamera))
            overflows.push_back(stats->overflow);
    EXPECT_GT(overflows.front(), 0);
    EXPECT_EQ(overflows[kInFlight], 0);
    EXPECT_GT(compareImages(stillOf(kGlobeCamera), canvas.image()).psnr, 50);
}

TEST_F(Embedded, StreamingUnderACeilingSurvivesResizesPressureAndAPause) {
    constexpr std::uint64_t kHostsCeiling = 12 << 20;
    scene = Scene(host->device(), {.memory = kHostsCeiling, .pageAbove = 0});
    for (int globe = 0; globe < 30; ++globe)
        scene.add(scene.load(globe % 2 == 0 ? pagedGlobeFile() : leafGlobeIndex()),
                  {Transform::compose({10.0 * globe, 0, 0},
                                      Quaternion::fromEulerDegrees({0, globe % 2 * 180.0, 0}))});
    Canvas canvas(eR8G8B8A8Unorm, eD32Sfloat, true, {128, 128});
    EmbeddedView view(scene, kInFlight, kFullQuality);
    Camera camera = cameraAt({0, 0, -3});
    for (int globe = 29; globe >= 0; --globe) {
        camera.resize(128 - 32 * (globe % 3), 128 - 32 * (globe % 3));
        camera.position[0] = 10.0 * globe;
        draw(view, canvas, camera);
        if (globe == 4)
            scene.relieveMemory(MemoryPressure::warning);
        if (globe == 2)
            std::thread([&] { scene.relieveMemory(MemoryPressure::warning); }).join();
        const FrameStats stats = drawUntilSettled(view, canvas, camera);
        EXPECT_TRUE(stats.gpuBytes <= kHostsCeiling && stats.overflow == 0 && stats.drawn >= kGlobeSplats)
            << globe << stats.profileLine();
    }
    const Image streamed = canvas.image();
    scene = Scene(host->device());
    scene.addSource(pagedGlobeFile());
    EXPECT_GT(compareImages(stillOf(camera), streamed).psnr, 50);
}

TEST_F(Embedded, AViewThatHasPausedLeavesAFullCacheToAStill) {
    scene = Scene(host->device(), {.memory = 16 << 20, .pageAbove = 0});
    for (int globe = 0; globe < 30; ++globe)
        scene.add(scene.load(pagedGlobeFile()), {Transform::compose({10.0 * globe, 0, 0}, {})});
    Canvas canvas(eR8G8B8A8Unorm, eD32Sfloat, true);
    EmbeddedView paused(scene, kInFlight, kFullQuality);
    Camera camera = cameraAt({0, 0, -3});
    drawUntilSettled(paused, canvas, camera);
    View view(scene, kFullQuality);
    FrameStats stats;
    for (int globe = 1; globe < 30; ++globe) {
        camera.position[0] = 10.0 * globe;
        stats = view.settle(camera);
        EXPECT_GE(stats.drawn, kGlobeSplats) << globe;
    }
    EXPECT_GT(stats.streaming.evictedBytes, 0);
}

TEST_F(Embedded, TheThreadThatRecordsNeverWaitsForTheQueue) {
    scene = Scene(host->device(), {.pageAbove = 0});
    scene.addSource(pagedGlobeFile());
    const Entity other = scene.addSource(leafGlobeIndex()).front();
    Canvas canvas(eR8G8B8A8Unorm, eD32Sfloat, true);
    EmbeddedView view(scene, kInFlight, kFullQuality);
    drawUntilSettled(view, canvas, kGlobeCamera);
    submit([&](const vk::raii::CommandBuffer& commands) {
        // No upload can end while this is held.
        const std::scoped_lock lock(host->gpu->queueMutex);
        scene.relieveMemory(MemoryPressure::critical);
        scene.remove(other);
        view.record(*commands, {kFrontCamera});
    });
    EXPECT_EQ(drawUntilSettled(view, canvas, kGlobeCamera).drawn, kGlobeSplats);
}

TEST_F(Embedded, APictureThatShrinksKeepsItsMemory) {
    scene.add(scene.upload(globe()));
    Canvas canvas(eR8G8B8A8Unorm, eD32Sfloat, true);
    EmbeddedView view(scene, kInFlight);
    drawUntilSettled(view, canvas, kGlobeCamera);
    const std::uint64_t held = scene.memory().views;
    Camera smaller = kGlobeCamera;
    smaller.resize(120, 96);
    drawUntilSettled(view, canvas, smaller);
    EXPECT_EQ(scene.memory().views, held);
    EXPECT_NEAR(colorAt(canvas.image(), 60, 40)[1], colorAt(stillOf(smaller), 60, 40)[1], 1);
}

TEST_F(Embedded, MisuseIsRefused) {
    const auto refuses = [](std::string_view text, const std::function<void()>& call) {
        EXPECT_TRUE(throwsError(ErrorKind::invalidArgument, text, call));
    };
    refuses("every handle", [] { Device::adopt({}); });
    refuses("adopt", [] { EmbeddedView(Scene(testDevice()), 2); });
    refuses("in flight", [&] { EmbeddedView(scene, 0); });
    EXPECT_THAT(whyUnsupported(*host->gpu->instance, *host->gpu->physical, 99, host->gpu->apiVersion).value(),
                HasSubstr("family 99"));

    Canvas canvas(eR8G8B8A8Unorm, eD32Sfloat, true);
    EmbeddedView view(scene, kInFlight);
    EmbeddedView copied(scene, kInFlight, {}, HandOver::copy);
    submit([&](const vk::raii::CommandBuffer& commands) {
        refuses("no frame", [&] { view.composite(*commands, canvas.target()); });
        refuses("reaches from",
                [&] { view.record(*commands, {kGlobeCamera, {.view = *canvas.depth.view, .farPlane = 0}}); });
        view.record(*commands, {kGlobeCamera});
        refuses("no eye 1", [&] { view.composite(*commands, canvas.target(), 1); });
        refuses("keepDepth", [&] { view.writeDepthAndCoverage(*commands, canvas.target()); });
        refuses("a view and a format", [&] { view.composite(*commands, {}); });
        refuses("HandOver::copy", [&] { view.copyImage(*commands, {*canvas.color.image}); });
        copied.record(*commands, {kGlobeCamera});
        refuses("HandOver::composite", [&] { copied.composite(*commands, canvas.target()); });
        refuses("the general layout", [&] { copied.storeImage(*commands, canvas.target()); });
        refuses("needs an image", [&] { copied.copyImage(*commands, {}); });
        refuses("keepDepth", [&] { copied.copyDepth(*commands, {*canvas.depth.image}); });
    });
    host->gpu->waitUntilIdle();
}

TEST(EmbeddedInVulkan12, DrawsWhatAViewDoes) {
    Gpu gpu(VK_API_VERSION_1_2);
    {
        Scene scene(Device::adopt(gpu.forStipple()));
        scene.add(scene.load(globeFile()));
        Attachment color(gpu, kSize, eR8G8B8A8Unorm);
        Attachment depth(gpu, kSize, eD32Sfloat);
        const BoxRenderer boxes(gpu, color.format, depth.format, true);
        EmbeddedView embedded(scene, 1, kFullQuality);
        Frame frame(gpu);
        frame.submit([&](const vk::raii::CommandBuffer& commands) {
            boxes.draw(commands, color, depth, {}, {}, {0, 0, 0, 1});
            embedded.record(*commands, {kGlobeCamera});
            embedded.composite(*commands, {*color.view, static_cast<VkFormat>(color.format)});
        });
        frame.wait();
        View view(scene, kFullQuality);
        view.settle(kGlobeCamera);
        EXPECT_GT(colorAt(view.image(), 80, 64)[1], 50);
        EXPECT_GT(
            compareImages({kGlobeCamera.width, kGlobeCamera.height, download(gpu, color)}, view.image()).psnr,
            50);
    }
    EXPECT_EQ(gpu.complaints, 0);
}

TEST(EmbeddingExample, IsCleanUnderSynchronisationValidationWhileItStreams) {
    const TempFolder folder;
    for (const std::string& source : {pagedGlobeFile(), leafGlobeIndex()}) {
        const Outcome outcome =
            Program({source, folder / "out.png", "160"},
                    {"VK_LAYER_ENABLES=VALIDATION_CHECK_ENABLE_SYNCHRONIZATION_VALIDATION_QUEUE_SUBMIT"},
                    "embedding")
                .wait();
        EXPECT_EQ(outcome.status, 0) << outcome.err;
        EXPECT_THAT(outcome.out,
                    testing::AllOf(HasSubstr("fetches="), HasSubstr("overflow=0"), HasSubstr("picked")));
        EXPECT_EQ(readPng(folder / "out.png").height, 90);
    }
}

} // namespace
} // namespace stipple::test
