#pragma once

#include "gpu/commands.hpp"
#include "render/pictures.hpp"

// These passes move pixels between a frame's buffers and images, which may be the application's.

namespace stipple::inline render {

/// A DepthRange says how a depth buffer stores depth along the camera's axis. The far plane may be infinite.
struct DepthRange {
    Projection projection = Projection::perspective;
    double nearPlane = 0;
    double farPlane = 0;
    bool isReversed = false;
};

/// passes/depth_map.glsl says what the result means.
glm::vec4 depthMapOf(const DepthRange& range);

/// Writes an area of a depth buffer to `occluders`, or only where it is nearer than what is there.
void importDepth(gpu::Device& device, gpu::Commands& commands, const gpu::ImageView& depth,
                 const gpu::Area& area, const DepthRange& range, std::uint64_t occluders,
                 bool keepsNearer = false);

/// Writes one eye's depth to a depth attachment of that VkFormat.
void exportDepth(gpu::Device& device, gpu::Commands& commands, const Pictures& pictures, int eye,
                 const gpu::ImageView& target, int format, const gpu::Area& area, const DepthRange& range);

/// Writes one eye's finished picture to a storage image of R8G8B8A8_UNORM.
void storeImage(gpu::Device& device, gpu::Commands& commands, const Pictures& pictures, int eye,
                const gpu::ImageView& target, const gpu::Area& area);

/// Lays one eye's picture on an image of that VkFormat. `mode` is as in shader::Composite.
void composite(gpu::Device& device, gpu::Commands& commands, const Pictures& pictures, int eye,
               const gpu::ImageView& target, int format, const gpu::Area& area, std::uint32_t mode);

} // namespace stipple::inline render
