#include "render/gpu_model.hpp"

#include "core/math.hpp"
#include "render/shared/raster.h"

#include <algorithm>

namespace stipple::inline render {
namespace {

using namespace shader;

static_assert(static_cast<int>(Model::Wrap::mirror) == static_cast<int>(gpu::Sampling::Wrap::mirror) &&
              static_cast<int>(Model::Wrap::clamp) == static_cast<int>(gpu::Sampling::Wrap::clamp));

/// Gives the primitive its place at `end`, and moves that on.
GpuModel::Primitive layOut(const Model::Primitive& primitive, std::uint64_t& end) {
    const auto take = [&](std::uint64_t bytes) { return std::exchange(end, end + (bytes + 15) / 16 * 16); };
    const Model::Material& material = primitive.material;
    return {.material = take(2 * sizeof(vec4)),
            .vertices = take(primitive.vertices.size() * sizeof(MeshVertex)),
            .colors = take(primitive.vertices.size() * sizeof(uint)),
            .indices = take(primitive.indices.size() * sizeof(uint)),
            .indexCount = static_cast<uint>(primitive.indices.size()),
            .flags = (material.isDoubleSided ? kDoubleSided : 0) | (material.isUnlit ? kUnlit : 0) |
                     (material.alpha == Model::Alpha::blend ? kTranslucent : 0),
            .texture = material.texture,
            .sampling = {true, static_cast<gpu::Sampling::Wrap>(material.wrap[0]),
                         static_cast<gpu::Sampling::Wrap>(material.wrap[1])}};
}

void write(const Model::Primitive& primitive, GpuModel::Primitive& placed, std::byte* buffer) {
    const Model::Material& material = primitive.material;
    const auto [red, green, blue, alpha] = material.baseColor;
    auto* const colors = reinterpret_cast<vec4*>(buffer + placed.material);
    colors[0] = {red, green, blue, alpha};
    colors[1] = {toGlm(material.emissive), material.alpha == Model::Alpha::mask ? material.alphaCutoff : 0};

    auto* vertex = reinterpret_cast<MeshVertex*>(buffer + placed.vertices);
    auto* color = reinterpret_cast<std::uint8_t*>(buffer + placed.colors);
    for (const Model::Vertex& each : primitive.vertices) {
        *vertex++ = {{toGlm(each.position), each.uv[0]}, {toGlm(each.normal), each.uv[1]}};
        color = std::ranges::copy(each.color, color).out;
        placed.bounds.include(toArray(glm::dvec3(toGlm(each.position))));
    }
    std::ranges::copy(primitive.indices, reinterpret_cast<uint*>(buffer + placed.indices));
}

} // namespace

gpu::Image uploadTexture(const Image& image, const gpu::Device& device) {
    gpu::Image texture(device, image.width, image.height, gpu::Image::Use::texture);
    const gpu::Buffer staged(device, image.rgba.size(), gpu::Memory::host);
    std::ranges::copy(std::as_bytes(std::span(image.rgba)), staged.mapped().begin());
    gpu::Commands commands(device, gpu::Queue::graphics);
    commands.begin();
    commands.fill(texture, {staged});
    commands.run();
    return texture;
}

std::uint64_t GpuModel::bytesFor(const Model& model) {
    std::uint64_t bytes = 0;
    for (const Model::Primitive& primitive : model.primitives)
        layOut(primitive, bytes);
    for (const Image& texture : model.textures)
        bytes += texture.rgba.size() * 4 / 3;
    return bytes;
}

GpuModel::GpuModel(const Model& model, const gpu::Device& device, Ledger& ledger, const Job& job)
    : charge_(ledger.charge(Account::meshes, bytesFor(model), "the mesh")) {
    if (model.primitives.empty())
        return;
    if (!device.traits().hasGraphics)
        fail(ErrorKind::device, "{} draws no triangles, and so no meshes", device.traits().name);
    for (const Image& texture : model.textures) {
        job.throwIfCancelled();
        textures_.push_back(uploadTexture(texture, device));
    }

    std::uint64_t bytes = 0;
    for (const Model::Primitive& primitive : model.primitives)
        primitives_.push_back(layOut(primitive, bytes));
    buffer_ = gpu::Buffer(device, bytes, gpu::Memory::device);
    const gpu::Buffer staged(device, bytes, gpu::Memory::host);
    for (std::size_t i = 0; i < primitives_.size(); ++i)
        write(model.primitives[i], primitives_[i], staged.mapped().data());
    gpu::Commands commands(device, gpu::Queue::graphics);
    commands.begin();
    commands.copy({staged}, {buffer_}, bytes);
    commands.run();
}

} // namespace stipple::inline render
