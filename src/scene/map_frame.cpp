#include "scene/map_frame.hpp"

#include "core/math.hpp"
#include "formats/geo/reprojection.hpp"

#include <algorithm>

namespace stipple::inline scene {

Transform MapFrame::placementOf(const Asset::State& asset) {
    if (asset.georeference().empty())
        return {};
    const Bounds box = asset.bounds();
    const Vec3 centre =
        box.empty() ? asset.gpu->facts().origin : toArray((toGlm(box.min) + toGlm(box.max)) / 2.0);
    if (anchors_.empty()) {
        frame_ = asset.georeference();
        centre_ = centre;
    }
    return placementIn(frame_, asset.georeference(), centre);
}

Georeference MapFrame::georeference(const Registry& registry) const {
    const bool isAnchored = std::ranges::any_of(anchors_, [&](const auto& anchor) {
        const EntityOptions& options = registry.member(anchor.first).options;
        return options.transform * options.splatToEntity == anchor.second;
    });
    return isAnchored ? frame_ : Georeference{};
}

std::optional<Vec3> MapFrame::sky(const Registry& registry) const {
    return skyOf(georeference(registry), centre_);
}

} // namespace stipple::inline scene
