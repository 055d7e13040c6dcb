#include "scene/scene_fixture.hpp"

#include <unistd.h>

namespace stipple::test {
namespace {

class Sharing : public SceneTest {
protected:
    static constexpr std::uint64_t kPixels = std::uint64_t{160} * 128;

    void SetUp() override {
        try {
            memory.emplace(testDevice(), 48 * kPixels);
        } catch (const Error& error) {
            GTEST_SKIP() << error.what();
        }
        scene.addSource(globeFile());
    }

    std::optional<SharedMemory> memory;
    View view{scene, {.keepLayer = true, .keepDepth = true}};
};

TEST_F(Sharing, PicturesAreTheSameThereAsInAViewsOwnMemory) {
    view.settle(kGlobeCamera);
    const auto own = std::tuple(view.image(), view.layer(), view.depth());
    view.setTargets({.image = {{*memory, 4 * kPixels}},
                     .layer = {{*memory, 16 * kPixels}},
                     .depth = {{*memory, 44 * kPixels}}});
    view.settle(cameraAt({0, 0, -9}, 160, 128));
    EXPECT_NE(view.depth(), std::get<2>(own));
    view.settle(kGlobeCamera);
    EXPECT_TRUE(std::tuple(view.image(), view.layer(), view.depth()) == own);

    const SharedMemory::Export exported = memory->makeExport();
    EXPECT_GE(exported.bytes, memory->size());
    EXPECT_EQ(close(exported.descriptor), 0);
}

TEST_F(Sharing, APlaceThatCannotHoldItsPictureIsRefused) {
    for (const std::uint64_t offset : {std::uint64_t{8}, 32 * kPixels + 16, UINT64_MAX - 15}) {
        view.setTargets({.layer = {{*memory, offset}}});
        EXPECT_TRUE(
            throwsError(ErrorKind::invalidArgument, "cannot start", [&] { view.draw(kGlobeCamera); }));
    }
    view.setTargets({.image = {{*memory}}});
    view.setOptions({.supersample = 2});
    EXPECT_TRUE(throwsError(ErrorKind::invalidArgument, "supersampled", [&] { view.settle(kGlobeCamera); }));
    view.setTargets({});
    EXPECT_GT(view.settle(kGlobeCamera).drawn, 0);
}

} // namespace
} // namespace stipple::test
