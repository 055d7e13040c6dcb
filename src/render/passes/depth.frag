#version 460
// Hands the splats' depth to the application's depth buffer, where they hide most of what is behind them.

#include "depth_map.glsl"
#include "raster.glsl"

layout(push_constant) uniform Constants {
    DepthExport export;
};

void main() {
    uint index = indexOf(gl_FragCoord.xy, export.offset, export.size);
    if (export.layer.at[index].a < kLeastCoverage)
        discard;
    gl_FragDepth = storedDepthOf(export.map, export.depth.at[index]);
}
