// Every command is listed here once, for the menus, the keys and the help.

#include "viewer/platform/glfw.hpp"
#include "viewer/ui/desk.hpp"
#include "viewer/ui/widgets.hpp"

#include <fmt/format.h>
#include <glm/geometric.hpp>

#include <algorithm>
#include <filesystem>

namespace stipple::viewer {
namespace {

/// Returns a name that no file in the working folder has, and that no pending screenshot is about to take.
std::string nextScreenshotName(Desk& desk) {
    std::error_code error;
    std::string name;
    do
        name = fmt::format("stipple-{:04}.png", ++desk.screenshotNumber);
    while (std::filesystem::exists(name, error));
    return name;
}

void unlessWorkIsLost(Desk& desk, const char* verb, std::function<void()> action) {
    if (const std::string unsaved = desk.session.unsavedWork(); !unsaved.empty())
        desk.dialogs.ask(Dialogs::Confirmation{unsaved, verb, std::move(action)});
    else
        action();
}

void askToSave(Desk& desk, const char* title, std::string path, void (Session::*save)(const std::string&)) {
    desk.dialogs.ask({title, std::move(path), true,
                      [&desk, save](const std::string& file) { (desk.session.*save)(file); }});
}

void saveScene(Desk& desk) {
    if (desk.session.document.savedAs.empty())
        askToSaveScene(desk);
    else
        desk.session.saveScene(std::string(desk.session.document.savedAs));
}

void openClipboard(Desk& desk) {
    const char* const contents = ImGui::GetClipboardText();
    std::string source = contents ? contents : "";
    source.erase(std::min(source.find_first_of("\r\n"), source.size()));
    if (source.empty())
        desk.session.notices.tell("There is no path or URL on the clipboard");
    else
        desk.open({source});
}

void frameAll(Desk& desk) {
    desk.isFlying = desk.session.kind() == SubjectKind::interior;
    desk.session.frameAll();
}

void takeNextUpAxis(Desk& desk) {
    Session& session = desk.session;
    const glm::dvec3 up = session.up() ? toGlm(*session.up()) : session.panes.active().navigator.up();
    const UpAxis& next = kUpAxes[(axisNearest(up) + 1) % kUpAxes.size()];
    session.setUp(next.direction);
    session.notices.post({Notice::Kind::news, fmt::format("Up is {}", next.name), "up"});
}

void stepKeyframe(Desk& desk, int step) {
    if (const std::size_t count = desk.session.path.keyframes.size(); count > 0)
        desk.session.goToKeyframe((desk.session.keyframe() + count + step) % count);
}

void togglePlayback(Desk& desk) {
    Session& session = desk.session;
    if (session.isPlaying() || session.timeline.isPlaying()) {
        session.stop();
        session.timeline.pause();
    } else if (session.timeline.clip() && session.path.keyframes.size() < 2) {
        session.timeline.play();
    } else {
        session.play();
    }
}

void toggleLoop(Desk& desk) {
    desk.session.timeline.loops = !desk.session.timeline.loops;
}

void togglePanels(Desk& desk) {
    desk.showsPanels = !desk.showsPanels;
    if (desk.showsPanels)
        desk.session.notices.dismiss("panels");
    else
        desk.session.notices.post({Notice::Kind::news, "Tab brings the panels back", "panels"});
}

/// Ends the first of these that there is: the help, a flight along the path, a load, the messages.
void dismiss(Desk& desk) {
    Session& session = desk.session;
    if (desk.showsHelp)
        desk.showsHelp = false;
    else if (session.isPlaying())
        session.stop();
    else if (!session.cancelLoading())
        session.notices.dismissAll();
}

struct Command {
    std::string_view menu;
    const char* label;

    /// `shortcut` is spelt as people read it, and `key` is GLFW's code for its last key.
    std::string_view shortcut;
    int key;

    void (*run)(Desk&);
    bool needsScene = true;

