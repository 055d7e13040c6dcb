// These tabs set the detail, the camera and the debug views, and plot what drawing costs.

#include "viewer/ui/desk.hpp"
#include "viewer/ui/widgets.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace stipple::viewer {
namespace {

constexpr ImGuiSliderFlags kByFactors = ImGuiSliderFlags_Logarithmic | ImGuiSliderFlags_AlwaysClamp;

/// Returns the statistics of the active picture in the last frame.
FrameStats latestStats(const Session& session) {
    const std::vector<FrameStats>& stats = session.frames.latest().stats;
    return stats.empty() ? FrameStats{} : stats[std::min(session.panes.activeIndex(), stats.size() - 1)];
}

void sayWhichHalf(const Panes& panes) {
    if (panes.layout() == Layout::split)
        quietText(panes.activeIndex() == 0 ? "For the left half. Click the other to set it."
                                           : "For the right half. Click the other to set it.");
}

void figure(const char* name, const std::string& value) {
    ImGui::TextDisabled("%s", name);
    ImGui::SameLine(em(7));
    text(value);
}

std::string bytes(std::uint64_t count) {
    return shortBytes(static_cast<double>(count));
}

void editBudget(DetailOptions& detail, const FrameStats& stats) {
    constexpr std::uint64_t kLeast = 1'000;
    constexpr std::uint64_t kMost = 100'000'000;
    ImGui::BeginDisabled(detail.quality == Quality::full);
    const std::string label =
        row("Budget", "The most splats in a frame. Only cooked and streamed scenes are cut to it.");
    std::uint64_t budget =
        std::clamp(detail.budget > 0 ? detail.budget : stats.budget.capacity, kLeast, kMost);
    bool isAutomatic = detail.budget == 0;
    if (ImGui::Checkbox("Auto", &isAutomatic))
        detail.budget = isAutomatic ? 0 : budget;
    ImGui::SameLine();
    ImGui::SetNextItemWidth(-FLT_MIN);
    if (ImGui::SliderScalar(label.c_str(), ImGuiDataType_U64, &budget, &kLeast, &kMost, nullptr, kByFactors))
        detail.budget = budget;
    ImGui::EndDisabled();
}

void editMemory(Session& session) {
    const std::uint64_t ceiling = session.memoryCeiling();
    const std::string label = row("Ceiling", "On GPU memory. The scene is loaded again under a new one.");
    if (ImGui::BeginCombo(label.c_str(), ceiling > 0 ? bytes(ceiling).c_str() : "Automatic",
                          ImGuiComboFlags_HeightLarge)) {
        if (ImGui::Selectable("Automatic", ceiling == 0) && ceiling != 0)
            session.setMemoryCeiling(0);
        for (std::uint64_t each = std::uint64_t{64} << 20; each <= std::uint64_t{64} << 30; each *= 2)
            if (ImGui::Selectable(bytes(each).c_str(), each == ceiling) && each != ceiling)
                session.setMemoryCeiling(each);
        ImGui::EndCombo();
    }
    const MemoryUse& memory = session.frames.latest().memory;
    figure("Splats", bytes(memory.pool));
    figure("Views", bytes(memory.views));
    figure("Meshes", bytes(memory.meshes));
    figure("Read so far", bytes(session.frames.latest().bytesRead));
    if (const std::uint64_t denied = latestStats(session).streaming.deniedBytes; denied > 0)
        figure("No room for", bytes(denied));
    figure("Device", session.deviceName());
}

void editUp(Session& session) {
    const std::optional<Vec3> up = session.up();
    const UpAxis& nearest = kUpAxes[axisNearest(session.panes.active().navigator.up())];
    const std::string shown = !up ? fmt::format("Automatic, about {}", nearest.name) : nearest.name;
    if (!ImGui::BeginCombo(row("Up", "Where the sky is. U takes the next.").c_str(), shown.c_str()))
        return;
    if (ImGui::Selectable("Automatic", !up))
        session.setUp({});
    for (const UpAxis& axis : kUpAxes)
        if (ImGui::Selectable(axis.name, up == axis.direction))
            session.setUp(axis.direction);
    ImGui::EndCombo();
}

void editLayout(Panes& panes) {
    if (Layout layout = panes.layout(); choose(row("Pictures"), layout, {"One", "Split", "Stereo"}))
        panes.setLayout(layout);
    if (panes.layout() == Layout::split)
        ImGui::Checkbox("Move both cameras together", &panes.linksCameras);
    double separation = panes.eyeSeparationInUse();
    if (panes.layout() == Layout::stereo &&
        drag(row("Eyes apart"), {&separation, 1}, std::max(separation, 1e-3) / 100, "%.3g"))
        panes.eyeSeparation = std::max(separation, 0.0);
}

void editPath(Desk& desk) {
    Session& session = desk.session;
    if (ImGui::Button("Add a keyframe"))
        session.addKeyframe();
    const int count = static_cast<int>(session.path.keyframes.size());
    if (count == 0) {
        ImGui::SameLine();
        if (ImGui::Button("Open a path"))
            askToOpenCameraPath(desk);
        quietText("Keyframes make a flight that can be played here, filmed, or saved for stipple render "
                  "--cameras.");
        return;
    }
    ImGui::SameLine();
    const bool isRemoved = ImGui::Button("Remove");
    int number = static_cast<int>(session.keyframe()) + 1;
    if (ImGui::SliderInt(row("Keyframe").c_str(), &number, 1, count, fmt::format("%d of {}", count).c_str(),
                         ImGuiSliderFlags_AlwaysClamp))
        session.goToKeyframe(number - 1);
    if (ImGui::SliderInt(row("Between", "Frames from one keyframe to the next, at 30 a second").c_str(),
                         &session.path.framesBetweenKeyframes, 1, 600, "%d frames", kByFactors))
        session.notePathEdit();
    if (ImGui::Button(session.isPlaying() ? "Stop" : "Play", {em(4), 0})) {
        if (session.isPlaying())
            session.stop();
        else
            session.play();
    }
    ImGui::SameLine();
    if (ImGui::Button("Save"))
        askToSaveCameraPath(desk);
    ImGui::SameLine();
    if (ImGui::Button("Film"))
        askToSaveFilm(desk);
    ImGui::SameLine();
    quietText(fmt::format("{:.1f} s", session.path.seconds()));
    if (isRemoved)
        session.removeKeyframe(session.keyframe());
}

const char* legendOf(Tint tint) {
    switch (tint) {
    case Tint::level:
        return "White is the finest level of a chunk, yellow the next, red the coarsest. A Streamed SOG is "
               "coloured as tiers are.";
    case Tint::tier:
        return "From the finest: red, green, blue, yellow, magenta, cyan.";
    case Tint::residency:
        return "Green chunks are wholly in memory, yellow ones in part, red ones only at a coarse level.";
    case Tint::overdraw:
        return "Splats blended in each pixel: navy 1, blue 4, green 16, yellow 64, red 256, white 1024.";
    case Tint::none:
        break;
    }
    return "Colours that show how detail is chosen, and what it costs.";
}

void plot(const char* name, const std::deque<Sample>& samples, double Sample::* member,
          const std::string& latest) {
    std::array<float, FrameLoop::kSamplesKept> values{};
    std::transform(samples.rbegin(), samples.rend(), values.rbegin(),
                   [&](const Sample& sample) { return static_cast<float>(sample.*member); });
    ImGui::TextDisabled("%s", name);
    ImGui::SameLine(ImGui::GetContentRegionMax().x - ImGui::CalcTextSize(latest.c_str()).x);
    ImGui::TextUnformatted(latest.c_str());
    ImGui::PushID(name);
    ImGui::PlotLines("", values.data(), values.size(), 0, nullptr, 0,
                     std::max(1.1F * std::ranges::max(values), FLT_MIN),
                     {ImGui::GetContentRegionAvail().x, em(1.8F)});
    ImGui::PopID();
}

} // namespace

