// This file has the two commands that edit splats on their way to a file: convert and publish.

#include "commands.hpp"

#include <stipple/error.hpp>
#include <stipple/publish.hpp>

#include <CLI/CLI.hpp>
#include <fmt/format.h>

namespace stipple::cli {
namespace {

constexpr const char* kEdits = "Edits, of all sources together";

struct ConvertArguments {
    std::vector<std::string> paths;
    ConvertOptions options;
    Vec3 translation{};
    Vec3 degrees{};
    Vec3 scale{1, 1, 1};
    std::optional<Vec3> eye;
    std::optional<Vec3> target;
};

void addEditFlags(CLI::App& command, ConvertArguments& arguments) {
    ConvertOptions& options = arguments.options;
    const std::string usualGroup = command.option_defaults()->get_group();
    command.option_defaults()->group(kEdits);
    addFlag(command, "--scale", "S|X,Y,Z", "Scale about the origin; a negative factor mirrors",
            [&](const std::string& text) {
                const std::vector<double> factors = parseNumbers(text, {1, 3});
                arguments.scale = {factors.front(), factors[factors.size() / 2], factors.back()};
            });
    addFlag(command, "--rotate", "X,Y,Z", "Then turn by these degrees about x, then y, then z",
            [&](const std::string& text) { arguments.degrees = parseVec3(text); });
    addFlag(command, "--translate", "X,Y,Z", "Then move",
            [&](const std::string& text) { arguments.translation = parseVec3(text); });
    addFlag(command, "--crop", "X0,Y0,Z0,X1,Y1,Z1", "Then keep the splats whose centres lie in this box",
            [&](const std::string& text) { options.crop = parseBox(text); });
    addFlag(command, "--crop-sphere", "X,Y,Z,R", "Keep only those in this sphere",
            [&](const std::string& text) { options.cropSphere = parseSphere(text); });
    addRepeatedFlag(command, "--cut-box", "X0,Y0,Z0,X1,Y1,Z1", "Drop those in this box; it may be repeated",
                    [&](const std::string& text) { options.cutBoxes.push_back(parseBox(text)); });
    addRepeatedFlag(command, "--cut-sphere", "X,Y,Z,R", "Drop those in this sphere; it may be repeated",
                    [&](const std::string& text) { options.cutSpheres.push_back(parseSphere(text)); });
    addFlag(command, "--max-size", "S", "Drop splats with a standard deviation above this",
            [&](const std::string& text) { options.maxSize = parseNumbers(text, {1})[0]; });
    addRepeatedFlag(command, "--where", "CONDITION",
                    "Keep splats that meet it, such as 'label!=3'; it may be repeated",
                    [&](const std::string& text) { options.conditions.push_back(text); });
    command.add_option("--min-opacity", options.minOpacity, "Drop splats fainter than this, from 0 to 1")
        ->type_name("A");
    command.add_flag("--clean", options.clean, "Drop floaters, haze and far islands");
    command.add_flag("--only-floaters", options.keepsOnlyFloaters,
                     "Write what --clean would drop, and nothing else");
    addFlag(command, "--decimate", "COUNT|P%", "Merge splats down to a count or a percentage",
            [&](const std::string& text) {
                if (text.ends_with('%'))
                    options.decimateFraction = parseNumbers(text.substr(0, text.size() - 1), {1})[0] / 100;
                else
                    options.decimateCount = parseCount(text);
            });
    command.option_defaults()->group(usualGroup);
}

void addSharedFlags(CLI::App& command, ConvertArguments& arguments) {
    ConvertOptions& options = arguments.options;
    addReadFlags(command, options.read);
    addTimeFlag(command, options.read.time);
    command
        .add_option("--environment", options.environment,
                    "A sky, which .stipple and Streamed SOG keep apart and always draw")
        ->type_name("SOURCE");
    addAllowLossFlag(command, options.allowLoss);
    addEditFlags(command, arguments);
    addFlag(command, "--up", "AXIS", "Where the sources' sky is, such as z or 0,-1,0.2; estimated by default",
            [&](const std::string& text) { options.up = parseUp(text); });
    CLI::Option* eye =
        addFlag(command, "--eye", "X,Y,Z", "Where the start camera stands, in the sources' coordinates",
                [&](const std::string& text) { arguments.eye = parseVec3(text); });
    addFlag(command, "--target", "X,Y,Z", "What it looks at", [&](const std::string& text) {
        arguments.target = parseVec3(text);
    })->needs(eye);
    eye->needs("--target");
    command
        .add_option("--lod-levels", options.lodLevels, "Levels of a Streamed SOG, or tiers of a .untoldgs")
        ->type_name("N");
    addEffortFlag(command, options.effort);
    addSizeFlag(command, "--memory", options.memory,
                "Spill to disk beyond this; half the free memory by default");
    addOverwriteFlag(command, options.overwrite);
}

/// Other tools apply an edit to the source before it. Here it applies to all, which must not come as a
/// surprise.
void checkPlacesOfEdits(const CLI::App& command, std::size_t sources, Console& console) {
    std::size_t before = 0;
    for (const CLI::Option* option : command.parse_order()) {
        before += option->get_positional() ? 1 : 0;
        if (option->get_group() != kEdits || before == 0 || before > sources || sources < 2)
            continue;
        const std::string fact =
            option->get_name() + " applies to all sources, and not only to the one before it";
        const std::string remedy = "To edit one source, convert it by itself, or place it in a scene file";
        if (before < sources)
            throw Error(
                ErrorKind::invalidArgument,
                fmt::format("{}, so it cannot stand between them; put it first or last. {}", fact, remedy));
        console.warn(fmt::format("{}. {}", fact, remedy));
    }
}

/// Completes the options, and returns the sources.
std::vector<std::string> finishParsing(const CLI::App& command, ConvertArguments& arguments,
                                       Console& console) {
    const auto& paths = arguments.paths;
    if (paths.size() < 2)
        throw Error(ErrorKind::invalidArgument, command.get_name() + " needs a source and an output");
    checkPlacesOfEdits(command, paths.size() - 1, console);
    arguments.options.transform = Transform::compose(
        arguments.translation, Quaternion::fromEulerDegrees(arguments.degrees), arguments.scale);
    if (arguments.eye && arguments.target)
        arguments.options.start = {*arguments.eye, *arguments.target};
    std::vector sources(paths.begin(), paths.end() - 1);
    warnOfNumberedSources(sources, console);
    return sources;
}

void summarise(const ConvertReport& report, Console& console) {
    const std::string of =
        report.splatsWritten == report.splatsRead ? "" : " from " + withCommas(report.splatsRead);
    const std::string frames = report.clip ? fmt::format(", in a clip of {:.3g} s", report.clip->duration)
                               : report.frames == 0
                                   ? ""
                                   : fmt::format(", in {} frames", withCommas(report.frames));
    console.summary(
        fmt::format("{}: {} splats{}{}", report.path, withCommas(report.splatsWritten), of, frames));
}

void addConvert(CLI::App& app, Console& console) {
    const auto arguments = std::make_shared<ConvertArguments>();
    ConvertOptions& options = arguments->options;
    CLI::App& command =
        *app.add_subcommand("convert", "Merge and edit sources, and write them in another format");
    command
        .add_option("PATHS", arguments->paths,
                    "SOURCE... OUTPUT. The output ends in .stipple, .ply, .compressed.ply, .spz, .sog,\n"
                    "meta.json, lod-meta.json, tileset.json, .untoldgs, .splat or .glb.\n"
                    "A name such as out_%04d.sog gets a file for each frame of a clip")
        ->required()
        ->type_name("");
    addSharedFlags(command, *arguments);
    command.add_flag("--upright", options.upright,
                     "Turn the capture so that it stands upright in the output's format");
    addFlag(command, "--place", "LAT,LON,HEIGHT[,HEADING]",
            "Put a local capture's zero there, upright: degrees, and metres above the ellipsoid",
            [&options](const std::string& text) {
                const std::vector<double> numbers = parseNumbers(text, {3, 4});
                options.place = {numbers[0], numbers[1], numbers[2]};
                options.heading = numbers.size() > 3 ? numbers[3] : 0;
            });
    command
        .add_option("--to-crs", options.toCrs, "Reproject into this system, or into metres around a place")
        ->type_name("CODE|local");
    command.add_flag("--plain-tiles", options.plainTiles,
                     "Write a tileset's tiles as plain glTF, and not as SPZ");
    addFlag(command, "--fps", "N", "Frames a second of a sequence that is written; the clip's by default",
            [&options](const std::string& text) { options.fps = parseFrameRate(text); })
        ->excludes("--time");
    command.add_option("--spz-version", options.spzVersion, "4 by default; older viewers need 3")
        ->type_name("3|4");
    command.add_option("--sog-version", options.sogVersion, "2 by default; 3 keeps opacity above 1")
        ->type_name("2|3");
    command.callback([&command, arguments, &console] {
        const std::vector<std::string> sources = finishParsing(command, *arguments, console);
        summarise(convert(sources, arguments->paths.back(), arguments->options, console.control()), console);
    });
}

void addPublish(CLI::App& app, Console& console) {
    struct Arguments : ConvertArguments {
        PublishOptions page;
    };
    const auto arguments = std::make_shared<Arguments>();
    PublishOptions& page = arguments->page;
    page.device = {.onWarning = [&console](const std::string& message) { console.warn(message); },
                   .cachesShaders = true};
    CLI::App& command =
        *app.add_subcommand("publish", "Write a static site that shows the sources in a browser");
    command.add_option("PATHS", arguments->paths, "SOURCE... FOLDER")->required()->type_name("");
    command.add_option("--title", page.title, "By default the name of the first source")->type_name("TEXT");
    addRepeatedFlag(command, "--credit", "TEXT", "A line under the title; it may be repeated",
                    [&](const std::string& text) { page.credits.push_back(text); });
    addFlag(command, "--background", "r,g,b", "From 0 to 1", [&](const std::string& text) {
        std::ranges::transform(parseVec3(text), page.background.begin(),
                               [](double value) { return static_cast<float>(value); });
    });
    command
        .add_option("--device", page.device.name,
                    "Part of the name of the Vulkan device that draws the poster")
        ->type_name("NAME");
    addSharedFlags(command, *arguments);
    command.callback([&command, arguments, &console] {
        const std::vector<std::string> sources = finishParsing(command, *arguments, console);
        arguments->page.convert = arguments->options;
        const std::string& folder = arguments->paths.back();
        summarise(publish(sources, folder, arguments->page, console.control()), console);
        console.summary(fmt::format("To preview it, open http://127.0.0.1:8000 after: python3 -m http.server "
                                    "--bind 127.0.0.1 --directory={}",
                                    shellWord(folder)));
        console.summary(fmt::format(
            "To share it, copy the folder to any static host, as by: aws s3 sync {} s3://BUCKET/NAME",
            shellWord(folder)));
    });
}

} // namespace

void addConvertCommands(CLI::App& app, Console& console) {
    addConvert(app, console);
    addPublish(app, console);
}

} // namespace stipple::cli
