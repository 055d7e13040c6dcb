#pragma once

#include "viewer/model/session.hpp"
#include "viewer/ui/dialogs.hpp"

namespace stipple::viewer {

/// The desk holds the session, and the state of the interface around it.
struct Desk {
    /// These two ask first if work would be lost.
    void open(std::vector<std::string> sources);
    void close();

    /// The panels stand beside the pictures, and so hide nothing of them, unless the window is narrow.
    bool arePanelsBeside() const;

    /// Returns the part of the window that the pictures have, from its top left corner.
    Size pictureArea() const;

    Session& session;
    const Keyboard& keyboard;
    Dialogs dialogs;

    bool showsPanels = true;
    bool showsHelp = false;
    bool showsPlots = false;

    /// This brings the Finish tab to the front in the next frame.
    bool wantsFinishTab = false;

    /// While this is set, a click measures.
    bool isMeasuring = false;

    /// This is the handle of the crop that is being dragged.
    std::optional<std::size_t> heldHandle;

    /// This is true if the last frame had a scene with its first camera.
    bool wasFramed = false;

    /// In flight, a drag turns the camera in its place, and not around its pivot.
    bool isFlying = false;
    float flightSpeed = 1;

    std::size_t selectedItem = 0;
    bool scalesEvenly = true;

    /// This is true if the buttons that are held were pressed on a picture.
    bool isDragging = false;

    /// This is true if the keys of flight that are held were pressed for something else.
    bool areKeysTaken = false;

    int screenshotNumber = 0;
    bool isClosed = false;
};

/// Runs one frame of the interface. The functions after it are its parts.
void runInterface(Desk& desk, double seconds);

void steerCamera(Desk& desk, double seconds);
void runShortcuts(Desk& desk);
void drawMenus(Desk& desk);
void drawHelp(Desk& desk);
void drawSceneTab(Desk& desk);
void drawDetailTab(Desk& desk);
void drawCameraTab(Desk& desk);
void drawDebugTab(Desk& desk);
void drawFinishTab(Desk& desk);

/// Draws the controls of time with their bottom left corner there, and returns their height. The scene must
/// have a clip.
float drawTimeline(Desk& desk, float left, float bottom, float width);

/// Draws the crop's shapes and the measurement over the picture.
void drawGizmos(Desk& desk);

/// Returns whether the pointer is busy with a handle of the crop.
bool dragHandles(Desk& desk);

void drawPlots(const Session& session);

/// With this step, a dragged number moves what it places about as fast as the pointer moves.
double unitsPerPixel(Session& session);

// Both a menu and a panel offer these actions.

void askToOpen(Desk& desk);
void askToAdd(Desk& desk);
void askToSaveScene(Desk& desk);
void askToSaveCameraPath(Desk& desk);
void askToOpenCameraPath(Desk& desk);
void askToSaveFilm(Desk& desk);
void askToExport(Desk& desk);
void askToPublish(Desk& desk);
void toggleClip(Desk& desk);
void toggleCropBox(Desk& desk);
void toggleCropSphere(Desk& desk);
void toggleCleaning(Desk& desk);
void toggleMeasuring(Desk& desk);

struct UpAxis {
    const char* name;
    Vec3 direction;
};

/// Each axis stands beside its opposite, since a wrong guess is most often upside down.
inline constexpr std::array<UpAxis, 6> kUpAxes{{{"-Y", {0, -1, 0}},
                                                {"+Y", {0, 1, 0}},
                                                {"+Z", {0, 0, 1}},
                                                {"-Z", {0, 0, -1}},
                                                {"+X", {1, 0, 0}},
                                                {"-X", {-1, 0, 0}}}};

/// Returns the index in kUpAxes of the axis nearest to `direction`.
std::size_t axisNearest(const glm::dvec3& direction);

} // namespace stipple::viewer
