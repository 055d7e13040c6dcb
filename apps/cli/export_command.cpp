#include "commands.hpp"

#include <stipple/cook.hpp>
#include <stipple/error.hpp>

#include <CLI/CLI.hpp>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>

// The flags and their defaults are those of `untoldengine export`, so that its scripts run unchanged.

namespace stipple::cli {
namespace {

struct ExportArguments {
    std::string input;
    std::string output;
    CookOptions options;
    Mat3 upright = kIdentity;
    bool flipYz = false;
    double scale = 1;
    double yawDegrees = 0;
    Vec3 translation{};
    double cropMargin = 0;
};

constexpr Mat3 kFromZUp{{{1, 0, 0}, {0, 0, 1}, {0, -1, 0}}};
constexpr Mat3 kFromYDown{{{1, 0, 0}, {0, -1, 0}, {0, 0, -1}}};

int wholeNumber(double value, int least, int greatest, const std::string& text) {
    if (value < least || value > greatest || value != std::floor(value))
        refuse(text, fmt::format("in whole numbers from {} to {}", least, greatest));
    return static_cast<int>(value);
}

int parseWhole(const std::string& text, int least, int greatest) {
    return wholeNumber(parseNumbers(text, {1})[0], least, greatest, text);
}

template <typename T>
void addNumberFlag(CLI::App& command, const std::string& name, const std::string& valueName, T& value,
                   const std::string& help) {
    addFlag(command, name, valueName, help,
            [&value](const std::string& text) { value = static_cast<T>(parseNumbers(text, {1})[0]); });
}

void addPlacementFlags(CLI::App& command, ExportArguments& arguments) {
    addFlag(command, "--splat-up-axis", "y|z|-y", "The capture's up, which becomes +y; y by default",
            [&](const std::string& text) {
                if (text != "y" && text != "z" && text != "-y")
                    refuse(text, "y, z or -y");
                arguments.upright = text == "y" ? kIdentity : text == "z" ? kFromZUp : kFromYDown;
            });
    command.add_flag("--splat-flip-yz", arguments.flipYz, "The same as --splat-up-axis=-y, and overrides it");
    addFlag(command, "--splat-scale", "S", "Then scale", [&](const std::string& text) {
        arguments.scale = parseNumbers(text, {1})[0];
        if (arguments.scale <= 0)
            refuse(text, "above 0");
    });
    addNumberFlag(command, "--splat-yaw-degrees", "D", arguments.yawDegrees, "Then turn about +y");
    addFlag(command, "--splat-translate,--translate", "X,Y,Z", "Then move",
            [&](const std::string& text) { arguments.translation = parseVec3(text); });
    addFlag(command, "--splat-crop", "X0,Y0,Z0,X1,Y1,Z1",
            "Then keep the splats whose centres lie in this box",
            [&](const std::string& text) { arguments.options.crop = parseBox(text); });
    addNumberFlag(command, "--splat-crop-margin", "M", arguments.cropMargin, "Widen that box on every side");
}

void addDetailFlags(CLI::App& command, CookOptions& options) {
    addNumberFlag(command, "--splat-min-opacity", "A", options.minOpacity,
                  "Drop fainter splats; 0.005 by default");
    addCountFlag(command, "--splat-max-count", options.maxSplats,
                 "Merge splats down to this many; 0 is no limit");
    addFlag(command, "--splat-sh-degree", "0..3", "The source's by default",
            [&](const std::string& text) { options.shDegree = parseWhole(text, 0, 3); });
    CLI::Option* levels = addFlag(
        command, "--lod-levels", "N|auto",
        "Write N tiers, each half the one before, or as many as end in one chunk",
        [&](const std::string& text) { options.tiers = text == "auto" ? 0 : parseWhole(text, 1, 40); });
    addFlag(command, "--lod-fractions", "1,F,...", "Write tiers with these shares of the splats",
            [&](const std::string& text) {
                options.tierFractions = parseNumbers(text, {std::size_t(std::ranges::count(text, ',') + 1)});
            })
        ->excludes(levels);
    addEffortFlag(command, options.effort);
    addFlag(command, "--splat-chunk-splats", "N", "The most in a chunk: a power of two; 1024 by default",
            [&](const std::string& text) { options.chunkSplats = parseWhole(text, 2, 16384); });
    addFlag(command, "--splat-coarse-levels", "auto|0|1|2",
            "Merged stand-ins for each chunk; by default in files of 64 chunks or more",
            [&](const std::string& text) {
                if (text != "auto")
                    options.coarseLevels = parseWhole(text, 0, 2);
            });
    addFlag(command, "--splat-coarse-ratio-log2", "R1[,R2]", "They keep one splat in 2^R; 3,6 by default",
            [&](const std::string& text) {
                options.coarseRatioLog2.clear();
                for (const double ratio : parseNumbers(text, {1, 2}))
                    options.coarseRatioLog2.push_back(wholeNumber(ratio, 1, 14, text));
            });
}

void addLabelFlags(CLI::App& command, CookOptions& options) {
    command.add_flag("--splat-environment", options.environment, "Label the asset an environment");
    command.add_flag("--splat-antialiased", options.antialiased, "Label the splats antialiased");
    addFlag(command, "--splat-exposure-ev", "EV", "The capture's exposure; by default the source's, or 0",
            [&](const std::string& text) {
                options.exposureEv = static_cast<float>(parseNumbers(text, {1})[0]);
            });
    addFlag(command, "--splat-white-balance", "R,G,B",
            "Gains on linear colour; by default the source's, or 1,1,1", [&](const std::string& text) {
                std::ranges::transform(parseVec3(text), options.whiteBalance.emplace().begin(),
                                       [](double gain) { return static_cast<float>(gain); });
            });
}

CookOptions optionsFrom(const ExportArguments& arguments) {
    CookOptions options = arguments.options;
    options.transform =
        Transform::compose(arguments.translation, Quaternion::fromEulerDegrees({0, arguments.yawDegrees, 0}),
                           {arguments.scale, arguments.scale, arguments.scale}) *
        Transform{arguments.flipYz ? kFromYDown : arguments.upright};
    for (int axis = 0; options.crop && axis < 3; ++axis) {
        options.crop->min[axis] -= arguments.cropMargin;
        options.crop->max[axis] += arguments.cropMargin;
    }
    return options;
}

void print(const CookReport& report, Console& console) {
    console.summary(fmt::format("kept {} of {} splats, at SH degree {}", withCommas(report.tiers[0].splats),
                                withCommas(report.inputSplats), report.shDegree));
    console.summary(fmt::format("  dropped for opacity {}, degenerate {}, crop {}; merged for budget {}",
                                withCommas(report.droppedByOpacity), withCommas(report.droppedAsUnusable),
                                withCommas(report.droppedByCrop), withCommas(report.mergedForBudget)));
    for (const CookedTier& tier : report.tiers) {
        console.summary(fmt::format("{}: {} splats, {} chunks, {} bytes", tier.path, withCommas(tier.splats),
                                    withCommas(tier.chunks), withCommas(tier.bytes)));
        std::vector<std::string> counts;
        std::ranges::transform(tier.coarseSplats, std::back_inserter(counts), withCommas);
        const std::string coarse = fmt::format("coarse levels of {} splats", fmt::join(counts, " and "));
        console.summary(fmt::format("  meanSquaredSplatExtent {:.6g}; {}", tier.meanSquaredSplatExtent,
                                    counts.empty() ? "no coarse levels" : coarse));
    }
    const auto halfExtent = [&](int axis) {
        return (report.assetBounds.max[axis] - report.assetBounds.min[axis]) / 2;
    };
    console.summary(fmt::format("boundingBoxHalfExtent {:.6g}, {:.6g}, {:.6g}", halfExtent(0), halfExtent(1),
                                halfExtent(2)));
}

} // namespace

void addExportCommand(CLI::App& app, Console& console) {
    const auto arguments = std::make_shared<ExportArguments>();
    CLI::App& command = *app.add_subcommand("export", "Cook a .untoldgs, with Untold Engine's flags");
    command.add_option("--input", arguments->input, "Any splat file, folder or scene file")
        ->required()
        ->type_name("SOURCE");
    command.add_option("--output", arguments->output, "Tiers are named NAME_lod0.untoldgs and so on")
        ->required()
        ->type_name("NAME.untoldgs");
    addPlacementFlags(command, *arguments);
    addDetailFlags(command, arguments->options);
    addLabelFlags(command, arguments->options);
    addAllowLossFlag(command, arguments->options.allowLoss);
    addReadFlags(command, arguments->options.read);
    addTimeFlag(command, arguments->options.read.time);
    addSizeFlag(command, "--memory", arguments->options.memory,
                "Spill to disk beyond this; half the free memory by default");
    addOverwriteFlag(command, arguments->options.overwrite);
    command.callback([arguments, &console] {
        print(cook(arguments->input, arguments->output, optionsFrom(*arguments), console.control()), console);
    });
}

} // namespace stipple::cli
