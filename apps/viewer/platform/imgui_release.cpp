#include "viewer/platform/imgui_release.hpp"

#include <bit>
#include <cstdint>
#include <utility>

namespace stipple::viewer {
namespace {

constexpr std::pair<ImGuiKey, int> kEditingKeys[] = {{ImGuiKey_Tab, GLFW_KEY_TAB},
                                                     {ImGuiKey_LeftArrow, GLFW_KEY_LEFT},
                                                     {ImGuiKey_RightArrow, GLFW_KEY_RIGHT},
                                                     {ImGuiKey_UpArrow, GLFW_KEY_UP},
                                                     {ImGuiKey_DownArrow, GLFW_KEY_DOWN},
                                                     {ImGuiKey_Home, GLFW_KEY_HOME},
                                                     {ImGuiKey_End, GLFW_KEY_END},
                                                     {ImGuiKey_Delete, GLFW_KEY_DELETE},
                                                     {ImGuiKey_Backspace, GLFW_KEY_BACKSPACE},
                                                     {ImGuiKey_Enter, GLFW_KEY_ENTER},
#if IMGUI_VERSION_NUM < 18700
                                                     {ImGuiKey_KeyPadEnter, GLFW_KEY_KP_ENTER},
#else
                                                     {ImGuiKey_KeypadEnter, GLFW_KEY_KP_ENTER},
#endif
                                                     {ImGuiKey_Escape, GLFW_KEY_ESCAPE},
                                                     {ImGuiKey_A, GLFW_KEY_A},
                                                     {ImGuiKey_C, GLFW_KEY_C},
                                                     {ImGuiKey_V, GLFW_KEY_V},
                                                     {ImGuiKey_X, GLFW_KEY_X},
                                                     {ImGuiKey_Y, GLFW_KEY_Y},
                                                     {ImGuiKey_Z, GLFW_KEY_Z}};

// Before 1.87 ImGui reads the state of the devices from ImGuiIO, and since then it takes events.
#if IMGUI_VERSION_NUM < 18700

void prepareInput(ImGuiIO& io) {
    for (const auto& [key, code] : kEditingKeys)
        io.KeyMap[key] = code;
}

void send(const Input& input, ImGuiIO& io) {
    if (input.kind == Input::Kind::move) {
        io.MousePos = {input.x, input.y};
    } else if (input.kind == Input::Kind::wheel) {
        io.MouseWheelH += input.x;
        io.MouseWheel += input.y;
    } else if (input.kind == Input::Kind::button) {
        io.MouseDown[input.code] = input.isDown;
    } else {
        io.KeysDown[input.code] = input.isDown;
    }
}

#else

void prepareInput(ImGuiIO& io) {
    // Gui::beginFrame already spreads the inputs over frames.
    io.ConfigInputTrickleEventQueue = false;
}

void send(const Input& input, ImGuiIO& io) {
    if (input.kind == Input::Kind::move) {
        io.AddMousePosEvent(input.x, input.y);
    } else if (input.kind == Input::Kind::wheel) {
        io.AddMouseWheelEvent(input.x, input.y);
    } else if (input.kind == Input::Kind::button) {
        io.AddMouseButtonEvent(input.code, input.isDown);
    } else {
        for (const auto& [key, code] : kEditingKeys)
            if (code == input.code)
                io.AddKeyEvent(key, input.isDown);
    }
}

#endif

} // namespace

void connectImGui() {
    prepareInput(ImGui::GetIO());
    const auto paste = [](auto*) { return glfw().GetClipboardString(nullptr); };
    const auto copy = [](auto*, const char* text) { glfw().SetClipboardString(nullptr, text); };
#if IMGUI_VERSION_NUM < 19110
    ImGui::GetIO().GetClipboardTextFn = paste;
    ImGui::GetIO().SetClipboardTextFn = copy;
#else
    ImGui::GetPlatformIO().Platform_GetClipboardTextFn = paste;
    ImGui::GetPlatformIO().Platform_SetClipboardTextFn = copy;
#endif
}

void sendToImGui(const Input& input) {
    if (input.kind == Input::Kind::text)
        ImGui::GetIO().AddInputCharacter(input.code);
    else if (input.kind != Input::Kind::button || input.code < ImGuiMouseButton_COUNT)
        send(input, ImGui::GetIO());
}

void sendModifiersToImGui(bool hasControl, bool hasShift, bool hasAlt) {
    ImGuiIO& io = ImGui::GetIO();
#if IMGUI_VERSION_NUM < 18900
    io.KeyCtrl = hasControl;
    io.KeyShift = hasShift;
    io.KeyAlt = hasAlt;
#else
    io.AddKeyEvent(ImGuiMod_Ctrl, hasControl);
    io.AddKeyEvent(ImGuiMod_Shift, hasShift);
    io.AddKeyEvent(ImGuiMod_Alt, hasAlt);
#endif
}

// An ImTextureID is a pointer before 1.91.4 and an integer since. In 1.92 zero means no texture.
ImTextureID textureId(std::size_t place) {
    return std::bit_cast<ImTextureID>(std::uint64_t{place + 1});
}

std::size_t texturePlaceOf(const ImDrawCmd& call) {
    return std::bit_cast<std::uint64_t>(call.GetTexID()) - 1;
}

std::span<ImDrawList* const> listsOf(const ImDrawData& frame) {
#if IMGUI_VERSION_NUM < 18980
    return {frame.CmdLists, static_cast<std::size_t>(frame.CmdListsCount)};
#else
    return {frame.CmdLists.begin(), frame.CmdLists.end()};
#endif
}

} // namespace stipple::viewer
