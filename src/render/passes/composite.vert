#version 460
// Draws one triangle over the whole viewport.

void main() {
    gl_Position = vec4(4 * vec2(gl_VertexIndex & 1, gl_VertexIndex >> 1) - 1, 0, 1);
}
