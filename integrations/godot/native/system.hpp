#pragma once

#include <filesystem>
#include <optional>

// This header declares what the add-on needs of the system. The folders `posix` and `windows` each implement
// it.

#ifdef _WIN32
#define STIPPLE_GODOT_EXPORT extern "C" __declspec(dllexport)
#else
#define STIPPLE_GODOT_EXPORT extern "C" __attribute__((visibility("default")))
#endif

namespace stipple::godot {

/// SystemText is text in the system's own encoding.
using SystemText = std::filesystem::path::string_type;

#ifdef _WIN32
inline constexpr SystemText::value_type kListSeparator = ';';
#else
inline constexpr SystemText::value_type kListSeparator = ':';
#endif

/// Returns the file that this library was loaded from. Godot's editor may have loaded a copy.
std::filesystem::path thisLibrarysFile();

std::optional<SystemText> variable(const char* name);

/// A `value` of nothing removes the variable from the environment.
void setVariable(const char* name, const std::optional<SystemText>& value);

} // namespace stipple::godot
