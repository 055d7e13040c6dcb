#version 460
// Takes Dear ImGui's vertices from pixels to clip space.

layout(push_constant) uniform Constants {
    vec2 targetSize;
};

layout(location = 0) in vec2 position;
layout(location = 1) in vec2 uv;
layout(location = 2) in vec4 color;

layout(location = 0) out vec2 fragmentUv;
layout(location = 1) out vec4 fragmentColor;

void main() {
    fragmentUv = uv;
    fragmentColor = color;
    gl_Position = vec4(2 * position / targetSize - 1, 0, 1);
}
