#pragma once

#include "core/model.hpp"

#include <algorithm>

namespace stipple::inline formats {

/// Makes a material translucent that lets this share of the light through, from 0 to 1. Nothing is refracted
/// or reflected, so clear glass keeps a little opacity to be seen by.
inline void applyTransmission(Model::Material& material, float share) {
    constexpr float kOpacityOfClearGlass = 0.1F;
    if (!(share > 0))
        return;
    const float opacity = material.alpha == Model::Alpha::blend ? material.baseColor[3] : 1;
    material.baseColor[3] = opacity * (1 - (1 - kOpacityOfClearGlass) * std::min(share, 1.0F));
    material.alpha = Model::Alpha::blend;
}

} // namespace stipple::inline formats
