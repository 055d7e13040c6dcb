// This file declares the push constants of the passes that read or write images.

#ifndef STIPPLE_RENDER_SHARED_RASTER_H
#define STIPPLE_RENDER_SHARED_RASTER_H

#include "render/shared/pool.h"

// The header above opens and closes the same namespace and macros, and so comes first.
#include "render/shared/begin.h"

struct MeshVertex {
    vec4 positionU;
    vec4 normalV;
};
CHECK_SIZE(MeshVertex, 32);
CONST_ARRAY(MeshVertices, MeshVertex, 16);
CONST_ARRAY(VertexColors, uint, 4);

/// A material is its base colour; then its emission, and the alpha below which it is cut out.
CONST_ARRAY(MeshMaterial, vec4, 16);

CONST_ARRAY(GivenDepths, float, 4);
CONST_ARRAY(GivenColors, vec4, 16);

const uint kMeshOrthographic = 1 << 0;
const uint kDoubleSided = 1 << 1;
const uint kUnlit = 1 << 2;
const uint kTranslucent = 1 << 3;
const uint kFadeIn = 1 << 4;
const uint kFadeOut = 1 << 5;
const uint kShell = 1 << 6;
const uint kPaintNumber = 1 << 7; // Its colour is its number, ten bits to a channel.

/// A MeshDraw draws one primitive at one place, for one eye.
struct MeshDraw {
    vec4 toCameraX; // Rows of the map from the vertices.
    vec4 toCameraY;
    vec4 toCameraZ;
    vec4 lens; // fx, fy, cx and cy map the picture onto -1 to 1.
    MeshVertices vertices;
    VertexColors colors;
    MeshMaterial material;
    GivenDepths occluders; // The application gives these depths, or the address is 0.
    float nearPlane;
    float farPlane; // Only an orthographic camera has a far plane.
    float amount;   // The fade's progress, or the shell's shrink.
    uint flags;
    uvec2 size;
    uint number;
};

const uint kImageGroupSide = 16;

struct DepthImport {
    vec4 map; // See passes/depth_map.glsl.
    Floats occluders;
    uvec2 size;
    uvec2 offset;
    uint keepsNearer;
};

struct ImageStore {
    Words image;
    uvec2 offset;
    uvec2 size;
};

const uint kAsItIs = 0;
const uint kToLinear = 1;
const uint kToDisplay = 2;
const uint kDepthAndCoverage = 3;

struct Composite {
    GivenColors layer;
    GivenDepths depth;
    uvec2 offset;
    uvec2 size;
    uint mode;
};

struct DepthExport {
    vec4 map;
    GivenColors layer;
    GivenDepths depth;
    uvec2 offset;
    uvec2 size;
};

#include "render/shared/end.h"

#endif
