#pragma once

#include <cstdint>
#include <filesystem>
#include <string_view>

// These functions keep whole files in a cache folder. The files that markAsUsed() saw longest ago go first.

namespace stipple::inline io {

/// Returns `named`, or the user's own cache folder for Stipple if that is empty. Throws if it cannot be made.
std::filesystem::path makeCacheFolder(const std::filesystem::path& named);

/// Removes files with this ending until the others take no more than `limit`.
void trimCache(const std::filesystem::path& folder, std::string_view ending, std::uint64_t limit);

} // namespace stipple::inline io