    /// Holding the key runs it again and again.
    bool repeats = false;
};

constexpr Command kCommands[] = {
    {"File", "Open a file or URL", "Ctrl+O", GLFW_KEY_O, askToOpen, false},
    {"File", "Open from the clipboard", "Ctrl+V", GLFW_KEY_V, openClipboard, false},
    {"File", "Add to the scene", "Ctrl+Shift+O", GLFW_KEY_O, askToAdd},
    {"File", "Save the scene", "Ctrl+S", GLFW_KEY_S, saveScene},
    {"File", "Save the scene as", "Ctrl+Shift+S", GLFW_KEY_S, askToSaveScene},
    {"File", "Save a screenshot", "P", GLFW_KEY_P,
     [](Desk& desk) { desk.session.saveScreenshot(nextScreenshotName(desk)); }},
    {"File", "Save a screenshot as", "Ctrl+P", GLFW_KEY_P,
     [](Desk& desk) { askToSave(desk, "Save a screenshot", "screenshot.png", &Session::saveScreenshot); }},
    {"File", "Save the camera path", "Ctrl+K", GLFW_KEY_K, askToSaveCameraPath},
    {"File", "Open a camera path", "Ctrl+Shift+K", GLFW_KEY_K, askToOpenCameraPath},
    {"File", "Film the path or the clip", "Ctrl+R", GLFW_KEY_R, askToSaveFilm},
    {"File", "Export", "Ctrl+E", GLFW_KEY_E, askToExport},
    {"File", "Publish", "Ctrl+Shift+E", GLFW_KEY_E, askToPublish},
    {"File", "Quit", "Ctrl+Q", GLFW_KEY_Q, [](Desk& desk) { desk.close(); }, false},
    {"Edit", "Undo", "Ctrl+Z", GLFW_KEY_Z, [](Desk& desk) { desk.session.undo(); }},
    {"Edit", "Redo", "Ctrl+Y", GLFW_KEY_Y, [](Desk& desk) { desk.session.redo(); }},
    {"", "Redo", "Ctrl+Shift+Z", GLFW_KEY_Z, [](Desk& desk) { desk.session.redo(); }},
    {"Edit", "Crop box", "C", GLFW_KEY_C, toggleCropBox},
    {"Edit", "Crop sphere", "X", GLFW_KEY_X, toggleCropSphere},
    {"Edit", "Remove floaters", "L", GLFW_KEY_L, toggleCleaning},
    {"Edit", "Measure by clicking", "M", GLFW_KEY_M, toggleMeasuring},
    {"Camera", "Frame the subject", "F", GLFW_KEY_F, frameAll},
    {"Camera", "Next up axis", "U", GLFW_KEY_U, takeNextUpAxis},
    {"Camera", "Orbit or fly", "V", GLFW_KEY_V, [](Desk& desk) { desk.isFlying = !desk.isFlying; }},
    {"Camera", "Add a keyframe", "K", GLFW_KEY_K, [](Desk& desk) { desk.session.addKeyframe(); }},
    {"Camera", "Previous keyframe", "Page Up", GLFW_KEY_PAGE_UP, [](Desk& desk) { stepKeyframe(desk, -1); }},
    {"Camera", "Next keyframe", "Page Down", GLFW_KEY_PAGE_DOWN, [](Desk& desk) { stepKeyframe(desk, 1); }},
    {"Camera", "Play or stop", "Space", GLFW_KEY_SPACE, togglePlayback},
    {"Time", "Play or pause the clip", "T", GLFW_KEY_T, toggleClip},
    {"Time", "Previous frame", ",", GLFW_KEY_COMMA, [](Desk& desk) { desk.session.timeline.step(-1); }, true,
     true},
    {"Time", "Next frame", ".", GLFW_KEY_PERIOD, [](Desk& desk) { desk.session.timeline.step(1); }, true,
     true},
    {"Time", "Back to the start", "Home", GLFW_KEY_HOME, [](Desk& desk) { desk.session.timeline.seek(0); }},
    {"Time", "Slower", "[", GLFW_KEY_LEFT_BRACKET, [](Desk& desk) { desk.session.timeline.changeSpeed(-1); }},
    {"Time", "Faster", "]", GLFW_KEY_RIGHT_BRACKET, [](Desk& desk) { desk.session.timeline.changeSpeed(1); }},
    {"Time", "Loop or play once", "R", GLFW_KEY_R, toggleLoop},
    {"View", "One picture", "1", GLFW_KEY_1,
     [](Desk& desk) { desk.session.panes.setLayout(Layout::single); }},
    {"View", "Split", "2", GLFW_KEY_2, [](Desk& desk) { desk.session.panes.setLayout(Layout::split); }},
    {"View", "Stereo", "3", GLFW_KEY_3, [](Desk& desk) { desk.session.panes.setLayout(Layout::stereo); }},
    {"View", "Hide or show the panels", "Tab", GLFW_KEY_TAB, togglePanels, false},
    {"View", "Cancel or dismiss", "Esc", GLFW_KEY_ESCAPE, dismiss, false},
    {"View", "Help", "H", GLFW_KEY_H, [](Desk& desk) { desk.showsHelp = !desk.showsHelp; }, false},
    {"", "Help", "F1", GLFW_KEY_F1, [](Desk& desk) { desk.showsHelp = !desk.showsHelp; }, false}};

constexpr std::pair<const char*, const char*> kGestures[] = {
    {"Drag", "Orbit, or look around in flight"},
    {"Right or middle drag", "Pan; also Shift and drag"},
    {"Wheel", "Zoom"},
    {"Double click", "Orbit around that point"},
    {"W A S D, arrows", "Fly"},
    {"Q E", "Fly down and up"},
    {"Shift, Alt", "Fly faster and slower"},
    {"Drop files", "Open them"}};

bool isAvailable(const Command& command, const Desk& desk) {
    return command.menu == "Time" ? desk.session.timeline.clip().has_value()
                                  : !command.needsScene || desk.session.isFramed();
}

void helpRow(std::string_view keys, const char* meaning) {
    ImGui::TableNextColumn();
    ImGui::TextDisabled("%s", std::string(keys).c_str());
    ImGui::TableNextColumn();
    text(meaning);
}

/// Lists the shortcuts of a menu, or the gestures if `menu` is empty.
void helpSection(const char* title, std::string_view menu) {
    heading(title);
    if (!ImGui::BeginTable(title, 2))
        return;
    ImGui::TableSetupColumn("Keys", ImGuiTableColumnFlags_WidthFixed,
                            em(menu == "File" || menu == "View" || menu == "Time" ? 6 : 9.5F));
    ImGui::TableSetupColumn("Meaning", ImGuiTableColumnFlags_WidthStretch);
    if (menu.empty())
        for (const auto& [keys, meaning] : kGestures)
            helpRow(keys, meaning);
    else
        for (const Command& command : kCommands)
            if (command.menu == menu)
                helpRow(command.shortcut, command.label);
    ImGui::EndTable();
}

} // namespace

void Desk::open(std::vector<std::string> sources) {
    unlessWorkIsLost(*this, "Discard", [this, sources = std::move(sources)] {
        isFlying = false;
        session.open(sources);
    });
}

void Desk::close() {
    unlessWorkIsLost(*this, "Quit", [this] { isClosed = true; });
}

void askToOpen(Desk& desk) {
    desk.dialogs.ask({"Open a file, a folder or a URL", desk.session.document.folder(), false,
                      [&desk](const std::string& source) { desk.open({source}); }});
}

void askToAdd(Desk& desk) {
    desk.dialogs.ask({"Add a file, a folder or a URL", desk.session.document.folder(), false,
                      [&desk](const std::string& source) { desk.session.add({source}); }});
}

void askToSaveScene(Desk& desk) {
    askToSave(desk, "Save the scene", desk.session.document.scenePath(), &Session::saveScene);
}

void askToSaveCameraPath(Desk& desk) {
    if (desk.session.path.keyframes.empty())
        desk.session.notices.tell("There is no path yet: K adds a keyframe");
    else
        askToSave(desk, "Save the camera path", "path.cameras.json", &Session::saveCameraPath);
}

void askToOpenCameraPath(Desk& desk) {
    desk.dialogs.ask({"Open a camera path", "path.cameras.json", false,
                      [&desk](const std::string& file) { desk.session.openCameraPath(file); }});
}

void askToSaveFilm(Desk& desk) {
    if (desk.session.path.keyframes.size() > 1)
        askToSave(desk, "Film the camera path, as .mp4 or .webm", "flight.mp4", &Session::saveFilm);
    else if (desk.session.timeline.clip())
        askToSave(desk, "Film the clip from here, as .mp4 or .webm", "clip.mp4", &Session::saveFilm);
    else
        desk.session.notices.tell("A path needs two keyframes: K adds one");
}

void toggleClip(Desk& desk) {
    if (Timeline& timeline = desk.session.timeline; timeline.isPlaying())
        timeline.pause();
    else
        timeline.play();
}

std::size_t axisNearest(const glm::dvec3& direction) {
    const auto closeness = [&](const UpAxis& axis) { return glm::dot(toGlm(axis.direction), direction); };
    return std::ranges::max_element(kUpAxes, {}, closeness) - kUpAxes.begin();
}

void runShortcuts(Desk& desk) {
    const ImGuiIO& io = ImGui::GetIO();
    if (io.WantTextInput || desk.dialogs.isOpen())
        return;
    for (const Command& command : kCommands) {
        // Shift counts only beside Ctrl, since it is held to fly faster.
        const bool hasModifiers = io.KeyCtrl == command.shortcut.starts_with("Ctrl") &&
                                  (io.KeyCtrl && io.KeyShift) == command.shortcut.starts_with("Ctrl+Shift");
        if (hasModifiers && !io.KeyAlt && desk.keyboard.isPressed(command.key, command.repeats) &&
            isAvailable(command, desk))
            command.run(desk);
    }
}

void drawMenus(Desk& desk) {
    for (const std::string_view menu : {"File", "Edit", "Camera", "Time", "View"}) {
        if ((menu == "Time" && !desk.session.timeline.clip()) || !ImGui::BeginMenu(menu.data()))
            continue;
        for (const Command& command : kCommands)
            if (command.menu == menu && ImGui::MenuItem(command.label, std::string(command.shortcut).c_str(),
                                                        false, isAvailable(command, desk)))
                command.run(desk);
        ImGui::EndMenu();
    }
    if (ImGui::MenuItem("Help"))
        desk.showsHelp = !desk.showsHelp;
}

void drawHelp(Desk& desk) {
    const ImVec2 display = ImGui::GetIO().DisplaySize;
    const bool isWide = display.x >= em(47);
    if (beginOverlay("Help", {display.x / 2, display.y / 2}, {0.5F, 0.5F}, em(isWide ? 47 : 27)) &&
        ImGui::BeginTable("Halves", isWide ? 2 : 1, ImGuiTableFlags_PadOuterX)) {
        ImGui::TableSetupColumn("Left", ImGuiTableColumnFlags_WidthStretch, 5);
        if (isWide)
            ImGui::TableSetupColumn("Right", ImGuiTableColumnFlags_WidthStretch, 4);
        ImGui::TableNextColumn();
        helpSection("Moving", "");
        helpSection("Camera", "Camera");
        helpSection("Edit", "Edit");
        ImGui::TableNextColumn();
        helpSection("File", "File");
        helpSection("View", "View");
        if (desk.session.timeline.clip())
            helpSection("Time", "Time");
        ImGui::EndTable();
        desk.showsHelp = !ImGui::Button("Close", {em(6), 0});
    }
    ImGui::End();
}

} // namespace stipple::viewer
