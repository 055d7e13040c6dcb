// The parts of the C API that need no GPU.

#include "support/files.hpp"
#include "support/random_splats.hpp"

#include <stipple/convert.hpp>

#include <gmock/gmock.h>
#include <vulkan/vulkan_core.h>

// After Vulkan's header, or it leaves out its functions for Vulkan.
#include <stipple.h>

#include <set>
#include <thread>

namespace stipple::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

/// Each member must start where the last ended, since one that was added later could not use padding.
template <typename Struct, typename... Members>
std::vector<std::size_t> layoutOf(Members Struct::*... members) {
    const Struct object{};
    std::vector<std::size_t> offsets;
    std::size_t end = 0;
    const auto note = [&](const auto& member) {
        offsets.push_back(reinterpret_cast<const char*>(&member) - reinterpret_cast<const char*>(&object));
        EXPECT_EQ(std::exchange(end, offsets.back() + sizeof member), offsets.back());
    };
    (note(object.*members), ...);
    EXPECT_EQ(end, sizeof object);
    offsets.push_back(end);
    return offsets;
}

// Programs have these built in, so a line may only ever grow at its end.
TEST(CLayouts, AreThoseThatWereReleased) {
    using J = StippleJob;
    EXPECT_THAT(layoutOf(&J::size, &J::threads, &J::user, &J::on_progress, &J::on_warning, &J::is_cancelled),
                ElementsAre(0, 4, 8, 16, 24, 32, 40));
    using C = StippleCamera;
    EXPECT_THAT(layoutOf(&C::size, &C::width, &C::height, &C::is_orthographic, &C::fx, &C::fy, &C::shift_x,
                         &C::shift_y, &C::position, &C::rotation, &C::near_plane, &C::far_plane,
                         &C::is_near_zero),
                ElementsAre(0, 4, 8, 12, 16, 24, 32, 40, 48, 72, 144, 152, 160, 168));
    using S = StippleSceneOptions;
    EXPECT_THAT(layoutOf(&S::size, &S::is_mobile, &S::memory, &S::host_memory, &S::user, &S::on_error),
                ElementsAre(0, 4, 8, 16, 24, 32, 40));
    using L = StippleLoadOptions;
    EXPECT_THAT(layoutOf(&L::size, &L::leaves_out_environment, &L::build_levels_above, &L::cache_folder,
                         &L::http_header),
                ElementsAre(0, 4, 8, 16, 24, 32));
    using A = StippleAssetInfo;
    EXPECT_THAT(
        layoutOf(&A::size, &A::is_streamed, &A::splats, &A::gpu_bytes, &A::min, &A::max, &A::duration),
        ElementsAre(0, 4, 8, 16, 24, 48, 72, 80));
    using E = StippleEntityOptions;
    EXPECT_THAT(layoutOf(&E::size, &E::transparency, &E::transform, &E::time_offset, &E::rate, &E::is_paused,
                         &E::loops),
                ElementsAre(0, 4, 8, 104, 112, 120, 124, 128));
    using V = StippleViewOptions;
    EXPECT_THAT(layoutOf(&V::size, &V::quality, &V::budget, &V::time, &V::frame_seconds, &V::edge_falloff,
                         &V::background, &V::transparency, &V::keeps_depth, &V::allows_loss),
                ElementsAre(0, 4, 8, 16, 24, 28, 32, 44, 48, 52, 56));
    using T = StippleStats;
    EXPECT_THAT(layoutOf(&T::size, &T::is_settled, &T::drawn, &T::overflow, &T::budget, &T::gpu_bytes,
                         &T::pending_bytes, &T::cpu_ms, &T::gpu_ms),
                ElementsAre(0, 4, 8, 16, 24, 32, 40, 48, 56, 64));
    using P = StipplePick;
    EXPECT_THAT(layoutOf(&P::size, &P::is_hit, &P::entity, &P::position, &P::depth),
                ElementsAre(0, 4, 8, 16, 40, 48));
    using O = StippleConvertOptions;
    EXPECT_THAT(layoutOf(&O::size, &O::overwrites, &O::cleans, &O::stands_upright, &O::allows_loss,
                         &O::min_opacity, &O::max_splats, &O::memory, &O::transform),
                ElementsAre(0, 4, 8, 12, 16, 20, 24, 32, 40, 136));
    using D = StippleVulkanDevice;
    EXPECT_THAT(layoutOf(&D::size, &D::version, &D::instance, &D::physical_device, &D::device, &D::queue,
                         &D::queue_family, &D::user, &D::lock_queue, &D::unlock_queue),
                ElementsAre(0, 4, 8, 16, 24, 32, 40, 48, 56, 64, 72));
    using I = StippleVulkanImage;
    EXPECT_THAT(layoutOf(&I::size, &I::format, &I::view, &I::layout, &I::space, &I::x, &I::y),
                ElementsAre(0, 4, 8, 16, 20, 24, 28, 32));
    using Y = StippleVulkanEye;
    EXPECT_THAT(layoutOf(&Y::size, &Y::reserved, &Y::camera, &Y::depth), ElementsAre(0, 4, 8, 16, 24));
}

