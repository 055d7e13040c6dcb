// The C API draws what the C++ one does. It runs on the example's engine, whose device is validated.

#include "embedding/boxes.hpp"
#include "scene/scene_fixture.hpp"
#include "support/eventually.hpp"

#include <stipple/convert.hpp>

#include <gmock/gmock.h>

// After Vulkan's header, or it leaves out its functions for Vulkan.
#include <stipple.h>

#include <cstring>
#include <thread>

namespace stipple::test {
namespace {

#define ASSERT_OK(call) ASSERT_EQ(call, STIPPLE_OK) << stipple_last_error()

class EmbeddedThroughC : public testing::Test {
protected:
    void SetUp() override {
        const StippleVulkanDevice engines{sizeof engines,
                                          gpu.apiVersion,
                                          *gpu.instance,
                                          *gpu.physical,
                                          *gpu.device,
                                          *gpu.queue,
                                          gpu.family,
                                          &gpu.queueMutex,
                                          [](void* mutex) { static_cast<std::mutex*>(mutex)->lock(); },
                                          [](void* mutex) { static_cast<std::mutex*>(mutex)->unlock(); }};
        StippleDevice device = nullptr;
        ASSERT_OK(stipple_device_adopt(&engines, &device));
        ASSERT_OK(stipple_scene_create(device, nullptr, &scene));
        ASSERT_OK(stipple_device_release(device));
        std::ranges::copy(kGlobeCamera.position, camera.position);
        for (std::size_t row = 0; row < 3; ++row)
            std::ranges::copy(kGlobeCamera.rotation[row], &camera.rotation[3 * row]);
    }

    void TearDown() override {
        gpu.waitUntilIdle();
        EXPECT_EQ(stipple_scene_release(scene), STIPPLE_OK);
        EXPECT_EQ(stipple_asset_release(asset), STIPPLE_OK);
        EXPECT_EQ(stipple_view_release(view), STIPPLE_OK);
        EXPECT_EQ(stipple_view_release(view), STIPPLE_INVALID_ARGUMENT);
        EXPECT_EQ(gpu.complaints, 0);
    }

    static View referenceOf(const std::string& source, const EntityOptions& entity, double time) {
        Scene same(testDevice());
        same.add(same.load(source), entity);
        View reference(same, {.detail = {.quality = Quality::full}, .keepDepth = true, .time = time});
        reference.settle(kGlobeCamera);
        return reference;
    }

