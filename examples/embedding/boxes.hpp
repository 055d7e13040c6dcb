#pragma once

#include "gpu.hpp"

#include <glm/mat4x4.hpp>

#include <span>

namespace engine {

struct Box {
    /// From the cube that reaches from -1 to 1.
    glm::mat4 toWorld;
    glm::vec4 color;
};

/// The engine's own geometry.
class BoxRenderer {
public:
    BoxRenderer(const Gpu& gpu, vk::Format color, vk::Format depth, bool isReversed);

    /// Clears both and draws into them. The depth is then ready to be sampled.
    void draw(const vk::raii::CommandBuffer& commands, Attachment& color, Attachment& depth,
              const glm::mat4& toClip, std::span<const Box> boxes, const std::array<float, 4>& sky) const;

private:
    bool isReversed_;
    vk::raii::PipelineLayout layout_;
    vk::raii::Pipeline pipeline_{nullptr};
};

} // namespace engine
