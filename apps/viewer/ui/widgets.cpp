#include "viewer/ui/widgets.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <vector>

namespace stipple::viewer {

float em(float count) {
    return std::round(count * ImGui::GetFontSize());
}

void text(const std::string& words) {
    ImGui::PushTextWrapPos();
    ImGui::TextUnformatted(words.c_str());
    ImGui::PopTextWrapPos();
}

void quietText(const std::string& words) {
    ImGui::PushStyleColor(ImGuiCol_Text, ImGui::GetStyleColorVec4(ImGuiCol_TextDisabled));
    text(words);
    ImGui::PopStyleColor();
}

void tooltip(const std::string& words) {
    if (!ImGui::IsItemHovered(ImGuiHoveredFlags_AllowWhenDisabled) || ImGui::IsAnyItemActive())
        return;
    ImGui::BeginTooltip();
    ImGui::PushTextWrapPos(em(22));
    ImGui::TextUnformatted(words.c_str());
    ImGui::PopTextWrapPos();
    ImGui::EndTooltip();
}

void heading(const char* words) {
    ImGui::Spacing();
    ImGui::TextColored(ImGui::GetStyleColorVec4(ImGuiCol_CheckMark), "%s", words);
    ImGui::Separator();
}

bool selectable(const std::string& words, bool isSelected, ImGuiSelectableFlags flags) {
    const bool isClicked = ImGui::Selectable("##row", isSelected, flags);
    const ImVec2 corner = ImGui::GetItemRectMin();
    const ImVec2 margin = ImGui::GetStyle().ItemSpacing;
    ImGui::GetWindowDrawList()->AddText({corner.x + margin.x / 2, corner.y + margin.y / 2},
                                        ImGui::GetColorU32(ImGuiCol_Text), words.c_str());
    return isClicked;
}

std::string row(const char* name, const char* help) {
    ImGui::AlignTextToFramePadding();
    ImGui::TextUnformatted(name);
    if (help)
        tooltip(help);
    ImGui::SameLine(em(7));
    ImGui::SetNextItemWidth(-FLT_MIN);
    return std::string("##") + name;
}

bool drag(const std::string& label, std::span<double> values, double step, const char* format) {
    std::vector<double> edited(values.begin(), values.end());
    if (!ImGui::DragScalarN(label.c_str(), ImGuiDataType_Double, edited.data(),
                            static_cast<int>(edited.size()), static_cast<float>(step), nullptr, nullptr,
                            format, ImGuiSliderFlags_NoRoundToFormat) ||
        !std::ranges::all_of(edited, [](double value) { return std::isfinite(value); }))
        return false;
    std::ranges::copy(edited, values.begin());
    return true;
}

bool beginOverlay(const char* name, ImVec2 position, ImVec2 anchor, float width, ImGuiWindowFlags flags,
                  float reserved) {
    const ImVec2 display = ImGui::GetIO().DisplaySize;
    width = std::min(width, display.x);
    const float room = anchor.y == 0 ? display.y - position.y - em(0.6F) - reserved : display.y;
    ImGui::SetNextWindowPos(position, ImGuiCond_Always, anchor);
    ImGui::SetNextWindowSizeConstraints({width, 0}, {width, std::max(room, 1.0F)});
    return ImGui::Begin(name, nullptr,
                        flags | ImGuiWindowFlags_NoTitleBar | ImGuiWindowFlags_NoMove |
                            ImGuiWindowFlags_AlwaysAutoResize | ImGuiWindowFlags_NoFocusOnAppearing);
}

std::string shortCount(double count) {
    if (count < 999.5)
        return fmt::format("{:.0f}", count);
    return count < 999'500 ? fmt::format("{:.3g}k", count / 1e3)
                           : fmt::format("{:.4g}M", std::round(count / 1e4) / 100);
}

std::string shortBytes(double bytes) {
    constexpr double kKibi = 1024;
    if (bytes < kKibi * kKibi)
        return fmt::format("{:.0f} KiB", bytes / kKibi);
    const double mebi = bytes / (kKibi * kKibi);
    return mebi < kKibi ? fmt::format("{:.1f} MiB", mebi) : fmt::format("{:.2f} GiB", mebi / kKibi);
}

} // namespace stipple::viewer
