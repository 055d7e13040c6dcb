#pragma once

#include "render/oracle.hpp"

#include <gtest/gtest.h>

#include <cstdint>

namespace stipple::gpu {
class Device;
}

namespace stipple::inline render {
struct Tuning;
}

namespace stipple::test {

/// Options for a device whose every validation message fails the running test.
DeviceOptions validatedDevice();

/// One validated device, shared by all tests because compiling shaders is slow.
gpu::Device& testGpu();

struct Drawn : Picture {
    FrameStats stats;
    std::optional<std::string> passedLimit;
};

/// Which kind of device the frame is tuned for. Every device runs both.
enum class TunedFor { hardware, software };

/// Draws through the render layer, keeping colour, coverage and depth. Like the oracle, it draws a scene that
/// states no training pixel as it was trained.
class GpuTest : public testing::TestWithParam<TunedFor> {
protected:
    Tuning tuning() const;

    Drawn draw(const std::vector<Placed>& scene, const Camera& camera, const ViewOptions& options = {}) const;

    static Drawn draw(const std::vector<Placed>& scene, const Camera& camera, ViewOptions options,
                      const Tuning& tuning, std::uint64_t ceiling = UINT64_MAX);

    /// Also fails if the picture is nearly empty, since two empty pictures would agree.
    testing::AssertionResult matchesOracle(const std::vector<Placed>& scene, const Camera& camera,
                                           const ViewOptions& options = {}, double decibels = 60) const;
};

#define GPU_TEST_SUITE(Name)                                                                                 \
    using Name = ::stipple::test::GpuTest;                                                                   \
    INSTANTIATE_TEST_SUITE_P(, Name, testing::Values(TunedFor::hardware, TunedFor::software),                \
                             [](const auto& each) { return each.index == 0 ? "hardware" : "software"; })

/// Looks at the origin from `eye`, with -y up.
Camera cameraAt(const Vec3& eye, int width = 150, int height = 100, double verticalDegrees = 50);

/// A round splat.
Splat ball(const std::array<float, 3>& position, float sigma, float opacity,
           const std::array<float, 3>& color = {1, 1, 1});

double meanCoverage(const Picture& picture);

} // namespace stipple::test
