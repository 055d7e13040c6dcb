#include "io/memory.hpp"
#include "scene_fixture.hpp"
#include "support/caps.hpp"
#include "support/random_splats.hpp"
#include "support/system.hpp"

#include <stipple/convert.hpp>

#include <fmt/format.h>
#include <fmt/ranges.h>

// The limits of docs/limits.md that a scene enforces.

namespace stipple::test {
namespace {

using Limits = SceneTest;

TEST_F(Limits, WhatIsTooLargeIsRefusedBeforeRoomIsMadeForIt) {
    SKIP_UNLESS_POSIX("sparse files");
    if (!underCaps(1024))
        return;
    const TempFolder folder;
    const std::string endless = folder.write("a.splat", "");
    std::filesystem::resize_file(endless, std::uint64_t{32} << 32);
    EXPECT_TRUE(throwsError(ErrorKind::limit, "4294967296 splats", [&] { scene.load(endless); }));

    EXPECT_TRUE(throwsError(ErrorKind::invalidArgument, "1 to 64 tiers",
                            [&] { scene.load(TierSet{folder / "a", std::vector<double>(65)}); }));
    EXPECT_TRUE(throwsError(ErrorKind::invalidArgument, "1 to 100000 cameras",
                            [&] { scene.orbit({.count = 100'001}); }));
    EXPECT_TRUE(throwsError(ErrorKind::invalidArgument, "1 to 16384 pixels",
                            [&] { View(scene).draw(Camera{.width = 16385}); }));

    writeSplats(randomSplats({.count = 1}), folder / "meta.json");
    const std::string node = R"({"bound": {"min": [0, 0, 0], "max": [1, 1, 1]}, )";
    const std::string leaf = node + R"("lods": {"0": {"file": 0, "offset": 0, "count": 268435456}}})";
    const std::string claim = folder.write(
        "lod-meta.json",
        fmt::format(R"({{"lodLevels": 1, "filenames": ["meta.json"], "tree": {}"children": [{}]}}}})", node,
                    fmt::join(std::vector(64, leaf), ",")));
    Scene small(testDevice(), {.memory = 64 << 20});
    small.addSource(claim);
    EXPECT_TRUE(throwsError(ErrorKind::limit, "found no room", [&] { View(small).settle(kGlobeCamera); }));
}

TEST_F(Limits, TheChunksOfAScene) {
    if (!underCaps(1024))
        return;
    const Asset asset = scene.upload(randomSplats({.count = 256 * 1024}));
    for (int entity = 0; entity <= 16 * 1024; ++entity)
        scene.add(asset);
    EXPECT_TRUE(
        throwsError(ErrorKind::limit, "maximum 16777216 chunks", [&] { View(scene).draw(kGlobeCamera); }));
}

TEST(HostMemory, AFileThatFitsNeitherMemoryNorDiskIsRefusedAtOnce) {
    SKIP_UNLESS_POSIX("sparse files");
    const TempFolder folder;
    if (std::max(freeMemory(), std::filesystem::space(folder.path()).available) > std::uint64_t{400} << 30)
        GTEST_SKIP() << "this machine could hold it";
    constexpr std::uint64_t kSplats = 4'000'000'000;
    std::string header =
        "ply\nformat binary_little_endian 1.0\nelement vertex " + std::to_string(kSplats) + '\n';
    for (const char* name : {"x", "y", "z", "f_dc_0", "f_dc_1", "f_dc_2", "opacity", "scale_0", "scale_1",
                             "scale_2", "rot_0", "rot_1", "rot_2", "rot_3"})
        header += std::string("property float ") + name + '\n';
    for (int rest = 0; rest < 45; ++rest)
        header += "property float f_rest_" + std::to_string(rest) + '\n';
    header += "end_header\n";
    const std::string vast = folder.write("vast.ply", header);
    std::filesystem::resize_file(vast, header.size() + kSplats * 59 * sizeof(float));
    EXPECT_TRUE(throwsError(ErrorKind::limit, "MiB of disk", [&] {
        Scene(testDevice()).load(vast, {}, {.access = {.cacheFolder = folder / "cache"}});
    }));
}

} // namespace
} // namespace stipple::test
