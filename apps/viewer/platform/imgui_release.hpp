#pragma once

// This holds all that differs between the releases of Dear ImGui, from 1.86 to 1.92.

#include "viewer/platform/window.hpp"

#include <imgui.h>

#include <span>

namespace stipple::viewer {

/// Gives the current context the desktop's clipboard, and prepares it for sendToImGui.
void connectImGui();

/// The input takes effect in the next frame. Of the keys, ImGui gets only those that edit text.
void sendToImGui(const Input& input);

void sendModifiersToImGui(bool hasControl, bool hasShift, bool hasAlt);

/// Returns what ImGui calls the texture at that place in Textures.
ImTextureID textureId(std::size_t place);

/// Returns the place in Textures of the texture that a call draws.
std::size_t texturePlaceOf(const ImDrawCmd& call);

std::span<ImDrawList* const> listsOf(const ImDrawData& frame);

} // namespace stipple::viewer