void drawDetailTab(Desk& desk) {
    Session& session = desk.session;
    ViewOptions& options = session.panes.active().options;
    sayWhichHalf(session.panes);
    choose(row("Quality", "Full draws every splat at its finest level, with no budget."),
           options.detail.quality, {"Low", "Medium", "High", "Full"});
    editBudget(options.detail, latestStats(session));
    choose(row("Filter", "Trained is the trainer's picture at every size, which is too bold from afar."),
           options.filter, {"Auto", "Trained"});
    choose(row("Tone map"), options.toneMap, {"None", "Reinhard", "ACES"});
    if (ImGui::ColorEdit3(row("Background").c_str(), options.background.data(),
                          ImGuiColorEditFlags_DisplayHex))
        for (float& channel : options.background)
            channel = std::clamp(channel, 0.0F, 1.0F);
    ImGui::Checkbox("Less detail while moving", &session.frames.lowersResolution);
    tooltip("Only when the device cannot draw 30 frames a second");
    heading("Memory");
    editMemory(session);
}

void drawCameraTab(Desk& desk) {
    Session& session = desk.session;
    Navigator& navigator = session.panes.active().navigator;
    choose(row("Dragging"), desk.isFlying, {"Orbits", "Looks around"});
    ImGui::SliderFloat(row("Flight speed").c_str(), &desk.flightSpeed, 0.05F, 20, "%.2f×", kByFactors);
    editUp(session);
    Pose pose = navigator.goal();
    auto degrees = static_cast<float>(pose.verticalDegrees());
    if (ImGui::SliderFloat(row("Field of view").c_str(), &degrees, 5, 120, "%.0f°",
                           ImGuiSliderFlags_AlwaysClamp)) {
        pose.setVerticalDegrees(degrees);
        navigator.glideTo(pose);
    }
    choose(row("Projection"), session.panes.lens.projection, {"Perspective", "Orthographic"});
    editLayout(session.panes);
    heading("Path");
    editPath(desk);
}

