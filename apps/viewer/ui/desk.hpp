#pragma once

#include "viewer/model/session.hpp"
#include "viewer/ui/dialogs.hpp"

namespace stipple::viewer {

/// The session, and the state of the interface around it.
struct Desk {
    /// These two ask first if work would be lost.
    void open(std::vector<std::string> sources);
    void close();

    /// The panels lie over a single picture. They would hide too much of two, and stand beside those.
    bool arePanelsBeside() const;

    /// What the pictures have of the window, from its top left corner.
    Size pictureArea() const;

    Session& session;
    Dialogs dialogs;

    bool showsPanels = true;
    bool showsHelp = false;

    /// Whether a drag turns the camera in its place, and not around its pivot.
    bool isFlying = false;
    float flightSpeed = 1;

    std::size_t selectedItem = 0;
    bool scalesEvenly = true;

    /// Whether the buttons that are held were pressed on a picture.
    bool isDragging = false;

    /// Whether the keys of flight that are held were pressed for something else.
    bool areKeysTaken = false;

    int screenshotNumber = 0;
    bool isClosed = false;
};

/// One frame of the interface, which has these parts.
void runInterface(Desk& desk, double seconds);

void steerCamera(Desk& desk, double seconds);
void runShortcuts(Desk& desk);
void drawMenus(Desk& desk);
void drawHelp(Desk& desk);
void drawSceneTab(Desk& desk);
void drawDetailTab(Desk& desk);
void drawCameraTab(Desk& desk);
void drawDebugTab(Desk& desk);
void drawPlots(const Session& session);

// What both a menu and a panel offer.

void askToOpen(Desk& desk);
void askToAdd(Desk& desk);
void askToSaveScene(Desk& desk);
void askToSaveCameraPath(Desk& desk);
void togglePlayback(Desk& desk);

struct UpAxis {
    const char* name;
    Vec3 direction;
};

/// Each beside its opposite, since a wrong guess is most often upside down.
inline constexpr std::array<UpAxis, 6> kUpAxes{{{"-Y", {0, -1, 0}},
                                                {"+Y", {0, 1, 0}},
                                                {"+Z", {0, 0, 1}},
                                                {"-Z", {0, 0, -1}},
                                                {"+X", {1, 0, 0}},
                                                {"-X", {-1, 0, 0}}}};

/// Its place in kUpAxes.
std::size_t axisNearest(const glm::dvec3& direction);

} // namespace stipple::viewer
