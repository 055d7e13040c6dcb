#pragma once

#include <imgui.h>

#include <array>
#include <cstdint>
#include <span>
#include <string>

// Names of files and entities go through these and never into ImGui's labels or formats, where `##` and `%`
// mean something.

namespace stipple::viewer {

/// Returns `count` heights of the font, in pixels. All sizes are given so, and follow the display's scale.
float em(float count);

void text(const std::string& words);
void quietText(const std::string& words);

/// Gives the last item a tooltip.
void tooltip(const std::string& words);

void heading(const char* words);

/// Draws a row of a list. The caller gives each row an ID.
bool selectable(const std::string& words, bool isSelected, ImGuiSelectableFlags flags = 0);

/// Starts a row with its name, and returns the label to give the control that fills the rest.
std::string row(const char* name, const char* help = nullptr);

/// The options are in the order of the enumeration.
template <typename Enum>
bool choose(const std::string& label, Enum& value, std::initializer_list<const char*> options) {
    int index = static_cast<int>(value);
    const bool hasChanged =
        ImGui::Combo(label.c_str(), &index, options.begin(), static_cast<int>(options.size()));
    value = static_cast<Enum>(index);
    return hasChanged;
}

/// Draws numbers that are dragged by `step` a pixel, or clicked and typed. They stay finite.
bool drag(const std::string& label, std::span<double> values, double step, const char* format = "%.5g");

/// Places the next window so that the point `anchor` of it, in shares of its size, is at `position`. One that
/// hangs from its top leaves `reserved` pixels free at the bottom of the display.
bool beginOverlay(const char* name, ImVec2 position, ImVec2 anchor, float width, ImGuiWindowFlags flags = 0,
                  float reserved = 0);

/// These two give text such as "1.25M" and "1.2 GiB".
std::string shortCount(double count);
std::string shortBytes(double bytes);

} // namespace stipple::viewer