void drawDebugTab(Desk& desk) {
    DebugOptions& debug = desk.session.panes.active().options.debug;
    sayWhichHalf(desk.session.panes);
    choose(row("Colour by"), debug.tint, {"Nothing", "Level", "Tier", "Residency", "Overdraw"});
    quietText(legendOf(debug.tint));
    choose(row("Levels"), debug.levelMode, {"Automatic", "Fine only", "Coarse only"});
    ImGui::Checkbox("Freeze culling", &debug.freezeCulling);
    tooltip("Keeps what was chosen for this camera. Move away to look at it.");
    ImGui::Checkbox("Freeze paging", &debug.freezePaging);
    tooltip("Asks for no more data");

    ImGui::Checkbox("Plot the last frames", &desk.showsPlots);

    heading("Last frame");
    const FrameStats stats = latestStats(desk.session);
    const auto count = [](std::uint64_t value) { return shortCount(static_cast<double>(value)); };
    figure("Chunks", fmt::format("{} in view, {} coarse", count(stats.budget.visibleChunks),
                                 count(stats.budget.coarseChunks)));
    figure("Drawn", fmt::format("{} of {} in view", count(stats.drawn),
                                count(stats.budget.requested + stats.budget.reserved)));
    figure("Time", fmt::format("{:.1f} ms GPU, {:.1f} ms CPU", stats.gpuMs + stats.meshMs, stats.cpuMs));
    if (stats.overdraw)
        figure("Overdraw", fmt::format("{:.1f} splats a pixel", stats.overdraw->blended));
}

void drawPlots(const Session& session) {
    const std::deque<Sample>& samples = session.frames.samples();
    const Sample last = samples.empty() ? Sample{} : samples.back();
    plot("Frame", samples, &Sample::seconds, fmt::format("{:.1f} ms", 1000 * last.seconds));
    plot("Splats drawn", samples, &Sample::splats, shortCount(last.splats));
    plot("Pool", samples, &Sample::poolBytes, shortBytes(last.poolBytes));
    plot("Downloads", samples, &Sample::bytesPerSecond,
         shortBytes(session.frames.isAtRest() ? 0 : last.bytesPerSecond) + "/s");
}

} // namespace stipple::viewer
