#include "viewer/ui/gui.hpp"

#include "viewer/platform/painter.hpp"

#include <imgui.h>

#include <algorithm>
#include <cmath>
#include <fstream>
#include <utility>

namespace stipple::viewer {
namespace {

constexpr float kFontPixels = 15;

/// Where Debian, Fedora and Arch keep it. ImGui's own font stands in.
constexpr std::array kFontFiles{"/usr/share/fonts/truetype/dejavu/DejaVuSans.ttf",
                                "/usr/share/fonts/dejavu-sans-fonts/DejaVuSans.ttf",
                                "/usr/share/fonts/TTF/DejaVuSans.ttf"};

/// Pairs of first and last: Latin, Greek and Cyrillic, then punctuation.
constexpr std::array<ImWchar, 7> kCharacters{0x20, 0x24F, 0x370, 0x4FF, 0x2010, 0x2027, 0};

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
                                                     {ImGuiKey_KeyPadEnter, GLFW_KEY_KP_ENTER},
                                                     {ImGuiKey_Escape, GLFW_KEY_ESCAPE},
                                                     {ImGuiKey_A, GLFW_KEY_A},
                                                     {ImGuiKey_C, GLFW_KEY_C},
                                                     {ImGuiKey_V, GLFW_KEY_V},
                                                     {ImGuiKey_X, GLFW_KEY_X},
                                                     {ImGuiKey_Y, GLFW_KEY_Y},
                                                     {ImGuiKey_Z, GLFW_KEY_Z}};

ImGuiStyle styleAt(float scale) {
    ImGuiStyle style;
    style.WindowPadding = {12, 10};
    style.FramePadding = {8, 4};
    style.ItemSpacing = {8, 6};
    style.WindowRounding = style.PopupRounding = 6;
    style.FrameRounding = style.ChildRounding = style.GrabRounding = 4;
    style.ScrollbarSize = 12;
    style.ScaleAllSizes(scale);

    const auto paint = [&](std::initializer_list<ImGuiCol> parts, ImColor color) {
        for (const ImGuiCol part : parts)
            style.Colors[part] = color;
    };
    paint({ImGuiCol_Text}, {232, 233, 237});
    paint({ImGuiCol_TextDisabled}, {150, 154, 165});
    paint({ImGuiCol_WindowBg}, {27, 29, 35});
    paint({ImGuiCol_PopupBg, ImGuiCol_MenuBarBg, ImGuiCol_Tab}, {33, 35, 42});
    paint({ImGuiCol_FrameBg}, {46, 49, 59});
    paint({ImGuiCol_Button, ImGuiCol_FrameBgHovered, ImGuiCol_Separator, ImGuiCol_Border}, {62, 66, 80});
    paint({ImGuiCol_Header, ImGuiCol_TabActive, ImGuiCol_FrameBgActive}, {52, 82, 132});
    paint({ImGuiCol_HeaderHovered, ImGuiCol_TabHovered, ImGuiCol_ButtonHovered, ImGuiCol_SliderGrab},
          {64, 104, 170});
    paint({ImGuiCol_HeaderActive, ImGuiCol_ButtonActive, ImGuiCol_SliderGrabActive, ImGuiCol_PlotHistogram},
          {74, 124, 205});
    paint({ImGuiCol_CheckMark, ImGuiCol_PlotLines}, {122, 172, 255});
    paint({ImGuiCol_ModalWindowDimBg}, {0, 0, 0, 110});
    return style;
}

void apply(const Input& input, ImGuiIO& io) {
    switch (input.kind) {
    case Input::Kind::move:
        io.MousePos = {input.x, input.y};
        break;
    case Input::Kind::wheel:
        io.MouseWheelH += input.x;
        io.MouseWheel += input.y;
        break;
    case Input::Kind::text:
        io.AddInputCharacter(input.code);
        break;
    case Input::Kind::button:
        if (input.code < ImGuiMouseButton_COUNT)
            io.MouseDown[input.code] = input.isDown;
        break;
    case Input::Kind::key:
        io.KeysDown[input.code] = input.isDown;
        break;
    }
}

/// A frame takes a run of moves and turns of the wheel, or else one other input.
void feed(std::deque<Input>& inputs, ImGuiIO& io) {
    const auto addsUp = [](const Input& input) {
        return input.kind == Input::Kind::move || input.kind == Input::Kind::wheel;
    };
    auto end = std::ranges::find_if_not(inputs, addsUp);
    if (end == inputs.begin() && !inputs.empty())
        ++end;
    std::for_each(inputs.begin(), end, [&](const Input& input) { apply(input, io); });
    inputs.erase(inputs.begin(), end);

    io.KeyCtrl = io.KeysDown[GLFW_KEY_LEFT_CONTROL] || io.KeysDown[GLFW_KEY_RIGHT_CONTROL];
    io.KeyShift = io.KeysDown[GLFW_KEY_LEFT_SHIFT] || io.KeysDown[GLFW_KEY_RIGHT_SHIFT];
    io.KeyAlt = io.KeysDown[GLFW_KEY_LEFT_ALT] || io.KeysDown[GLFW_KEY_RIGHT_ALT];
}

} // namespace

Gui::Gui() {
    ImGui::CreateContext();
    ImGuiIO& io = ImGui::GetIO();
    io.IniFilename = nullptr;
    io.BackendFlags = ImGuiBackendFlags_RendererHasVtxOffset;
    io.ConfigDragClickToInputText = true;
    io.ConfigInputTextCursorBlink = false;
    io.MouseDoubleClickTime = 0.4F;
    io.GetClipboardTextFn = [](void*) { return glfw().GetClipboardString(nullptr); };
    io.SetClipboardTextFn = [](void*, const char* text) { glfw().SetClipboardString(nullptr, text); };
    for (const auto& [key, code] : kEditingKeys)
        io.KeyMap[key] = code;
}

Gui::~Gui() {
    ImGui::DestroyContext();
}

void Gui::rescale(float scale) {
    ImGui::GetStyle() = styleAt(scale);
    ImFontAtlas& atlas = *ImGui::GetIO().Fonts;
    atlas.Clear();
    ImFontConfig config;
    config.SizePixels = std::round(kFontPixels * scale);
    config.GlyphRanges = kCharacters.data();
    const auto file =
        std::ranges::find_if(kFontFiles, [](const char* path) { return std::ifstream(path).good(); });
    if (file == kFontFiles.end())
        atlas.AddFontDefault(&config);
    else
        atlas.AddFontFromFileTTF(*file, config.SizePixels, &config);

    Image image;
    unsigned char* pixels = nullptr;
    atlas.GetTexDataAsRGBA32(&pixels, &image.width, &image.height);
    image.rgba.assign(pixels, pixels + std::ptrdiff_t{4} * image.width * image.height);
    atlas.SetTexID(textureId(kFontTexture));
    font_ = Picture::of(std::move(image));
}

void Gui::beginFrame(std::deque<Input>& inputs, Size size, float scale, double seconds) {
    if (std::exchange(scale_, scale) != scale)
        rescale(scale);
    ImGuiIO& io = ImGui::GetIO();
    io.DisplaySize = {static_cast<float>(size.width), static_cast<float>(size.height)};
    io.DeltaTime = std::max(static_cast<float>(seconds), 1e-6F);
    // Outside a text field, Tab hides the panels.
    io.KeyMap[ImGuiKey_Tab] = io.WantTextInput ? GLFW_KEY_TAB : -1;
    feed(inputs, io);
    ImGui::NewFrame();
}

} // namespace stipple::viewer
