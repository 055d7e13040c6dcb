// The passes that read or write images share these declarations.

#extension GL_EXT_buffer_reference : require
#extension GL_EXT_buffer_reference_uvec2 : require

#include "render/shared/raster.h"

// Returns where a fragment's pixel is in a picture's buffers. The helpers that fill up a quad at the edge lie
// outside the picture, and yet carry out loads.
uint indexOf(vec2 coordinates, uvec2 offset, uvec2 size) {
    uvec2 pixel = min(uvec2(coordinates) - offset, size - 1);
    return pixel.y * size.x + pixel.x;
}
