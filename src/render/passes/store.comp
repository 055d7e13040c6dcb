#version 460
// Writes a finished picture to the application's storage image. Each thread takes one pixel.

#include "raster.glsl"

layout(local_size_x = kImageGroupSide, local_size_y = kImageGroupSide) in;
layout(binding = 0, rgba8) uniform writeonly image2D target;
layout(push_constant) uniform Constants {
    ImageStore store;
};

void main() {
    uvec2 pixel = gl_GlobalInvocationID.xy;
    if (all(lessThan(pixel, store.size)))
        imageStore(target, ivec2(pixel + store.offset),
                   unpackUnorm4x8(store.image.at[pixel.y * store.size.x + pixel.x]));
}
