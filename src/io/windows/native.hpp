#pragma once

#include "io/descriptor.hpp"

#include <windows.h>

namespace stipple::inline io {

inline HANDLE handleOf(const Descriptor& file) {
    return reinterpret_cast<HANDLE>(file.native());
}

/// Some calls fail with null, and others with INVALID_HANDLE_VALUE.
inline Descriptor own(HANDLE handle) {
    return handle ? Descriptor(reinterpret_cast<Descriptor::Native>(handle)) : Descriptor();
}

/// Opens a file or a folder, and forbids others nothing.
inline Descriptor openShared(const std::filesystem::path& path, DWORD access, DWORD flags = 0,
                             DWORD creation = OPEN_EXISTING) {
    return own(CreateFileW(path.c_str(), access, FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE,
                           nullptr, creation, flags | FILE_FLAG_BACKUP_SEMANTICS, nullptr));
}

/// Sets whether the file goes when its last handle closes. `file` needs the right to delete it.
inline bool setRemovedOnClose(const Descriptor& file, bool isRemoved) {
    FILE_DISPOSITION_INFO disposition{isRemoved};
    return SetFileInformationByHandle(handleOf(file), FileDispositionInfo, &disposition, sizeof disposition);
}

/// Returns the text of a call that takes a buffer and its size, and answers with the size that it needs if
/// that is too small. The text is empty if the call fails.
template <typename Call>
std::wstring textFrom(const Call& call) {
    std::wstring text(MAX_PATH, L'\0');
    for (;;) {
        const std::size_t room = text.size();
        text.resize(call(text.data(), static_cast<DWORD>(room)));
        if (text.size() < room)
            return text;
        text.push_back(L'\0');
    }
}

inline std::wstring variableOfEnvironment(const wchar_t* name) {
    return textFrom([&](wchar_t* text, DWORD room) { return GetEnvironmentVariableW(name, text, room); });
}

/// This is one read, write or other request on a file that was opened with FILE_FLAG_OVERLAPPED.
class Request {
public:
    explicit Request(const Descriptor& file, std::uint64_t offset = 0) : file_(handleOf(file)) {
        overlapped_.Offset = static_cast<DWORD>(offset);
        overlapped_.OffsetHigh = static_cast<DWORD>(offset >> 32);
        overlapped_.hEvent = handleOf(done_);
    }

    OVERLAPPED* overlapped() { return &overlapped_; }

    /// Takes the result of the call that began it, and returns how many bytes it moved.
    std::optional<std::size_t> wait(BOOL isDone) {
        DWORD count = 0;
        if ((!isDone && GetLastError() != ERROR_IO_PENDING) ||
            !GetOverlappedResult(file_, &overlapped_, &count, TRUE))
            return std::nullopt;
        return count;
    }

private:
    HANDLE file_;
    Descriptor done_ = own(CreateEventW(nullptr, TRUE, FALSE, nullptr));
    OVERLAPPED overlapped_{};
};

} // namespace stipple::inline io
