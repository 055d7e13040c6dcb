#pragma once

#include "gpu/commands.hpp"
#include "render/frame_setup.hpp"
#include "render/tuning.hpp"
#include "render/working_set.hpp"

#include <stipple/view.hpp>

#include <span>

namespace stipple {

/// Runs the frame's passes for one view, and keeps its pictures.
class Renderer {
public:
    Renderer(gpu::Device& device, Ledger& ledger, const Tuning& tuning);

    /// Splats at the same depth are drawn in the order of `placements`.
    FrameStats draw(std::span<const Placement* const> placements, const Camera& camera,
                    const ViewOptions& options);

    Image image();
    std::vector<float> layer();
    std::vector<float> depth();

private:
    /// What the host writes before a frame, and reads back after it.
    struct Header {
        shader::Frame frame;
        std::array<shader::Queue, shader::kQueueCount> queues;
        std::array<std::uint32_t, shader::kTallyCount> tallies;
    };

    FrameShape stageInstances(std::span<const Placement* const> placements, const Camera& camera);
    void preparePictures(shader::Frame& frame, const ViewOptions& options);
    FrameStats runPasses(shader::Frame frame, const ViewOptions& options, Load& wanted);

    template <typename T>
    std::vector<T> download(const gpu::Buffer& picture, std::string_view missing);

    gpu::Device& device_;
    Ledger& ledger_;
    Tuning tuning_;
    WorkingSet workingSet_;
    gpu::Commands commands_;

    Ledger::Charge headerCharge_;
    gpu::Buffer header_;
    gpu::Buffer stagedHeader_;
    gpu::Buffer stagedInstances_;

    glm::ivec2 pictureSize_{0};
    gpu::Buffer image_;
    gpu::Buffer layer_;
    gpu::Buffer depth_;
};

} // namespace stipple
