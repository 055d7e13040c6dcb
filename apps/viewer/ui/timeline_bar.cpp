// The timeline bar has the controls of time, along the bottom of the picture.

#include "viewer/ui/desk.hpp"
#include "viewer/ui/widgets.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace stipple::viewer {
namespace {

enum class Symbol { play, pause, previous, next };

/// The font has none of these signs, so they are drawn.
bool symbolButton(const char* name, Symbol symbol) {
    const bool isClicked = ImGui::Button(name, {em(2), 0});
    const ImVec2 low = ImGui::GetItemRectMin();
    const ImVec2 high = ImGui::GetItemRectMax();
    const float radius = em(0.35F);
    const float way = symbol == Symbol::previous ? -1 : 1;
    const auto at = [&](float x, float y) {
        return ImVec2((low.x + high.x) / 2 + way * x * radius, (low.y + high.y) / 2 + way * y * radius);
    };
    ImDrawList& canvas = *ImGui::GetWindowDrawList();
    const ImU32 ink = ImGui::GetColorU32(ImGuiCol_Text);
    const auto bar = [&](float from, float to) {
        canvas.AddQuadFilled(at(from, -1), at(to, -1), at(to, 1), at(from, 1), ink);
    };
    if (symbol == Symbol::play) {
        canvas.AddTriangleFilled(at(-0.8F, -1.1F), at(1.1F, 0), at(-0.8F, 1.1F), ink);
    } else if (symbol == Symbol::pause) {
        bar(-0.9F, -0.3F);
        bar(0.3F, 0.9F);
    } else {
        canvas.AddTriangleFilled(at(-1, -1), at(0.5F, 0), at(-1, 1), ink);
        bar(0.6F, 1);
    }
    return isClicked;
}

/// Returns the least that any picture of the last frame has ahead of it.
double secondsAhead(const Session& session, double StreamingStats::* member) {
    const std::vector<FrameStats>& all = session.frames.latest().stats;
    const auto seconds = [member](const FrameStats& stats) { return stats.streaming.*member; };
    return all.empty() ? 0 : seconds(std::ranges::min(all, {}, seconds));
}

void drawTrack(Session& session, double duration) {
    Timeline& timeline = session.timeline;
    const float radius = em(0.45F);
    ImGui::InvisibleButton("Track", {std::max(ImGui::GetContentRegionAvail().x, 3 * radius), em(1.1F)});
    const float left = ImGui::GetItemRectMin().x + radius;
    const float width = ImGui::GetItemRectSize().x - 2 * radius;
    const float middle = std::round((ImGui::GetItemRectMin().y + ImGui::GetItemRectMax().y) / 2);
    timeline.isHeld = ImGui::IsItemActive();
    if (timeline.isHeld && ImGui::IsMousePosValid())
        timeline.seek(duration * (ImGui::GetIO().MousePos.x - left) / width);

    const double time = timeline.time();
    const double buffered =
        std::min(secondsAhead(session, &StreamingStats::bufferedSeconds), duration - time);
    const double detailed = std::min(secondsAhead(session, &StreamingStats::detailedSeconds), buffered);
    if (buffered > 0)
        tooltip(fmt::format("{:.1f} s ahead can be shown, and {:.1f} s in full detail", buffered, detailed));

    ImDrawList& canvas = *ImGui::GetWindowDrawList();
    const auto placeOf = [&](double seconds) {
        return left + width * static_cast<float>(duration > 0 ? std::clamp(seconds / duration, 0.0, 1.0) : 0);
    };
    const auto band = [&](double from, double to, ImColor color) {
        if (placeOf(to) > placeOf(from))
            canvas.AddRectFilled({placeOf(from), middle - em(0.2F)}, {placeOf(to), middle + em(0.2F)}, color,
                                 em(0.15F));
    };
    band(0, duration, ImGui::GetColorU32(ImGuiCol_FrameBg));
    band(0, time, ImGui::GetColorU32(ImGuiCol_SliderGrabActive));
    band(time, time + buffered, {98, 103, 120});
    band(time, time + detailed, {176, 181, 196});
    canvas.AddCircleFilled({placeOf(time), middle}, radius, ImGui::GetColorU32(ImGuiCol_Text));
}

void chooseSpeed(Timeline& timeline) {
    const auto nameOf = [](double speed) { return fmt::format("{}×", speed); };
    ImGui::SetNextItemWidth(em(4));
    if (!ImGui::BeginCombo("##Speed", nameOf(timeline.speed).c_str(), ImGuiComboFlags_NoArrowButton)) {
        tooltip("Speed ([ and ])");
        return;
    }
    for (const double speed : Timeline::kSpeeds)
        if (ImGui::Selectable(nameOf(speed).c_str(), speed == timeline.speed))
            timeline.speed = speed;
    ImGui::EndCombo();
}

/// Returns the time as seconds, or in a clip of a minute or more as minutes and seconds.
std::string clockText(double seconds, double duration) {
    const std::int64_t hundredths = std::llround(100 * seconds);
    return duration < 60
               ? fmt::format("{:.2f}", seconds)
               : fmt::format("{}:{:02}.{:02}", hundredths / 6000, hundredths / 100 % 60, hundredths % 100);
}

/// What has no room is left out, from the right.
void drawReadOut(const Session& session, double duration) {
    const Timeline& timeline = session.timeline;
    const bool isLate = std::ranges::any_of(
        session.frames.latest().stats, [](const FrameStats& stats) { return stats.streaming.lateClips > 0; });
    const auto add = [](const std::string& words, ImGuiCol color) {
        ImGui::SameLine();
        if (ImGui::CalcTextSize(words.c_str()).x <= ImGui::GetContentRegionAvail().x)
            ImGui::TextColored(ImGui::GetStyleColorVec4(color), "%s", words.c_str());
        else
            ImGui::Dummy({});
    };
    add(fmt::format("  {} / {}{}", clockText(timeline.time(), duration), clockText(duration, duration),
                    duration < 60 ? " s" : ""),
        ImGuiCol_Text);
    add(fmt::format("  frame {}", timeline.frame()), ImGuiCol_TextDisabled);
    if (isLate)
        add("  Waiting for data", ImGuiCol_CheckMark);
}

} // namespace

float drawTimeline(Desk& desk, float left, float bottom, float width) {
    Timeline& timeline = desk.session.timeline;
    const double duration = timeline.clip().value().duration;
    if (beginOverlay("Timeline", {left, bottom}, {0, 1}, std::max(width, em(4)),
                     ImGuiWindowFlags_NoBringToFrontOnFocus | ImGuiWindowFlags_NoScrollbar)) {
        drawTrack(desk.session, duration);
        if (symbolButton("##Previous", Symbol::previous))
            timeline.step(-1);
        tooltip("Previous frame (,)");
        ImGui::SameLine();
        if (symbolButton("##Play", timeline.isPlaying() ? Symbol::pause : Symbol::play))
            toggleClip(desk);
        tooltip("Play or pause (T or Space)");
        ImGui::SameLine();
        if (symbolButton("##Next", Symbol::next))
            timeline.step(1);
        tooltip("Next frame (.)");
        ImGui::SameLine();
        chooseSpeed(timeline);
        ImGui::SameLine();
        ImGui::Checkbox("Loop", &timeline.loops);
        drawReadOut(desk.session, duration);
    }
    const float height = ImGui::GetWindowHeight();
    ImGui::End();
    return height;
}

} // namespace stipple::viewer
