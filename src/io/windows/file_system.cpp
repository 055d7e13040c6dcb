#include "core/fail.hpp"
#include "io/file_resource.hpp"
#include "io/folder_lock.hpp"
#include "io/paths.hpp"
#include "io/windows/native.hpp"

#include <cstring>
#include <vector>

namespace stipple::inline io {
namespace {

namespace fs = std::filesystem;

/// FileRenameInfoEx, and its flags to replace a file even if it is open or read-only. MinGW 10 lacks the
/// names.
constexpr auto kRenameWithFlags = static_cast<FILE_INFO_BY_HANDLE_CLASS>(22);
constexpr DWORD kReplaceAsPosixDoes = 0x01 | 0x02 | 0x40;

/// Only NTFS and ReFS can do this.
bool renameAsPosixDoes(const fs::path& from, const fs::path& to) {
    const std::wstring name = absolutePathOf(to).native();
    std::vector<FILE_RENAME_INFO> request(2 + name.size() * sizeof(wchar_t) / sizeof(FILE_RENAME_INFO));
    std::memcpy(request.data(), &kReplaceAsPosixDoes, sizeof kReplaceAsPosixDoes);
    request[0].FileNameLength = static_cast<DWORD>(name.size() * sizeof(wchar_t));
    std::memcpy(reinterpret_cast<char*>(request.data()) + offsetof(FILE_RENAME_INFO, FileName), name.data(),
                request[0].FileNameLength);
    const Descriptor file = openShared(from, DELETE, FILE_FLAG_OPEN_REPARSE_POINT);
    return file.isOpen() &&
           SetFileInformationByHandle(handleOf(file), kRenameWithFlags, request.data(),
                                      static_cast<DWORD>(request.size() * sizeof(FILE_RENAME_INFO)));
}

bool hasAttribute(const fs::path& path, DWORD attribute) {
    const DWORD attributes = GetFileAttributesW(path.c_str());
    return attributes != INVALID_FILE_ATTRIBUTES && (attributes & attribute) != 0;
}

/// The label is an alternate data stream.
Descriptor openLabel(const fs::path& file, DWORD access, DWORD creation) {
    if (!canKeepLabel(file))
        return Descriptor();
    return openShared(absolutePathOf(file).native() + L":stipple", access, 0, creation);
}

} // namespace

/// The common faults are given the words that they have on other systems.
std::error_code lastError() {
    switch (const DWORD error = GetLastError()) {
    case ERROR_FILE_NOT_FOUND:
    case ERROR_PATH_NOT_FOUND:
    case ERROR_INVALID_NAME:
        return std::make_error_code(std::errc::no_such_file_or_directory);
    case ERROR_ACCESS_DENIED:
        return std::make_error_code(std::errc::permission_denied);
    case ERROR_DISK_FULL:
        return std::make_error_code(std::errc::no_space_on_device);
    default:
        return {static_cast<int>(error), std::system_category()};
    }
}

std::optional<FileFacts> factsOf(const fs::path& path) {
    // To open a device such as CON takes the right to read or write it, and to open a pipe connects to it.
    if (const fs::path whole = absolutePathOf(path); whole.native().starts_with(LR"(\\.\)"))
        return FileFacts{};
    return openShared(path, FILE_READ_ATTRIBUTES).facts();
}

bool isLink(const fs::path& path) {
    // Files in cloud folders are reparse points too, but stand for no other name.
    FILE_ATTRIBUTE_TAG_INFO found{};
    return hasAttribute(path, FILE_ATTRIBUTE_REPARSE_POINT) &&
           GetFileInformationByHandleEx(
               handleOf(openShared(path, FILE_READ_ATTRIBUTES, FILE_FLAG_OPEN_REPARSE_POINT)),
               FileAttributeTagInfo, &found, sizeof found) &&
           IsReparseTagNameSurrogate(found.ReparseTag);
}

bool isWriteProtected(const fs::path& path) {
    return hasAttribute(path, FILE_ATTRIBUTE_READONLY) ||
           (!openShared(path, FILE_WRITE_DATA).isOpen() && GetLastError() == ERROR_ACCESS_DENIED);
}

std::error_code renameFile(const fs::path& from, const fs::path& to) {
    // Virus scanners and indexers hold a new file for a moment.
    constexpr DWORD kLongestPauseMs = 128;
    for (DWORD pauseMs = 1;; pauseMs *= 2) {
        if (MoveFileExW(from.c_str(), to.c_str(), MOVEFILE_REPLACE_EXISTING))
            return {};
        const std::error_code error = lastError();
        const bool isInUse =
            GetLastError() == ERROR_ACCESS_DENIED || GetLastError() == ERROR_SHARING_VIOLATION;
        if (isInUse && renameAsPosixDoes(from, to))
            return {};
        if (!isInUse || pauseMs > kLongestPauseMs)
            return error;
        Sleep(pauseMs);
    }
}

bool removeFile(const fs::path& path, const fs::path& refuge) {
    if (hasAttribute(path, FILE_ATTRIBUTE_DIRECTORY))
        return isLink(path) && RemoveDirectoryW(path.c_str());
    if (hasAttribute(path, FILE_ATTRIBUTE_READONLY))
        SetFileAttributesW(path.c_str(), FILE_ATTRIBUTE_NORMAL);
    // This forbids others everything, so it fails if any has the file open.
    if (own(CreateFileW(path.c_str(), DELETE, 0, nullptr, OPEN_EXISTING,
                        FILE_FLAG_DELETE_ON_CLOSE | FILE_FLAG_OPEN_REPARSE_POINT, nullptr))
            .isOpen())
        return true;
    const fs::path hidden = hiddenPathIn(refuge);
    return MoveFileExW(path.c_str(), hidden.c_str(), 0) && DeleteFileW(hidden.c_str());
}

bool removeEmptyFolder(const fs::path& folder) {
    return !isLink(folder) && RemoveDirectoryW(folder.c_str());
}

void copyPermissions(const fs::path& from, const fs::path& to) {
    DWORD size = 0;
    GetFileSecurityW(from.c_str(), DACL_SECURITY_INFORMATION, nullptr, 0, &size);
    if (Bytes rights(size);
        size > 0 && GetFileSecurityW(from.c_str(), DACL_SECURITY_INFORMATION, rights.data(), size, &size))
        SetFileSecurityW(to.c_str(), DACL_SECURITY_INFORMATION, rights.data());
}

void syncFolder(const fs::path& folder) {
    FlushFileBuffers(handleOf(openShared(folder / ".", FILE_APPEND_DATA)));
}

void markAsUsed(const fs::path& file) {
    FILETIME now{};
    GetSystemTimeAsFileTime(&now);
    SetFileTime(handleOf(openShared(file, FILE_WRITE_ATTRIBUTES)), nullptr, &now, nullptr);
}

std::string readLabel(const fs::path& file) {
    std::string text(kMaxLabelBytes, '\0');
    DWORD size = 0;
    if (const Descriptor label = openLabel(file, GENERIC_READ, OPEN_EXISTING); label.isOpen())
        ReadFile(handleOf(label), text.data(), kMaxLabelBytes, &size, nullptr);
    return text.substr(0, size);
}

void writeLabel(const fs::path& file, std::string_view text) {
    // Writing any stream counts as writing the file, so its time is put back.
    const Descriptor labelled = openShared(file, FILE_READ_ATTRIBUTES | FILE_WRITE_ATTRIBUTES);
    FILETIME written{};
    if (!GetFileTime(handleOf(labelled), nullptr, nullptr, &written))
        return;
    DWORD size = 0;
    if (const Descriptor label = openLabel(file, GENERIC_WRITE, CREATE_ALWAYS); label.isOpen())
        WriteFile(handleOf(label), text.data(), static_cast<DWORD>(text.size()), &size, nullptr);
    SetFileTime(handleOf(labelled), nullptr, nullptr, &written);
}

bool canKeepLabel(const fs::path& file) {
    DWORD abilities = 0;
    return GetVolumeInformationByHandleW(handleOf(openShared(file, FILE_READ_ATTRIBUTES)), nullptr, 0,
                                         nullptr, nullptr, &abilities, nullptr, 0) &&
           (abilities & FILE_NAMED_STREAMS) != 0;
}

fs::path usersCacheFolder() {
    return variableOfEnvironment(L"LOCALAPPDATA");
}

/// No shell of Windows gives a pipe a path.
ResourcePtr drainPipe(const std::string& /*path*/, const Job& /*job*/) {
    return nullptr;
}

/// A folder cannot be locked, so a file in it is, which is opened for no one else and goes when it is closed.
bool FolderLock::tryToTake(const fs::path& folder) {
    if (isLink(folder))
        fail(ErrorKind::io, "{}: cannot open: it is a link", folder.string());
    folder_ = folder;
    const fs::path lock = folder / "lock";
    held_ = own(CreateFileW(lock.c_str(), GENERIC_WRITE | DELETE, 0, nullptr, OPEN_ALWAYS,
                            FILE_FLAG_DELETE_ON_CLOSE | FILE_FLAG_OPEN_REPARSE_POINT, nullptr));
    if (held_.isOpen() || GetLastError() == ERROR_SHARING_VIOLATION ||
        lastError() == std::errc::no_such_file_or_directory)
        return held_.isOpen();
    // A file or a folder that is being removed denies access too, but not for long.
    constexpr int kMostDenials = 200;
    if (GetLastError() != ERROR_ACCESS_DENIED || ++denials_ > kMostDenials)
        failTo("open", folder.string());
    return false;
}

void FolderLock::removeFolder() {
    held_ = Descriptor();
    removeEmptyFolder(folder_);
}

} // namespace stipple::inline io
