// The Finish tab crops, cleans and measures, and offers the ways to save from the viewer.

#include "viewer/ui/desk.hpp"
#include "viewer/ui/widgets.hpp"

#include <fmt/ranges.h>
#include <glm/geometric.hpp>
#include <imgui_stdlib.h>

namespace stipple::viewer {
namespace {

void editCrop(Desk& desk) {
    Session& session = desk.session;
    if (bool hasBox = session.trimming().crop.box.has_value(); ImGui::Checkbox("Box", &hasBox))
        toggleCropBox(desk);
    ImGui::SameLine();
    if (bool hasSphere = session.trimming().crop.sphere.has_value(); ImGui::Checkbox("Sphere", &hasSphere))
        toggleCropSphere(desk);

    Trimming trimming = session.trimming();
    Crop& crop = trimming.crop;
    const double step = unitsPerPixel(session);
    if (std::optional<Bounds>& box = crop.box) {
        choose(row("The box"), crop.cutsBox, {"Keeps what is inside", "Cuts out what is inside"});
        drag(row("From", "Drag a number or a handle in the picture, or click to type"), box->min, step);
        drag(row("To"), box->max, step);
        for (std::size_t axis = 0; axis < 3; ++axis)
            box->max[axis] = std::max(box->max[axis], box->min[axis]);
    }
    if (std::optional<Sphere>& sphere = crop.sphere) {
        choose(row("The sphere"), crop.cutsSphere, {"Keeps what is inside", "Cuts out what is inside"});
        drag(row("Centre"), sphere->centre, step);
        drag(row("Radius"), {&sphere->radius, 1}, step);
        sphere->radius = std::max(sphere->radius, 0.0);
    }
    if (crop != session.trimming().crop)
        session.setTrimming(trimming);
    if (bool cleans = trimming.cleans; ImGui::Checkbox("Remove floaters", &cleans))
        toggleCleaning(desk);
    tooltip("They are shown in magenta, and left out of what is exported");
}

void editMeasurement(Desk& desk) {
    if (bool isOn = desk.isMeasuring; ImGui::Checkbox("Measure by clicking", &isOn))
        toggleMeasuring(desk);
    const std::vector<MeasuredPoint>& points = desk.session.measured;
    for (const MeasuredPoint& point : points) {
        for (const auto& [numbers, caption] : point.readings) {
            if (!caption.empty())
                ImGui::TextWrapped("%s", caption.c_str());
            if (numbers.empty())
                continue;
            ImGui::PushID(&numbers);
            if (selectable(numbers, false))
                ImGui::SetClipboardText(numbers.c_str());
            tooltip("Click to copy");
            ImGui::PopID();
        }
    }
    if (points.size() == 2)
        text(
            fmt::format("{:.5g} apart", glm::distance(toGlm(points[0].position), toGlm(points[1].position))));
}

void editDelivery(Desk& desk) {
    Session& session = desk.session;
    ImGui::Checkbox("Start from this view", &session.startsHere);
    if (Trimming trimming = session.trimming();
        ImGui::Checkbox("Turn an export upright", &trimming.standsUpright))
        session.setTrimming(trimming);
    if (session.timeline.clip()) {
        ImGui::Checkbox("Only this moment", &session.exportsMoment);
        tooltip(
            "Exports a still. A whole clip needs a .stipple, a .ply or a name such as frame_%04d.sog. A site "
            "always holds one moment.");
    }
    ImGui::InputText(row("Page title").c_str(), &session.pageTitle);
    ImGui::InputText(row("Page credit").c_str(), &session.pageCredit);
    if (ImGui::Button("Export"))
        askToExport(desk);
    ImGui::SameLine();
    if (ImGui::Button("Publish"))
        askToPublish(desk);
    if (session.lastCommandLine.empty())
        return;
    ImGui::SameLine();
    if (ImGui::Button("Copy the command"))
        ImGui::SetClipboardText(session.lastCommandLine.c_str());
    quietText(session.lastCommandLine);
}

template <typename Change>
void changeTrimming(Desk& desk, const Change& change) {
    Trimming trimming = desk.session.trimming();
    change(trimming);
    desk.session.setTrimming(trimming);
    desk.wantsFinishTab = true;
}

void askToDeliver(Desk& desk, const char* title, const char* ending, bool publishes) {
    desk.dialogs.ask(
        {title, desk.session.document.stem() + ending, true,
         [&desk, publishes](const std::string& output) { desk.session.deliver(output, publishes); }});
    desk.wantsFinishTab = true;
}

} // namespace

void toggleCropBox(Desk& desk) {
    changeTrimming(desk, [&](Trimming& trimming) {
        trimming.crop.box = trimming.crop.box ? std::nullopt : std::optional(desk.session.suggestedBox());
    });
}

void toggleCropSphere(Desk& desk) {
    const Bounds box = desk.session.suggestedBox();
    const Sphere sphere{toArray((toGlm(box.min) + toGlm(box.max)) / 2.0), 0.75 * (box.max[0] - box.min[0])};
    changeTrimming(desk, [&](Trimming& trimming) {
        trimming.crop.sphere = trimming.crop.sphere ? std::nullopt : std::optional(sphere);
    });
}

void toggleCleaning(Desk& desk) {
    changeTrimming(desk, [](Trimming& trimming) { trimming.cleans = !trimming.cleans; });
}

void toggleMeasuring(Desk& desk) {
    desk.isMeasuring = !desk.isMeasuring;
    desk.session.measured.clear();
    desk.wantsFinishTab = true;
}

void askToExport(Desk& desk) {
    askToDeliver(desk, "Export as .stipple, .ply, .spz, .sog, .glb or another format", "-edited.stipple",
                 false);
}

void askToPublish(Desk& desk) {
    askToDeliver(desk, "Publish a site in a folder", "-site", true);
}

void drawFinishTab(Desk& desk) {
    heading("Crop and clean");
    editCrop(desk);
    heading("Measure");
    editMeasurement(desk);
    heading("Deliver");
    editDelivery(desk);
}

} // namespace stipple::viewer
