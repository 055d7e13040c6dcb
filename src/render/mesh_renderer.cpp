#include "render/mesh_renderer.hpp"

#include "core/camera.hpp"
#include "render/frame_setup.hpp"
#include "render/image_passes.hpp"
#include "render/shared/raster.h"
#include "select/chunk_tree.hpp"
#include "spirv/meshFragment.hpp"
#include "spirv/meshVertex.hpp"

#include <glm/gtc/packing.hpp>

#include <algorithm>
#include <cstring>

namespace stipple::inline render {
namespace {

using namespace shader;
using Work = gpu::Commands::Work;

constexpr std::uint64_t kColorBytes = 8;

/// Stored depth is a multiple of the near plane's distance, so that is raised to at least this.
constexpr double kLeastNearPlane = 1e-6;

uint fadeFlagsOf(const MeshLook& look) {
    return look.fade == MeshLook::Fade::in ? kFadeIn : look.fade == MeshLook::Fade::out ? kFadeOut : 0;
}

} // namespace

/// The list holds what one camera sees, in the order of drawing: opaque colour, shells, and then what is
/// translucent from the farthest.
struct MeshRenderer::List {
    enum class Stage { opaque, shell, translucent };

    struct Item {
        Stage stage;
        double nearness;
        const MeshInstance* instance;
        const GpuModel* model;
        const GpuModel::Primitive* primitive;
        Transform toCamera;
    };

    List(std::span<const MeshInstance> instances, const Camera& given)
        : camera(given), frustum(camera, toGlm(camera.position), 0) {
        camera.nearPlane = std::max(camera.nearPlane, kLeastNearPlane);
        for (const MeshInstance& instance : instances)
            for (std::size_t part = 0; instance.shape && part < instance.shape->parts.size(); ++part)
                add(instance, *instance.shape->model, instance.shape->parts[part]);
        std::ranges::stable_sort(items, {},
                                 [](const Item& item) { return std::pair(item.stage, item.nearness); });
    }

    void add(const MeshInstance& instance, const GpuModel& model, const MeshShape::Part& part) {
        const GpuModel::Primitive& primitive = model.primitive(part.primitive);
        Transform fromEye = instance.transform * part.transform;
        fromEye.translation = toArray(toGlm(fromEye.translation) - toGlm(camera.position));
        const Bounds box = fromEye.apply(primitive.bounds);
        const glm::dvec3 centre = (toGlm(box.min) + toGlm(box.max)) / 2.0;
        const glm::dvec3 half = toGlm(box.max) - centre;
        for (const Frustum::Side& side : frustum.sides)
            if (!(glm::dot(side.normal, centre) + glm::dot(glm::abs(side.normal), half) + side.offset >= 0))
                return;
        farPlane = std::max(farPlane, 2 * (glm::length(centre) + glm::length(half)));

        const Transform toCamera = toAxes * fromEye;
        const auto addTo = [&](Stage stage, double nearness) {
            items.push_back({stage, nearness, &instance, &model, &primitive, toCamera});
        };
        const bool isTranslucent = (primitive.flags & kTranslucent) != 0;
        if (instance.look.drawsColor)
            addTo(isTranslucent ? Stage::translucent : Stage::opaque,
                  isTranslucent ? -glm::length(centre) : 0);
        if (instance.look.shellShrink && !isTranslucent)
            addTo(Stage::shell, 0);
    }

    DepthRange depthRange() const {
        const bool isOrthographic = camera.projection == Projection::orthographic;
        return {camera.projection, camera.nearPlane, isOrthographic ? farPlane : Bounds::kInfinity, true};
    }

    MeshDraw describe(const Item& item) const {
        const auto row = [&](int axis) {
            return vec4(toGlm(item.toCamera.linear[axis]), item.toCamera.translation[axis]);
        };
        const std::uint64_t address = item.model->buffer().address();
        const MeshLook& look = item.instance->look;
        const bool isShell = item.stage == Stage::shell;
        return {.toCameraX = row(0),
                .toCameraY = row(1),
                .toCameraZ = row(2),
                .lens = {2.0 * lens.focal / lens.size, 2.0 * lens.centre / lens.size - 1.0},
                .vertices = address + item.primitive->vertices,
                .colors = address + item.primitive->colors,
                .material = address + item.primitive->material,
                .nearPlane = static_cast<float>(camera.nearPlane),
                .farPlane = static_cast<float>(farPlane),
                .amount = isShell ? look.shellShrink.value_or(0) : look.fadeProgress,
                .flags = item.primitive->flags | (isShell ? kShell : fadeFlagsOf(look)) |
                         (camera.projection == Projection::orthographic ? kMeshOrthographic : 0),
                .size = uvec2(camera.width, camera.height),
                .number = static_cast<uint>(&item - items.data() + 1)};
    }

