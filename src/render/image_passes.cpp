#include "render/image_passes.hpp"

#include "render/shared/raster.h"
#include "spirv/compositeFragment.hpp"
#include "spirv/compositeVertex.hpp"
#include "spirv/depthFragment.hpp"
#include "spirv/occluders.hpp"
#include "spirv/store.hpp"

namespace stipple::inline render {

using namespace shader;

namespace {

void dispatchOver(gpu::Device& device, gpu::Commands& commands, const gpu::Shader& shader,
                  const gpu::Area& area) {
    const uvec2 groups = (uvec2(area.width, area.height) + kImageGroupSide - 1U) / kImageGroupSide;
    commands.dispatch(device.kernel(shader), groups.x, groups.y);
}

} // namespace

glm::vec4 depthMapOf(const DepthRange& range) {
    const bool isOrthographic = range.projection == Projection::orthographic;
    const double atNear = isOrthographic ? range.nearPlane : 1 / range.nearPlane;
    const double atFar = isOrthographic ? range.farPlane : 1 / range.farPlane;
    return {!range.isReversed, atFar, range.isReversed ? atNear - atFar : atFar - atNear, isOrthographic};
}

void importDepth(gpu::Device& device, gpu::Commands& commands, const gpu::ImageView& depth,
                 const gpu::Area& area, const DepthRange& range, std::uint64_t occluders, bool keepsNearer) {
    commands.bindImage(depth);
    commands.push(DepthImport{.map = depthMapOf(range),
                              .occluders = occluders,
                              .size = {area.width, area.height},
                              .offset = {area.x, area.y},
                              .keepsNearer = keepsNearer});
    dispatchOver(device, commands, {spirv::occluders, {}, gpu::Inputs::constantsAndImage}, area);
}

void storeImage(gpu::Device& device, gpu::Commands& commands, const Pictures& pictures, int eye,
                const gpu::ImageView& target, const gpu::Area& area) {
    const std::uint64_t first = std::uint64_t{area.width} * area.height * eye;
    commands.bindImage(target, std::nullopt);
    commands.push(ImageStore{.image = pictures.imageAddress() + first * sizeof(uint),
                             .offset = {area.x, area.y},
                             .size = {area.width, area.height}});
    dispatchOver(device, commands, {spirv::store, {}, gpu::Inputs::constantsAndStorageImage}, area);
}

void exportDepth(gpu::Device& device, gpu::Commands& commands, const Pictures& pictures, int eye,
                 const gpu::ImageView& target, int format, const gpu::Area& area, const DepthRange& range) {
    const std::uint64_t first = std::uint64_t{area.width} * area.height * eye;
    commands.push(DepthExport{.map = depthMapOf(range),
                              .layer = pictures.layerAddress() + first * sizeof(vec4),
                              .depth = pictures.depthAddress() + first * sizeof(float),
                              .offset = {area.x, area.y},
                              .size = {area.width, area.height}});
    commands.cover(device.kernel({spirv::compositeVertex, spirv::depthFragment, format, false}), target,
                   format, area);
}

void composite(gpu::Device& device, gpu::Commands& commands, const Pictures& pictures, int eye,
               const gpu::ImageView& target, int format, const gpu::Area& area, std::uint32_t mode) {
    const std::uint64_t first = std::uint64_t{area.width} * area.height * eye;
    const std::uint64_t layer = pictures.layerAddress() + first * sizeof(vec4);
    commands.push(Composite{
        .layer = layer,
        // A driver may load from this address whatever the mode.
        .depth = mode == kDepthAndCoverage ? pictures.depthAddress() + first * sizeof(float) : layer,
        .offset = {area.x, area.y},
        .size = {area.width, area.height},
        .mode = mode});
    commands.cover(
        device.kernel({spirv::compositeVertex, spirv::compositeFragment, format, mode != kDepthAndCoverage}),
        target, format, area);
}

} // namespace stipple::inline render
