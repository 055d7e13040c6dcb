#include "flags.hpp"

#include <stipple/error.hpp>

#include <CLI/CLI.hpp>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>
#include <cmath>

namespace stipple::cli {
namespace {

/// Removes a finite number and the spaces around it from the front of `text`.
std::optional<double> takeNumber(std::string_view& text) {
    text.remove_prefix(std::min(text.size(), text.find_first_not_of(" +")));
    double value = 0;
    const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
    text = {end, text.end()};
    text.remove_prefix(std::min(text.size(), text.find_first_not_of(' ')));
    return error == std::errc() && std::isfinite(value) ? std::optional(value) : std::nullopt;
}

/// Parses a number, then an optional letter that multiplies it by a power of `base`, then one of `units`.
std::optional<double> parseScaled(std::string_view text, double base,
                                  std::initializer_list<std::string_view> units) {
    std::optional<double> value = takeNumber(text);
    std::string suffix = CLI::detail::to_lower(std::string(text));
    if (const std::size_t power = std::string_view("kmgt").find(suffix[0]);
        value && power != std::string::npos) {
        *value *= std::pow(base, power + 1);
        suffix.erase(0, 1);
    }
    const bool valid =
        value && *value >= 0 && *value < 0x1p62 && std::ranges::find(units, suffix) != units.end();
    return valid ? value : std::nullopt;
}

} // namespace

void refuse(std::string_view text, std::string_view wanted) {
    throw Error(ErrorKind::invalidArgument, fmt::format("{:?} is not {}", text, wanted));
}

std::uint64_t parseSize(std::string_view text) {
    const auto size = parseScaled(text, 1024, {"", "b", "ib"});
    if (!size)
        refuse(text, "a size such as 512M or 1.5G");
    return std::llround(*size);
}

std::uint64_t parseCount(std::string_view text) {
    const auto count = parseScaled(text, 1000, {""});
    if (!count || std::abs(*count - std::round(*count)) > 1e-3)
        refuse(text, "a count such as 5000, 250k or 1.5M");
    return std::llround(*count);
}

std::vector<double> parseNumbers(std::string_view text, std::initializer_list<std::size_t> lengths,
                                 char separator) {
    std::vector<double> numbers;
    for (std::string_view rest = text; const auto number = takeNumber(rest); rest.remove_prefix(1)) {
        numbers.push_back(*number);
        if (rest.empty() && std::ranges::find(lengths, numbers.size()) != lengths.end())
            return numbers;
        if (!rest.starts_with(separator))
            break;
    }
    if (std::max(lengths) == 1)
        refuse(text, "a number");
    refuse(text, fmt::format("{} numbers with {:?} between them",
                             fmt::join(lengths.begin(), lengths.end(), " or "), separator));
}

double within(double value, double low, double high) {
    if (value < low || value > high)
        throw Error(ErrorKind::invalidArgument, fmt::format("{} is not from {} to {}", value, low, high));
    return value;
}

double parseDuration(std::string_view text) {
    return within(parseNumbers(text, {1})[0], 1 / kMaxFrameRate, kMaxClipSeconds);
}

double parseFrameRate(std::string_view text) {
    return within(parseNumbers(text, {1})[0], 0.01, kMaxFrameRate);
}

std::string shellWord(std::string_view text) {
    const auto isPlain = [](unsigned char letter) {
        return std::isalnum(letter) != 0 ||
               std::string_view("_-+=.,/:@%").find(static_cast<char>(letter)) != std::string::npos;
    };
    if (!text.empty() && std::ranges::all_of(text, isPlain))
        return std::string(text);
    std::string word = "'";
    for (const char letter : text)
        word += letter == '\'' ? std::string(R"('\'')") : std::string(1, letter);
    return word + "'";
}

bool isUrl(const std::string& text) {
    const std::string lower = CLI::detail::to_lower(text);
    return lower.starts_with("http://") || lower.starts_with("https://");
}

Vec3 parseVec3(std::string_view text) {
    const std::vector<double> numbers = parseNumbers(text, {3});
    return {numbers[0], numbers[1], numbers[2]};
}

Bounds parseBox(std::string_view text) {
    const std::vector<double> numbers = parseNumbers(text, {6});
    return {{numbers[0], numbers[1], numbers[2]}, {numbers[3], numbers[4], numbers[5]}};
}

Vec3 parseUp(const std::string& text) {
    const std::size_t axis = text.empty() ? std::string::npos : std::string_view("xyzXYZ").find(text.back());
    const std::string sign = text.substr(0, text.size() - 1);
    if (axis == std::string::npos)
        return parseVec3(text);
    if (!sign.empty() && sign != "+" && sign != "-")
        throw Error(ErrorKind::invalidArgument, fmt::format("\"{}\" is not an axis such as y or -y", text));
    Vec3 up{};
    up[axis % 3] = sign == "-" ? -1 : 1;
    return up;
}

Sphere parseSphere(std::string_view text) {
    const std::vector<double> numbers = parseNumbers(text, {4});
    return {{numbers[0], numbers[1], numbers[2]}, numbers[3]};
}

CLI::Option* addRepeatedFlag(CLI::App& command, const std::string& name, const std::string& valueName,
                             const std::string& help, const std::function<void(const std::string&)>& store) {
    return addFlag(command, name, valueName, help, store)->trigger_on_parse()->take_last();
}

CLI::Option* addFlag(CLI::App& command, const std::string& name, const std::string& valueName,
                     const std::string& help, const std::function<void(const std::string&)>& store) {
    const auto storeOrExplain = [name, store](const std::string& text) {
        try {
            store(text);
        } catch (const Error& error) {
            throw Error(error.kind(), fmt::format("{}: {}", name, error.what()));
        }
    };
    return command.add_option_function<std::string>(name, storeOrExplain, help)->type_name(valueName);
}

CLI::Option* addSizeFlag(CLI::App& command, const std::string& name, std::uint64_t& size,
                         const std::string& help) {
    return addFlag(command, name, "SIZE", help, [&size](const std::string& text) { size = parseSize(text); });
}

CLI::Option* addCountFlag(CLI::App& command, const std::string& name, std::uint64_t& count,
                          const std::string& help) {
    return addFlag(command, name, "COUNT", help,
                   [&count](const std::string& text) { count = parseCount(text); });
}

void addEffortFlag(CLI::App& command, int& effort) {
    command.add_option("--effort", effort, "Of merging: 2, the default, looks best, and 0 is quickest")
        ->type_name("0|1|2");
}

void addOverwriteFlag(CLI::App& command, bool& overwrite) {
    command.add_flag("--overwrite", overwrite, "Replace even a capture, an input or a write-protected file");
}

void addAllowLossFlag(CLI::App& command, bool& allowLoss) {
    command.add_flag("--allow-loss", allowLoss,
                     "Go on, with a warning, where the result would be visibly wrong");
}

void addReadFlags(CLI::App& command, ReadOptions& options) {
    command
        .add_option("--level", options.level, "Which level of a layered source; 0, the finest, by default")
        ->type_name("N");
    command.add_option("--sh-degree", options.maxShDegree, "Leave out SH bands above this one")
        ->type_name("N");
    addFlag(command, "--spz-frame", "rub|rdf",
            "Axes of SPZ files that do not name theirs: rub (the default), or a PLY's rdf",
            [&options](const std::string& text) {
                const std::string name = CLI::detail::to_lower(text);
                if (name != "rub" && name != "rdf")
                    refuse(text, "rub or rdf");
                options.spzFrame = name == "rub" ? SpzFrame::rub : SpzFrame::rdf;
            });
    command.add_flag_callback(
        "--no-environment", [&options] { options.environment = false; },
        "Leave out the environment of a Streamed SOG, such as its sky");
    command.add_option("--crs", options.crs, "What the source's coordinates are, such as EPSG:32633")
        ->type_name("CODE");
    addFlag(command, "--source-fps", "N", "Frames a second of a sequence of files; 30 by default",
            [&options](const std::string& text) { options.sourceFps = parseFrameRate(text); });
    addFlag(command, "--duration", "SECONDS", "The length of a clip whose clock runs from 0 to 1",
            [&options](const std::string& text) { options.duration = parseDuration(text); });
}

void addTimeFlag(CLI::App& command, std::optional<double>& time, const std::string& help) {
    addFlag(command, "--time", "SECONDS", help,
            [&time](const std::string& text) { time = parseNumbers(text, {1})[0]; });
}

} // namespace stipple::cli
