#include "commands.hpp"

#include <stipple/convert.hpp>
#include <stipple/error.hpp>

#include <CLI/CLI.hpp>
#include <fmt/format.h>
#include <fmt/ranges.h>

namespace stipple::cli {
namespace {

std::string_view nameOf(SplatModel model) {
    constexpr std::array<std::string_view, 3> kNames{"standard", "antialiased", "flat"};
    return kNames[static_cast<std::size_t>(model)];
}

/// Every value is a number or a fixed word, so nothing needs escaping.
std::string asJson(const SourceInfo& info) {
    const auto list = [](const auto& values) { return fmt::format("[{}]", fmt::join(values, ", ")); };
    const Bounds bounds = info.bounds.empty() ? Bounds{{}, {}} : info.bounds;
    return fmt::format(
        R"({{"format": "{}", "splats": {}, "shDegree": {}, "model": "{}", )"
        R"("bounds": {{"min": {}, "max": {}}}, "levels": {}, "up": {}, "environmentSplats": {}}})",
        info.format, info.levels[0], info.shDegree, nameOf(info.model), list(bounds.min), list(bounds.max),
        list(info.levels), info.up ? list(*info.up) : "null", info.environmentSplats);
}

std::string asText(const SourceInfo& info) {
    std::vector<std::string> lines;
    const auto add = [&](std::string_view label, const auto& value) {
        lines.push_back(fmt::format("{:<11}{}", label, value));
    };
    const auto point = [](const Vec3& p) { return fmt::format("{:.3f}", fmt::join(p, ", ")); };
    add("format", info.format);
    add("splats", withCommas(info.levels[0]));
    for (std::size_t level = 1; level < info.levels.size(); ++level)
        add(fmt::format("level {}", level), withCommas(info.levels[level]));
    if (info.environmentSplats > 0)
        add("sky splats", withCommas(info.environmentSplats));
    add("SH degree", info.shDegree);
    add("model", nameOf(info.model));
    if (!info.bounds.empty())
        add("bounds", point(info.bounds.min) + "  to  " + point(info.bounds.max));
    if (info.up)
        add("up", point(*info.up));
    return fmt::format("{}", fmt::join(lines, "\n"));
}

void addInfo(CLI::App& app, Console& console) {
    struct Arguments {
        std::string source;
        InspectOptions options;
        bool json = false;
    };
    const auto arguments = std::make_shared<Arguments>();
    CLI::App& command = *app.add_subcommand("info", "Describe a splat file, mesh file, folder or scene file");
    command.add_option("SOURCE", arguments->source)->required()->type_name("");
    command.add_flag("--json", arguments->json, "Print one JSON object");
    command.add_flag("--verify", arguments->options.verify, "Read every level and check every checksum");
    addReadFlags(command, arguments->options.read);
    command.callback([arguments, &console] {
        const SourceInfo info = inspect(arguments->source, arguments->options, console.control());
        console.result(arguments->json ? asJson(info) : asText(info));
        if (arguments->options.verify && !arguments->json)
            console.result("verified   yes");
    });
}

struct ConvertArguments {
    std::vector<std::string> paths;
    ConvertOptions options;
    Vec3 translation{};
    Vec3 degrees{};
    Vec3 scale{1, 1, 1};
};

void addEditFlags(CLI::App& command, ConvertArguments& arguments) {
    ConvertOptions& options = arguments.options;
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
    command.add_option("--min-opacity", options.minOpacity, "Drop splats fainter than this, from 0 to 1")
        ->type_name("A");
    addFlag(command, "--decimate", "COUNT|P%", "Merge splats down to a count or a percentage",
            [&](const std::string& text) {
                if (text.ends_with('%'))
                    options.decimateFraction = parseNumbers(text.substr(0, text.size() - 1), {1})[0] / 100;
                else
                    options.decimateCount = parseCount(text);
            });
}

void addConvert(CLI::App& app, Console& console) {
    const auto arguments = std::make_shared<ConvertArguments>();
    ConvertOptions& options = arguments->options;
    CLI::App& command = *app.add_subcommand("convert", "Merge sources and write them in another format");
    command
        .add_option("PATHS", arguments->paths,
                    "SOURCE... OUTPUT. The output ends in .stipple, .ply, .compressed.ply, .spz, .sog,\n"
                    "meta.json, lod-meta.json, .untoldgs, .splat or .glb")
        ->required()
        ->type_name("");
    addReadFlags(command, options.read);
    command
        .add_option("--environment", options.environment,
                    "A sky, which .stipple and Streamed SOG keep apart and always draw")
        ->type_name("SOURCE");
    addAllowLossFlag(command, options.allowLoss);
    addEditFlags(command, *arguments);
    command
        .add_option("--lod-levels", options.lodLevels, "Levels of a Streamed SOG, or tiers of a .untoldgs")
        ->type_name("N");
    addEffortFlag(command, options.effort);
    command.add_option("--spz-version", options.spzVersion, "4 by default; older viewers need 3")
        ->type_name("3|4");
    command.add_option("--sog-version", options.sogVersion, "2 by default; 3 keeps opacity above 1")
        ->type_name("2|3");
    addSizeFlag(command, "--memory", options.memory,
                "Spill to disk beyond this; half the free memory by default");
    addOverwriteFlag(command, options.overwrite);

    command.callback([arguments, &console] {
        auto& [paths, chosen, translation, degrees, scale] = *arguments;
        if (paths.size() < 2)
            throw Error(ErrorKind::invalidArgument, "convert needs a source and an output");
        chosen.transform = Transform::compose(translation, Quaternion::fromEulerDegrees(degrees), scale);
        const ConvertReport report =
            convert({paths.begin(), paths.end() - 1}, paths.back(), chosen, console.control());
        const std::string of =
            report.splatsWritten == report.splatsRead ? "" : " from " + withCommas(report.splatsRead);
        console.summary(fmt::format("{}: {} splats{}", report.path, withCommas(report.splatsWritten), of));
    });
}

} // namespace

void addFileCommands(CLI::App& app, Console& console) {
    addInfo(app, console);
    addConvert(app, console);
}

} // namespace stipple::cli
