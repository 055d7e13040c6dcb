#include "scene/asset.hpp"

namespace stipple {

Bounds Asset::State::bounds() const {
    return Transform{.translation = gpu->facts().origin}.apply(gpu->facts().bounds);
}

Georeference Asset::State::georeference() const {
    const Georeference& stated = gpu->facts().georeference;
    return {stated.place, crs.empty() ? stated.crs : crs};
}

Georeference Asset::georeference() const {
    return state_->georeference();
}

std::uint64_t Asset::splatCount() const {
    return state_->gpu->facts().count;
}

Bounds Asset::bounds() const {
    return state_->bounds();
}

bool Asset::isCooked() const {
    return state_->gpu->facts().isCooked;
}

bool Asset::isStreamed() const {
    const GpuAsset& asset = *state_->gpu;
    const bool isLinked = asset.root() && asset.root()->nodes.front().isLinked;
    return (isLinked ? std::static_pointer_cast<const GpuAsset>(asset.root()->link(0))->kind()
                     : asset.kind()) != GpuAsset::Kind::resident;
}

std::optional<Clip> Asset::clip() const {
    return state_->gpu->facts().clip;
}

std::uint64_t Asset::gpuBytes() const {
    return state_->gpu->bytesHeld();
}

std::uint64_t Asset::failedParts() const {
    return state_->gpu->failedParts();
}

} // namespace stipple