    Camera camera;
    Lens lens = lensOf(camera);
    Transform toAxes{toRows(worldToCamera(camera))};
    Frustum frustum;
    double farPlane = 2 * camera.nearPlane + 1;
    std::vector<Item> items;
};

MeshRenderer::MeshRenderer(gpu::Device& device)
    : device_(device), commands_(device, gpu::Queue::graphics),
      white_(uploadTexture({1, 1, {255, 255, 255, 255}}, device)),
      picked_(device, kColorBytes + sizeof(float), gpu::Memory::host) {}

void MeshRenderer::resize(std::span<const Eye> eyes) {
    const uvec2 size(eyes.front().camera.width, eyes.front().camera.height);
    const std::uint64_t pixels = eyes.size() * size.x * size.y;
    if (size == uvec2(color_.width(), color_.height()) && backdrop_.size() == kColorBytes * pixels)
        return;
    color_ = depth_ = {};
    occluders_ = backdrop_ = {};
    depth_ = gpu::Image(device_, size.x, size.y, gpu::Image::Use::depth);
    color_ = gpu::Image(device_, size.x, size.y, gpu::Image::Use::color);
    occluders_ = gpu::Buffer(device_, sizeof(float) * pixels, gpu::Memory::shared);
    backdrop_ = gpu::Buffer(device_, kColorBytes * pixels, gpu::Memory::shared);
}

void MeshRenderer::uploadOccluders(std::span<const Eye> eyes) {
    if (stagedOccluders_.size() != occluders_.size())
        stagedOccluders_ = gpu::Buffer(device_, occluders_.size(), gpu::Memory::host);
    auto next = stagedOccluders_.mapped().begin();
    for (const Eye& eye : eyes)
        next = std::ranges::copy(std::as_bytes(eye.occluders), next).out;
    commands_.copy({stagedOccluders_}, {occluders_}, occluders_.size());
}

void MeshRenderer::record(const List& list, const gpu::Area& area, std::uint64_t occluders,
                          std::uint32_t flags, gpu::Location colors) {
    commands_.barrier(Work::any, Work::any);
    commands_.beginDrawing(device_.kernel({spirv::meshVertex, spirv::meshFragment}), color_, depth_, area);
    std::optional<std::pair<const gpu::Image*, gpu::Sampling>> bound;
    for (const List::Item& item : list.items) {
        const GpuModel::Primitive& primitive = *item.primitive;
        const std::pair texture(primitive.texture ? &item.model->texture(*primitive.texture) : &white_,
                                primitive.sampling);
        if (std::exchange(bound, texture) != texture)
            commands_.bindImage(texture.first->view(), texture.second);
        MeshDraw draw = list.describe(item);
        draw.occluders = occluders;
        draw.flags |= flags;
        commands_.push(draw);
        commands_.drawTriangles(
            {item.model->buffer(), primitive.indices}, primitive.indexCount,
            {.isDoubleSided = (primitive.flags & kDoubleSided) != 0,
             .isMirrored = glm::determinant(toGlm(item.toCamera.linear)) < 0,
             .writesDepth = item.stage != List::Stage::translucent || flags == kPaintNumber});
    }
    commands_.endDrawing(color_, depth_, area, colors);
}

double MeshRenderer::draw(std::vector<MeshInstance> instances, std::span<const Eye> eyes) {
    cameras_.clear();
    resize(eyes);
    const gpu::Area whole{0, 0, color_.width(), color_.height()};
    const std::uint64_t pixels = std::uint64_t{whole.width} * whole.height;
    hasGivenOccluders_ = !eyes.front().occluders.empty();

    commands_.begin();
    commands_.timestamp();
    if (hasGivenOccluders_)
        uploadOccluders(eyes);
    for (std::size_t eye = 0; eye < eyes.size(); ++eye) {
        const List list(instances, cameras_.emplace_back(eyes[eye].camera));
        const std::uint64_t depths = occluders_.address() + eye * pixels * sizeof(float);
        record(list, whole, hasGivenOccluders_ ? depths : 0, 0, {backdrop_, eye * pixels * kColorBytes});
        importDepth(device_, commands_, depth_.view(), whole, list.depthRange(), depths, hasGivenOccluders_);
    }
    commands_.timestamp();
    commands_.submit();
    const double milliseconds = commands_.wait().back();

    shapes_.clear();
    for (MeshInstance& instance : instances)
        shapes_.emplace_back(std::exchange(instance.shape, nullptr));
    instances_ = std::move(instances);
    return milliseconds;
}

std::optional<Pick> MeshRenderer::pick(int x, int y, int eye) {
    std::vector<MeshInstance> instances = instances_;
    for (std::size_t i = 0; i < instances.size(); ++i)
        instances[i].shape = shapes_[i].lock();
    const List list(instances, cameras_[eye]);
    const gpu::Area pixel{x, y, 1, 1};
    const gpu::Buffer found(device_, sizeof(float), gpu::Memory::device);
    commands_.begin();
    record(list, pixel, 0, kPaintNumber, {picked_});
    importDepth(device_, commands_, depth_.view(), pixel, list.depthRange(), found.address());
    commands_.barrier(Work::any, Work::transfer);
    commands_.copy({found}, {picked_, kColorBytes}, sizeof(float));
    commands_.run();

    std::uint64_t halves = 0;
    float depth = 0;
    std::memcpy(&halves, picked_.mapped().data(), kColorBytes);
    std::memcpy(&depth, picked_.mapped().data() + kColorBytes, sizeof depth);
    const uvec4 digits(glm::unpackHalf4x16(halves));
    const uint number = digits.x | digits.y << 10 | digits.z << 20;

    float given = 0;
    if (const std::uint64_t index = (std::uint64_t{color_.height()} * eye + y) * color_.width() + x;
        hasGivenOccluders_)
        std::memcpy(&given, stagedOccluders_.mapped().data() + index * sizeof given, sizeof given);
    if (number == 0 || (given > 0 && given < depth))
        return std::nullopt;
    return Pick{list.items[number - 1].instance->entity, pointAt(list.camera, x, y, depth), depth, true};
}

} // namespace stipple::inline render
