#include "system.hpp"

#include <windows.h>

namespace stipple::godot {
namespace {

/// Neither a path nor a variable is longer.
constexpr DWORD kLongest = 1 << 15;

} // namespace

std::filesystem::path thisLibrarysFile() {
    HMODULE library = nullptr;
    GetModuleHandleExW(GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | GET_MODULE_HANDLE_EX_FLAG_UNCHANGED_REFCOUNT,
                       reinterpret_cast<LPCWSTR>(&kLongest), &library);
    SystemText file(kLongest, L'\0');
    file.resize(GetModuleFileNameW(library, file.data(), kLongest));
    return file;
}

std::optional<SystemText> variable(const char* name) {
    SystemText value(kLongest, L'\0');
    value.resize(GetEnvironmentVariableW(std::filesystem::path(name).c_str(), value.data(), kLongest));
    return value.empty() ? std::nullopt : std::optional(value);
}

void setVariable(const char* name, const std::optional<SystemText>& value) {
    SetEnvironmentVariableW(std::filesystem::path(name).c_str(), value ? value->c_str() : nullptr);
}

} // namespace stipple::godot