    engine::Gpu gpu;
    StippleScene scene = nullptr;
    StippleAsset asset = nullptr;
    StippleView view = nullptr;
    StippleEntity entity = 0;
    StippleCamera camera{
        .size = sizeof camera, .width = 160, .height = 128, .fx = kGlobeCamera.fx, .fy = kGlobeCamera.fy};
    StippleViewOptions options{.size = sizeof options, .quality = STIPPLE_QUALITY_FULL, .keeps_depth = 1};
};

TEST_F(EmbeddedThroughC, AViewDrawsAPlacedClipIntoMemory) {
    Splats drift = globe();
    drift.clip = Clip{.duration = 2};
    drift.motions.assign(drift.size(), {.velocity = {0, 0.3F, 0}});
    const TempFolder folder;
    writeSplats(drift, folder / "drift.ply");
    ASSERT_OK(stipple_asset_load(scene, (folder / "drift.ply").c_str(), nullptr, nullptr, &asset));
    StippleAssetInfo info{sizeof info};
    ASSERT_OK(stipple_asset_get_info(asset, &info));
    EXPECT_EQ(std::pair(info.splats, info.duration), std::pair(kGlobeSplats, 2.0));

    const StippleEntityOptions placed{.size = sizeof placed,
                                      .transparency = 0.25F,
                                      .transform = {1, 0, 0, 0.25, 0, 1, 0, 0, 0, 0, 1, 0},
                                      .time_offset = 0.5,
                                      .rate = 2,
                                      .loops = 1};
    ASSERT_OK(stipple_entity_add(scene, asset, nullptr, &entity));
    ASSERT_OK(stipple_entity_set_options(scene, entity, &placed));
    options.time = 1.25;
    ASSERT_OK(stipple_view_create(scene, &options, &view));
    ASSERT_OK(stipple_view_settle(view, &camera, nullptr, nullptr));

    Image image{160, 128, std::vector<std::uint8_t>(std::size_t{4} * 160 * 128)};
    EXPECT_EQ(stipple_view_read_image(view, 0, image.rgba.data(), image.rgba.size() - 1),
              STIPPLE_INVALID_ARGUMENT);
    EXPECT_EQ(stipple_view_read_image(view, 1, image.rgba.data(), image.rgba.size()),
              STIPPLE_INVALID_ARGUMENT);
    ASSERT_OK(stipple_view_read_image(view, 0, image.rgba.data(), image.rgba.size()));
    const EntityOptions same{.transform = movedBy({0.25, 0, 0}), .opacityScale = 0.75F};
    EXPECT_GT(compareImages(image, referenceOf(folder / "drift.ply", same, 1).image()).psnr, 55);
    EXPECT_LT(compareImages(image, referenceOf(folder / "drift.ply", same, 1.25).image()).psnr, 30);

    StipplePick pick{sizeof pick};
    std::vector<float> depths(std::size_t{160} * 128);
    ASSERT_OK(stipple_view_pick(view, 0, 80, 64, &pick));
    ASSERT_OK(stipple_view_read_depth(view, 0, depths.data(), depths.size()));
    EXPECT_TRUE(pick.is_hit && pick.entity == entity && entity != 0);
    EXPECT_NEAR(pick.depth, depths[64 * 160 + 80], 0.2);

    // Calls on one view take turns.
    ASSERT_OK(stipple_entity_remove(scene, entity));
    std::thread other([&] { EXPECT_EQ(stipple_view_draw(view, &camera, &camera), STIPPLE_OK); });
    EXPECT_EQ(stipple_view_draw(view, &camera, nullptr), STIPPLE_OK);
    other.join();
    EXPECT_EQ(stipple_entity_remove(scene, entity), STIPPLE_INVALID_ARGUMENT);
    EXPECT_EQ(stipple_view_cut(reinterpret_cast<StippleView>(scene)), STIPPLE_INVALID_ARGUMENT);
    EXPECT_EQ(stipple_view_draw(view, nullptr, nullptr), STIPPLE_INVALID_ARGUMENT);
    EXPECT_EQ(stipple_view_composite(view, nullptr, 0, nullptr), STIPPLE_INVALID_ARGUMENT);
}

TEST_F(EmbeddedThroughC, AnEmbeddedViewWritesColourAndDepthAndAnswersAPick) {
    using enum vk::Format;
    ASSERT_OK(stipple_asset_load(scene, globeFile().c_str(), nullptr, nullptr, &asset));
    ASSERT_OK(stipple_entity_add(scene, asset, nullptr, &entity));
    ASSERT_OK(stipple_view_create_embedded(scene, 1, &options, &view));
    engine::Attachment color(gpu, {160, 128}, eR8G8B8A8Unorm);
    engine::Attachment depth(gpu, {160, 128}, eD32Sfloat);
    const engine::BoxRenderer boxes(gpu, color.format, depth.format, true);
    const StippleVulkanImage colors{sizeof colors, VK_FORMAT_R8G8B8A8_UNORM, *color.view};
    const StippleVulkanImage depths{sizeof depths, VK_FORMAT_D32_SFLOAT, *depth.view};
    const StippleVulkanEye eye{.size = sizeof eye, .camera = &camera, .depth = &depths};
    camera.near_plane = 0.5;
    camera.far_plane = 10;

    StipplePick pick{sizeof pick};
    EXPECT_EQ(stipple_view_pick(view, 0, 80, 64, &pick), STIPPLE_PENDING);
    engine::Frame frame(gpu);
    const auto draw = [&] {
        frame.submit([&](const vk::raii::CommandBuffer& commands) {
            boxes.draw(commands, color, depth, {}, {}, {0, 0, 0, 1});
            ASSERT_OK(stipple_view_record(view, *commands, &eye, nullptr));
            ASSERT_OK(stipple_view_composite(view, *commands, 0, &colors));
            depth.changeLayout(commands, vk::ImageLayout::eDepthStencilAttachmentOptimal);
            ASSERT_OK(stipple_view_write_depth(view, *commands, 0, &depths));
        });
    };
    std::array<int, 2> answers{};
    for (int count = 0; count < 12; ++count) {
        draw();
        for (const int x : {0, 1})
            answers[x] += stipple_view_pick(view, 0, 80 * x, 64, &pick) == STIPPLE_OK;
    }
    EXPECT_GT(std::ranges::min(answers), 1);
    // Answers that nobody takes are dropped.
    for (int count = 0; count < 8; ++count)
        draw();
    EXPECT_EQ(stipple_view_pick(view, 0, 80, 64, &pick), STIPPLE_PENDING);
    ASSERT_TRUE(eventually([&] { return draw(), stipple_view_pick(view, 0, 80, 64, &pick) == STIPPLE_OK; }));
    frame.wait();
    EXPECT_GT(compareImages({160, 128, download(gpu, color)}, referenceOf(globeFile(), {}, 0).image()).psnr,
              50);

    std::vector<float> stored(std::size_t{160} * 128);
    std::memcpy(stored.data(), download(gpu, depth).data(), stored.size() * sizeof(float));
    EXPECT_EQ(stored.front(), 0);
    const double middle = referenceOf(globeFile(), {}, 0).depth()[64 * 160 + 80];
    EXPECT_NEAR(stored[64 * 160 + 80], (1 / middle - 1 / 10.0) / (1 / 0.5 - 1 / 10.0), 1e-4);
    EXPECT_NEAR(pick.depth, middle, 0.2);

    StippleStats stats{sizeof stats};
    ASSERT_OK(stipple_view_get_stats(view, &stats));
    EXPECT_EQ(stats.drawn, kGlobeSplats);
    EXPECT_EQ(stipple_view_draw(view, &camera, nullptr), STIPPLE_INVALID_ARGUMENT);
}

#undef ASSERT_OK

} // namespace
} // namespace stipple::test
