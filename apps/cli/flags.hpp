#pragma once

#include <stipple/read.hpp>

#include <functional>
#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

namespace CLI {
class App;
class Option;
} // namespace CLI

// All commands share this syntax for values. Bad text throws ErrorKind::invalidArgument.

namespace stipple::cli {

/// Says that `text` is not `wanted`.
[[noreturn]] void refuse(std::string_view text, std::string_view wanted);

/// Parses bytes, with an optional K, M, G or T (powers of 1024): "1.5G".
std::uint64_t parseSize(std::string_view text);

/// Parses a count, with an optional k, M or G (powers of 1000): "2.5M".
std::uint64_t parseCount(std::string_view text);

/// Parses a list of finite numbers, whose length must be one of `lengths`: "1,-2,0.5".
std::vector<double> parseNumbers(std::string_view text, std::initializer_list<std::size_t> lengths,
                                 char separator = ',');

/// Returns `value` if it is from `low` to `high`.
double within(double value, double low, double high);

/// Parses a length of time that a clip may have, in seconds.
double parseDuration(std::string_view text);

/// Parses a rate in frames a second.
double parseFrameRate(std::string_view text);

/// Quotes the text as one word that a POSIX shell takes literally.
std::string shellWord(std::string_view text);

bool isUrl(const std::string& text);

Vec3 parseVec3(std::string_view text);

/// Parses "minX,minY,minZ,maxX,maxY,maxZ".
Bounds parseBox(std::string_view text);

/// Parses "x,y,z,radius".
Sphere parseSphere(std::string_view text);

/// Parses an axis such as "-y", or three numbers.
Vec3 parseUp(const std::string& text);

/// Adds a flag with one value, which `store` parses. Its errors get the flag's name.
CLI::Option* addFlag(CLI::App& command, const std::string& name, const std::string& valueName,
                     const std::string& help, const std::function<void(const std::string&)>& store);

/// Adds a flag as addFlag() does, but one that may be given several times.
CLI::Option* addRepeatedFlag(CLI::App& command, const std::string& name, const std::string& valueName,
                             const std::string& help, const std::function<void(const std::string&)>& store);

CLI::Option* addSizeFlag(CLI::App& command, const std::string& name, std::uint64_t& size,
                         const std::string& help);
CLI::Option* addCountFlag(CLI::App& command, const std::string& name, std::uint64_t& count,
                          const std::string& help);

void addEffortFlag(CLI::App& command, int& effort);
void addAllowLossFlag(CLI::App& command, bool& allowLoss);

void addOverwriteFlag(CLI::App& command, bool& overwrite);

/// Adds --level, --sh-degree, --spz-frame, --no-environment, --crs, --source-fps and --duration.
void addReadFlags(CLI::App& command, ReadOptions& options);

void addTimeFlag(CLI::App& command, std::optional<double>& time,
                 const std::string& help = "Take only this moment of a clip, as a still");

} // namespace stipple::cli