TEST(CHandles, ThoseThatWereNeverGivenOutAreRefused) {
    int bystander = 0;
    for (void* const wrong : {static_cast<void*>(nullptr), static_cast<void*>(&bystander)}) {
        auto scene = static_cast<StippleScene>(wrong);
        const auto view = static_cast<StippleView>(wrong);
        StippleStats stats{sizeof stats};
        EXPECT_EQ(stipple_view_get_stats(view, &stats), STIPPLE_INVALID_ARGUMENT);
        EXPECT_THAT(stipple_last_error(), HasSubstr("the view is null"));
        EXPECT_EQ(stipple_asset_release(static_cast<StippleAsset>(wrong)), STIPPLE_INVALID_ARGUMENT);
        EXPECT_EQ(stipple_entity_remove(scene, 1), STIPPLE_INVALID_ARGUMENT);
        EXPECT_EQ(stipple_scene_create(static_cast<StippleDevice>(wrong), nullptr, &scene),
                  STIPPLE_INVALID_ARGUMENT);
        EXPECT_EQ(scene, nullptr);
    }
    EXPECT_EQ(stipple_device_open(nullptr, nullptr), STIPPLE_INVALID_ARGUMENT);
    EXPECT_EQ(stipple_device_adopt(nullptr, nullptr), STIPPLE_INVALID_ARGUMENT);
}

TEST(CErrors, EachThreadHasItsOwnMessage) {
    stipple_view_cut(nullptr);
    std::thread([] {
        EXPECT_STREQ(stipple_last_error(), "");
        stipple_scene_release(nullptr);
    }).join();
    EXPECT_THAT(stipple_last_error(), HasSubstr("view"));
}

class CConvert : public testing::Test {
protected:
    CConvert() { writeSplats(randomSplats({.count = 500}), source); }

    StippleResult convertWith(const void* options, const StippleJob* job = nullptr) const {
        std::filesystem::remove(output);
        const char* const name = source.c_str();
        return stipple_convert(&name, 1, output.c_str(), static_cast<const StippleConvertOptions*>(options),
                               job);
    }

    TempFolder folder;
    std::string source = folder / "a.ply";
    std::string output = folder / "b.ply";
};

TEST_F(CConvert, AnOlderStructGetsDefaultsAndANewerOneWorksUntilItUsesWhatIsNew) {
    StippleConvertOptions options{
        .size = sizeof options, .max_splats = 100, .transform = {1, 0, 0, 50, 0, 1, 0, 0, 0, 0, 1, 0}};
    ASSERT_EQ(convertWith(&options), STIPPLE_OK) << stipple_last_error();
    EXPECT_EQ(readSplats(output).size(), 100);
    EXPECT_GT(inspect(output).bounds.min[0], 40);

    options.size = offsetof(StippleConvertOptions, max_splats);
    ASSERT_EQ(convertWith(&options), STIPPLE_OK);
    EXPECT_EQ(readSplats(output).size(), 500);
    EXPECT_LT(inspect(output).bounds.max[0], 10);

    struct {
        StippleConvertOptions known;
        std::uint64_t later;
    } newer{{sizeof newer}};
    EXPECT_EQ(convertWith(&newer), STIPPLE_OK);
    newer.later = 1;
    EXPECT_EQ(convertWith(&newer), STIPPLE_UNSUPPORTED);

    for (const std::uint32_t size : {0U, 6U, 8U, 28U, 0xCCCCCCCCU}) {
        options.size = size;
        EXPECT_EQ(convertWith(&options), STIPPLE_INVALID_ARGUMENT);
        EXPECT_THAT(stipple_last_error(), HasSubstr("sizeof"));
    }
}

