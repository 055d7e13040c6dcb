#pragma once

#include <algorithm>
#include <filesystem>
#include <string_view>

// These functions give the spellings of a path. Use them and not their namesakes in std::filesystem, which
// under MinGW follow no link and turn \\server\share into a folder of the current drive.

namespace stipple::inline io {

#ifdef _WIN32
inline constexpr std::string_view kSeparators = "/\\";
#else
inline constexpr std::string_view kSeparators = "/";
#endif

/// Returns where the last name of a path or a URL begins.
inline std::size_t lengthOfFolder(std::string_view path) {
    return path.find_last_of(kSeparators) + 1;
}

/// All of these return an empty path if they fail.
std::filesystem::path absolutePathOf(const std::filesystem::path& path);

/// Returns the absolute path, without `.` and `..`.
std::filesystem::path normalPathOf(const std::filesystem::path& path);

/// Returns the normal path, with the links resolved in as much of it as exists.
std::filesystem::path resolvedPathOf(const std::filesystem::path& path);

/// Returns whether it names another machine, to which Windows offers the user's password on the first look at
/// it.
bool isNetworkPath(std::string_view path);

/// Returns the path with `/` for each separator. generic_string() would also merge the two slashes of
/// //server/share and of pak://scene.
inline std::string genericTextOf(const std::filesystem::path& path) {
    std::string text = path.string();
    std::ranges::replace(text, kSeparators.back(), '/');
    return text;
}

/// Returns a new name in `folder`, which no listing shows on Unix.
std::filesystem::path hiddenPathIn(const std::filesystem::path& folder);

/// Returns one spelling for each name in a folder. Links on the way are resolved, but not one at the end.
std::filesystem::path entryOf(const std::filesystem::path& path);

/// Returns the first link on the way from `folder` down to `name`, which is relative to it, or an empty path.
std::filesystem::path firstLinkIn(const std::filesystem::path& folder, const std::filesystem::path& name);

} // namespace stipple::inline io
