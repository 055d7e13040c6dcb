// What the passes that read or write images start with.

#extension GL_EXT_buffer_reference : require
#extension GL_EXT_buffer_reference_uvec2 : require

#include "render/shared/raster.h"
