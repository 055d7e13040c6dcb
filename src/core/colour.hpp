#pragma once

#include <stipple/splats.hpp>

// These functions bake changes of colour into splats. Colour is stored sRGB-encoded, and SH add to it in that
// encoding.

namespace stipple::inline core {

float linearFromSrgb(float encoded);
float srgbFromLinear(float linear);

/// Multiplies each channel by its gain in linear light, as drawing with an exposure does.
void bakeGain(Splats& splats, const Vec3& gain);

/// Re-encodes splats whose colours are linear light.
void encodeAsSrgb(Splats& splats);

} // namespace stipple::inline core
