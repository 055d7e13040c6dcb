// This file lays out the window.

#include "viewer/platform/imgui_release.hpp"
#include "viewer/platform/painter.hpp"
#include "viewer/ui/desk.hpp"
#include "viewer/ui/widgets.hpp"

#include <fmt/format.h>

#include <utility>

namespace stipple::viewer {
namespace {

/// Work that ends sooner than this is never shown.
constexpr double kUnseenSeconds = 0.2;

float margin() {
    return em(0.6F);
}

float belowMenus() {
    return ImGui::GetFrameHeight() + margin();
}

float panelWidth() {
    return em(21);
}

void drawPictures(Desk& desk) {
    const ImVec2 display = ImGui::GetIO().DisplaySize;
    ImDrawList& canvas = *ImGui::GetBackgroundDrawList();
    const std::size_t count = desk.session.frames.latest().pictures.size();
    canvas.AddRectFilled({}, display, ImColor(16, 17, 21));
    if (count == 0) {
        // A driver may take seconds to compile the shaders.
        const char* const words = "Drawing…";
        if (desk.session.isFramed() && !desk.session.frames.isAtRest())
            canvas.AddText(
                {std::floor((display.x - ImGui::CalcTextSize(words).x) / 2), std::floor(display.y / 2)},
                ImGui::GetColorU32(ImGuiCol_TextDisabled), words);
        return;
    }
    const float width = std::floor(static_cast<float>(desk.pictureArea().width) / static_cast<float>(count));
    const bool marksActive = desk.showsPanels && desk.session.panes.layout() == Layout::split;
    for (std::size_t picture = 0; picture < count; ++picture) {
        const float left = width * static_cast<float>(picture);
        canvas.AddImage(textureId(kFirstPictureTexture + picture), {left, 0}, {left + width, display.y});
        if (marksActive && picture == desk.session.panes.activeIndex()) {
            // Releases of ImGui disagree on the order of AddRect's parameters.
            const ImVec2 first{left + 1.5F, ImGui::GetFrameHeight() + 1.5F};
            const ImVec2 last{left + width - 1.5F, display.y - 1.5F};
            canvas.AddQuad(first, {last.x, first.y}, last, {first.x, last.y},
                           ImGui::GetColorU32(ImGuiCol_SliderGrab), 2);
        }
    }
}

std::string statusOf(const Desk& desk) {
    const Session& session = desk.session;
    if (session.frames.latest().stats.empty())
        return "";
    std::uint64_t pending = 0;
    for (const FrameStats& stats : session.frames.latest().stats)
        pending += stats.streaming.pendingBytes;
    const char* const mode = desk.isMeasuring ? "Measuring: click two points"
                             : desk.isFlying  ? "Flying: drag to look, double-click to orbit"
                                              : "Drag to orbit, W A S D to fly";
    return pending > 0 && !session.frames.latest().isSettled
               ? fmt::format("Streaming, {} to come   ·   {}", shortBytes(static_cast<double>(pending)), mode)
               : mode;
}

void drawMenuBar(Desk& desk) {
    if (!ImGui::BeginMainMenuBar())
        return;
    drawMenus(desk);
    const std::string status = statusOf(desk);
    const float start = ImGui::GetWindowWidth() - ImGui::CalcTextSize(status.c_str()).x - em(1);
    if (start > ImGui::GetCursorPosX()) {
        ImGui::SetCursorPosX(start);
        ImGui::TextDisabled("%s", status.c_str());
    }
    ImGui::EndMainMenuBar();
}

/// The tabs' names would be cut short with the usual padding.
bool tightly(const std::function<bool()>& begin) {
    ImGui::PushStyleVar(ImGuiStyleVar_FramePadding, {em(0.35F), ImGui::GetStyle().FramePadding.y});
    const bool isOpen = begin();
    ImGui::PopStyleVar();
    return isOpen;
}

void drawPanel(Desk& desk, float reserved) {
    const ImVec2 corner{ImGui::GetIO().DisplaySize.x - margin(), belowMenus()};
    if (beginOverlay("Panel", corner, {1, 0}, panelWidth(), ImGuiWindowFlags_NoBringToFrontOnFocus,
                     reserved) &&
        tightly([] { return ImGui::BeginTabBar("Tabs"); })) {
        for (const auto& [name, draw] : {std::pair{"Scene", &drawSceneTab},
                                         {"Detail", &drawDetailTab},
                                         {"Camera", &drawCameraTab},
                                         {"Finish", &drawFinishTab},
                                         {"Debug", &drawDebugTab}}) {
            const bool isWanted = draw == &drawFinishTab && std::exchange(desk.wantsFinishTab, false);
            if (tightly([&, label = name] {
                    return ImGui::BeginTabItem(label, nullptr, isWanted ? ImGuiTabItemFlags_SetSelected : 0);
                })) {
                draw(desk);
                ImGui::EndTabItem();
            }
        }
        ImGui::EndTabBar();
        if (desk.showsPlots) {
            ImGui::Separator();
            drawPlots(desk.session);
        }
    }
    ImGui::End();
}

void drawWelcome(Desk& desk) {
    const ImVec2 display = ImGui::GetIO().DisplaySize;
    if (beginOverlay("Welcome", {display.x / 2, display.y / 2}, {0.5F, 0.5F}, em(24),
                     ImGuiWindowFlags_NoBringToFrontOnFocus)) {
        text("Drop a file here, or paste a URL with Ctrl+V.");
        quietText(".stipple, PLY, SPZ, SOG, Streamed SOG, .untoldgs, .splat, .splatv, .ksplat, .rad, glTF, "
                  ".untold, scene files and folders of numbered frames");
        ImGui::Spacing();
        if (ImGui::Button("Open", {em(6), 0}))
            askToOpen(desk);
    }
    ImGui::End();
}

void drawTask(Tasks::Task& task, Session& session) {
    text(task.label);
    const double percent = std::floor(100 * task.fraction);
    const std::string caption = task.isCancelled ? "Cancelling"
                                : percent > 0    ? fmt::format("{}%", percent)
                                                 : fmt::format("{:.0f} s", now() - task.started);
    ImGui::ProgressBar(static_cast<float>(percent / 100), {-em(5.5F), 0}, caption.c_str());
    ImGui::SameLine();
    if (!ImGui::Button("Cancel", {-FLT_MIN, 0}))
        return;
    if (task.kind == Tasks::Kind::saving)
        task.isCancelled = true;
    else
        session.cancelLoading();
}

void drawNotice(const Notice& notice, Notices& notices) {
    const ImColor colors[] = {{232, 233, 237}, {255, 208, 110}, {255, 140, 130}};
    ImGui::PushStyleColor(ImGuiCol_Text, colors[static_cast<int>(notice.kind)].Value);
    text(notice.text);
    ImGui::PopStyleColor();
    if (notice.kind != Notice::Kind::error)
        return;
    if (ImGui::Button("Dismiss"))
        notices.dismiss(notice.topic);
    ImGui::SameLine();
    if (ImGui::Button("Copy"))
        ImGui::SetClipboardText(notice.text.c_str());
}

float widthOf(const Notice& notice) {
    const float needed =
        ImGui::CalcTextSize(notice.text.c_str()).x + 2 * ImGui::GetStyle().WindowPadding.x + 1;
    return notice.kind == Notice::Kind::error ? em(26) : std::min(needed, em(26));
}

/// Draws progress and messages, one below another. They show without the panels too.
void drawCards(Session& session) {
    ImVec2 corner{margin(), belowMenus()};
    int count = 0;
    const auto card = [&](float width, const auto& draw) {
        if (beginOverlay(fmt::format("Card {}", count++).c_str(), corner, {0, 0},
                         std::min(width, ImGui::GetIO().DisplaySize.x - 2 * margin())))
            draw();
        corner.y += ImGui::GetWindowHeight() + margin();
        ImGui::End();
    };
    for (Tasks::Task& task : session.tasks().running())
        if (!task.isAbandoned && now() - task.started > kUnseenSeconds)
            card(em(26), [&] { drawTask(task, session); });
    for (const Notice& notice : session.notices.current())
        card(widthOf(notice), [&] { drawNotice(notice, session.notices); });
}

} // namespace

bool Desk::arePanelsBeside() const {
    return showsPanels && ImGui::GetIO().DisplaySize.x > 2 * panelWidth();
}

Size Desk::pictureArea() const {
    const ImVec2 display = ImGui::GetIO().DisplaySize;
    return {static_cast<int>(display.x - (arePanelsBeside() ? panelWidth() + 2 * margin() : 0)),
            static_cast<int>(display.y)};
}

void runInterface(Desk& desk, double seconds) {
    Session& session = desk.session;
    // In a room, turning around a point would swing the camera through a wall.
    if (!std::exchange(desk.wasFramed, session.isFramed()) && session.isFramed())
        desk.isFlying = session.kind() == SubjectKind::interior;
    desk.selectedItem = session.takeAddedItem().value_or(desk.selectedItem);
    steerCamera(desk, seconds);
    runShortcuts(desk);

    drawPictures(desk);
    drawGizmos(desk);
    if (desk.showsPanels)
        drawMenuBar(desk);
    session.timeline.isHeld = false;
    float timelineHeight = 0;
    if (desk.showsPanels && session.timeline.clip())
        timelineHeight = margin() + drawTimeline(desk, margin(), ImGui::GetIO().DisplaySize.y - margin(),
                                                 static_cast<float>(desk.pictureArea().width) - 2 * margin());
    if (!session.isInUse())
        drawWelcome(desk);
    else if (desk.showsPanels && session.isFramed())
        drawPanel(desk, desk.arePanelsBeside() ? 0 : timelineHeight);
    drawCards(session);
    if (desk.showsHelp)
        drawHelp(desk);
    desk.dialogs.draw(desk.keyboard);
    if (!ImGui::IsAnyItemActive() && !desk.heldHandle)
        session.endEdit();
}

} // namespace stipple::viewer
