#version 460
// Hands a pixel of the splats' pictures to the application's image.

#include "raster.glsl"
#include "srgb.glsl"

layout(push_constant) uniform Constants {
    Composite composite;
};
layout(location = 0) out vec4 result;

void main() {
    uint index = indexOf(gl_FragCoord.xy, composite.offset, composite.size);
    vec4 layer = composite.layer.at[index];
    if (composite.mode == kDepthAndCoverage)
        result = vec4(composite.depth.at[index], layer.a, 0, 1);
    else
        result = composite.mode == kToLinear    ? layerToLinear(layer)
                 : composite.mode == kToDisplay ? layerToSrgb(layer)
                                                : layer;
}
