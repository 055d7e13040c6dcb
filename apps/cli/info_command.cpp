#include "commands.hpp"

#include <stipple/error.hpp>
#include <stipple/text.hpp>

#include <CLI/CLI.hpp>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>

namespace stipple::cli {
namespace {

std::string_view nameOf(SplatModel model) {
    constexpr std::array<std::string_view, 3> kNames{"standard", "antialiased", "flat"};
    return kNames[static_cast<std::size_t>(model)];
}

std::string_view nameOf(SubjectKind kind) {
    constexpr std::array<std::string_view, 3> kNames{"object", "site", "interior"};
    return kNames[static_cast<std::size_t>(kind)];
}

std::string sizeOf(std::uint64_t bytes) {
    constexpr std::array<std::string_view, 4> kUnits{"KiB", "MiB", "GiB", "TiB"};
    auto size = static_cast<double>(bytes) / 1024;
    std::size_t unit = 0;
    for (; size >= 1024 && unit + 1 < kUnits.size(); ++unit)
        size /= 1024;
    return fmt::format("{:.1f} {}", size, kUnits[unit]);
}

/// A source can be described even if PROJ is missing, or does not know its system.
std::optional<CrsInfo> crsOf(const Georeference& georeference, Console& console) {
    try {
        return georeference.crs.empty() ? std::nullopt : std::optional(describeCrs(georeference.crs));
    } catch (const Error& error) {
        console.warn(error.what());
        return std::nullopt;
    }
}

/// Returns what the heights of the source's positions count from, or nothing if that is not known.
std::string_view heightsOf(const Georeference& georeference, const std::optional<CrsInfo>& crs) {
    if (georeference.place || (crs && crs->verticalDatum.empty()))
        return "ellipsoid";
    return crs ? "sea" : "";
}

std::string textOrNull(std::string_view text) {
    std::string escaped;
    for (const char letter : printable(std::string(text)))
        escaped += letter == '"' || letter == '\\' ? std::string{'\\', letter} : std::string{letter};
    return text.empty() ? "null" : '"' + escaped + '"';
}

std::string asJson(const Georeference& georeference, const std::optional<CrsInfo>& crs) {
    if (georeference.empty())
        return "null";
    const std::optional<Place>& place = georeference.place;
    const CrsInfo known = crs.value_or(CrsInfo{});
    return fmt::format(
        R"({{"place": {}, "crs": {}, "name": {}, "unit": {}, "heights": {}, "verticalDatum": {}}})",
        place ? fmt::format("[{}, {}, {}]", place->latitude, place->longitude, place->height) : "null",
        textOrNull(georeference.crs), textOrNull(known.name), textOrNull(place ? "metre" : known.unit),
        textOrNull(heightsOf(georeference, crs)), textOrNull(known.verticalDatum));
}

std::string asJson(const SourceInfo& info, const std::optional<CrsInfo>& crs) {
    const auto list = [](const auto& values) { return fmt::format("[{}]", fmt::join(values, ", ")); };
    const auto box = [&](const Bounds& bounds) {
        return fmt::format(R"({{"min": {}, "max": {}}})", list(bounds.empty() ? Vec3{} : bounds.min),
                           list(bounds.empty() ? Vec3{} : bounds.max));
    };
    const std::optional<FirstView>& view = info.firstView;
    const std::string estimate =
        view
            ? fmt::format(
                  R"("estimatedUp": {}, "isUpSure": {}, "kind": "{}", "start": {{"position": {}, "target": {}}})",
                  list(view->up), view->isUpSure, nameOf(view->kind), list(view->camera.position),
                  list(view->target))
            : fmt::format(R"("estimatedUp": {}, "isUpSure": true, "kind": null, "start": null)",
                          list(info.up.value_or(FirstView{}.up)));
    const std::optional<Clip>& clip = info.clip;
    const std::string time = clip ? fmt::format(R"("duration": {}, "frameRate": {}, "isSequence": {})",
                                                clip->duration, clip->frameRate, clip->isSequence)
                                  : R"("duration": 0, "frameRate": null, "isSequence": false)";
    return fmt::format(
        R"({{"format": "{}", "splats": {}, "shDegree": {}, "model": "{}", )"
        R"("bounds": {}, "levels": {}, "up": {}, "environmentSplats": {}, "bytes": {}, "bulk": {}, {}, {}, )"
        R"("georeference": {}}})",
        info.format, info.levels[0], info.shDegree, nameOf(info.model), box(info.bounds), list(info.levels),
        info.up ? list(*info.up) : "null", info.environmentSplats, info.bytes, box(info.bulk), estimate, time,
        asJson(info.georeference, crs));
}

std::string asText(const SourceInfo& info, const std::optional<CrsInfo>& crs) {
    std::vector<std::string> lines;
    const auto add = [&](std::string_view label, const auto& value) {
        lines.push_back(fmt::format("{:<11}{}", label, value));
    };
    const auto point = [](const Vec3& p) { return fmt::format("{:.3f}", fmt::join(p, ", ")); };
    add("format", info.format);
    add("size", sizeOf(info.bytes));
    if (const std::optional<Clip>& clip = info.clip) {
        add("duration", fmt::format("{:.6g} s", clip->duration));
        add("clip", clip->isSequence ? fmt::format("{} whole frames, {:g} a second",
                                                   withCommas(std::llround(clip->duration * clip->frameRate)),
                                                   clip->frameRate)
                                     : fmt::format("moving splats, {:g} frames a second", clip->frameRate));
    }
    add("splats", withCommas(info.levels[0]) + (info.clip ? " over all its moments" : ""));
    for (std::size_t level = 1; level < info.levels.size(); ++level)
        add(fmt::format("level {}", level), withCommas(info.levels[level]));
    if (info.environmentSplats > 0)
        add("sky splats", withCommas(info.environmentSplats));
    add("SH degree", info.shDegree);
    add("model", nameOf(info.model));
    if (!info.bounds.empty())
        add("bounds", point(info.bounds.min) + "  to  " + point(info.bounds.max));
    if (!info.bulk.empty())
        add("bulk", point(info.bulk.min) + "  to  " + point(info.bulk.max));
    const auto& [place, code] = info.georeference;
    if (place)
        add("place", fmt::format("latitude {:.8f}, longitude {:.8f}, {:.3f} m above the ellipsoid",
                                 place->latitude, place->longitude, place->height));
    if (!code.empty())
        add(place ? "came in" : "system",
            printable(crs ? fmt::format("{:.80}  ({}; unit: {})", code, crs->name, crs->unit) : code));
    if (crs && !place)
        add("heights", crs->verticalDatum.empty() ? "above the ellipsoid"
                                                  : "above the sea: " + printable(crs->verticalDatum));
    if (info.up)
        add("up", point(*info.up));
    if (const std::optional<FirstView>& view = info.firstView) {
        add("kind", nameOf(view->kind));
        add("likely up", point(view->up) + (view->isUpSure ? "" : "  (not sure)"));
        add("start", point(view->camera.position) + "  looking at  " + point(view->target));
    }
    return fmt::format("{}", fmt::join(lines, "\n"));
}

} // namespace

void addInfoCommand(CLI::App& app, Console& console) {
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
    addTimeFlag(command, arguments->options.read.time);
    command.callback([arguments, &console] {
        const SourceInfo info = inspect(arguments->source, arguments->options, console.control());
        const std::optional<CrsInfo> crs = crsOf(info.georeference, console);
        console.result(arguments->json ? asJson(info, crs) : asText(info, crs));
        if (arguments->options.verify && !arguments->json)
            console.result("verified   yes");
    });
}

} // namespace stipple::cli
