#pragma once

#include "formats/output/guard.hpp"
#include "io/file_system.hpp"

#include <set>

// This is what the guards of a single output and of a sequence have in common.

namespace stipple::inline formats {

[[noreturn]] void refuseToReplace(const std::string& path, const std::string& reason);

/// Returns the files that the request names as read, and those that the job has opened so far.
std::set<FileId> inputsOf(const OutputRequest& request, const Job& job);

bool isAmong(const std::set<FileId>& ids, const std::string& path);

/// Refuses a file that is a link, or that lies beyond one on the way down from `folder`.
void requireNoLink(const std::filesystem::path& folder, const std::string& path);

} // namespace stipple::inline formats
