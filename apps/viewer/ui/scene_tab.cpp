// The Scene tab shows the list of entities, and the one that is being edited.

#include "cli/console.hpp"
#include "viewer/ui/desk.hpp"
#include "viewer/ui/widgets.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

namespace stipple::viewer {
namespace {

constexpr std::size_t kRowsShown = 7;
constexpr double kDegreesPerPixel = 0.25;
constexpr double kScalePerPixel = 0.004;
constexpr double kLeastScale = 1e-9;
constexpr double kClipSharePerPixel = 0.002;
constexpr double kRatePerPixel = 0.01;
constexpr double kMostRate = 1000;

void drawList(Desk& desk) {
    std::vector<Item>& items = desk.session.document.items;
    const auto shown = static_cast<float>(std::clamp<std::size_t>(items.size(), 1, kRowsShown));
    ImGui::BeginChild("Items", {0, shown * ImGui::GetFrameHeightWithSpacing()});
    ImGuiListClipper rows;
    for (rows.Begin(static_cast<int>(items.size())); rows.Step();) {
        for (int index = rows.DisplayStart; index < rows.DisplayEnd; ++index) {
            Item& item = items[index];
            ImGui::PushID(index);
            if (ImGui::Checkbox("##visible", &item.isVisible))
                desk.session.apply(item);
            tooltip("Show or hide");
            ImGui::SameLine();
            if (selectable(item.label(), index == static_cast<int>(desk.selectedItem)))
                desk.selectedItem = index;
            ImGui::PopID();
        }
    }
    ImGui::EndChild();
}

std::string contentsOf(const Item& item) {
    std::uint64_t splats = 0;
    std::uint64_t triangles = 0;
    for (const Piece& piece : item.pieces) {
        splats += piece.splats;
        triangles += piece.triangles;
    }
    if (!item.isLoaded || splats + triangles == 0)
        return item.listed.streaming ? "Loaded while the camera is near" : "Not loaded";
    return triangles > 0 ? cli::withCommas(triangles) + " triangles" : cli::withCommas(splats) + " splats";
}

bool editScale(Vec3& scale, bool& isEven) {
    Vec3 edited = scale;
    const std::string label = row("Scale");
    ImGui::SetNextItemWidth(-ImGui::GetFrameHeightWithSpacing());
    const bool isDragged =
        drag(label, std::span(edited).first(isEven ? 1 : 3), kScalePerPixel * std::abs(scale[0]), "%.4g");
    ImGui::SameLine();
    ImGui::Checkbox("##even", &isEven);
    tooltip("Scale all axes together");
    if (isEven)
        edited = toArray(toGlm(scale) * (edited[0] / scale[0]));
    if (!isDragged ||
        std::ranges::any_of(edited, [](double factor) { return std::abs(factor) < kLeastScale; }))
        return false;
    scale = edited;
    return true;
}

bool editListing(Desk& desk, Item& item) {
    bool isEdited = false;
    if (std::optional<Placing>& placing = item.placing) {
        isEdited |= drag(row("Position", "Drag a number, or click it to type"), placing->translation,
                         unitsPerPixel(desk.session));
        isEdited |= drag(row("Rotation", "Degrees about x, then y, then z"), placing->degrees,
                         kDegreesPerPixel, "%.4g");
        isEdited |= editScale(placing->scale, desk.scalesEvenly);
        if (isEdited)
            item.listed.transform = placing->toTransform();
    } else {
        quietText("Its transform shears, and cannot be edited here.");
    }
    const bool hasSplats =
        !item.listed.splat.empty() ||
        std::ranges::any_of(item.pieces, [](const Piece& piece) { return piece.link.has_value(); });
    if (hasSplats) {
        isEdited |= ImGui::SliderFloat(row("Exposure").c_str(), &item.listed.exposureOffsetEv, -5, 5,
                                       "%+.2f EV", ImGuiSliderFlags_AlwaysClamp);
        isEdited |= ImGui::SliderFloat(row("Opacity").c_str(), &item.listed.opacityScale, 0, 1, "%.2f",
                                       ImGuiSliderFlags_AlwaysClamp);
    }
    return isEdited;
}

bool editClock(EntityClock& clock, const Clip& clip) {
    heading("Clock");
    quietText(fmt::format("{:.4g} s, at {:.4g} frames a second", clip.duration, clip.frameRate));
    EntityClock edited = clock;
    drag(row("Offset", "The moment of its clip that it shows at the timeline's start"), {&edited.offset, 1},
         clip.duration * kClipSharePerPixel, "%.4g s");
    drag(row("Rate", "How fast its clip plays. Below 0 it plays backwards"), {&edited.rate, 1}, kRatePerPixel,
         "%.3g×");
    ImGui::Checkbox(row("Loop", "Otherwise its first and last moments stand still").c_str(), &edited.loops);
    if (edited == clock)
        return false;
    edited.offset = std::clamp(edited.offset, -kMaxClipSeconds, kMaxClipSeconds);
    // A rate that is dragged through 0 would otherwise make a timeline of absurd length.
    edited.rate = std::round(std::clamp(edited.rate, -kMostRate, kMostRate) * kMostRate) / kMostRate;
    return std::exchange(clock, edited) != edited;
}

void editTwin(Session& session, Item& item, Piece& piece) {
    heading("Twin");
    quietText(nameOf(piece.link->payload));
    if (choose(row("Show"), piece.shows, {"By distance", "Mesh", "Splats", "Both"}))
        session.apply(item);

    Alignment alignment = *piece.link->alignment;
    drag(row("Offset", "Of the splats from the mesh"), alignment.translation, unitsPerPixel(session));
    drag(row("Yaw"), {&alignment.yawDegrees, 1}, kDegreesPerPixel, "%.4g°");
    drag(row("Scale"), {&alignment.scale, 1}, kScalePerPixel * alignment.scale, "%.4g");
    if (alignment != piece.link->alignment && alignment.scale >= kLeastScale)
        session.align(item, piece, alignment);

    if (!piece.linkId)
        return;
    ImGui::BeginDisabled(!piece.isAlignmentUnsaved);
    if (ImGui::Button("Write the alignment to the .untold", {-FLT_MIN, 0}))
        session.saveAlignment(item, piece);
    ImGui::EndDisabled();
}

void editItem(Desk& desk, Item& item) {
    Session& session = desk.session;
    ImGui::Separator();
    quietText(contentsOf(item));
    if (editListing(desk, item)) {
        session.document.isEdited = true;
        session.apply(item);
    }
    if (ImGui::Button("Frame"))
        session.frameItem(item);
    ImGui::SameLine();
    const bool isRemoved = ImGui::Button("Remove");
    if (const std::optional<Clip> clip = item.clip(); clip && editClock(item.listed.clock, *clip)) {
        session.document.isEdited = true;
        session.apply(item);
    }
    for (Piece& piece : item.pieces) {
        ImGui::PushID(&piece);
        if (piece.link)
            editTwin(session, item, piece);
        ImGui::PopID();
    }
    if (isRemoved)
        session.remove(desk.selectedItem);
}

} // namespace

double unitsPerPixel(Session& session) {
    const Pose& pose = session.panes.active().navigator.pose();
    return 2 * pose.slope * pose.distance / ImGui::GetIO().DisplaySize.y;
}

void drawSceneTab(Desk& desk) {
    drawList(desk);
    if (std::vector<Item>& items = desk.session.document.items; !items.empty()) {
        desk.selectedItem = std::min(desk.selectedItem, items.size() - 1);
        ImGui::PushID(static_cast<int>(desk.selectedItem));
        editItem(desk, items[desk.selectedItem]);
        ImGui::PopID();
    }
    ImGui::Separator();
    if (ImGui::Button("Add a file"))
        askToAdd(desk);
    ImGui::SameLine();
    if (ImGui::Button("Save the scene"))
        askToSaveScene(desk);
}

} // namespace stipple::viewer
