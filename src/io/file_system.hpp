#pragma once

#include <compare>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <system_error>

// These functions do what std::filesystem cannot do with a file by its name, or does wrongly on some system.
// The folders `posix` and `windows` each implement all of them.

namespace stipple::inline io {

/// Returns why this thread's last call of the system failed.
std::error_code lastError();

/// Throws ErrorKind::io: "`name`: cannot `action`: " and what `error` says.
[[noreturn]] void failTo(std::string_view action, const std::string& name,
                         std::error_code error = lastError());

/// A file's id is the same under every name of a file, links included.
struct FileId {
    std::uint64_t device = 0;
    std::uint64_t number = 0;

    auto operator<=>(const FileId&) const = default;
};

struct FileFacts {
    enum class Kind : std::uint8_t { file, folder, other };

    Kind kind = Kind::other;
    FileId id;
    std::uint64_t size = 0;

    /// These say when it was last written and used, counted from the system's own epoch.
    std::int64_t writtenSeconds = 0;
    std::int64_t writtenNanoseconds = 0;
    std::int64_t usedSeconds = 0;
};

/// Follows links.
std::optional<FileFacts> factsOf(const std::filesystem::path& path);

inline std::optional<FileId> fileIdOf(const std::filesystem::path& path) {
    const std::optional<FileFacts> facts = factsOf(path);
    return facts ? std::optional(facts->id) : std::nullopt;
}

/// A junction is a link too.
bool isLink(const std::filesystem::path& path);

/// Returns whether this user may not write to an existing file. For the superuser, it returns whether nobody
/// may.
bool isWriteProtected(const std::filesystem::path& path);

/// Replaces any file at `to` in one step. Some file systems refuse to replace one that is open.
std::error_code renameFile(const std::filesystem::path& from, const std::filesystem::path& to);

/// Removes a file or a link. Where a file keeps its name while it is open, it waits in `refuge` until then.
bool removeFile(const std::filesystem::path& path, const std::filesystem::path& refuge);

bool removeEmptyFolder(const std::filesystem::path& folder);

/// Does nothing if `from` is not there.
void copyPermissions(const std::filesystem::path& from, const std::filesystem::path& to);

/// Makes the names in a folder outlast a loss of power.
void syncFolder(const std::filesystem::path& folder);

/// Sets only the time of use, since a reader of the file would take any other for a change.
void markAsUsed(const std::filesystem::path& file);

/// A label is up to kMaxLabelBytes of our own text that goes with a file, and is no part of its content.
/// File systems give a file's extended attributes about one block.
inline constexpr std::size_t kMaxLabelBytes = 2048;

/// Returns an empty text if the file has none.
std::string readLabel(const std::filesystem::path& file);

/// Does nothing on a file system that cannot keep one.
void writeLabel(const std::filesystem::path& file, std::string_view text);

bool canKeepLabel(const std::filesystem::path& file);

/// Returns the folder where the system wants this user's programs to keep their caches, or an empty path if
/// the user has no such place.
std::filesystem::path usersCacheFolder();

} // namespace stipple::inline io
