// This file turns the pointer and the keys into moves of the camera.

#include "viewer/platform/window.hpp"
#include "viewer/ui/desk.hpp"

#include <imgui.h>

#include <algorithm>

namespace stipple::viewer {
namespace {

constexpr double kHurry = 4;
constexpr double kFlightSecondsPerWheelStep = 0.25;

void steerByKeys(Desk& desk, double seconds) {
    const ImGuiIO& io = ImGui::GetIO();
    const auto axis = [&](std::initializer_list<int> less, std::initializer_list<int> more) -> double {
        const auto wasHeld = [&](int key) { return desk.keyboard.wasHeld(key); };
        return std::ranges::any_of(more, wasHeld) - std::ranges::any_of(less, wasHeld);
    };
    const glm::dvec3 way{axis({placeOf('A'), GLFW_KEY_LEFT}, {placeOf('D'), GLFW_KEY_RIGHT}),
                         axis({placeOf('Q')}, {placeOf('E')}),
                         axis({placeOf('S'), GLFW_KEY_DOWN}, {placeOf('W'), GLFW_KEY_UP})};
    // The S of Ctrl+S may be let go after the Ctrl.
    desk.areKeysTaken = way != glm::dvec3(0) &&
                        (desk.areKeysTaken || io.KeyCtrl || io.WantTextInput || desk.dialogs.isOpen());
    if (way == glm::dvec3(0) || desk.areKeysTaken)
        return;
    const double pace = desk.flightSpeed * (io.KeyShift ? kHurry : 1) / (io.KeyAlt ? kHurry : 1);
    desk.isFlying = true;
    desk.session.stop();
    desk.session.panes.active().navigator.fly(way * pace * seconds);
}

void followDrag(Desk& desk) {
    const ImGuiIO& io = ImGui::GetIO();
    const glm::dvec2 drag =
        glm::dvec2(io.MouseDelta.x, io.MouseDelta.y) / static_cast<double>(io.DisplaySize.y);
    if (drag == glm::dvec2(0))
        return;
    desk.session.stop();
    Navigator& navigator = desk.session.panes.active().navigator;
    if (!io.MouseDown[ImGuiMouseButton_Left] || io.KeyShift)
        navigator.pan(drag);
    else if (desk.isFlying)
        navigator.look(drag);
    else
        navigator.orbit(drag);
}

void steerByPointer(Desk& desk) {
    const ImGuiIO& io = ImGui::GetIO();
    if (dragHandles(desk))
        return;
    desk.isDragging = desk.isDragging && ImGui::IsAnyMouseDown();
    if (desk.isDragging)
        followDrag(desk);
    if (io.WantCaptureMouse || !ImGui::IsMousePosValid())
        return;

    Session& session = desk.session;
    const auto count = static_cast<double>(session.panes.pictureCount());
    const double across = count * io.MousePos.x / desk.pictureArea().width;
    const double picture = std::clamp(std::floor(across), 0.0, count - 1);
    const bool isPressed = std::ranges::count(io.MouseClicked, true) > 0;
    if ((isPressed || io.MouseWheel != 0) && !desk.isDragging)
        session.panes.activate(static_cast<std::size_t>(picture));
    desk.isDragging = desk.isDragging || isPressed;

    if (desk.isMeasuring) {
        if (io.MouseReleased[ImGuiMouseButton_Left] &&
            io.MouseDragMaxDistanceSqr[ImGuiMouseButton_Left] < io.MouseDragThreshold * io.MouseDragThreshold)
            session.measureAt(static_cast<std::size_t>(picture), across - picture,
                              io.MousePos.y / io.DisplaySize.y);
    } else if (ImGui::IsMouseDoubleClicked(ImGuiMouseButton_Left)) {
        desk.isFlying = false;
        session.focusAt(static_cast<std::size_t>(picture), across - picture,
                        io.MousePos.y / io.DisplaySize.y);
    }
    if (io.MouseWheel == 0)
        return;
    session.stop();
    Navigator& navigator = session.panes.active().navigator;
    if (desk.isFlying && session.panes.lens.projection == Projection::perspective)
        navigator.fly({0, 0, io.MouseWheel * desk.flightSpeed * kFlightSecondsPerWheelStep});
    else
        navigator.zoom(io.MouseWheel);
}

} // namespace

void steerCamera(Desk& desk, double seconds) {
    steerByPointer(desk);
    steerByKeys(desk, seconds);
}

} // namespace stipple::viewer
