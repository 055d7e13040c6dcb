#version 460
// Turns a depth buffer into depths along the camera's axis. Each thread takes one pixel.

#include "depth_map.glsl"
#include "raster.glsl"

layout(local_size_x = kImageGroupSide, local_size_y = kImageGroupSide) in;
layout(binding = 0) uniform sampler2D depthBuffer;
layout(push_constant) uniform Constants {
    DepthImport import;
};

void main() {
    uvec2 pixel = gl_GlobalInvocationID.xy;
    if (any(greaterThanEqual(pixel, import.size)))
        return;
    uint index = pixel.y * import.size.x + pixel.x;
    float depth = depthStoredAs(import.map, texelFetch(depthBuffer, ivec2(pixel + import.offset), 0).r);
    if (import.keepsNearer != 0) {
        float given = import.occluders.at[index];
        depth = given > 0 && (depth == 0 || given < depth) ? given : depth;
    }
    import.occluders.at[index] = depth;
}
