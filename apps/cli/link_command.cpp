#include "commands.hpp"

#include <stipple/error.hpp>
#include <stipple/links.hpp>
#include <stipple/text.hpp>

#include <CLI/CLI.hpp>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>

// The flags and their rules are those of `untoldengine gaussian-link`, so that its scripts run unchanged.

namespace stipple::cli {
namespace {

struct LinkArguments {
    std::string scene;
    std::optional<std::string> output;
    std::optional<std::string> payload;
    std::optional<std::uint32_t> entity;
    bool list = false;
    bool remove = false;
    bool inPlace = false;
    bool overwrite = false;

    float swapDistance = SplatLink().swapDistance;
    float occluderShrink = SplatLink().occluderShrink;
    float exposureOffsetEv = SplatLink().exposureOffsetEv;

    std::optional<Vec3> translation;
    std::optional<double> yawDegrees;
    std::optional<double> scale;
    bool clearAlignment = false;
};

/// Returns the fewest digits that give the stored float back, with a decimal point.
std::string asStored(double value) {
    const std::string text = fmt::to_string(static_cast<float>(value));
    return text.find_first_of(".en") == std::string::npos ? text + ".0" : text;
}

std::string describe(std::uint32_t entity, const SplatLink& link) {
    std::vector<std::string_view> flags;
    for (const auto& [isSet, name] : {std::pair{link.isMeshTwin, "meshTwin"},
                                      {link.isEnvironment, "environment"},
                                      {link.isWindowWorld, "windowWorld"}})
        if (isSet)
            flags.emplace_back(name);
    std::vector<std::uint32_t> counts;
    for (const SplatLink::Level& level : link.levels)
        counts.push_back(level.splats);
    std::string line = fmt::format("entity {}: {} [{}] {} [{}], swap {} m, shrink {} m, {} EV", entity,
                                   printable(withoutSecrets(link.payload)), fmt::join(flags, ", "),
                                   counts.size() > 1 ? fmt::format("{} levels", counts.size()) : "1 level",
                                   fmt::join(counts, ", "), asStored(link.swapDistance),
                                   asStored(link.occluderShrink), asStored(link.exposureOffsetEv));
    if (link.alignment) {
        const auto& [move, yawDegrees, scale] = *link.alignment;
        line += fmt::format(", align ({}, {}, {}) m, yaw {}°, scale {}", asStored(move[0]), asStored(move[1]),
                            asStored(move[2]), asStored(yawDegrees), asStored(scale));
    }
    return line;
}

void list(const std::string& scene, Console& console) {
    const SplatLinks links = readLinks(scene, console.control());
    if (links.empty())
        console.result("no gaussianAsset links");
    for (const auto& [entity, link] : links)
        console.result(describe(entity, link));
}

/// The alignment is the only part of a link that is kept when the link is set again.
std::optional<Alignment> alignmentFrom(const LinkArguments& arguments, Console& console) {
    if (arguments.clearAlignment)
        return std::nullopt;
    const std::optional<Alignment> stored =
        readLinks(arguments.scene, console.control())[*arguments.entity].alignment;
    if (!arguments.translation && !arguments.yawDegrees && !arguments.scale)
        return stored;
    const Alignment base = stored.value_or(Alignment{});
    return Alignment{arguments.translation.value_or(base.translation),
                     arguments.yawDegrees.value_or(base.yawDegrees), arguments.scale.value_or(base.scale)};
}

void edit(const LinkArguments& arguments, Console& console) {
    if (!arguments.remove && !arguments.payload)
        throw Error(ErrorKind::invalidArgument, "gaussian-link needs --payload, --remove or --list");
    if (!arguments.entity)
        throw Error(ErrorKind::invalidArgument, "gaussian-link needs --entity, unless it is to --list");
    if (!arguments.inPlace && !arguments.output)
        throw Error(ErrorKind::invalidArgument, "gaussian-link needs --in-place or --output");
    const std::string output = arguments.output.value_or(arguments.scene);
    std::optional<SplatLink> link;
    if (arguments.payload) {
        link = makeLink(*arguments.payload, output, console.control());
        link->swapDistance = arguments.swapDistance;
        link->occluderShrink = arguments.occluderShrink;
        link->exposureOffsetEv = arguments.exposureOffsetEv;
        link->alignment = alignmentFrom(arguments, console);
    }
    writeLink(arguments.scene, output, *arguments.entity, link, console.control(), {arguments.overwrite});
    console.summary(fmt::format("{}: {}", output,
                                link ? describe(*arguments.entity, *link)
                                     : fmt::format("entity {} has no link now", *arguments.entity)));
}

void addLinkFlags(CLI::App& command, LinkArguments& arguments) {
    const auto addDistance = [&](const std::string& name, float& distance, const std::string& help) {
        addFlag(command, name, "M", help, [&distance](const std::string& text) {
            distance = static_cast<float>(parseNumbers(text, {1})[0]);
            if (distance < 0)
                refuse(text, "0 or more");
        });
    };
    addDistance("--swap-distance", arguments.swapDistance,
                "The splats replace the mesh within this distance; 0, the default, is everywhere");
    addDistance("--occluder-shrink", arguments.occluderShrink,
                "How far the mesh's occluder shell is pulled in; 0.02 by default");
    addFlag(command, "--exposure-offset", "EV", "Stops of light added to the splats",
            [&](const std::string& text) {
                arguments.exposureOffsetEv = static_cast<float>(parseNumbers(text, {1})[0]);
            });
}

std::vector<CLI::Option*> addAlignmentFlags(CLI::App& command, LinkArguments& arguments) {
    std::vector<CLI::Option*> flags{
        addFlag(command, "--align-scale", "S",
                "Scale the splats; each of these three is as stored by default",
                [&](const std::string& text) {
                    arguments.scale = parseNumbers(text, {1})[0];
                    if (*arguments.scale <= 0)
                        refuse(text, "above 0");
                }),
        addFlag(command, "--align-yaw-degrees", "D", "Then turn them about +y",
                [&](const std::string& text) { arguments.yawDegrees = parseNumbers(text, {1})[0]; }),
        addFlag(command, "--align-translate", "X,Y,Z", "Then move them",
                [&](const std::string& text) { arguments.translation = parseVec3(text); })};
    CLI::Option* clear =
        command.add_flag("--clear-alignment", arguments.clearAlignment, "Store no alignment");
    for (CLI::Option* flag : flags)
        clear->excludes(flag);
    flags.push_back(clear);
    return flags;
}

} // namespace

void addLinkCommand(CLI::App& app, Console& console) {
    const auto shared = std::make_shared<LinkArguments>();
    LinkArguments& arguments = *shared;
    CLI::App& command = *app.add_subcommand(
        "gaussian-link", "Link splats to an entity of a .untold, with Untold Engine's flags");
    command.add_option("--untold", arguments.scene, "The scene")->required()->type_name("FILE");
    CLI::Option* listing = command.add_flag("--list", arguments.list, "Print its links");
    addFlag(command, "--entity", "ID", "The entity whose link is to change", [&](const std::string& text) {
        const double id = parseNumbers(text, {1})[0];
        if (id < 0 || id > UINT32_MAX || id != std::floor(id))
            refuse(text, "an entity's id, which is a whole number");
        arguments.entity = static_cast<std::uint32_t>(id);
    });
    CLI::Option* payload = addFlag(command, "--payload", "FILE", "Link it to this .untoldgs",
                                   [&](const std::string& text) { arguments.payload = text; });
    CLI::Option* remove =
        command.add_flag("--remove", arguments.remove, "Remove its link")->excludes(payload);
    CLI::Option* inPlace = command.add_flag("--in-place", arguments.inPlace, "Replace the scene");
    CLI::Option* output = addFlag(command, "--output", "FILE", "Or write this file",
                                  [&](const std::string& text) { arguments.output = text; });
    output->excludes(inPlace);
    for (CLI::Option* flag : {payload, remove, inPlace, output})
        listing->excludes(flag);
    addOverwriteFlag(command, arguments.overwrite);
    addLinkFlags(command, arguments);
    for (CLI::Option* flag : addAlignmentFlags(command, arguments))
        flag->excludes(listing)->excludes(remove);

    command.callback([shared, &console] {
        if (shared->list)
            list(shared->scene, console);
        else
            edit(*shared, console);
    });
}

} // namespace stipple::cli
