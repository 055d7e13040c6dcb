// Both stages of the mesh pass share these declarations.

#include "raster.glsl"

layout(push_constant) uniform Constants {
    MeshDraw draw;
};

bool hasFlag(uint flag) {
    return (draw.flags & flag) != 0;
}

// Positions and normals are in the camera's frame.
struct Surface {
    vec3 normal;
    float depth;
    vec2 uv;
    vec4 color;
};
