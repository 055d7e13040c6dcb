#pragma once

#include "render/gpu_model.hpp"

#include <stipple/view.hpp>

namespace stipple::inline render {

/// An instance places a mesh at an entity.
struct MeshInstance {
    Entity entity{};
    std::shared_ptr<const MeshShape> shape;
    Transform transform;
    MeshLook look;
};

/// MeshRenderer draws one view's meshes on the graphics queue, into the backdrop and the occluders of its
/// splats.
class MeshRenderer {
public:
    explicit MeshRenderer(gpu::Device& device);

    /// Waits for the GPU, and returns its milliseconds. The eyes' own occluders hide meshes too.
    double draw(std::vector<MeshInstance> instances, std::span<const Eye> eyes);

    /// These return the addresses for the fields of the same names in shader::Frame.
    std::uint64_t occluders() const { return occluders_.address(); }
    std::uint64_t backdrop() const { return backdrop_.address(); }

    /// Picks among the meshes that were drawn last.
    std::optional<Pick> pick(int x, int y, int eye);

private:
    struct List;

    void resize(std::span<const Eye> eyes);
    void uploadOccluders(std::span<const Eye> eyes);
    void record(const List& list, const gpu::Area& area, std::uint64_t occluders, std::uint32_t flags,
                gpu::Location colors);

    gpu::Device& device_;
    gpu::Commands commands_;
    gpu::Image white_;
    gpu::Image color_;
    gpu::Image depth_;
    gpu::Buffer occluders_;
    gpu::Buffer backdrop_;
    gpu::Buffer stagedOccluders_;
    gpu::Buffer picked_;

    /// The last frame is kept for picking. Its shapes are held weakly, so that it keeps none alive.
    std::vector<MeshInstance> instances_;
    std::vector<std::weak_ptr<const MeshShape>> shapes_;
    std::vector<Camera> cameras_;
    bool hasGivenOccluders_ = false;
};

} // namespace stipple::inline render
