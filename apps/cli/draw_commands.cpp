// This file defines the flags of the commands that draw.

#include "commands.hpp"
#include "draw.hpp"

#include <stipple/error.hpp>

#include <CLI/CLI.hpp>
#include <fmt/format.h>

namespace stipple::cli {
namespace {

template <typename Value>
using Choices = std::vector<std::pair<std::string, Value>>;

template <typename Value>
std::string namesOf(const Choices<Value>& choices, const std::string& separator) {
    std::string names;
    for (const auto& choice : choices)
        names += (names.empty() ? "" : separator) + choice.first;
    return names;
}

template <typename Value>
Value chosen(const Choices<Value>& choices, const std::string& text) {
    for (const auto& [word, value] : choices)
        if (word == CLI::detail::to_lower(text))
            return value;
    throw Error(ErrorKind::invalidArgument,
                fmt::format("\"{}\" is not one of {}", text, namesOf(choices, "|")));
}

template <typename Target, typename Value>
void addChoice(CLI::App& command, const std::string& name, Target& target, const Choices<Value>& choices,
               const std::string& help) {
    addFlag(command, name, namesOf(choices, "|"), help,
            [&target, choices](const std::string& text) { target = chosen(choices, text); });
}

int wholeWithin(double value, double low, double high) {
    if (value != std::floor(value))
        throw Error(ErrorKind::invalidArgument, fmt::format("{} is not a whole number", value));
    return static_cast<int>(within(value, low, high));
}

double parseNumber(const std::string& text) {
    return parseNumbers(text, {1})[0];
}

void addCameraFlags(CLI::App& command, DrawArguments& arguments) {
    CLI::Option* cameras = command
                               .add_option("--cameras", arguments.camerasPath,
                                           "A cameras.json, transforms.json, COLMAP model or camera path")
                               ->type_name("PATH");
    addFlag(command, "--eye", "X,Y,Z", "Where the camera stands", [&](const std::string& text) {
        arguments.eye = parseVec3(text);
    })->excludes(cameras);
    addFlag(command, "--target", "X,Y,Z", "What it looks at, and what an orbit circles",
            [&](const std::string& text) { arguments.target = parseVec3(text); })
        ->excludes(cameras);
    addFlag(command, "--orbit", "N", "A turntable of N cameras", [&](const std::string& text) {
        arguments.orbit = wholeWithin(parseNumber(text), 1, 100'000);
    })->excludes(cameras);
    addFlag(command, "--size", "WxH", "Of the picture; 1280x720 or the camera's own",
            [&](const std::string& text) {
                const std::vector<double> sides = parseNumbers(CLI::detail::to_lower(text), {2}, 'x');
                arguments.size = {wholeWithin(sides[0], 1, kMaxImageSide),
                                  wholeWithin(sides[1], 1, kMaxImageSide)};
            });
    addFlag(command, "--up", "AXIS", "Where the sky is, such as -y or 0,-1,0.2; estimated by default",
            [&](const std::string& text) { arguments.up = parseUp(text); });
    addFlag(command, "--near", "Z", "The near plane; 0.01 by default",
            [&](const std::string& text) { arguments.nearPlane = within(parseNumber(text), 0, 1e30); });
    addFlag(command, "--fov", "DEGREES", "The vertical field of view; 40 or the camera's own",
            [&](const std::string& text) { arguments.fieldOfView = within(parseNumber(text), 0.001, 179); });
    addFlag(command, "--stereo", "DISTANCE", "Pairs side by side, from eyes this far apart",
            [&](const std::string& text) { arguments.eyeSeparation = within(parseNumber(text), 0, 1e12); });
    addFlag(command, "--ortho", "HEIGHT", "An orthographic picture this many units high",
            [&](const std::string& text) {
                arguments.orthographicHeight = within(parseNumber(text), 1e-12, 1e12);
            });
}

using DebugSwitch = std::function<void(DrawArguments&)>;

DebugSwitch turnOn(bool DebugOptions::* option) {
    return [option](DrawArguments& arguments) { arguments.view.debug.*option = true; };
}

void addDebugFlag(CLI::App& command, DrawArguments& arguments) {
    const Choices<DebugSwitch> switches{
        {"no-chunk-cull", turnOn(&DebugOptions::noChunkCull)},
        {"no-occlusion-cull", turnOn(&DebugOptions::noOcclusionCull)},
        {"no-depth-test", turnOn(&DebugOptions::noDepthTest)},
        {"no-occluder-shell", turnOn(&DebugOptions::noOccluderShells)},
        {"no-blend-cap", turnOn(&DebugOptions::noBlendCap)},
        {"no-budget", turnOn(&DebugOptions::noBudget)},
        {"no-saturation-stop", turnOn(&DebugOptions::noSaturationStop)},
        {"no-visibility", turnOn(&DebugOptions::noVisibility)},
        {"no-level-fade", turnOn(&DebugOptions::noFades)},
        {"no-paging", [](DrawArguments& a) { a.scene.pageAbove = UINT64_MAX; }},
        {"page-all", [](DrawArguments& a) { a.scene.pageAbove = 0; }},
        {"evict-farthest", turnOn(&DebugOptions::evictFarthest)},
        {"freeze-paging", turnOn(&DebugOptions::freezePaging)},
        {"freeze-culling", turnOn(&DebugOptions::freezeCulling)},
        {"no-page-fade", turnOn(&DebugOptions::noFades)},
        {"uniform-quotas", [](DrawArguments& a) { a.view.detail.rule = BudgetRule::uniform; }},
        {"density-quotas", [](DrawArguments& a) { a.view.detail.rule = BudgetRule::density; }},
        {"fine-only", [](DrawArguments& a) { a.view.debug.levelMode = LevelMode::fineOnly; }},
        {"coarse-only", [](DrawArguments& a) { a.view.debug.levelMode = LevelMode::coarseOnly; }},
        {"level-tint", [](DrawArguments& a) { a.view.debug.tint = Tint::level; }},
        {"tier-tint", [](DrawArguments& a) { a.view.debug.tint = Tint::tier; }},
        {"residency-tint", [](DrawArguments& a) { a.view.debug.tint = Tint::residency; }},
        {"overdraw", [](DrawArguments& a) { a.view.debug.tint = Tint::overdraw; }},
        {"profile", [](DrawArguments& a) { a.printsProfile = true; }}};
    addFlag(command, "--debug", "NAME,...", namesOf(switches, ", "),
            [&arguments, switches](const std::string& text) {
                for (const std::string& name : CLI::detail::split(text, ','))
                    chosen(switches, CLI::detail::trim_copy(name))(arguments);
            });
}

void addDetailFlags(CLI::App& command, DrawArguments& arguments) {
    DetailOptions& detail = arguments.view.detail;
    addChoice<Quality, Quality>(command, "--quality", detail.quality,
                                {{"low", Quality::low},
                                 {"medium", Quality::medium},
                                 {"high", Quality::high},
                                 {"full", Quality::full}},
                                "full draws every splat, or fails and says what memory that takes");
    addFlag(command, "--budget", "COUNT", "The most splats in a frame; by the profile and quality by default",
            [&](const std::string& text) {
                detail.budget = parseCount(text);
                if (detail.budget == 0)
                    throw Error(ErrorKind::invalidArgument, "a budget cannot be 0");
            });
    addChoice<Profile, Profile>(command, "--profile", arguments.scene.profile,
                                {{"desktop", Profile::desktop}, {"mobile", Profile::mobile}},
                                "The default budget and limits; desktop by default");
    addDebugFlag(command, arguments);
}

void addPictureFlags(CLI::App& command, DrawArguments& arguments) {
    addCameraFlags(command, arguments);
    addDetailFlags(command, arguments);
    addTimeFlag(command, arguments.time, "The moment of a clip to draw, or to play it from");
    addChoice<ToneMap, ToneMap>(
        command, "--tone-map", arguments.view.toneMap,
        {{"none", ToneMap::none}, {"reinhard", ToneMap::reinhard}, {"aces", ToneMap::aces}},
        "Applied once to the finished picture; none by default");
    addFlag(command, "--background", "r,g,b[,a]", "From 0 to 1", [&](const std::string& text) {
        const std::vector<double> values = parseNumbers(text, {3, 4});
        for (std::size_t channel = 0; channel < values.size(); ++channel)
            arguments.view.background[channel] = static_cast<float>(within(values[channel], 0, 1));
    });
    addChoice<SortKey, SortKey>(command, "--sort", arguments.view.sortKey,
                                {{"depth", SortKey::depth}, {"distance", SortKey::distance}},
                                "What splats are ordered by; depth by default, and distance in stereo");
    addChoice<Filter, Filter>(command, "--filter", arguments.view.filter,
                              {{"auto", Filter::automatic}, {"trained", Filter::trained}},
                              "auto stays right from afar; trained is the trainer's picture at every size");
    addChoice<BlendSpace, BlendSpace>(command, "--blend", arguments.view.blendSpace,
                                      {{"display", BlendSpace::display}, {"linear", BlendSpace::linear}},
                                      "The space that colours mix in; display by default");
    addSizeFlag(command, "--memory", arguments.scene.memory, "The ceiling on GPU memory, pictures apart");
    command.add_option("--device", arguments.device.name, "Part of a Vulkan device's name, or its number")
        ->type_name("NAME");
}

void addSourceFlags(CLI::App& command, DrawArguments& arguments) {
    addPictureFlags(command, arguments);
    addReadFlags(command, arguments.read);
    addSizeFlag(command, "--host-memory", arguments.scene.hostMemory,
                "For streamed data on its way; 1G by default");
    addChoice<std::optional<bool>, bool>(command, "--antialiased", arguments.antialiased,
                                         {{"on", true}, {"off", false}},
                                         "Overrides what the files say of their training");
    addFlag(command, "--exposure", "EV", "Stops of light added to the splats", [&](const std::string& text) {
        arguments.exposureEv = static_cast<float>(within(parseNumber(text), -32, 32));
    });
    addFlag(command, "--filter-variance", "PX2", "Of the screen-space filter in training; 0.3 by default",
            [&](const std::string& text) { arguments.filterVariance = within(parseNumber(text), 0, 1000); });
}

/// Adds a command that runs `action` on arguments that live as long as it does.
template <typename Arguments>
std::pair<CLI::App&, Arguments&> addCommand(CLI::App& app, const std::string& name, const std::string& help,
                                            void (*action)(const Arguments&, Console&), Console& console) {
    const auto arguments = std::make_shared<Arguments>();
    CLI::App& command = *app.add_subcommand(name, help);
    arguments->device.onWarning = [&console](const std::string& message) { console.warn(message); };
    arguments->device.cachesShaders = true;
    command.callback([arguments, action, &console] {
        arguments->view.time = arguments->time.value_or(0);
        action(*arguments, console);
    });
    return {command, *arguments};
}

void addFrameRateFlag(CLI::App& command, DrawArguments& arguments) {
    addFlag(command, "--fps", "N", "Frames a second of a film, a camera path or a clip; 30 by default",
            [&](const std::string& text) { arguments.fps = parseFrameRate(text); });
}

void addDeliveryFlags(CLI::App& command, RenderArguments& arguments) {
    addFrameRateFlag(command, arguments);
    addFlag(command, "--speed", "FACTOR", "How fast a clip plays; 0 holds one moment, and 1 is its own pace",
            [&](const std::string& text) { arguments.speed = within(parseNumber(text), 0, 1000); });
    command.add_option("--depth", arguments.depthPath, "Also write depth as float TIFF: a .tif or a folder")
        ->type_name("PATH");
    addChoice<bool, bool>(command, "--projection", arguments.isPanorama,
                          {{"perspective", false}, {"equirect", true}},
                          "equirect is a 360 panorama, 4096x2048 by default");
    CLI::Option* topDown =
        addFlag(command, "--top-down", "PIXEL_SIZE",
                "An orthophoto with pixels this many units wide; a .tif is a GeoTIFF",
                [&](const std::string& text) { arguments.topDown = within(parseNumber(text), 1e-12, 1e12); });
    for (const char* other : {"--cameras", "--orbit", "--size", "--fov", "--ortho", "--stereo", "--live",
                              "--stats", "--target", "--projection", "--speed"})
        topDown->excludes(other);
}

void addRender(CLI::App& app, Console& console) {
    auto [command, arguments] = addCommand(app, "render", "Draw pictures of splats", render, console);
    arguments.tellsDoubt = true;
    command.add_option("SOURCE", arguments.sources, "Files, folders or scene files, drawn together")
        ->required();
    command
        .add_option("-o,--out", arguments.out,
                    "A .png, .jpg, .webp or .tif; an .mp4 or .webm; a folder for\n00000.png and so on; or a "
                    "pattern such as frames/%05d.jpg")
        ->type_name("PATH")
        ->required();
    command.add_option("--stats", arguments.statsPath, "Write each frame's statistics as JSON")
        ->type_name("FILE");
    addOverwriteFlag(command, arguments.overwrite);
    command.add_flag("--live", arguments.live, "One frame a camera, as a player would see it, fades and all");
    addFlag(command, "--supersample", "N", "N by N samples in each pixel; 1 by default",
            [&view = arguments.view](const std::string& text) {
                view.supersample = wholeWithin(parseNumber(text), 1, kMaxSupersample);
            })
        ->excludes("--live");
    command.add_flag("--allow-loss", arguments.view.allowLoss,
                     "Save a picture that lacks splats, with a warning");
    addSourceFlags(command, arguments);
    addDeliveryFlags(command, arguments);
}

void addPlaybackFlags(CLI::App& command, BenchArguments& arguments) {
    CLI::Option* play =
        addFlag(command, "--play", "SECONDS", "Play for so long against the clock, and time that",
                [&](const std::string& text) { arguments.playSeconds = parseDuration(text); });
    for (const char* other : {"--frames", "--live", "--samples"})
        play->excludes(other);
    addFlag(command, "--fps", "N", "The frames a second to aim for; 60 by default",
            [&](const std::string& text) { arguments.fps = parseFrameRate(text); })
        ->needs(play);
    CLI::Option* out =
        command.add_option("-o,--out", arguments.out, "Save some of the frames in this folder")
            ->type_name("PATH")
            ->needs(play);
    addFlag(command, "--pictures", "N", "How many to save; 10 by default", [&](const std::string& text) {
        arguments.pictures = wholeWithin(parseNumber(text), 1, 10'000);
    })->needs(out);
    addOverwriteFlag(command, arguments.overwrite);
}

void addBench(CLI::App& app, Console& console) {
    auto [command, arguments] = addCommand(app, "bench", "Time frames, stage by stage", bench, console);
    command.add_option("SOURCE", arguments.sources, "Files, folders or scene files, drawn together")
        ->required();
    addFlag(command, "--frames", "N", "Timed for each camera; 31 by default",
            [&frames = arguments.frames](const std::string& text) {
                frames = wholeWithin(parseNumber(text), 1, 1e6);
            });
    CLI::Option* live =
        command.add_flag("--live", arguments.live, "Time the cameras once each, as the frames of a path")
            ->excludes("--frames");
    command.add_flag("--samples", arguments.samples, "Also count the samples in each pixel")->excludes(live);
    addPlaybackFlags(command, arguments);
    command.add_flag("--json", arguments.json, "Print JSON");
    addSourceFlags(command, arguments);
}

void addCompare(CLI::App& app, Console& console) {
    auto [command, arguments] =
        addCommand(app, "compare", "Score one source's pictures against another's", compare, console);
    arguments.view.detail.quality = Quality::full;
    command.add_option("SOURCE", arguments.sources, "The reference, then the other; or two pictures")
        ->expected(2)
        ->required();
    command
        .add_option("--diff", arguments.differencePath,
                    "Write the differences, 8 times brighter: a .png or a folder")
        ->type_name("PATH");
    addOverwriteFlag(command, arguments.overwrite);
    command.add_flag("--json", arguments.json, "Print JSON");
    addSourceFlags(command, arguments);
}

void addView(CLI::App& app, Console& console) {
    auto [command, arguments] = addCommand(app, "view", "Fly through splats in a window", view, console);
    CLI::Option* const sources = command.add_option("SOURCE", arguments.sources,
                                                    "Files, folders, URLs or scene files, shown together");
    addSourceFlags(command, arguments);
    CLI::Option* const headset =
        command.add_flag("--xr", arguments.isInHeadset, "Show them in a headset, through OpenXR")
            ->needs(sources);
    addFlag(command, "--xr-scale", "UNITS", "The length in the scene that is one metre in the headset",
            [&](const std::string& text) { arguments.unitsPerMetre = within(parseNumber(text), 1e-6, 1e6); })
        ->needs(headset);
    command.add_option("--xr-picture", arguments.out, "Save what the eyes see at Ctrl-C, and their cameras")
        ->type_name("PATH")
        ->needs(headset);
    addOverwriteFlag(command, arguments.overwrite);
    // The runtime chooses the GPU, and the wearer's head is the camera.
    for (const char* name :
         {"--device", "--cameras", "--orbit", "--fov", "--ortho", "--near", "--stereo", "--tone-map"})
        headset->excludes(name);
}

void addDemo(CLI::App& app, Console& console) {
    auto [command, arguments] = addCommand(app, "demo", "Grow a scene and show it", demo, console);
    arguments.view.background = {0.72F, 0.84F, 0.94F, 1};
    arguments.up = Vec3{0, -1, 0};
    command
        .add_option("-o,--out", arguments.out, "A picture, film, folder or .stipple, in place of a window")
        ->type_name("PATH");
    addFrameRateFlag(command, arguments);
    addOverwriteFlag(command, arguments.overwrite);
    addPictureFlags(command, arguments);
}

} // namespace

void addDrawCommands(CLI::App& app, Console& console) {
    addView(app, console);
    addRender(app, console);
    addBench(app, console);
    addCompare(app, console);
    addDemo(app, console);
}

} // namespace stipple::cli
