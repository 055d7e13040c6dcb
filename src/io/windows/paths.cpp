#include "io/paths.hpp"

#include "io/windows/native.hpp"

namespace stipple::inline io {
namespace {

namespace fs = std::filesystem;

/// Returns the usual spelling of a path that the system gave in its own.
fs::path withoutPrefix(const std::wstring& path) {
    constexpr std::wstring_view kPrefix = LR"(\\?\)", kNetworkPrefix = LR"(\\?\UNC\)";
    if (path.starts_with(kNetworkPrefix))
        return LR"(\\)" + path.substr(kNetworkPrefix.size());
    return path.starts_with(kPrefix) && path.find(L':') == kPrefix.size() + 1 ? path.substr(kPrefix.size())
                                                                              : path;
}

} // namespace

fs::path absolutePathOf(const fs::path& path) {
    return withoutPrefix(textFrom(
        [&](wchar_t* text, DWORD room) { return GetFullPathNameW(path.c_str(), room, text, nullptr); }));
}

/// Windows takes `..` by its spelling, before it looks at any link.
fs::path normalPathOf(const fs::path& path) {
    return absolutePathOf(path);
}

fs::path resolvedPathOf(const fs::path& path) {
    fs::path missing;
    for (fs::path head = absolutePathOf(path); !head.empty(); head = head.parent_path()) {
        if (const Descriptor file = openShared(head, FILE_READ_ATTRIBUTES); file.isOpen()) {
            const fs::path found = withoutPrefix(textFrom([&](wchar_t* text, DWORD room) {
                return GetFinalPathNameByHandleW(handleOf(file), text, room, FILE_NAME_NORMALIZED);
            }));
            // Some virtual drives cannot tell a file's name.
            if (!found.empty())
                return missing.empty() ? found : found / missing;
            break;
        }
        if (!head.has_relative_path())
            break;
        missing = missing.empty() ? head.filename() : head.filename() / missing;
    }
    return absolutePathOf(path);
}

/// Only a network path or one of a device begins with two separators, or with \??.
bool isNetworkPath(std::string_view path) {
    return path.size() > 1 && kSeparators.find(path[0]) != std::string_view::npos &&
           (kSeparators.find(path[1]) != std::string_view::npos || path[1] == '?');
}

} // namespace stipple::inline io
