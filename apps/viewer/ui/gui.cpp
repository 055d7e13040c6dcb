#include "viewer/ui/gui.hpp"

#include "viewer/platform/font_file.hpp"
#include "viewer/platform/imgui_release.hpp"
#include "viewer/platform/painter.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace stipple::viewer {
namespace {

constexpr float kFontPixels = 15;

/// Each pair is a range's first and last character: Latin, Greek and Cyrillic, then punctuation.
constexpr std::array<ImWchar, 7> kCharacters{0x20, 0x24F, 0x370, 0x4FF, 0x2010, 0x2027, 0};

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

} // namespace

Gui::Gui() {
    ImGui::CreateContext();
    ImGuiIO& io = ImGui::GetIO();
    io.IniFilename = nullptr;
    io.BackendFlags = ImGuiBackendFlags_RendererHasVtxOffset;
    io.ConfigDragClickToInputText = true;
    io.ConfigInputTextCursorBlink = false;
    io.MouseDoubleClickTime = 0.4F;
    connectImGui();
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
    if (const std::optional<std::filesystem::path> file = findFontFile())
        atlas.AddFontFromFileTTF(file->string().c_str(), config.SizePixels, &config);
    else
        atlas.AddFontDefault(&config);

    Image image;
    unsigned char* pixels = nullptr;
    atlas.GetTexDataAsRGBA32(&pixels, &image.width, &image.height);
    image.rgba.assign(pixels, pixels + std::ptrdiff_t{4} * image.width * image.height);
    atlas.SetTexID(textureId(kFontTexture));
    font_ = Picture::of(std::move(image));
}

/// A frame takes a run of moves and turns of the wheel, or else one other input.
void Gui::feed(std::deque<Input>& inputs) {
    const auto addsUp = [](const Input& input) {
        return input.kind == Input::Kind::move || input.kind == Input::Kind::wheel;
    };
    auto end = std::ranges::find_if_not(inputs, addsUp);
    if (end == inputs.begin() && !inputs.empty())
        ++end;
    keyboard_.beginFrame();
    std::for_each(inputs.begin(), end, [&](const Input& input) {
        const bool isKey = input.kind == Input::Kind::key;
        if (isKey)
            keyboard_.apply(input);
        // Outside a text field, Tab hides the panels.
        if (!isKey || input.code != GLFW_KEY_TAB || !input.isDown || ImGui::GetIO().WantTextInput)
            sendToImGui(input);
    });
    inputs.erase(inputs.begin(), end);

    const auto either = [&](int left, int right) {
        return keyboard_.isDown(left) || keyboard_.isDown(right);
    };
    sendModifiersToImGui(either(GLFW_KEY_LEFT_CONTROL, GLFW_KEY_RIGHT_CONTROL),
                         either(GLFW_KEY_LEFT_SHIFT, GLFW_KEY_RIGHT_SHIFT),
                         either(GLFW_KEY_LEFT_ALT, GLFW_KEY_RIGHT_ALT));
}

void Gui::beginFrame(std::deque<Input>& inputs, Size size, float scale, double seconds) {
    if (std::exchange(scale_, scale) != scale)
        rescale(scale);
    ImGuiIO& io = ImGui::GetIO();
    io.DisplaySize = {static_cast<float>(size.width), static_cast<float>(size.height)};
    io.DeltaTime = std::max(static_cast<float>(seconds), 1e-6F);
    feed(inputs);
    ImGui::NewFrame();
}

} // namespace stipple::viewer
