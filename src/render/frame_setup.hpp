#pragma once

#include "core/math.hpp"
#include "render/shared/frame.h"

#include <stipple/view.hpp>

#include <span>

// These functions put cameras and options into the form that the shaders read.

namespace stipple::inline render {

/// Throws unless these are one usable eye, or two that make a pair.
void checkEyes(std::span<const Eye> eyes, bool allowsPanorama = false);

void checkViewOptions(const ViewOptions& options);

std::vector<Camera> camerasOf(std::span<const Eye> eyes);

/// Returns the origin of all positions on the GPU.
glm::dvec3 midpointOf(std::span<const Eye> eyes);

void checkPixel(const Camera& camera, int x, int y);

/// Returns the point of the world at a depth behind the middle of a pixel.
Vec3 pointAt(const Camera& camera, int x, int y, double depth);

shader::Viewpoint describeCamera(const Camera& camera, const glm::dvec3& origin);

/// Fills in all that follows from the eyes and the options alone. Frame::occluders must be set first, if it
/// is known.
void describeView(shader::Frame& frame, std::span<const Eye> eyes, const ViewOptions& options);

} // namespace stipple::inline render