TEST_F(CConvert, FailuresComeAsResults) {
    double reached = 0;
    StippleJob job{.size = sizeof job, .user = &reached, .is_cancelled = [](void*) { return 1; }};
    EXPECT_EQ(convertWith(nullptr, &job), STIPPLE_CANCELLED);
    EXPECT_FALSE(std::filesystem::exists(output));
    job.is_cancelled = nullptr;
    job.on_progress = [](void* user, double fraction) { *static_cast<double*>(user) = fraction; };
    EXPECT_EQ(convertWith(nullptr, &job), STIPPLE_OK);
    EXPECT_GT(reached, 0.5);

    folder.write("a.ply", readFile(source).substr(0, 3000));
    EXPECT_EQ(convertWith(nullptr), STIPPLE_CORRUPT);
    source = folder / "missing.ply";
    EXPECT_EQ(convertWith(nullptr), STIPPLE_IO_ERROR);
    EXPECT_THAT(stipple_last_error(), HasSubstr("missing.ply"));

    const char* const none = nullptr;
    EXPECT_EQ(stipple_convert(&none, 1, "a.ply", nullptr, nullptr), STIPPLE_INVALID_ARGUMENT);
    EXPECT_EQ(stipple_convert(nullptr, 1, "a.ply", nullptr, nullptr), STIPPLE_INVALID_ARGUMENT);
}

TEST(CCamera, NothingIsWrittenPastAnOlderStruct) {
    constexpr std::array<float, 16> kView{1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0, 0, 0, -5, 1};
    constexpr std::array<float, 16> kProjection{2, 0, 0, 0, 0, -2, 0, 0, 0, 0, 0, -1, 0, 0, 0.5F, 0};
    StippleCamera camera{.size = offsetof(StippleCamera, near_plane), .near_plane = 77};
    ASSERT_EQ(stipple_camera_from_matrices(kView.data(), kProjection.data(), 100, 100, 0, &camera),
              STIPPLE_OK);
    EXPECT_EQ(std::tuple(camera.fx, camera.position[2], camera.rotation[8], camera.near_plane),
              std::tuple(100, 5, -1, 77));
    EXPECT_EQ(camera.size, offsetof(StippleCamera, near_plane));
}

/// What a mock of vkCreateDevice was last asked for.
struct {
    std::multiset<VkStructureType> types;
    std::multiset<std::string> extensions;
    bool hasAddresses = false;
} asked;

VKAPI_ATTR VkResult VKAPI_CALL noteCreation(VkPhysicalDevice /*physical*/, const VkDeviceCreateInfo* info,
                                            const VkAllocationCallbacks* /*allocator*/,
                                            VkDevice* /*device*/) {
    asked = {.extensions = {info->ppEnabledExtensionNames,
                            info->ppEnabledExtensionNames + info->enabledExtensionCount}};
    for (const auto* link = static_cast<const VkBaseInStructure*>(info->pNext); link; link = link->pNext) {
        asked.types.insert(link->sType);
        if (link->sType == VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES)
            asked.hasAddresses =
                reinterpret_cast<const VkPhysicalDeviceVulkan12Features*>(link)->bufferDeviceAddress;
    }
    return VK_SUCCESS;
}

TEST(CDevice, FeaturesGoIntoTheEnginesOwnStructuresWhichAreLeftAsTheyWere) {
    VkPhysicalDeviceVulkan13Features of13{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_3_FEATURES};
    VkPhysicalDeviceVulkan12Features of12{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES, &of13};
    const char* const extension = VK_KHR_SYNCHRONIZATION_2_EXTENSION_NAME;
    const VkDeviceCreateInfo info{
        .pNext = &of12, .enabledExtensionCount = 1, .ppEnabledExtensionNames = &extension};
    const auto create = [&](std::uint32_t version) {
        return stipple_vulkan_create_device(noteCreation, version, nullptr, &info, nullptr, nullptr);
    };
    ASSERT_EQ(create(VK_API_VERSION_1_3), VK_SUCCESS);
    EXPECT_TRUE(asked.hasAddresses && !of12.bufferDeviceAddress && !of13.dynamicRendering);
    EXPECT_EQ(std::pair(asked.types.size(), asked.extensions.size()),
              std::pair(std::size_t{2}, std::size_t{1}));

    of12.pNext = nullptr;
    ASSERT_EQ(create(VK_API_VERSION_1_2), VK_SUCCESS);
    EXPECT_EQ(std::pair(asked.types.size(), asked.extensions.size()),
              std::pair(std::size_t{5}, std::size_t{4}));
    EXPECT_EQ(asked.types.count(VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_SIZE_CONTROL_FEATURES), 1);

    EXPECT_EQ(create(VK_API_VERSION_1_1), VK_ERROR_INITIALIZATION_FAILED);
    EXPECT_THAT(stipple_last_error(), HasSubstr("1.2"));
}

} // namespace
} // namespace stipple::test
