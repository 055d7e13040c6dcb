#include "viewer/ui/dialogs.hpp"

#include "cli/flags.hpp"
#include "viewer/platform/host.hpp"
#include "viewer/ui/widgets.hpp"

#include <imgui_stdlib.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <utility>

namespace stipple::viewer {
namespace {

namespace fs = std::filesystem;

/// Every system takes `/` for a separator.
std::string withSlashes(std::string path) {
    std::ranges::replace(path, static_cast<char>(fs::path::preferred_separator), '/');
    return path;
}

/// Replaces a leading `~/` with the home folder, as a shell would.
std::string expanded(const std::string& path) {
    const std::string home = withSlashes(homeFolder());
    return !home.empty() && path.starts_with("~/") ? home + path.substr(1) : path;
}

/// Lists folders first. A folder that cannot be read counts as empty.
std::vector<std::string> namesIn(const std::string& folder) {
    if (cli::isUrl(folder))
        return {};
    std::vector<std::string> names{"../"};
    std::error_code error;
    for (fs::directory_iterator entry(folder.empty() ? "." : expanded(folder), error); entry != end(entry);
         entry.increment(error))
        if (const std::string name = entry->path().filename().string(); !name.starts_with('.'))
            names.push_back(name + (entry->is_directory(error) ? "/" : ""));
    std::sort(names.begin() + 1, names.end());
    std::ranges::stable_partition(names, [](const std::string& name) { return name.ends_with('/'); });
    // No `..` leads from one drive to another.
    if (std::error_code absent; fs::equivalent(expanded(folder) + ".", expanded(folder) + "..", absent))
        std::ranges::copy(drives(), std::back_inserter(names));
    return names;
}

/// Returns where a click on `name` in `folder` leads.
std::string pathTo(const std::string& folder, const std::string& name) {
    // Normalising would drop one of the two slashes that begin a network path.
    const std::string path = fs::path(name).is_absolute() ? name : expanded(folder) + name;
    return (path.starts_with("//") ? "/" : "") +
           fs::path(path.substr(path.starts_with("//"))).lexically_normal().generic_string();
}

bool beginModal(const char* name, float width) {
    const ImVec2 display = ImGui::GetIO().DisplaySize;
    if (!ImGui::IsPopupOpen(name))
        ImGui::OpenPopup(name);
    ImGui::SetNextWindowPos({display.x / 2, display.y / 2}, ImGuiCond_Always, {0.5F, 0.5F});
    ImGui::SetNextWindowSize({std::min(width, display.x), 0});
    return ImGui::BeginPopupModal(
        name, nullptr, ImGuiWindowFlags_NoTitleBar | ImGuiWindowFlags_NoResize | ImGuiWindowFlags_NoMove);
}

/// Draws the two buttons and ends the dialog. Returns the answer, if there is one.
std::optional<bool> endModal(const Keyboard& keyboard, const char* verb, bool isAccepted) {
    std::optional<bool> answer;
    ImGui::Spacing();
    if (ImGui::Button(verb, {em(6), 0}) || isAccepted)
        answer = true;
    ImGui::SameLine();
    if (ImGui::Button("Cancel", {em(6), 0}) || keyboard.isPressed(GLFW_KEY_ESCAPE))
        answer = false;
    if (answer)
        ImGui::CloseCurrentPopup();
    ImGui::EndPopup();
    return answer;
}

} // namespace

void Dialogs::ask(PathQuestion question) {
    path_ = std::move(question);
    folder_.reset();
    wantsFocus_ = true;
}

void Dialogs::draw(const Keyboard& keyboard) {
    if (confirmation_)
        drawConfirmation(keyboard);
    else if (path_)
        drawPathQuestion(keyboard);
}

void Dialogs::drawConfirmation(const Keyboard& keyboard) {
    if (!beginModal("Confirmation", em(26)))
        return;
    text(confirmation_->question);
    const std::optional<bool> answer =
        endModal(keyboard, confirmation_->verb, keyboard.isPressed(GLFW_KEY_ENTER));
    if (!answer)
        return;
    const std::function<void()> onYes = std::exchange(confirmation_, {})->onYes;
    wantsFocus_ = true;
    if (*answer)
        onYes();
}

bool Dialogs::drawFolder() {
    std::string& path = path_->path;
    const std::string folder = withSlashes(path.substr(0, withSlashes(path).rfind('/') + 1));
    const std::string file = path.substr(folder.size());
    if (std::exchange(folder_, folder) != folder)
        names_ = namesIn(folder);

    bool isChosen = false;
    ImGui::PushID(folder.c_str());
    ImGui::BeginChild("Folder", {0, std::min(em(18), ImGui::GetIO().DisplaySize.y / 2)}, true);
    ImGuiListClipper rows;
    for (rows.Begin(static_cast<int>(names_.size())); rows.Step();) {
        for (int index = rows.DisplayStart; index < rows.DisplayEnd; ++index) {
            const std::string& name = names_[index];
            ImGui::PushID(index);
            const bool isClicked = selectable(name, name == file, ImGuiSelectableFlags_AllowDoubleClick);
            ImGui::PopID();
            const bool isDouble = ImGui::IsMouseDoubleClicked(ImGuiMouseButton_Left);
            // The second half of a double click on a folder lands on whatever has taken its place.
            if (!isClicked || (isDouble && name != file))
                continue;
            const bool keepsFile = name.ends_with('/') && path_->isForSaving;
            path = pathTo(folder, name + (keepsFile ? file : ""));
            isChosen = isDouble;
        }
    }
    ImGui::EndChild();
    ImGui::PopID();
    return isChosen;
}

void Dialogs::drawPathQuestion(const Keyboard& keyboard) {
    if (!beginModal("Path", em(38)))
        return;
    text(path_->title);
    if (std::exchange(wantsFocus_, false))
        ImGui::SetKeyboardFocusHere();
    ImGui::SetNextItemWidth(-FLT_MIN);
    const bool isEntered = ImGui::InputText(
        "##path", &path_->path, ImGuiInputTextFlags_EnterReturnsTrue | ImGuiInputTextFlags_AutoSelectAll);
    const bool isChosen = drawFolder();
    const std::optional<bool> answer =
        endModal(keyboard, path_->isForSaving ? "Save" : "Open", isEntered || isChosen);
    if (answer == false)
        path_.reset();
    else if (answer)
        answerPath();
}

void Dialogs::answerPath() {
    const std::string path = expanded(path_->path);
    const auto answer = [this, path] { std::exchange(path_, {})->onAnswer(path); };
    std::error_code error;
    if (path.empty())
        wantsFocus_ = true;
    else if (path_->isForSaving && fs::exists(path, error))
        ask(Confirmation{path + " is there already.", "Replace", answer});
    else
        answer();
}

} // namespace stipple::viewer
