#include "io/windows/native.hpp"

#include <winioctl.h>

#include <algorithm>

// Files are opened for overlapped use, since Windows would otherwise let one thread at a time read each.

namespace stipple::inline io {
namespace {

DWORD pieceOf(std::size_t bytes) {
    return static_cast<DWORD>(std::min<std::size_t>(bytes, 1 << 24));
}

std::uint64_t joined(DWORD high, DWORD low) {
    return std::uint64_t{high} << 32 | low;
}

} // namespace

Descriptor::~Descriptor() {
    // A caller may be about to ask why something else has failed.
    const DWORD error = GetLastError();
    if (isOpen())
        CloseHandle(handleOf(*this));
    SetLastError(error);
}

Descriptor Descriptor::openToRead(const std::filesystem::path& path) {
    return openShared(path, GENERIC_READ, FILE_FLAG_OVERLAPPED);
}

Descriptor Descriptor::create(const std::filesystem::path& path) {
    return openShared(path, GENERIC_READ | GENERIC_WRITE, FILE_FLAG_OVERLAPPED, CREATE_NEW);
}

std::optional<FileFacts> Descriptor::facts() const {
    if (!isOpen())
        return std::nullopt;
    if (GetFileType(handleOf(*this)) != FILE_TYPE_DISK)
        return FileFacts{};
    BY_HANDLE_FILE_INFORMATION found{};
    if (!GetFileInformationByHandle(handleOf(*this), &found))
        return std::nullopt;
    constexpr std::int64_t kTicksPerSecond = 10'000'000;
    const auto ticksOf = [](const FILETIME& time) {
        return static_cast<std::int64_t>(joined(time.dwHighDateTime, time.dwLowDateTime));
    };
    using enum FileFacts::Kind;
    return FileFacts{.kind = found.dwFileAttributes & FILE_ATTRIBUTE_DIRECTORY ? folder : file,
                     .id = {found.dwVolumeSerialNumber, joined(found.nFileIndexHigh, found.nFileIndexLow)},
                     .size = joined(found.nFileSizeHigh, found.nFileSizeLow),
                     .writtenSeconds = ticksOf(found.ftLastWriteTime) / kTicksPerSecond,
                     .writtenNanoseconds = ticksOf(found.ftLastWriteTime) % kTicksPerSecond * 100,
                     .usedSeconds = ticksOf(found.ftLastAccessTime) / kTicksPerSecond};
}

std::optional<std::size_t> Descriptor::readSome(std::uint64_t offset, std::span<std::uint8_t> into) const {
    Request request(*this, offset);
    const std::optional<std::size_t> count = request.wait(
        ReadFile(handleOf(*this), into.data(), pieceOf(into.size()), nullptr, request.overlapped()));
    return !count && GetLastError() == ERROR_HANDLE_EOF ? 0 : count;
}

std::optional<std::size_t> Descriptor::writeSome(std::uint64_t offset, ByteView bytes) const {
    Request request(*this, offset);
    return request.wait(
        WriteFile(handleOf(*this), bytes.data(), pieceOf(bytes.size()), nullptr, request.overlapped()));
}

void Descriptor::resize(std::uint64_t size, const std::string& name) const {
    FILE_END_OF_FILE_INFO end{};
    end.EndOfFile.QuadPart = static_cast<LONGLONG>(size);
    if (!SetFileInformationByHandle(handleOf(*this), FileEndOfFileInfo, &end, sizeof end))
        failTo("write", name);
}

void Descriptor::sync(const std::string& name) const {
    if (!FlushFileBuffers(handleOf(*this)))
        failTo("write", name);
}

/// Windows takes no such advice about a range.
void Descriptor::startSyncing(std::uint64_t /*offset*/, std::uint64_t /*count*/) const {}
void Descriptor::uncache(std::uint64_t /*offset*/, std::uint64_t /*count*/) const {}

void Descriptor::discard(std::uint64_t offset, std::uint64_t count) const {
    const auto control = [&](DWORD code, void* input, DWORD inputBytes) {
        Request request(*this);
        return request.wait(DeviceIoControl(handleOf(*this), code, input, inputBytes, nullptr, 0, nullptr,
                                            request.overlapped()));
    };
    FILE_ZERO_DATA_INFORMATION range{};
    range.FileOffset.QuadPart = static_cast<LONGLONG>(offset);
    range.BeyondFinalZero.QuadPart = static_cast<LONGLONG>(offset + count);
    // In a file that is not sparse, the zeros would really be written.
    if (control(FSCTL_SET_SPARSE, nullptr, 0))
        control(FSCTL_SET_ZERO_DATA, &range, sizeof range);
}

} // namespace stipple::inline io
