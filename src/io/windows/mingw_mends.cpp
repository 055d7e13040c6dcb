// Two faults of std::filesystem under MinGW are mended here, where the linker sends the calls that have them.

#ifdef __MINGW32__

#include "io/file_system.hpp"
#include "io/paths.hpp"

#include <dirent.h>
#include <windows.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <locale>

/// Before GCC 12.3, a path reads each byte of a string as a letter, though it writes UTF-8. This stands in
/// for std::codecvt<wchar_t, char, std::mbstate_t>::do_in.
extern "C" std::codecvt_base::result __wrap__ZNKSt7codecvtIwciE5do_inERiPKcS3_RS3_PwS5_RS5_(
    const void* /*facet*/, std::mbstate_t& /*state*/, const char* from, const char* fromEnd,
    const char*& fromNext, wchar_t* to, wchar_t* toEnd, wchar_t*& toNext) {
    // No letter takes more units than it had bytes.
    const auto count = static_cast<int>(std::min(fromEnd - from, toEnd - to));
    fromNext = from + count;
    toNext = to + MultiByteToWideChar(CP_UTF8, 0, from, count, to, count);
    return fromNext == fromEnd ? std::codecvt_base::ok : std::codecvt_base::partial;
}

/// MinGW's own lists the current folder in place of one whose path is longer than 260 characters.
extern "C" _WDIR* __wrap__wopendir(const wchar_t* folder) {
    const std::optional<stipple::FileFacts> facts = stipple::factsOf(folder);
    if (!facts || facts->kind != stipple::FileFacts::Kind::folder) {
        errno = facts ? ENOTDIR : ENOENT;
        return nullptr;
    }
    const std::wstring pattern = (stipple::absolutePathOf(folder) / "*").native();
    const std::size_t bytes = pattern.size() * sizeof(wchar_t);
    auto* const listing = static_cast<_WDIR*>(std::calloc(1, sizeof(_WDIR) + bytes));
    if (listing) {
        listing->dd_handle = -1;
        std::memcpy(reinterpret_cast<char*>(listing) + offsetof(_WDIR, dd_name), pattern.data(), bytes);
    }
    return listing;
}

#endif
