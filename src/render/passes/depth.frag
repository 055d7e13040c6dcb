#version 460
// Hands the splats' depth to the application's depth buffer, where they hide most of what is behind them.

#include "raster.glsl"

layout(push_constant) uniform Constants {
    DepthExport export;
};

void main() {
    uint index = indexOf(gl_FragCoord.xy, export.offset, export.size);
    if (export.layer.at[index].a < 0.5)
        discard;
    float depth = export.depth.at[index];
    float mapped = (export.flags & kDepthOrthographic) != 0 ? depth : 1 / depth;
    gl_FragDepth = clamp(export.empty + (mapped - export.atEmpty) / export.slope, 0, 1);
}
