#version 460
// Places a mesh's vertices, or those of its shell. Depth is reversed, and under perspective has no far end.

#include "mesh.glsl"

layout(location = 0) out Surface surface;

void main() {
    vec4 positionU = draw.vertices.at[gl_VertexIndex].positionU;
    vec4 normalV = draw.vertices.at[gl_VertexIndex].normalV;
    mat3x4 rows = mat3x4(draw.toCameraX, draw.toCameraY, draw.toCameraZ);
    vec3 point = vec4(positionU.xyz, 1) * rows;

    // The cofactors turn normals under any scale. A mirror would turn them inward.
    mat3 cofactors = mat3(cross(rows[1].xyz, rows[2].xyz), cross(rows[2].xyz, rows[0].xyz),
                          cross(rows[0].xyz, rows[1].xyz));
    vec3 normal = normalV.xyz * cofactors * sign(dot(rows[0].xyz, cofactors[0]));
    normal *= inversesqrt(max(dot(normal, normal), 1e-37));

    bool isOrthographic = hasFlag(kMeshOrthographic);
    if (hasFlag(kShell)) {
        // The surface sinks by the margin along its normal, but its vertices slide along their rays to get
        // there. So the outline stays, and no side of a thin part comes out through another.
        const float kLeastCosine = 0.05;
        vec3 ray = isOrthographic ? vec3(0, 0, 1) : point * inversesqrt(max(dot(point, point), 1e-37));
        point += draw.amount / max(abs(dot(normal, ray)), kLeastCosine) * ray;
    }

    surface = Surface(normal, point.z, vec2(positionU.w, normalV.w),
                      unpackUnorm4x8(draw.colors.at[gl_VertexIndex]));
    float w = isOrthographic ? 1 : point.z;
    float z = isOrthographic ? (draw.farPlane - point.z) / (draw.farPlane - draw.nearPlane) : draw.nearPlane;
    gl_Position = vec4(point.xy * draw.lens.xy + w * draw.lens.zw, z, w);
}
