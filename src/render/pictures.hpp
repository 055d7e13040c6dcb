#pragma once

#include "gpu/commands.hpp"
#include "render/shared/frame.h"

#include <stipple/view.hpp>

#include <span>

namespace stipple::inline render {

/// A view's pictures on the GPU: those that a frame writes, and the depth of the occluders that it reads.
class Pictures {
public:
    /// Those of an embedded view are never downloaded, and may be larger than its frame.
    Pictures(const gpu::Device& device, bool isEmbedded)
        : device_(device), isEmbedded_(isEmbedded), commands_(device) {}

    /// Makes room for the frame's pictures and tells it where they are. Those of the last frame are lost.
    void prepare(shader::Frame& frame, std::span<const Eye> eyes, const ViewOptions& options);

    /// At the start of each frame: uploads the occluders.
    void record(gpu::Commands& commands) const;

    /// Says that the last frame is lost.
    void forget() { eyes_ = 0; }

    /// Says that the frame has been drawn.
    void finish(const shader::Frame& frame);

    /// Throws unless a frame with such an eye has been drawn.
    void requireEye(int eye) const;

    const gpu::Buffer& layerBuffer() const { return layer_; }
    const gpu::Buffer& depthBuffer() const { return depth_; }

    Image image(int eye);
    std::vector<float> layer(int eye);
    std::vector<float> depth(int eye);

private:
    void resize(gpu::Buffer& buffer, std::uint64_t bytes, gpu::Memory memory = gpu::Memory::device);

    template <typename T>
    std::vector<T> download(const gpu::Buffer& picture, int eye, std::string_view missing);

    const gpu::Device& device_;
    bool isEmbedded_;
    gpu::Commands commands_;
    gpu::Buffer downloaded_;
    glm::ivec2 size_{0};
    int eyes_ = 0;
    gpu::Buffer image_;
    gpu::Buffer layer_;
    gpu::Buffer depth_;
    gpu::Buffer occluders_;
    gpu::Buffer stagedOccluders_;
};

} // namespace stipple::inline render
