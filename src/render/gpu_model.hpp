#pragma once

#include "core/job.hpp"
#include "core/ledger.hpp"
#include "core/model.hpp"
#include "gpu/commands.hpp"

namespace stipple::inline render {

/// A GpuModel holds a model's primitives and textures in GPU memory, for the graphics queue.
class GpuModel {
public:
    struct Primitive {
        /// The first four fields are offsets in the buffer.
        std::uint64_t material = 0;
        std::uint64_t vertices = 0;
        std::uint64_t colors = 0;
        std::uint64_t indices = 0;
        std::uint32_t indexCount = 0;

        /// The flags are those of shader::MeshDraw.
        std::uint32_t flags = 0;

        std::optional<std::uint32_t> texture;
        gpu::Sampling sampling;
        Bounds bounds;
    };

    GpuModel(const Model& model, const gpu::Device& device, Ledger& ledger, const Job& job);

    static std::uint64_t bytesFor(const Model& model);

    std::uint64_t bytes() const { return charge_.get_deleter().bytes; }
    const gpu::Buffer& buffer() const { return buffer_; }
    const Primitive& primitive(std::uint32_t index) const { return primitives_[index]; }
    const gpu::Image& texture(std::uint32_t index) const { return textures_[index]; }

private:
    Ledger::Charge charge_;
    gpu::Buffer buffer_;
    std::vector<Primitive> primitives_;
    std::vector<gpu::Image> textures_;
};

/// Returns once the texture is ready to be sampled.
gpu::Image uploadTexture(const Image& image, const gpu::Device& device);

/// A shape places some of a model's primitives in an entity's frame.
struct MeshShape {
    struct Part {
        Transform transform;
        std::uint32_t primitive = 0;
    };

    std::shared_ptr<const GpuModel> model;
    std::vector<Part> parts;
};

} // namespace stipple::inline render
