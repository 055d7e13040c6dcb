#pragma once

#include "gpu/commands.hpp"
#include "render/shared/frame.h"

#include <stipple/view.hpp>

#include <span>

namespace stipple::inline render {

/// Pictures holds a view's pictures on the GPU: those that a frame writes, and the depth of the occluders
/// that it reads.
class Pictures {
public:
    /// A Place says where a picture's bytes lie within a buffer.
    struct Place {
        gpu::Buffer buffer;
        std::uint64_t offset = 0;
        std::uint64_t bytes = 0;

        std::uint64_t address() const { return bytes > 0 ? buffer.address() + offset : 0; }
    };

    /// The places are those of the image, the layer and the depth, in that order.
    using Places = std::array<Place, 3>;

    /// The pictures of an embedded view are never downloaded, and may be larger than its frame.
    Pictures(const gpu::Device& device, bool isEmbedded)
        : device_(device), isEmbedded_(isEmbedded), commands_(device) {}

    /// Makes room for the frame's pictures and tells it where they are. Those of the last frame are lost.
    void prepare(shader::Frame& frame, std::span<const Eye> eyes, const ViewOptions& options);

    /// The next frames go to those of these places that have a buffer.
    void setTargets(Places targets) { targets_ = std::move(targets); }
    bool hasTargets() const;

    /// Uploads the occluders. It must be called at the start of each frame.
    void record(gpu::Commands& commands) const;

    /// Says that the last frame is lost.
    void forget() { eyes_ = 0; }

    /// Says that the frame has been drawn.
    void finish(const shader::Frame& frame);

    /// Throws unless a frame with such an eye has been drawn.
    void requireEye(int eye) const;

    std::uint64_t imageAddress() const { return places_[kImage].address(); }
    std::uint64_t layerAddress() const { return places_[kLayer].address(); }
    std::uint64_t depthAddress() const { return places_[kDepth].address(); }

    /// Records a copy of an eye's image or depth, which is of the area's size.
    void copyTo(gpu::Commands& commands, int eye, const gpu::ImageLayer& target, const gpu::Area& area) const;

    Image image(int eye);
    std::vector<float> layer(int eye);
    std::vector<float> depth(int eye);

private:
    static constexpr std::size_t kImage = 0, kLayer = 1, kDepth = 2;

    void place(std::size_t picture, std::uint64_t pixelBytes, std::uint64_t pixels);
    void resize(gpu::Buffer& buffer, std::uint64_t bytes, gpu::Memory memory = gpu::Memory::device);

    template <typename T>
    std::vector<T> download(const Place& picture, int eye, std::string_view missing);

    const gpu::Device& device_;
    bool isEmbedded_;
    gpu::Commands commands_;
    gpu::Buffer downloaded_;
    glm::ivec2 size_{0};
    int eyes_ = 0;
    std::array<gpu::Buffer, 3> own_;
    Places targets_;

    /// The last frame's pictures lie in these places.
    Places places_;

    gpu::Buffer occluders_;
    gpu::Buffer stagedOccluders_;
};

} // namespace stipple::inline render
