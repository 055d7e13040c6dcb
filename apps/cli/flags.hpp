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

// The value syntax that all commands share. Bad text throws ErrorKind::invalidArgument.

namespace stipple::cli {

/// Says that `text` is not `wanted`.
[[noreturn]] void refuse(std::string_view text, std::string_view wanted);

/// Bytes, with an optional K, M, G or T (powers of 1024): "1.5G".
std::uint64_t parseSize(std::string_view text);

/// A count, with an optional k, M or G (powers of 1000): "2.5M".
std::uint64_t parseCount(std::string_view text);

/// Finite numbers, as many as one of `lengths`: "1,-2,0.5".
std::vector<double> parseNumbers(std::string_view text, std::initializer_list<std::size_t> lengths,
                                 char separator = ',');

/// Returns `value` if it is from `low` to `high`.
double within(double value, double low, double high);

/// A length of time that a clip may have, in seconds.
double parseDuration(std::string_view text);

/// Frames a second.
double parseFrameRate(std::string_view text);

/// Returns the text as one word of a POSIX shell, which takes nothing in it for its own.
std::string shellWord(std::string_view text);

bool isUrl(const std::string& text);

Vec3 parseVec3(std::string_view text);

/// "minX,minY,minZ,maxX,maxY,maxZ".
Bounds parseBox(std::string_view text);

/// "x,y,z,radius".
Sphere parseSphere(std::string_view text);

/// An axis such as "-y", or three numbers.
Vec3 parseUp(const std::string& text);

/// Adds a flag with one value, which `store` parses. Its errors get the flag's name.
CLI::Option* addFlag(CLI::App& command, const std::string& name, const std::string& valueName,
                     const std::string& help, const std::function<void(const std::string&)>& store);

/// The same for a flag that may be given several times.
CLI::Option* addRepeatedFlag(CLI::App& command, const std::string& name, const std::string& valueName,
                             const std::string& help, const std::function<void(const std::string&)>& store);

CLI::Option* addSizeFlag(CLI::App& command, const std::string& name, std::uint64_t& size,
                         const std::string& help);
CLI::Option* addCountFlag(CLI::App& command, const std::string& name, std::uint64_t& count,
                          const std::string& help);

void addEffortFlag(CLI::App& command, int& effort);
void addAllowLossFlag(CLI::App& command, bool& allowLoss);

void addOverwriteFlag(CLI::App& command, bool& overwrite);

/// --level, --sh-degree, --spz-frame, --no-environment, --source-fps and --duration.
void addReadFlags(CLI::App& command, ReadOptions& options);

void addTimeFlag(CLI::App& command, std::optional<double>& time,
                 const std::string& help = "Take only this moment of a clip, as a still");

} // namespace stipple::cli
