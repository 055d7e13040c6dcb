#version 460
// A cube from 36 vertex numbers, with a shade for each axis.

layout(push_constant) uniform Box {
    mat4 toClip;
    vec4 color;
};
layout(location = 0) out vec4 shaded;

void main() {
    const vec2 kCorners[] =
        vec2[](vec2(-1, -1), vec2(1, -1), vec2(1, 1), vec2(-1, -1), vec2(1, 1), vec2(-1, 1));
    int face = gl_VertexIndex / 6;
    vec3 corner = vec3(face < 3 ? -1 : 1, kCorners[gl_VertexIndex % 6]);
    int axis = face % 3;
    gl_Position = toClip * vec4(axis == 0 ? corner : axis == 1 ? corner.zxy : corner.yzx, 1);
    shaded = vec4(color.rgb * vec3(0.5, 1, 0.7)[axis], color.a);
}
